//! Replaces the values that differ between two runs of one program, such as addresses, with their order of appearance.

use std::collections::HashMap;
use std::hash::Hash;

use crate::trace::{Call, Marker, Record};
use crate::{CorrelationId, Handle, Name, QueueId, ThreadId, short_sort};

/// Numbers values from 1, in the order in which they are first seen.
#[derive(Debug, Default)]
pub(super) struct Ordinals<T>(HashMap<T, usize>);

impl<T: Hash + Eq> Ordinals<T> {
    pub(super) fn of(&mut self, value: T) -> usize {
        let next = self.0.len() + 1;
        *self.0.entry(value).or_insert(next)
    }
}

/// The replacements for one process's values.
#[derive(Debug, Default)]
pub(super) struct Labels {
    pub(super) threads: Ordinals<ThreadId>,
    pub(super) queues: Ordinals<QueueId>,
    /// Each call's and marker's thread, and its place on that thread. Counting per thread keeps
    /// a thread whose calls vary from renumbering the others.
    pub(super) places: HashMap<CorrelationId, (usize, usize)>,
    unrecorded: Ordinals<CorrelationId>,
    opaque: Ordinals<Name>,
}

impl Labels {
    /// Numbers threads, calls and markers by when they began, the main thread first.
    pub(super) fn new(main: ThreadId, records: &[Record]) -> Self {
        let mut entries: Vec<_> = records
            .iter()
            .filter_map(|record| match record {
                Record::Call(Call { span, id, thread, .. })
                | Record::Marker(Marker { span, id, thread, .. }) => Some((span.start, *id, *thread)),
                _ => None,
            })
            .collect();
        short_sort::sort(&mut entries);
        let (mut labels, mut counts) = (Self::default(), HashMap::new());
        labels.threads.of(main);
        for (_, id, thread) in entries {
            let count = counts.entry(thread).or_insert(0);
            *count += 1;
            labels.places.insert(id, (labels.threads.of(thread), *count));
        }
        labels
    }

    /// `t1.4` for the fourth call on the first thread, or `u1` for the first unrecorded one.
    pub(super) fn call(&mut self, id: CorrelationId) -> String {
        match self.places.get(&id) {
            Some((thread, place)) => format!("t{thread}.{place}"),
            None => format!("u{}", self.unrecorded.of(id)),
        }
    }

    /// As for a handle, but no address has the same ordinal. `null` is the null stream of device 0.
    pub(super) fn stream(&mut self, id: Handle) -> String {
        if id.0 == 0 { "null".to_owned() } else { self.opaque_text(&format!("stream {id}").into()) }
    }

    /// `#1` for the first pointer or handle.
    pub(super) fn opaque(&mut self, value: u64) -> String {
        self.opaque_text(&format!("{value:#x}").into())
    }

    /// A formatted value with each pointer or handle in it replaced. One with none in hex is replaced whole.
    pub(super) fn opaque_within(&mut self, value: &Name) -> Name {
        let text = value.to_text();
        let Some((before, addresses)) = text.split_once("0x") else { return self.opaque_text(value).into() };
        let mut replaced = before.to_owned();
        for part in addresses.split("0x") {
            let rest = part.trim_start_matches(|c: char| c.is_ascii_hexdigit());
            replaced += &self.opaque_text(&format!("0x{}", &part[..part.len() - rest.len()]).into());
            replaced += rest;
        }
        replaced.into()
    }

    /// Null means the same in every run.
    fn opaque_text(&mut self, value: &Name) -> String {
        if *value == "0x0" { "null".to_owned() } else { format!("#{}", self.opaque.of(value.clone())) }
    }
}
