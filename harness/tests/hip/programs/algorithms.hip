// Classic GPU algorithms, each compared with a plain computation on the host. They also hold under -ffast-math.
#include "check_hip.h"

#include <complex>
#include <numeric>

using std::vector;

__device__ inline int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void bitonic_kernel(float *keys) {
    extern __shared__ float tile[];
    const unsigned t = threadIdx.x;
    tile[t] = keys[t];
    for (unsigned run = 2; run <= blockDim.x; run *= 2)
        for (unsigned gap = run / 2; gap; gap /= 2) {
            __syncthreads();
            float mine = tile[t], other = tile[t ^ gap];
            __syncthreads();
            tile[t] = !(t & run) == !(t & gap) ? fminf(mine, other) : fmaxf(mine, other);
        }
    keys[t] = tile[t];
}

static void bitonic_sort() {
    auto keys = random_reals<float>(1024, 1);
    DeviceArray<float> sorted(keys);
    LAUNCH(bitonic_kernel<<<1, keys.size(), sorted.bytes()>>>(sorted));
    std::sort(keys.begin(), keys.end());
    expect_equal("keys", sorted.read(), keys);
}

__global__ void radix_kernel(uint16_t *keys) {
    __shared__ uint16_t tile[256];
    __shared__ uint8_t ones[4];
    const int t = threadIdx.x, wave = t / warpSize;
    uint16_t key = keys[t];
    for (int bit = 0; bit < 16; bit++) {
        const bool set = key >> bit & 1;
        const uint64_t votes = __ballot(set);
        ones[wave] = __popcll(votes);
        __syncthreads();
        int before = __popcll(votes & ((1ull << __lane_id()) - 1)), total = 0;
        for (int w = 0; w < 4; w++) before += w < wave ? ones[w] : 0, total += ones[w];
        tile[set ? 256 - total + before : t - before] = key;
        __syncthreads();
        key = tile[t];
    }
    keys[t] = key;
}

static void radix_sort() {
    auto keys = random_integers<uint16_t>(256, 2);
    DeviceArray<uint16_t> sorted(keys);
    LAUNCH(radix_kernel<<<1, 256>>>(sorted));
    std::sort(keys.begin(), keys.end());
    expect_equal("keys", sorted.read(), keys);
}

// Each workgroup takes a ticket, scans its tile, and spins until the one before it has published its total.
__global__ void chained_scan_kernel(int64_t *values, unsigned *ticket, volatile int64_t *totals) {
    __shared__ int64_t tile[128], carry;
    __shared__ unsigned turn;
    const int t = threadIdx.x;
    if (t == 0) turn = atomicAdd(ticket, 1);
    __syncthreads();
    tile[t] = values[turn * 128 + t];
    for (int gap = 1; gap < 128; gap *= 2) {
        __syncthreads();
        int64_t left = t >= gap ? tile[t - gap] : 0;
        __syncthreads();
        tile[t] += left;
    }
    if (t == 127) {
        while (totals[turn] < 0) __builtin_amdgcn_s_sleep(1);
        carry = totals[turn];
        totals[turn + 1] = carry + tile[t];
        __threadfence();
    }
    __syncthreads();
    values[turn * 128 + t] = carry + tile[t];
}

static void chained_scan() {
    auto values = random_integers<int64_t>(5 * 128, 3, 1ull << 40);
    DeviceArray<int64_t> sums(values), totals({0, -1, -1, -1, -1, -1});
    DeviceArray<unsigned> ticket(vector<unsigned>(1));
    LAUNCH(chained_scan_kernel<<<5, 128>>>(sums, ticket, totals));
    std::partial_sum(values.begin(), values.end(), values.begin());
    expect_equal("sums", sums.read(), values);
}

