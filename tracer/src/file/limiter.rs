//! Holds the tracer's context back during pauses, outside the selected ranges and outside the collection periods.
//!
//! A pause of the whole process closes the context, and costs nothing afterwards. Everything else is decided by the
//! context's filter as each call begins, so a period's edges are exact on any clock and need no timer.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::Duration;

use hsalab_formats::trace::{ChangeCause, EnablementChange, Limits};
use hsalab_formats::{self as formats, Nanos};
use wildmatch::WildMatch;

use super::notes::Notes;
use super::switches::Switches;
use super::{CollectionPeriod, Selection};
use crate::{Admission, Context, Marker, MarkerKind, RangeEdge, ThreadId, Threads};

#[derive(Debug)]
pub(super) struct Limiter {
    pub(super) context: OnceLock<Context>,
    notes: Arc<Notes>,
    ranges: Vec<RangeGlob>,
    periods: Vec<CollectionPeriod>,
    /// Set when the runtime first loads the tracer.
    limits: OnceLock<Limits>,
    state: RwLock<State>,
    /// Whether the switches record every thread, and whether they record none. Then the filter needs no lock.
    records_all: AtomicBool,
    records_none: AtomicBool,
    /// The time at which the runtime last started or stopped. While it is stopped, it may tell no time.
    earliest: AtomicU64,
    /// Whether the user had the tracer start paused, and the program has not resumed it.
    awaits_resume: AtomicBool,
    has_reached_window: AtomicBool,
    /// Until a window is reached, the last time that the filter was asked at.
    last_asked: AtomicU64,
}

#[derive(Debug, Default)]
struct State {
    switches: Switches,
    admission: Admission,
}

#[derive(Debug)]
struct RangeGlob {
    text: String,
    glob: WildMatch,
    has_matched: AtomicBool,
}

impl Limiter {
    pub(super) fn new(selection: &Selection, notes: Arc<Notes>) -> Self {
        let glob = |text: String| RangeGlob {
            glob: WildMatch::new_case_insensitive(&text),
            text,
            has_matched: false.into(),
        };
        Self {
            context: OnceLock::new(),
            notes,
            ranges: selection.marker_ranges.iter().map(ToString::to_string).map(glob).collect(),
            periods: selection.collection_periods.clone(),
            limits: OnceLock::new(),
            state: RwLock::default(),
            records_all: true.into(),
            records_none: false.into(),
            earliest: 0.into(),
            awaits_resume: selection.selected_regions.into(),
            has_reached_window: false.into(),
            last_asked: 0.into(),
        }
    }

    /// Must run whenever the runtime has started or stopped. The first time, it puts the user's limits in force.
    pub(super) fn note_runtime(&self) {
        let origin = self.now();
        self.earliest.store(origin.0, Ordering::Relaxed);
        let ranges = self.ranges.iter().map(|range| range.text.as_str().into()).collect();
        let limits = Limits::default()
            .origin(origin)
            .windows(CollectionPeriod::windows(&self.periods, origin))
            .ranges(ranges);
        if self.limits.set(limits.clone()).is_err() {
            return;
        }
        if !self.ranges.is_empty() || !self.periods.is_empty() {
            self.notes.add(limits);
            let needs_range = !self.ranges.is_empty();
            self.change(ChangeCause::Range, None, &|switches| {
                if needs_range {
                    switches.need_range();
                }
            });
        }
        if self.awaits_resume.load(Ordering::Relaxed) {
            self.pause(Threads::All);
        }
    }

    fn now(&self) -> Nanos {
        Nanos(crate::now().0.max(self.earliest.load(Ordering::Relaxed)))
    }

    pub(super) fn pause(&self, threads: Threads) {
        self.change(ChangeCause::Pause, Some(threads), &|switches| switches.set_paused(threads, true));
    }

    pub(super) fn resume(&self, threads: Threads) {
        self.awaits_resume.store(false, Ordering::Relaxed);
        self.change(ChangeCause::Resume, Some(threads), &|switches| switches.set_paused(threads, false));
    }

    pub(super) fn cross(&self, edge: RangeEdge, range: &Marker) {
        let (text, mut is_selected) = (String::from_utf8_lossy(&range.text), false);
        for selected in self.ranges.iter().filter(|selected| selected.glob.matches(text.trim())) {
            selected.has_matched.store(true, Ordering::Relaxed);
            is_selected = true;
        }
        if is_selected {
            let threads =
                if range.kind == MarkerKind::ThreadRange { Threads::One(range.thread) } else { Threads::All };
            self.change(ChangeCause::Range, None, &|switches| switches.cross(edge, threads));
        }
    }

