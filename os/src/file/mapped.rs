//! A file of shared pages, whose contents outlive the process that writes them.

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use super::PrivateFile;
use super::raw::RawFile;
use crate::pages::{self, Area};

/// File systems that rewrite a block in its place. On others a store to a mapped page may need new room, and ends in
/// SIGBUS if there is none.
const REWRITING_IN_PLACE: [libc::c_long; 4] =
    [libc::EXT4_SUPER_MAGIC, libc::XFS_SUPER_MAGIC, libc::TMPFS_MAGIC, libc::OVERLAYFS_SUPER_MAGIC];

/// How many zeros are written at once. Larger writes get larger pages, and on ext4 each fault then walks a whole one.
const ZEROS: usize = 32 << 10;

/// Zeroed, writable pages, which are unmapped when dropped.
#[derive(Debug)]
pub struct Pages {
    start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: it gives out only an address.
unsafe impl Send for Pages {}
// SAFETY: as above.
unsafe impl Sync for Pages {}

impl Pages {
    /// Those of no file.
    pub fn anonymous(bytes: usize) -> io::Result<Self> {
        Ok(Self { start: Area::Journal.map(bytes)?, bytes })
    }

    /// Where they begin.
    #[inline]
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: they were mapped for this value.
        unsafe { pages::unmap(self.start, self.bytes) };
    }
}

/// A file that grows by mapped [`Pages`]. It exists from the first of them on, and no descriptor of it stays open.
#[derive(Debug)]
pub struct MappedFile {
    path: PathBuf,
    length: u64,
}

impl MappedFile {
    /// The file that goes with `file`, under another extension.
    pub fn beside(file: &PrivateFile, extension: &str) -> Self {
        Self { path: file.path().with_extension(extension), length: 0 }
    }

    /// Adds a whole number of pages, on the thread of the file that this one is beside. If the disk is full or cannot
    /// be mapped safely, they are plain memory.
    pub fn grow(&mut self, beside: &PrivateFile, bytes: usize) -> io::Result<Pages> {
        let (pages, offset) = (Pages::anonymous(bytes)?, self.length);
        // SAFETY: the pages are new.
        let map = || unsafe { extend(&self.path, offset, bytes)?.map_over(pages.start(), bytes, offset) };
        match beside.on_thread(&|_| map()).unwrap_or_else(map) {
            Ok(()) => self.length += bytes as u64,
            Err(_) if !pages::is_mapped(pages.start, bytes) => {
                // A mapping that fails may have removed the one that it was to replace.
                std::mem::forget(pages);
                return Pages::anonymous(bytes);
            }
            Err(_) => {}
        }
        Ok(pages)
    }

    /// Removes the file. Its pages stay usable, and later ones are those of a new file.
    pub fn remove(&mut self) {
        self.length = 0;
        unlink(&self.path);
    }
}

fn unlink(path: &Path) {
    if let Ok(path) = CString::new(path.as_os_str().as_bytes()) {
        // SAFETY: the path is a C string.
        unsafe { libc::syscall(libc::SYS_unlinkat, libc::AT_FDCWD, path.as_ptr(), 0) };
    }
}

/// Writes zeros from `offset` on, which reserves their room.
fn extend(path: &Path, offset: u64, bytes: usize) -> io::Result<RawFile> {
    super::check_limit(offset + bytes as u64)?;
    if offset == 0 {
        unlink(path);
    }
    let creation = if offset == 0 { libc::O_CREAT | libc::O_EXCL } else { 0 };
    let file = RawFile::open(path, libc::O_RDWR | libc::O_NOFOLLOW | creation)?;
    if !REWRITING_IN_PLACE.contains(&file.file_system()?) {
        unlink(path);
        return Err(io::ErrorKind::Unsupported.into());
    }
    if file.status()?.st_size as u64 != offset {
        return Err(io::Error::other("another file has taken its place"));
    }
    if offset == 0 {
        file.forbid_copy_on_write();
    }
    let zeros = vec![0; ZEROS.min(bytes)];
    let write = |at: usize| file.write_at(offset + at as u64, &zeros[..ZEROS.min(bytes - at)]);
    (0..bytes).step_by(ZEROS).try_for_each(write).inspect_err(|_| _ = file.truncate(offset))?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};

    use super::*;

    fn files() -> (tempfile::TempDir, PrivateFile, MappedFile) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.main");
        let file = PrivateFile::new(&path, File::create(&path).unwrap()).unwrap();
        let mapped = MappedFile::beside(&file, "side");
        (folder, file, mapped)
    }

    fn grow_and_mark(mapped: &mut MappedFile, file: &PrivateFile, mark: u8) {
        // SAFETY: the page is writable.
        unsafe { mapped.grow(file, pages::size()).unwrap().start().write(mark) };
    }

    #[test]
    fn stores_reach_the_file_with_and_without_its_thread() {
        let (folder, mut file, mut mapped) = files();
        grow_and_mark(&mut mapped, &file, 1);
        file.stop_thread();
        grow_and_mark(&mut mapped, &file, 2);
        let bytes = fs::read(folder.path().join("a.side")).unwrap();
        assert_eq!((bytes.len(), bytes[0], bytes[pages::size()]), (2 * pages::size(), 1, 2));
        mapped.remove();
        assert!(!folder.path().join("a.side").exists());
    }

    #[test]
    fn a_file_that_has_taken_its_place_is_left_alone() {
        let (folder, file, mut mapped) = files();
        grow_and_mark(&mut mapped, &file, 1);
        fs::write(folder.path().join("a.side"), "other").unwrap();
        grow_and_mark(&mut mapped, &file, 2);
        assert_eq!(fs::read(folder.path().join("a.side")).unwrap(), b"other");
    }
}
