//! Leaves out the dispatches of the kernels that `--only` and `--except` do not select, and counts them.

use std::collections::BTreeMap;

use hsalab_formats::KernelId;
use hsalab_formats::trace::OmittedKernel;
use rustc_hash::FxHashMap;
use wildmatch::WildMatch;

use super::{Pattern, Selection};
use crate::{ActivityKind, Dispatch, Kernel, Transfer};

/// How many verdicts are remembered. One that has been forgotten is simply reached again.
const MAX_VERDICTS: usize = 1 << 16;

#[derive(Debug)]
pub(super) struct KernelFilter {
    only: Vec<Glob>,
    except: Vec<Glob>,
    /// Whether a kernel is selected that none of `only` matches.
    selects_all: bool,
    selects_copies: bool,
    /// Whether each kernel is selected, by its id.
    verdicts: FxHashMap<u64, bool>,
    /// Since they were last taken.
    omitted: BTreeMap<KernelId, u64>,
}

#[derive(Debug)]
struct Glob {
    pattern: Pattern,
    glob: WildMatch,
    has_matched: bool,
}

impl KernelFilter {
    /// `None` if no pattern names kernels.
    pub(super) fn new(selection: &Selection) -> Option<Self> {
        let globs = |patterns: &[Pattern]| Vec::from_iter(patterns.iter().filter_map(Glob::new));
        let (only, except) = (globs(&selection.only), globs(&selection.except));
        let mut named = selection.only.iter().flat_map(Pattern::operations);
        (!only.is_empty() || !except.is_empty()).then(|| Self {
            selects_all: only.is_empty() || named.any(|each| each == ActivityKind::KernelDispatch.into()),
            selects_copies: selection.operations().contains(ActivityKind::MemoryCopy),
            only,
            except,
            verdicts: FxHashMap::default(),
            omitted: BTreeMap::new(),
        })
    }

    /// Counts the dispatch as left out, if it is to be, and then gives its kernel.
    pub(super) fn omit<'a>(&mut self, dispatch: &'a Dispatch) -> Option<&'a Kernel> {
        // A kernel without a name may be any, and a copy is selected as a copy.
        let is_selected_copy = self.selects_copies && matches!(dispatch.transfer, Some(Transfer::Copy(_)));
        let kernel =
            dispatch.kernel.as_deref().filter(|&kernel| !self.selects(kernel) && !is_selected_copy)?;
        *self.omitted.entry(KernelId(kernel.id)).or_default() += 1;
        Some(kernel)
    }

    fn selects(&mut self, kernel: &Kernel) -> bool {
        if let Some(&verdict) = self.verdicts.get(&kernel.id) {
            return verdict;
        }
        let names = names(&kernel.name, &kernel.demangled_name());
        // Each is tried, so that each knows whether it has matched.
        let any_matches =
            |globs: &mut [Glob]| globs.iter_mut().filter_map(|glob| glob.try_on(&names)).count() > 0;
        let (is_named, is_excepted) = (any_matches(&mut self.only), any_matches(&mut self.except));
        let verdict = (self.selects_all || is_named) && !is_excepted;
        if self.verdicts.len() == MAX_VERDICTS {
            self.verdicts.clear();
        }
        self.verdicts.insert(kernel.id, verdict);
        verdict
    }

    pub(super) fn take_omitted(&mut self) -> Vec<OmittedKernel> {
        let record = |(kernel, dispatches)| OmittedKernel::default().kernel(kernel).dispatches(dispatches);
        std::mem::take(&mut self.omitted).into_iter().map(record).collect()
    }

    /// A sentence for each pattern that has matched nothing at all.
    pub(super) fn unused(&self) -> Vec<String> {
        let globs = self
            .only
            .iter()
            .map(|glob| ("only", glob))
            .chain(self.except.iter().map(|glob| ("except", glob)));
        let unused = globs.filter(|(_, glob)| !glob.has_matched && !glob.pattern.names_operations());
        let sentence = |(option, glob): (&str, &Glob)| {
            let pattern = glob.pattern.to_string();
            format!(
                "--{option} {pattern:?} matched no function, no activity and none of the kernels that were traced"
            )
        };
        unused.map(sentence).collect()
    }
}

