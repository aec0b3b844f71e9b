//! Unmodified programs run to their end on the mock.

use crate::sandbox::Sandbox;
use crate::toolchain::Toolchain;

#[test]
fn hip_allocates_and_frees() {
    for toolchain in Toolchain::HIP {
        let program = toolchain.build("runtime.hip");
        let ran = Sandbox::new().hsalab(&["run", "--kernels", "skip", &program, "malloc-free"]);
        assert_eq!(ran.success(), "malloc-free ok\n1 of 1 right\n");
    }
}

#[test]
fn openmp_reaches_its_last_case() {
    let ran = Sandbox::new().hsalab(&["run", "--kernels", "skip", &Toolchain::OpenMp.build("offload.c")]);
    assert!(ran.stdout.ends_with(" of 4 right\n"), "{ran}");
}
