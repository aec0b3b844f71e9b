//! rocprofiler-sdk's tracing interface on hsalab's tracer.

/// Exports the library's functions.
#[macro_export]
macro_rules! export_sdk {
    () => {};
}
