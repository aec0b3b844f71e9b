//! Keeping other processes' kernels out of shared memory while a slice of a kernel uses it.
//!
//! A GPU reads or writes a cache line whole, so a kernel may keep a flag in the same line as its data. The interpreter moves
//! a word at a time, and a kernel that ran beside it could find the new flag with the old data.
//!
//! Each piece of shared memory has a byte in one lock file, which Linux frees if its holder dies.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::{env, io};

use hsalab_mock_config::settings::CACHE_VARIABLE;
use hsalab_mock_model::host_memory::SharedId;
use hsalab_mock_model::platform::sharing::Backing;
use hsalab_os::{cancellation, errno};

use super::outside_wakers;
use crate::message;

/// How many ranges of the program's own memory are remembered.
const REMEMBERED: usize = 1024;

#[derive(Default)]
pub(super) struct SliceLocks {
    /// It is open only during a slice, so the program cannot close it.
    file: Option<File>,
    held: BTreeSet<SharedId>,
    /// What is behind each range of the program's own memory, which takes long to find out.
    known: BTreeMap<usize, Option<SharedId>>,
    has_failed: bool,
}

impl SliceLocks {
    /// Waits until no other process's kernel is using some memory, and keeps them out until the [release](Self::release).
    #[cold]
    pub(super) fn acquire(&mut self, backing: Backing) {
        let locked = quietly(|| match self.id_of(backing) {
            Some(id) if self.held.insert(id) => self.lock(id),
            _ => Ok(()),
        });
        if let Err(error) = locked
            && !std::mem::replace(&mut self.has_failed, true)
        {
            message::say(format_args!(
                "cannot lock shared memory, so a kernel may see half of a store of another process's: {error}"
            ));
        }
    }

    #[inline]
    pub(super) fn release(&mut self) {
        if !self.held.is_empty() {
            self.held.clear();
            quietly(|| self.file = None);
        }
    }

    fn id_of(&mut self, backing: Backing) -> Option<SharedId> {
        match backing {
            Backing::Exported(id) => Some(id),
            Backing::Programs { host, seen } => {
                if self.known.len() > REMEMBERED {
                    self.known.clear();
                }
                *self.known.entry(seen).or_insert_with(|| outside_wakers::shared_id(host))
            }
        }
    }

    /// A process waits only while it takes its locks in rising order, so none waits for ever.
    fn lock(&mut self, id: SharedId) -> io::Result<()> {
        if self.file.is_none() {
            self.file = Some(open()?);
        }
        if self.set(libc::F_SETLK, libc::F_WRLCK, id).is_ok() {
            return Ok(());
        }
        self.held.iter().try_for_each(|&id| self.set(libc::F_SETLK, libc::F_UNLCK, id))?;
        self.held.iter().try_for_each(|&id| self.set(libc::F_SETLKW, libc::F_WRLCK, id))
    }

    fn set(&self, command: libc::c_int, kind: libc::c_int, SharedId(id): SharedId) -> io::Result<()> {
        let descriptor = self.file.as_ref().map_or(-1, File::as_raw_fd);
        // Linux would join the locks of neighbouring bytes, and then wake their waiters in vain.
        let l_start = (id << 2 >> 1) as i64;
        let lock =
            libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start, l_len: 1, l_pid: 0 };
        // SAFETY: the call only reads `lock`.
        while unsafe { libc::fcntl(descriptor, command, &lock) } != 0 {
            if errno::get() != libc::EINTR {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    }
}

/// The thread is the program's, and is in the middle of a call.
fn quietly<T>(code: impl FnOnce() -> T) -> T {
    errno::preserve(|| cancellation::put_off(code))
}

fn open() -> io::Result<File> {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    let name = format!("hsalab-{}.lock", unsafe { libc::geteuid() });
    let open_in = |folder: PathBuf| {
        let mut options = File::options();
        options.write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        let path = folder.join(&name);
        options.open(&path).or_else(|_| fs::create_dir_all(&folder).and_then(|()| options.open(&path)))
    };
    let in_cache =
        env::var_os(CACHE_VARIABLE).filter(|it| !it.is_empty()).and_then(|it| open_in(it.into()).ok());
    in_cache.map_or_else(|| open_in(env::temp_dir()), Ok)
}
