// Expressions of every arithmetic type, evaluated on edge values by the device and by the host.
#include "check_hip.h"

#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

#include <limits>
#include <type_traits>

using std::vector;
template <class T> using Limits = std::numeric_limits<T>;

// A table is a function that evaluates one of its rows. A row may spell its expression apart for each side.
struct Row {
    int index;
    const char *text = nullptr;
    double ulps = 0;  // anything above 0 also lets a zero have either sign
};
#define TABLE __host__ __device__ static
#ifdef __HIP_DEVICE_COMPILE__
#define ROW(limit, device, host) if (row.index-- == 0) return (device)
template <class T> using Precise = T;
#else
#define ROW(limit, device, host) if (row.index-- == 0) return row.text = #device, row.ulps = limit, (host)
template <class T> using Precise = long double;
#endif
#define SAME(...) ROW(0, (__VA_ARGS__), (__VA_ARGS__))
#define PAIR(device, host) ROW(0, device, host)
#define NEAR(limit, ...) ROW(limit, (__VA_ARGS__), (__VA_ARGS__))

template <class T> struct Operands { T a, b, c; };

template <class T, class R, R table(Row &, T, T, T)> __global__ void evaluate(const Operands<T> *in, int n, R *out) {
    Row row{int(blockIdx.y)};
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[blockIdx.y * n + i] = table(row, in[i].a, in[i].b, in[i].c);
}

template <class R> static bool agree(R got, R want, double ulps) {
    if constexpr (std::is_integral_v<R>) {
        return got == want;
    } else {
        if (std::isnan(want) || std::isnan(got)) return std::isnan(want) && std::isnan(got);
        if (got == want) return ulps > 0 || std::signbit(got) == std::signbit(want);
        long double ulp = std::max<long double>(std::abs(want) * Limits<R>::epsilon(), Limits<R>::denorm_min());
        return std::isfinite(want) && std::abs((long double)got - want) <= ulps * ulp;
    }
}

// Tries each row on every pair of the values. The first disagreement of each row goes to stderr.
template <class T, class R, R table(Row &, T, T, T)> static void check(const vector<T> &values) {
    vector<Operands<T>> in;
    Random random{1};
    for (T a : values)
        for (T b : values) in.push_back({a, b, values[random.next() % values.size()]});
    int n = in.size(), rows = 0;
    for (;; rows++) {
        Row row{rows};
        table(row, in[0].a, in[0].b, in[0].c);
        if (!row.text) break;
    }
    DeviceArray<Operands<T>> operands(in);
    DeviceArray<R> out(rows * n);
    LAUNCH(evaluate<T, R, table><<<dim3(blocks_for(n, 128), rows), 128>>>(operands, n, out));
    vector<R> got = out.read();
    for (int r = 0; r < rows; r++)
        for (int i = 0; i < n; i++) {
            Row row{r};
            auto [a, b, c] = in[i];
            R want = table(row, a, b, c);
            if (agree(got[r * n + i], want, row.ulps)) continue;
            fprintf(stderr, "%s of %zu-byte %.20Lg, %.20Lg, %.20Lg is %.20Lg, expected %.20Lg\n", row.text, sizeof a,
                    (long double)a, (long double)b, (long double)c, (long double)got[r * n + i], (long double)want);
            wrong("%s", row.text);
            break;
        }
}

template <class T> static vector<T> integer_edges() {
    vector<T> values = random_integers<T>(5, 2);
    const T low = Limits<T>::min(), high = Limits<T>::max();
    values.insert(values.end(), {0, 1, 2, 7, 100, T(-1), T(-3), low, T(low + 1), high, T(high / 2 + 1), T(0xffffff)});
    return values;
}

template <class T> static vector<T> real_edges() {
    using L = Limits<T>;
    return {0, T(-0.), 1, -1, T(0.1), T(-0.75), T(2.5), T(-3.5), 3, T(41.3), T(-700.2), T(123456.7), T(1e22), T(-3e-20),
            1 + L::epsilon(), L::denorm_min(), -L::min() / 3, L::min(), L::max(), -L::max() / 3, L::infinity(),
            -L::infinity(), L::quiet_NaN()};
}

