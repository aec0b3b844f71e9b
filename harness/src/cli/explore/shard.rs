//! One job's share of the seeds in a CI matrix.

use std::fmt;
use std::iter::StepBy;
use std::ops::Range;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shard {
    /// From 0.
    index: u32,
    count: u32,
}

impl Shard {
    /// This share of the numbers below `total`.
    pub(super) fn of(self, total: u32) -> StepBy<Range<u32>> {
        (self.index..total).step_by(self.count as usize)
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index + 1, self.count)
    }
}

/// `0/4` is `4/4`, so that a matrix covers every seed once whether it counts from 0 or from 1.
impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<u32>().ok();
        match text.split_once('/').and_then(|(index, count)| number(index).zip(number(count))) {
            Some((index, count)) if index <= count && count > 0 => {
                Ok(Self { index: index.checked_sub(1).unwrap_or(count - 1), count })
            }
            _ => Err("expected I/N with I at most N, such as 1/4"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matrix_covers_every_seed_once_however_it_counts() {
        for indices in [0..3, 1..4] {
            let mut seeds: Vec<_> =
                indices.flat_map(|index| format!("{index}/3").parse::<Shard>().unwrap().of(10)).collect();
            seeds.sort_unstable();
            assert_eq!(seeds, Vec::from_iter(0..10));
        }
    }
}
