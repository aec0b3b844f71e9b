//! Arithmetic that is more exact than a kernel can show, or has more cases than kernels could try.
//!
//! The library has no unit tests, which would have it compiled twice. So its private files are included here.

#![allow(dead_code, reason = "the library uses the rest")]

#[path = "../../src/exec/float.rs"]
mod float;
#[path = "../../src/exec/half_precision.rs"]
mod half_precision;
#[path = "../../src/exec/transcendental.rs"]
mod transcendental;

use std::f64::consts::TAU;
use std::fs;
use std::path::PathBuf;

use half::f16;
use half_precision::{from_half, to_half};
use transcendental::{exp2, log2, sine_of_turns};

#[test]
fn every_half_and_the_values_around_each_tie_convert_as_in_the_half_crate() {
    for bits in 0..=u16::MAX {
        let single = f16::from_bits(bits).to_f32().to_bits();
        assert_eq!(from_half(0xabcd << 16 | u32::from(bits)).to_bits(), single, "{bits:#x}");
        let tie = f32::from_bits(single).midpoint(f16::from_bits(bits.wrapping_add(1)).to_f32()).to_bits();
        let others = [single | 0x1000, single | 0xfff, u32::from(bits) << 16];
        for value in [single, tie, tie.wrapping_sub(1), tie.wrapping_add(1)].into_iter().chain(others) {
            let value = f32::from_bits(value);
            assert_eq!(to_half(value), f16::from_f32(value).to_bits().into(), "{value}");
        }
    }
}

#[test]
fn each_function_agrees_with_the_c_librarys_to_13_digits() {
    let is_near = |ours: f64, theirs: f64| ours == theirs || (ours / theirs - 1.0).abs() < 1e-13;
    for value in (0..f32::INFINITY.to_bits()).step_by(100_003).map(|bits| f64::from(f32::from_bits(bits))) {
        assert!(is_near(log2(value), value.log2()), "log2({value})");
        for value in [value, -value] {
            assert!(value.abs() > 200.0 || is_near(exp2(value), value.exp2()), "exp2({value})");
            assert!(value.abs() > 0.49 || is_near(sine_of_turns(value), (value * TAU).sin()), "sin({value})");
        }
    }
}

#[test]
fn the_library_has_no_test_that_would_never_run() {
    let mut paths = vec![PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            assert!(
                !fs::read_to_string(&path).unwrap().contains("#[test]"),
                "move the test in {path:?} to tests/"
            );
        }
    }
}
