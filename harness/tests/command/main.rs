//! The `hsalab` command, as a user meets it.

mod bad_input;
mod demo;
mod endings;
mod exploring;
mod faults;
mod programs;
mod sandbox;
mod tampering;
mod tools;
