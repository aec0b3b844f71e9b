// Programs that press on a tracer's queues and signals. They depend on no kernel's result, so they also run on real
// ROCr over the driver stand-in.
#include <atomic>
#include <chrono>
#include <thread>

#include "check_hip.h"

extern "C" __global__ void step(int *values) { values[threadIdx.x]++; }

// Eight streams of copy, kernel, copy, 20 times over. The buffers are large enough for a copy engine.
static void streams() {
    constexpr size_t COUNT = 1 << 18;
    std::vector<hipStream_t> all(8);
    std::vector<int *> host(8), device(8);
    for (int i = 0; i < 8; i++) {
        HIP(hipStreamCreateWithFlags(&all[i], hipStreamNonBlocking));
        HIP(hipHostMalloc((void **)&host[i], COUNT * sizeof(int)));
        HIP(hipMalloc((void **)&device[i], COUNT * sizeof(int)));
    }
    for (int round = 0; round < 20; round++)
        for (int i = 0; i < 8; i++) {
            HIP(hipMemcpyAsync(device[i], host[i], COUNT * sizeof(int), hipMemcpyHostToDevice, all[i]));
            LAUNCH(step<<<1, 1, 0, all[i]>>>(device[i]));
            HIP(hipMemcpyAsync(host[i], device[i], COUNT * sizeof(int), hipMemcpyDeviceToHost, all[i]));
        }
    HIP(hipDeviceSynchronize());
}

// 200 launches of a graph of 500 kernels, with no wait between them.
static void graph() {
    hipStream_t stream;
    hipGraph_t captured;
    hipGraphExec_t launchable;
    int *values;
    HIP(hipMalloc((void **)&values, sizeof(int)));
    HIP(hipStreamCreate(&stream));
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    for (int i = 0; i < 500; i++) LAUNCH(step<<<1, 1, 0, stream>>>(values));
    HIP(hipStreamEndCapture(stream, &captured));
    HIP(hipGraphInstantiate(&launchable, captured, nullptr, nullptr, 0));
    for (int i = 0; i < 200; i++) HIP(hipGraphLaunch(launchable, stream));
    HIP(hipStreamSynchronize(stream));
}

static std::atomic<int> launched, launched_while_held;

// Holds its stream until the launches have come to a halt.
static void hold(hipStream_t, hipError_t, void *) {
    for (int before = -1; before < launched || launched == 0;) {
        before = launched;
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
    }
    launched_while_held = launched.load();
}

// 50,000 launches behind a held stream. Its ring of 16,384 packets must hold the program back.
static void held_stream() {
    hipStream_t stream;
    int *values;
    HIP(hipMalloc((void **)&values, sizeof(int)));
    HIP(hipStreamCreate(&stream));
    HIP(hipStreamAddCallback(stream, hold, nullptr, 0));
    for (; launched < 50000; launched++) LAUNCH(step<<<1, 1, 0, stream>>>(values));
    HIP(hipStreamSynchronize(stream));
    EXPECT(launched_while_held <= 16384);
}

int main(int argc, char **argv) {
    const test_case cases[] = {{"streams", streams}, {"graph", graph}, {"held-stream", held_stream}};
    return RUN_CASES(cases);
}
