//! Corrupt and absurd files are refused, by name and with the cause.

use proptest::prelude::*;
use proptest::sample::Index;

use super::{KINETO, ROCPROF, gzip, open, processes};
use crate::generate::seeded;
use crate::sample::{calls, encode};

fn refusal(content: impl AsRef<[u8]>) -> String {
    let message = open(content).unwrap_err().to_string();
    assert!(message.len() < 400 && !message.contains(char::is_control), "{message}");
    message.split_once("/input: ").expect("it names the user's file").1.to_owned()
}

fn kernel(fields: &str) -> String {
    format!("[\n{{\"ph\": \"X\", \"cat\": \"kernel\", {fields}}}]")
}

#[test]
fn a_refusal_names_the_cause() {
    let cases = [
        (String::new(), "the file is empty"),
        ("hello".into(), "not an hsalab trace: it is in none of the formats of PyTorch"),
        ("SQLite format 3\0".into(), "the database is truncated inside its header"),
        ("\n\x12\x12\x09/host:CPU".into(), "an xplane profile of JAX"),
        ("\n\x04\x50\x01\x68\x01".into(), "Perfetto's protobuf"),
        ("\x03BOTF2\0".into(), "an OTF2 archive"),
        (r#"{"epochs": 3}"#.into(), "JSON, but no trace"),
        (r#"{"schemaVersion": 1, "devi"#.into(), "truncated before its first event"),
        (format!("{KINETO}{KINETO}"), "more after the end of the JSON"),
        (kernel(r#""dur": 1"#), "line 2: a record has no `ts`"),
        (kernel(r#""ts": "soon\u001b""#), r#"line 2: `ts` is not a time in microseconds: "soon"#),
        (kernel(r#""ts": 1e30"#), "`ts` is not a time"),
        (kernel(r#""ts": 1 "dur": 1"#), "line 2: the JSON is malformed: expected `,` or `}`"),
        (kernel(r#""ts": 1, "args": {"grid": [4294967296]}"#), "`grid` is too large"),
        (kernel(r#""ts": 1, "args": {"correlation": 18446744073709551615}"#), "over the limit of 2^63"),
        (kernel(&format!(r#""ts": 1, "name": "{}""#, "x".repeat(300 << 10))), "over the limit of 256 KiB"),
        (kernel(&format!(r#""name": "{}""#, "x".repeat(9 << 20))), "over the limit of 8 MiB"),
        ("[".repeat(100_000), "nests over the limit of 100 levels"),
    ];
    for (file, cause) in cases {
        let message = refusal(file);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_gzip_bomb_is_refused_early() {
    let bomb = [gzip(r#"{"traceEvents": ["#), gzip(vec![b' '; 1 << 20]).repeat(10_000)].concat();
    assert!(refusal(bomb).contains("expands over the limit of 400 times"));
}

#[test]
fn damage_under_gzip_names_the_users_file() {
    let mut packed = gzip(KINETO);
    let checksum = packed.len() - 8;
    packed[checksum] ^= 1;
    assert!(refusal(packed).starts_with("the gzip data is damaged"));

    let mut ours = encode(&calls(2).map(Into::into).collect::<Vec<_>>());
    *ours.last_mut().unwrap() ^= 1;
    assert!(refusal(gzip(ours)).starts_with("corrupt at byte"));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_mutated_file_is_read_or_refused(
        text in prop::sample::select(vec![KINETO, ROCPROF]),
        edits in prop::collection::vec((any::<Index>(), 0..6_usize, prop::sample::select(vec![
            &b""[..], b"\"", b"\\", b"{", b"]", b",", b"-", b"e99", b"\xff", b"\0", b"null", b"9", b"4294967295",
            b"18446744073709551615",
        ])), 1..4),
    ) {
        let mut file = text.as_bytes().to_vec();
        for (place, removed, inserted) in edits {
            let start = place.index(file.len() - removed);
            file.splice(start..start + removed, inserted.iter().copied());
        }
        match open(&file) {
            Ok(folder) => prop_assert!(processes(&folder).iter().all(|process| process.header.origin.is_some())),
            Err(_) => prop_assert!(!refusal(file).is_empty()),
        }
    }

    #[test]
    fn a_file_that_is_cut_anywhere_never_passes_for_whole(
        text in prop::sample::select(vec![KINETO, ROCPROF]),
        place: Index,
    ) {
        let file = &text[..150 + place.index(text.trim_end().len() - 150)];
        match open(file) {
            Ok(folder) => prop_assert_eq!(&processes(&folder)[0].gaps[0], "incomplete: the file is truncated"),
            Err(error) => prop_assert!(error.to_string().contains("truncated"), "{error}"),
        }
    }
}
