// A plain launch, and then a cooperative one, which HIP puts on the GPU's cooperative queue.
#include <hip/hip_runtime.h>

#include <hip/hip_cooperative_groups.h>

#include "check_hip.h"

extern "C" __global__ void plain(int *table) { table[threadIdx.x] = -1; }

// Four blocks fill a table, meet at a grid barrier, and read one another's part.
extern "C" __global__ void rotate(int *table, int *out) {
    int i = blockIdx.x * 64 + threadIdx.x;
    table[i] = 3 * i;
    cooperative_groups::this_grid().sync();
    out[i] = table[255 - i];
}

static void grid_barrier() {
    DeviceArray<int> table(256), out(256);
    LAUNCH(plain<<<1, 256>>>(table));
    void *arguments[] = {&table.data, &out.data};
    HIP(hipLaunchCooperativeKernel((void *)rotate, dim3(4), dim3(64), arguments, 0, 0));
    std::vector<int> got = out.read();
    for (int i = 0; i < 256; i++) EXPECT(got[i] == 3 * (255 - i));
}

int main(int argc, char **argv) {
    const test_case cases[] = {{"grid-barrier", grid_barrier}};
    return RUN_CASES(cases);
}
