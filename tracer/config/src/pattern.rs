//! The globs by which a user names operations, kernels and marker ranges.

use std::fmt;
use std::str::FromStr;

use hsalab_formats::spelling;
use wildmatch::WildMatch;

use super::invalid_selection::{InvalidSelection, MAX_PATTERN};
use crate::Operation;

/// Makes a pattern name kernels, whatever else it matches.
const KERNEL_PREFIX: &str = "kernel:";

/// A glob, with `*` and `?`, for the names of operations or kernels. Case does not matter.
///
/// | Pattern | Names |
/// |---|---|
/// | `hipMemcpy*`, which matches an operation | Operations |
/// | `*copy*`, which also starts with a wildcard | Operations and kernels |
/// | `gemm<float, *>`, which matches none | Kernels, unless it looks like a misspelt operation and is refused |
/// | `kernel:barrier` | Kernels |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    text: String,
    names_operations: bool,
}

impl Pattern {
    #[doc(hidden)]
    pub fn operations(&self) -> impl Iterator<Item = Operation> + use<> {
        let (glob, names_any) = (WildMatch::new(&self.text), self.names_operations);
        Operation::all().filter(move |operation| {
            let matches = |name: &str| glob.matches(&name.to_ascii_lowercase());
            names_any && (matches(operation.name()) || name_in_source(operation.name()).is_some_and(matches))
        })
    }

    #[doc(hidden)]
    pub fn names_operations(&self) -> bool {
        self.names_operations
    }

    /// The glob for kernels' names, if it is one.
    #[doc(hidden)]
    pub fn for_kernels(&self) -> Option<&str> {
        let names_kernels = !self.names_operations || self.text.starts_with(['*', '?']);
        names_kernels.then(|| without_prefix(&self.text).unwrap_or(&self.text))
    }
}

/// HIP's headers turn some names into those of a revision, as in `hipGetDevicePropertiesR0600`.
fn name_in_source(function: &str) -> Option<&str> {
    ["R0000", "R0600"].into_iter().find_map(|revision| function.strip_suffix(revision))
}

/// `kernel::name` is in a namespace, and has no prefix.
fn without_prefix(text: &str) -> Option<&str> {
    text.strip_prefix(KERNEL_PREFIX).filter(|rest| !rest.starts_with(':'))
}

fn trimmed(text: &str) -> Result<&str, InvalidSelection> {
    match text.trim() {
        "" => Err(InvalidSelection::Empty),
        text if text.len() > MAX_PATTERN => Err(InvalidSelection::TooLong),
        text => Ok(text),
    }
}

/// The operation that a glob which matches none was probably meant for.
fn misspelt_operation(glob: &str) -> Option<&'static str> {
    /// No operation's name is as long.
    const LONGEST: usize = 128;
    let plain = glob.replace(['*', '?'], "").to_ascii_lowercase();
    if plain.len() > LONGEST {
        return None;
    }
    let nearest = spelling::nearest(&plain, Operation::all().map(Operation::name), str::to_ascii_lowercase)?;
    let has_prefix = ["hsa_", "roctx_"].iter().any(|prefix| plain.starts_with(prefix))
        || glob
            .strip_prefix("hip")
            .is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_uppercase()));
    let is_close = spelling::slips(&plain, &nearest.to_ascii_lowercase()) <= (plain.len() / 5).min(2);
    (has_prefix || is_close).then_some(nearest)
}

impl FromStr for Pattern {
    type Err = InvalidSelection;

    fn from_str(text: &str) -> Result<Self, InvalidSelection> {
        let text = trimmed(text)?;
        let for_kernels = Self { text: text.to_owned(), names_operations: false };
        if let Some(glob) = without_prefix(text) {
            return trimmed(glob).map(|_| for_kernels);
        }
        let for_operations = Self { text: text.to_ascii_lowercase(), names_operations: true };
        if for_operations.operations().next().is_some() {
            return Ok(for_operations);
        }
        match misspelt_operation(text) {
            Some(nearest) => Err(InvalidSelection::NoMatch { pattern: text.to_owned(), nearest }),
            None => Ok(for_kernels),
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// A glob, with `*` and `?`, for the whole text of a marker range. Case does not matter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RangePattern(String);

impl FromStr for RangePattern {
    type Err = InvalidSelection;

    fn from_str(text: &str) -> Result<Self, InvalidSelection> {
        trimmed(text).map(|text| Self(text.to_owned()))
    }
}

impl fmt::Display for RangePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_names_operations_or_kernels_or_both() {
        for (text, operations, kernels) in [
            ("hipMemcpy*", true, None),
            ("barrier", true, None),
            ("*add*", true, Some("*add*")),
            ("Warm_Up", false, Some("Warm_Up")),
            ("copy", false, Some("copy")),
            ("hipcub::*", false, Some("hipcub::*")),
            ("kernel:barrier", false, Some("barrier")),
            ("kernel::scale", false, Some("kernel::scale")),
        ] {
            let pattern: Pattern = text.parse().unwrap();
            assert_eq!(
                (pattern.operations().next().is_some(), pattern.for_kernels()),
                (operations, kernels),
                "{text}"
            );
        }
    }

    #[test]
    fn a_misspelt_operation_is_not_taken_for_a_kernel() {
        for text in [
            "hsa_nothing_like_it",
            "hipNothingLikeIt*",
            "roctx_range",
            "kernel_dispach",
            "barier",
            "hipmaloc",
        ] {
            assert!(matches!(text.parse::<Pattern>(), Err(InvalidSelection::NoMatch { .. })), "{text}");
        }
        assert_eq!("kernel: ".parse::<Pattern>(), Err(InvalidSelection::Empty));
    }
}
