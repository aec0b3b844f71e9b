//! Runs the Rust examples of these pages as doctests. A published crate could not reach them.
#![cfg(doctest)]

#[doc = include_str!("../../../README.md")]
struct Readme;

#[doc = include_str!("../../../docs/rust-api.md")]
struct RustApi;

#[doc = include_str!("../released/manual.md")]
struct Released;