template <class T> TABLE T integers(Row &row, T a, T b, T c) {
    using U = std::make_unsigned_t<T>;
    using Wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    using Wide = std::conditional_t<sizeof(T) == 8, __int128, int64_t>;
    constexpr int bits = 8 * sizeof(T);
    constexpr T low = Limits<T>::min(), high = Limits<T>::max();
    const Wrapping x = U(a), y = U(b), z = U(c);
    const int shift = b & (bits - 1);
    const bool divides = b != 0 && !(a == low && b == T(-1));
    T result;
    SAME(x + y + z);
    SAME(x - y);
    SAME(x * y + z);
    SAME(T((Wrapping(a) * 77) ^ ~y));
    SAME(divides ? a / b : 0);
    SAME(divides ? a % b : 0);
    SAME(a / 7 + a % 10);
    SAME((x << shift) + z);
    SAME(a >> shift);
    SAME(x << shift | x >> (-shift & (bits - 1)));
    SAME((a & b) | (~a & c));
    SAME(x >> 3 & 0xf);
    SAME(std::min(std::min(a, b), c));
    SAME(std::max(std::max(a, b), c));
    SAME(std::max(std::min(a, b), std::min(std::max(a, b), c)));
    SAME(std::clamp<T>(a, 3, 90));
    SAME(a < 0 ? -x : x);
    SAME(a > b ? x - y : y - x);
    SAME((a < b) + 2 * (a <= c) + 4 * (b == c) + 8 * (a != c) + 16 * (b >= c));
    SAME(__builtin_add_overflow(a, b, &result) ? (b > 0 ? high : low) : result);
    SAME(__builtin_sub_overflow(a, b, &result) ? (b > 0 ? low : high) : result);
    SAME(__builtin_mul_overflow(a, b, &result) ? c : result);
    SAME(Wide(a) * int32_t(b) >> bits);
    SAME(__builtin_popcountll(x));
    SAME(a ? __builtin_clzll(x) + 64 * __builtin_ctzll(x) : 0);
    SAME(__builtin_bitreverse64(x) >> (64 - bits));
    SAME(__builtin_bswap64(x) >> (64 - bits));
    SAME(T(float(a) / 4));
    SAME(T(double(a) / 3));
    return 0;
}

// The same rows, one lane's operands at a time, so that the compiler gives them to the scalar unit.
template <class T> TABLE T uniform_integers(Row &row, T a, T b, T c) {
#ifdef __HIP_DEVICE_COMPILE__
    T result = 0;
    for (uint64_t lanes = __ballot(1); lanes; lanes &= lanes - 1) {
        const unsigned lane = __builtin_ctzll(lanes);
        auto read = [lane](uint64_t x) {
            return T(uint64_t(__builtin_amdgcn_readlane(x >> 32, lane)) << 32 | uint32_t(__builtin_amdgcn_readlane(x, lane)));
        };
        Row same = row;
        T value = integers(same, read(a), read(b), read(c));
        if (__lane_id() == lane) result = value;
    }
    return result;
#else
    return integers(row, a, b, c);
#endif
}

template <class To, class From> TABLE To bits_as(From from) { return __builtin_bit_cast(To, from); }
typedef short Shorts __attribute__((ext_vector_type(2)));
typedef unsigned short UnsignedShorts __attribute__((ext_vector_type(2)));
typedef unsigned char Bytes __attribute__((ext_vector_type(4)));

TABLE uint32_t words(Row &row, uint32_t a, uint32_t b, uint32_t c) {
    auto s = bits_as<Shorts>(a), t = bits_as<Shorts>(b);
    auto u = bits_as<UnsignedShorts>(a), v = bits_as<UnsignedShorts>(b);
    auto p = bits_as<Bytes>(a), q = bits_as<Bytes>(b);
    auto word = [](auto vector) { return bits_as<uint32_t>(vector); };
    SAME(word(u + v));
    SAME(word(u - v.yx));
    SAME(word(u * v + bits_as<UnsignedShorts>(c)));
    SAME(word(u << (v & 15)) ^ word(u >> (v & 15)));
    SAME(word(s >> (t & 15)));
    SAME(word(__builtin_elementwise_min(s, t)) + word(__builtin_elementwise_max(u, v)));
    SAME(word(__builtin_elementwise_max(s, t)) + word(__builtin_elementwise_min(u, v)));
    SAME(word(p + q.wzyx));
    SAME(word(p * q));
    SAME(word(p / (q | 1)));
    SAME(p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w + c);
    SAME(uint32_t(s.x * t.x) + uint32_t(s.y * t.y) + c);
    SAME(int8_t(a >> 8) * int8_t(b >> 16));
    SAME(uint32_t(float(p.x) + float(p.y) * 2 + float(p.z) * 4 + float(p.w) * 8));
    PAIR(__umul24(a, b) + c, (a & 0xffffff) * (b & 0xffffff) + c);
    PAIR(__mul24(a, b) + c, uint32_t(int(a << 8) >> 8) * uint32_t(int(b << 8) >> 8) + c);
    PAIR(__umulhi(a, b), uint64_t(a) * b >> 32);
    PAIR(__mulhi(a, b), int64_t(int(a)) * int(b) >> 32);
    PAIR(__ffs(a) + 64 * __clz(b), __builtin_ffs(a) + 64 * (b ? __builtin_clz(b) : 32));
    PAIR(__funnelshift_r(a, b, c), (uint64_t(b) << 32 | a) >> (c & 31));
    PAIR(__byte_perm(a, b, 0x6150), p.x | q.y << 8 | p.y << 16 | q.z << 24);
    PAIR(__builtin_amdgcn_sad_u8(a, b, c), abs(p.x - q.x) + abs(p.y - q.y) + abs(p.z - q.z) + abs(p.w - q.w) + c);
    PAIR(__builtin_amdgcn_udot4(a, b, c, false), p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w + c);
    return 0;
}

