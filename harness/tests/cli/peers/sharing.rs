//! Two processes share memory, signals and dmabufs.

use crate::sandbox::{HSALAB, Ran, Sandbox};

/// The mock's messages in a case that passes, but for the one of each process that its run may not replay.
#[track_caller]
fn messages(options: &[&str], case: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.compile_program("app", &[&format!("{}/sharing.c", super::SOURCES)]);
    let ran = Ran::of(sandbox.command("timeout").args(["60", HSALAB]).args(options).args(["./app", case]));
    let lines = ran.stderr.lines().map(String::from);
    let (escapes, others): (Vec<_>, _) = lines.partition(|line| line.contains("this run may not replay"));
    let is_seeded = !options.contains(&"--clock");
    assert!(ran.code == Some(0) && escapes.len() == 2 * usize::from(is_seeded), "{ran}");
    others
}

#[test]
fn attached_memory_is_the_exporters_outlasts_its_free_and_is_checked() {
    let messages = messages(&["run"], "memory").join("\n");
    for phrase in [
        "hsa_amd_ipc_memory_attach cannot use the IPC handle: the mock has not made it",
        "has freed what it exported, or has ended",
        "copy-out-of-bounds",
        "already detached by hsa_amd_ipc_memory_detach",
    ] {
        assert!(messages.contains(phrase), "{phrase}\n{messages}");
    }
}

#[test]
fn a_shared_signal_wakes_a_thread_a_handler_and_a_packet_and_outlasts_its_creators() {
    for options in [&["run"][..], &["run", "--clock", "host"]] {
        assert_eq!(messages(options, "signal"), [""; 0]);
    }
}

#[test]
fn descriptors_carry_an_allocation_and_a_memory_handle_with_its_mappings() {
    let refusal = "hsalab: hsa_amd_vmem_import_shareable_handle cannot use the descriptor: the mock has not exported it";
    assert_eq!(messages(&["run"], "descriptors"), [refusal]);
}
