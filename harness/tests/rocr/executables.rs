//! The mock answers questions about code objects and executables as the real release that it presents does.

use crate::sandbox::{Ran, Sandbox};
use crate::{ON_ROCR, built};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../mock-runtime/isa/tests/fixtures");

/// ROCr 5.2 is older than this processor, and so calls its code invalid instead of incompatible.
const UNKNOWN_TO_5_2: &str = "kernels.gfx942";

#[test]
fn every_case_agrees_with_real_rocr_and_none_crashes_the_mock() {
    for release in ["5.2.3", "6.3.3", "6.4.3", "7.2.4"] {
        let (sandbox, program) = (Sandbox::new(), built("executables"));
        let real = Ran::of(sandbox.command(ON_ROCR).args([release, &program, FIXTURES])).success();
        let mock = sandbox.hsalab(&["run", "--rocm", release, &program, FIXTURES]).success();
        assert!(!mock.contains("CRASH") && !mock.contains("FAILED"), "{mock}");
        assert_eq!(mock.lines().count(), real.lines().count());
        let is_comparable =
            |real: &str| !(real.ends_with("CRASH") || release == "5.2.3" && real.starts_with(UNKNOWN_TO_5_2));
        for (mock, real) in mock.lines().zip(real.lines()).filter(|(_, real)| is_comparable(real)) {
            assert_eq!(mock, real, "as ROCr {release}");
        }
    }
}
