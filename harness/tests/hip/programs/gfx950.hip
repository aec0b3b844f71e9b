// What only gfx950 has. HIP's own conversions are the judge of the narrow formats: on the host they run in software.
#include "check_hip.h"

#include <hip/hip_ext_ocp.h>

template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));

constexpr int LANES = 256;

// What a lane converts: exact in every wide format, and within the range of every narrow one that has a NaN.
struct Values {
    Vector<float, 32> wide;
    Vector<unsigned, 6> narrow;
    unsigned seed;
    __amd_scale_t scale;
};

// Appends the bytes of each result.
struct Results {
    unsigned char bytes[2048];
    int size = 0;

    template <class T> __host__ __device__ void add(T value, int count = sizeof(T)) {
        __builtin_memcpy(bytes + size, &value, count);
        size += count;
    }
};

template <class F> __global__ void convert(F each, const Values *values, Results *results) {
    results[threadIdx.x].size = 0;
    each(values[threadIdx.x], results[threadIdx.x]);
}

template <class F> static void expect_same_as_host(F each) {
    Random random{1};
    std::vector<Values> values(LANES);
    for (int lane = 0; lane < LANES; lane++) {
        Values &it = values[lane];
        for (int i = 0; i < 32; i++) it.wide[i] = ldexpf(int(random.next() % 511) - 255, -5 - int(random.next() % 8));
        for (int i = 0; i < 6; i++) it.narrow[i] = random.next();
        // Leaves out the 8-bit NaNs and infinities, and 57344, which HIP's software takes for an infinity.
        it.narrow[0] &= lane % 2 ? 0xfafafafa : 0xbfbfbfbf;
        it.seed = random.next();
        it.scale = lane % 7 - 3;
    }
    DeviceArray<Results> results(LANES);
    LAUNCH(convert<<<1, LANES>>>(each, DeviceArray<Values>(values), results));
    const auto got = results.read();
    for (int lane = 0; lane < LANES; lane++) {
        Results want;
        each(values[lane], want);
        EXPECT(got[lane].size == want.size);
        for (int at = 0; at < want.size; at++)
            if (got[lane].bytes[at] != want.bytes[at])
                return wrong("lane %d has %#x in byte %d, expected %#x", lane, got[lane].bytes[at], at, want.bytes[at]);
    }
}

#define EACH [] __host__ __device__(const Values &in, Results &out)
#define AS(Type, vector) __builtin_convertvector(vector, __amd_##Type##_storage_t)

// For where HIP 7.2's software is wrong. It widens -0 to 32768 in 16 bits, and ignores the scale of 8-bit
// formats. The host then goes by way of single precision.
#ifdef __HIP_DEVICE_COMPILE__
#define OR_ON_HOST(device, host) device
#else
#define OR_ON_HOST(device, host) host
#endif

