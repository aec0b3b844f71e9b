// Programs whose outcome depends on when device work ends.
#include <set>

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

#if HIP_VERSION_MAJOR >= 6
__global__ void spin(long long ticks, long long *times) {
    const long long start = wall_clock64(), first_cycle = clock64();
    while (wall_clock64() - start < ticks) {}
    times[0] = start, times[1] = wall_clock64(), times[2] = clock64() - first_cycle;
}

// Two kernels each spin for 100 ms, the first in many wavefronts. Meanwhile another stream's kernel comes and goes.
static void spinning() {
    int wall_khz, shader_khz;
    HIP(hipDeviceGetAttribute(&wall_khz, hipDeviceAttributeWallClockRate, 0));
    HIP(hipDeviceGetAttribute(&shader_khz, hipDeviceAttributeClockRate, 0));
    DeviceArray<long long> first(3), second(3), beside(3);
    hipStream_t other;
    hipEvent_t before, after;
    HIP(hipStreamCreateWithFlags(&other, hipStreamNonBlocking));
    HIP(hipEventCreate(&before));
    HIP(hipEventCreate(&after));
    HIP(hipEventRecord(before));
    LAUNCH(spin<<<20, 256>>>(100 * wall_khz, first));
    HIP(hipEventRecord(after));
    LAUNCH(spin<<<1, 64>>>(100 * wall_khz, second));
    LAUNCH(spin<<<1, 64, 0, other>>>(10 * wall_khz, beside));
    HIP(hipStreamSynchronize(other));
    EXPECT(hipEventQuery(after) == hipErrorNotReady);
    HIP(hipDeviceSynchronize());
    float milliseconds;
    HIP(hipEventElapsedTime(&milliseconds, before, after));
    printf("%.3f ms\n", milliseconds);
    EXPECT(milliseconds >= 100 && milliseconds < 102);
    EXPECT(second.read()[0] >= first.read()[1] && beside.read()[1] < first.read()[1]);
    expect_close("cycles", 0, double(second.read()[2]) / shader_khz, 100, 0.02);
}

__global__ void identify(unsigned *units) { units[blockIdx.x] = __smid(); }

static void compute_units() {
    int count;
    HIP(hipDeviceGetAttribute(&count, hipDeviceAttributeMultiprocessorCount, 0));
    DeviceArray<unsigned> units(2 * count);
    LAUNCH(identify<<<2 * count, 64>>>(units));
    const auto ids = units.read();
    EXPECT(std::set<unsigned>(ids.begin(), ids.end()).size() == size_t(count));
}
#endif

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
#if HIP_VERSION_MAJOR >= 6
        {"spinning", spinning}, {"compute-units", compute_units},
#endif
    };
    return RUN_CASES(cases);
}
