//! Writes `TrackEvent`s, which are nearly all of a file.
//!
//! A generated encoder would measure each nested message once for every level above it, and need a list for each
//! repeated field. Fields come in the order of their numbers.

use prost::Message;

use super::messages::{InternedData, SEQ_NEEDS_INCREMENTAL_STATE, SEQUENCE};
use crate::wire::{Field, each_varint_byte, put_sized};

#[derive(Clone, Copy, Default)]
pub(super) enum EventType {
    #[default]
    SliceBegin = 1,
    SliceEnd = 2,
    Instant = 3,
    Counter = 4,
}

/// The value of a `DebugAnnotation`.
pub(super) enum AnnotationValue {
    True,
    Uint(u64),
    Double(f64),
    StringIid(u64),
}

/// What an event has besides its lists.
#[derive(Clone, Copy, Default)]
pub(super) struct Event {
    pub(super) kind: EventType,
    pub(super) track_uuid: u64,
    /// The ids of its category and its name.
    pub(super) title: Option<[u64; 2]>,
    pub(super) counter_value: Option<u64>,
}

/// The repeated fields of an event, as they will be in the file.
#[derive(Default)]
pub(super) struct Lists {
    annotations: Vec<u8>,
    flows: Vec<u8>,
    terminating_flows: Vec<u8>,
}

/// Appends a few fields, which are written with no check of a list's capacity.
#[inline(always)]
fn put_fields(out: &mut Vec<u8>, put: impl FnOnce(&mut Fields)) {
    let start = out.len();
    out.extend_from_slice(&[0; ROOM]);
    let mut fields =
        Fields { bytes: out[start..].first_chunk_mut().expect("they were just added"), length: 0 };
    put(&mut fields);
    let end = start + fields.length;
    out.truncate(end);
}

/// More than any use of [`put_fields`] needs.
const ROOM: usize = 64;

struct Fields<'a> {
    bytes: &'a mut [u8; ROOM],
    length: usize,
}

impl Fields<'_> {
    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        self.bytes[self.length % ROOM] = byte;
        self.length += 1;
    }

    #[inline(always)]
    fn varint(&mut self, value: u64) {
        each_varint_byte(value, |byte| self.byte(byte));
    }

    #[inline(always)]
    fn number(&mut self, field: u64, value: u64) {
        self.varint(field << 3);
        self.varint(value);
    }

    #[inline(always)]
    fn fixed(&mut self, field: u64, bits: u64) {
        self.varint(field << 3 | 1);
        self.bytes[self.length..][..size_of::<u64>()].copy_from_slice(&bits.to_le_bytes());
        self.length += size_of::<u64>();
    }
}

#[inline(always)]
fn put_message(field: u64, out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
    (field << 3 | 2).put(out);
    put_sized(out, body);
}

impl Lists {
    #[inline]
    pub(super) fn annotate(&mut self, name_iid: u64, value: AnnotationValue) {
        put_fields(&mut self.annotations, |fields| {
            fields.varint(4 << 3 | 2);
            // The message's length, which is known last.
            fields.byte(0);
            fields.number(1, name_iid);
            match value {
                AnnotationValue::True => fields.number(2, 1),
                AnnotationValue::Uint(number) => fields.number(3, number),
                AnnotationValue::Double(number) => fields.fixed(5, number.to_bits()),
                AnnotationValue::StringIid(iid) => fields.number(17, iid),
            }
            fields.bytes[1] = fields.length as u8 - 2;
        });
    }

    pub(super) fn start_flow(&mut self, id: u64) {
        put_fields(&mut self.flows, |fields| fields.fixed(47, id));
    }

    pub(super) fn end_flow(&mut self, id: u64) {
        put_fields(&mut self.terminating_flows, |fields| fields.fixed(48, id));
    }
}

impl Event {
    /// Appends a `Trace` with one packet that holds the event. It takes what is in the lists.
    pub(super) fn put(
        self,
        time: u64,
        lists: &mut Lists,
        texts: Option<Box<InternedData>>,
        out: &mut Vec<u8>,
    ) {
        put_message(1, out, |out| {
            put_fields(out, |fields| {
                fields.number(8, time);
                fields.number(10, SEQUENCE.into());
            });
            put_message(11, out, |out| self.put_own(lists, out));
            if let Some(texts) = texts {
                put_message(12, out, |out| out.extend(texts.encode_to_vec()));
            }
            if self.title.is_some() {
                put_fields(out, |fields| fields.number(13, SEQ_NEEDS_INCREMENTAL_STATE.into()));
            }
        });
    }

    #[inline]
    fn put_own(self, lists: &mut Lists, out: &mut Vec<u8>) {
        let append = |list: &mut Vec<u8>, out: &mut Vec<u8>| {
            if !list.is_empty() {
                out.append(list);
            }
        };
        if let Some([category_iid, _]) = self.title {
            put_fields(out, |fields| fields.number(3, category_iid));
        }
        append(&mut lists.annotations, out);
        put_fields(out, |fields| {
            fields.number(9, self.kind as u64);
            if let Some([_, name_iid]) = self.title {
                fields.number(10, name_iid);
            }
            fields.number(11, self.track_uuid);
            if let Some(value) = self.counter_value {
                fields.number(30, value);
            }
        });
        append(&mut lists.flows, out);
        append(&mut lists.terminating_flows, out);
    }
}