    /// Applies a change and notes it. A pause or resume of `asked` is noted even if no range is open for it to affect.
    fn change(&self, cause: ChangeCause, asked: Option<Threads>, apply: &dyn Fn(&mut Switches)) {
        let mut state = self.state.write().unwrap_or_else(PoisonError::into_inner);
        let (time, before) = (self.now(), state.switches.clone());
        apply(&mut state.switches);
        self.enforce(&mut state);
        let (settled, by) = (self.now(), formats::ThreadId(hsalab_os::thread::id()));

        let mut changed = state.switches.changed_since(&before);
        let is_news = |asked: &Threads| before.is_paused(*asked) != state.switches.is_paused(*asked);
        if let Some(asked) = asked.filter(|asked| is_news(asked) && !changed.contains(asked)) {
            changed.insert(0, asked);
        }
        for threads in changed {
            let thread =
                if let Threads::One(thread) = threads { Some(formats::ThreadId(thread.0)) } else { None };
            let change = EnablementChange::default().time(time).settled(settled).by(by).cause(cause);
            self.notes.add(change.thread(thread).state(state.switches.state(threads)));
        }
        drop(state);
        self.notes.wait_for_room();
    }

    fn enforce(&self, state: &mut State) {
        let (is_alike, is_on) = (state.switches.treats_all_alike(), state.switches.records(Threads::All));
        self.records_all.store(is_alike && is_on, Ordering::SeqCst);
        self.records_none.store(is_alike && !is_on, Ordering::SeqCst);
        // Ranges may come too quickly for the routes to be changed at each.
        let admission = match is_on {
            _ if !is_alike || !self.ranges.is_empty() => Admission::Filtered,
            true if self.periods.is_empty() => Admission::All,
            true => Admission::Filtered,
            false => Admission::Nothing,
        };
        if std::mem::replace(&mut state.admission, admission) != admission {
            self.admit(admission);
        }
    }

    fn admit(&self, admission: Admission) {
        self.context.get().into_iter().for_each(|context| context.admit(admission));
    }

    /// The context's filter.
    pub(super) fn accepts(&self, thread: ThreadId) -> bool {
        let records_thread = || {
            self.state.read().unwrap_or_else(PoisonError::into_inner).switches.records(Threads::One(thread))
        };
        !self.records_none.load(Ordering::SeqCst)
            && (self.records_all.load(Ordering::SeqCst) || records_thread())
            && self.is_in_window()
    }

    fn is_in_window(&self) -> bool {
        let Some(limits) = self.limits.get().filter(|limits| !limits.windows.is_empty()) else { return true };
        let now = self.now();
        let next = limits.windows.iter().find_map(|window| window.next_from(now));
        if next.is_none() {
            self.admit(Admission::Nothing);
        }
        let is_inside = next.is_some_and(|window| window.start <= now);
        if !self.has_reached_window.load(Ordering::Relaxed) {
            self.has_reached_window.fetch_or(is_inside, Ordering::Relaxed);
            self.last_asked.store(now.0, Ordering::Relaxed);
        }
        is_inside
    }

    /// A sentence for each limit that has let nothing through. It takes no lock, which a killed thread may hold.
    pub(super) fn unused(&self) -> Vec<String> {
        let unmatched = self.ranges.iter().filter(|range| !range.has_matched.load(Ordering::Relaxed));
        let mut unused = Vec::from_iter(
            unmatched.map(|range| format!("--marker-range {:?} matched no range", range.text)),
        );
        if self.awaits_resume.load(Ordering::Relaxed) {
            unused.push("--selected-regions recorded nothing: roctxProfilerResume was never called".into());
        }
        if !self.periods.is_empty() && !self.has_reached_window.load(Ordering::Relaxed) {
            let origin = self.limits.get().map_or(0, |limits| limits.origin.0);
            let last = self.last_asked.load(Ordering::Relaxed).checked_sub(origin).map(Duration::from_nanos);
            let last = last
                .map(|last| format!(", though something did {last:?} after hsa_init"))
                .unwrap_or_default();
            unused.push(format!(
                "--collection-period recorded nothing: nothing to trace began in its time{last}"
            ));
        }
        unused
    }
}