// Operations whose result IEEE 754 fixes to the last bit.
template <class T> TABLE T exact(Row &row, T a, T b, T c) {
    int exponent = 0;
    SAME(a + b);
    SAME(-a - fabs(b));
    SAME(a * b);
    SAME(a / b);
    SAME(1 / a);
    SAME(fma(a, b, c));
    SAME(fma(a, -b, T(3.25)));
    ROW(sizeof(T) == 4 && HIP_VERSION_MAJOR < 6, sqrt(a), sqrt(a));
    SAME(a == b ? 0 : fmin(a, b));
    SAME(a == b ? 0 : fmax(a, b));
    NEAR(0.1, fmin(fmax(a, T(0)), T(1)));
    SAME(floor(a));
    SAME(ceil(a));
    SAME(trunc(a));
    SAME(rint(a));
    NEAR(0.1, round(a));
    SAME(copysign(a, b));
    SAME(fmod(a, b));
    NEAR(0.1, remainder(a, b));
    NEAR(0.1, nextafter(a, b));
    SAME(ldexp(a, fabs(b) < 1000 ? int(b) : -140));
    SAME(frexp(a, &exponent));
    SAME(std::isfinite(a) ? (frexp(a, &exponent), exponent) : 0);
    SAME(logb(a));
    SAME(std::isnan(a) + 2 * std::isinf(a) + 4 * std::isfinite(b) + 8 * std::signbit(c));
    SAME((a < b) + 2 * (a <= c) + 4 * (a == b) + 8 * (b != c) + 16 * !(b > c) + 32 * !(c >= a) + 64 * (a < b || a > b));
    SAME(fabs(a) < 2e9 ? int(a) : 0);
    SAME(a >= 0 && a < 4e9 ? unsigned(a) : 0);
    SAME(fabs(a) < 9e18 ? int64_t(a * 1000 / 1024) : 0);
    SAME(float(a));
    SAME(T(double(a) * double(b)));
    return 0;
}

// The limits are OpenCL's, which the device library keeps.
template <class T> TABLE T library(Row &row, T x, T y, T) {
    using namespace std;
    const Precise<T> a = x, b = y;
    NEAR(4, sin(a));
    NEAR(4, cos(a));
    NEAR(5, tan(a));
    NEAR(4, asin(a));
    NEAR(4, acos(a));
    NEAR(5, atan(a));
    NEAR(6, atan2(a, b));
    NEAR(4, sinh(a));
    NEAR(4, cosh(a));
    NEAR(5, tanh(a));
    NEAR(4, asinh(a));
    NEAR(3, exp(a));
    NEAR(3, exp2(a));
    NEAR(3, expm1(a));
    NEAR(3, log(a));
    NEAR(3, log2(a));
    NEAR(3, log10(a));
    NEAR(2, log1p(a));
    NEAR(16, pow(a, b));
    NEAR(2, cbrt(a));
    NEAR(4, hypot(a, b));
    NEAR(16, erf(a));
    NEAR(16, erfc(a));
    NEAR(16, a > 0 ? tgamma(a) : 0);
    NEAR(16, a > 3 ? lgamma(a) : 0);
    ROW(2, T(rsqrt(a)), 1 / sqrt(a));
    return 0;
}

// The hardware's approximations, on arguments of ordinary size.
TABLE float intrinsics(Row &row, float a, float b, float) {
    ROW(64, __sinf(a) + 2, sin(a) + 2);
    ROW(64, __cosf(a) + 2, cos(a) + 2);
    ROW(16, __expf(a), exp(a));
    ROW(16, __logf(a) + 8, log(a) + 8);
    ROW(4, __fdividef(a, b), a / b);
    ROW(2, __frsqrt_rn(a), 1 / sqrt(a));
    PAIR(__saturatef(a - b), std::clamp(a - b, 0.f, 1.f));
    return 0;
}

