//! An inspector of a process that has no stack, code or pages.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::inspector::{Announcement, HostFrame, Inspector};

/// Each call into the runtime comes from a place of its own.
#[derive(Default)]
pub struct FakeInspector(AtomicUsize);

impl Inspector for FakeInspector {
    fn stack(&self) -> Vec<usize> {
        vec![self.0.fetch_add(1, Ordering::Relaxed)]
    }

    fn frame(&self, address: usize) -> Option<HostFrame> {
        Some(HostFrame { module: "app".into(), offset: address as u64, place: Default::default() })
    }

    fn is_untouched(&self, _: usize) -> bool {
        false
    }

    fn read(&self, _: usize, into: &mut [u8]) {
        into.fill(0);
    }

    fn watch(&self, _: Range<usize>) {}

    fn unwatch(&self, _: Range<usize>) {}

    fn announce(&self, _: Announcement) {}
}
