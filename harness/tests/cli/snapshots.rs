//! What the command prints: its help, the exports and the report.

use hsalab::scenario::{Gpu, Kernel, Packet, Place, Scenario};
use hsalab::{Folder, Machine, Player, Selection};
use hsalab_formats::Header;

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::snapshot::assert_snapshot;

/// Takes the ids of a process and of its main thread, and its host, out of a text.
pub(crate) fn anonymous(text: &str, Header { pid, host, .. }: &Header) -> String {
    let text = text.replace(&format!(" {pid} on {host}"), " PID on HOST");
    let labels = ["pid ", "thread ", "\"pid\": ", "\"tid\": ", "\"sort_index\": "];
    labels.iter().fold(text, |text, label| {
        let mut parts = text.split(label);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |text, part| {
            let rest = part.trim_start_matches(|letter: char| letter.is_ascii_digit());
            let is_ours = part[..part.len() - rest.len()] == pid.to_string();
            if is_ours { format!("{text}{label}PID{rest}") } else { format!("{text}{label}{part}") }
        })
    })
}

fn assert_help_is_known(sandbox: &Sandbox, words: &[&str]) -> usize {
    let help = Ran::of(sandbox.command(HSALAB).args(words).arg("--help").env("COLUMNS", "110")).success();
    assert_snapshot(&[&["help"], words].concat().join("_"), &help);
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let below = names.filter(|name| !["", "help"].contains(name));
    1 + below.map(|name| assert_help_is_known(sandbox, &[words, &[name]].concat())).sum::<usize>()
}

#[test]
fn the_command_and_each_subcommand_give_their_known_help() {
    assert!(assert_help_is_known(&Sandbox::new(), &[]) >= 10);
}

/// What a subcommand prints for the trace in `out`.
fn output_for(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let folder = Folder::open(sandbox.path("out")).unwrap();
    anonymous(&sandbox.hsalab(arguments).success(), &folder.processes()[0].header)
}

#[test]
fn each_export_of_a_copy_a_barrier_and_two_kernels_is_as_known() {
    let mut scenario = Scenario::new();
    let (queue, [arrived, done]) = (scenario.queue(Gpu(0)), [1, 1].map(|value| scenario.signal(value)));
    let (host, device) = (scenario.buffer(Place::Host, 4096), scenario.buffer(Gpu(0), 4096));
    let kernels = [Packet::dispatch(Kernel::Scale), Packet::dispatch(Kernel::Relu).then(done)];
    let steps = scenario.steps.copy(host, device, arrived).submit(queue, [Packet::after_all([arrived])]);
    steps.submit(queue, kernels).wait(done).wait(arrived);

    let (sandbox, mut selection) = (Sandbox::new(), Selection::default());
    let names =
        ["kernel_dispatch", "barrier", "memory_copy", "hsa_signal_store_*", "hsa_amd_memory_async_copy"];
    selection.only = names.map(|name| name.parse().unwrap()).into();
    let player = Player::mock(Machine::default()).trace(selection).output(sandbox.path("out"));
    player.play(&scenario).unwrap().assert_success();
    for format in ["text", "chrome"] {
        assert_snapshot(&format!("export_{format}"), &output_for(&sandbox, &["export", "out", "-f", format]));
    }
}

#[test]
fn the_report_of_the_demo_is_as_known() {
    let sandbox = Sandbox::new();
    sandbox.hsalab(&["demo", "-o", "out"]).success();
    assert_snapshot("report", &output_for(&sandbox, &["report", "out"]));
}