__host__ __device__ inline int luminance(uchar4 pixel) { return (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8; }

__global__ void histogram_kernel(const uchar4 *pixels, int n, unsigned *bins) {
    __shared__ unsigned local[64];
    if (threadIdx.x < 64) local[threadIdx.x] = 0;
    __syncthreads();
    for (int i = global_index(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&local[luminance(pixels[i]) / 4], 1);
    __syncthreads();
    if (threadIdx.x < 64) atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

static void histogram() {
    vector<uchar4> pixels;
    vector<unsigned> want(64);
    for (uint32_t word : random_integers<uint32_t>(1501, 4)) pixels.push_back(make_uchar4(word, word >> 8, word >> 16, 0));
    DeviceArray<uchar4> image(pixels);
    DeviceArray<unsigned> bins(want);
    LAUNCH(histogram_kernel<<<3, 100>>>(image, pixels.size(), bins));
    for (uchar4 pixel : pixels) want[luminance(pixel) / 4]++;
    expect_equal("bins", bins.read(), want);
}

constexpr int NX = 13, NY = 9, NZ = 7;

__host__ __device__ inline double diffused(const double *in, int x, int y, int z) {
    auto at = [in](int x, int y, int z) { return in[((z + NZ) % NZ * NY + std::clamp(y, 0, NY - 1)) * NX + abs(x) % NX]; };
    return 0.4 * at(x, y, z) +
           (at(x - 1, y, z) + at(x + 1, y, z) + at(x, y - 1, z) + at(x, y + 1, z) + at(x, y, z - 1) + at(x, y, z + 1)) / 10;
}

__global__ void stencil_kernel(const double *in, double *out) {
    int x = global_index(), y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < NX && y < NY && z < NZ) out[(z * NY + y) * NX + x] = diffused(in, x, y, z);
}

static void stencil() {
    auto field = random_reals<double>(NX * NY * NZ, 5), want = field;
    DeviceArray<double> in(field), out(field.size());
    LAUNCH(stencil_kernel<<<dim3(3, 3, 2), dim3(5, 3, 5)>>>(in, out));
    for (int i = 0; i < NX * NY * NZ; i++) want[i] = diffused(field.data(), i % NX, i / NX % NY, i / NX / NY);
    expect_close("field", out.read(), want, 1e-14);
}

__global__ void n_body_kernel(const float4 *bodies, int n, float3 *forces) {
    __shared__ float4 tile[64];
    const float4 me = bodies[global_index()];
    float3 force = make_float3(0, 0, 0);
    for (int start = 0; start < n; start += 64) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
#pragma unroll 4
        for (const float4 &other : tile) {
            float3 d = make_float3(other.x - me.x, other.y - me.y, other.z - me.z);
            float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 0.1f);
            force += d * (other.w * inverse * inverse * inverse);
        }
        __syncthreads();
    }
    forces[global_index()] = force;
}

static void n_body() {
    const int n = 128;
    auto p = random_reals<float>(4 * n, 6);
    DeviceArray<float> bodies(p), forces(3 * n);
    LAUNCH(n_body_kernel<<<n / 64, 64>>>((float4 *)bodies.data, n, (float3 *)forces.data));
    vector<double> want(3 * n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double square = 0.1;
            for (int k = 0; k < 3; k++) square += pow(p[4 * j + k] - p[4 * i + k], 2);
            for (int k = 0; k < 3; k++) want[3 * i + k] += (p[4 * j + k] - p[4 * i + k]) * p[4 * j + 3] / pow(square, 1.5);
        }
    expect_close("forces", forces.read(), want, 1e-4);
}

// Sixteen lanes share a row of a matrix in compressed sparse row form.
__global__ void sparse_kernel(const int *starts, const short *columns, const double *values, const double *x, double *y) {
    const int row = global_index() / 16, lane = threadIdx.x % 16;
    double sum = 0;
    for (int i = starts[row] + lane; i < starts[row + 1]; i += 16) sum += values[i] * x[columns[i]];
    for (int gap = 8; gap; gap /= 2) sum += __shfl_down(sum, gap, 16);
    if (lane == 0) y[row] = sum;
}

