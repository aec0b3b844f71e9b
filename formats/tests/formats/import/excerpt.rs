//! The part of a trace in a window of time or in marker ranges.

use std::time::Duration;

use hsalab_formats::trace::*;
use hsalab_formats::*;

use super::{all, processes};
use crate::sample::{call, header, save};

/// The ids of the calls, markers and kernels that an excerpt keeps, and of the calls whose details it keeps.
fn kept(excerpt: Excerpt) -> Result<(Vec<u64>, Vec<u64>), Error> {
    let range = |id, text: &str, kind, start, end| {
        Marker::default()
            .id(CorrelationId(id))
            .thread(ThreadId(7))
            .kind(kind)
            .text(text.into())
            .span(Span::new(start, end))
    };
    let inside = |id, parent, start, end| call(id, Span::new(start, end)).parent(Some(CorrelationId(parent)));
    let kernel = |id, parent, start| {
        let work =
            Work::default().id(CorrelationId(id)).parent(Some(CorrelationId(parent))).thread(ThreadId(7));
        Dispatch::default().work(work.span(Span::new(start, start + 5)))
    };
    let records = [
        CallDetails::default().call(CorrelationId(2)).bytes(Some(8)).into(),
        CallDetails::default().call(CorrelationId(6)).bytes(Some(8)).into(),
        inside(3, 2, 1010, 1020).into(),
        inside(2, 1, 1010, 1030).into(),
        // Only their parents tell these two apart.
        inside(4, 1, 1100, 1100).into(),
        inside(6, 5, 1100, 1100).into(),
        call(7, Span::new(1050, 1060)).thread(ThreadId(8)).into(),
        range(1, "step 1", MarkerKind::ThreadRange, 1000, 1100).into(),
        range(5, "step 2", MarkerKind::ThreadRange, 1100, 1200).into(),
        range(8, "phase", MarkerKind::ProcessRange, 1040, 1070).into(),
        kernel(20, 3, 1150).into(),
        // Its call was not recorded.
        kernel(21, 99, 1160).into(),
    ];
    let place = tempfile::tempdir()?;
    save(place.path(), &header(7), &records);
    let process = processes(&excerpt.of(&Folder::open(place.path())?)?).remove(0);
    let id = |record: &Record| match record {
        Record::Call(Call { id, .. }) | Record::Marker(Marker { id, .. }) => Some(id.0),
        other => other.work().map(|work| work.id.0),
    };
    let mut ids = Vec::from_iter(process.records.iter().filter_map(id));
    ids.sort();
    Ok((ids, all!(process, CallDetails).iter().map(|details| details.call.0).collect()))
}

#[test]
fn a_range_keeps_its_calls_and_their_work_however_late_that_runs() {
    let range = |pattern| kept(Excerpt::default().range(pattern)).unwrap();
    assert_eq!(range("step 1"), (vec![1, 2, 3, 4, 8, 20], vec![2]));
    assert_eq!(range("*2"), (vec![5, 6, 21], vec![6]));
    assert_eq!(range("phase"), (vec![7, 8], vec![]));
}

#[test]
fn a_window_keeps_what_starts_in_it() {
    let window = Excerpt::default().from(Duration::from_nanos(100)).to(Duration::from_nanos(160));
    assert_eq!(kept(window.clone()).unwrap(), (vec![4, 5, 6, 20], vec![6]));
    assert_eq!(kept(window.range("step 1")).unwrap(), (vec![4, 20], vec![]));
}

#[test]
fn an_excerpt_of_nothing_is_an_error_that_helps() {
    let message = |excerpt| kept(excerpt).unwrap_err().to_string();
    assert!(
        message(Excerpt::default().range("step*").range("Phaze"))
            .ends_with(r#""Phaze"; the nearest is "phase""#)
    );
    assert!(
        message(Excerpt::default().from(Duration::from_secs(1)))
            .ends_with("from 1s on; the trace lasts 200ns")
    );
}
