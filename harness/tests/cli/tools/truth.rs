//! What the ground truth says of tools.

use hsalab_abi::{Operation, Release};
use hsalab_formats::truth::{Occasion, Reader, Record, ToolOutcome};

use super::fixture::{Fixture, Runtime};
use crate::sandbox::Ran;

macro_rules! all {
    ($kind:ident in $records:expr) => {
        Vec::from_iter(
            $records.iter().filter_map(|it| if let Record::$kind(it) = it { Some(it) } else { None }),
        )
    };
}

/// The ground truth of an audited run of the host.
fn audit(fixture: &Fixture, tools: &str, steps: &[&str]) -> Vec<Record> {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Runtime::mock(Release::V6_0).command(&fixture.0, tools);
    let _ = Ran::of(
        command
            .env("HSALAB_INTERNAL_AUDIT", "1")
            .env("HSALAB_OUTPUT", folder.path())
            .arg("./host")
            .args(steps),
    );
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap();
    Reader::open(file.path()).unwrap().map(Result::unwrap).collect()
}

#[test]
fn each_tool_is_logged_with_its_outcome_and_the_slots_that_it_swapped() {
    let fixture = Fixture::new().tool("no", "announce.c", &["-DACCEPTS=false"]);
    let fixture = fixture.tool("bare", "announce.c", &["-DNO_ON_LOAD"]).tool("good", "careless.c", &[]);
    let records = audit(&fixture, "./gone ./good ./no ./bare", &["init"]);
    let tools = all!(Tool in records);
    assert_eq!(
        Vec::from_iter(tools.iter().map(|tool| (tool.path.to_string(), tool.outcome, tool.swapped.len()))),
        [
            ("./gone".into(), ToolOutcome::CannotLoad, 0),
            ("./good".into(), ToolOutcome::Loaded, 1),
            ("./no".into(), ToolOutcome::Refused, 0),
            ("./bare".into(), ToolOutcome::NoOnLoad, 0)
        ]
    );
    assert!(tools[0].reason.to_string().contains("./gone"));
    assert_eq!(tools[1].swapped[0].0, u32::from(Operation::hsa_signal_destroy.id()));
    assert!(all!(Overrun in records).is_empty());
}

#[test]
fn reads_and_writes_past_a_table_are_put_down_to_their_tools_which_go_on() {
    let fixture = Fixture::new().tool("reads", "careless.c", &["-DREADS"]);
    let fixture = fixture.tool("writes", "careless.c", &["-DWRITES"]);
    let records = audit(&fixture, "./reads ./writes", &["init", "shut_down"]);
    let overruns = all!(Overrun in records);
    assert_eq!(
        Vec::from_iter(overruns.iter().map(|overrun| (overrun.tool.to_string(), overrun.is_write))),
        [("./reads".into(), false), ("./writes".into(), false), ("./writes".into(), true)]
    );
    assert!(overruns.iter().all(|overrun| overrun.table == "Amd" && overrun.offset == overrun.size));
    assert_eq!(all!(End in records).len(), 1);
}

#[test]
fn a_census_counts_what_tools_hold_and_what_went_through_them() {
    let fixture = Fixture::new().tool("keeps", "careless.c", &[]).tool("adds", "intercept.c", &[]);
    let records = audit(&fixture, "./keeps ./adds", &["init", "submit", "shut_down"]);
    let censuses = all!(Census in records);
    assert_eq!(
        Vec::from_iter(censuses.iter().map(|it| (it.occasion, it.signals, it.handlers))),
        [(Occasion::Unloading, 1, 1), (Occasion::ShutDown, 1, 1), (Occasion::Exit, 0, 0)]
    );
    assert!(censuses.iter().all(|it| (it.queues, it.packets, it.batches, it.calls) == (0, 2, 2, 2)));
    let ran = all!(PacketExecuted in records);
    assert_eq!(Vec::from_iter(ran.iter().map(|packet| packet.arrival)), [0, 1, 2, 3]);
    for submitted in all!(PacketSubmitted in records) {
        assert!(ran.iter().any(|it| (it.index, it.digest) == (Some(submitted.index), submitted.digest)));
    }
}

#[test]
fn an_audited_run_loses_no_record_to_a_crash_or_a_kill() {
    let fixture = Fixture::new().tool("crashes", "careless.c", &["-DDIES=SIGSEGV"]);
    let fixture = fixture.tool("killed", "careless.c", &["-DDIES=SIGKILL"]);
    for tool in ["./crashes", "./killed"] {
        let records = audit(&fixture, tool, &["init", "submit"]);
        assert_eq!((all!(PacketExecuted in records).len(), all!(End in records).len()), (2, 0), "{tool}");
    }
}
