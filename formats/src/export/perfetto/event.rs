//! Writes `TrackEvent`s, which are nearly all of a file.
//!
//! A generated encoder would measure each nested message once for every level above it, and need a list for each
//! repeated field. Fields come in the order of their numbers.

use prost::Message;

use super::messages::{InternedData, SEQ_NEEDS_INCREMENTAL_STATE, SEQUENCE};
use crate::wire::{Field, put_sized};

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

#[inline(always)]
fn put_number(field: u64, value: u64, out: &mut Vec<u8>) {
    (field << 3).put(out);
    value.put(out);
}

#[inline(always)]
fn put_fixed(field: u64, bits: u64, out: &mut Vec<u8>) {
    (field << 3 | 1).put(out);
    out.extend_from_slice(&bits.to_le_bytes());
}

#[inline(always)]
fn put_message(field: u64, out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
    (field << 3 | 2).put(out);
    put_sized(out, body);
}

impl Lists {
    #[inline]
    pub(super) fn annotate(&mut self, name_iid: u64, value: AnnotationValue) {
        put_message(4, &mut self.annotations, |out| {
            put_number(1, name_iid, out);
            match value {
                AnnotationValue::True => put_number(2, 1, out),
                AnnotationValue::Uint(number) => put_number(3, number, out),
                AnnotationValue::Double(number) => put_fixed(5, number.to_bits(), out),
                AnnotationValue::StringIid(iid) => put_number(17, iid, out),
            }
        });
    }

    pub(super) fn start_flow(&mut self, id: u64) {
        put_fixed(47, id, &mut self.flows);
    }

    pub(super) fn end_flow(&mut self, id: u64) {
        put_fixed(48, id, &mut self.terminating_flows);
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
            put_number(8, time, out);
            put_number(10, SEQUENCE.into(), out);
            put_message(11, out, |out| self.put_fields(lists, out));
            if let Some(texts) = texts {
                put_message(12, out, |out| out.extend(texts.encode_to_vec()));
            }
            if self.title.is_some() {
                put_number(13, SEQ_NEEDS_INCREMENTAL_STATE.into(), out);
            }
        });
    }

    #[inline]
    fn put_fields(self, lists: &mut Lists, out: &mut Vec<u8>) {
        let append = |list: &mut Vec<u8>, out: &mut Vec<u8>| {
            if !list.is_empty() {
                out.append(list);
            }
        };
        self.title.into_iter().for_each(|[category_iid, _]| put_number(3, category_iid, out));
        append(&mut lists.annotations, out);
        put_number(9, self.kind as u64, out);
        self.title.into_iter().for_each(|[_, name_iid]| put_number(10, name_iid, out));
        put_number(11, self.track_uuid, out);
        self.counter_value.into_iter().for_each(|value| put_number(30, value, out));
        append(&mut lists.flows, out);
        append(&mut lists.terminating_flows, out);
    }
}
