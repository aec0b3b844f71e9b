//! Files as they are really stored: compressed, re-encoded, in folders, cut short.

use std::fs;
use std::os::fd::AsRawFd;

use hsalab_formats::export::{self, Detail};
use hsalab_formats::trace::{End, Record};
use hsalab_formats::{Origin, Span, import};

use super::{KINETO, ROCPROF, all, gzip, open, processes, read};
use crate::sample::{call, encode};

fn native() -> Vec<Record> {
    vec![call(1, Span::new(1, 2)).into(), End::default().into()]
}

#[test]
fn compression_and_encoding_change_nothing() {
    for text in [KINETO, ROCPROF] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect::<Vec<_>>();
        let joined = [gzip(&text[..100]), gzip(&text[100..])].concat();
        for file in [joined, marked.clone().into(), utf16(u16::to_le_bytes), gzip(utf16(u16::to_be_bytes))] {
            assert_eq!(read(file).records, read(text).records);
        }
    }
}

#[test]
fn our_own_files_open_in_place_or_compressed() {
    let place = tempfile::tempdir().unwrap();
    let plain = place.path().join("a.hsatrace");
    fs::write(&plain, encode(&native())).unwrap();
    fs::write(place.path().join("export.json"), KINETO).unwrap();
    assert_eq!(import::open(place.path()).unwrap().trace_files().unwrap(), [&plain]);

    fs::write(place.path().join("b.hsatrace.gz"), gzip(encode(&native()))).unwrap();
    let both = processes(&import::open(place.path()).unwrap());
    assert_eq!(both.into_iter().map(|process| process.records).collect::<Vec<_>>(), [native(), native()]);
}

#[test]
fn a_pipe_is_read() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, &gzip(KINETO)).unwrap();
    drop(writer);
    let folder = import::open(format!("/dev/fd/{}", reader.as_raw_fd())).unwrap();
    assert_eq!(processes(&folder)[0].records, read(KINETO).records);
}

#[test]
fn a_folder_gives_a_process_for_each_rank_and_ignores_other_files() {
    let place = tempfile::tempdir().unwrap();
    let inner = place.path().join("node0");
    fs::create_dir(&inner).unwrap();
    fs::write(place.path().join("config.json"), r#"{"epochs": 3}"#).unwrap();
    fs::write(inner.join("a.json"), KINETO).unwrap();
    fs::write(inner.join("b.json.gz"), gzip(KINETO.replace(r#""rank": 3"#, r#""rank": 0"#))).unwrap();
    fs::write(inner.join("results.json"), ROCPROF).unwrap();
    let folder = import::open(place.path()).unwrap();
    let found: Vec<_> = folder.processes().iter().map(|it| (it.header.origin, it.header.rank)).collect();
    assert_eq!(found, [(Some(Origin::Kineto), Some(0)), (Some(Origin::Kineto), Some(3))]);
    assert!(folder.notes()[0].ends_with("results.json: left out, since the folder also holds Kineto JSON"));
}

#[test]
fn converted_files_last_as_long_as_any_clone_of_the_folder() {
    let folder = open(KINETO).unwrap().clone();
    let file = folder.trace_files().unwrap()[0].to_owned();
    assert!(file.exists() && folder.source_of(&file).ends_with("input"));
    drop(folder);
    assert!(!file.parent().unwrap().exists());
}

#[test]
fn a_truncated_file_gives_what_it_holds_and_says_so() {
    let (kineto, rocprof) =
        (&KINETO[..KINETO.find("gemm").unwrap()], &ROCPROF[..ROCPROF.find("hip_api").unwrap()]);
    let packed = gzip(KINETO);
    for (file, kernels) in [(kineto.as_bytes(), 1), (rocprof.as_bytes(), 1), (&packed[..packed.len() - 4], 2)]
    {
        let folder = open(file).unwrap();
        assert_eq!(all!(processes(&folder)[0], Dispatch).len(), kernels);
        let warnings = export::text(&folder, Detail::Full, std::io::sink()).unwrap().warnings;
        let said = |line: &String| line.ends_with("/input: incomplete: the file is truncated");
        assert!(warnings.iter().any(said), "{warnings:?}");
    }
}
