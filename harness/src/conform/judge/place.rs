//! How far a scenario came before it crashed or hung.

use std::fmt;

use hsalab_abi::Operation;

use crate::scenario::report::{Actor, Fact, Report};
use crate::scenario::{Scenario, Step, Subject};

/// The most letters of a step that are shown.
const SHOWN_STEP: usize = 60;

/// It displays as the step and the last call.
pub(super) struct Place<'a> {
    pub(super) phase: Phase,
    step: Option<(usize, &'a Step)>,
    /// How many times `hsa_init` was called.
    round: usize,
    call: Option<Subject>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Starting,
    SettingUp,
    InStep,
    /// The main process only waits.
    InChild,
    CleaningUp,
    Exiting,
}

impl<'a> Place<'a> {
    pub(super) fn of(scenario: &'a Scenario, report: &Report) -> Self {
        let mut place = Self { phase: Phase::Starting, step: None, round: 0, call: None };
        for event in report.events.iter().filter(|event| event.actor == Actor::Main) {
            let (phase, step, call) = match event.fact {
                Fact::Calling(function) if function == Operation::hsa_init.into() => {
                    place.round += 1;
                    (Phase::SettingUp, None, Some(function))
                }
                Fact::Calling(function) => (place.phase, place.step, Some(function)),
                Fact::Step(number) => {
                    (Phase::InStep, scenario.steps.get(number - 1).map(|step| (number, step)), None)
                }
                Fact::Forked => (Phase::InChild, place.step, None),
                Fact::StepsTaken => (Phase::CleaningUp, None, None),
                Fact::Finished => (Phase::Exiting, None, None),
                _ => continue,
            };
            place = Self { phase, step, call, ..place };
        }
        place
    }

    pub(super) fn process(&self) -> &'static str {
        if self.phase == Phase::InChild { "the forked child" } else { "the main process" }
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            Some((number, step)) => {
                let step = if let Step::Timed(steps) = step { steps.first().unwrap_or(step) } else { step };
                let words = step.to_string();
                let cut = if words.len() > SHOWN_STEP { "..." } else { "" };
                write!(f, "in step {number} ({words:.SHOWN_STEP$}{cut})")?;
            }
            None => self.phase.fmt(f)?,
        }
        if self.round > 1 && self.phase != Phase::Exiting {
            write!(f, " of round {}", self.round)?;
        }
        self.call.map_or(Ok(()), |function| write!(f, ", in or after {function}"))
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Starting => "before hsa_init",
            Self::SettingUp => "during the set-up",
            Self::InStep => "in a step",
            Self::InChild => "in a child",
            Self::CleaningUp => "during the clean-up",
            Self::Exiting => "while it was exiting",
        })
    }
}
