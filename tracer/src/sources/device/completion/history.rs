//! What is remembered of each of the program's completion signals, until it is destroyed.

use rustc_hash::FxHashMap;

use crate::abi::sys::hsa_signal_t;
use crate::sources::device::signals::{Engine, Signals, Ticks};

#[derive(Default)]
pub(super) struct History(FxHashMap<hsa_signal_t, Entry>);

#[derive(Default)]
struct Entry {
    /// Whether work that we do not follow may still be in flight with the signal.
    has_unwatched_work: bool,
    recorded: Option<Recorded>,
}

/// The times of the last work to finish on a signal. The runtime cannot give them again: it may have seen only a
/// proxy, and converting the same ticks twice may give different times.
#[derive(Clone, Copy)]
struct Recorded {
    engine: Engine,
    ticks: Ticks,
    /// The signal's end stamp then. Another stamp shows that work which we never saw has used the signal since.
    stamp: u64,
}

impl History {
    #[inline]
    pub(super) fn knows(&self, signal: hsa_signal_t) -> bool {
        self.0.contains_key(&signal)
    }

    #[inline]
    pub(super) fn has_unwatched_work(&self, signal: hsa_signal_t) -> bool {
        self.0.get(&signal).is_some_and(|entry| entry.has_unwatched_work)
    }

    /// Notes that the signal goes to work that we follow, and that nothing else is in flight with it.
    #[inline]
    pub(super) fn begin_loan(&mut self, signal: hsa_signal_t) {
        self.0.insert(signal, Entry::default());
    }

    /// Notes that the signal goes to work that we do not follow, whose times only the runtime will know.
    #[inline]
    pub(super) fn begin_unwatched(&mut self, signal: hsa_signal_t) {
        self.0.insert(signal, Entry { has_unwatched_work: true, recorded: None });
    }

    pub(super) fn begin_relayed(&mut self, signal: hsa_signal_t) {
        self.0.entry(signal).or_default();
    }

    /// Keeps the times of work that has finished, and says whether it is the last on its signal to have done so.
    #[inline]
    pub(super) fn finish(&mut self, signal: hsa_signal_t, engine: Engine, ticks: Ticks) -> bool {
        let Some(Entry { recorded, .. }) = self.0.get_mut(&signal) else { return false };
        let is_last = recorded.is_none_or(|earlier| earlier.ticks[1] <= ticks[1]);
        if is_last {
            *recorded = Some(Recorded { engine, ticks, stamp: 0 });
        }
        is_last
    }

    /// Notes that the signal's present stamp is known, and does not outdate the times that are kept.
    #[inline]
    pub(super) fn accept_stamp(&mut self, signal: hsa_signal_t, signals: &impl Signals) {
        if let Some(Entry { recorded: Some(recorded), .. }) = self.0.get_mut(&signal) {
            recorded.stamp = signals.stamps(signal)[1];
        }
    }

    pub(super) fn times(&self, signal: hsa_signal_t, signals: &impl Signals) -> Option<(Engine, Ticks)> {
        let Recorded { engine, ticks, stamp } = self.0.get(&signal)?.recorded?;
        (signals.stamps(signal)[1] == stamp).then_some((engine, ticks))
    }

    pub(super) fn forget(&mut self, signal: hsa_signal_t) {
        self.0.remove(&signal);
    }
}
