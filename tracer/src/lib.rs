//! A Rust API for writing HSA tools, and a lossless file tracer built on it.
