//! The fields that events of every category have.

use std::ops::Deref;

use crate::import::json::Object;
use crate::{Error, Span};

pub(super) struct Event<'a> {
    fields: Object<'a>,
    base: u64,
}

impl<'a> Deref for Event<'a> {
    type Target = Object<'a>;

    fn deref(&self) -> &Object<'a> {
        &self.fields
    }
}

impl<'a> Event<'a> {
    pub(super) fn new(fields: Object<'a>, base: u64) -> Self {
        Self { fields, base }
    }

    /// Its `pid` or `tid`, which may also be a word, negative, or all of a `pthread_t`.
    pub(super) fn track(&self, key: &str) -> u32 {
        let Some(value) = self.get(key) else { return 0 };
        value.scaled(0).map_or_else(|| crc32fast::hash(&value.spelling()), |number| number as u32)
    }

    pub(super) fn span(&self, args: &Object) -> Result<Span, Error> {
        if let Some((start, end)) = args.optional("measured start")?.zip(args.optional("measured end")?) {
            return Ok(Span::new(start, end));
        }
        let has_length = self.get("dur").is_some();
        let length = if has_length { self.nanos("dur")? } else { 0 };
        let start = match self.nanos("ts")? + i128::from(self.base) {
            // To a trace, time 0 means that none was taken.
            0 if length > 0 => 1,
            start => start,
        };
        let [start, end] = [start, start + length].map(|time| u64::try_from(time.max(0)));
        match start.ok().zip(end.ok()) {
            // An instant needs no length. A slice without one had not ended, so its end is unknown.
            Some((start, _)) if !has_length && *self.text("ph") == *b"X" => Ok(Span::new(start, 0)),
            Some((start, end)) => Ok(Span::new(start, end)),
            None => Err(self.require("ts")?.refuse("ts", "puts the event beyond 2^64 ns")),
        }
    }

    fn nanos(&self, key: &str) -> Result<i128, Error> {
        let value = self.require(key)?;
        let nanos = value.scaled(3).filter(|nanos| nanos.unsigned_abs() <= u64::MAX.into());
        nanos.ok_or_else(|| value.refuse(key, "is not a time in microseconds"))
    }
}

/// A grid or block, whose missing dimensions are 1.
pub(super) fn dimensions(args: &Object, key: &str) -> Result<Option<[u32; 3]>, Error> {
    let Some(value) = args.get(key) else { return Ok(None) };
    let mut sizes = [1; 3];
    for (size, given) in sizes.iter_mut().zip(value.array()?) {
        *size = given.number(key)?.unwrap_or(0);
    }
    Ok(Some(sizes))
}

/// Kineto counts a grid in workgroups, where HSA counts work-items.
pub(super) fn work_items(groups: [u32; 3], workgroup: [u32; 3]) -> [u32; 3] {
    [0, 1, 2].map(|axis| groups[axis].saturating_mul(workgroup[axis]))
}
