//! An empty crate that has cargo download the sources of the mock and the tracer without compiling them.
//!
//! The harness's build script compiles both, offline, into the libraries that it embeds. Ordinary dependencies would
//! supply the sources too, but cargo would then compile them a second time.
