//! The program sees what it would without a tool: statuses, signal values, data and times.

use std::collections::{BTreeMap, VecDeque};
use std::iter;

use hsalab_abi::sys::hsa_status_t;
use hsalab_formats::{Span, ThreadId};

use super::FinishedRun;
use crate::conform::check::{Check, Finding};
use crate::conform::ground_truth::WAIT;
use crate::conform::work::{Class, Work};
use crate::scenario::SignalId;
use crate::scenario::report::{Actor, Event, Fact, Observation};

/// For each signal, the work that has been given it so far.
type Producers<'a> = BTreeMap<SignalId, Vec<&'a Work>>;

impl FinishedRun<'_> {
    pub(super) fn changed_observation(&self) -> Option<Finding> {
        let report = self.outcome.report();
        let seen = report.observations();
        self.baseline.observations().into_iter().find_map(|(actor, expected)| {
            let seen = seen.get(&actor).map_or(&[][..], Vec::as_slice);
            match iter::zip(seen, &expected).find(|(seen, expected)| seen != expected) {
                Some((seen, expected)) => Some(difference(seen, expected)),
                // The driver gives up on wrong data instead of observing it.
                None => match (actor, expected.get(seen.len())?) {
                    (Actor::Main, Observation::Data(..)) => Some(Check::Data.failed(report.failure()?)),
                    _ => None,
                },
            }
        })
    }

    /// Finds a wait for 0 that came back before the signal's work had ended.
    pub(super) fn early_waking(&self) -> Option<Finding> {
        // For each thread: how many waits it has begun, and whether its latest call is one.
        let mut threads = BTreeMap::<u32, (usize, bool)>::new();
        self.find_in_report(|event, producers| {
            let (waits, is_waiting) = threads.entry(event.thread).or_default();
            match event.fact {
                Fact::Calling(function) => {
                    *is_waiting = function == WAIT.into();
                    *waits += usize::from(*is_waiting);
                    None
                }
                Fact::Observed(Observation::Value(signal, 0)) if *is_waiting => {
                    let woken = *self.ground_truth.wakings.get(&ThreadId(event.thread))?.get(*waits - 1)?;
                    let was_pending = |work: &&&Work| match work.span() {
                        Some(span) => span.end > woken,
                        None => work.class() == Class::Copy || self.ground_truth.cut_work_short,
                    };
                    let work = producers.get(&signal)?.iter().find(was_pending)?;
                    Some(Check::SignalValue.failed(format!("{signal} fell to 0 before {work} had ended")))
                }
                _ => None,
            }
        })
    }

    pub(super) fn wrong_times(&self) -> Option<Finding> {
        self.find_in_report(|event, producers| {
            let Fact::Times { signal, start, end } = event.fact else { return None };
            let work = producers.get(&signal)?.last()?;
            let real = work.span().filter(|&real| real != Span::new(start, end))?;
            Some(Check::Times.failed(format!(
                "the program read {start} to {end} from {signal}, but {work} ran from {} to {}",
                real.start, real.end
            )))
        })
    }

    /// Goes through the driver's report, which knows signals, beside the ground truth, which knows times.
    fn find_in_report(&self, mut look: impl FnMut(&Event, &Producers) -> Option<Finding>) -> Option<Finding> {
        // By queue and index, or by nothing for copies. The same come again after a re-init.
        let mut unclaimed = BTreeMap::<_, VecDeque<_>>::new();
        for work in &self.ground_truth.work {
            unclaimed
                .entry(work.packet().map(|packet| (packet.queue.0, packet.index)))
                .or_default()
                .push_back(work);
        }
        let mut producers = Producers::new();
        self.outcome.report().events.iter().find_map(|event| {
            let mut claim = |key, done: Option<SignalId>| {
                if let Some((work, done)) = unclaimed.get_mut(&key).and_then(VecDeque::pop_front).zip(done) {
                    producers.entry(done).or_default().push(work);
                }
            };
            match &event.fact {
                Fact::Submitting { id, first, packets, .. } => {
                    iter::zip(*first.., packets)
                        .for_each(|(index, packet)| claim(Some((*id, index)), packet.done));
                }
                Fact::Copying { done, .. } => claim(None, Some(*done)),
                _ => {}
            }
            look(event, &producers)
        })
    }
}

fn difference(seen: &Observation, expected: &Observation) -> Finding {
    match (seen, expected) {
        (Observation::Value(signal, seen), Observation::Value(_, expected)) => Check::SignalValue
            .failed(format!("the program found {seen} in {signal}, and without the tool {expected}")),
        (Observation::Status(function, seen), Observation::Status(same, expected)) if function == same => {
            let is_for_times = function.to_string().starts_with("hsa_amd_profiling_get_");
            let check = if is_for_times { Check::Times } else { Check::Data };
            let [seen, expected] = [*seen, *expected].map(hsa_status_t);
            check.failed(format!("{function} returned {seen}, and without the tool {expected}")).because(function)
        }
        (Observation::WriteIndexLag(queue, lag), Observation::WriteIndexLag(..)) => Check::Data
            .failed(format!("the program read a write index from {queue} that lacks {lag} of the slots that it had reserved")),
        _ => Check::Data.failed(format!("the program saw {seen:?}, and without the tool {expected:?}")),
    }
}
