//! Joins the decoder's opcodes to the rows that execute them, at compile time.

use crate::decode::DataType;

/// What some opcodes do. An opcode is given as the value of its variant.
pub(super) struct Row<T> {
    pub(super) opcodes: &'static [usize],
    pub(super) semantics: T,
}

/// Each opcode's semantics. `names` has the name of each.
///
/// The build fails here, with an opcode's name as the message, unless exactly one row executes that opcode.
pub(super) const fn one_row_for_each_opcode<T, const N: usize>(
    names: &[&str],
    tables: &[&'static [Row<T>]],
) -> [&'static T; N] {
    let (mut all, mut counts) = ([&tables[0][0].semantics; N], [0; N]);
    let mut tables = tables;
    while let [table, others @ ..] = tables {
        let mut rows = *table;
        while let [row, others @ ..] = rows {
            let mut opcodes = row.opcodes;
            while let [opcode, others @ ..] = opcodes {
                all[*opcode] = &row.semantics;
                counts[*opcode] += 1;
                opcodes = others;
            }
            rows = others;
        }
        tables = others;
    }
    let mut opcode = 0;
    while opcode < N {
        assert!(counts[opcode] == 1, "{}", names[opcode]);
        opcode += 1;
    }
    all
}

/// Whether a row's operands have the decoder's types. Those without a type come last, and are not in the instruction.
pub(super) const fn same_types(row: &[Option<DataType>], decoder: &[DataType]) -> bool {
    match (row, decoder) {
        ([Some(ours), row @ ..], [theirs, decoder @ ..]) => {
            *ours as u8 == *theirs as u8 && same_types(row, decoder)
        }
        ([] | [None, ..], []) => true,
        _ => false,
    }
}
