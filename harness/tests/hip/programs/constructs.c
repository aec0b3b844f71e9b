/* OpenMP's constructs on a device, beyond the parallel loop. */
#include <complex.h>
#include <omp.h>

#include "check.h"

enum { TEAMS = 3, N = 150 };

/* Serial code between parallel regions makes the kernel generic: one thread leads and the others wait for work. */
static void generic_teams(void) {
    int out[TEAMS][N], on_host = -1;
#pragma omp target teams distribute num_teams(TEAMS) thread_limit(128) map(from : out, on_host)
    for (int team = 0; team < TEAMS; team++) {
        int shared[N], total = 0;
        if (team == 0) on_host = omp_is_initial_device();
#pragma omp parallel for reduction(+ : total)
        for (int i = 0; i < N; i++) total += shared[i] = i * (team + 1);
        total /= 5;
#pragma omp parallel for schedule(dynamic, 7)
        for (int i = 0; i < N; i++) out[team][i] = shared[N - 1 - i] + total;
    }
    expect_offloaded(on_host);
    for (int team = 0; team < TEAMS; team++)
        for (int i = 0; i < N; i++) expect_close("out", i, out[team][i], (N - 1 - i + N * (N - 1) / 10) * (team + 1), 0);
}

static void collapse(void) {
    long out[5][7][11], depth = 11;
#pragma omp target teams distribute parallel for collapse(3) map(from : out)
    for (long x = 0; x < 5; x++)
        for (long y = 0; y < 7; y++)
            for (long z = 0; z < depth; z++) out[x][y][z] = (x * 7 + y) * 11 + z;
    for (int i = 0; i < 5 * 7 * 11; i++) expect_close("out", i, out[i / 77][i / 11 % 7][i % 11], i, 0);
}

static void atomics(void) {
    int next = 0, largest = 0, taken[N] = {0};
    double sum = 0;
    short bits = 0;
#pragma omp target teams distribute parallel for num_teams(TEAMS) map(next, largest, taken, sum, bits)
    for (int i = 0; i < N; i++) {
        int ticket;
#pragma omp atomic capture
        ticket = next++;
        taken[ticket]++;
#pragma omp atomic
        sum += 0.5 * i;
#pragma omp atomic
        bits |= (short)(1 << i % 13);
#pragma omp atomic compare
        if (largest < i) largest = i;
    }
    EXPECT(next == N && largest == N - 1 && sum == N * (N - 1) / 4.0 && bits == 0x1fff);
    for (int i = 0; i < N; i++) expect_close("taken", i, taken[i], 1, 0);
}

static void worksharing(void) {
    int threads = 0, entered = 0, seen = 0, sections[2] = {0};
#pragma omp target parallel num_threads(64) map(threads, entered, seen, sections)
    {
#pragma omp single
        threads = omp_get_num_threads();
#pragma omp critical
        entered++;
#pragma omp barrier
#pragma omp masked
        seen = entered;
#pragma omp sections
        {
            sections[0]++;
#pragma omp section
            sections[1] += 2;
        }
    }
    EXPECT(threads == 64 && seen == 64 && sections[0] == 1 && sections[1] == 2);
}

static double formula(int i) {
    const double x = 0.1 * i + 0.05;
    const double complex z = (x + 2 * I) * (1 - x * I);
    return sin(x) * exp(-x) + pow(x, 1.5) + log(x) + atan2(__imag__ z, __real__ z) + sqrtf(x) + cosf(x) + fmod(x, 0.7);
}

static void maths(void) {
    double out[N], least = INFINITY, want_least = INFINITY;
#pragma omp target teams distribute parallel for map(from : out) reduction(min : least)
    for (int i = 0; i < N; i++) least = fmin(least, out[i] = formula(i));
    for (int i = 0; i < N; i++) expect_close("out", i, out[i], formula(i), 1e-6), want_least = fmin(want_least, out[i]);
    EXPECT(least == want_least);
}

int table[N];
#pragma omp declare target(table)

static void resident_data(void) {
    int *doubled = malloc(N * sizeof(int));
    for (int i = 0; i < N; i++) table[i] = i;
#pragma omp target update to(table)
#pragma omp target enter data map(alloc : doubled[0:N])
#pragma omp target teams loop
    for (int i = 0; i < N; i++) doubled[i] = 2 * table[i]++;
#pragma omp target exit data map(from : doubled[0:N])
#pragma omp target update from(table)
    for (int i = 0; i < N; i++) EXPECT(doubled[i] == 2 * i && table[i] == i + 1);
    free(doubled);
}

/* Not among the cases, since it ends the program. */
static void write_past(void) {
    int cells[N], past = N;
#pragma omp target map(from : cells)
    cells[past] = 1;
}

int main(int argc, char **argv) {
    const struct test_case cases[] = {
        {"generic-teams", generic_teams}, {"collapse", collapse}, {"atomics", atomics},
        {"worksharing", worksharing}, {"maths", maths}, {"resident-data", resident_data},
    };
    if (argc > 1 && !strcmp(argv[1], "write-past")) write_past();
    return RUN_CASES(cases);
}
