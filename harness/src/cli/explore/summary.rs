//! Groups failed runs by what they have in common.

use std::collections::BTreeMap;
use std::fmt;

use anstyle::AnsiColor;

use super::attempt::Attempt;
use super::search::Search;
use crate::cli::Failure;

/// The most kinds of failure that are told apart. Later kinds are grouped by exit status alone.
const MAX_KINDS: usize = 20;
const SHOWN_SEEDS: usize = 10;
const SHOWN_LINES: usize = 12;
const SHOWN_WIDTH: usize = 240;

#[derive(Default)]
pub(super) struct Summary {
    runs: usize,
    used_mock: bool,
    /// How many runs escaped the scheduler, and the smallest such seed with its reason.
    escapes: usize,
    first_escape: Option<(u64, String)>,
    /// By how the runs ended, and by the shape of their last output.
    kinds: BTreeMap<(String, String), Kind>,
    /// What the mock said in runs that passed, by its shape, with the smallest such seed.
    notices: BTreeMap<String, (u64, String)>,
}

struct Kind {
    seeds: Vec<u64>,
    /// The run with the smallest seed, among those that replay if any does.
    example: Attempt,
}

impl Summary {
    pub(super) fn add(&mut self, attempt: Attempt) {
        self.runs += 1;
        self.used_mock |= attempt.used_mock;
        if let Some(escape) = attempt.escape.clone().map(|reason| (attempt.seed, reason)) {
            self.escapes += 1;
            self.first_escape = self.first_escape.take().into_iter().chain([escape]).min();
        }
        if attempt.end.is_success() {
            return self.add_notices(&attempt);
        }
        let heading = last_words(&attempt)
            .lines()
            .rfind(|line| !line.starts_with(char::is_whitespace) && !line.is_empty());
        let mut key = (attempt.end.to_string(), shape(heading.unwrap_or_default()));
        if self.kinds.len() >= MAX_KINDS && !self.kinds.contains_key(&key) {
            key.1.clear();
        }
        match self.kinds.get_mut(&key) {
            Some(kind) => {
                kind.seeds.insert(kind.seeds.partition_point(|&seed| seed < attempt.seed), attempt.seed);
                let order = |attempt: &Attempt| (attempt.escape.is_some(), attempt.seed);
                if order(&attempt) < order(&kind.example) {
                    kind.example = attempt;
                }
            }
            None => _ = self.kinds.insert(key, Kind { seeds: vec![attempt.seed], example: attempt }),
        }
    }

    fn add_notices(&mut self, attempt: &Attempt) {
        for notice in attempt.stderr.lines().filter_map(|line| line.strip_prefix("hsalab: ")) {
            let (key, said) = (shape(notice), (attempt.seed, notice.to_owned()));
            if self.notices.get(&key).map_or(self.notices.len() < MAX_KINDS, |earlier| said < *earlier) {
                self.notices.insert(key, said);
            }
        }
    }

    pub(super) fn failed(&self) -> usize {
        self.kinds.values().map(|kind| kind.seeds.len()).sum()
    }

    /// Refuses to call a program sound that never ran on the mock.
    pub(super) fn vouch(&self) -> Result<(), Failure> {
        if self.runs > 0 && self.failed() == 0 && !self.used_mock {
            return Err(Failure::new("no run initialised the mock, so no seed had any effect"));
        }
        Ok(())
    }

    pub(super) fn display(
        &self,
        search: &Search,
        is_interrupted: bool,
        replay_command: impl Fn(u64) -> String,
    ) -> impl fmt::Display {
        let (bad, good) = (AnsiColor::Red.on_default().bold(), AnsiColor::Green.on_default().bold());
        let mut kinds: Vec<_> = self.kinds.values().collect();
        kinds.sort_by_key(|kind| kind.seeds[0]);
        fmt::from_fn(move |f| {
            for (seed, notice) in self.notices.values() {
                writeln!(f, "note, first with seed {seed}: {}", printable(notice))?;
            }
            for Kind { seeds, example } in &kinds {
                let shown: Vec<_> = seeds.iter().take(SHOWN_SEEDS).map(u64::to_string).collect();
                let more = if seeds.len() > SHOWN_SEEDS { ", ..." } else { "" };
                writeln!(
                    f,
                    "\n{bad}{} of {} with {}{bad:#} (seeds {}{more})",
                    seeds.len(),
                    self.runs,
                    example.end,
                    shown.join(", ")
                )?;
                let lines: Vec<_> = last_words(example).lines().collect();
                for line in &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
                    writeln!(f, "  | {}", printable(line))?;
                }
                if let Some(doubt) =
                    search.unseeded_by().map(|option| format!("it had {option}")).or(example.escape.clone())
                {
                    writeln!(f, "  This run may not replay: {}", printable(&doubt))?;
                }
                writeln!(f, "  Replay it with:\n    {}\n", replay_command(example.seed))?;
            }
            writeln!(f, "{}", search.account(self.runs))?;
            if let Some((seed, reason)) = &self.first_escape {
                let (escapes, reason) = (self.escapes, printable(reason));
                writeln!(f, "{escapes} of them escaped the scheduler, first with seed {seed}: {reason}")?;
            }
            match self.failed() {
                failed if is_interrupted => {
                    writeln!(
                        f,
                        "{bad}explore was interrupted{bad:#}: {failed} of {} seeds had failed",
                        self.runs
                    )
                }
                0 => writeln!(f, "{good}explore passed{good:#}: none of {} seeds failed", self.runs),
                failed => writeln!(f, "{bad}explore failed{bad:#}: {failed} of {} seeds", self.runs),
            }
        })
    }
}

/// The output that most likely says why a run failed. Test runners say it on stdout.
fn last_words(attempt: &Attempt) -> &str {
    let is_routine = |line: &str| line.is_empty() || line.contains("--kernels skip");
    if attempt.stderr.lines().all(is_routine) { &attempt.stdout } else { &attempt.stderr }
}

/// A line without the words that hold digits, since addresses, ids and times differ between seeds.
fn shape(line: &str) -> String {
    line.split_whitespace()
        .filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()))
        .collect::<Vec<_>>()
        .join(" ")
}

fn printable(line: &str) -> String {
    let plain = |letter: char| if letter.is_control() && letter != '\t' { '\u{fffd}' } else { letter };
    line.chars().take(SHOWN_WIDTH).map(plain).collect()
}
