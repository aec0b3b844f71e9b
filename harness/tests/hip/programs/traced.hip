// Calls whose trace is known in advance. `traced CASE` runs one case; results of kernels are never read.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#define MUST(call) \
    if (hipError_t error = (call)) printf("line %d: %s\n", __LINE__, hipGetErrorName(error)), exit(1)

extern "C" __global__ void first(int *) {}
extern "C" __global__ void second(int *) {}

static hipStream_t new_stream() {
    hipStream_t stream;
    MUST(hipStreamCreate(&stream));
    printf("%zu\n", (size_t)stream);
    return stream;
}

// A launch on the null stream, one behind a callback, and one from another thread. Prints the two streams.
static void launches() {
    hipStream_t one = new_stream(), other = new_stream();
    first<<<2, 64>>>(nullptr);
    MUST(hipStreamAddCallback(one, [](hipStream_t, hipError_t, void *) {}, nullptr, 0));
    second<<<3, 64, 0, one>>>(nullptr);
    std::thread([=] { first<<<4, 64, 0, other>>>(nullptr); }).join();
}

// Two launches from each of two threads on its own stream, and one on the null stream by its other name.
static void special_streams() {
    auto twice = [] {
        for (int i = 0; i < 2; i++) first<<<1, 64, 0, hipStreamPerThread>>>(nullptr);
        MUST(hipStreamSynchronize(hipStreamPerThread));
    };
    twice();
    std::thread(twice).join();
#ifdef hipStreamLegacy
    first<<<1, 64, 0, hipStreamLegacy>>>(nullptr);
#else
    first<<<1, 64>>>(nullptr);
#endif
}

// Eight replays of 64 kernels. Prints the stream.
static void graph() {
    hipStream_t stream = new_stream();
    hipGraph_t graph;
    hipGraphExec_t replay;
    MUST(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    for (int i = 0; i < 64; i++) first<<<1, 64, 0, stream>>>(nullptr);
    MUST(hipStreamEndCapture(stream, &graph));
    MUST(hipGraphInstantiate(&replay, graph, nullptr, nullptr, 0));
    for (int i = 0; i < 8; i++) MUST(hipGraphLaunch(replay, stream));
}

// Each call moves a different number of bytes. Prints the stream.
static void transfers() {
    hipStream_t stream = new_stream();
    char *from, *to, *pinned;
    for (char **block : {&from, &to}) MUST(hipMalloc(block, 1 << 21));
    MUST(hipHostMalloc(&pinned, 1 << 21));
    MUST(hipMemset(from + 3, 7, 1001));
    MUST(hipMemsetD32Async(from, 7, 500, stream));
    MUST(hipMemset2DAsync(from, 256, 7, 100, 30, stream));
    MUST(hipMemcpy(to, from, 4003, hipMemcpyDeviceToDevice));
    MUST(hipMemcpy2DAsync(to, 256, from, 256, 128, 40, hipMemcpyDeviceToDevice, stream));
    MUST(hipMemcpyAsync(to, pinned, 1 << 20, hipMemcpyHostToDevice, stream));
    MUST(hipMemcpyAsync(pinned, to, 700, hipMemcpyDeviceToHost, stream));
}

// Prints what the program sees of its errors.
static void errors() {
    auto show = [](hipError_t error) { puts(hipGetErrorName(error)); };
    hipStream_t stream;
    hipGraph_t graph;
    void *block;
    show(hipSetDevice(99));
    show(hipPeekAtLastError());
    show(hipGetLastError());
    show(hipGetLastError());
    show(hipSetDevice(99));
    show(hipSetDevice(99));
    show(hipStreamCreate(&stream));
    show(hipMalloc(&block, 64));
    // A captured call leaves the last error as it was.
    show(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    show(hipSetDevice(99));
    show(hipMemsetD8Async(block, 0, 64, stream));
    show(hipPeekAtLastError());
    show(hipStreamEndCapture(stream, &graph));
}

int main(int count, char **arguments) {
    struct { const char *name; void (*run)(); } cases[] = {
        {"launches", launches}, {"graph", graph}, {"transfers", transfers}, {"errors", errors},
        {"special-streams", special_streams}};
    for (auto each : cases)
        if (count == 2 && !strcmp(arguments[1], each.name)) return each.run(), hipDeviceSynchronize();
    return 2;
}
