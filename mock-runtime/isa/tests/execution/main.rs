//! Kernels written in assembly, run through the public interface and compared with the host's arithmetic.

#[macro_use]
mod edge_values;

mod access_patterns;
mod assembler;
mod cross_lane;
mod decoding;
mod division;
mod float;
mod gfx950;
mod gfx950_matrix;
mod gpu;
mod integer;
mod matrix;
mod memory;
mod modifiers;
mod numerics;
mod observer;
mod random_code;
mod scalar;
mod scheduler;
mod targets;
mod threads;
mod translated_addresses;
mod translated_turns;
mod translation;
mod translation_limits;
