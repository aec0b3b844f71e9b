//! `hsalab report`, on traces that no run would give.

use std::fs::{self, File};

use hsalab::Folder;
use hsalab_formats::trace::*;
use hsalab_formats::{
    Address, AgentId, CorrelationId, Header, KernelId, OperationId, QueueId, Span, ThreadId,
};
use serde_json::Value;

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::snapshot::assert_snapshot;
use crate::terminal::Terminal;

fn kernel_names() -> [Vec<u8>; 6] {
    [
        b"void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>>(int, float*)"
            .into(),
        b"say \"a, b\"\r\nnext".into(),
        "\x1b[2J\u{9b}31m\u{202e}\x07\x7f".into(),
        b"caf\xc3\xa9\xff".into(),
        "矩阵乘法".repeat(500).into(),
        b"=1+1".into(),
    ]
}

/// A sandbox whose folder `out` has two ranks, which each launch six kernels with awkward names.
pub(crate) fn two_ranks() -> Sandbox {
    let sandbox = Sandbox::new();
    for rank in 0..2 {
        let header = Header::default().host("node".into()).pid(70 + rank).command(vec!["/bin/train".into()]);
        let mut writer = Writer::create_for(&sandbox.path("out"), &header.rank(Some(rank))).unwrap();
        let mut write = |record: Record| writer.write(&record).unwrap();
        let (gpu, thread, shift) = (AgentId(1), ThreadId(70 + rank), 9000 * u64::from(rank));
        write(Agent::default().id(gpu).kind(AgentKind::Gpu).index(rank).name("gfx942".into()).into());
        write(
            Operation::default().id(OperationId(1)).name("hipLaunchKernel".into()).domain(Domain::Hip).into(),
        );
        let block =
            Allocation::default().kind(AllocationKind::Allocate).agent(Some(gpu)).address(Address(4096));
        write(block.bytes(3 << 20).thread(thread).span(Span::new(100, 200)).into());
        for (id, name) in (1..).zip(kernel_names()) {
            let (at, call) = (10_000 * id + shift, CorrelationId(id));
            write(Kernel::default().id(KernelId(id)).name(name.into()).into());
            write(
                Call::default()
                    .id(call)
                    .thread(thread)
                    .operation(OperationId(1))
                    .span(Span::new(at, at + 900))
                    .into(),
            );
            let work = Work::default().id(CorrelationId(100 + id)).parent(Some(call)).thread(thread);
            let dispatch = Dispatch::default().work(work.span(Span::new(at + 1000 * id, at + 9000)));
            let packet = Packet::default().agent(gpu).queue(QueueId(1)).index(id);
            write(dispatch.packet(packet).kernel(KernelId(id)).grid([64, 1, 1]).workgroup([64, 1, 1]).into());
        }
        writer.flush().unwrap();
        writer.write(&End::default().time(hsalab_formats::Nanos(90_000)).into()).unwrap();
        writer.finish().unwrap();
    }
    sandbox
}

pub(crate) fn figures(sandbox: &Sandbox, trace: &str) -> Value {
    serde_json::from_str(&sandbox.hsalab(&["report", trace, "--json"]).success()).unwrap()
}

#[test]
fn two_ranks_with_awkward_names_fit_eighty_columns() {
    let sandbox = two_ranks();
    assert_snapshot(
        "report_narrow",
        &Ran::of(sandbox.command(HSALAB).args(["report", "out"]).env("COLUMNS", "80")).success(),
    );
}

#[test]
fn json_is_printable_ascii_with_whole_names_in_its_known_layout() {
    let sandbox = two_ranks();
    let text = sandbox.hsalab(&["report", "out", "--json"]).success();
    assert!(text.bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~')));
    let figures: Value = serde_json::from_str(&text).unwrap();
    for (index, name) in kernel_names().into_iter().enumerate() {
        assert_eq!(figures["kernels"][index]["name"], *hsalab_formats::Name::from(name).to_text());
    }
    assert_snapshot("report_json", &text.replace(&r"\u77e9\u9635\u4e58\u6cd5".repeat(499), "..."));
}

#[test]
fn rows_and_names_are_cut_only_as_asked() {
    let sandbox = two_ranks();
    let report = |options: &[&str]| sandbox.hsalab(&[&["report", "out"], options].concat()).success();
    assert!(report(&["--top", "2"]).contains("(4 others)"));
    let whole = report(&["--top", "all", "--full-names"]);
    assert!(whole.contains(&"矩阵乘法".repeat(500)) && !whole.contains("others)"));
    assert!(!whole.contains(|letter: char| letter.is_control() && letter != '\n' || letter == '\u{202e}'));
    assert!(sandbox.hsalab(&["report", "out", "--top", "-1"]).stderr.contains("a number of rows, or all"));
}

#[test]
fn a_truncated_trace_says_so_first_and_gives_what_it_holds() {
    let sandbox = two_ranks();
    let folder = Folder::open(sandbox.path("out")).unwrap();
    let file = folder.trace_files().unwrap()[1];
    File::options().write(true).open(file).unwrap().set_len(fs::metadata(file).unwrap().len() - 3).unwrap();
    let text = sandbox.hsalab(&["report", "out"]).success();
    assert!(text.starts_with("warning: train (rank 1): incomplete: the file is truncated"), "{text}");
    assert!(text.contains("12 calls, 12 kernels"), "{text}");
    assert!(figures(&sandbox, "out")["warnings"][0].as_str().unwrap().contains("truncated"));
}

#[test]
fn only_a_terminal_gets_colour_and_its_width_is_used() {
    let (sandbox, terminal) = (two_ranks(), Terminal::new(70));
    let mut command = sandbox.command(HSALAB);
    command.args(["report", "out"]).env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").env("TERM", "xterm");
    let piped = Ran::of(&mut command).success();
    assert!(!piped.contains('\x1b') && piped.contains("FillFunctor"), "{piped}");
    Ran::of(command.stdout(terminal.side())).success();
    let shown = terminal.read_until("hipLaunchKernel");
    assert!(shown.contains("\x1b[1mKernels") && !shown.contains("FillFunctor"), "{shown}");
}
