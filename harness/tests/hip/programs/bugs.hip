// Mistakes that a GPU usually forgives. Build with -g to give a tool source lines.
#include <unistd.h>

#include <thread>

#include "bugs.h"

constexpr int N = 1 << 16, BLOCK = 256, GRID = N / BLOCK;

__global__ void produce(int *out, int value) { out[blockIdx.x * BLOCK + threadIdx.x] = value; }

__global__ void consume(const int *in, int *out) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    out[i] = in[i] + 1;
}

__global__ void count(int *total) { atomicAdd(total, 1); }

__global__ void count_plainly(int *total) {
    if (threadIdx.x == 0) *total += 1;
}

__global__ void reverse(int *out, bool synchronise) {
    __shared__ int tile[BLOCK];
    tile[threadIdx.x] = threadIdx.x;
    if (synchronise) __syncthreads();
    out[blockIdx.x * BLOCK + threadIdx.x] = tile[BLOCK - 1 - threadIdx.x] + threadIdx.x;
}

__global__ void tally(int *out, bool clear) {
    __shared__ int total;
    if (clear && threadIdx.x == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, 1);
    __syncthreads();
    out[blockIdx.x * BLOCK + threadIdx.x] = total;
}

void no_event() {
    Stream first, second;
    DeviceArray<int> middle(N), out(N);
    LAUNCH(produce<<<GRID, BLOCK, 0, first>>>(middle, 4));
    if (fixed) order(first, second);
    LAUNCH(consume<<<GRID, BLOCK, 0, second>>>(middle, out));
    expect_all(out, 5);
}

void memset_on_other_stream() {
    Stream stream;
    DeviceArray<int> total(1);
    HIP(hipMemsetAsync(total, 0, sizeof(int), fixed ? stream.stream : nullptr));
    LAUNCH(count<<<4, BLOCK, 0, stream>>>(total));
    expect_all(total, 4 * BLOCK);
}

void refill_too_soon() {
    Stream compute, transfer;
    DeviceArray<int> in(std::vector<int>(N, 1)), out(N);
    int *next = pinned(N, 7);
    LAUNCH(consume<<<GRID, BLOCK, 0, compute>>>(in, out));
    if (fixed) order(compute, transfer);
    HIP(hipMemcpyAsync(in, next, in.bytes(), hipMemcpyHostToDevice, transfer));
    expect_all(out, 2);
}

void host_reads_early() {
    Stream stream;
    DeviceArray<int> source(std::vector<int>(N, 3));
    volatile int *result = pinned(N, 0);
    HIP(hipMemcpyAsync((int *)result, source, source.bytes(), hipMemcpyDeviceToHost, stream));
    if (fixed) HIP(hipStreamSynchronize(stream));
    int last = result[N - 1];
    HIP(hipDeviceSynchronize());
    EXPECT(!fixed || last == 3);
}

void host_writes_early() {
    Stream stream;
    DeviceArray<int> target(N);
    int *staging = pinned(N, 1);
    HIP(hipMemcpyAsync(target, staging, target.bytes(), hipMemcpyHostToDevice, stream));
    if (fixed) HIP(hipStreamSynchronize(stream));
    std::fill_n(staging, N, 2);
    expect_all(target, 1);
}

void unwritten_memory() {
    int *in = unwritten<int>(N);
    DeviceArray<int> out(N);
    if (fixed) HIP(hipMemset(in, 0, N * sizeof(int)));
    LAUNCH(consume<<<GRID, BLOCK>>>(in, out));
    expect_all(out, 1);
}

void unwritten_lds() {
    DeviceArray<int> out(N);
    LAUNCH(tally<<<GRID, BLOCK>>>(out, fixed));
    expect_all(out, BLOCK);
}

void no_syncthreads() {
    DeviceArray<int> out(N);
    LAUNCH(reverse<<<GRID, BLOCK>>>(out, fixed));
    expect_all(out, BLOCK - 1);
}

void no_atomic() {
    DeviceArray<int> total(std::vector<int>{0});
    if (fixed) LAUNCH(count<<<GRID, 1>>>(total));
    else LAUNCH(count_plainly<<<GRID, BLOCK>>>(total));
    expect_all(total, GRID);
}

