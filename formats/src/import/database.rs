//! Reads an SQLite database without changing it.
//!
//! Only tables are read. A view is a program that the file brings along, and might never end.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{self, Path};
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};

use super::{Source, refusal};
use crate::{Error, Name};

/// How every database begins.
pub(super) const MAGIC: &[u8] = b"SQLite format 3\0";
const HEADER: usize = 100;
/// The most bytes in one value.
const MAX_VALUE: i32 = 16 << 20;
/// How long a writer may take to let go.
const PATIENCE: Duration = Duration::from_millis(200);

pub(super) struct Database {
    connection: Connection,
    /// Each table's columns.
    tables: BTreeMap<String, Vec<String>>,
}

impl Database {
    pub(super) fn open(source: &Source) -> Result<Self, Error> {
        let path = source.unpacked()?;
        let flags =
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(address(path)?, flags).map_err(unreadable)?;
        connection.busy_timeout(PATIENCE).map_err(unreadable)?;
        connection.set_limit(rusqlite::limits::Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE).map_err(unreadable)?;
        // One transaction, so that all tables are of one moment.
        connection.execute_batch("PRAGMA trusted_schema = OFF; BEGIN").map_err(unreadable)?;
        let (mut database, mut tables) = (Self { connection, tables: BTreeMap::new() }, BTreeMap::new());
        let columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c \
                       WHERE t.type = 'table' AND t.rootpage > 0";
        database.each(columns, &mut |row| {
            let [table, column] = [0, 1].map(|place| String::from_utf8_lossy(&row.text(place)).into_owned());
            tables.entry(table).or_insert_with(Vec::new).push(column);
            Ok(())
        })?;
        database.tables = tables;
        Ok(database)
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = &str> {
        self.tables.keys().map(String::as_str)
    }

    pub(super) fn has_table(&self, table: &str) -> bool {
        self.tables.contains_key(table)
    }

    pub(super) fn has_column(&self, table: &str, column: &str) -> bool {
        self.tables
            .get(table)
            .is_some_and(|columns| columns.iter().any(|name| name.eq_ignore_ascii_case(column)))
    }

    /// A subquery with these columns of a table, which are divided by spaces. A table that is absent has no rows.
    ///
    /// A column that the table lacks is an error, unless it ends in `?`; then it is null.
    pub(super) fn select(&self, table: &str, columns: &str) -> Result<String, Error> {
        let mut list = Vec::new();
        for word in columns.split_whitespace() {
            let column = word.trim_end_matches('?');
            list.push(match self.has_column(table, column) {
                true => quoted(column),
                false if word.ends_with('?') || !self.has_table(table) => {
                    format!("NULL AS {}", quoted(column))
                }
                false => {
                    return Err(refusal(format!("the table {} has no column {column}", Name::from(table))));
                }
            });
        }
        let rows =
            if self.has_table(table) { format!("FROM {}", quoted(table)) } else { "WHERE 0".to_owned() };
        Ok(format!("(SELECT {} {rows})", list.join(", ")))
    }

    pub(super) fn count(&self, table: &str) -> Result<u64, Error> {
        let mut count = 0;
        if self.has_table(table) {
            let query = format!("SELECT count(*) FROM {}", quoted(table));
            self.each(&query, &mut |row| row.number(0).map(|rows| count = rows))?;
        }
        Ok(count)
    }

    /// Visits the rows of a query that joins other tables to `table` by their ids. If those repeat, so would records.
    pub(super) fn each_of(
        &self,
        table: &str,
        query: &str,
        visit: &mut dyn FnMut(Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut left = self.count(table)?;
        let repeats = || {
            refusal(format!(
                "the rows of {} refer to ids that are not unique, as when tables are pasted together",
                Name::from(table)
            ))
        };
        self.each(query, &mut |row| {
            left = left.checked_sub(1).ok_or_else(repeats)?;
            visit(row)
        })
    }

    pub(super) fn each(
        &self,
        query: &str,
        visit: &mut dyn FnMut(Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut statement = self.connection.prepare(query).map_err(unreadable)?;
        let mut rows = statement.query([]).map_err(unreadable)?;
        while let Some(row) = rows.next().map_err(unreadable)? {
            visit(Row(row))?;
        }
        Ok(())
    }
}

/// One row of a query, by the places of its columns.
#[derive(Clone, Copy)]
pub(super) struct Row<'a>(&'a rusqlite::Row<'a>);

impl<'a> Row<'a> {
    fn value(self, place: usize) -> ValueRef<'a> {
        self.0.get_ref(place).unwrap_or(ValueRef::Null)
    }

    /// Empty if it is null.
    pub(super) fn text(self, place: usize) -> Cow<'a, [u8]> {
        match self.value(place) {
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.into(),
            ValueRef::Integer(number) => number.to_string().into_bytes().into(),
            ValueRef::Real(number) => number.to_string().into_bytes().into(),
            ValueRef::Null => Cow::default(),
        }
    }

    pub(super) fn name(self, place: usize) -> Name {
        Name::from(&*self.text(place))
    }

    /// SQLite's integers are signed, so a number from 2^63 on is stored as a negative one or as a float.
    pub(super) fn optional(self, place: usize) -> Result<Option<u64>, Error> {
        match self.value(place) {
            ValueRef::Null | ValueRef::Text([]) => Ok(None),
            ValueRef::Integer(number) => Ok(Some(number as u64)),
            ValueRef::Real(number) if number > u64::MAX as f64 => Err(self.refuse(place, "is out of range")),
            ValueRef::Real(number) if number >= 0.0 && number.fract() == 0.0 => Ok(Some(number as u64)),
            _ => match String::from_utf8_lossy(&self.text(place)).trim().parse() {
                Ok(number) => Ok(Some(number)),
                Err(_) => Err(self.refuse(place, "is not a whole number")),
            },
        }
    }

    /// 0 if it is null.
    pub(super) fn number(self, place: usize) -> Result<u64, Error> {
        Ok(self.optional(place)?.unwrap_or(0))
    }

    /// A number of 32 bits. Tools write -1 for none.
    pub(super) fn narrow(self, place: usize) -> Result<Option<u32>, Error> {
        let number = self.optional(place)?.filter(|&number| number != u64::MAX);
        number
            .map(|number| u32::try_from(number).map_err(|_| self.refuse(place, "is out of range")))
            .transpose()
    }

    /// The three numbers from `place` on.
    pub(super) fn extent(self, place: usize) -> Result<[u32; 3], Error> {
        let size = |axis: usize| Ok::<_, Error>(self.narrow(place + axis)?.unwrap_or(0));
        Ok([size(0)?, size(1)?, size(2)?])
    }

    fn refuse(self, place: usize, predicate: &str) -> Error {
        let (text, column) = (self.text(place), self.0.as_ref().column_name(place).unwrap_or_default());
        refusal(format!("{:?} in the column {column} {predicate}", Name::from(&text[..text.len().min(60)])))
    }
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

/// The URI of a database that is whole.
///
/// To read one in write-ahead mode, SQLite makes two files beside it, which fails in a read-only folder. If there is no
/// log, nobody has it open and it needs neither.
fn address(path: &Path) -> Result<String, Error> {
    let (mut file, mut header) = (File::open(path)?, [0; HEADER]);
    let length = file.metadata()?.len();
    file.read_exact(&mut header).map_err(|_| refusal("the database is truncated inside its header"))?;
    let word = |at: usize| {
        u64::from(u32::from_be_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]))
    };
    let page = if header[16..18] == [0, 1] { 1 << 16 } else { word(16) >> 16 };
    let has_beside = |ending: &str| {
        let mut name = path.canonicalize().unwrap_or_else(|_| path.to_owned()).into_os_string();
        name.push(ending);
        Path::new(&name).exists()
    };
    // The count of pages holds if the two change counters agree.
    let stated = if word(24) == word(92) { word(28) * page } else { 0 };
    if length < stated && !has_beside("-wal") && !has_beside("-journal") {
        return Err(refusal(format!("the database is truncated: it has {length} of its {stated} bytes")));
    }
    let path = path::absolute(path)?;
    let escaped = String::from_iter(path.as_os_str().as_encoded_bytes().iter().map(|&byte| match byte {
        b'/' => "/".to_owned(),
        _ => format!("%{byte:02x}"),
    }));
    let is_at_rest = header[18] == 2 && !has_beside("-wal");
    Ok(format!("file://{escaped}{}", if is_at_rest { "?immutable=1" } else { "" }))
}

fn unreadable(error: rusqlite::Error) -> Error {
    let cause = Name::from(error.to_string());
    refusal(match error.sqlite_error().map(|error| (error.code, error.extended_code.get())) {
        Some((ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked, _)) => {
            "the database is locked by another program; try again when that has finished".to_owned()
        }
        Some((_, ffi::SQLITE_READONLY_ROLLBACK)) => {
            "the database's writer stopped in a transaction; open a copy of it and of its -journal file with sqlite3, \
             which repairs that".to_owned()
        }
        Some((ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase, _)) => format!("the database is damaged or truncated ({cause})"),
        Some((ErrorCode::TooBig, _)) => format!("a value in the database is over the limit of {} MiB", MAX_VALUE >> 20),
        Some((ErrorCode::ReadOnly | ErrorCode::CannotOpen, _)) => {
            format!("the database cannot be read where it is ({cause}); copy it and its -wal file to a folder that you can write to")
        }
        _ => format!("the database cannot be read ({cause})"),
    })
}
