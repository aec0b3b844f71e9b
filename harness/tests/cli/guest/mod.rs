//! The libraries are polite guests in a program's process.

mod addresses;
mod fixture;
mod mappings;
mod stacks;
mod variables;
