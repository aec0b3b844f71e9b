//! `--sanitize` on HIP programs.

mod correct;
mod generated;
mod mistakes;
mod reports;

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::toolchain::Toolchain;

fn with_lines(source: &str) -> String {
    Toolchain::Hip7.build_with(source, &["-g"])
}

fn sanitize(arguments: &[&str]) -> Ran {
    Ran::of(Sandbox::new().command("timeout").args(["300", HSALAB, "run", "--sanitize"]).args(arguments))
}

/// The check and the text of each finding.
fn findings(ran: &Ran) -> Vec<(&str, &str)> {
    ran.stderr.split("hsalab: error[").skip(1).map(|rest| rest.split_once("]: ").unwrap()).collect()
}
