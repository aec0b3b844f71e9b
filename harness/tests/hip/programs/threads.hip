// Programs with several threads, and programs that wait through the C++ library. Each prints what a seed decides.
#include <chrono>
#include <cmath>
#include <future>
#include <mutex>
#include <thread>

#include "check_hip.h"

using namespace std::chrono_literals;

__global__ void add_one(int *counter) { ++*counter; }

// The threads race for the first call, too. Each prints its place at the end, and how long its work took.
static void eight_submitters() {
    std::mutex mutex;
    std::string lines;
    std::vector<std::future<void>> threads;
    const auto submit = [&](int number) {
        DeviceArray<int> counter(std::vector<int>{0});
        hipStream_t stream;
        hipEvent_t start, end;
        float millis;
        HIP(hipStreamCreate(&stream));
        HIP(hipEventCreate(&start));
        HIP(hipEventCreate(&end));
        HIP(hipEventRecord(start, stream));
        for (int round = 0; round < 10; round++) {
            LAUNCH(add_one<<<1, 1, 0, stream>>>(counter));
            if (round % 4 == number % 4) HIP(hipStreamSynchronize(stream));
        }
        HIP(hipEventRecord(end, stream));
        HIP(hipDeviceSynchronize());
        HIP(hipEventElapsedTime(&millis, start, end));
        expect_equal("counter", counter.read(), {10});
        std::lock_guard<std::mutex> lock(mutex);
        lines += std::to_string(number) + " " + std::to_string(std::lround(millis * 1e6)) + "\n";
    };
    for (int number = 0; number < 8; number++) threads.push_back(std::async(std::launch::async, submit, number));
    for (auto &thread : threads) thread.get();
    fputs(lines.c_str(), stdout);
}

// A future waits for a stream's callback, for less time than the host needs to run the kernels before it.
static void timed_future() {
    DeviceArray<int> counter(std::vector<int>{0});
    std::promise<void> promise;
    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    for (int round = 0; round < 50; round++) LAUNCH(add_one<<<1, 1, 0, stream>>>(counter));
    const auto fulfil = [](hipStream_t, hipError_t, void *it) { static_cast<std::promise<void> *>(it)->set_value(); };
    HIP(hipStreamAddCallback(stream, fulfil, &promise, 0));
    if (promise.get_future().wait_for(2ms) != std::future_status::ready) wrong("the wait timed out");
    HIP(hipStreamSynchronize(stream));
}

// Launches on a beat, and prints how long that took by the C++ library's clock.
static void paced() {
    DeviceArray<int> counter(std::vector<int>{0});
    const auto start = std::chrono::steady_clock::now();
    for (int beat = 1; beat <= 10; beat++) {
        LAUNCH(add_one<<<1, 1>>>(counter));
        std::this_thread::sleep_until(start + beat * 1min);
    }
    printf("%ld\n", long((std::chrono::steady_clock::now() - start) / 1ms));
}

int main(int argc, char **argv) {
    const struct test_case cases[] = {
        {"eight-submitters", eight_submitters},
        {"timed-future", timed_future},
        {"paced", paced},
    };
    return RUN_CASES(cases);
}
