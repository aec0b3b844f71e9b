// Correct code that a careless checker would take for a race, or for a use of unwritten memory.
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "bugs.h"

constexpr int BLOCK = 256, GRID = 32, N = BLOCK * GRID;

__device__ int item() { return blockIdx.x * BLOCK + threadIdx.x; }

__global__ void fill(int *out, int value) { out[item()] = value; }

__global__ void add_one(const int *in, int *out) { out[item()] = in[item()] + 1; }

__global__ void every_other(char *bytes, char value) { bytes[2 * item()] = value; }

void interleaved_bytes() {
    Stream first, second;
    DeviceArray<char> bytes(2 * N);
    LAUNCH(every_other<<<GRID, BLOCK, 0, first>>>(bytes, 1));
    LAUNCH(every_other<<<GRID, BLOCK, 0, second>>>(bytes + 1, 1));
    expect_all(bytes, char(1));
}

struct Totals {
    int count, largest, bits;
    float sum;
    double product;
};

__global__ void accumulate(Totals *totals) {
    atomicAdd(&totals->count, 1);
    atomicAdd(&totals->sum, 1.0f);
    if (item() > totals->largest) atomicMax(&totals->largest, item());
    atomicOr(&totals->bits, 1 << blockIdx.x % 8);
    if (threadIdx.x != 0) return;
    auto *bits = (unsigned long long *)&totals->product;
    for (unsigned long long old = *bits, assumed = ~old; assumed != old;)
        assumed = old, old = atomicCAS(bits, assumed, __double_as_longlong(2 * __longlong_as_double(assumed)));
}

void atomics_from_two_streams() {
    Stream streams[2];
    DeviceArray<Totals> totals(std::vector<Totals>{{0, 0, 0, 0, 1}});
    for (Stream &stream : streams) LAUNCH(accumulate<<<GRID, BLOCK, 0, stream>>>(totals));
    HIP(hipDeviceSynchronize());
    Totals got = totals.read()[0];
    EXPECT(got.count == 2 * N && got.sum == 2 * N && got.largest == N - 1 && got.bits == 255 && got.product == 0x1p64);
}

__global__ void raise_flags(int *flag) {
    __shared__ int any;
    any = 1;
    __syncthreads();
    *flag = any;
}

void many_writers_of_one_value() {
    Stream streams[2];
    DeviceArray<int> flag(1);
    for (Stream &stream : streams) LAUNCH(raise_flags<<<GRID, BLOCK, 0, stream>>>(flag));
    expect_all(flag, 1);
}

__device__ int block_sum(int value) {
    __shared__ int tile[BLOCK];
    tile[threadIdx.x] = value;
    for (int half = BLOCK / 2; __syncthreads(), half > 0; half /= 2)
        if (threadIdx.x < half) tile[threadIdx.x] += tile[threadIdx.x + half];
    int sum = tile[0];
    __syncthreads();
    return sum;
}

__global__ void last_block_sums(const int *in, int *parts, unsigned *done, int *total) {
    __shared__ bool is_last;
    int sum = block_sum(in[item()]);
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = sum;
        __threadfence();
        is_last = atomicAdd(done, 1) == GRID - 1;
    }
    __syncthreads();
    if (!is_last) return;
    sum = block_sum(threadIdx.x < GRID ? parts[threadIdx.x] : 0);
    if (threadIdx.x == 0) *total = sum, *done = 0;
}

void last_block_reduction() {
    DeviceArray<int> in(std::vector<int>(N, 2)), total(1);
    DeviceArray<unsigned> done(std::vector<unsigned>{0});
    for (int round = 0; round < 2; round++) LAUNCH(last_block_sums<<<GRID, BLOCK>>>(in, unwritten<int>(GRID), done, total));
    expect_all(total, 2 * N);
}

