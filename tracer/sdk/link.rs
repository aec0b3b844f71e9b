//! The build script that links a cdylib as `librocprofiler-sdk.so.1`.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,librocprofiler-sdk.so.1");
    // The runtime closes a tool while its threads are running.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
