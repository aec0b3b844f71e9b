//! The hash behind every seeded choice.

pub use hsalab_isa::split_mix as mix;
