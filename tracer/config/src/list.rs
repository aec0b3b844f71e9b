//! Lists that commas divide, though their items may hold commas too.

use std::fmt::Display;
use std::str::FromStr;

use super::invalid_selection::InvalidSelection;

const OPENING: [char; 3] = ['<', '(', '['];
const CLOSING: [char; 3] = ['>', ')', ']'];

/// Reads a list as the options and the variables give it, and skips blank items.
///
/// A comma within `<>`, `()` or `[]` divides nothing. A backslash takes that meaning from a comma or a bracket.
///
/// ```
/// use hsalab_tracer::file::{Pattern, parse_list};
///
/// let patterns: Vec<Pattern> = parse_list("gemm<float, 4>,memory_copy")?;
/// assert_eq!(patterns.len(), 2);
/// # Ok::<(), hsalab_tracer::file::InvalidSelection>(())
/// ```
pub fn parse_list<T: FromStr<Err = InvalidSelection>>(text: &str) -> Result<Vec<T>, InvalidSelection> {
    split(text).iter().map(|item| item.parse()).collect()
}

fn is_special(letter: char) -> bool {
    [',', '\\'].contains(&letter) || OPENING.contains(&letter) || CLOSING.contains(&letter)
}

fn split(text: &str) -> Vec<String> {
    let (mut items, mut item, mut depth) = (Vec::new(), String::new(), 0_usize);
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => item.push(letters.next_if(|&next| is_special(next)).unwrap_or(letter)),
            ',' if depth == 0 => items.push(std::mem::take(&mut item)),
            _ => {
                depth = (depth + usize::from(OPENING.contains(&letter)))
                    .saturating_sub(CLOSING.contains(&letter).into());
                item.push(letter);
            }
        }
    }
    items.push(item);
    items.retain(|item| !item.trim().is_empty());
    items
}

/// The text that [`parse_list`] reads these from.
pub(super) fn join(items: &[impl Display]) -> String {
    Vec::from_iter(items.iter().map(|item| escape(item.to_string()))).join(",")
}

fn escape(item: String) -> String {
    if split(&format!("{item},next")) == [&item, "next"] {
        return item;
    }
    item.chars().flat_map(|letter| is_special(letter).then_some('\\').into_iter().chain([letter])).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_a_bare_comma_outside_brackets_divides() {
        assert_eq!(split("a<b<c, d>, e>(f, g),h, ,i\\,j,k\\l"), ["a<b<c, d>, e>(f, g)", "h", "i,j", "k\\l"]);
        assert_eq!(split("a>b,*<float,*"), ["a>b", "*<float,*"]);
    }

    proptest! {
        #[test]
        fn any_items_survive_a_list(items in prop::collection::vec(r"[a,<>(\[\\]{1,6}", 0..4)) {
            prop_assert_eq!(split(&join(&items)), items);
        }
    }
}
