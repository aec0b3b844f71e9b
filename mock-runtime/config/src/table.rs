//! Walks a TOML table, forgiving the spelling of its keys and refusing those that nobody asks for.

use std::collections::BTreeMap;
use std::fmt::Display;

use hsalab_formats::spelling;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// The most characters of the user's text that a message repeats.
const MAX_QUOTED: usize = 80;

/// What is wrong, and at which byte.
#[derive(Debug)]
pub(crate) struct Problem {
    pub(crate) offset: usize,
    pub(crate) message: String,
}

impl From<toml::de::Error> for Problem {
    fn from(error: toml::de::Error) -> Self {
        let message = error.message().trim().replace('\n', "; ");
        let message = message.replace(
            "string values must be quoted, expected literal string",
            "put a name, or a number with its unit, in quotes, as in \"5us\"",
        );
        Self { offset: error.span().map_or(0, |span| span.start), message }
    }
}

/// A name without its letter case, spaces, hyphens and underscores.
pub(crate) fn fold(name: &str) -> String {
    name.trim().replace([' ', '-', '_'], "").to_lowercase()
}

/// The user's text for a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(MAX_QUOTED).collect::<String>())
}

/// The choice that `text` names, or a message that gives the nearest.
pub(crate) fn choose<T: Copy>(what: &str, text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let wanted: String = fold(text).chars().take(2 * MAX_QUOTED).collect();
    if let Some(&(_, choice)) = choices.iter().find(|(name, _)| fold(name) == wanted) {
        return Ok(choice);
    }
    let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
    let nearest = spelling::nearest(&wanted, names.iter().copied(), fold);
    let nearest = nearest.map(|name| format!("; the nearest is {name}")).unwrap_or_default();
    let all = if (2..=8).contains(&names.len()) {
        format!(" (choose from {})", names.join(", "))
    } else {
        String::new()
    };
    Err(format!("unknown {what} {}{nearest}{all}", quoted(text)))
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    key: &'a str,
    offset: usize,
    value: &'a DeValue<'a>,
}

impl Entry<'_> {
    fn problem(self, message: impl Display) -> Problem {
        Problem {
            offset: self.offset,
            message: format!("{}: {message}", self.key.escape_debug().take(MAX_QUOTED).collect::<String>()),
        }
    }

    /// Numbers and strings are read alike, so `2` and `"2"` mean the same.
    fn parse<T>(self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Problem> {
        let text = match self.value {
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(number) => match i128::from_str_radix(number.as_str(), number.radix()) {
                Ok(number) => number.to_string(),
                Err(_) => return Err(self.problem("this number is too large")),
            },
            DeValue::Float(number) => number.as_str().to_owned(),
            DeValue::Boolean(flag) => flag.to_string(),
            other => {
                return Err(self
                    .problem(format_args!("expected a number or a string, not this {}", other.type_str())));
            }
        };
        parse(text.trim()).map_err(|message| self.problem(message))
    }
}

