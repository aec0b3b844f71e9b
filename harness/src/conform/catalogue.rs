//! The scenarios, by name. Each stands for a way in which tracers have failed in the field.

use std::time::Duration;

use super::programs;
use crate::Fault;
use crate::scenario::Scenario;

/// A scenario of the catalogue.
#[derive(Debug)]
pub struct Entry {
    name: &'static str,
    purpose: &'static str,
    pub(super) program: Program,
    /// What the mock makes go wrong meanwhile.
    pub(super) fault: Option<Fault>,
    /// A tool may leave its queue alone, since an intercept queue cannot serve it.
    may_go_untraced: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Program {
    Fixed(fn() -> Scenario),
    /// Played for two numbers of rounds, to see what grows with them.
    Rounds(fn(u64) -> Scenario),
    /// One of the user's, with its arguments.
    Command(&'static [String]),
}

impl Entry {
    /// Every scenario, the simplest first.
    pub fn all() -> &'static [Self] {
        CATALOGUE
    }

    /// The stable name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What the program does, in a line.
    pub fn purpose(&self) -> &'static str {
        self.purpose
    }

    /// An entry for one of the user's programs. Summaries name entries for good, so its few bytes are never freed.
    pub(super) fn of_command(name: String, command: &str, words: Vec<String>) -> &'static Self {
        let (name, purpose) = (name.leak(), command.to_owned().leak());
        let program = Program::Command(words.leak());
        Box::leak(Box::new(Self { name, purpose, program, fault: None, may_go_untraced: false }))
    }

    pub(super) fn is_command(&self) -> bool {
        matches!(self.program, Program::Command(_))
    }

    /// Whether the program ends with work that may or may not run.
    pub(super) fn abandons_work(&self) -> bool {
        matches!(self.fault, Some(Fault::CompleteAtExit {}))
    }

    /// Whether a tool must have recorded all of the program's work.
    pub(super) fn owes_records(&self) -> bool {
        !self.abandons_work() && !self.may_go_untraced
    }

    const fn new(name: &'static str, program: fn() -> Scenario, purpose: &'static str) -> Self {
        Self { name, purpose, program: Program::Fixed(program), fault: None, may_go_untraced: false }
    }

    const fn rounds(name: &'static str, program: fn(u64) -> Scenario, purpose: &'static str) -> Self {
        Self { name, purpose, program: Program::Rounds(program), fault: None, may_go_untraced: false }
    }

    const fn faulty(
        name: &'static str,
        program: fn() -> Scenario,
        fault: Fault,
        purpose: &'static str,
    ) -> Self {
        Self { name, purpose, program: Program::Fixed(program), fault: Some(fault), may_go_untraced: false }
    }
}

const LATE: Duration = Duration::from_micros(200);

static CATALOGUE: &[Entry] = &[
    Entry::new("calls", programs::calls, "Queries, a failing call, nested calls, signals and allocations"),
    Entry::new("dispatch", programs::dispatch, "Dispatches with and without a signal, one for each doorbell"),
    Entry::new("copies", programs::copies, "A chain of dependent copies in every direction"),
    Entry::new("barriers", programs::barriers, "Two queues and a copy that wait for each other"),
    Entry::new("batch", programs::batch, "64 dispatches on one doorbell, with a signal on the last only"),
    Entry::new("wrapped-ring", programs::wrapped_ring, "A batch that crosses the ring's end"),
    Entry::new("large-batch", programs::large_batch, "300 dispatches on one doorbell, across the ring's end"),
    Entry::faulty(
        "full-ring",
        programs::full_ring,
        Fault::LateReadIndex { delay: LATE },
        "Batches that fill the ring, so that whatever a tool adds exceeds it",
    ),
    Entry::new("run-ahead", programs::run_ahead, "Two rings of dispatches behind a held barrier"),
    Entry::new("reverse-waits", programs::reverse_waits, "Eight queues whose work ends in reverse order"),
    Entry::new("shared-signal", programs::shared_by_copies, "Three copies count one signal down"),
    Entry::new(
        "shared-dispatch-signal",
        programs::shared_by_dispatches,
        "Dispatches do the same, also across queues",
    ),
    Entry::new("own-times", programs::own_times, "The program reads a copy's and its dispatches' times"),
    Entry::faulty(
        "late-handlers",
        programs::handlers,
        Fault::LateHandlers { delay: LATE },
        "The program has a handler, and all handlers run late",
    ),
    Entry::new("producers", programs::producers, "Four threads submit to one queue"),
    Entry::new("crowded-ring", programs::crowded_ring, "Four threads keep one ring full"),
    Entry::new("swapped-index", programs::swapped_index, "Threads reserve slots by compare-and-swap"),
    Entry::new("stored-index", programs::stored_index, "A lone producer loads and stores the write index"),
    Entry::new("read-back-index", programs::read_back_index, "The program reads its write index back"),
    Entry::new("out-of-order", programs::out_of_order, "Packets are published and rung for last to first"),
    Entry {
        name: "cooperative",
        purpose: "Dispatches on a cooperative queue, whose times the program reads",
        program: Program::Fixed(programs::cooperative),
        fault: None,
        may_go_untraced: true,
    },
    Entry::new("many-queues", programs::many_queues, "Twelve queues on four GPUs"),
    Entry::faulty(
        "reload",
        programs::reload,
        Fault::ReusedCodeAddresses {},
        "Other kernels are loaded where unloaded ones were",
    ),
    Entry::rounds("many-dispatches", programs::many_dispatches, "A dispatch and a copy, many times over"),
    Entry::rounds(
        "queue-churn",
        programs::queue_churn,
        "A queue is made, used and destroyed, many times over",
    ),
    Entry::new("exit", programs::exit, "The program waits for its work and exits without hsa_shut_down"),
    Entry::faulty(
        "exit-in-flight",
        programs::exit_in_flight,
        Fault::CompleteAtExit {},
        "Work completes while the program exits",
    ),
    Entry::new("reinit", programs::reinit, "Three rounds from hsa_init to hsa_shut_down"),
    Entry::new("fork", programs::fork, "Forked children exit, get SIGTERM and exec"),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::Step;

    fn scenarios() -> impl Iterator<Item = (&'static str, Scenario)> {
        Entry::all().iter().map(|entry| match entry.program {
            Program::Fixed(program) => (entry.name, program()),
            Program::Rounds(program) => (entry.name, program(10)),
            Program::Command(_) => panic!("{} is in the catalogue", entry.name),
        })
    }

    #[test]
    fn every_scenario_obeys_the_rules_of_hardware() {
        for (name, scenario) in scenarios() {
            assert_eq!(scenario.validate().map_err(|invalid| invalid.to_string()), Ok(()), "{name}");
        }
    }

    #[test]
    fn only_the_scenarios_that_say_so_have_work_share_a_signal() {
        for (name, scenario) in scenarios() {
            // A valid scenario counts no signal below 0.
            let is_shared = |signal: &crate::scenario::SignalId| scenario.signals[signal.0] > 1;
            let shares = scenario.steps.walk().any(|step| match step {
                Step::Submit { packets, .. } => packets.iter().flat_map(|packet| &packet.done).any(is_shared),
                Step::Copy { done, .. } => is_shared(done),
                Step::Reset { value, .. } => *value > 1,
                _ => false,
            });
            assert_eq!(shares, name.starts_with("shared-"), "{name}");
        }
    }
}
