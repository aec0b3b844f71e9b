//! Moving the clock: running events, performing their effects, and ending timeouts.

use hsalab_mock_model::{Effect, HostMemory, Model, Nanos, Result, SignalId};

use super::host::Host;
use super::priorities::Rank;
use super::threads::{Role, Status, Woken};
use super::{Mode, Scheduler, State};

impl<M: HostMemory> State<M> {
    #[inline]
    pub(crate) fn now(&self) -> Nanos {
        self.model.as_ref().map_or(self.time_without_model, Model::now)
    }

    /// Whether an event is due at the present time, or an urgent thread is ready.
    #[inline]
    pub(crate) fn is_unsettled(&self) -> bool {
        self.model.as_ref().is_some_and(|it| {
            it.now() >= self.horizon || it.next_event().is_some_and(|next| next <= it.now())
        })
    }

    /// Whether no thread but the holder could run, and no device has anything to do.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.model
            .as_ref()
            .is_some_and(|model| model.next_event().is_none() && !model.kernels.any_is_suspended())
            && self.threads.is_none_waiting_to_run()
    }

    /// The quick form of [`Scheduler::spend`], for when nothing happens in the time. Gives the time to publish, or `None`
    /// if it has done nothing.
    #[inline]
    pub(crate) fn spend_quietly(&mut self, calls: u64) -> Option<Nanos> {
        let model = self.model.as_mut()?;
        let time = model.now() + model.call_cost() * calls;
        (time < self.horizon && model.next_event().is_none_or(|next| next > time)).then(|| {
            model.idle_until(time);
            time
        })
    }
}

impl<H: Host> Scheduler<H> {
    #[inline]
    pub(crate) fn now(&self) -> Nanos {
        self.state().now()
    }

    #[inline]
    pub(crate) fn next_event(&self) -> Option<Nanos> {
        self.state().model.as_ref()?.next_event()
    }

    /// When the next event or timeout is due.
    #[inline]
    pub(super) fn next_due(&self) -> Option<Nanos> {
        self.next_event().into_iter().chain(self.threads().next_timeout().map(|(time, _)| time)).min()
    }

    /// Lets the time of some calls pass, with all that happens in it. On the host's clock it has passed.
    pub(crate) fn spend(&mut self, calls: u64) -> Result {
        self.advance_to(self.now() + self.call_cost() * calls);
        self.host.check_alive()
    }

    /// Jumps to the next event, runs everything due then, and tells whether there was one.
    pub(crate) fn jump(&mut self) -> Result<bool> {
        self.retry_kernels();
        let next = self.next_event();
        if let Some(time) = next.filter(|_| self.mode() == Mode::HostClock) {
            self.host.pause((time - self.host.boot_time()).into());
        }
        self.advance_to(next.unwrap_or(self.now()));
        self.host.check_alive().map(|()| next.is_some())
    }

    /// Moves the clock to `time`. An urgent thread that an event wakes runs before the next event.
    pub(super) fn advance_to(&mut self, time: Nanos) {
        if self.mode() == Mode::HostClock {
            self.catch_up();
            return;
        }
        loop {
            if self.threads().best_ready().is_some_and(|(rank, _)| rank.is_urgent()) {
                let me = self.claim();
                self.give_way_to(me, Rank::is_urgent);
            }
            match self.next_due().filter(|&next| next <= time) {
                Some(next) => self.run_next(next),
                None => break,
            }
        }
        self.move_clock(time);
        self.fill_vacancy();
    }

    /// On the host's clock, runs what is due, so that no work is submitted in the past.
    #[inline]
    pub(crate) fn keep_pace(&mut self) {
        if self.mode() == Mode::HostClock {
            self.catch_up();
        }
    }

    /// Runs everything that is due by the host's clock, and tells whether there was anything.
    pub(super) fn catch_up(&mut self) -> bool {
        let (now, mut has_run) = (self.host.boot_time(), false);
        while let Some(next) = self.next_due().filter(|&next| next <= now) {
            self.run_next(next);
            has_run = true;
        }
        self.move_clock(now);
        has_run
    }

