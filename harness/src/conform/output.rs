//! Picks what matters from all that a run wrote.

use super::Check;
use crate::Outcome;

pub(super) const DEADLOCK: &str = "hsalab: deadlock: ";
/// What the mock says when a thread escapes its scheduler, before the reason.
const ESCAPE: &str = "hsalab: this run may not replay: ";
const SHOWN_LINES: usize = 12;
/// Words with which the C and C++ libraries, sanitizers, other languages and the mock announce the end.
const LAST_WORDS: &[&str] = &[
    ": Assertion ",
    "Assertion failed",
    "terminate called ",
    "libc++abi: terminating",
    "Check failed: ",
    "==ERROR: ",
    "WARNING: ThreadSanitizer: ",
    "WARNING: MemorySanitizer: ",
    "' panicked at ",
    ") panicked at ",
    "Fatal Python error",
    "Traceback (most recent call last)",
    "LLVM ERROR: ",
    "fatal runtime error: ",
    "a bad handle that it cannot refuse",
    "symbol lookup error: ",
    "*** stack smashing",
    "*** buffer overflow",
    "free(): ",
    "malloc(): ",
    "double free or corruption",
];

/// How a thread of the process, or of a child, escaped the scheduler.
pub(super) fn escape(outcome: &Outcome) -> Option<&str> {
    outcome.stderr().lines().find_map(|line| Some(line.split_once(ESCAPE)?.1))
}

/// Whether our rocprofiler-sdk has said that a tool left records in a buffer.
pub(super) fn has_unflushed_records(outcome: &Outcome) -> bool {
    outcome
        .stderr()
        .lines()
        .any(|line| line.starts_with("hsalab: ") && line.contains(" never flushed the last "))
}

/// The lines to show with a failure: those from the fatal message on if there is one, or else the last.
pub(super) fn excerpt(outcome: &Outcome) -> Vec<String> {
    let lines = Vec::from_iter(outcome.messages().lines().filter(|line| !is_noise(line)));
    let deadlock = lines.iter().position(|line| line.starts_with(DEADLOCK));
    let start = deadlock.or_else(|| fatal_line(&lines)).filter(|_| !outcome.is_success());
    let start = start.unwrap_or(usize::MAX).min(lines.len().saturating_sub(SHOWN_LINES));
    let mut shown = Vec::from_iter(lines[start..].iter().take(SHOWN_LINES).map(|&line| line.to_owned()));
    match lines.len() - start - shown.len() {
        0 => {}
        // Python and the sanitizers sum up at the end.
        1 => shown.extend(lines.last().map(|&line| line.to_owned())),
        more => shown.extend([format!("({} more lines)", more - 1), lines[lines.len() - 1].to_owned()]),
    }
    shown
}

/// The line that says why a run that failed had to end.
pub(super) fn fatal_message(outcome: &Outcome) -> Option<&str> {
    let lines = Vec::from_iter(outcome.messages().lines().filter(|line| !is_noise(line)));
    let at = fatal_line(&lines).filter(|_| !outcome.is_success())?;
    let what = lines.get(at + 1).filter(|next| next.trim_start().starts_with("what():"));
    let exception = lines.last().filter(|_| lines[at].starts_with("Traceback"));
    Some(what.or(exception).unwrap_or(&lines[at]).trim())
}

/// A message without its addresses, ids, times and counts, which differ from run to run.
pub(super) fn without_numbers(message: &str) -> String {
    let words = message.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let words =
        words.filter(|word| !word.is_empty() && !word.contains(|letter: char| letter.is_ascii_digit()));
    Vec::from_iter(words).join(" ")
}

fn fatal_line(lines: &[&str]) -> Option<usize> {
    let is_fatal =
        |line: &&str| LAST_WORDS.iter().any(|words| line.contains(words)) || is_fatal_in_glog(line);
    lines.iter().position(is_fatal).or_else(|| {
        // A tool's own words, above a trace of the stack.
        let last_frame = lines.iter().rposition(|line| is_of_stack_trace(line))?;
        lines[..last_frame].iter().rposition(|line| !is_of_stack_trace(line) && !line.trim().is_empty())
    })
}

/// Such a line starts with an F and the date, with or without the year.
fn is_fatal_in_glog(line: &str) -> bool {
    let date = line.strip_prefix('F').and_then(|rest| rest.split_once(' ')).map_or("", |(date, _)| date);
    matches!(date.len(), 4 | 8) && date.bytes().all(|byte| byte.is_ascii_digit())
}

/// A frame or a heading as glog, a sanitizer or `backtrace_symbols` writes it.
fn is_of_stack_trace(line: &str) -> bool {
    let line = line.trim();
    let is_numbered =
        line.strip_prefix('#').is_some_and(|rest| rest.starts_with(|it: char| it.is_ascii_digit()));
    let is_heading = ["stack trace", "backtrace"].iter().any(|words| line.to_lowercase().contains(words));
    is_numbered
        || line.starts_with("@ ")
        || line.starts_with("PC: @")
        || (line.contains("[0x") && line.ends_with(']'))
        || (line.starts_with("*** ") && line.ends_with(" ***"))
        || (is_heading && line.ends_with(':'))
}

/// Some of the mock's remarks are left out: its replay command names the run's temporary files, and it was the suite
/// that asked for skipped kernels and for a fault that never fired, not the user. Defects, escapes and libraries that
/// are no tools are shown apart.
fn is_noise(line: &str) -> bool {
    let mut defects = Check::ALL.iter().filter_map(|check| check.defect());
    line.trim_start().starts_with("replay: hsalab ")
        || line.starts_with("hsalab: ")
            && (line.starts_with(ESCAPE)
                || line.contains("--kernels skip")
                || line.contains("it has no OnLoad function and")
                || (line.starts_with("hsalab: fault ") && line.contains(" never fired "))
                || defects.any(|defect| line.contains(defect.name())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fatal_line_is_found_between_chatter_and_stack_frames() {
        let glog = "*** Check failure stack trace: ***\n    @     0x7f12  google::LogMessage::Fail()";
        for (fatal, rest) in [
            ("app: tool.c:8: start: Assertion `!is_started' failed.", ""),
            ("terminate called after throwing an instance of 'std::out_of_range'", "  what():  map::at"),
            ("F20260301 09:15:02.123456 4711 agent.cpp:712] no topology", glog),
            ("F0301 09:15:02.123456 4711 agent.cpp:712] no topology", "I0301 bye"),
            (
                "==4711==ERROR: AddressSanitizer: heap-use-after-free",
                "READ of size 8\n    #0 0x7f in f\n\nfreed by",
            ),
            ("thread '<unnamed>' (4711) panicked at src/lib.rs:3:5:", "no queue"),
            (
                "tool: the buffer is full",
                "Backtrace:\n./tool.so(+0x1139)[0x7f01]\n/lib/libc.so.6(+0x2a)[0x7f02]",
            ),
        ] {
            let text = format!("Found 2 GPUs\nE0301 09:15:02.1 4711 a.cpp:1] harmless\n{fatal}\n{rest}");
            assert_eq!(fatal_line(&Vec::from_iter(text.lines())), Some(2), "{text}");
        }
        assert_eq!(fatal_line(&["Found 2 GPUs", "F16 is supported"]), None);
    }
}
