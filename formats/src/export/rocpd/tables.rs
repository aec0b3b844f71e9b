//! Adds rows to the database. Every value is bound, so none is ever read as SQL.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::io;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Statement};
use serde_json::{Value, json};

use crate::folder::Converted;
use crate::{Error, Name};

/// How many bytes of strings have their ids remembered.
const MAX_REMEMBERED: usize = 8 << 20;
/// Rows whose own number is taken, or is too large for SQLite, are numbered from here.
const FIRST_INVENTED: u64 = 1 << 40;

/// One value of a row.
pub(super) enum Cell<'a> {
    Null,
    /// From 2^63 on it is stored as a negative number.
    Number(u64),
    Text(Cow<'a, str>),
}

impl From<u64> for Cell<'_> {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<u32> for Cell<'_> {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a Name> for Cell<'a> {
    fn from(name: &'a Name) -> Self {
        Self::Text(name.to_text())
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, T::into)
    }
}

/// The `extdata` that holds the members of an object that are not null.
pub(super) fn extdata(mut ours: Value) -> Cell<'static> {
    match ours.as_object_mut().map(|members| members.retain(|key, value| key == "id" || !value.is_null())) {
        Some(()) if ours != json!({}) => json!({ "hsalab": ours }).to_string().into(),
        _ => "{}".into(),
    }
}

/// Adds a row to one of the [`Tables`], and gives its id.
macro_rules! insert {
    ($tables:expr, $table:literal, $($column:ident: $value:expr),+ $(,)?) => {
        $tables.insert($table, &[$(stringify!($column)),+], &[$($crate::export::rocpd::tables::Cell::from($value)),+])
    };
}
pub(super) use insert;

pub(super) struct Tables<'a> {
    connection: &'a Connection,
    suffix: String,
    /// Rows of one table always have the same columns.
    statements: HashMap<&'static str, Statement<'a>>,
    strings: HashMap<String, u64>,
    remembered: usize,
    /// The ids in the tables whose rows keep the trace's numbers.
    taken: HashSet<(&'static str, u64)>,
    invented: u64,
    /// The row of each host.
    pub(super) nodes: HashMap<Name, u64>,
}

impl<'a> Tables<'a> {
    pub(super) fn new(connection: &'a Connection, suffix: String) -> Self {
        let (statements, strings, remembered, taken, nodes) = Default::default();
        Self { connection, suffix, statements, strings, remembered, taken, invented: FIRST_INVENTED, nodes }
    }

    pub(super) fn insert(
        &mut self,
        table: &'static str,
        columns: &[&str],
        cells: &[Cell],
    ) -> Result<u64, Error> {
        let statement = match self.statements.entry(table) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let (columns, marks) = (columns.join("\", \""), vec!["?"; columns.len()].join(", "));
                let sql =
                    format!("INSERT INTO rocpd_{table}{} (\"{columns}\") VALUES ({marks})", self.suffix);
                place.insert(self.connection.prepare(&sql).map_err(failure)?)
            }
        };
        for (place, cell) in (1_usize..).zip(cells) {
            let value = match cell {
                Cell::Null => ValueRef::Null,
                Cell::Number(number) => ValueRef::Integer(*number as i64),
                Cell::Text(text) => ValueRef::Text(text.as_bytes()),
            };
            statement.raw_bind_parameter(place, value).map_err(failure)?;
        }
        statement.raw_execute().map_err(failure)?;
        Ok(self.connection.last_insert_rowid() as u64)
    }

    /// The id of a string, which is added if it is new.
    pub(super) fn string(&mut self, text: &str) -> Result<u64, Error> {
        if let Some(&id) = self.strings.get(text) {
            return Ok(id);
        }
        let statement = match self.statements.entry("string") {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let sql = format!(
                    "INSERT INTO rocpd_string{} (string) VALUES (?) ON CONFLICT DO UPDATE SET guid = guid RETURNING id",
                    self.suffix
                );
                place.insert(self.connection.prepare(&sql).map_err(failure)?)
            }
        };
        let id = statement.query_row([text], |row| row.get::<_, i64>(0)).map_err(failure)? as u64;
        if self.remembered > MAX_REMEMBERED {
            (self.strings, self.remembered) = Default::default();
        }
        self.remembered += text.len() + size_of::<(String, u64)>();
        self.strings.insert(text.to_owned(), id);
        Ok(id)
    }

    /// The id for a new row of `table`: `wanted`, unless another process has taken that.
    pub(super) fn claim(&mut self, table: &'static str, wanted: u64) -> u64 {
        if wanted < FIRST_INVENTED && self.taken.insert((table, wanted)) {
            return wanted;
        }
        self.invented += 1;
        self.invented
    }
}

pub(super) fn failure(error: rusqlite::Error) -> Error {
    Converted::no_room(io::Error::other(error))
}
