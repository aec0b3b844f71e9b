//! Judges another tool's records against ground truth, knowing nothing of its ids, names or clock.
//!
//! Each kind is judged apart: [`clock`] finds how the tool took its times, [`pairing`] gives each row its
//! fact, and this file says what is wrong with the pairs and with what is left. [`labels`] then judges GPUs
//! and queues across all kinds. For a profiler at HIP's level, [`hip`] first recasts both sides.

mod actual;
mod clock;
mod criteria;
mod hip;
mod kind;
mod labels;
mod names;
mod pairing;
mod reported;
mod rows_and_facts;
mod times;
mod totals;

use std::collections::BTreeSet;
use std::io::Read;

use hsalab_formats::{Error, Folder, Name};

use super::plural::counted;
use super::records_summary::Summary;
use super::{Rule, Verdict};
use actual::{Fact, History};
use clock::Timing;
pub use criteria::{Criteria, Level, UnknownLevel};
use hip::Wholes;
pub use kind::{Kind, UnknownKind};
use labels::Labels;
use pairing::{Pair, Pairing, RowMatch};
use reported::ReportedRow;
use rows_and_facts::RowsAndFacts;

/// Why [`records`] has no verdict.
#[derive(Debug, thiserror::Error)]
pub enum RecordsError {
    /// The tool's CSV cannot be read.
    #[error(transparent)]
    Input(Error),
    /// The ground truth cannot be read.
    #[error(transparent)]
    Truth(#[from] Error),
}

/// Checks another tool's records, as a CSV, against ground truth. `hsalab::check::records_by` describes the arguments.
pub fn records(input: &mut dyn Read, truth: &Folder, criteria: &Criteria) -> Result<Verdict, RecordsError> {
    truth.truth_files()?;
    let mut claims = reported::read(input, criteria).map_err(RecordsError::Input)?;
    let kinds = chosen(&criteria.kinds, &claims);
    let mut verdict = Verdict::default();
    let history = match criteria.level {
        Level::Hsa => read_history(truth, &kinds, &mut verdict)?,
        Level::Hip => {
            let wanted = [&kinds[..], &[Kind::Kernel, Kind::Copy, Kind::Barrier]].concat();
            let mut history = read_history(truth, &wanted, &mut verdict)?;
            recast_for_hip(&mut claims, &mut history, criteria);
            history
        }
    };
    let summary = Summary { processes: history.processes.len() as u64, ..Summary::default() };
    let mut judge = Judge {
        criteria,
        history: &history,
        gpus: Labels::of_gpus(),
        queues: Labels::of_queues(),
        summary,
        verdict,
    };
    for kind in kinds {
        judge.kind(kind, &claims);
    }
    Ok(judge.finish(claims.len()))
}

fn chosen(asked: &[Kind], claims: &[ReportedRow]) -> Vec<Kind> {
    let kinds: BTreeSet<_> = match (asked, claims) {
        ([], []) => BTreeSet::from_iter([Kind::Kernel]),
        ([], _) => claims.iter().map(|claim| claim.kind).collect(),
        _ => asked.iter().copied().collect(),
    };
    kinds.into_iter().collect()
}

fn read_history(truth: &Folder, kinds: &[Kind], verdict: &mut Verdict) -> Result<History, Error> {
    let mut history = History { has_gaps: !truth.headerless().is_empty(), ..History::default() };
    super::note_headerless(truth, verdict);
    for process in truth.processes() {
        if let Some(path) = &process.truth {
            history.read(path, super::subject(process), kinds, verdict)?;
        }
    }
    Ok(history)
}

fn recast_for_hip(claims: &mut [ReportedRow], history: &mut History, criteria: &Criteria) {
    claims.iter_mut().for_each(hip::recast_row);
    history.facts.iter_mut().for_each(hip::recast_fact);
    // Each kernel has one row, so they show the tool's clock best.
    let kernels = RowsAndFacts::new(Kind::Kernel, Level::Hip, claims, &history.facts);
    let timing = timing(&kernels, criteria, history);
    hip::join_parts(claims, &mut history.facts, &timing);
}

fn timing(sides: &RowsAndFacts<'_>, criteria: &Criteria, history: &History) -> Timing {
    if criteria.by_durations { Timing::Durations } else { Timing::infer(sides, history.extent) }
}

struct Judge<'a> {
    criteria: &'a Criteria,
    history: &'a History,
    gpus: Labels<'a>,
    queues: Labels<'a>,
    summary: Summary,
    verdict: Verdict,
}

impl<'a> Judge<'a> {
    fn kind(&mut self, kind: Kind, claims: &'a [ReportedRow]) {
        let sides = RowsAndFacts::new(kind, self.criteria.level, claims, &self.history.facts);
        let timing = timing(&sides, self.criteria, self.history);
        let mut named = BTreeSet::new();
        let facts = match sides.claims.iter().all(|claim| claim.count == 1) {
            true => self.rows(&sides, &timing, &mut named),
            false => totals::judge(&sides, &self.history.processes, &mut self.verdict),
        };
        let mut words = counted(facts, kind.name(), kind.plural());
        if sides.are_calls() && !named.is_empty() {
            words += &format!(" of {}", counted(named.len() as u64, "function", "functions"));
        }
        if facts > 0 && !sides.claims.is_empty() {
            words += &format!(" ({timing})");
            self.summary.timings.push(format!("{} ({timing})", kind.plural()));
        }
        self.summary.kinds.push(words);
        self.summary.rows += sides.claims.len() as u64;
        self.summary.facts += facts;
    }

