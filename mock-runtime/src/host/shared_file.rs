//! The file behind pages that other processes can map: IPC memory, IPC signals and dmabufs.
//!
//! It is a memfd, so it lasts exactly as long as some process has it open or mapped. Its name says what it holds. A dmabuf is a
//! descriptor of it, and an [`IpcHandle`] names a process's descriptor, which others open through `/proc`.

use std::ffi::{CString, c_int};
use std::fs::{self, File};
use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::ptr::with_exposed_provenance_mut as pointer;

use hsalab_mock_model::host_memory::{Export, Exported, IpcHandle, SharedId};
use hsalab_os::pages;

use crate::message;

const MAGIC: [u32; 2] = [u32::from_le_bytes(*b"hsal"), u32::from_le_bytes(*b"ab/1")];

#[derive(Debug)]
pub(crate) struct SharedFile {
    /// The program may have closed it, and have another file under its number.
    file: ManuallyDrop<File>,
    inode: u64,
    contents: Exported,
}

impl SharedFile {
    /// Makes a file that has a copy of some pages, and says why if it cannot.
    ///
    /// # Safety
    /// The pages that `contents` needs from `start` on are readable.
    pub(super) unsafe fn copy_of(start: usize, contents: Exported) -> Option<Self> {
        let copy = Self::create(contents).and_then(|shared| {
            // SAFETY: the caller's promise.
            for run in unsafe { touched(start..start + shared.bytes()) } {
                // SAFETY: the caller's promise. Only the kernel reads the bytes.
                let bytes = unsafe { std::slice::from_raw_parts(pointer(run.start), run.len()) };
                shared.file.write_all_at(bytes, (run.start - start) as u64)?;
            }
            Ok(shared)
        });
        copy.inspect_err(|error| {
            message::say(format_args!("cannot share memory with other processes: {error}"))
        })
        .ok()
    }

    fn create(contents: Exported) -> io::Result<Self> {
        let name = CString::new(name_of(contents))?;
        // SAFETY: the name is a C string, and the descriptor is fresh.
        let file = unsafe {
            match libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING) {
                -1 => return Err(io::Error::last_os_error()),
                descriptor => File::from_raw_fd(descriptor),
            }
        };
        hsalab_os::file::write_within_limit(&file, bytes_of(contents) as u64 - 1, &[0])?;
        // SAFETY: the call takes plain numbers. If the file could shrink, its mappings would crash.
        unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, libc::F_SEAL_SHRINK | libc::F_SEAL_GROW) };
        Self::keep(file, contents)
    }

    /// Opens the file that a handle names.
    pub(crate) fn open(IpcHandle(words): IpcHandle) -> io::Result<Self> {
        let [first, second, process, descriptor, low, high, ..] = words;
        if [first, second] != MAGIC {
            return Err(io::Error::other("the mock has not made it"));
        }
        let gone = || io::Error::other(format!("process {process} has freed what it exported, or has ended"));
        let owner = if process == std::process::id() { "self".to_owned() } else { process.to_string() };
        match Self::open_link(&format!("/proc/{owner}/fd/{descriptor}")) {
            Ok(Some(shared)) if shared.inode == u64::from(high) << 32 | u64::from(low) => Ok(shared),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(io::Error::other(format!("cannot open /proc/{owner}/fd/{descriptor}: {error}")))
            }
            _ => Err(gone()),
        }
    }

    /// Opens the file behind one of the program's descriptors.
    pub(crate) fn of_descriptor(descriptor: RawFd) -> io::Result<Self> {
        let shared = Self::open_link(&format!("/proc/self/fd/{descriptor}"))?;
        shared.ok_or_else(|| io::Error::other("the mock has not exported it"))
    }

    /// Any other kind of file is left unopened, since opening a pipe or a device has effects.
    fn open_link(link: &str) -> io::Result<Option<Self>> {
        let contents = |link: &str| Ok::<_, io::Error>(fs::read_link(link)?.to_str().and_then(contents_of));
        if contents(link)?.is_none() {
            return Ok(None);
        }
        let file = File::options().read(true).write(true).open(link)?;
        // The owner may have given the number to another file meanwhile.
        let (contents, length) =
            (contents(&format!("/proc/self/fd/{}", file.as_raw_fd()))?, file.metadata()?.len());
        let fits = |contents: &Exported| contents.size() as u64 <= length && contents.size() > 0;
        contents.filter(fits).map(|contents| Self::keep(file, contents)).transpose()
    }

    fn keep(file: File, contents: Exported) -> io::Result<Self> {
        // In the place of a closed standard stream, it would get the program's output.
        let file = if file.as_raw_fd() <= libc::STDERR_FILENO { file.try_clone()? } else { file };
        Ok(Self { inode: file.metadata()?.ino(), file: ManuallyDrop::new(file), contents })
    }

    /// It is good for as long as `self` lasts.
    pub(crate) fn export(&self) -> Export {
        let ([first, second], descriptor) = (MAGIC, self.file.as_raw_fd() as u32);
        let (low, high) = (self.inode as u32, (self.inode >> 32) as u32);
        Export {
            handle: IpcHandle([first, second, std::process::id(), descriptor, low, high, 0, 0]),
            contents: self.contents,
        }
    }

    /// Gives the descriptor to the program.
    pub(crate) fn into_descriptor(self) -> RawFd {
        let mut this = ManuallyDrop::new(self);
        // SAFETY: nothing uses `this` again.
        unsafe { ManuallyDrop::take(&mut this.file) }.into_raw_fd()
    }

    pub(super) fn id(&self) -> SharedId {
        SharedId(self.inode)
    }

    /// Its length, in whole pages of the host.
    pub(super) fn bytes(&self) -> usize {
        bytes_of(self.contents)
    }

    /// Shows the file's first bytes at these addresses.
    ///
    /// # Safety
    /// The caller owns the addresses, and does not need their contents.
    pub(super) unsafe fn map(&self, at: &Range<usize>, protection: c_int) -> bool {
        let (flags, descriptor) = (libc::MAP_SHARED | libc::MAP_FIXED, self.file.as_raw_fd());
        // SAFETY: the caller owns what this replaces.
        unsafe {
            libc::mmap(pointer(at.start), at.len(), protection, flags, descriptor, 0) != libc::MAP_FAILED
        }
    }
}

