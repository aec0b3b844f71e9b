// Programs whose outcome depends on when device work ends.
#include "check_hip.h"

extern "C" __global__ void brief() {}
extern "C" __global__ void lengthy() {}

// Prints the nanoseconds between events around each kernel, and around both.
static void elapsed() {
    hipEvent_t marks[3];
    for (auto &mark : marks) HIP(hipEventCreate(&mark));
    // The host submits all the rest while this runs, so that the device never waits for it.
    LAUNCH(lengthy<<<1, 64>>>());
    HIP(hipEventRecord(marks[0]));
    LAUNCH(brief<<<1, 64>>>());
    HIP(hipEventRecord(marks[1]));
    LAUNCH(lengthy<<<1, 64>>>());
    HIP(hipEventRecord(marks[2]));
    HIP(hipEventSynchronize(marks[2]));
    for (auto [from, to] : {std::pair(0, 1), {1, 2}, {0, 2}}) {
        float milliseconds;
        HIP(hipEventElapsedTime(&milliseconds, marks[from], marks[to]));
        printf("%.0f\n", milliseconds * 1e6);
    }
}

// Prints a time that depends on where HIP's streams lie, since it waits for them in the order of their addresses.
static void many_streams() {
    hipStream_t streams[12];
    hipEvent_t before, after;
    for (auto &stream : streams) HIP(hipStreamCreate(&stream));
    HIP(hipEventCreate(&before));
    HIP(hipEventCreate(&after));
    HIP(hipEventRecord(before));
    for (auto stream : streams) LAUNCH(brief<<<1, 64, 0, stream>>>());
    HIP(hipDeviceSynchronize());
    HIP(hipEventRecord(after));
    HIP(hipEventSynchronize(after));
    float milliseconds;
    HIP(hipEventElapsedTime(&milliseconds, before, after));
    for (auto stream : streams) printf("%p ", stream);
    printf("%.0f\n", milliseconds * 1e6);
}

// Fetches a buffer, and reads what should have arrived.
template <bool synchronises> static void read_back() {
    const size_t size = 128 << 10;
    const auto want = random_integers<uint8_t>(size, 1);
    DeviceArray<uint8_t> device(want);
    uint8_t *host;
    hipStream_t fetching;
    HIP(hipHostMalloc((void **)&host, size));
    HIP(hipStreamCreateWithFlags(&fetching, hipStreamNonBlocking));
    memset(host, 0, size);
    HIP(hipMemcpyAsync(host, device, size, hipMemcpyDeviceToHost, fetching));
    if (synchronises) HIP(hipStreamSynchronize(fetching));
    if (memcmp(host, want.data(), size)) wrong("read stale data");
    HIP(hipDeviceSynchronize());
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"elapsed", elapsed}, {"missing-wait", read_back<false>}, {"proper-wait", read_back<true>},
        {"many-streams", many_streams},
    };
    return RUN_CASES(cases);
}
