/* Host threads that wait for their `nowait` regions. libomp spins there, with no call. */
#include <omp.h>

#include "check.h"

enum { REGIONS = 3 };

static void each_waits(void) {
    static int counts[REGIONS];
#pragma omp parallel num_threads(REGIONS)
    {
        const int own = omp_get_thread_num();
#pragma omp target nowait map(counts[own : 1])
        counts[own] += own + 1;
#pragma omp taskwait
    }
    for (int i = 0; i < REGIONS; i++) expect_close("counts", i, counts[i], i + 1, 0);
}

static void one_waits(void) {
    static int counts[REGIONS];
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        for (int i = 0; i < REGIONS; i++) {
#pragma omp target nowait map(counts[i : 1])
            counts[i] += i + 1;
        }
#pragma omp taskwait
    }
    for (int i = 0; i < REGIONS; i++) expect_close("counts", i, counts[i], i + 1, 0);
}

int main(int argc, char **argv) {
    const struct test_case cases[] = {{"each-waits", each_waits}, {"one-waits", one_waits}};
    return RUN_CASES(cases);
}