impl Glob {
    fn new(pattern: &Pattern) -> Option<Self> {
        let text = folded(pattern.for_kernels()?);
        let glob = WildMatch::new(text.strip_suffix(".kd").unwrap_or(&text));
        Some(Self { pattern: pattern.clone(), glob, has_matched: false })
    }

    fn try_on(&mut self, names: &[String]) -> Option<()> {
        names.iter().any(|name| self.glob.matches(name)).then(|| self.has_matched = true)
    }
}

/// Demanglers differ in their spaces, so none counts.
fn folded(name: &str) -> String {
    name.to_lowercase().replace(char::is_whitespace, "")
}

/// Every way to name a kernel: by its symbol, or demangled, with or without its return type, namespaces, template
/// arguments and parameters.
fn names(symbol: &str, demangled: &str) -> Vec<String> {
    let parameters = start_of_last_brackets(demangled, ')').unwrap_or(demangled.len());
    let arguments = start_of_last_brackets(&demangled[..parameters], '>').unwrap_or(parameters);
    let qualified = after_last_outside_brackets(&demangled[..arguments], ' ').unwrap_or(0);
    let plain = after_last_outside_brackets(&demangled[..arguments], ':').unwrap_or(0).max(qualified);
    let mut names = vec![folded(symbol)];
    for start in [0, qualified, plain] {
        names.extend([arguments, parameters, demangled.len()].map(|end| folded(&demangled[start..end])));
    }
    names
}

/// The letters that no brackets hold, the last first. An opening bracket is outside its own pair.
fn outside_brackets(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0_usize;
    text.char_indices().rev().filter(move |&(_, letter)| {
        depth = (depth + usize::from(")>]}".contains(letter))).saturating_sub("(<[{".contains(letter).into());
        depth == 0
    })
}

/// Where the pair of brackets opens with which the text ends.
fn start_of_last_brackets(text: &str, closing: char) -> Option<usize> {
    outside_brackets(text).next().filter(|_| text.ends_with(closing)).map(|(place, _)| place)
}

fn after_last_outside_brackets(text: &str, wanted: char) -> Option<usize> {
    outside_brackets(text).find(|&(_, letter)| letter == wanted).map(|(place, _)| place + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, symbol: &str) -> bool {
        let demangled = hsalab_formats::demangle(symbol.as_bytes()).unwrap_or(symbol.into());
        Glob::new(&pattern.parse().unwrap()).unwrap().try_on(&names(symbol, &demangled)).is_some()
    }

    #[test]
    fn a_kernel_goes_by_its_symbol_and_by_each_whole_part_of_its_name() {
        // void blas::gemm<float, 4>(float const*, float*)
        const GEMM: &str = "_ZN4blas4gemmIfLi4EEEvPKT_PS1_";
        for pattern in [
            GEMM,
            "_ZN4blas4gemmIfLi4EEEvPKT_PS1_.kd",
            "gemm",
            "GEMM",
            "blas::gemm",
            "blas::*",
            "gemm<float,4>",
            "blas::gemm<float, *>",
            "gemm<float, 4>(float const*, float*)",
            "void blas::gemm<float, 4>(float const *, float *)",
        ] {
            assert!(matches(pattern, GEMM), "{pattern}");
        }
        for pattern in ["gem", "blas", "void", "float", "gemm<double, *>", "lapack::gemm", "gemm(*)"] {
            assert!(!matches(pattern, GEMM), "{pattern}");
        }
        assert!(matches("warm_up", "_Z7warm_upPi") && matches("warm_up(int*)", "_Z7warm_upPi"));
        assert!(matches("step", "_ZN12_GLOBAL__N_14stepEv"));
        assert!(matches("relu", "relu") && !matches("relu", "relu_forward"));
    }
}
