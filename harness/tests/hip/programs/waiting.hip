// Kernels that wait: for the host, for other streams, for each other and for time.
#include <unistd.h>

#include <thread>

#include "check_hip.h"

// A word of pinned host memory, which kernels and the host both see at once.
struct Flag {
    Flag() {
        HIP(hipHostMalloc((void **)&word, sizeof *word, hipHostMallocCoherent));
        *word = 0;
    }
    ~Flag() { (void)hipHostFree((void *)word); }
    volatile unsigned *word;
};

struct Stream {
    Stream() { HIP(hipStreamCreateWithFlags(&handle, hipStreamNonBlocking)); }
    ~Stream() { (void)hipStreamDestroy(handle); }
    operator hipStream_t() const { return handle; }
    hipStream_t handle;
};

__global__ void await_word(volatile unsigned *word, unsigned *seen) {
    while (!*word) {}
    *seen = *word;
}

// Its registers never repeat, so it is never known to be stuck.
__global__ void await_word_counting(volatile unsigned *word, unsigned *seen) {
    unsigned long long polls = 1;
    while (!*word) polls++;
    *seen = polls ? *word : 0;
}

__global__ void set_word(volatile unsigned *word, unsigned value) { *word = value; }

static void host_flag() {
    Flag flag;
    DeviceArray<unsigned> seen(1);
    Stream stream;
    LAUNCH(await_word<<<1, 1, 0, stream>>>(flag.word, seen));
    usleep(1000);
    EXPECT(hipStreamQuery(stream) == hipErrorNotReady);
    (void)hipGetLastError();
    *flag.word = 7;
    HIP(hipStreamSynchronize(stream));
    EXPECT(seen.read()[0] == 7);
}

// The sleep is longer than the time after which a program at a standstill is taken for deadlocked.
static void sleeping_thread() {
    Flag flag;
    DeviceArray<unsigned> seen(2);
    Stream one, other;
    LAUNCH(await_word<<<1, 1, 0, one>>>(flag.word, seen));
    LAUNCH(await_word_counting<<<1, 1, 0, other>>>(flag.word, seen + 1));
    std::thread setter([&] {
        usleep(1300000);
        *flag.word = 8;
    });
    HIP(hipDeviceSynchronize());
    setter.join();
    expect_equal("seen", seen.read(), {8, 8});
}

static void other_stream() {
    DeviceArray<unsigned> word(std::vector<unsigned>{0}), seen(1);
    Stream one, other;
    LAUNCH(await_word<<<1, 1, 0, one>>>(word, seen));
    usleep(1000);
    LAUNCH(set_word<<<1, 1, 0, other>>>(word, 9));
    HIP(hipStreamSynchronize(one));
    EXPECT(seen.read()[0] == 9);
}

static void other_streams_copy() {
    Flag source;
    DeviceArray<unsigned> word(std::vector<unsigned>{0}), seen(1);
    Stream one, other;
    LAUNCH(await_word<<<1, 1, 0, one>>>(word, seen));
    usleep(1000);
    *source.word = 10;
    HIP(hipMemcpyAsync(word, (void *)source.word, sizeof(unsigned), hipMemcpyHostToDevice, other));
    HIP(hipStreamSynchronize(one));
    EXPECT(seen.read()[0] == 10);
}

static void stream_value() {
    uint64_t *value;
    HIP(hipExtMallocWithFlags((void **)&value, sizeof *value, hipMallocSignalMemory));
    *value = 0;
    Flag done;
    Stream waiter, writer;
    HIP(hipStreamWaitValue64(waiter, value, 5, hipStreamWaitValueEq, ~0ull));
    LAUNCH(set_word<<<1, 1, 0, waiter>>>(done.word, 1));
    usleep(1000);
    EXPECT(*done.word == 0);
    HIP(hipStreamWriteValue64(writer, value, 5, 0));
    HIP(hipStreamSynchronize(waiter));
    EXPECT(*done.word == 1);
    HIP(hipStreamSynchronize(writer));
    HIP(hipFree(value));
}

// The last workgroup goes first, so every other has to wait for one that starts after it.
__global__ void take_turns(unsigned *turn, unsigned *lock, volatile unsigned *digest) {
    if (threadIdx.x) return;
    while (atomicAdd(turn, 0) != gridDim.x - 1 - blockIdx.x) {}
    while (atomicCAS(lock, 0, 1)) {}
    atomicAdd(turn, 1);
    *digest = *digest * 31 + blockIdx.x;
    __threadfence();
    atomicExch(lock, 0);
}

static void spin_lock() {
    const unsigned groups = 40;
    DeviceArray<unsigned> words(std::vector<unsigned>(3));
    LAUNCH(take_turns<<<groups, 128>>>(words, words + 1, words + 2));
    unsigned digest = 0;
    for (unsigned group = groups; group--;) digest = digest * 31 + group;
    expect_equal("words", words.read(), {groups, 0, digest});
}

__global__ void delay(long long cycles, long long *waited) {
    long long start = clock64();
    while (clock64() - start < cycles) {}
    *waited = clock64() - start;
}

static void clock_loop() {
    DeviceArray<long long> waited(1);
    LAUNCH(delay<<<1, 1>>>(2000000000, waited));
    EXPECT(waited.read()[0] >= 2000000000);
}

__global__ void greet() {
    if (threadIdx.x == 0) printf("hello from %u of %s\n", unsigned(blockIdx.x), "three");
}

static void printing() {
    LAUNCH(greet<<<3, 64>>>());
    HIP(hipDeviceSynchronize());
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"host-flag", host_flag},       {"sleeping-thread", sleeping_thread},
        {"other-stream", other_stream}, {"other-streams-copy", other_streams_copy},
        {"stream-value", stream_value}, {"spin-lock", spin_lock},
        {"clock-loop", clock_loop},     {"printing", printing},
    };
    return RUN_CASES(cases);
}
