//! Moving the virtual clock, and performing the effects of its events.

use hsalab_mock_model::{Effect, HostMemory, Nanos, Result, SignalId};

use super::host::{Host, Wakeup};
use super::limits::LONGEST_JUMP;
use super::{Cause, Scheduler, State};

impl<M: HostMemory> State<M> {
    /// Whether the clock can go to `time` with no event to run, and no thread's turn to wait for.
    #[inline]
    pub(crate) fn is_quiet_until(&self, time: Nanos) -> bool {
        !self.turns.any() && self.model.next_event().is_none_or(|next| next > time)
    }

    /// The quick form of [`Scheduler::spend`], for when nothing happens in the time. Gives the time to publish, or `None`
    /// if it has done nothing.
    #[inline]
    pub(crate) fn spend_quietly(&mut self, calls: u64) -> Option<Nanos> {
        let time = self.model.now() + self.model.call_cost() * calls;
        (self.is_quiet_until(time) && !self.follows_host).then(|| {
            self.model.idle_until(time);
            time
        })
    }
}

impl<H: Host> Scheduler<H> {
    /// Lets the time of some calls pass, with all that happens in it. On the host's clock it has passed.
    pub(crate) fn spend(&mut self, calls: u64) -> Result {
        self.advance_to(self.now() + self.call_cost() * calls)
    }

    /// Jumps to the next event's time and runs everything due then. Gives the number of events.
    pub(crate) fn jump(&mut self) -> Result<u64> {
        if self.follows_host() {
            self.await_event(LONGEST_JUMP)?;
            return Ok(self.catch_up());
        }
        self.await_turns()?;
        self.retry_kernels()?;
        self.next_event().map_or(Ok(0), |time| self.run_events_until(time))
    }

    /// Runs the events up to `time`. The host's clock cannot be moved, so there it runs those that are due.
    pub(super) fn advance_to(&mut self, time: Nanos) -> Result {
        if self.follows_host() {
            self.catch_up();
            return Ok(());
        }
        self.await_turns()?;
        self.run_events_until(time)?;
        self.move_clock(time);
        Ok(())
    }

    #[inline]
    fn run_events_until(&mut self, time: Nanos) -> Result<u64> {
        let mut events = 0;
        while let Some(next) = self.next_event().filter(|&next| next <= time) {
            self.run_event_at(next);
            self.await_listener()?;
            self.await_turns()?;
            events += 1;
        }
        Ok(events)
    }

    /// Runs the next event, which is due at `time`.
    pub(super) fn run_event_at(&mut self, time: Nanos) {
        // Whoever sees the event's result must also see its time.
        self.host.publish_time(time);
        if !self.kernel_outlasts_event(time) {
            self.run_event();
        }
        self.perform_effects(Cause::Device);
    }

    /// Moves the clock towards `time`, but never past an event.
    #[inline]
    fn move_clock(&mut self, time: Nanos) {
        let model = &mut **self;
        model.idle_until(time);
        let now = model.now();
        self.host.publish_time(now);
    }

    /// Lets whatever waits for a signal see its new value.
    pub(crate) fn announce_signal(&mut self, signal: SignalId, cause: Cause) {
        self.signal_changed(signal);
        self.perform_effects(cause);
    }

    /// Wakes whoever has something to do. It must follow every operation that can give the model an effect or an event.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn perform_effects(&mut self, cause: Cause) {
        let state = self.state_mut();
        let concerns_nobody = !state.model.may_have_effects()
            && !state.waits.has_idle_active_waiter()
            && state.watchdog.is_watching()
            && !state.follows_host;
        if concerns_nobody {
            state.waits.note_next_event(state.model.next_event());
        } else {
            self.wake_threads(cause);
        }
    }

    fn wake_threads(&mut self, cause: Cause) {
        while let Some(effect) = self.next_effect() {
            match effect {
                Effect::Wake(watch, values) => self.wake_waiter(watch, values, cause),
                Effect::CallBack(handler) => self.queue_handler(handler),
                Effect::Notify(notice) => {
                    self.host
                        .act_on(notice)
                        .into_iter()
                        .for_each(|handler| self.queue_handler(handler.into()));
                }
            }
        }
        let next_event = self.next_event();
        if self.state_mut().waits.note_next_event(next_event) {
            self.host.notify(Wakeup::Waiters);
        }
        match next_event {
            Some(time) if self.follows_host() => self.alert_pacer(time),
            Some(_) => self.alert_watchdog(),
            None => {}
        }
    }

    /// Looks for what the program did with no call, and tells whether any waiter or device can go on.
    pub(super) fn look_for_changes(&mut self) -> bool {
        let outlook = |state: &State<H::Memory>| (state.model.next_event(), state.waits.satisfied_count());
        let (before, site, process) = (outlook(self.state()), self.host.site(), self.process.clone());
        self.find_unannounced_changes(&process.caller(site));
        // No call may be about to return.
        self.host.end_if_failed();
        self.perform_effects(Cause::Application);
        before != outlook(self.state())
    }
}
