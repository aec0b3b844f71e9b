#include "scale.h"

constexpr int BLOCK = 256;

__global__ void scale_kernel(float *values, int count, float factor) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < count) values[i] *= factor;
}

hipError_t scale(float *values, int count, float factor, hipStream_t stream) {
  scale_kernel<<<(count + BLOCK - 1) / BLOCK, BLOCK, 0, stream>>>(values, count, factor);
  return hipGetLastError();
}
