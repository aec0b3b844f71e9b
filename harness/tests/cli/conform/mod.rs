//! `hsalab conform`.

mod broken;
mod command;
mod programs;
mod sdk;

use crate::sandbox::{HSALAB, Ran, Sandbox};

const ONCE: &str = "--seeds 1 --rocm 7.2 --delivery batched";

/// Spaces separate the `options`, and not the `others`.
fn conform(sandbox: &Sandbox, options: &str, others: &[&str]) -> Ran {
    Ran::of(sandbox.command(HSALAB).arg("conform").args(options.split(' ')).args(others))
}

#[track_caller]
fn assert_says(ran: &Ran, code: i32, phrases: &[&str]) {
    let words = if code == 2 { &ran.stderr } else { &ran.stdout };
    assert_eq!(ran.code, Some(code), "{ran}");
    phrases.iter().for_each(|phrase| assert!(words.contains(phrase), "{phrase:?} in {ran}"));
}