void use_after_free_async() {
    Stream stream;
    DeviceArray<int> out(N);
    int *scratch;
    HIP(hipMallocAsync((void **)&scratch, N * sizeof(int), stream));
    LAUNCH(produce<<<GRID, BLOCK, 0, stream>>>(scratch, 8));
    if (!fixed) HIP(hipFreeAsync(scratch, stream));
    LAUNCH(consume<<<GRID, BLOCK, 0, stream>>>(scratch, out));
    if (fixed) HIP(hipFreeAsync(scratch, stream));
    expect_all(out, 9);
}

// The writer is long done, and the host has not asked.
void sleep_instead_of_event() {
    Stream first, second;
    DeviceArray<int> middle(N), out(N);
    LAUNCH(produce<<<GRID, BLOCK, 0, first>>>(middle, 4));
    fixed ? order(first, second) : (void)usleep(100000);
    LAUNCH(consume<<<GRID, BLOCK, 0, second>>>(middle, out));
    expect_all(out, 5);
}

// HIP would put the first and the last of these on one queue.
void many_streams() {
    Stream streams[9];
    DeviceArray<int> middle(N), out(N), spare(9 * BLOCK);
    for (int i = 0; i < 9; i++) LAUNCH(produce<<<1, BLOCK, 0, streams[i]>>>(spare + i * BLOCK, i));
    LAUNCH(produce<<<GRID, BLOCK, 0, streams[0]>>>(middle, 4));
    if (fixed) order(streams[0], streams[8]);
    LAUNCH(consume<<<GRID, BLOCK, 0, streams[8]>>>(middle, out));
    expect_all(out, 5);
}

__global__ void paint(char *bytes, char value) { bytes[threadIdx.x] = value; }

void one_byte_too_many() {
    Stream first, second;
    DeviceArray<char> bytes(200);
    LAUNCH(paint<<<1, fixed ? 101 : 102, 0, first>>>(bytes, 1));
    LAUNCH(paint<<<1, 99, 0, second>>>(bytes + 101, 2));
    HIP(hipDeviceSynchronize());
}

void other_gpu() {
    DeviceArray<int> middle(N);
    Stream first;
    HIP(hipSetDevice(1));
    HIP(hipDeviceEnablePeerAccess(0, 0));
    Stream second;
    DeviceArray<int> out(N);
    HIP(hipSetDevice(0));
    LAUNCH(produce<<<GRID, BLOCK, 0, first>>>(middle, 4));
    if (fixed) order(first, second);
    HIP(hipSetDevice(1));
    LAUNCH(consume<<<GRID, BLOCK, 0, second>>>(middle, out));
    expect_all(out, 5);
}

void host_reads_kernels_output() {
    Stream stream;
    volatile int *result = pinned(N, 0);
    LAUNCH(produce<<<GRID, BLOCK, 0, stream>>>((int *)result, 6));
    fixed ? HIP(hipStreamSynchronize(stream)) : (void)usleep(100000);
    int middle = result[N / 2];
    HIP(hipDeviceSynchronize());
    EXPECT(middle == 6);
}

void host_writes_registered() {
    Stream stream;
    DeviceArray<int> out(N);
    std::vector<int> in(N, 1);
    int *mapped;
    HIP(hipHostRegister(in.data(), N * sizeof(int), hipHostRegisterMapped));
    HIP(hipHostGetDevicePointer((void **)&mapped, in.data(), 0));
    LAUNCH(consume<<<GRID, BLOCK, 0, stream>>>(mapped, out));
    if (fixed) HIP(hipStreamSynchronize(stream));
    std::thread([&] { in[N / 2] = 0; }).join();
    expect_all(out, 2);
    HIP(hipHostUnregister(in.data()));
}

void saves_too_soon() {
    Stream stream;
    DeviceArray<int> source(std::vector<int>(N, 3));
    int *result = pinned(N, 0);
    FILE *file = tmpfile();
    HIP(hipMemcpyAsync(result, source, source.bytes(), hipMemcpyDeviceToHost, stream));
    if (fixed) HIP(hipStreamSynchronize(stream));
    EXPECT(write(fileno(file), result, source.bytes()) == ssize_t(source.bytes()));
    HIP(hipDeviceSynchronize());
}

