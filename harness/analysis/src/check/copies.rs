//! Matches a trace's copies with those that really ran.
//!
//! Unlike a packet, a copy has no queue and index that both files share. Copies are paired by thread and times, and those that
//! are left over by size.

use std::collections::BTreeMap;

use hsalab_formats::trace::{Activity, AgentKind, Direction, Record};
use hsalab_formats::truth::{self, CopyExecuted, CopyId, CopySubmitted};
use hsalab_formats::{Error, NodeId, Span, ThreadId, short_sort};

use super::causes::Causes;
use super::file::{CommonFields, TraceFile};
use super::join::{Sorter, least};
use super::work::{Comparison, Fact};
use super::{Rule, Verdict};

/// How many unpaired copies are held in the hope of pairing them by size.
const MAX_LEFT_OVER: usize = 1000;

/// A copy that never finished has the default span.
type Key = (ThreadId, Span);
/// When a copy ran, how long the call lasted that submitted it, and the submission.
type TrueCopy = (Option<Span>, (Span, CopySubmitted));

#[derive(Default)]
pub(super) struct Copies {
    traced: Sorter<Key, Record>,
    real: Sorter<Key, TrueCopy>,
    in_flight: BTreeMap<CopyId, (ThreadId, (Span, CopySubmitted))>,
    /// The copies whose calls have not ended, with the times of those that have run already.
    announced: BTreeMap<CopyId, Option<Span>>,
}

impl Copies {
    pub(super) fn traced(&mut self, thread: ThreadId, span: Span, record: &Record) -> Result<(), Error> {
        self.traced.push((thread, span), record)
    }

    /// Notes a copy that will be [submitted](Self::submitted) once its call has ended.
    pub(super) fn announce(&mut self, copy: &CopySubmitted) {
        self.announced.extend(copy.call.map(|_| (copy.id, None)));
    }

    pub(super) fn submitted(&mut self, during: Span, copy: CopySubmitted) -> Result<(), Error> {
        let Some(call) = copy.call else { return Ok(()) };
        match self.announced.remove(&copy.id).flatten() {
            Some(ran) => self.real.push((call.thread, ran), &(Some(ran), (during, copy)))?,
            None => _ = self.in_flight.insert(copy.id, (call.thread, (during, copy))),
        }
        Ok(())
    }

    pub(super) fn executed(&mut self, CopyExecuted { id, span, .. }: CopyExecuted) -> Result<(), Error> {
        if let Some(ran) = self.announced.get_mut(&id) {
            *ran = Some(span);
        }
        self.in_flight
            .remove(&id)
            .map_or(Ok(()), |(thread, copy)| self.real.push((thread, span), &(Some(span), copy)))
    }

    pub(super) fn check(
        mut self,
        file: &TraceFile,
        causes: &mut Causes,
        verdict: &mut Verdict,
    ) -> Result<(), Error> {
        for (thread, copy) in self.in_flight.into_values() {
            self.real.push((thread, Span::default()), &(None, copy))?;
        }
        let (mut traced, mut real) = (self.traced.sorted()?, self.real.sorted()?);
        let mut pairing = Pairing { file, causes, verdict };
        let (mut left_records, mut left_copies) = (Vec::new(), Vec::new());
        while let Some(key) = least([traced.key(), real.key()]) {
            let mut records =
                std::iter::from_fn(|| traced.next_at(key).transpose()).collect::<Result<Vec<_>, _>>()?;
            let mut copies =
                std::iter::from_fn(|| real.next_at(key).transpose()).collect::<Result<Vec<_>, _>>()?;
            // Where times tie, both sides go in the order of submission. A repeat is reported with the ids.
            let id = |record: &Record| CommonFields::of(record).map(|lineage| lineage.id);
            short_sort::by_key(&mut records, id);
            records.dedup_by_key(|record| id(record));
            short_sort::by_key(&mut copies, |(_, (_, copy))| copy.id);
            let paired = records.len().min(copies.len());
            for (record, copy) in records.drain(..paired).zip(copies.drain(..paired)) {
                pairing.compare(&record, &copy)?;
            }
            left_records.append(&mut records);
            left_copies.extend(copies.into_iter().filter(|copy| fact(copy).may_be_recorded(file)));
            if left_records.len() + left_copies.len() >= MAX_LEFT_OVER {
                pairing.settle(&mut left_records, &mut left_copies)?;
            }
        }
        pairing.settle(&mut left_records, &mut left_copies)
    }
}

fn fact((ran, (during, copy)): &TrueCopy) -> Fact {
    Fact { activity: Activity::Copy, submitted: copy.time, call: copy.call, during: *during, ran: *ran }
}

fn bytes(record: &Record) -> Option<u64> {
    match record {
        Record::Copy(copy) => Some(copy.bytes),
        Record::Unfinished(unfinished) => unfinished.bytes,
        _ => None,
    }
}

struct Pairing<'a> {
    file: &'a TraceFile,
    causes: &'a mut Causes,
    verdict: &'a mut Verdict,
}

impl Pairing<'_> {
    fn settle(&mut self, records: &mut Vec<Record>, copies: &mut Vec<TrueCopy>) -> Result<(), Error> {
        // Copies that lack times may end in any order, but both sides know the order of their submission.
        short_sort::by_key(records, |record| {
            CommonFields::of(record).map(|lineage| (lineage.thread, lineage.id))
        });
        short_sort::by_key(copies, |(_, (_, copy))| (copy.call.map(|call| call.thread), copy.id));
        for record in records.drain(..) {
            match copies.iter().position(|(_, (_, copy))| Some(copy.bytes) == bytes(&record)) {
                Some(position) => self.compare(&record, &copies.remove(position))?,
                None => Comparison { record: &record, file: self.file, verdict: self.verdict }.invented(),
            }
        }
        for copy in copies.drain(..) {
            let CopySubmitted { bytes, source, destination, time, .. } = copy.1.1;
            fact(&copy).unrecorded(self.file, self.verdict, || {
                format!("copy of {bytes} bytes (node {source} to node {destination}, submitted at {time} ns)")
            });
        }
        Ok(())
    }

    fn compare(&mut self, record: &Record, real: &TrueCopy) -> Result<(), Error> {
        let (_, (_, submitted)) = real;
        let direction = Direction::between(self.kind(submitted.source), self.kind(submitted.destination));
        let mut comparison = Comparison { record, file: self.file, verdict: self.verdict };
        comparison.with(&fact(real));
        comparison.detail("size", &bytes(record).unwrap_or(submitted.bytes), &submitted.bytes);
        if let Record::Copy(copy) = record {
            if copy.direction != direction {
                comparison.note(Rule::WrongName, format!("was really {direction}"));
            }
            comparison.agent("source node", copy.source, submitted.source);
            comparison.agent("destination node", copy.destination, submitted.destination);
        }
        self.causes.attribute(record, submitted.call, submitted.time)
    }

    fn kind(&self, node: NodeId) -> AgentKind {
        match self.file.truth.as_ref().and_then(|truth| truth.catalogue.agent(node)).map(|agent| agent.kind) {
            Some(truth::AgentKind::Cpu) => AgentKind::Cpu,
            Some(truth::AgentKind::Gpu) => AgentKind::Gpu,
            _ => AgentKind::Unknown,
        }
    }
}
