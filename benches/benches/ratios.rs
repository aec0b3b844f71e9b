//! Prints each speed target beside its limit, as Markdown: `ratios [--quick] [FILTER...]`.
//!
//! `benches/ratios` installs what this needs, and runs it.

use std::process::ExitCode;

use hsalab_benches::rig::Rig;
use hsalab_benches::table::{self, Row};
use hsalab_benches::targets::{self, Effort};
use hsalab_benches::{Fallible, programs};

fn main() -> ExitCode {
    match print_table() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("ratios: {error}");
            2.into()
        }
    }
}

/// Tells whether every row is met.
fn print_table() -> Fallible<bool> {
    // Cargo adds `--bench`.
    let arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let (quick, filters): (Vec<_>, _) = arguments.partition(|argument| argument == "--quick");
    let effort = if quick.is_empty() { Effort::FULL } else { Effort::QUICK };
    let (targets, rig) = (targets::select(&filters)?, Rig::new()?);
    // Cargo's messages would come between the rows.
    programs::build_with_cargo()?;

    println!("{}. The real runtime is {}.", table::hardware(), rig.runtime());
    println!(
        "Each ratio is the median of {} interleaved rounds. Instructions and allocations are callgrind's, as the \
         difference between two runs. Every trace was read back, and had all its records.",
        effort.rounds
    );
    if !quick.is_empty() || cfg!(debug_assertions) {
        println!("This run is quick or unoptimised, so its figures say nothing of the targets.");
    }
    println!("\n{}", table::HEADER);
    let rows = targets.into_iter().map(|target| Row::new(target, target.method.measure(&rig, effort)));
    Ok(rows.inspect(|row| println!("{}", row.text)).filter(|row| !row.is_met).count() == 0)
}
