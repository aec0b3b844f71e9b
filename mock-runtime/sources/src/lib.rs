//! An empty crate that has cargo download the mock's sources without compiling them.
//!
//! The harness's build script compiles the mock, offline, into the library that it embeds. An ordinary dependency
//! would supply the sources too, but cargo would then compile the simulator and the interpreter a second time.
