//! The build script that links a cdylib as `libhsa-runtime64.so.1`, with ROCr's symbol version.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    let script = PathBuf::from(variable("OUT_DIR")).join("versions.map");
    fs::write(&script, "ROCR_1 { };\n").expect("cannot write the version script");

    println!("cargo::rerun-if-env-changed=RUSTC");
    link_with("-Wl,-soname,libhsa-runtime64.so.1");
    // The runtime's threads and exit handlers outlive a `dlclose`.
    link_with("-Wl,-z,nodelete");
    // rustc passes a version script of its own, and GNU ld refuses a second one.
    if let Some(folder) = bundled_lld() {
        link_with(&format!("-B{}", folder.display()));
    }
    link_with("-fuse-ld=lld");
    link_with("-Xlinker");
    link_with(&format!("--version-script={}", script.display()));
}

fn link_with(argument: &str) {
    println!("cargo::rustc-link-arg-cdylib={argument}");
}

/// The folder of the toolchain's own `ld.lld`. A distribution's Rust has none, and uses the system's.
fn bundled_lld() -> Option<PathBuf> {
    let output = Command::new(variable("RUSTC")).args(["--print", "sysroot"]).output().ok()?;
    let sysroot = String::from_utf8(output.stdout).ok()?;
    let folder = Path::new(sysroot.trim()).join("lib/rustlib").join(variable("HOST")).join("bin/gcc-ld");
    folder.is_dir().then_some(folder)
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo did not set {name}"))
}
