// Times work on the device beside the same on the host.
// Prints "NAME device_ms host_ms ratio", where ratio is device time over host time: lower is faster.
#pragma once

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "check_hip.h"

using std::vector;

// By a raw system call, because the C library's wall clocks are virtual on the mock.
static double now_ms() {
    timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

template <class Work> static double milliseconds(Work work) {
    double start = now_ms();
    work();
    return now_ms() - start;
}

// Each side runs twice: once to warm up and once on the clock. Between the two, reset() restores
// the data, so that the results checked afterwards are those of the timed runs.
template <class Launch, class Loop, class Reset>
static void race(const char *name, Launch launch, Loop loop, Reset reset) {
    auto on_device = [&] {
        launch();
        HIP(hipDeviceSynchronize());
    };
    on_device();
    loop();
    reset();
    double device_ms = milliseconds(on_device), host_ms = milliseconds(loop);
    printf("%s %.3f %.3f %.3f\n", name, device_ms, host_ms, device_ms / host_ms);
}
