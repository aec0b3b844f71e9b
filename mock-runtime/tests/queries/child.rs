//! Runs a test again in a process of its own, since the runtime reads its settings once.

use std::process::{Command, Output};

const CASE: &str = "TEST_CASE";

/// The case that this process was started for.
pub fn case() -> Option<String> {
    std::env::var(CASE).ok()
}

pub fn run(case: &str, settings: &[(&str, &str)]) -> Output {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    command.env(CASE, case).envs(settings.iter().copied()).output().unwrap()
}

/// Runs a body under these settings. A test may call this once for each of several settings.
pub fn under(settings: &[(&str, &str)], body: impl FnOnce()) {
    let this = format!("{settings:?}");
    match case() {
        Some(case) if case == this => body(),
        Some(_) => {}
        None => {
            let output = run(&this, settings);
            assert!(output.status.success(), "{this}: {}", String::from_utf8_lossy(&output.stderr));
            assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
        }
    }
}
