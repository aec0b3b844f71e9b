//! Makes files and folders under names that are not taken.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::content::Content;
use crate::{Error, Header};

/// Makes a new folder in `parent`: `hsalab-trace`, or else `hsalab-trace-2` and so on.
pub fn create_fresh(parent: &Path) -> Result<PathBuf, Error> {
    Ok(claim(parent, "hsalab-trace", "", |path| fs::create_dir(path))?.0)
}

/// Makes `HOST-PID.EXTENSION` in `folder`, or else `HOST-PID-2.EXTENSION` and so on.
pub(crate) fn create_file(
    folder: &Path,
    header: &Header,
    content: Content,
) -> Result<(PathBuf, File), Error> {
    fs::create_dir_all(folder).map_err(|error| Error::at(folder, error))?;
    let stem = format!("{}-{}", plain_host(header), header.pid);
    claim(folder, &stem, &format!(".{}", content.extension()), |path| File::create_new(path))
}

/// The host's name as part of a file's.
pub(crate) fn plain_host(header: &Header) -> String {
    let plain = |&byte: &u8| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' };
    if header.host.is_empty() {
        "host".into()
    } else {
        header.host.as_bytes().iter().take(64).map(plain).collect()
    }
}

/// Tries names until `create`, which must fail on one that exists, succeeds.
fn claim<T>(
    parent: &Path,
    stem: &str,
    suffix: &str,
    create: impl Fn(&Path) -> io::Result<T>,
) -> Result<(PathBuf, T), Error> {
    let mut path = parent.join(format!("{stem}{suffix}"));
    let mut attempt = 1_u64;
    loop {
        match create(&path) {
            Ok(created) => return Ok((path, created)),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            Err(error) => return Err(Error::at(parent, error)),
        }
        path = parent.join(format!("{stem}-{attempt}{suffix}"));
    }
}
