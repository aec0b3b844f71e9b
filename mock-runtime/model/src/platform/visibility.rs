//! `ROCR_VISIBLE_DEVICES`: the GPUs that a program sees, and their order.

/// The list has an empty entry, on which ROCr's `hsa_init` fails.
#[derive(Debug, PartialEq, Eq)]
pub struct EmptyEntry;

/// The positions of the GPUs that a list names. It ends at an entry that names none, several or a repeat.
pub(super) fn select(list: &str, uuids: &[String]) -> Result<Vec<usize>, EmptyEntry> {
    let mut chosen = Vec::new();
    for entry in list.split_terminator(',').take(uuids.len()) {
        let entry = entry.trim_matches(|c: char| c.is_ascii_whitespace() || c == '\x0b').to_ascii_uppercase();
        let position = match entry.chars().next().ok_or(EmptyEntry)? {
            'G' => by_uuid(&entry, uuids),
            _ => by_number(&entry),
        };
        match position {
            Some(position) if position < uuids.len() && !chosen.contains(&position) => chosen.push(position),
            _ => break,
        }
    }
    Ok(chosen)
}

/// Any start of a UUID will do, if it has a digit and fits only one GPU.
fn by_uuid(start: &str, uuids: &[String]) -> Option<usize> {
    let mut matches = (0..uuids.len()).filter(|&gpu| uuids[gpu].to_ascii_uppercase().starts_with(start));
    matches.next().filter(|_| start.len() > "GPU-".len() && matches.next().is_none())
}

/// Reads a number as C's `strtol` does in base 0, and keeps the low 32 bits as ROCr does.
fn by_number(text: &str) -> Option<usize> {
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (radix, digits) = match unsigned.strip_prefix("0X") {
        Some(digits) => (16, digits),
        None => (if unsigned.starts_with('0') { 8 } else { 10 }, unsigned),
    };
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return None;
    }
    let limit = if sign == "-" { i64::MIN } else { i64::MAX };
    usize::try_from(i64::from_str_radix(&format!("{sign}{digits}"), radix).unwrap_or(limit) as i32).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_three(list: &str) -> Result<Vec<usize>, EmptyEntry> {
        select(
            list,
            &["GPU-00000000000000a1", "GPU-00000000000000a2", "GPU-00000000000000b1"].map(String::from),
        )
    }

    #[test]
    fn entries_are_c_numbers_or_starts_of_uuids_in_any_case() {
        assert_eq!(of_three(" 0x2 ,+01,-0,"), Ok(vec![2, 1, 0]));
        assert_eq!(of_three("gpu-00000000000000B,GPU-00000000000000a1,4294967297"), Ok(vec![2, 0, 1]));
    }

    #[test]
    fn the_list_ends_at_the_first_entry_that_names_no_new_gpu() {
        for bad in ["3", "-1", "1", "2x", "08", "0x", "+", "GPU-", "GPU-00000000000000a", "GPU-XX", "é"] {
            assert_eq!(of_three(&format!("1,{bad},0")), Ok(vec![1]), "{bad}");
        }
        assert_eq!(of_three(""), Ok(vec![]));
    }

    #[test]
    fn an_empty_entry_is_an_error_only_if_it_is_reached() {
        assert_eq!(of_three("0,,1"), Err(EmptyEntry));
        assert_eq!(of_three("0,9,,1"), Ok(vec![0]));
        assert_eq!(of_three("0,1,2,,"), Ok(vec![0, 1, 2]));
    }
}
