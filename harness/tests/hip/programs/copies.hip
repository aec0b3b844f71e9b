// Copies between every kind of memory on two GPUs, one at a time. Prints each one's ends and bytes, and nothing else.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#define MUST(call) \
    if (hipError_t error = (call)) printf("line %d: %s\n", __LINE__, hipGetErrorName(error)), exit(1)

const size_t MOST = 2 << 20;

struct Memory {
    const char *owner;
    char *start;
};

static Memory on_gpu(int gpu) {
    Memory memory = {gpu == 0 ? "gpu0" : "gpu1"};
    MUST(hipSetDevice(gpu));
    MUST(hipMalloc(&memory.start, MOST));
    return memory;
}

static void both_ways(Memory one, Memory other, hipStream_t stream) {
    for (size_t bytes : {size_t(16), size_t(255), size_t(4099), size_t(64 << 10), size_t(1 << 20), MOST})
        for (auto [from, to] : {std::pair(one, other), std::pair(other, one)}) {
            printf("%s %s %zu\n", from.owner, to.owner, bytes);
            MUST(stream ? hipMemcpyAsync(to.start, from.start, bytes, hipMemcpyDefault, stream)
                        : hipMemcpy(to.start, from.start, bytes, hipMemcpyDefault));
            MUST(hipDeviceSynchronize());
        }
}

static void every_direction() {
    Memory there = on_gpu(1);
    MUST(hipDeviceEnablePeerAccess(0, 0));
    Memory here = on_gpu(0), beside = on_gpu(0);
    MUST(hipDeviceEnablePeerAccess(1, 0));
    Memory pageable = {"host", (char *)calloc(MOST, 1)}, pinned = {"host"};
    Memory registered = {"host", (char *)aligned_alloc(4096, MOST)};
    MUST(hipHostMalloc(&pinned.start, MOST));
    MUST(hipHostRegister(registered.start, MOST, hipHostRegisterDefault));
    hipStream_t own;
    MUST(hipStreamCreate(&own));
    for (hipStream_t stream : {hipStream_t(), own}) {
        for (Memory other : {pageable, pinned, registered, beside, there}) both_ways(here, other, stream);
        both_ways(there, pinned, stream);
    }
}

// A later HIP might bring these. They move nothing here.
extern "C" __global__ void __amd_rocclr_copyBufferSideways(int) {}
extern "C" __global__ void __amd_rocclr_fillBufferSideways(int) {}

static void unknown_kernels() {
    for (int i = 0; i < 3; i++) __amd_rocclr_copyBufferSideways<<<1, 64>>>(i);
    __amd_rocclr_fillBufferSideways<<<1, 64>>>(0);
    MUST(hipDeviceSynchronize());
}

int main(int argc, char **argv) {
    argc > 1 && !strcmp(argv[1], "unknown-kernels") ? unknown_kernels() : every_direction();
}
