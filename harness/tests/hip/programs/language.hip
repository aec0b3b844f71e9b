// What HIP's kernel language offers beyond arithmetic: atomics, lanes, stacks, calls, heaps and clocks.
#include "check_hip.h"

#include <hip/hip_cooperative_groups.h>

using std::vector;

constexpr int THREADS = 100;  // a whole wavefront and a part of one

// One cell for each atomic operation. Every result is independent of the order of the threads.
template <class T> __device__ void update_atomically(T *cell, T value) {
    auto before = [](T *cell, T step) { return __hip_atomic_fetch_add(cell, step, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); };
    before(cell, value);
    before(cell + 1, before(cell + 2, 1));
    before(cell + 5, __hip_atomic_exchange(cell + 6, value, __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_AGENT));
    if constexpr (std::is_integral_v<T>) {
        __hip_atomic_fetch_min(cell + 3, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
        __hip_atomic_fetch_max(cell + 4, value, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_SYSTEM);
        T seen = 0;
        while (!__atomic_compare_exchange_n(cell + 7, &seen, seen + value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
        __atomic_fetch_sub(cell + 8, value, __ATOMIC_RELAXED);
        __atomic_fetch_and(cell + 9, value | 0x55, __ATOMIC_RELAXED);
        __atomic_fetch_or(cell + 10, value & 0x3c, __ATOMIC_RELAXED);
        __atomic_fetch_xor(cell + 11, value, __ATOMIC_RELAXED);
    } else {
        atomicMin(cell + 3, value), atomicMax(cell + 4, value), unsafeAtomicAdd(cell + 7, value);
    }
    if constexpr (std::is_same_v<T, unsigned>) atomicInc(cell + 12, 110), atomicDec(cell + 13, 30);
}

constexpr int CELLS = 14, START = 77;

// Updates one set of cells in global memory, one in LDS, and one in each through a pointer that could be either.
template <class T> __global__ void atomics_kernel(const T *values, T *cells) {
    __shared__ T local[2 * CELLS];
    const int t = threadIdx.x;
    if (t < 2 * CELLS) local[t] = START;
    __syncthreads();
    update_atomically(cells, values[t]);
    update_atomically(local, values[t]);
#pragma nounroll
    for (int i = 0; i < 2; i++) update_atomically((t + i) % 2 ? cells + CELLS : local + CELLS, values[t]);
    __syncthreads();
    if (t < 2 * CELLS) cells[2 * CELLS + t] = local[t];
}

template <class T> static void atomics() {
    vector<T> values, want(CELLS, START);
    for (int64_t value : random_integers<int64_t>(THREADS, 1, 2000))
        values.push_back(T((value - 1000) * (sizeof(T) == 8 ? 0x10000001 : 1)));
    for (T value : values) {
        want[0] += value, want[1] += want[2]++, want[5] += value, want[7] += value;
        want[3] = std::min(want[3], value), want[4] = std::max(want[4], value);
        if constexpr (std::is_integral_v<T>) want[8] -= value, want[9] &= value | 0x55, want[10] |= value & 0x3c, want[11] ^= value;
        if constexpr (std::is_same_v<T, unsigned>)
            want[12] = want[12] >= 110 ? 0 : want[12] + 1, want[13] = want[13] == 0 || want[13] > 30 ? 30 : want[13] - 1;
    }
    DeviceArray<T> in(values), cells(vector<T>(4 * CELLS, START));
    LAUNCH(atomics_kernel<T><<<1, THREADS>>>(in, cells));
    const vector<T> all = cells.read();
    const char *places[] = {"global", "flat global", "LDS", "flat LDS"};
    for (int place = 0; place < 4; place++) {
        vector<T> got(all.begin() + place * CELLS, all.begin() + (place + 1) * CELLS);
        got[5] += got[6] - START, got[6] = START;  // the value exchanged last is still in its cell
        expect_equal(places[place], got, want);
    }
}

// Runs `device` in each thread and expects what `host` makes of the thread's number.
template <class F> __global__ void each_thread(F device, int64_t *out) { out[threadIdx.x] = device(int(threadIdx.x)); }

template <class F, class G> static void expect_each(const char *what, int threads, F device, G host) {
    vector<int64_t> want(threads);
    DeviceArray<int64_t> out(threads);
    LAUNCH(each_thread<<<1, threads>>>(device, out.data));
    for (int t = 0; t < threads; t++) want[t] = host(t);
    expect_equal(what, out.read(), want);
}

#define LANES(threads, device, host) \
    expect_each(#device, threads, [] __device__(int t) -> int64_t { return device; }, [](int t) -> int64_t { return host; })

static void shuffles() {
    LANES(128, __shfl(t * 3, 70 - t % 64), (t / 64 * 64 + (70 - t % 64) % 64) * 3);
    LANES(128, __shfl_up(t, 3, 16), t % 16 < 3 ? t : t - 3);
    LANES(128, __shfl_down(t * 0x100000001ll, 5), (t % 64 > 58 ? t : t + 5) * 0x100000001ll);
    LANES(128, __shfl_xor(double(t), 9), t ^ 9);
    LANES(64, __builtin_amdgcn_ds_permute(4 * (t * 5 % 64), t), t * 13 % 64);
    LANES(64, __builtin_amdgcn_ds_swizzle(t, 0x101f), t ^ 4);
    LANES(64, __builtin_amdgcn_ds_swizzle(t, 0x801b), t ^ 3);
    LANES(64, t > 20 ? __builtin_amdgcn_readfirstlane(t) : 0, t > 20 ? 21 : 0);
}

static void votes() {
    LANES(THREADS, __ballot(t % 2 == 0), t < 64 ? 0x5555555555555555 : 0x555555555);
    LANES(THREADS, t % 4 ? 0 : __ballot(1), t % 4 ? 0 : t < 64 ? 0x1111111111111111 : 0x111111111);
    LANES(THREADS, __any(t == 70) + 2 * __all(t < 90), t < 64 ? 2 : 1);
    LANES(THREADS, __syncthreads_count(t % 3 == 0), 34);
    LANES(THREADS, __syncthreads_and(t < 99) + 2 * __syncthreads_or(t == 99), 2);
}

template <int control, int rows = 15, int banks = 15> __device__ int moved(int old, int value) {
    return __builtin_amdgcn_update_dpp(old, value, control, rows, banks, false);
}

__device__ int scan_by_dpp(int x) {
    x += moved<0x111>(0, x), x += moved<0x112>(0, x), x += moved<0x114>(0, x), x += moved<0x118>(0, x);
    x += moved<0x142, 0xa>(0, x);
    return x + moved<0x143, 0xc>(0, x);
}

static void dpp() {
    LANES(64, scan_by_dpp(t), t * (t + 1) / 2);
    LANES(64, moved<0xb1>(-1, t), t ^ 1);
    LANES(64, (moved<0x103, 5, 14>(-1, t)), t / 16 % 2 || t % 16 < 4 || t % 16 > 12 ? -1 : t + 3);
    LANES(64, moved<0x125>(-1, t), (t & 48) + (t + 11) % 16);
    LANES(64, moved<0x138>(-1, t) + 100 * moved<0x134>(-1, t), t - 1 + 100 * ((t + 1) % 64));
    LANES(64, moved<0x140>(-1, t) + 100 * moved<0x141>(-1, t), (t ^ 15) + 100 * (t ^ 7));
    LANES(40, __builtin_amdgcn_mov_dpp(t, 0x101, 15, 15, true), t % 16 == 15 || t == 39 ? 0 : t + 1);
}

#define BOTH __host__ __device__
#define ON_BOTH(function) LANES(THREADS, function(t), function(t))

template <class T, int N> BOTH int64_t private_array(int t) {
    T cells[N];
    for (int i = 0; i < N; i++) cells[i] = T(i * t - 50);
    for (int i = 0; i < 9 + t % 4; i++) cells[(t + i * i) % N] += cells[(t * 7 + i) % N] / 2;
    return cells[t % N] + cells[(t + 4) % N];
}

static void private_arrays() {
    ON_BOTH((private_array<int8_t, 37>));
    ON_BOTH((private_array<int16_t, 50>));
    ON_BOTH((private_array<int, 8>));
    ON_BOTH((private_array<float, 16>));
    ON_BOTH((private_array<double, 70>));
}

// More values are alive than a workgroup of 1024 leaves registers for.
BOTH int64_t many_live_values(int t) {
    constexpr int N = 150;
    uint32_t x[N], sum = 0;
#pragma unroll
    for (int i = 0; i < N; i++) x[i] = t * i;
#pragma nounroll
    for (int round = 0; round < 2 + t % 2; round++)
#pragma unroll
        for (int i = 0; i < N; i++) sum += x[i] ^= x[(i + 67) % N] + sum;
    return sum;
}

BOTH __attribute__((noinline)) int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
BOTH int64_t recursive(int t) { return fibonacci(t % 7); }

struct Record { double weight; char tag[11]; short counts[20]; };

BOTH __attribute__((noinline)) Record changed(Record record, int t) {
    record.tag[t % 11] = t, record.counts[t % 20] -= t, record.weight *= t;
    return record;
}

BOTH int64_t by_value(int t) {
    const Record record = changed(changed({1.5, "0123456789", {1, 2, 3}}, t), t / 2);
    return record.weight + record.tag[t % 7] + record.counts[t % 20];
}

BOTH int twice(int x) { return 2 * x; }
BOTH int square(int x) { return x * x; }
BOTH int negated(int x) { return -x; }

BOTH int64_t through_pointers(int t) {
    int (*const functions[])(int) = {twice, square, negated};
    return functions[t % 3](functions[t / 5 % 3](t));
}

struct Shape {
    int side;
    BOTH explicit Shape(int side) : side(side) {}
    BOTH virtual int area() const { return side * side; }
};

struct Triangle : Shape {
    using Shape::Shape;
    BOTH int area() const override { return side * side / 2; }
};

BOTH __attribute__((noinline)) int area_of(const Shape &shape) { return shape.area(); }

BOTH int64_t through_virtuals(int t) {
    const Shape plain(t);
    const Triangle triangle(t + 1);
    return area_of(t % 3 ? plain : triangle);
}

__device__ int64_t through_heap(int t) {
    volatile int *cells = (int *)malloc((t + 1) * sizeof(int));
    if (!cells) return -1;
    int sum = 0;
    for (int i = 0; i <= t; i++) cells[i] = i;
    for (int i = 0; i <= t; i++) sum += cells[i];
    free((void *)cells);
    return sum;
}

static void device_heap() {
#if HIP_VERSION_MAJOR >= 6
    HIP(hipDeviceSetLimit(hipLimitStackSize, 8192));  // without optimisation, malloc outgrows the default
#endif
    LANES(70, through_heap(t), t * (t + 1) / 2);
}

__device__ bool waits(uint64_t cycles) {
    const uint64_t start = clock64(), wall_start = __builtin_amdgcn_s_memrealtime();
    while (clock64() - start < cycles) {}
    return __builtin_amdgcn_s_memrealtime() > wall_start;
}

__global__ void rotate_kernel(int *cells, int rounds) {
    auto grid = cooperative_groups::this_grid();
    for (int round = 0; round < rounds; round++) {
        const int next = cells[(grid.thread_rank() + 70) % grid.size()];
        grid.sync();
        cells[grid.thread_rank()] = next;
        grid.sync();
    }
}

static void grid_sync() {
    auto values = random_integers<int>(5 * 128, 2);
    DeviceArray<int> cells(values);
    int rounds = 3;
    void *arguments[] = {&cells.data, &rounds};
    HIP(hipLaunchCooperativeKernel((void *)rotate_kernel, dim3(5), dim3(128), arguments, 0, 0));
    std::rotate(values.begin(), values.begin() + 70 * rounds, values.end());
    expect_equal("cells", cells.read(), values);
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"int-atomics", atomics<int>},
        {"unsigned-atomics", atomics<unsigned>},
        {"long-atomics", atomics<long long>},
        {"unsigned-long-atomics", atomics<unsigned long long>},
        {"float-atomics", atomics<float>},
        {"double-atomics", atomics<double>},
        {"shuffles", shuffles},
        {"votes", votes},
        {"dpp", dpp},
        {"private-arrays", private_arrays},
        {"spills", [] { ON_BOTH(many_live_values); }},
        {"recursion", [] { ON_BOTH(recursive); }},
        {"structs-by-value", [] { ON_BOTH(by_value); }},
        {"function-pointers", [] { ON_BOTH(through_pointers); }},
        {"virtual-calls", [] { ON_BOTH(through_virtuals); }},
        {"clocks", [] { LANES(THREADS, waits(20000), true); }},
        {"malloc", device_heap},
        {"grid-sync", grid_sync},
    };
    return RUN_CASES(cases);
}
