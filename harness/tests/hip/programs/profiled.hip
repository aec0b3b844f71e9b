// A little of all that a profiler reports: kernels, fills, and copies by engines, by kernels and through staging buffers.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define MUST(call) \
    if (hipError_t error = (call)) printf("line %d: %s\n", __LINE__, hipGetErrorName(error)), exit(1)

__managed__ int step = 1;

__global__ void increment(int *numbers) { numbers[threadIdx.x] += step; }
__global__ void twice(int *numbers) { numbers[threadIdx.x] *= 2; }

// With an argument, an engine downloads the result straight behind a kernel.
int main(int count, char **) {
    const size_t BYTES = 3 << 20;
    std::vector<int> pageable(BYTES / sizeof(int), 20);
    int *numbers, *other, *pinned;
    hipStream_t stream;
    hipEvent_t computed;
    for (int **block : {&numbers, &other}) MUST(hipMalloc(block, BYTES));
    MUST(hipHostMalloc(&pinned, BYTES));
    MUST(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    MUST(hipEventCreate(&computed));

    MUST(hipMemset((char *)other + 3, 7, 1001));
    MUST(hipMemcpy(numbers, pageable.data(), BYTES, hipMemcpyHostToDevice));
    MUST(hipMemcpy(numbers, pageable.data(), 64, hipMemcpyHostToDevice));
    for (int i = 0; i < 3; i++) increment<<<1, 64>>>(numbers);
    MUST(hipEventRecord(computed));
    MUST(hipStreamWaitEvent(stream, computed, 0));
    twice<<<1, 64, 0, stream>>>(numbers);
    MUST(hipMemsetAsync(other, 0, 4096, stream));
    MUST(hipMemcpyAsync(other, numbers, 256, hipMemcpyDeviceToDevice, stream));
    if (count == 1) MUST(hipStreamSynchronize(stream));
    MUST(hipMemcpyAsync(pinned, other, BYTES, hipMemcpyDeviceToHost, stream));
    MUST(hipStreamSynchronize(stream));
    MUST(hipMemcpy(pageable.data(), other, BYTES, hipMemcpyDeviceToHost));
    printf("%d %d\n", pinned[0], pageable[63]);
    MUST(hipDeviceSynchronize());
}
