#include "scale.h"

#include <gtest/gtest.h>

#include <vector>

#define ASSERT_HIP(call) ASSERT_EQ(call, hipSuccess)

static void expect_doubled(int count) {
  std::vector<float> values(count, 21);
  float *device;
  ASSERT_HIP(hipMalloc(&device, count * sizeof(float)));
  ASSERT_HIP(hipMemcpy(device, values.data(), count * sizeof(float), hipMemcpyHostToDevice));
  ASSERT_HIP(scale(device, count, 2));
  ASSERT_HIP(hipMemcpy(values.data(), device, count * sizeof(float), hipMemcpyDeviceToHost));
  ASSERT_HIP(hipFree(device));
  EXPECT_EQ(values, std::vector<float>(count, 42));
}

TEST(Scale, PartOfABlock) { expect_doubled(100); }

TEST(Scale, WholeBlocks) { expect_doubled(1024); }

// The mock has no images, so this is skipped there.
TEST(Texture, Allocates) {
  hipChannelFormatDesc format = hipCreateChannelDesc<float>();
  hipArray_t array;
  ASSERT_HIP(hipMallocArray(&array, &format, 64, 64));
  ASSERT_HIP(hipFreeArray(array));
}
