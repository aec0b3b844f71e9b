//! A damaged file gives a trace that opens, or one printable line that says why not.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::{collection, sample};

use super::traces::*;
use crate::generate::seeded;

static FILES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let tables =
        files(csv_of(&small()).0.path()).into_iter().filter(|(name, _)| !name.ends_with("stats.csv"));
    tables.map(|(_, text)| text).chain(vec![atp_of(&small()).0; 5]).collect()
});

/// Where, how many bytes go, and what comes in their place.
fn edit() -> impl Strategy<Value = (sample::Index, usize, Vec<u8>)> {
    let pieces = "|\"|,|;|\n| |-|0|{|}|(|=====|&#|\x1b|1e99|18446744073709551615|99999999999999999999999";
    let piece = sample::select(Vec::from_iter(pieces.split('|').map(Vec::from)));
    (
        any::<sample::Index>(),
        prop_oneof![0..3_usize, 0..200_usize],
        prop_oneof![piece, collection::vec(any::<u8>(), 0..4)],
    )
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_mutated_file_is_read_or_refused(file in any::<sample::Index>(), edits in collection::vec(edit(), 1..4)) {
        let mut file = file.get(&FILES).clone().into_bytes();
        for (at, length, new) in edits {
            let at = at.index(file.len() + 1);
            file.splice(at..file.len().min(at + length), new);
        }
        match import(&file) {
            Ok(imported) => {
                let is_defined = |agent| imported.catalogue.agent(agent).is_some();
                prop_assert!(imported.records.iter().filter_map(|record| record.agent()).all(is_defined));
                prop_assert!(!imported.notes.contains('\x1b'));
            }
            Err(message) => prop_assert!(message.contains("file: ") && !message.contains(char::is_control), "{message}"),
        }
    }
}