    /// Does the next thing that may make a thread ready, while none is. Tells whether there was one.
    pub(super) fn pass_time(&mut self) -> bool {
        if self.mode() == Mode::HostClock {
            return self.catch_up() || self.drive_kernels();
        }
        if let Some(time) = self.next_event().filter(|&time| time <= self.now()) {
            self.run_next(time);
            return true;
        }
        if std::mem::take(&mut self.state_mut().baton.has_news) && self.threads().is_any_looping() {
            self.release_loops();
            return true;
        }
        self.retry_kernels();
        if self.threads().best_ready().is_some() {
            return true;
        }
        if let Some(time) = self.next_event().and(self.next_due()) {
            self.run_next(time);
            return true;
        }
        if self.threads().looping().any(|(_, it)| it.status() == Status::Polling && it.role != Role::Tool) {
            self.release_polls();
            return true;
        }
        if self.finish_kernels() || self.look_for_changes() {
            return true;
        }
        match self.threads().next_timeout() {
            Some((time, _)) if self.may_skip(time - self.now()) => self.run_next(time),
            _ => return self.look_at_objects(),
        }
        true
    }

    /// Runs the event or ends the timeouts that are due next, at `time`. Of the two, the event comes first.
    pub(super) fn run_next(&mut self, time: Nanos) {
        self.state_mut().kernel_time = Nanos(0);
        if self.next_event() == Some(time) {
            // Whoever sees the event's result must also see its time.
            self.host.publish_time(time);
            if !self.kernel_outlasts_event(time) {
                self.run_event();
            }
            self.state_mut().progress += 1;
            self.wake_threads();
        } else {
            self.move_clock(time);
            while let Some((_, slot)) = self.threads().next_timeout().filter(|&(due, _)| due <= time) {
                self.resume(slot, Woken::TimedOut);
            }
        }
        if self.threads().is_any_looping() {
            self.release_loops();
        }
    }

    /// Moves the clock towards `time`, but never past an event.
    #[inline]
    pub(crate) fn move_clock(&mut self, time: Nanos) {
        let state = self.state_mut();
        match &mut state.model {
            Some(model) => model.idle_until(time),
            None => state.time_without_model = state.time_without_model.max(time),
        }
        self.host.publish_time(self.now());
    }

    /// Lets whatever waits for a signal see its new value.
    pub(crate) fn announce_signal(&mut self, signal: SignalId) {
        self.signal_changed(signal);
        self.perform_effects();
    }

    /// Wakes whoever has something to do. It must follow every operation that can give the model an effect or an event.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn perform_effects(&mut self) {
        self.wake_threads();
        if self.state().baton.holder.is_none() {
            self.note_work_of_a_free_thread();
        }
    }

    #[inline(never)]
    fn note_work_of_a_free_thread(&mut self) {
        match self.mode() {
            Mode::HostClock => self.host.alert_watchdog(),
            _ if self.threads().best_ready().is_some() => self.fill_vacancy(),
            _ => {}
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn wake_threads(&mut self) {
        if self.may_have_effects() {
            self.take_effects();
        }
    }

    #[inline(never)]
    fn take_effects(&mut self) {
        while let Some(effect) = self.next_effect() {
            match effect {
                Effect::Wake(watch, values) => self.wake_waiter(watch, values),
                Effect::CallBack(handler) => self.queue_handler(handler),
                Effect::Notify(notice) => {
                    H::act_on(self, notice).into_iter().for_each(|handler| self.queue_handler(handler.into()))
                }
            }
        }
    }

    /// Looks for what the program did with no call, and tells whether any waiter or device can go on.
    pub(super) fn look_for_changes(&mut self) -> bool {
        let (before, site) = ((self.next_event(), self.state().waits.satisfied), self.host.site());
        let Some(model) = &mut self.state_mut().model else { return false };
        let process = model.process.clone();
        model.find_unannounced_changes(&process.caller(site));
        // No call may be about to return.
        self.host.end_if_failed();
        self.wake_threads();
        before != (self.next_event(), self.state().waits.satisfied)
    }
}
