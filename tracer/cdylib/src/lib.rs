//! The file tracer as a library for `HSA_TOOLS_LIB`.

hsalab_tracer::export_tool!(hsalab_tracer::file::FileTracer);
hsalab_tracer::export_endings!();
hsalab_tracer::export_markers!(hsalab_tracer::file::FileTracer);
hsalab_tracer::__export::private_heap!();
