//! The summary as JUnit XML.

use std::fmt::{self, Display, Write};

use super::{Failure, Row, Status, Summary, printable};

struct TestCase {
    name: String,
    state: State,
}

enum State {
    Passed,
    /// It passes, with these details.
    Exposed(String),
    Skipped(String),
    Failed {
        kind: &'static str,
        message: String,
        details: String,
    },
}

impl Summary {
    /// The summary as JUnit XML, with a test case for each scenario. One that was not exercised, was not run or
    /// failed as expected is skipped, and one that is exposed passes, with its defects as its output. It holds a failure unless the summary [is a success](Self::is_success).
    pub fn junit(&self) -> impl Display {
        let mut cases = Vec::from_iter(self.rows.iter().map(TestCase::of));
        for name in self.unmet_expectations() {
            let message = format!("{name} was expected to fail, and did not");
            cases.push(TestCase::failed(format!("expect-fail {name}"), "unexpected-pass", message));
        }
        if let Some(objection) = self.objection().filter(|_| !cases.iter().any(TestCase::is_failure)) {
            cases.push(TestCase::failed("suite".to_owned(), "no-verdict", objection.to_owned()));
        }
        let counts = format!(
            r#"name="hsalab conform" tests="{}" failures="{}" errors="0" skipped="{}""#,
            cases.len(),
            cases.iter().filter(|case| case.is_failure()).count(),
            cases.iter().filter(|case| matches!(case.state, State::Skipped(_))).count(),
        );
        fmt::from_fn(move |f| {
            writeln!(f, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
            writeln!(f, "<testsuites>\n  <testsuite {counts}>\n    <properties>")?;
            if let Some((sdk, _)) = &self.sdk {
                let name = sdk.name().to_string_lossy();
                writeln!(f, r#"      <property name="rocprofiler-sdk" value="{}"/>"#, escaped(&name))?;
            }
            for (path, slots) in &self.tools {
                let slots = Vec::from_iter(slots.iter().map(ToString::to_string)).join(" ");
                let name = format!("slots swapped by {path}");
                writeln!(f, r#"      <property name="{}" value="{}"/>"#, escaped(&name), escaped(&slots))?;
            }
            writeln!(f, "    </properties>")?;
            cases.iter().try_for_each(|case| writeln!(f, "    {case}"))?;
            writeln!(f, "  </testsuite>\n</testsuites>")
        })
    }
}

impl TestCase {
    fn of(row: &Row) -> Self {
        let account = |failure: &Failure| format!("{} ({})\n{failure}", failure.finding.check, failure.case);
        let state = match (row.unexpected().next(), row.status()) {
            (Some(Failure { finding, fatal_message, .. }), _) => State::Failed {
                kind: finding.check.name(),
                message: {
                    let lines = finding.message.lines().take(1).chain(fatal_message.as_deref());
                    Vec::from_iter(lines.map(|line| printable(line).to_string())).join(": ")
                },
                details: row.unexpected().map(account).collect(),
            },
            (None, Status::Passed) => State::Passed,
            (None, Status::Exposed) => {
                State::Exposed(row.exposures.iter().map(|it| format!("exposed to {}", account(it))).collect())
            }
            (None, _) => State::Skipped(row.result()),
        };
        Self { name: row.entry.name().to_owned(), state }
    }

    fn failed(name: String, kind: &'static str, message: String) -> Self {
        Self { name, state: State::Failed { kind, message, details: String::new() } }
    }

    fn is_failure(&self) -> bool {
        matches!(self.state, State::Failed { .. })
    }
}

impl Display for TestCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, r#"<testcase classname="hsalab.conform" name="{}""#, self.name)?;
        match &self.state {
            State::Passed => f.write_str("/>"),
            State::Exposed(details) => write!(f, "><system-out>{}</system-out></testcase>", escaped(details)),
            State::Skipped(why) => write!(f, r#"><skipped message="{why}"/></testcase>"#),
            State::Failed { kind, message, details } => {
                let (message, details) = (escaped(message), escaped(details));
                write!(f, r#"><failure type="{kind}" message="{message}">{details}</failure></testcase>"#)
            }
        }
    }
}

fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|letter| match letter {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            // XML has no way to write these.
            '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}' => f.write_char('\u{fffd}'),
            _ => f.write_char(letter),
        })
    })
}