    /// Gives the number of facts that have a row, or should. `named` gets the names that rows had right.
    fn rows(&mut self, sides: &RowsAndFacts<'a>, timing: &Timing, named: &mut BTreeSet<&'a Name>) -> u64 {
        let pairing = Pairing::new(sides, timing);
        let may_have_parts = self.criteria.level == Level::Hip && sides.kind.is_transfer();
        let pairs = sides.claims.iter().zip(&pairing.matches).filter_map(|(&claim, found)| match found {
            RowMatch::Paired(pair) if may_have_parts => Some((claim, sides.facts[pair.fact])),
            _ => None,
        });
        let wholes = Wholes::new(pairs, timing);
        // Such a pair was made only because both were left over.
        let is_chance = |claim: &ReportedRow, fact: &Fact| {
            !timing.allows(claim.times, fact) && (fact.may_be_hips_own || wholes.have_part(fact))
        };
        for (row, (&claim, &found)) in sides.claims.iter().zip(&pairing.matches).enumerate() {
            match found {
                RowMatch::Unpaired if self.history.has_gaps => {}
                RowMatch::Unpaired if may_have_parts => self.summary.rows_without_work += 1,
                RowMatch::Paired(pair) if may_have_parts && is_chance(claim, sides.facts[pair.fact]) => {
                    self.summary.rows_without_work += 1;
                }
                RowMatch::Unpaired => {
                    self.blame(claim, Rule::Unexpected, || "is nothing that the program did".into())
                }
                RowMatch::Repeats(original) => {
                    self.blame(claim, Rule::Duplicate, || {
                        format!("repeats line {}", sides.claims[original].line)
                    });
                }
                RowMatch::Paired(pair) => {
                    let fact = sides.facts[pair.fact];
                    // Only its times can have paired such a row, and they must be right to prove anything.
                    let is_reversed = may_have_parts
                        && timing.expected(fact) == Some(claim.times)
                        && sides.names.reverses(&claim.name, &fact.name);
                    if sides.names_agree(row, fact) && !is_reversed {
                        named.insert(&fact.name);
                    } else {
                        self.blame(claim, Rule::WrongName, || format!("was really {fact}"));
                    }
                    self.times(claim, fact, timing);
                    self.places(claim, fact, pair);
                }
            }
        }
        // Few tools wrap every function, so a tool is judged only on those that it has recorded at all.
        let is_owed = |fact: &Fact| !sides.are_calls() || named.is_empty() || named.contains(&fact.name);
        // Without times, parts cannot be told from transfers that were lost.
        let may_be_part = may_have_parts && matches!(timing, Timing::Foreign);
        let mut facts = pairing.is_taken.iter().filter(|&&is_taken| is_taken).count() as u64;
        for (&fact, &is_taken) in sides.facts.iter().zip(&pairing.is_taken) {
            if is_taken || !fact.is_required || !is_owed(fact) || wholes.have_part(fact) {
                continue;
            }
            if fact.may_be_hips_own || may_be_part {
                self.summary.excused += u64::from(may_have_parts);
            } else {
                facts += 1;
                self.missing(fact, timing);
            }
        }
        facts
    }

    fn blame(&mut self, claim: &ReportedRow, rule: Rule, fault: impl FnOnce() -> String) {
        self.verdict.about(format!("line {}", claim.line));
        self.verdict.note(rule, || format!("{claim} {}", fault()));
    }

    fn times(&mut self, claim: &ReportedRow, fact: &Fact, timing: &Timing) {
        if timing.allows(claim.times, fact) {
            return;
        }
        match (timing.expected(fact), timing) {
            (None, _) if self.history.has_gaps => {}
            (None, _) => {
                self.blame(claim, Rule::Unexpected, || format!("has an end, but {fact} never finished"))
            }
            (_, Timing::Foreign) => {
                self.blame(claim, Rule::WrongTime, || "has no end, or ends before it starts".into());
            }
            (Some(real), Timing::Durations) => {
                self.blame(claim, Rule::WrongTime, || {
                    format!("was really {fact}, which is {} ns", real.duration())
                });
            }
            (Some(shifted), Timing::Shifted(_)) => self.blame(claim, Rule::WrongTime, || {
                format!("was really {fact}, which is {shifted} on the clock of the other rows")
            }),
            _ => self.blame(claim, Rule::WrongTime, || format!("was really {fact}")),
        }
    }

    fn places(&mut self, claim: &'a ReportedRow, fact: &'a Fact, pair: Pair) {
        let has = |gpu: bool, queue: bool| {
            u64::from((gpu && !claim.gpu.is_empty()) || (queue && !claim.queue.is_empty()))
        };
        self.summary.labelled += has(fact.gpu.is_some(), fact.queue.is_some());
        self.summary.placed += has(pair.gpu.is_some(), pair.queue.is_some());
        self.gpus.add(pair.gpu, &claim.gpu, claim, fact);
        self.queues.add(pair.queue, &claim.queue, claim, fact);
    }

    fn missing(&mut self, fact: &Fact, timing: &Timing) {
        let doubt = if matches!(timing, Timing::Foreign) { ", or another like it," } else { "" };
        self.summary.misses_built_in |=
            self.criteria.level == Level::Hsa && hip::built_in(&fact.name).is_some_and(Kind::is_transfer);
        self.verdict.about(self.history.processes[fact.process].clone());
        self.verdict.note(Rule::Missing, || format!("{fact}{doubt} has no row"));
    }

    fn finish(self, rows: usize) -> Verdict {
        let Self { gpus, queues, mut summary, mut verdict, .. } = self;
        let mut blamed = BTreeSet::new();
        gpus.check(&mut blamed, &mut verdict);
        queues.check(&mut blamed, &mut verdict);
        summary.rows_of_other_kinds = rows as u64 - summary.rows;
        verdict.records = Some(summary);
        verdict
    }
}