static void sparse_matrix() {
    const int rows = 42;
    auto starts = random_integers<int>(rows + 1, 7, 50);
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    auto columns = random_integers<short>(starts[rows], 8, 300);
    auto values = random_reals<double>(starts[rows], 9), x = random_reals<double>(300, 10);
    DeviceArray<double> dvalues(values), dx(x), y(rows);
    DeviceArray<int> dstarts(starts);
    DeviceArray<short> dcolumns(columns);
    LAUNCH(sparse_kernel<<<rows / 6, 96>>>(dstarts, dcolumns, dvalues, dx, y));
    vector<double> want(rows);
    for (int row = 0; row < rows; row++)
        for (int i = starts[row]; i < starts[row + 1]; i++) want[row] += values[i] * x[columns[i]];
    expect_close("y", y.read(), want, 1e-13);
}

__global__ void fft_kernel(float2 *signal) {
    __shared__ float2 tile[128];
    const int t = threadIdx.x;
    for (int i = t; i < 128; i += 64) tile[__brev(i) >> 25] = signal[i];
    for (int span = 1; span < 128; span *= 2) {
        __syncthreads();
        const int k = t % span, i = 2 * t - k;
        float s, c;
        sincosf(-float(M_PI) * k / span, &s, &c);
        float2 even = tile[i], odd = tile[i + span];
        odd = make_float2(odd.x * c - odd.y * s, odd.x * s + odd.y * c);
        tile[i] = even + odd, tile[i + span] = even - odd;
    }
    __syncthreads();
    for (int i = t; i < 128; i += 64) signal[i] = tile[i];
}

static void fft() {
    auto in = random_reals<float>(256, 11);
    DeviceArray<float> signal(in);
    LAUNCH(fft_kernel<<<1, 64>>>((float2 *)signal.data));
    vector<double> want;
    for (int k = 0; k < 128; k++) {
        std::complex<double> sum;
        for (int i = 0; i < 128; i++) sum += std::complex<double>(in[2 * i], in[2 * i + 1]) * std::polar(1., -M_PI * i * k / 64);
        want.insert(want.end(), {sum.real(), sum.imag()});
    }
    expect_close("spectrum", signal.read(), want, 1e-4);
}

__global__ void softmax_kernel(float *rows) {
    float x = rows[global_index()], largest = x;
    x = 0.5f * x * (1 + tanhf(0.8f * x));
    for (int gap = 32; gap; gap /= 2) largest = fmaxf(largest, __shfl_xor(largest, gap));
    float weight = expf(x - largest), total = weight;
    for (int gap = 32; gap; gap /= 2) total += __shfl_xor(total, gap);
    rows[global_index()] = logf(weight / total);
}

static void log_softmax() {
    auto in = random_reals<float>(64, 12, -5, 5);
    DeviceArray<float> rows(in);
    LAUNCH(softmax_kernel<<<1, 64>>>(rows));
    double total = 0;
    for (float &x : in) total += exp(x = 0.5 * x * (1 + tanh(0.8 * x)));
    for (float &x : in) x -= log(total);
    expect_close("row", rows.read(), in, 1e-5);
}

// The remaining cases are functions of a thread's number, which the host can run as they are.
template <class T, T function(uint32_t)> __global__ void tabulate(T *out) { out[global_index()] = function(global_index()); }

template <class T, T function(uint32_t)> static void same_as_host() {
    vector<T> want(150);
    DeviceArray<T> out(want.size());
    LAUNCH(tabulate<T, function><<<2, 75>>>(out));
    for (size_t i = 0; i < want.size(); i++) want[i] = function(i);
    if constexpr (std::is_integral_v<T>) expect_equal("out", out.read(), want);
    else expect_close("out", out.read(), want, sizeof(T) == 4 ? 1e-3 : 1e-10);
}