/// The keys of a table that have not been read yet.
pub(crate) struct Table<'a> {
    offset: usize,
    /// In the order of the file.
    unread: Vec<Entry<'a>>,
    asked: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub(crate) fn root(table: &'a DeTable<'a>) -> Self {
        Self::new(table, 0)
    }

    fn new(table: &'a DeTable<'a>, offset: usize) -> Self {
        let entry = |(key, value): (&'a Spanned<_>, &'a Spanned<_>)| Entry {
            key: AsRef::<str>::as_ref(key.get_ref()),
            offset: key.span().start,
            value: value.get_ref(),
        };
        let mut unread: Vec<_> = table.iter().map(entry).collect();
        unread.sort_by_key(|entry| entry.offset);
        Self { offset, unread, asked: Vec::new() }
    }

    /// Every entry with this key, in any spelling.
    fn take_all(&mut self, key: &'static str) -> Vec<Entry<'a>> {
        self.asked.push(key);
        let wanted = fold(key);
        self.unread.extract_if(.., |entry| fold(entry.key) == wanted).collect()
    }

    fn take(&mut self, key: &'static str) -> Result<Option<Entry<'a>>, Problem> {
        match self.take_all(key)[..] {
            [_, second, ..] => Err(second.problem(format_args!("{key} is given twice"))),
            ref entries => Ok(entries.first().copied()),
        }
    }

    pub(crate) fn optional<T>(
        &mut self,
        key: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Problem> {
        self.take(key)?.map(|entry| entry.parse(parse)).transpose()
    }

    /// Replaces a default, if the key is there.
    pub(crate) fn update<T>(
        &mut self,
        key: &'static str,
        value: &mut T,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<(), Problem> {
        if let Some(given) = self.optional(key, parse)? {
            *value = given;
        }
        Ok(())
    }

    pub(crate) fn required<T>(
        &mut self,
        key: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, Problem> {
        self.optional(key, parse)?.ok_or_else(|| {
            match self.unread.iter().find(|entry| spelling::slips(&fold(entry.key), &fold(key)) <= 2) {
                Some(misspelt) => misspelt.problem(format_args!("unknown key; the nearest is {key}")),
                None => self.problem(format!("this table needs the key {key}")),
            }
        })
    }

    /// Reads a table that may be absent.
    pub(crate) fn section<T: Default>(
        &mut self,
        key: &'static str,
        read: impl Fn(&mut Table<'a>) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.take(key)?.map_or_else(|| Ok(T::default()), |entry| Self::read_table(entry, &read))
    }

    /// Reads an array of tables, or a single one.
    pub(crate) fn sections<T>(
        &mut self,
        key: &'static str,
        read: impl Fn(&mut Table<'a>) -> Result<T, Problem>,
    ) -> Result<Vec<T>, Problem> {
        let mut items = BTreeMap::new();
        for entry in self.take_all(key) {
            match entry.value {
                DeValue::Array(array) => {
                    let item = |item: &'a Spanned<_>| Entry {
                        offset: item.span().start,
                        value: item.get_ref(),
                        ..entry
                    };
                    items.extend(array.iter().map(item).map(|item| (item.offset, item)));
                }
                _ => _ = items.insert(entry.offset, entry),
            }
        }
        items.into_values().map(|item| Self::read_table(item, &read)).collect()
    }

    fn read_table<T>(
        entry: Entry<'a>,
        read: impl Fn(&mut Table<'a>) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let DeValue::Table(table) = entry.value else {
            // Reading an empty table shows which keys it takes.
            let mut empty = Self { offset: entry.offset, unread: Vec::new(), asked: Vec::new() };
            _ = read(&mut empty);
            let keys = if empty.asked.is_empty() {
                String::new()
            } else {
                format!(", with keys such as {}", empty.asked.join(", "))
            };
            return Err(entry.problem(format_args!("expected a table{keys}")));
        };
        let mut table = Self::new(table, entry.offset);
        let value = read(&mut table)?;
        table.finish().map(|()| value)
    }

    /// Reads every entry of a table whose keys are the user's own.
    pub(crate) fn entries<T>(
        &mut self,
        parse: impl Fn(&str, &str) -> Result<T, String>,
    ) -> Result<Vec<T>, Problem> {
        self.unread.drain(..).map(|entry| entry.parse(|value| parse(entry.key, value))).collect()
    }

    pub(crate) fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { offset: self.offset, message: message.into() }
    }

    /// Refuses the first key that nobody asked for.
    pub(crate) fn finish(self) -> Result<(), Problem> {
        let Some(entry) = self.unread.first() else { return Ok(()) };
        let known: Vec<_> = self.asked.iter().map(|&key| (key, ())).collect();
        choose("key", entry.key, &known).map_err(|message| Problem { offset: entry.offset, message })
    }
}
