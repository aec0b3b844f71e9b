// Times rocBLAS's product of two matrices of 1,024 by 1,024 beside OpenBLAS's on one core. build-gemm builds it.
#include "race.h"

// Neither library's headers are installed.
extern "C" {
int rocblas_create_handle(void **handle);
int rocblas_sgemm(void *handle, int transposes_a, int transposes_b, int m, int n, int k, const float *alpha, const float *a, int lda,
                  const float *b, int ldb, const float *beta, float *c, int ldc);
void cblas_sgemm(int order, int transposes_a, int transposes_b, int m, int n, int k, float alpha, const float *a, int lda,
                 const float *b, int ldb, float beta, float *c, int ldc);
int openblas_get_num_threads(void);
}

static void gemm() {
    const int n = 1024, by_columns = 102, as_it_is = 111;
    const float one = 1, zero = 0;
    vector<float> a(n * n), b(n * n), c(n * n);
    // Small integers, so that every sum is exact.
    for (int i = 0; i < n * n; i++) a[i] = i * 7 % 5 - 2, b[i] = i * 3 % 7 - 3;
    DeviceArray<float> da(a), db(b), dc(n * n);
    void *handle;
    auto must = [](int status) {
        if (status != 0) fprintf(stderr, "rocBLAS failed with status %d\n", status), exit(1);
    };
    must(rocblas_create_handle(&handle));
    if (openblas_get_num_threads() != 1) fprintf(stderr, "set OPENBLAS_NUM_THREADS=1\n"), exit(1);
    race("gemm",
         [&] { must(rocblas_sgemm(handle, as_it_is, as_it_is, n, n, n, &one, da, n, db, n, &zero, dc, n)); },
         [&] { cblas_sgemm(by_columns, as_it_is, as_it_is, n, n, n, one, a.data(), n, b.data(), n, zero, c.data(), n); },
         [&] { dc.write(dc.pattern(dc.count)); });
    expect_close("c", dc.read(), c, 0);
}

int main(int argc, char **argv) {
    setenv("ROCBLAS_TENSILE_LIBPATH", TENSILE_FOLDER, 0);
    const test_case cases[] = {{"gemm", gemm}};
    return RUN_CASES(cases);
}
