//! The memory that a kernel reaches, and the checks of its bounds.

mod checked_bytes;
mod device;
mod global;
mod layout;
mod scattered;
mod window;

pub(super) use checked_bytes::CheckedBytes;
pub use device::{Device, Region};
pub(super) use global::{GlobalMemory, RegionHint};
pub(super) use layout::{LDS_APERTURE, PER_LANE, SCRATCH_APERTURE, SCRATCH_BUFFER, SWIZZLED};
pub(super) use scattered::Scattered;
pub(super) use window::{PREFETCH_DISTANCE, Window};
