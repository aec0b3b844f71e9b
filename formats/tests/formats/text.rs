//! The canonical text export.

use hsalab_formats::export::{self, Detail};
use hsalab_formats::trace::*;
use hsalab_formats::*;
use proptest::prelude::*;

use crate::generate;
use crate::sample::{call, header, save};

fn text(pid: u32, records: &[Record], detail: Detail) -> String {
    let (output, mut text) = (tempfile::tempdir().unwrap(), Vec::new());
    save(output.path(), &header(pid), records);
    export::text(&Folder::open(output.path()).unwrap(), detail, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// One program's records, with every id, handle and pointer shifted by `salt`.
fn program(salt: u32) -> Vec<Record> {
    let (thread, agent, wide) = (ThreadId(salt), AgentId(salt), u64::from(salt));
    let ring = call(wide, Span::new(10, 20)).thread(thread);
    let work = Work::default().id(CorrelationId(wide + 1)).parent(Some(ring.id)).thread(thread);
    let packet = Packet::default().agent(agent).queue(QueueId(wide)).index(4);
    let dispatch =
        Dispatch::default().packet(packet).kernel(KernelId(wide)).grid([64, 1, 1]).workgroup([8, 1, 1]);
    let signal = Argument::default().name("signal".into()).value(format!("{salt:#x}").into());
    vec![
        Operation::default().id(ring.operation).name("ring".into()).returns(Returns::Nothing).into(),
        Agent::default().id(agent).kind(AgentKind::Gpu).name("gfx90a".into()).into(),
        Kernel::default().id(dispatch.kernel).name("saxpy".into()).into(),
        CallDetails::default().call(ring.id).arguments(vec![signal.kind(ArgumentKind::Opaque)]).into(),
        ring.into(),
        call(wide + 9, Span::new(5, 6)).thread(ThreadId(salt + 1)).into(),
        dispatch.work(work.span(Span::new(30, 25))).into(),
        End::default().reason(EndReason::Exit).into(),
    ]
}

#[test]
fn ids_and_the_order_of_delivery_leave_no_mark() {
    let expected = r#"process 1
  warning 1 record with inverted times and so no duration
  agent gpu0 "gfx90a" node=0 compute-units=0
  t1.1 ring .signal=#1 time=10..20
  t2.1 ring time=5..6
  dispatch "saxpy" grid=64x1x1 workgroup=8x1x1 lds=0 scratch=0 agent=gpu0 packet=q1.4 in-batch=0 thread=t1 parent=t1.1 time=30..25 flaw=inverted
  end exit
"#;
    let mut reordered = program(5000);
    reordered[4..7].reverse();
    assert_eq!(text(100, &program(100), Detail::Full), expected);
    assert_eq!(text(5000, &reordered, Detail::Full), expected);
}

#[test]
fn the_portable_form_has_no_times_or_device_details() {
    let expected = r#"process 1
  t1.1 ring .signal=#1
  t2.1 ring
  dispatch "saxpy" grid=64x1x1 workgroup=8x1x1 agent=gpu0 packet=q1.4 thread=t1 parent=t1.1
  end exit
"#;
    assert_eq!(text(100, &program(100), Detail::Portable), expected);
}

proptest! {
    #![proptest_config(generate::seeded(64))]

    #[test]
    fn no_name_breaks_a_line_or_drives_a_terminal(records in generate::records()) {
        for line in text(7, &records, Detail::Full).split_terminator('\n').skip(1) {
            prop_assert!(line.starts_with("  ") && !line.contains(char::is_control), "{:?}", line);
        }
    }
}
