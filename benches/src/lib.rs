//! Benchmarks of hsalab.
