// Times three kernels beside the same algorithms as scalar host loops.
// Build with host vectorisation off, as benches/src/programs.rs does.
#include "race.h"

__global__ void matmul_kernel(const float *a, const float *b, float *c, int n) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__attribute__((noinline)) void matmul_loop(const float *a, const float *b, float *c, int n) {
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            float sum = 0;
            for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
            c[row * n + column] = sum;
        }
}

static void matmul() {
    const int n = 256;
    auto a = random_reals<float>(n * n, 1), b = random_reals<float>(n * n, 2);
    vector<float> c(n * n);
    DeviceArray<float> da(a), db(b), dc(n * n);
    race("matmul",
         [&] { LAUNCH(matmul_kernel<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(da, db, dc, n)); },
         [&] { matmul_loop(a.data(), b.data(), c.data(), n); },
         [&] { dc.write(dc.pattern(dc.count)); });
    expect_close("c", dc.read(), c, 1e-4);
}

__global__ void saxpy_kernel(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

__attribute__((noinline)) void saxpy_loop(int n, float a, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}

static void saxpy() {
    const int n = 4 << 20;
    auto x = random_reals<float>(n, 3), start = random_reals<float>(n, 4), y = start;
    DeviceArray<float> dx(x), dy(y);
    race("saxpy",
         [&] { LAUNCH(saxpy_kernel<<<n / 256, 256>>>(n, 2.5f, dx, dy)); },
         [&] { saxpy_loop(n, 2.5f, x.data(), y.data()); },
         [&] { dy.write(y = start); });
    expect_close("y", dy.read(), y, 1e-6);
}

__global__ void reduce_kernel(const float *in, float *sums) {
    __shared__ float partial[256];
    int t = threadIdx.x;
    partial[t] = in[blockIdx.x * 256 + t];
    __syncthreads();
    for (int stride = 128; stride > 0; stride /= 2) {
        if (t < stride) partial[t] += partial[t + stride];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = partial[0];
}

// The same tree of additions as the kernel, so the sums agree to the last bit.
__attribute__((noinline)) void reduce_loop(const float *in, float *sums, int blocks) {
    for (int block = 0; block < blocks; block++) {
        float partial[256];
        for (int t = 0; t < 256; t++) partial[t] = in[block * 256 + t];
        for (int stride = 128; stride > 0; stride /= 2)
            for (int t = 0; t < stride; t++) partial[t] += partial[t + stride];
        sums[block] = partial[0];
    }
}

static void reduction() {
    const int n = 1 << 20, blocks = n / 256;
    auto in = random_reals<float>(n, 5);
    vector<float> sums(blocks);
    DeviceArray<float> din(in), dsums(blocks);
    race("reduction",
         [&] { LAUNCH(reduce_kernel<<<blocks, 256>>>(din, dsums)); },
         [&] { reduce_loop(in.data(), sums.data(), blocks); },
         [&] { dsums.write(dsums.pattern(blocks)); });
    expect_equal("sums", dsums.read(), sums);
}

int main(int argc, char **argv) {
    const test_case cases[] = {{"matmul", matmul}, {"saxpy", saxpy}, {"reduction", reduction}};
    return RUN_CASES(cases);
}
