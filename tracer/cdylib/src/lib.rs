//! hsalab-tracer as a shared library.