void free_under_other_stream() {
    Stream owner, user;
    DeviceArray<int> out(N);
    int *scratch;
    HIP(hipMallocAsync((void **)&scratch, N * sizeof(int), owner));
    LAUNCH(produce<<<GRID, BLOCK, 0, owner>>>(scratch, 8));
    order(owner, user);
    LAUNCH(consume<<<GRID, BLOCK, 0, user>>>(scratch, out));
    if (fixed) order(user, owner);
    HIP(hipFreeAsync(scratch, owner));
    HIP(hipStreamSynchronize(user));
    expect_all(out, 9);
}

void pool_gives_old_values() {
    Stream stream;
    DeviceArray<int> out(N);
    int *scratch;
    for (int round = 0; round < 2; round++) {
        HIP(hipMallocAsync((void **)&scratch, N * sizeof(int), stream));
        if (fixed || round == 0) LAUNCH(produce<<<GRID, BLOCK, 0, stream>>>(scratch, 8));
        LAUNCH(consume<<<GRID, BLOCK, 0, stream>>>(scratch, out));
        HIP(hipFreeAsync(scratch, stream));
    }
    expect_all(out, 9);
}

void unwritten_through_copies() {
    int *in = unwritten<int>(N);
    DeviceArray<int> copy(N), out(N);
    HIP(hipMemset(in, 0, (fixed ? N : N - 1) * sizeof(int)));
    HIP(hipMemcpy(copy, in, copy.bytes(), hipMemcpyDeviceToDevice));
    LAUNCH(consume<<<GRID, BLOCK>>>(copy, out));
    expect_all(out, 1);
}

void sum_into_unwritten() {
    int *total = unwritten<int>(1);
    if (fixed) HIP(hipMemset(total, 0, sizeof(int)));
    LAUNCH(count<<<4, BLOCK>>>(total));
    HIP(hipDeviceSynchronize());
}

__global__ void gather(const int *indices, const int *in, int *out) { out[threadIdx.x] = in[indices[threadIdx.x]]; }

void unwritten_index() {
    int *indices = unwritten<int>(BLOCK);
    DeviceArray<int> in(std::vector<int>{3}), out(BLOCK);
    if (fixed) HIP(hipMemset(indices, 0, BLOCK * sizeof(int)));
    LAUNCH(gather<<<1, BLOCK>>>(indices, in, out));
    expect_all(out, 3);
}

__global__ void count_if_on(const int *flag, int *total) {
    if (*flag != 7) atomicAdd(total, 1);
}

void unwritten_flag() {
    int *flag = unwritten<int>(1);
    DeviceArray<int> total(std::vector<int>{0});
    if (fixed) HIP(hipMemset(flag, 0, sizeof(int)));
    LAUNCH(count_if_on<<<1, BLOCK>>>(flag, total));
    expect_all(total, BLOCK);
}

__global__ void sum_tiles(const int *in, int *out, bool synchronise) {
    __shared__ int tile[BLOCK];
    int sum = 0;
    for (int step = 0; step < gridDim.x; step++) {
        tile[threadIdx.x] = in[step * BLOCK + threadIdx.x];
        __syncthreads();
        sum += tile[BLOCK - 1 - threadIdx.x];
        if (synchronise) __syncthreads();
    }
    out[blockIdx.x * BLOCK + threadIdx.x] = sum;
}

void tile_refilled_too_soon() {
    DeviceArray<int> in(std::vector<int>(4 * BLOCK, 1)), out(4 * BLOCK);
    LAUNCH(sum_tiles<<<4, BLOCK>>>(in, out, fixed));
    expect_all(out, 4);
}

void unwritten_through_lds() {
    int *in = unwritten<int>(4 * BLOCK);
    DeviceArray<int> out(4 * BLOCK);
    if (fixed) HIP(hipMemset(in, 0, out.bytes()));
    LAUNCH(sum_tiles<<<4, BLOCK>>>(in, out, true));
    expect_all(out, 0);
}

