//! Traces from real GPUs, in the folder that `HSALAB_TEST_SAMPLES` names. docs/reference/imports.md says where
//! they are from. This is a target of its own, which `.ci/run` runs if there is such a folder.

use std::path::PathBuf;

use hsalab_formats::trace::{Reader, Record};
use hsalab_formats::{Folder, export, import};

fn sample(name: &str) -> Folder {
    let folder =
        std::env::var_os("HSALAB_TEST_SAMPLES").expect("HSALAB_TEST_SAMPLES names the samples' folder");
    import::open(PathBuf::from(folder).join(name)).unwrap()
}

#[derive(Debug, Default, PartialEq)]
struct Totals {
    kernels: u64,
    kernel_nanos: u64,
    copies: u64,
    calls: u64,
}

fn totals(folder: &Folder) -> Totals {
    let mut totals = Totals::default();
    for record in folder.trace_files().unwrap().into_iter().flat_map(|file| Reader::open(file).unwrap()) {
        match record.unwrap() {
            Record::Dispatch(dispatch) => {
                totals.kernels += 1;
                totals.kernel_nanos += dispatch.work.span.duration().unwrap();
            }
            Record::Copy(_) => totals.copies += 1,
            Record::Call(_) => totals.calls += 1,
            _ => {}
        }
    }
    totals
}

fn assert_sound(folder: &Folder, expected: &Totals) {
    assert_eq!(totals(folder), *expected);
    let verdict = hsalab::check(folder).unwrap();
    assert!(verdict.is_clean(), "{verdict}");
}

fn assert_sound_before_and_after_export(folder: &Folder, expected: &Totals) {
    assert_sound(folder, expected);
    let file = tempfile::NamedTempFile::new().unwrap();
    export::chrome(folder, &file).unwrap();
    assert_sound(&import::open(&file).unwrap(), expected);
}

#[test]
fn kineto_on_an_mi250_has_its_totals_and_passes_the_check() {
    let expected = Totals { kernels: 14, kernel_nanos: 110_881, copies: 2, calls: 21 };
    assert_sound_before_and_after_export(&sample("kineto-mi250.json.gz"), &expected);
}

#[test]
fn kineto_on_an_mi210_has_its_totals_and_passes_the_check() {
    let expected = Totals { kernels: 562, kernel_nanos: 5_343_422, copies: 0, calls: 631 };
    assert_sound_before_and_after_export(&sample("kineto-mi210.json.gz"), &expected);
}

#[test]
fn rocprofv3_on_an_mi350x_has_its_totals_and_passes_the_check() {
    let expected = Totals { kernels: 43_915, kernel_nanos: 4_441_741_378, copies: 0, calls: 0 };
    assert_sound(&sample("rocprofv3-mi350x.json.gz"), &expected);
}
