//! The build script of a tool library made with `export_tool!`.

fn main() {
    // ROCr closes a tool while its `hsa_shut_down` wrapper is on the stack and its threads are running.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
