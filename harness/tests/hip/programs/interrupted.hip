// `interrupted exit|jump` does that in a signal handler, while it waits in hipStreamSynchronize inside a range.
#include <hip/hip_runtime.h>
#include <pthread.h>
#include <roctracer/roctx.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

static pthread_t waiter;
static sigjmp_buf landing;
static std::atomic<bool> has_landed;

__global__ void work() {}

// The mock runs the kernel, and so this callback, only once the program waits.
static void interrupt(hipStream_t, hipError_t, void *) {
    pthread_kill(waiter, SIGUSR1);
    while (!has_landed) usleep(1000);
}

int main(int, char **words) {
    hipStream_t stream;
    int device;
    waiter = pthread_self();
    if (!strcmp(words[1], "exit")) signal(SIGUSR1, [](int) { has_landed = true, exit(0); });
    else signal(SIGUSR1, [](int) { siglongjmp(landing, 1); });
    if (hipStreamCreate(&stream)) return 1;
    roctxRangePushA("waiting");
    if (!sigsetjmp(landing, 1)) {
        work<<<1 << 16, 256, 0, stream>>>();
        (void)hipStreamAddCallback(stream, interrupt, nullptr, 0);
        (void)hipStreamSynchronize(stream);
        return 1;
    }
    (void)hipGetDevice(&device);
    roctxRangePop();
    _exit(0);
}
