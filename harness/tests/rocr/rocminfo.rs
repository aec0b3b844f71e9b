//! Debian's rocminfo, unmodified.

use crate::sandbox::Sandbox;

#[test]
fn rocminfo_describes_four_mi300x() {
    let output =
        Sandbox::new().hsalab(&["run", "--gpu", "mi300x", "--gpus", "4", "--", "rocminfo"]).success();
    let lines: Vec<_> =
        output.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for line in [
        "Name: gfx942",
        "Marketing Name: AMD Instinct MI300X",
        "Chip ID: 29857(0x74a1)",
        "Compute Unit: 304",
        "L3: 262144(0x40000) KB",
        "Name: amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-",
    ] {
        assert_eq!(lines.iter().filter(|found| *found == line).count(), 4, "{line:?} in\n{output}");
    }
    assert!(output.contains("*** Done ***"));
}
