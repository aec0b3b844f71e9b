//! What became of a sample's cases.

use std::collections::BTreeMap;

use crate::sandbox::Ran;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Passed,
    /// The case does not apply to this GPU, by the suite's own word.
    Skipped,
    /// It passed, and never started the runtime.
    HostOnly,
    TooSlow,
    Failed(String),
}

impl Verdict {
    /// What the run as a whole says of its cases, unless it leaves that to the program.
    pub(crate) fn of_run(ran: &Ran) -> Option<Self> {
        let said = Vec::from_iter(ran.stderr.lines().filter(|line| line.starts_with("hsalab: ")));
        let [is_host_only, is_too_slow, is_harmless] =
            ["the mock was never initialised", "(SIGXCPU)", "this run may not replay"]
                .map(|words| move |line: &&str| line.contains(words));
        if let Some(alarm) = said.iter().find(|it| !(is_host_only(it) || is_too_slow(it) || is_harmless(it)))
        {
            Some(Self::Failed(alarm.to_string()))
        } else if said.iter().any(is_too_slow) {
            Some(Self::TooSlow)
        } else {
            (ran.code == Some(0) && said.iter().any(is_host_only)).then_some(Self::HostOnly)
        }
    }

    /// A failure whose cause is in the last lines of a run's output.
    pub(crate) fn failed(ran: &Ran) -> Self {
        let tail =
            |text: &str| Vec::from_iter(text.lines()).rchunks(15).next().unwrap_or_default().join("\n");
        Self::Failed(format!("exit {:?}\n{}\n{}", ran.code, tail(&ran.stdout), tail(&ran.stderr)))
    }

    fn label(&self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Skipped => "skipped by the suite",
            Self::HostOnly => "host only",
            Self::TooSlow => "too slow",
            Self::Failed(_) => "FAILED",
        }
    }
}

/// Prints the counts, and each case that failed or was too slow. None may have failed, and `least` must have passed.
#[track_caller]
pub(crate) fn judge(suite: &str, gpu: &str, cases: &[(String, Verdict)], least: usize) {
    let (mut counts, mut notes) = (BTreeMap::<_, usize>::new(), String::new());
    for (name, verdict) in cases {
        *counts.entry(verdict.label()).or_default() += 1;
        match verdict {
            Verdict::Failed(cause) => notes += &format!("\n  FAILED {name}: {cause}"),
            Verdict::TooSlow => notes += &format!("\n  too slow: {name}"),
            _ => {}
        }
    }
    let count = |verdict: Verdict| counts.get(verdict.label()).copied().unwrap_or(0);
    let parts = Vec::from_iter(counts.iter().map(|(label, count)| format!("{count} {label}")));
    println!("{suite} on {gpu}: {} cases: {}{notes}", cases.len(), parts.join(", "));
    assert_eq!(count(Verdict::Failed(String::new())), 0, "{suite} on {gpu} has failures");
    assert!(count(Verdict::Passed) >= least.max(1), "{suite} on {gpu} has fewer than {least} passes");
}
