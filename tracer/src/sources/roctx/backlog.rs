//! What a program does through ROCTx before the runtime has loaded the tool, and its replay to the tool.
//!
//! The order matters: a pause or a range can decide whether a later marker is recorded.

use std::collections::BTreeMap;

use super::pending::{self, PendingMarker};
use crate::core::clock;
use crate::core::raw::Stamp;
use crate::core::route::Route;
use crate::core::thread::{self, Scope, ScopeKind};
use crate::sources::calls;
use crate::{CorrelationId, MarkerKind, Request, Timestamp};

/// A range that has not ended, or a mark that is about to.
pub(super) struct OpenRange {
    pub(super) pending: PendingMarker,
    pub(super) scope: Option<Scope>,
    /// Its step in the backlog, if it began before the tool was loaded.
    pub(super) step: u64,
}

enum Step {
    Begin(CorrelationId),
    End(CorrelationId),
    Request(Request),
}

#[derive(Default)]
pub(super) struct Backlog {
    steps: BTreeMap<u64, Step>,
    last_step: u64,
    /// The step at which the last marker began that the tool wants kept.
    last_wanted: u64,
    /// The markers that have ended.
    ended: Vec<PendingMarker>,
}

impl Backlog {
    fn add(&mut self, step: Step) -> u64 {
        self.last_step += 1;
        self.steps.insert(self.last_step, step);
        self.last_step
    }

    pub(super) fn ended(&self) -> &[PendingMarker] {
        &self.ended
    }

    /// Gives the step at which the marker begins.
    pub(super) fn begin(&mut self, id: CorrelationId) -> u64 {
        self.add(Step::Begin(id))
    }

    /// Notes that the tool wants the marker that has just begun.
    pub(super) fn want_latest(&mut self) {
        self.last_wanted = self.last_step;
    }

    /// Whether a marker that ends now is wanted, or may decide about one that is.
    pub(super) fn matters(&self, range: &OpenRange) -> bool {
        range.step <= self.last_wanted
    }

    pub(super) fn end(&mut self, range: OpenRange) {
        self.add(Step::End(range.pending.marker.id));
        self.ended.push(range.pending);
    }

    pub(super) fn forget(&mut self, range: &OpenRange) {
        self.steps.remove(&range.step);
    }

    /// Drops the requests that this one makes pointless, so a process that never loads the tool keeps few.
    pub(super) fn request(&mut self, request: Request) {
        let is_pointless =
            |_: &u64, step: &mut Step| matches!(step, Step::Request(old) if request.overrides(old));
        self.steps.extract_if(self.last_wanted.., is_pointless).for_each(drop);
        self.add(Step::Request(request));
    }

    /// Tells the tool of every step in order. Gives the markers that have ended, for delivery.
    ///
    /// `open` has each thread's pushed ranges from the outermost on. `is_kept` says which kinds the tool asked for.
    pub(super) fn replay(
        mut self,
        mut open: Vec<&mut OpenRange>,
        is_kept: &dyn Fn(MarkerKind) -> bool,
    ) -> Vec<PendingMarker> {
        let (convert, here) = (early_clock(), thread::with(thread::ThreadState::thread));
        let mut markers = BTreeMap::new();
        for pending in &mut self.ended {
            markers.insert(pending.marker.id, (pending, false));
        }
        for OpenRange { pending, scope, .. } in open.iter_mut().map(|range| &mut **range) {
            // Only its own thread could make it no parent, so it cannot be left out any longer.
            let is_parent_elsewhere = scope.is_some() && pending.marker.thread != here;
            markers.insert(pending.marker.id, (pending, is_parent_elsewhere));
        }
        // The parent that takes the place of each range that no context has wanted.
        let mut skipped = BTreeMap::new();
        for step in self.steps.into_values() {
            match step {
                Step::Request(request) => {
                    calls::CURRENT.get().into_iter().for_each(|calls| calls.handlers.tell_request(&request))
                }
                Step::Begin(id) => {
                    let Some((pending, is_parent_elsewhere)) = markers.get_mut(&id) else { continue };
                    let (kind, parent) = (pending.marker.kind, pending.marker.parent);
                    pending.marker.parent = parent.and_then(|id| skipped.get(&id).copied().unwrap_or(parent));
                    for stamp in [&mut pending.start, &mut pending.end] {
                        if let Stamp::Early(time) = stamp {
                            *time = convert(*time);
                        }
                    }
                    let route = match pending.announce() {
                        route if *is_parent_elsewhere => {
                            Route::new(pending::recorders(kind), route.listeners())
                        }
                        route if is_kept(kind) => route,
                        _ => Route::EMPTY,
                    };
                    pending.enter(route);
                    if !pending.is_traced() {
                        skipped.insert(id, pending.marker.parent);
                    }
                }
                Step::End(id) => markers.get(&id).into_iter().for_each(|(pending, _)| pending.exit()),
            }
        }
        open.retain(|range| range.scope.is_some() && range.pending.marker.thread == here);
        drop_untraced_scopes(open);
        self.ended
    }
}

/// Leaves only those of this thread's pushed ranges as parents that some context traces.
fn drop_untraced_scopes(mut pushed: Vec<&mut OpenRange>) {
    thread::with(|local| {
        pushed
            .iter_mut()
            .rev()
            .filter_map(|range| range.scope.take())
            .for_each(|scope| local.close_scope(scope));
        for OpenRange { pending, scope, .. } in pushed.into_iter().filter(|range| range.pending.is_traced()) {
            *scope = Some(local.scopes.open(ScopeKind::Range, pending.marker.id, pending.marker.parent));
        }
    });
}

/// Turns the host's times into those of the runtime that has just been attached. A clock that does not follow the
/// host's says nothing of the past, so all of that becomes the present moment.
fn early_clock() -> impl Fn(Timestamp) -> Timestamp {
    let (before, now) = (clock::host_time(), clock::now());
    let follows_host = (before..=clock::host_time()).contains(&now);
    move |time| if follows_host { time } else { now }
}
