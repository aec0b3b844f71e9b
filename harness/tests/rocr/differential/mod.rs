//! Generated sequences of host-side calls give the same statuses and values on the mock and on real ROCr.
//!
//! `calls.txt` lists the calls, and what is left out. `HSALAB_CASES` sets the number of sequences per test.

mod grammar;

use std::fs::{self, File};
use std::process::Command;

use hsalab::scenario::strategy::config;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{TestCaseResult, TestError, TestRunner};

use self::grammar::Grammar;
use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::{ON_ROCR, REAL_RELEASES};

const SEQUENCES: u32 = 8;

/// The compiled interpreter, which runs on either runtime.
struct Interpreter(Sandbox);

impl Interpreter {
    fn build() -> Self {
        let sandbox = Sandbox::new();
        fs::write(sandbox.path("interpreter.c"), include_str!("interpreter.c")).unwrap();
        Ran::of(sandbox.command("gcc").args(["interpreter.c", "-ointerpreter", "-lhsa-runtime64"])).success();
        Self(sandbox)
    }

    fn real(&self, release: &str, gpus: &str) -> Command {
        let mut command = self.0.command(ON_ROCR);
        command.args(["--gpus", gpus, release, "./interpreter"]);
        command
    }

    fn mock(&self, release: &str, gpus: &str) -> Command {
        let mut command = self.0.command(HSALAB);
        command.args(["run", "--gpus", gpus, "--rocm", release, "./interpreter"]);
        command
    }

    fn compare(&self, calls: &str, real: &mut Command, mock: &mut Command) -> TestCaseResult {
        fs::write(self.0.path("calls"), calls).unwrap();
        let [real, mock] =
            [real, mock].map(|command| Ran::of(command.stdin(File::open(self.0.path("calls")).unwrap())));
        prop_assert_eq!(real.code, Some(0), "ROCr died, so calls.txt must leave this out: {}", real);
        for (real, mock) in real.stdout.lines().zip(mock.stdout.lines()) {
            prop_assert!(real == mock, "\nROCr: {}\nmock: {}\n", real, mock);
        }
        prop_assert_eq!(mock.code, Some(0), "{}", mock);
        Ok(())
    }
}

fn check(release: &str, texts: impl Strategy<Value = String>, test: impl Fn(String) -> TestCaseResult) {
    match TestRunner::new(config(SEQUENCES)).run(&texts, test) {
        Ok(()) => {}
        Err(TestError::Fail(reason, text)) => panic!("on ROCr {release}: {reason}\nshrunk to:\n{text}"),
        Err(error) => panic!("{error}"),
    }
}

fn assert_agreement(sections: &[&str], most_calls: usize) {
    let interpreter = Interpreter::build();
    for release in REAL_RELEASES {
        let grammar = Grammar::of(release.parse().unwrap());
        let sequences = vec(grammar.call(sections), 1..most_calls).prop_map(|calls| calls.join("\n"));
        check(release, sequences, |calls| {
            let (real, mock) = (&mut interpreter.real(release, "2"), &mut interpreter.mock(release, "2"));
            interpreter.compare(&format!("{}\n{calls}", grammar.start()), real, mock)
        });
    }
}

#[test]
fn starting_and_stopping_agree() {
    assert_agreement(&["lifecycle"], 60);
}

#[test]
fn queries_agree() {
    assert_agreement(&["queries", "pools"], 1000);
}

#[test]
fn signals_agree() {
    assert_agreement(&["signals"], 200);
}

#[test]
fn queues_agree() {
    assert_agreement(&["queues"], 100);
}

#[test]
fn memory_agrees() {
    assert_agreement(&["memory"], 300);
}

#[test]
fn copies_and_their_times_agree() {
    assert_agreement(&["copies"], 200);
}

#[test]
fn visible_devices_agree() {
    // `@` stands for the one digit in which the stand-in's UUIDs differ from the mock's.
    let good = [
        "0",
        "1",
        "2",
        "3",
        " 2 ",
        "0x3",
        "+01",
        "4294967297",
        "GPU-000000000000@002",
        "gpu-000000000000@004",
    ];
    let bad = ["4", "-1", "1x", "08", "", "GPU-", "GPU-0", "GPU-XX", "GPU-000000000000@0011"];
    let entry = prop_oneof![4 => select(good.to_vec()), 1 => select(bad.to_vec())];
    let lists = vec(entry, 0..6).prop_map(|entries| entries.join(","));
    let nodes = (0..4).map(|gpu| {
        format!("hsa_agent_get_info gpu{gpu} 16 out\nhsa_agent_iterate_regions gpu{gpu} count 0\n")
    });
    let calls = format!("hsa_init\n{}", String::from_iter(nodes));
    let interpreter = Interpreter::build();
    for release in REAL_RELEASES {
        check(release, &lists, |list| {
            interpreter.compare(
                &calls,
                interpreter.real(release, "4").env("ROCR_VISIBLE_DEVICES", list.replace('@', "1")),
                interpreter.mock(release, "4").env("ROCR_VISIBLE_DEVICES", list.replace('@', "0")),
            )
        });
    }
}
