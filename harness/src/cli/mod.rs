//! The command line: a module for each subcommand.

/// Writes a line of the command's own to stderr. Unlike `eprintln!`, it never panics.
macro_rules! say {
    ($($words:tt)*) => {{
        use std::io::Write;
        _ = writeln!(std::io::stderr(), "hsalab: {}", format_args!($($words)*));
    }};
}

mod check;
mod choice;
mod completions;
mod conform;
mod criteria;
mod demo;
mod diff;
mod env;
mod explore;
mod export;
mod failure;
mod input;
mod jobs;
mod options;
mod play;
mod program;
mod progress;
mod report;
mod run;
mod sarif;
mod supervise;
mod trace;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand};
use hsalab_formats::variables;

use failure::Failure;

/// Test and trace AMD GPU software, with or without a GPU.
#[derive(Parser)]
#[command(
    name = "hsalab",
    version,
    max_term_width = 110,
    after_help = "Examples:\n  hsalab demo\n  hsalab help trace"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Run(run::Run),
    Trace(trace::Trace),
    Report(report::Report),
    Check(check::Check),
    Export(export::Export),
    Diff(diff::Diff),
    Explore(explore::Explore),
    Conform(conform::Conform),
    Play(play::Play),
    Env(env::Env),
    Completions(completions::Completions),
}

impl Cli {
    fn parse_arguments() -> Result<Self, clap::Error> {
        let command =
            Self::command().mut_subcommands(|subcommand| subcommand.mut_args(as_the_libraries_read_it));
        Self::from_arg_matches(&command.try_get_matches()?)
    }
}

/// A blank variable counts as unset, as CI systems leave one that has no value. Help names it without its value.
fn as_the_libraries_read_it(option: Arg) -> Arg {
    let value = option.get_env().and_then(std::env::var_os);
    match value.is_some_and(|value| value.as_encoded_bytes().trim_ascii().is_empty()) {
        true => option.env(None),
        false => option.hide_env_values(true),
    }
}

/// Warns of misspelt variables, and has the programs that the command starts keep quiet about those.
fn report_unknown_variables() {
    let warnings = variables::warnings();
    warnings.iter().for_each(|warning| say!("{warning}"));
    if !warnings.is_empty() {
        // SAFETY: the process has no other thread yet.
        unsafe { std::env::set_var(variables::REPORTED_VARIABLE, variables::unknown().join("=")) };
    }
}

pub(crate) fn main() -> ExitCode {
    report_unknown_variables();
    let outcome = Cli::parse_arguments().map_err(Failure::from_usage).and_then(|cli| match cli.command {
        Command::Demo(demo) => demo.execute(),
        Command::Run(run) => run.execute(),
        Command::Trace(trace) => trace.execute(),
        Command::Report(report) => report.execute(),
        Command::Check(check) => check.execute(),
        Command::Export(export) => export.execute(),
        Command::Diff(diff) => diff.execute(),
        Command::Explore(explore) => explore.execute(),
        Command::Conform(conform) => conform.execute(),
        Command::Play(play) => play.execute(),
        Command::Env(env) => env.execute(),
        Command::Completions(completions) => completions.execute(),
    });
    outcome.unwrap_or_else(|failure| {
        say!("{failure}");
        ExitCode::from(2)
    })
}

/// Writes to stdout, with colour only on a terminal.
fn print(text: impl Display) -> Result<(), Failure> {
    written(anstream::stdout().write_all(text.to_string().as_bytes()))
}

/// Judges a write to stdout. A reader that has gone away, as `head` does, is no error.
fn written(result: io::Result<()>) -> Result<(), Failure> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}
