//! The steps of vector memory instructions.
//!
//! An encoding works out an [`address`] for each lane. [`all_lanes`] then tries to check and move all lanes at once.
//! Whatever does not suit that goes through [`lane_by_lane`], which serves every case and finds the lane of a fault.

mod address;
mod all_atomics;
mod all_lanes;
mod atomic;
mod buffer;
mod flat;
mod grid_barrier;
mod into_lds;
mod lane_by_lane;
mod lane_exchange;
mod lds;
mod report;
mod transfer;
mod transpose;

pub(super) use all_lanes::{Pattern, hint_of, pattern_of};
pub(super) use buffer::lower as lower_buffer;
pub(super) use flat::lower as lower_flat;
pub(super) use lds::{in_order, lower as lower_lds};
