//! Which of a suite's cases run: a quick, fixed few, or with `HSALAB_TEST_SEED` a wide sample that the seed picks.

use proptest::sample::subsequence;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

const SEED_VARIABLE: &str = "HSALAB_TEST_SEED";

pub(crate) struct Sample {
    pub(crate) seed: u64,
    is_wide: bool,
    generator: TestRunner,
}

impl Sample {
    pub(crate) fn new() -> Self {
        let asked = std::env::var(SEED_VARIABLE).ok();
        let parse = |text: &str| {
            text.parse().unwrap_or_else(|_| panic!("{SEED_VARIABLE} is {text:?}, and no number"))
        };
        let seed = asked.as_deref().map_or(1, parse);
        let generator = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
        Self { seed, is_wide: asked.is_some(), generator }
    }

    /// The first value for the quick sample, and the second for a wide one.
    pub(crate) fn either<T>(&self, quick: T, wide: T) -> T {
        if self.is_wide { wide } else { quick }
    }

    /// The models to run on. The quick sample takes only `quick`, so that the suites cover both between them.
    pub(crate) fn gpus(&self, quick: &'static str) -> Vec<&'static str> {
        self.either(vec![quick], vec!["mi210", "mi300x"])
    }

    /// So many of the items, or all if there are fewer, in their order.
    pub(crate) fn some<T: Clone + std::fmt::Debug + 'static>(
        &mut self,
        items: Vec<T>,
        count: usize,
    ) -> Vec<T> {
        let count = count.min(items.len());
        subsequence(items, count).new_tree(&mut self.generator).unwrap().current()
    }

    pub(crate) fn one<T: Clone + std::fmt::Debug + 'static>(&mut self, items: &[T]) -> T {
        self.some(items.to_vec(), 1).remove(0)
    }
}