__host__ __device__ uint64_t hashes(uint32_t seed) {
    uint32_t crc = ~0u, mixed = seed;
    uint64_t fnv = 0xcbf29ce484222325;
    for (uint32_t i = 0; i < seed % 13 + 1; i++) {
        const uint8_t byte = "the quick brown fox"[(seed + i) % 19];
        fnv = (fnv ^ byte) * 0x100000001b3;
        crc ^= byte;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (0xedb88320 & -(crc & 1));
        mixed = __builtin_rotateleft32(mixed ^ crc * 0xcc9e2d51, 13) * 5 + (__builtin_rotateright32(crc, 7) ^ crc >> 3);
    }
    return __builtin_rotateleft64(fnv, crc) ^ uint64_t(mixed) << 17;
}

__host__ __device__ uint64_t counter_random(uint32_t seed) {
    uint32_t x[4] = {seed, 1, 2, 3}, key = 0xdeadbeef;
    for (int round = 0; round < 10; round++, key += 0x9e3779b9) {
        const uint64_t p = uint64_t(x[0]) * 0xd2511f53, q = uint64_t(x[2]) * 0xcd9e8d57;
        x[0] = q >> 32 ^ x[1] ^ key, x[1] = q, x[2] = p >> 32 ^ x[3] ^ ~key, x[3] = p;
    }
    return uint64_t(x[0] ^ x[2]) << 32 | (x[1] + x[3]);
}

__host__ __device__ uint64_t big_integers(uint32_t seed) {
    const uint64_t modulus = counter_random(seed) | 1;
    unsigned __int128 power = 1;
    for (int i = 0; i < 3; i++) power = power * (modulus >> 7) + seed;
    uint64_t a = power >> 64, b = modulus;
    while (b > 1000) a %= b, a ^= b, b ^= a, a ^= b;
    return a + b + uint64_t(power);
}

template <class T> __host__ __device__ T option_price(uint32_t seed) {
    const uint64_t bits = counter_random(seed);
    const T u = (T(uint32_t(bits)) + 1) * T(0x1p-32), v = T(bits >> 40) * T(0x1p-24);
    const T spot = 100 * exp(T(0.1) * sqrt(-2 * log(u)) * cos(T(2 * M_PI) * v)), years = T(seed + 10) / 50;
    const T spread = T(0.3) * sqrt(years), d = log(spot / 95) / spread + spread / 2;
    return (spot * erfc(-d * T(M_SQRT1_2)) - 95 * pow(T(0.98), years) * erfc((spread - d) * T(M_SQRT1_2))) / 2;
}

__host__ __device__ int edit_distance(uint32_t seed) {
    const uint64_t left = counter_random(seed), right = hashes(seed);
    const int length = 5 + seed % 11;
    int8_t row[16];
    for (int j = 0; j <= length; j++) row[j] = -j;
    for (int i = 0; i < 8; i++) {
        int8_t diagonal = row[0]--;
        for (int j = 1; j <= length; j++) {
            const int8_t swapped = diagonal - ((left >> 2 * i & 3) != (right >> 2 * j & 3));
            diagonal = row[j];
            row[j] = std::max<int8_t>(swapped, std::max(row[j], row[j - 1]) - 1);
        }
    }
    return -row[length];
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"bitonic-sort", bitonic_sort}, {"radix-sort", radix_sort}, {"chained-scan", chained_scan},
        {"histogram", histogram}, {"stencil", stencil}, {"n-body", n_body}, {"sparse-matrix", sparse_matrix},
        {"fft", fft}, {"log-softmax", log_softmax}, {"hashes", same_as_host<uint64_t, hashes>},
        {"random-numbers", same_as_host<uint64_t, counter_random>}, {"big-integers", same_as_host<uint64_t, big_integers>},
        {"float-options", same_as_host<float, option_price<float>>},
        {"double-options", same_as_host<double, option_price<double>>}, {"edit-distance", same_as_host<int, edit_distance>},
    };
    return RUN_CASES(cases);
}
