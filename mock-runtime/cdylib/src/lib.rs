//! hsalab-mock-runtime as a shared library.
