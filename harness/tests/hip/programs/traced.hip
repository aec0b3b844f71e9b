// Calls whose trace is known in advance. `traced CASE` runs one case; results of kernels are never read.
#include <hip/hip_runtime.h>

#include <dlfcn.h>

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

extern "C" hipError_t hipLaunchKernel_spt(const void *, dim3, dim3, void **, size_t, hipStream_t);

// Fifteen streams, each with kernels of as many blocks as its number, and uploads of that many bytes over 128 KiB.
// It needs two devices.
static void identities() {
    char *pinned, *blocks[2];
    MUST(hipHostMalloc(&pinned, 1 << 18));
    for (int device : {1, 0}) {
        MUST(hipSetDevice(device));
        MUST(hipMalloc(&blocks[device], 1 << 18));
    }
    auto use = [&](int number, hipStream_t stream, int device = 0) {
        MUST(hipMemcpyAsync(blocks[device], pinned, (1 << 17) + number, hipMemcpyHostToDevice, stream));
        first<<<number, 64, 0, stream>>>(nullptr);
    };
    // More at once than HIP has queues, and then three that may each get the handle of the one before.
    for (int number = 1; number <= 9; number++) {
        hipStream_t stream;
        MUST(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
        use(number, stream);
        if (number <= 6) continue;
        MUST(hipStreamSynchronize(stream));
        MUST(hipStreamDestroy(stream));
    }
    use(10, hipStreamPerThread);
    for (int number : {11, 12})
        std::thread([&] {
            use(number, hipStreamPerThread);
            MUST(hipStreamSynchronize(hipStreamPerThread));
        }).join();
    use(14, nullptr);
    MUST(hipSetDevice(1));
    use(13, hipStreamPerThread, 1);
    use(15, nullptr, 1);
    MUST(hipDeviceSynchronize());
    MUST(hipSetDevice(0));
    use(14, nullptr);
    // What `-fgpu-default-stream=per-thread` makes of a launch on the null stream.
    int *null = nullptr;
    void *arguments[] = {&null};
    MUST(hipLaunchKernel_spt((const void *)first, 10, 64, arguments, 0, nullptr));
}

// Prints the stream.
static void configured_launch() {
#if HIP_VERSION_MAJOR >= 7
    hipLaunchConfig_t configuration = {dim3(1), dim3(64), 0, new_stream(), nullptr, 0};
    MUST(hipLaunchKernelEx(&configuration, first, nullptr));
#endif
}

// Selects a bad device and then a good one, through an address from the loader and through one from HIP.
static void indirect() {
    void *functions[2] = {dlsym(RTLD_DEFAULT, "hipSetDevice")};
#if HIP_VERSION_MAJOR >= 6
    auto find = (hipError_t(*)(const char *, void **, int, uint64_t, void *))dlsym(RTLD_DEFAULT, "hipGetProcAddress");
    MUST(find("hipSetDevice", &functions[1], HIP_VERSION / 100000, 0, nullptr));
#endif
    for (void *function : functions)
        for (int device : {99, 0}) (void)((hipError_t(*)(int))function)(device);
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

// Twenty graphs, each destroyed as soon as it has been launched. Only a launch after them has the <<<>>> syntax.
static void short_lived_graphs() {
    hipStream_t stream = new_stream();
    hipGraph_t graph;
    int *null = nullptr;
    void *arguments[] = {&null};
    MUST(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    for (int i = 0; i < 2; i++) MUST(hipLaunchKernel((const void *)first, 1, 64, arguments, 0, stream));
    MUST(hipStreamEndCapture(stream, &graph));
    for (int i = 0; i < 20; i++) {
        hipGraphExec_t replay;
        MUST(hipGraphInstantiate(&replay, graph, nullptr, nullptr, 0));
        for (int launch = 0; launch < 2; launch++) MUST(hipGraphLaunch(replay, stream));
        MUST(hipGraphExecDestroy(replay));
        MUST(hipDeviceSynchronize());
    }
    second<<<1, 64, 0, stream>>>(nullptr);
}

// Each call asks for a different number of bytes, by its width and its height.
static void shapes() {
#if HIP_VERSION_MAJOR >= 7
    void *block;
    size_t pitch;
    hipPitchedPtr box;
    MUST(hipMallocPitch(&block, &pitch, 100, 30));
    MUST(hipMalloc3D(&box, {10, 20, 3}));
    MUST(hipMemsetD2D16(block, pitch, 7, 6, 3));
    MUST(hipMemsetD2D32(block, pitch, 7, 4, 30));
#endif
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

extern "C" __attribute__((weak)) hipError_t hipExtGetLastError();

// Prints what the program sees of its errors.
static void errors() {
    auto show = [](hipError_t error) { puts(hipGetErrorName(error)); };
    hipStream_t stream;
    hipGraph_t graph;
    void *block;
    // Each query changes what a later one gives, so each comes first once. Early releases lack the third.
    hipError_t (*queries[])() = {hipGetLastError, hipPeekAtLastError, hipExtGetLastError};
    for (auto query : queries) {
        if (!query) continue;
        show(hipSetDevice(99));
        show(hipSetDevice(0));
        show(query());
        show(hipSetDevice(99));
        show(query());
        for (auto next : queries)
            if (next) show(next());
    }
    show(hipSetDevice(99));
    show(hipSetDevice(99));
    show(hipStreamCreate(&stream));
    show(hipMalloc(&block, 64));
    // A captured call leaves the last error as it was.
    show(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    show(hipSetDevice(99));
    show(hipMemsetD8Async(block, 0, 64, stream));
    show(hipPeekAtLastError());
    // Some releases refuse this without setting it.
    show(hipDeviceSynchronize());
    show(hipStreamEndCapture(stream, &graph));
}

// More streams than HIP has hardware queues, each fed by a thread of its own. A kernel's grid is its thread's number.
static void crowded() {
    const auto feed = [](unsigned number, hipStream_t stream) {
        const auto launch = [=] {
            for (int round = 0; round < 20; round++) first<<<number, 1, 0, stream>>>(nullptr);
        };
        hipGraph_t graph;
        hipGraphExec_t instance;
        launch();
        MUST(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
        launch();
        MUST(hipStreamEndCapture(stream, &graph));
        MUST(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
        for (int round = 0; round < 10; round++) {
            MUST(hipGraphLaunch(instance, stream));
            launch();
        }
    };
    std::thread threads[12];
    hipStream_t streams[12];
    for (auto &stream : streams) MUST(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    for (unsigned number = 1; number <= 12; number++) threads[number - 1] = std::thread(feed, number, streams[number - 1]);
    for (auto &thread : threads) thread.join();
}

int main(int count, char **arguments) {
    struct { const char *name; void (*run)(); } cases[] = {
        {"launches", launches}, {"graph", graph}, {"transfers", transfers}, {"errors", errors},
        {"special-streams", special_streams}, {"identities", identities}, {"indirect", indirect},
        {"configured-launch", configured_launch}, {"short-lived-graphs", short_lived_graphs}, {"shapes", shapes},
        {"crowded", crowded}};
    for (auto each : cases)
        if (count == 2 && !strcmp(arguments[1], each.name)) return each.run(), hipDeviceSynchronize();
    return 2;
}