#define WIDEN(from, count, bits, format, expected)                                                              \
    do {                                                                                                        \
        out.add(OR_ON_HOST(__amd_cvt_##from##x##count##_to_floatx##count##_scale(bits, format, in.scale),       \
                           expected));                                                                          \
        out.add(OR_ON_HOST(__amd_cvt_##from##x##count##_to_fp16x##count##_scale(bits, format, in.scale),        \
                           AS(fp16x##count, expected)));                                                        \
        out.add(OR_ON_HOST(__amd_cvt_##from##x##count##_to_bf16x##count##_scale(bits, format, in.scale),        \
                           AS(bf16x##count, expected)));                                                        \
    } while (0)

static void eight_bits() {
    expect_same_as_host(EACH {
        const auto two = in.wide.s01;
        const float factor = ldexpf(1, in.scale);
        for (auto format : {__AMD_OCP_E4M3, __AMD_OCP_E5M2}) {
            const auto narrow = __amd_cvt_floatx2_to_fp8x2(AS(floatx2, two / factor), format);
            out.add(narrow);
            out.add(OR_ON_HOST(__amd_cvt_floatx2_to_fp8x2_scale(AS(floatx2, two), format, in.scale), narrow));
            out.add(OR_ON_HOST(__amd_cvt_fp16x2_to_fp8x2_scale(AS(fp16x2, two), format, in.scale), narrow));
            out.add(OR_ON_HOST(__amd_cvt_bf16x2_to_fp8x2_scale(AS(bf16x2, two), format, in.scale), narrow));
            const float one = __amd_cvt_fp8_to_float(in.narrow[0], format) * factor;
            out.add(one);
            out.add(OR_ON_HOST(__amd_cvt_fp8_to_float_scale(in.narrow[0], format, in.scale), one));
            out.add(OR_ON_HOST(__amd_cvt_fp8_to_fp16_scale(in.narrow[0], format, in.scale), _Float16(one)));
            const auto both = __amd_cvt_fp8x2_to_floatx2(in.narrow[0], format) * factor;
            out.add(both);
            WIDEN(fp8, 2, in.narrow[0], format, both);
        }
    });
}

static void six_bits() {
    expect_same_as_host(EACH {
        for (auto format : {__AMD_OCP_E2M3, __AMD_OCP_E3M2}) {
            out.add(__amd_cvt_fp16x32_to_fp6x32_scale(AS(fp16x32, in.wide), format, in.scale), 24);
            out.add(__amd_cvt_bf16x32_to_fp6x32_scale(AS(bf16x32, in.wide), format, in.scale), 24);
            WIDEN(fp6, 32, in.narrow, format, __amd_cvt_fp6x32_to_floatx32_scale(in.narrow, format, in.scale));
            // The instruction interleaves its operands, as Composable Kernel relies on. HIP 7.2's software does not.
            out.add(OR_ON_HOST(__amd_cvt_floatx16_floatx16_to_fp6x32_scale(in.wide.even, in.wide.odd, format, in.scale),
                               __amd_cvt_floatx32_to_fp6x32_scale(in.wide, format, in.scale)), 24);
        }
    });
}

static void four_bits() {
    expect_same_as_host(EACH {
        const auto eight = in.wide.lo.lo;
        out.add(__amd_cvt_floatx8_to_fp4x8_scale(AS(floatx8, eight), __AMD_OCP_E2M1, in.scale));
        out.add(__amd_cvt_fp16x8_to_fp4x8_scale(AS(fp16x8, eight), __AMD_OCP_E2M1, in.scale));
        out.add(__amd_cvt_bf16x8_to_fp4x8_scale(AS(bf16x8, eight), __AMD_OCP_E2M1, in.scale));
        const unsigned bits = in.narrow[1];
        WIDEN(fp4, 8, bits, __AMD_OCP_E2M1, __amd_cvt_fp4x8_to_floatx8_scale(bits, __AMD_OCP_E2M1, in.scale));
    });
}

static void stochastic_rounding() {
    expect_same_as_host(EACH {
        const float value = __bf16(in.wide[0] + (in.wide[0] < 0 ? -1 : 1));
        for (auto format : {__AMD_OCP_E4M3, __AMD_OCP_E5M2}) {
            const auto scaled = __amd_cvt_float_to_fp8_sr(ldexpf(value, -in.scale), format, in.seed);
            out.add(scaled);
            out.add(OR_ON_HOST(__amd_cvt_float_to_fp8_sr_scale(value, format, in.seed, in.scale), scaled));
            out.add(OR_ON_HOST(__amd_cvt_fp16_to_fp8_sr_scale(value, format, in.seed, in.scale), scaled));
            out.add(OR_ON_HOST(__amd_cvt_bf16_to_fp8_sr_scale(value, format, in.seed, in.scale), scaled));
        }
    });
}

// The compiler chooses v_bitop3, v_cvt_pk_*, v_minimum3, v_maximum3 and v_ashr_pk for these.
static void plain_code() {
    expect_same_as_host(EACH {
        const unsigned a = in.narrow[1], b = in.narrow[2], c = in.narrow[3];
        out.add((a ^ b) & ~c | a & b & c);
        out.add(a & ~b ^ c);
        out.add(uint16_t(~(uint16_t(a) | uint16_t(b) & uint16_t(c))));
        out.add(AS(fp16x2, in.wide.s01 * 1.001f));
        out.add(AS(bf16x2, in.wide.s23 * 1.001f));
        out.add(__builtin_elementwise_minimum(__builtin_elementwise_minimum(in.wide[0], in.wide[1]), in.wide[2]));
        out.add(__builtin_elementwise_maximum(AS(fp16x2, in.wide.s01), AS(fp16x2, in.wide.s23)));
        const auto byte = [&](int value) { return std::min(std::max(value >> (c & 31), -128), 127); };
        out.add(Vector<signed char, 2>{(signed char)byte(a), (signed char)byte(b)});
    });
}

constexpr int LDS_WORDS = (160 << 10) / 4;

// The last 1024 bytes are loaded straight into LDS, and all is read back in reverse.
__global__ void fill_lds(unsigned *in, unsigned *out) {
    __shared__ unsigned words[LDS_WORDS];
    for (int at = threadIdx.x; at < LDS_WORDS - 256; at += 64) words[at] = in[at];
#ifdef __HIP_DEVICE_COMPILE__
    __builtin_amdgcn_global_load_lds(in + LDS_WORDS - 256 + 4 * threadIdx.x, words + LDS_WORDS - 256, 16, 0, 0);
#endif
    __syncthreads();
    for (int at = threadIdx.x; at < LDS_WORDS; at += 64) out[at] = words[LDS_WORDS - 1 - at];
}

static void large_lds() {
    hipDeviceProp_t properties;
    HIP(hipGetDeviceProperties(&properties, 0));
    EXPECT(properties.sharedMemPerBlock == 4 * LDS_WORDS);
    const auto words = random_integers<unsigned>(LDS_WORDS, 2);
    DeviceArray<unsigned> in(words), out(LDS_WORDS);
    LAUNCH(fill_lds<<<1, 64>>>(in, out));
    expect_equal("words", out.read(), {words.rbegin(), words.rend()});
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"eight-bits", eight_bits}, {"six-bits", six_bits},     {"four-bits", four_bits},
        {"stochastic-rounding", stochastic_rounding}, {"plain-code", plain_code}, {"large-lds", large_lds},
    };
    return RUN_CASES(cases);
}
