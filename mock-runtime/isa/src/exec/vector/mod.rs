//! The steps of vector instructions.
//!
//! A row in [`semantics`] says only what one lane computes. [`all_lanes`] runs it on the active lanes of a wavefront,
//! from registers to registers, and most instructions need no more than that. One with modifiers goes through
//! [`modifiers`], which changes operands on their way in and results on their way out.

mod add64;
mod all_lanes;
mod alu;
mod conversion;
mod cross_lane;
mod dpp;
mod half_lanes;
mod input;
mod lane_types;
mod modifiers;
mod nan;
mod row;
mod semantics;
mod unmodified;

pub(super) use alu::lower as lower_alu;
pub(super) use conversion::lower as lower_conversion;
pub(super) use cross_lane::lower as lower_cross_lane;
pub(super) use modifiers::are_needed as needs_modifiers;