impl Drop for SharedFile {
    fn drop(&mut self) {
        if self.file.metadata().is_ok_and(|found| found.ino() == self.inode) {
            // SAFETY: nothing uses the file again.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}

fn bytes_of(contents: Exported) -> usize {
    contents.size().next_multiple_of(pages::size())
}

fn name_of(contents: Exported) -> String {
    match contents {
        Exported::Signal => "hsalab-signal".to_owned(),
        Exported::Memory { pool, size } => format!("hsalab-memory-{pool}-{size}"),
    }
}

/// Reads the target of a link in `/proc/PID/fd`.
fn contents_of(target: &str) -> Option<Exported> {
    match target.strip_prefix("/memfd:hsalab-")?.trim_end_matches(" (deleted)") {
        "signal" => Some(Exported::Signal),
        name => {
            let (pool, size) = name.strip_prefix("memory-")?.split_once('-')?;
            Some(Exported::Memory { pool: pool.parse().ok()?, size: size.parse().ok()? })
        }
    }
}

/// The runs of pages that may hold more than zeros. Copying the others would make a large, empty allocation take memory.
///
/// # Safety
/// The pages are readable.
unsafe fn touched(addresses: Range<usize>) -> Vec<Range<usize>> {
    let page = pages::size();
    let (mut states, mut system) =
        (vec![0_u8; addresses.len() / page], MaybeUninit::<libc::sysinfo>::zeroed());
    // SAFETY: there is a state for each page, and zeros are a valid `sysinfo`.
    let is_known = unsafe {
        libc::mincore(pointer(addresses.start), addresses.len(), states.as_mut_ptr()) == 0
            && libc::sysinfo(system.as_mut_ptr()) == 0
            // A page that is swapped out looks like one that was never touched.
            && system.assume_init().freeswap == system.assume_init().totalswap
    };
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (start, state) in addresses.step_by(page).zip(states) {
        // SAFETY: the caller's promise.
        let is_zero = |word| unsafe { pointer::<u64>(word).read_volatile() } == 0;
        match runs.last_mut() {
            _ if (is_known && state & 1 == 0) || (start..start + page).step_by(8).all(is_zero) => {}
            Some(run) if run.end == start => run.end += page,
            _ => runs.push(start..start + page),
        }
    }
    runs
}
