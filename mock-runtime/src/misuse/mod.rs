//! The one path by which a program's mistakes are reported, and the names that reports use.
//!
//! A check only reports. What the call or the work then does is up to its caller, and is the same whether
//! the check is allowed or warns. Everything here may be called with the runtime's lock or without it.

#![forbid(unsafe_code)]

pub(crate) mod defects;
pub(crate) mod handles;
pub(crate) mod ledger;
mod site;

use std::cell::Cell;
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use hsalab_formats::truth::{self as record, EndReason};
use hsalab_os::process::Exit;
pub(crate) use ledger::Object;
pub(crate) use site::Site;

use crate::boundary::process;
use crate::runtime::clock;
use crate::{Misuse, Response, message, truth};

/// How many warnings of one check are printed.
const SHOWN: u64 = 10;

static COUNTS: [AtomicU64; Misuse::ALL.len()] = [const { AtomicU64::new(0) }; Misuse::ALL.len()];

/// Whether any thread has failed a check. Every call asks, and this is quicker to read than a thread's own flag.
static ANY_HAS_FAILED: AtomicBool = AtomicBool::new(false);

thread_local!(static HAS_FAILED: Cell<bool> = const { Cell::new(false) });

/// Responds to a mistake of the call at `site`. If the check is set to fail, [`end_if_failed`] will end the program.
#[cold]
pub(crate) fn report(check: Misuse, site: Site, what: impl Display) {
    report_all(check, site, [what]);
}

/// Responds to mistakes that were found together, so that a failure names more than the first.
fn report_all(check: Misuse, site: Site, mistakes: impl IntoIterator<Item = impl Display>) {
    let Ok(machine) = process::machine() else { return };
    // A call that has failed a check is only on its way out.
    let response = if HAS_FAILED.get() { Response::Allow } else { machine.config.response(check) };
    let level = match response {
        Response::Allow => return,
        Response::Fail => "error",
        _ => "warning",
    };
    let found = mistakes.into_iter().map(|what| note(level, check, site, what)).count();
    if found > 0 && response == Response::Fail {
        HAS_FAILED.set(true);
        ANY_HAS_FAILED.store(true, Ordering::Relaxed);
    }
}

/// Ends the program if this thread has failed a check. That waits until the runtime's lock is free, at the
/// latest until the call returns, because a tracer makes calls to save its records.
#[inline]
pub(crate) fn end_if_failed() {
    if ANY_HAS_FAILED.load(Ordering::Relaxed) {
        end_if_this_thread_failed();
    }
}

#[cold]
fn end_if_this_thread_failed() {
    if HAS_FAILED.get()
        && let Ok(machine) = process::machine()
    {
        HAS_FAILED.set(false);
        let last_words = format!("replay with: {}", process::replay_command(machine));
        process::give_up(last_words, EndReason::Misuse, &Exit::find(), 1);
    }
}

fn note(level: &str, check: Misuse, site: Site, what: impl Display) {
    truth::record(|| {
        record::Misuse::default()
            .time(clock::now().into())
            .check(check.name().into())
            .message(what.to_string().into())
            .call(site.reference())
    });
    let earlier = COUNTS[check as usize].fetch_add(1, Ordering::Relaxed);
    if earlier < SHOWN {
        message::say(format_args!("{level}[{check}]: {what}"));
        // A crash often follows.
        truth::flush();
    } else if earlier == SHOWN {
        message::say(format_args!("{level}[{check}]: further ones are counted, not shown"));
    }
}

/// Says how many reports were not shown, as the process ends.
pub(crate) fn summarise() {
    for (check, count) in Misuse::ALL.iter().zip(&COUNTS) {
        let count = count.swap(0, Ordering::Relaxed);
        if count > SHOWN {
            message::say(format_args!("{check} was found {count} times, of which {SHOWN} were shown"));
        }
    }
}

/// Leaves the parent's reports to the parent, in a forked child.
pub(crate) fn forget_counts() {
    COUNTS.iter().for_each(|count| count.store(0, Ordering::Relaxed));
}

/// Reports what is still alive at the last `hsa_shut_down`, which destroys it.
pub(crate) fn check_leaks() {
    let site = Site::current();
    let leaks = ledger::destroy_all().into_iter().map(|life| format!("{site} finds {life}, still alive"));
    report_all(Misuse::Leak, site, leaks);
}