__global__ void smooth(const int *in, int *out) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    out[i] = in[i] + in[(i + 1) % N];
}

void stencil_in_place() {
    DeviceArray<int> values(std::vector<int>(N, 1)), out(N);
    LAUNCH(smooth<<<GRID, BLOCK>>>(values, fixed ? out : values));
    expect_all(out, 2);
}

template <bool WAITS> __global__ void load_by_hand(const int *in, int *out) {
    int value;
    asm volatile("global_load_dword %0, %1, off" : "=v"(value) : "v"(in + threadIdx.x));
    if (WAITS) asm volatile("s_waitcnt vmcnt(0)" : "+v"(value));
    out[threadIdx.x] = value + 1;
}

void no_waitcnt() {
    DeviceArray<int> in(std::vector<int>(BLOCK, 1)), out(BLOCK);
    LAUNCH((fixed ? load_by_hand<true> : load_by_hand<false>)<<<1, BLOCK>>>(in, out));
    expect_all(out, 2);
}

void sleep_after_graph() {
    Stream first, second;
    DeviceArray<int> middle(N), out(N);
    launch_as_graph(first, [&] { produce<<<GRID, BLOCK, 0, first>>>(middle, 4); });
    usleep(20000);
    if (fixed) order(first, second);
    LAUNCH(consume<<<GRID, BLOCK, 0, second>>>(middle, out));
    expect_all(out, 5);
}

template <bool IS_VOLATILE> __global__ void consume_uncached(int *in, int *out) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    out[i] = (IS_VOLATILE ? ((volatile int *)in)[i] : __builtin_nontemporal_load(in + i)) + 1;
}

template <bool IS_VOLATILE> void uncached_consumer() {
    Stream first, second;
    DeviceArray<int> middle(N), out(N);
    LAUNCH(produce<<<GRID, BLOCK, 0, first>>>(middle, 4));
    if (fixed) order(first, second);
    LAUNCH(consume_uncached<IS_VOLATILE><<<GRID, BLOCK, 0, second>>>(middle, out));
    expect_all(out, 5);
}

__global__ void take_places(int *out, bool synchronise) {
    __shared__ int taken;
    if (threadIdx.x == 0) taken = 0;
    if (synchronise) __syncthreads();
    out[atomicAdd(&taken, 1) % BLOCK] = 1;
}

void counter_cleared_too_late() {
    DeviceArray<int> out(BLOCK);
    LAUNCH(take_places<<<1, BLOCK>>>(out, fixed));
    expect_all(out, 1);
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"no-event", no_event},
        {"memset-on-other-stream", memset_on_other_stream},
        {"refill-too-soon", refill_too_soon},
        {"host-reads-early", host_reads_early},
        {"host-writes-early", host_writes_early},
        {"unwritten-memory", unwritten_memory},
        {"unwritten-lds", unwritten_lds},
        {"no-syncthreads", no_syncthreads},
        {"no-atomic", no_atomic},
        {"use-after-free-async", use_after_free_async},
        {"sleep-instead-of-event", sleep_instead_of_event},
        {"many-streams", many_streams},
        {"one-byte-too-many", one_byte_too_many},
        {"other-gpu", other_gpu},
        {"host-reads-kernels-output", host_reads_kernels_output},
        {"host-writes-registered", host_writes_registered},
        {"saves-too-soon", saves_too_soon},
        {"free-under-other-stream", free_under_other_stream},
        {"pool-gives-old-values", pool_gives_old_values},
        {"unwritten-through-copies", unwritten_through_copies},
        {"sum-into-unwritten", sum_into_unwritten},
        {"unwritten-index", unwritten_index},
        {"unwritten-flag", unwritten_flag},
        {"tile-refilled-too-soon", tile_refilled_too_soon},
        {"unwritten-through-lds", unwritten_through_lds},
        {"stencil-in-place", stencil_in_place},
        {"sleep-after-graph", sleep_after_graph},
        {"volatile-consumer", uncached_consumer<true>},
        {"nontemporal-consumer", uncached_consumer<false>},
        {"counter-cleared-too-late", counter_cleared_too_late},
        {"no-waitcnt", no_waitcnt},
    };
    return RUN_BUGS(cases);
}
