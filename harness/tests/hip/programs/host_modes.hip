// A kernel neither feels nor changes the host's floating-point environment.
#include <cfenv>

#include "check_hip.h"

__global__ void sensitive(const float *in, float *out) {
    out[0] = in[0] + in[1];
    out[1] = in[2] + in[2];
    out[2] = ceilf(in[2]);
    out[3] = in[0] / in[3];
}

template <class Change> static void under(Change change) {
    DeviceArray<float> in(std::vector<float>{1, 1e-10f, 0x1p-140f, 0}), out(4);
    auto run = [&] {
        LAUNCH(sensitive<<<1, 1>>>(in, out));
        HIP(hipDeviceSynchronize());
    };
    // HIP's own arithmetic is done at the first launch.
    run();
    out.write(out.pattern(4));
    std::fenv_t before;
    std::fegetenv(&before);
    std::feclearexcept(FE_ALL_EXCEPT);
    change();
    run();
    int raised = std::fetestexcept(FE_DIVBYZERO | FE_INVALID);
    std::fesetenv(&before);
    expect_equal("results", out.read(), std::vector<float>{1, 0x1p-139f, 1, INFINITY});
    expect_equal("exceptions", std::vector<int>{raised}, std::vector<int>{0});
}

int main(int argc, char **argv) {
    const test_case cases[] = {
        {"upward", [] { under([] { std::fesetround(FE_UPWARD); }); }},
        {"trapping", [] { under([] { feenableexcept(FE_DIVBYZERO | FE_INVALID); }); }},
        {"flushing", [] {
             under([] {
                 std::fenv_t flushing;
                 std::fegetenv(&flushing);
                 flushing.__mxcsr |= 0x8040;
                 std::fesetenv(&flushing);
             });
         }},
    };
    return RUN_CASES(cases);
}
