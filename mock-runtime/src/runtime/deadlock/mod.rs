//! A diagnosis in place of a hang.
//!
//! `standstill` decides that nothing can go on, `work` lists what the devices have not finished, `story`
//! remembers which work each signal was given to, and `diagnosis` puts it all into words.

mod diagnosis;
mod standstill;
mod story;
mod work;

use std::env;
use std::ffi::c_int;
use std::time::Instant;

use hsalab_formats::truth::EndReason;
use hsalab_os::process::Exit;

use super::Locked;
use crate::api::Result;
use crate::boundary::process;
use crate::message;
use standstill::Standstill;
pub(super) use story::{Story, WorkId};

/// With the value `hang`, a deadlocked program is left alone.
const VARIABLE: &str = "HSALAB_DEADLOCK";

const EXIT_STATUS: c_int = 3;

/// The watchdog's memory from one look at the program to the next.
pub(super) struct Detector {
    /// What every look has found since this time.
    suspicion: Option<(Standstill, Instant)>,
    exit: Exit,
    is_off: bool,
}

impl Detector {
    pub(super) fn new() -> Self {
        Self { suspicion: None, exit: Exit::find(), is_off: false }
    }

    /// Drops any suspicion, because there is an event to run.
    pub(super) fn acquit(&mut self) {
        self.suspicion = None;
    }

    /// Looks at a program with no event pending, and ends it if it has stood still for long enough.
    pub(super) fn look(&mut self, runtime: &mut Locked) -> Result {
        let earlier = self.suspicion.take();
        let Some(now) = (!self.is_off).then(|| runtime.standstill()).flatten() else { return Ok(()) };
        let since =
            earlier.filter(|(then, _)| now.continues(then)).map_or_else(Instant::now, |(_, since)| since);
        if since.elapsed() < now.patience {
            self.suspicion = Some((now, since));
        } else if !now.may_end_from_outside() {
            self.is_off = is_turned_off();
            if !self.is_off {
                let diagnosis = diagnosis::write(runtime, &now);
                let last_words =
                    format!("{diagnosis}\n  replay: {}", process::replay_command(&runtime.machine));
                runtime
                    .unlocked(|| process::give_up(last_words, EndReason::Stall, &self.exit, EXIT_STATUS))?;
            }
        }
        Ok(())
    }
}

fn is_turned_off() -> bool {
    let value = env::var_os(VARIABLE).unwrap_or_default();
    match value.to_string_lossy().trim().to_lowercase().as_str() {
        "" | "stop" => false,
        "hang" => true,
        _ => {
            message::say(format_args!("{VARIABLE}: {value:?} is ignored; choose from stop, hang"));
            false
        }
    }
}
