//! Finding the name that a user meant.

/// How many letters must be added, removed, changed or swapped to turn one text into the other.
pub fn slips(text: &str, name: &str) -> usize {
    strsim::damerau_levenshtein(text, name)
}

/// The first of the names that are nearest to a text, once `fold` has brought each to the text's form. A name
/// that holds the text is nearer than any that is only spelt alike.
pub fn nearest<'a>(
    text: &str,
    names: impl IntoIterator<Item = &'a str>,
    fold: impl Fn(&str) -> String,
) -> Option<&'a str> {
    names.into_iter().min_by_key(|name| {
        let name = fold(name);
        (!name.contains(text), slips(text, &name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_holds_the_text_beats_one_that_is_spelt_alike() {
        let find = |text| nearest(text, ["Fill", "Async_Fail_Call"], str::to_lowercase);
        assert_eq!([find("fail"), find("flil")], [Some("Async_Fail_Call"), Some("Fill")]);
    }
}
