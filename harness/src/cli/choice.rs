//! Values that are chosen by name.

use std::error::Error;
use std::ffi::OsStr;
use std::str::FromStr;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Command};

/// Offers the names to help and to completions, and leaves the parsing to the type, which forgives spelling and
/// suggests the nearest name.
#[derive(Clone)]
pub(super) struct Choice<T: 'static> {
    all: &'static [T],
    name: fn(T) -> &'static str,
}

impl<T> Choice<T> {
    pub(super) fn among(all: &'static [T], name: fn(T) -> &'static str) -> Self {
        Self { all, name }
    }
}

impl<T: Copy + Send + Sync + FromStr<Err: Error + Send + Sync + 'static>> TypedValueParser for Choice<T> {
    type Value = T;

    fn parse_ref(&self, command: &Command, option: Option<&Arg>, text: &OsStr) -> Result<T, clap::Error> {
        T::from_str.parse_ref(command, option, text)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.all.iter().map(|&value| PossibleValue::new((self.name)(value)))))
    }
}
