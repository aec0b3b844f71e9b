//! Turns `calls.txt` into strategies for sequences of calls.

use std::collections::BTreeMap;

use hsalab_abi::Release;
use proptest::prelude::*;
use proptest::strategy::Union;

/// The calls and choices that one release has.
#[derive(Default)]
pub(super) struct Grammar {
    choices: BTreeMap<&'static str, Vec<&'static str>>,
    sections: BTreeMap<&'static str, Vec<&'static str>>,
}

impl Grammar {
    pub(super) fn of(release: Release) -> Self {
        let is_since = |name: &str| name.parse::<Release>().unwrap() <= release;
        let available = |text: &'static str| match (text.strip_prefix('<'), text.split_once("+ ")) {
            (Some(text), _) => {
                text.split_once(' ').and_then(|(name, rest)| (!is_since(name)).then_some(rest))
            }
            (None, Some((name, rest))) => is_since(name).then_some(rest),
            (None, None) => Some(text),
        };
        let mut grammar = Self::default();
        let mut section = "";
        for line in
            include_str!("calls.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            if line.starts_with('[') {
                section = line.trim_matches(['[', ']']);
            } else if let Some((name, alternatives)) = line.split_once(" = ") {
                grammar.choices.insert(name, alternatives.split(" | ").filter_map(available).collect());
            } else {
                grammar.sections.entry(section).or_default().extend(available(line));
            }
        }
        grammar
    }

    /// The calls that every sequence begins with.
    pub(super) fn start(&self) -> String {
        self.sections["start"].join("\n")
    }

    /// One call from any of these sections.
    pub(super) fn call(&self, sections: &[&str]) -> BoxedStrategy<String> {
        self.one_of(sections.iter().flat_map(|&section| &self.sections[section]))
            .prop_map(|calls| calls.replace("; ", "\n"))
            .boxed()
    }

    fn one_of<'a>(&self, templates: impl IntoIterator<Item = &'a &'static str>) -> BoxedStrategy<String> {
        Union::new(templates.into_iter().map(|template| self.expand(template))).boxed()
    }

    fn expand(&self, template: &'static str) -> BoxedStrategy<String> {
        let (before, middle, after) = if let Some((before, rest)) = template.split_once('$') {
            let after = rest.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == '_');
            (before, self.one_of(&self.choices[&rest[..rest.len() - after.len()]]), after)
        } else if let Some((left, right)) = template.split_once("..") {
            let is_digit = |c: char| c.is_ascii_digit();
            let (before, after) = (left.trim_end_matches(is_digit), right.trim_start_matches(is_digit));
            let [first, last] = [&left[before.len()..], &right[..right.len() - after.len()]]
                .map(|n| n.parse::<u32>().unwrap());
            (before, (first..=last).prop_map(|number| number.to_string()).boxed(), after)
        } else {
            return Just(template.to_owned()).boxed();
        };
        (self.expand(before), middle, self.expand(after)).prop_map(|(a, b, c)| a + &b + &c).boxed()
    }
}