__global__ void look_back(const int *in, int *sums, int *is_ready) {
    int sum = block_sum(in[item()]), block = blockIdx.x;
    if (threadIdx.x != 0) return;
    while (block > 0 && !__hip_atomic_load(is_ready + block - 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) continue;
    sums[block] = sum + (block > 0 ? sums[block - 1] : 0);
    __hip_atomic_store(is_ready + block, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

void look_back_scan() {
    DeviceArray<int> in(std::vector<int>(N, 1)), sums(GRID), is_ready(std::vector<int>(GRID, 0));
    LAUNCH(look_back<<<GRID, BLOCK>>>(in, sums, is_ready));
    EXPECT(sums.read()[GRID - 1] == N);
}

__global__ void count_under_lock(int *lock, int *total) {
    while (atomicCAS(lock, 0, 1)) continue;
    __threadfence();
    *total += 1;
    __hip_atomic_store(lock, 0, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

void spin_lock() {
    Stream streams[2];
    DeviceArray<int> lock(std::vector<int>{0}), total(std::vector<int>{0});
    for (Stream &stream : streams) LAUNCH(count_under_lock<<<GRID, 1, 0, stream>>>(lock, total));
    expect_all(total, 2 * GRID);
}

struct alignas(16) Padded {
    char tag;
    double value;
};

__global__ void set_fields(Padded *out) { out[item()].tag = 1, out[item()].value = 2; }

__global__ void copy_through_lds(const Padded *in, Padded *out) {
    __shared__ Padded tile[BLOCK];
    tile[threadIdx.x] = in[item()];
    __syncthreads();
    out[item()] = tile[BLOCK - 1 - threadIdx.x];
}

__global__ void add_fields(const Padded *in, int *out) {
    Padded whole = in[item()];
    out[item()] = whole.tag + whole.value;
}

void copied_padding() {
    Padded *first = unwritten<Padded>(N), *second = unwritten<Padded>(N), *third = unwritten<Padded>(N);
    DeviceArray<int> out(N);
    LAUNCH(set_fields<<<GRID, BLOCK>>>(first));
    LAUNCH(copy_through_lds<<<GRID, BLOCK>>>(first, second));
    HIP(hipMemcpy(third, second, N * sizeof(Padded), hipMemcpyDeviceToDevice));
    LAUNCH(add_fields<<<GRID, BLOCK>>>(third, out));
    expect_all(out, 3);
}

__global__ void square_tile(const int *in, int *out, int count) {
    __shared__ int tile[BLOCK];
    if (item() < count) tile[threadIdx.x] = in[item()];
    __syncthreads();
    int own = tile[threadIdx.x], square = own * own;
    asm volatile("" : "+v"(square));
    out[item()] = item() < count ? square : 9;
}

void edges_are_dropped() {
    DeviceArray<int> in(std::vector<int>(N, 3)), out(N);
    LAUNCH(square_tile<<<GRID, BLOCK>>>(in, out, N - 100));
    expect_all(out, 9);
}

// Runs a producer, has `wait` order it, and then uses its result on another stream and on the host.
template <class Wait> void ordered_by(Wait wait) {
    Stream first, second;
    int *middle = pinned(N, 0);
    DeviceArray<int> out(N);
    LAUNCH(fill<<<GRID, BLOCK, 0, first>>>(middle, 4));
    wait(first);
    EXPECT(middle[N - 1] == 4);
    LAUNCH(add_one<<<GRID, BLOCK, 0, second>>>(middle, out));
    expect_all(out, 5);
}

void ordered_by_polls() {
    ordered_by([](hipStream_t stream) {
        while (hipStreamQuery(stream) == hipErrorNotReady) continue;
    });
    ordered_by([](hipStream_t stream) {
        hipEvent_t event;
        HIP(hipEventCreate(&event));
        HIP(hipEventRecord(event, stream));
        while (hipEventQuery(event) == hipErrorNotReady) usleep(10);
    });
}

__global__ void publish(volatile int *flag) {
    __threadfence_system();
    *flag = 1;
}

__global__ void set_volatile(volatile int *flag) { *flag = 1; }

void ordered_by_a_flag() {
    for (auto kernel : {publish, set_volatile})
        ordered_by([=](hipStream_t stream) {
            volatile int *flag = pinned(1, 0);
            LAUNCH(kernel<<<1, 1, 0, stream>>>(flag));
            while (!*flag) usleep(10);
        });
}

void ordered_by_a_callback() {
    ordered_by([](hipStream_t stream) {
        std::atomic<bool> is_done{false};
        auto note = [](hipStream_t, hipError_t, void *flag) { *(std::atomic<bool> *)flag = true; };
        HIP(hipStreamAddCallback(stream, note, &is_done, 0));
        while (!is_done) usleep(10);
    });
}

void ordered_by_a_thread() {
    ordered_by([](hipStream_t stream) { std::thread([=] { (void)hipStreamSynchronize(stream); }).join(); });
}

void callback_between_kernels() {
    Stream stream;
    int *middle = pinned(N, 0);
    DeviceArray<int> out(N);
    auto twice = [](hipStream_t, hipError_t, void *data) { std::for_each_n((int *)data, N, [](int &it) { it *= 2; }); };
    LAUNCH(fill<<<GRID, BLOCK, 0, stream>>>(middle, 4));
    HIP(hipStreamAddCallback(stream, twice, middle, 0));
    LAUNCH(add_one<<<GRID, BLOCK, 0, stream>>>(middle, out));
    expect_all(out, 9);
}

// The halves of one buffer share a page, and a thread that blocks every signal fills them, by stores and from a file.
void double_buffering() {
    constexpr int HALF = 1500, ROUNDS = 6;
    Stream stream;
    DeviceArray<int> target(ROUNDS * HALF);
    int *staging = pinned(2 * HALF, 0);
    FILE *file = tmpfile();
    std::vector<int> sevens(ROUNDS * HALF, 7);
    fwrite(sevens.data(), sizeof(int), sevens.size(), file), rewind(file);
    hipEvent_t copied[2];
    for (hipEvent_t &event : copied) HIP(hipEventCreate(&event));
    for (int round = 0; round < ROUNDS; round++) {
        int *half = staging + round % 2 * HALF;
        HIP(hipEventSynchronize(copied[round % 2]));
        std::thread([&] {
            sigset_t all;
            sigfillset(&all), pthread_sigmask(SIG_BLOCK, &all, nullptr);
            round % 3 ? EXPECT(read(fileno(file), half, HALF * sizeof(int)) == HALF * sizeof(int)) : (void)std::fill_n(half, HALF, 7);
        }).join();
        HIP(hipMemcpyAsync(target + round * HALF, half, HALF * sizeof(int), hipMemcpyHostToDevice, stream));
        HIP(hipEventRecord(copied[round % 2], stream));
    }
    expect_all(target, 7);
}

void handles_its_own_faults() {
    static sigjmp_buf resume;
    Stream stream;
    volatile int *shared = pinned(N + 1, 0), *closed = (int *)mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    LAUNCH(fill<<<GRID, BLOCK, 0, stream>>>((int *)shared, 1));
    auto before = signal(SIGSEGV, [](int) { siglongjmp(resume, 1); });
    volatile int steps = 0;
    if (!sigsetjmp(resume, 1)) shared[N] = 1, steps = 1, *closed = 1, steps = 2;
    signal(SIGSEGV, before);
    HIP(hipStreamSynchronize(stream));
    EXPECT(steps == 1);
}

void pool_is_reused() {
    Stream streams[2];
    DeviceArray<int> out(6 * N);
    for (int round = 0; round < 6; round++) {
        int *scratch;
        Stream &stream = streams[round % 2];
        HIP(hipMallocAsync((void **)&scratch, N * sizeof(int), stream));
        LAUNCH(fill<<<GRID, BLOCK, 0, stream>>>(scratch, 1));
        LAUNCH(add_one<<<GRID, BLOCK, 0, stream>>>(scratch, out + round * N));
        HIP(hipFreeAsync(scratch, stream));
        usleep(round % 3 * 1000);
    }
    expect_all(out, 2);
}

__global__ void set_to(int *out, int value) { *out = value; }

// HIP drops the stream's wait, since the event is done. Whatever the host then waits for must still count.
void waited_for_after_its_end() {
    Stream first, second;
    DeviceArray<int> out(1);
    int *word = pinned(1, 0);
    hipEvent_t done;
    HIP(hipEventCreateWithFlags(&done, hipEventDisableTiming));
    for (int way = 0; way < 5; way++) {
        LAUNCH(set_to<<<1, 1, 0, first>>>(word, way));
        HIP(hipEventRecord(done, first));
        usleep(2000);
        HIP(hipStreamWaitEvent(second, done, 0));
        if (way == 0) HIP(hipEventSynchronize(done));
        if (way == 1) while (hipEventQuery(done) == hipErrorNotReady) {}
        if (way == 2) HIP(hipStreamSynchronize(first));
        if (way == 3) HIP(hipStreamSynchronize(second));
        if (way == 4) HIP(hipMemcpyAsync(out, word, sizeof(int), hipMemcpyHostToDevice, second));
        EXPECT(way == 4 || *word == way);
    }
    expect_all(out, 4);
}

// HIP learns by a handler that the stream's wait is over, and need not look again.
void waited_for_before_its_end() {
    Stream first, second;
    DeviceArray<int> slow(1 << 18);
    int *words = pinned(2, 0);
    hipEvent_t done, earlier;
    for (hipEvent_t *event : {&done, &earlier}) HIP(hipEventCreateWithFlags(event, hipEventDisableTiming));
    for (int way = 0; way < 8; way++) {
        LAUNCH(set_to<<<1, 1, 0, second>>>(words + 1, way));
        HIP(hipEventRecord(earlier, second));
        for (int round = 0; round < 8; round++) HIP(hipMemsetAsync(slow, 0, slow.bytes(), first));
        LAUNCH(set_to<<<1, 1, 0, first>>>(words, way));
        HIP(hipEventRecord(done, first));
        HIP(hipStreamWaitEvent(second, done, 0));
        usleep(5000);
        if (way == 0) HIP(hipEventSynchronize(done));
        if (way == 1) while (hipEventQuery(done) == hipErrorNotReady) {}
        if (way == 2) HIP(hipStreamSynchronize(first));
        if (way == 3) HIP(hipStreamSynchronize(second));
        if (way == 4) while (hipStreamQuery(second) == hipErrorNotReady) {}
        if (way == 5) HIP(hipDeviceSynchronize());
        if (way == 6) HIP(hipEventSynchronize(earlier));
        if (way == 7) while (hipEventQuery(earlier) == hipErrorNotReady) {}
        EXPECT(words[way >= 6] == way);
    }
    HIP(hipDeviceSynchronize());
}

// HIP learns of a graph's end by a handler too.
void waited_for_after_a_graph() {
    Stream stream;
    int *word = pinned(1, 0);
    hipEvent_t done;
    HIP(hipEventCreate(&done));
    for (int way = 0; way < 6; way++) {
        launch_as_graph(stream, [&] {
            set_to<<<1, 1, 0, stream>>>(word, way);
            if (way == 5) HIP(hipLaunchHostFunc(stream, [](void *word) { ++*(int *)word; }, word));
        });
        if (way == 0) HIP(hipEventRecord(done, stream));
        usleep(5000);
        if (way == 1) HIP(hipEventRecord(done, stream));
        if (way <= 1) HIP(hipEventSynchronize(done));
        if (way == 2 || way == 5) HIP(hipStreamSynchronize(stream));
        if (way == 3) while (hipStreamQuery(stream) == hipErrorNotReady) {}
        if (way == 4) HIP(hipDeviceSynchronize());
        EXPECT(*word == way + (way == 5));
    }
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"interleaved-bytes", interleaved_bytes},
        {"atomics-from-two-streams", atomics_from_two_streams},
        {"many-writers-of-one-value", many_writers_of_one_value},
        {"last-block-reduction", last_block_reduction},
        {"look-back-scan", look_back_scan},
        {"spin-lock", spin_lock},
        {"copied-padding", copied_padding},
        {"edges-are-dropped", edges_are_dropped},
        {"ordered-by-polls", ordered_by_polls},
        {"ordered-by-a-flag", ordered_by_a_flag},
        {"ordered-by-a-callback", ordered_by_a_callback},
        {"ordered-by-a-thread", ordered_by_a_thread},
        {"callback-between-kernels", callback_between_kernels},
        {"double-buffering", double_buffering},
        {"handles-its-own-faults", handles_its_own_faults},
        {"waited-for-after-its-end", waited_for_after_its_end},
        {"waited-for-before-its-end", waited_for_before_its_end},
        {"waited-for-after-a-graph", waited_for_after_a_graph},
        {"pool-is-reused", pool_is_reused},
    };
    fixed = true;
    return RUN_CASES(cases);
}
