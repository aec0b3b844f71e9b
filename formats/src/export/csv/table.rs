//! One output file.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::Error;

/// A file that is created with its first row.
pub(super) struct Table {
    path: PathBuf,
    columns: &'static str,
    file: Option<BufWriter<File>>,
}

impl Table {
    /// The table `PREFIX_NAME.csv`, whose `columns` are divided by spaces.
    pub(super) fn new(prefix: &Path, name: &str, columns: &'static str) -> Self {
        let mut path = prefix.as_os_str().to_owned();
        path.push(format!("_{name}.csv"));
        Self { path: path.into(), columns, file: None }
    }

    /// Writes a row whose cells are already quoted and divided.
    pub(super) fn row(&mut self, cells: fmt::Arguments<'_>) -> Result<(), Error> {
        self.open().and_then(|file| writeln!(file, "{cells}")).map_err(|error| Error::at(&self.path, error))
    }

    /// The file's path, if it has any rows.
    pub(super) fn finish(self) -> Result<Option<PathBuf>, Error> {
        let Some(mut file) = self.file else { return Ok(None) };
        file.flush().map_err(|error| Error::at(&self.path, error))?;
        Ok(Some(self.path))
    }

    fn open(&mut self) -> io::Result<&mut BufWriter<File>> {
        match &mut self.file {
            Some(file) => Ok(file),
            none => {
                let mut file = BufWriter::with_capacity(64 << 10, File::create(&self.path)?);
                writeln!(file, "\"{}\"", self.columns.replace(' ', "\",\""))?;
                Ok(none.insert(file))
            }
        }
    }
}
