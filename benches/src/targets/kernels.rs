//! The targets for kernels on the mock.

use super::{Method, Target};
use crate::programs::Race::{self, Gemm, Operations, Speed};
use crate::table::Limit;

const fn against_host(name: &'static str, what: &'static str, limit: f64, race: Race) -> Target {
    Target { name, what, limit: Limit::Times(limit), method: Method::Kernel(race) }
}

pub(super) const ROWS: &[Target] = &[
    against_host("5-gemm", "`rocblas_sgemm` of size 1,024, over OpenBLAS's on one core", 20.0, Gemm),
    against_host("5-matmul", "A matmul kernel, over the scalar host loop", 1.5, Speed("matmul")),
    against_host("5-saxpy", "A saxpy kernel, over the scalar host loop", 2.0, Speed("saxpy")),
    against_host("5-reduction", "A reduction kernel, over the scalar host loop", 4.0, Speed("reduction")),
    against_host(
        "5-half",
        "A polynomial in half precision, over the host's in single",
        4.0,
        Operations("half"),
    ),
    against_host("5-division", "Four divisions, over the scalar host loop", 4.0, Operations("division")),
    against_host(
        "5-transcendental",
        "`expf`, `logf` and `__sinf`, over the host's C library",
        4.0,
        Operations("transcendental"),
    ),
    against_host(
        "5-atomics",
        "A histogram by atomics, over the scalar host loop",
        4.0,
        Operations("atomics"),
    ),
    against_host(
        "5-memset",
        "`hipMemset` of a fresh GiB, over the host's `memset`",
        3.0,
        Operations("memset"),
    ),
    Target {
        name: "5-kernel-threads",
        what: "A large grid on one thread, over the same with `--kernel-threads 2`",
        limit: Limit::AtLeastTimes(1.7),
        method: Method::SpeedUp(Operations("large-grid"), &["--kernel-threads", "2"]),
    },
    Target {
        name: "5-sanitize",
        what: "The program with matmul, saxpy and the reduction under `--sanitize`, over the same without",
        limit: Limit::Times(4.0),
        method: Method::Speed(&["--sanitize"]),
    },
];
