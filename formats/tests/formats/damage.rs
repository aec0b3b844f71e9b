//! Files that were cut short, changed or never traces.

use hsalab_formats::trace::{End, Reader};
use hsalab_formats::{ErrorKind, truth};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::generate;
use crate::sample::{chunk, decode, encode, forge};

proptest! {
    #![proptest_config(generate::seeded(256))]

    #[test]
    fn a_truncated_file_gives_its_whole_chunks_and_says_so(records in generate::records(), cut: Index) {
        let file = encode(&records);
        let length = cut.index(file.len());
        let whole = (0..=records.len()).rfind(|&count| encode(&records[..count]).len() <= length);
        match (decode(&file[..length]), whole) {
            (Ok((read, condition)), Some(count)) => {
                let spare = (length - encode(&records[..count]).len()) as u64;
                prop_assert_eq!(read, &records[..count]);
                prop_assert_eq!(condition.truncated, (spare > 0).then_some(spare));
            }
            (Err(error), None) => prop_assert!(matches!(error.kind(), ErrorKind::Headerless)),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn any_changed_byte_is_an_error(records in generate::records(), at: Index, flip in 1..=255_u8) {
        let mut file = encode(&records);
        *at.get_mut(&mut file) ^= flip;
        prop_assert!(decode(&file).is_err());
    }

    #[test]
    fn changed_records_behind_valid_checksums_are_read_or_called_corrupt(
        records in generate::records(),
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..4),
    ) {
        let start = encode(&[]).len() + chunk(1, &[]).len();
        for record in records {
            let mut payload = encode(&[record]).split_off(start);
            changes.iter().for_each(|(at, byte)| *at.get_mut(&mut payload) = *byte);
            match decode(&forge(&payload)) {
                Ok((read, _)) => prop_assert_eq!(decode(&encode(&read)).unwrap().0, read),
                Err(error) => prop_assert!(error.to_string().starts_with("corrupt at byte")),
            }
        }
    }
}

fn refusal(file: &[u8]) -> String {
    decode(file).unwrap_err().to_string()
}

#[test]
fn only_a_file_with_its_end_is_complete() {
    assert!(!decode(&encode(&[])).unwrap().1.is_complete());
    assert!(decode(&encode(&[End::default().into()])).unwrap().1.is_complete());
}

#[test]
fn a_missing_chunk_is_reported_after_the_records_before_it() {
    let file = [forge(&[19, 0]), chunk(3, &[19, 0])].concat();
    let items: Vec<_> = Reader::new(file.as_slice()).unwrap().collect();
    let [Ok(_), Err(error)] = &items[..] else { panic!("{items:?}") };
    let offset = forge(&[19, 0]).len();
    assert_eq!(
        error.to_string(),
        format!("corrupt at byte {offset}: a chunk is missing, repeated or out of order")
    );
}

#[test]
fn other_files_are_refused_by_what_they_are() {
    let mut newer = encode(&[]);
    newer[8] = 2;
    assert_eq!(refusal(b"{}"), "not an hsalab trace");
    assert_eq!(refusal(&newer), "the file has format version 2, and this hsalab reads version 1");
    let error = truth::Reader::new(encode(&[]).as_slice()).err().unwrap();
    assert_eq!(error.to_string(), "an hsalab file, but not a ground-truth file");
}

#[test]
fn absurd_sizes_are_refused() {
    let huge_list = [16, 11, 0, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1];
    assert!(refusal(&forge(&huge_list)).ends_with("a record ends inside a field"));
    assert!(refusal(&forge(&vec![0; (16 << 20) + 1])).ends_with("over the limit of 16 MiB"));
    let huge_record = [&[6, 0x81, 0x80, 0x40][..], &vec![0; (1 << 20) + 1]].concat();
    assert!(refusal(&forge(&huge_record)).ends_with("over the limit of 1 MiB"));
}
