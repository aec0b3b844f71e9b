//! Kernels written in assembly, run through the public interface and compared with the host's arithmetic.

#[macro_use]
mod kinds;

mod assembler;
mod cross_lane;
mod division;
mod float;
mod gpu;
mod integer;
mod memory;
mod modifiers;
mod patterns;
mod random_code;
mod scalar;
mod scheduler;
