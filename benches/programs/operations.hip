// Times kernels that are full of one kind of operation beside scalar host loops, and hipMemset beside memset.
// Build with host vectorisation off, as benches/src/programs.rs does.
#include <sys/mman.h>

#include "race.h"

// y = f(x, y) for each element, with x from 0.5 to 1.5.
template <class F> __global__ void map_kernel(const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = F::apply(x[i], y[i]);
}

template <class F> __attribute__((noinline)) void map_loop(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = F::apply(x[i], y[i]);
}

template <class F> static void map(const char *name, double tolerance, int n = 1 << 20) {
    auto x = random_reals<float>(n, 6), start = random_reals<float>(n, 7), y = start;
    for (float &value : x) value = fabsf(value) + 0.5f;
    DeviceArray<float> dx(x), dy(y);
    race(name,
         [&] { LAUNCH(map_kernel<F><<<n / 256, 256>>>(dx, dy)); },
         [&] { map_loop<F>(n, x.data(), y.data()); },
         [&] { dy.write(y = start); });
    expect_close("y", dy.read(), y, tolerance);
}

// A polynomial in half precision. The host has no such arithmetic, so its loop is in single precision.
struct Polynomial {
    template <class T> __host__ __device__ static T horner(T x, T y) {
        for (int term = 1; term <= 8; term++) y = y * x + T(0.0625f * term);
        return y;
    }
    __host__ static float apply(float x, float y) { return horner(x / 2, y); }
    __device__ static float apply(float x, float y) { return horner(_Float16(x / 2), _Float16(y)); }
};

struct ContinuedFraction {
    __host__ __device__ static float apply(float x, float y) {
        for (int term = 0; term < 4; term++) y = x / (y + 2);
        return y;
    }
};

struct Transcendental {
    __host__ static float apply(float x, float y) { return expf(y) + logf(x) * sinf(y); }
    __device__ static float apply(float x, float y) { return expf(y) + logf(x) * __sinf(y); }
};

// Each workgroup counts in LDS, and adds its counts to the total.
__global__ void histogram_kernel(const unsigned *in, unsigned *bins) {
    __shared__ unsigned counts[256];
    int t = threadIdx.x;
    counts[t] = 0;
    __syncthreads();
    unsigned word = in[blockIdx.x * 256 + t];
    for (int byte = 0; byte < 4; byte++) atomicAdd(&counts[word >> 8 * byte & 255], 1);
    __syncthreads();
    atomicAdd(&bins[t], counts[t]);
}

__attribute__((noinline)) void histogram_loop(const unsigned *in, unsigned *bins, int blocks) {
    for (int block = 0; block < blocks; block++) {
        unsigned counts[256] = {};
        for (int t = 0; t < 256; t++)
            for (int byte = 0; byte < 4; byte++) counts[in[block * 256 + t] >> 8 * byte & 255]++;
        for (int t = 0; t < 256; t++) __atomic_fetch_add(&bins[t], counts[t], __ATOMIC_RELAXED);
    }
}

static void atomics() {
    const int n = 1 << 20, blocks = n / 256;
    vector<unsigned> in(n), zeros(256), bins = zeros;
    for (int i = 0; i < n; i++) in[i] = i * 2654435761u;
    DeviceArray<unsigned> din(in), dbins(zeros);
    race("atomics",
         [&] { LAUNCH(histogram_kernel<<<blocks, 256>>>(din, dbins)); },
         [&] { histogram_loop(in.data(), bins.data(), blocks); },
         [&] { dbins.write(bins = zeros); });
    expect_equal("bins", dbins.read(), bins);
}

// Each side fills a gibibyte that nobody has touched.
static void fill() {
    const size_t bytes = size_t(1) << 30;
    unsigned char *device = nullptr, *host = nullptr;
    auto release = [&] {
        HIP(hipFree(device));
        munmap(host, bytes);
    };
    auto allocate = [&] {
        HIP(hipMalloc(&device, bytes));
        host = (unsigned char *)mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (host == MAP_FAILED) perror("mmap"), exit(1);
    };
    allocate();
    race("memset", [&] { HIP(hipMemset(device, 7, bytes)); }, [&] { memset(host, 7, bytes); },
         [&] { release(), allocate(); });
    for (size_t start : {size_t(0), bytes / 2, bytes - 4096}) {
        vector<unsigned char> found(4096);
        HIP(hipMemcpy(found.data(), device + start, found.size(), hipMemcpyDeviceToHost));
        expect_equal("bytes", found, vector<unsigned char>(host + start, host + start + found.size()));
    }
    release();
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"half", [] { map<Polynomial>("half", 1e-2); }},
        {"division", [] { map<ContinuedFraction>("division", 1e-6); }},
        {"transcendental", [] { map<Transcendental>("transcendental", 1e-5); }},
        {"large-grid", [] { map<Transcendental>("large-grid", 1e-5, 16 << 20); }},
        {"atomics", atomics},
        {"memset", fill},
    };
    return RUN_CASES(cases);
}
