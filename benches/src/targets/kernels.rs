//! The targets for kernels on the mock.

use super::{Method, Target};
use crate::table::Limit;

pub(super) const ROWS: &[Target] = &[
    Target {
        name: "5-matmul",
        what: "A matmul kernel, over the scalar host loop",
        limit: Limit::Times(4.0),
        method: Method::Kernel("matmul"),
    },
    Target {
        name: "5-saxpy",
        what: "A saxpy kernel, over the scalar host loop",
        limit: Limit::Times(10.0),
        method: Method::Kernel("saxpy"),
    },
    Target {
        name: "5-reduction",
        what: "A reduction kernel, over the scalar host loop",
        limit: Limit::Times(25.0),
        method: Method::Kernel("reduction"),
    },
    Target {
        name: "5-sanitize",
        what: "The program of those three with `--sanitize`, over the same without",
        limit: Limit::Times(4.0),
        method: Method::Speed(&["--sanitize"]),
    },
];
