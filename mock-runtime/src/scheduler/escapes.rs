//! Telling the user, and the ground truth, that the host's speed has had a say in the run.

use hsalab_formats::truth::{Escape, EscapeReason};
use hsalab_formats::{Name, ThreadId};

use super::host::Host;
use super::threads::{Role, Slot};
use super::{Mode, Phase, Scheduler};

pub(super) struct Escapes {
    firsts: Vec<First>,
    /// How many of them have been told. Those before `hsa_init` wait for it.
    reported: usize,
}

/// The first escape for a reason.
struct First {
    reason: EscapeReason,
    thread: Option<ThreadId>,
    who: String,
}

impl Escapes {
    pub(super) const fn new() -> Self {
        Self { firsts: Vec::new(), reported: 0 }
    }

    pub(super) fn has_any(&self) -> bool {
        !self.firsts.is_empty()
    }
}

impl<H: Host> Scheduler<H> {
    /// Notes that the calling thread has woken another. If it started unseen, the host has chosen the moment.
    pub(super) fn note_waker(&mut self) {
        let is_holder = self.host.slot().is_some_and(|me| self.state().baton.holder == Some(me));
        if self.state().phase == Phase::Running && !is_holder {
            match self.host.slot().filter(|&slot| self.threads().get(slot).is_some()) {
                Some(me) => self.note_if_unseen(me),
                None if self.host.all_threads().is_some_and(|all| all.contains(&self.host.thread())) => {
                    let me = self.claim();
                    self.note_if_unseen(me);
                }
                None => {}
            }
        }
    }

    pub(super) fn note_if_unseen(&mut self, slot: Slot) {
        if std::mem::take(&mut self.threads_mut()[slot].was_unseen) {
            self.note_escape(slot, EscapeReason::UnseenStart);
        }
    }

    /// Notes that the host's speed has had a say in the run.
    pub(super) fn note_escape(&mut self, slot: Slot, reason: EscapeReason) {
        self.forget_last_look();
        let state = self.state();
        if state.mode == Mode::Seeded
            && state.phase == Phase::Running
            && state.escapes.firsts.iter().all(|earlier| earlier.reason != reason)
        {
            let escape = First { reason, thread: self.threads()[slot].id, who: self.describe_thread(slot) };
            self.state_mut().escapes.firsts.push(escape);
            self.report_escapes();
        }
    }

    /// Records the escapes that are new, and says the first of the process.
    pub(super) fn report_escapes(&mut self) {
        let Some(model) = &self.state().model else { return };
        let (truth, escapes) = (&model.process.truth, &self.state().escapes);
        for (index, First { reason, thread, who }) in escapes.firsts.iter().enumerate().skip(escapes.reported)
        {
            let message = format!("{who} {}", explain(*reason));
            if index == 0 {
                truth.say(format_args!("this run may not replay: {message}"));
            }
            let escape = Escape::default().time(truth.now()).reason(*reason).thread(*thread);
            truth.record(|| escape.message(message.as_str().into()));
        }
        self.state_mut().escapes.reported = escapes.firsts.len();
    }

    /// Threads inherit their creator's name, so each also gets its number.
    pub(super) fn describe_thread(&self, slot: Slot) -> String {
        let thread = &self.threads()[slot];
        match (thread.role, thread.id.map_or(Some(Vec::new()), |id| self.host.thread_name(id))) {
            (Role::Handlers, _) => "an async handler".to_owned(),
            (_, None) => "the main thread".to_owned(),
            (Role::Tool, Some(name)) => format!("a tool's thread ({})", Name::from(&name[..])),
            (Role::Application, Some(name)) => {
                format!("thread {} ({})", thread.number, Name::from(&name[..]))
            }
        }
    }
}

fn explain(reason: EscapeReason) -> &'static str {
    match reason {
        EscapeReason::Computed => {
            "computed for long with no HSA call, so the rest of the program went on beside it"
        }
        EscapeReason::Blocked => {
            "blocked where the mock cannot see, such as in I/O, so the rest of the program went on without it"
        }
        EscapeReason::UnseenStart => {
            "started before the runtime was loaded, or by a way that the mock does not see"
        }
        EscapeReason::OtherProcess => "was woken by another process",
        EscapeReason::SharedMemory => "uses a signal or GPU memory that another process can change",
        _ => {
            "read the clock in a loop while something outside the scheduler could act, so it got the host's time"
        }
    }
}
