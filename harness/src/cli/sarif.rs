//! The sanitizer's findings as SARIF 2.1, which code hosts show beside the lines.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use hsalab_os::attach_log::Found;
use serde_json::{Value, json};

use super::Failure;

pub(super) fn write(path: &Path, findings: &[Found]) -> Result<(), Failure> {
    let rules = BTreeSet::from_iter(findings.iter().map(|finding| &finding.check));
    let rules = Vec::from_iter(rules.into_iter().map(|check| json!({ "id": check })));
    let driver = json!({ "name": "hsalab", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    let run = json!({ "tool": { "driver": driver }, "results": Vec::from_iter(findings.iter().map(result)) });
    fs::write(path, format!("{:#}\n", json!({ "version": "2.1.0", "runs": [run] })))
        .map_err(|error| Failure::new(format!("cannot write {path:?}: {error}")))
}

fn result(Found { check, fails, line, message }: &Found) -> Value {
    let location = |(file, number): &(String, u32)| json!({ "physicalLocation": { "artifactLocation": { "uri": uri(file.as_ref()) }, "region": { "startLine": number } } });
    json!({
        "ruleId": check,
        "level": if *fails { "error" } else { "warning" },
        "message": { "text": message },
        "locations": Vec::from_iter(line.iter().map(location)),
    })
}

/// A file below the working folder goes by its relative path, which is how a code host knows it.
fn uri(file: &Path) -> String {
    let relative = env::current_dir().ok().and_then(|folder| file.strip_prefix(folder).ok()).unwrap_or(file);
    let scheme = if relative.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", hsalab_os::uri::path(relative))
}
