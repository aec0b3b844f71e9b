// Cases that are right only while fresh memory is zero and work runs in order, and one that overruns its array.
#include "bugs.h"

__global__ void copy_one(const int *from, int *to) { *to = *from; }

__global__ void read_lds(int *out) {
    extern __shared__ int words[];
    *out = words[3];
}

__global__ void take_number(int *next, int *numbers) {
    if (threadIdx.x % 64 == 0) numbers[(blockIdx.x * blockDim.x + threadIdx.x) / 64] = atomicAdd(next, 1);
}

__global__ void store_at(int *out, int index) { out[index] = 1; }

void fresh_memory() {
    DeviceArray<int> out(1);
    LAUNCH(copy_one<<<1, 1>>>(unwritten<int>(100), out));
    expect_all(out, 0);
}

void fresh_lds() {
    DeviceArray<int> out(1);
    LAUNCH(read_lds<<<1, 1, 64>>>(out));
    expect_all(out, 0);
}

void in_order(int workgroups, int wavefronts) {
    DeviceArray<int> next(std::vector<int>{0}), numbers(8);
    LAUNCH(take_number<<<workgroups, 64 * wavefronts>>>(next, numbers));
    expect_equal("numbers", numbers.read(), std::vector<int>{0, 1, 2, 3, 4, 5, 6, 7});
}

void overrun() {
    DeviceArray<int> out(4);
    LAUNCH(store_at<<<1, 1>>>(out, 4));
    HIP(hipDeviceSynchronize());
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"fresh-memory", fresh_memory},
        {"fresh-lds", fresh_lds},
        {"order-of-workgroups", [] { in_order(8, 1); }},
        {"order-of-wavefronts", [] { in_order(1, 8); }},
        {"overrun", overrun},
    };
    fixed = true;
    return RUN_CASES(cases);
}