// Rounds to a format with fewer bits, without the host's support for that format.
static float narrowed(double x, int digits, int min_exponent, double largest) {
    if (!std::isfinite(x) || x == 0) return x;
    double step = ldexp(1., std::max(ilogb(x), min_exponent) - digits + 1), rounded = rint(x / step) * step;
    return fabs(rounded) > largest ? copysign(INFINITY, x) : rounded;
}
static float to_half(double x) { return narrowed(x, 11, -14, 65504); }
static float to_bfloat(double x) { return narrowed(x, 8, -126, 0x1.fep127); }

TABLE float halves(Row &row, float x, float y, float z) {
#ifdef __HIP_DEVICE_COMPILE__
    const __half a = x, b = y, c = z;
    const __half2 ab = __halves2half2(a, b), bc = __halves2half2(b, c), ca = __halves2half2(c, a);
#else
    const double a = to_half(x), b = to_half(y), c = to_half(z);
#endif
    const double half_ulp = 1 << 13;
    PAIR(float(a), a);
    PAIR(float(a + b), to_half(a + b));
    PAIR(float(a - b), to_half(a - b));
    PAIR(float(a * b), to_half(a * b));
    ROW(half_ulp, float(a / b), to_half(a / b));
    PAIR(float(__hfma(a, b, c)), to_half(fma(a, b, c)));
    PAIR(fmaf(float(a), float(b), z), fmaf(a, b, z));
    PAIR(float(hfloor(a)) + float(hceil(b)), float(floor(a)) + float(ceil(b)));
    PAIR(float(hrint(a)) + float(htrunc(b)), float(rint(a)) + float(trunc(b)));
    ROW(half_ulp, float(hsqrt(a)), to_half(sqrt(a)));
    ROW(half_ulp, float(hrsqrt(a)), to_half(1 / sqrt(a)));
    ROW(half_ulp, float(hexp2(a)), to_half(exp2(a)));
    ROW(half_ulp, float(hlog2(a)), to_half(log2(a)));
#if HIP_VERSION_MAJOR >= 6  // HIP 5.2 compiles it to NaN for every finite argument
    ROW(2 * half_ulp, float(hsin(a)), to_half(sin(a)));
#endif
    PAIR((a < b) + 2 * (a == c) + 4 * __hge(b, c) + 8 * __hisnan(a),
         (a < b) + 2 * (a == c) + 4 * (b >= c) + 8 * std::isnan(a));
    PAIR(fabsf(x) < 3e4f ? __half2short_rz(a) : 0, fabsf(x) < 3e4f ? short(a) : 0);
    PAIR(fabsf(x) < 3e4f ? float(__short2half_rn(short(x))) : 0, fabsf(x) < 3e4f ? to_half(short(x)) : 0);
    PAIR(__low2float(ab + bc) - __high2float(ab + bc), to_half(a + b) - to_half(b + c));
    PAIR(__low2float(ab * ca) / __high2float(ab * ca), to_half(a * c) / to_half(b * a));
    PAIR(__low2float(__hfma2(ab, bc, ca)) / __high2float(__hfma2(ab, bc, ca)), to_half(fma(a, b, c)) / to_half(fma(b, c, a)));
    PAIR(float(hip_bfloat16(x)), to_bfloat(x));
    PAIR(float(hip_bfloat16(x) * hip_bfloat16(y)), to_bfloat(to_bfloat(x) * to_bfloat(y)));
    return 0;
}

template <class... T> static void check_integers() { (check<T, T, integers<T>>(integer_edges<T>()), ...); }
template <class... T> static void check_uniform() { (check<T, T, uniform_integers<T>>(integer_edges<T>()), ...); }

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"8-bit", check_integers<int8_t, uint8_t>},
        {"16-bit", check_integers<int16_t, uint16_t>},
        {"32-bit", check_integers<int32_t, uint32_t>},
        {"64-bit", check_integers<int64_t, uint64_t>},
        {"uniform", check_uniform<int32_t, uint32_t, int64_t>},
        {"packed", [] { check<uint32_t, uint32_t, words>(integer_edges<uint32_t>()); }},
        {"float", [] { check<float, float, exact<float>>(real_edges<float>()); }},
        {"double", [] { check<double, double, exact<double>>(real_edges<double>()); }},
        {"float-library", [] { check<float, float, library<float>>(real_edges<float>()); }},
        {"double-library", [] { check<double, double, library<double>>(real_edges<double>()); }},
        {"intrinsics", [] { check<float, float, intrinsics>(random_reals<float>(12, 3, 0.1, 6)); }},
        {"half", [] { check<float, float, halves>({0, -0.f, 1, -2.5f, 0.1f, 3.3f, 1000.7f, -2049, 65504, 65520, 6e-8f, -3e-5f, 1e-40f, INFINITY, NAN}); }},
    };
    return RUN_CASES(cases);
}
