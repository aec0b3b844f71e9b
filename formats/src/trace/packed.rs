//! What the packed encodings share. A packed frame, or run, holds many records of one kind, each stored as its
//! difference from the one before.

use super::Writer;
use crate::WriteError;
use crate::container::Storage;

/// A run's length is known last, so it is padded to a fixed width. This one holds 2 MiB.
const LENGTH_WIDTH: usize = 3;

#[inline]
pub(super) fn put_frame(code: u8, out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(&[code, 0, 0, 0]);
    let body_at = out.len();
    body(out);
    let length = out.len() - body_at;
    let padded = [length as u8 | 0x80, (length >> 7) as u8 | 0x80, (length >> 14) as u8];
    out[body_at - LENGTH_WIDTH..body_at].copy_from_slice(&padded);
}

/// The step from `last` to `value`, which becomes the last.
#[inline(always)]
pub(super) fn advance(last: &mut u64, value: u64) -> u64 {
    crate::wire::delta(std::mem::replace(last, value), value)
}

impl<S: Storage> Writer<S> {
    /// Adds all `records`, even if a write fails on the way. `put_run` appends a frame with the first and any of the
    /// rest, stops once the buffer has the length given to it, and tells how many it took.
    pub(super) fn write_runs<I: Iterator>(
        &mut self,
        mut records: I,
        put_run: impl Fn(I::Item, &mut I, &mut Vec<u8>, usize) -> u64,
    ) -> Result<(), WriteError> {
        let mut failure: Option<WriteError> = None;
        while let Some(first) = records.next() {
            if let Err(error) = self.write_packed(|out, full_at| put_run(first, &mut records, out, full_at)) {
                let lost = error.lost + failure.map_or(0, |earlier| earlier.lost);
                failure = Some(WriteError { lost, ..error });
            }
        }
        failure.map_or(Ok(()), Err)
    }
}
