//! The embedded libraries, and the folder that they are unpacked into.

use std::ffi::CString;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, sync};

use crate::{Error, spacer};

struct Embedded {
    path: &'static str,
    bytes: &'static [u8],
}

macro_rules! embedded {
    ($path:literal, $stub:literal) => {
        Embedded { path: $path, bytes: include_bytes!(concat!(env!("OUT_DIR"), "/", $stub)) }
    };
}

// The mock has a folder to itself, because that folder goes on the library search path.
static RUNTIME: Embedded = embedded!("mock/libhsa-runtime64.so.1", "runtime");
static TRACER: Embedded = embedded!("libhsalab_tracer.so", "tracer");
// So has our rocprofiler-sdk.
static SDK: Embedded = embedded!("sdk/librocprofiler-sdk.so.1", "sdk");
static SANITIZER: Embedded = embedded!("libhsalab_sanitizer.so", "sanitizer");
static DRIVER: Embedded = embedded!("libhsalab_driver.so", "driver");
static LAUNCHER: Embedded = embedded!("hsalab-scenario", "launcher");

/// It is as long as the tracer's name, since the dynamic loader keeps that among the libraries.
const SPACER: &str = "libhsalab_spacer.so";

/// The mock runtime, the file tracer and the scenario driver as files.
///
/// ```
/// let libraries = hsalab::Libraries::unpack()?;
/// assert!(libraries.runtime().ends_with("libhsa-runtime64.so.1"));
/// # Ok::<(), hsalab::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Libraries {
    folder: PathBuf,
}

impl Libraries {
    /// Writes the files, unless they are already there, into a folder that is named after their content
    /// and that only this user can write to.
    ///
    /// That folder lies in `$XDG_CACHE_HOME`, `~/.cache`, `$TMPDIR`, `/tmp` or `/var/tmp`: the first from which the
    /// dynamic loader can load libraries.
    pub fn unpack() -> Result<Self, Error> {
        // One thread at a time, and once. A program cannot be started while any child that another thread
        // is just forking still has it open for writing.
        static UNPACKED: Mutex<Option<Libraries>> = Mutex::new(None);
        let mut unpacked = UNPACKED.lock().unwrap_or_else(sync::PoisonError::into_inner);
        match &*unpacked {
            Some(libraries) => Ok(libraries.clone()),
            None => Ok(unpacked.insert(Self::unpack_in_first_of(caches())?).clone()),
        }
    }

    fn unpack_in_first_of(caches: impl IntoIterator<Item = PathBuf>) -> Result<Self, Error> {
        let mut refusals = Vec::new();
        for cache in caches {
            match Self::unpack_in(&cache) {
                Ok(libraries) => return Ok(libraries),
                Err(error) => refusals.push(format!("{cache:?}: {error}")),
            }
        }
        Err(Error::Unpack(refusals.join("; ")))
    }

    fn unpack_in(cache: &Path) -> io::Result<Self> {
        claim(cache)?;
        let libraries = Self { folder: cache.join(env!("LIBRARIES_DIGEST")) };
        for folder in [libraries.runtime_folder(), libraries.sdk_folder()] {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        for file in [&RUNTIME, &TRACER, &SDK, &SANITIZER, &DRIVER, &LAUNCHER] {
            libraries.write(file.path, file.bytes.len(), || Some(file.bytes.into()))?;
        }
        libraries.write(SPACER, TRACER.bytes.len(), || spacer::in_place_of(TRACER.bytes))?;
        link_without_version(&libraries.runtime())?;
        link_without_version(&libraries.sdk())?;
        Ok(libraries)
    }

    /// Renames a finished file into place, so that another process never loads half of one.
    fn write(&self, path: &str, length: usize, bytes: impl FnOnce() -> Option<Vec<u8>>) -> io::Result<()> {
        let path = self.folder.join(path);
        let is_whole = || fs::metadata(&path).is_ok_and(|found| found.len() == length as u64);
        if is_whole() {
            return Ok(());
        }
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.write_all(&bytes().ok_or(io::ErrorKind::InvalidData)?)?;
        draft.as_file().set_permissions(Permissions::from_mode(0o500))?;
        // A program may have preloaded the file that another process has just put there. If that were replaced, the loader
        // would take the mock for a second library when OpenMP opens it by its other name.
        match draft.into_temp_path().persist_noclobber(&path) {
            Err(refusal) if !is_whole() => Ok(refusal.path.persist(&path)?),
            _ => Ok(()),
        }
    }

    /// The mock, `libhsa-runtime64.so.1`.
    pub fn runtime(&self) -> PathBuf {
        self.folder.join(RUNTIME.path)
    }

    /// The folder that holds the mock and its `libhsa-runtime64.so` link, and nothing else.
    pub fn runtime_folder(&self) -> PathBuf {
        let mut path = self.runtime();
        path.pop();
        path
    }

    /// The file tracer, for `HSA_TOOLS_LIB`.
    pub fn tracer(&self) -> PathBuf {
        self.folder.join(TRACER.path)
    }

    /// hsalab's own `librocprofiler-sdk.so.1`, on which profilers that were written for AMD's run.
    pub fn sdk(&self) -> PathBuf {
        self.folder.join(SDK.path)
    }

    /// The folder that holds [that library](Self::sdk) and its `librocprofiler-sdk.so` link, and nothing else.
    pub fn sdk_folder(&self) -> PathBuf {
        let mut path = self.sdk();
        path.pop();
        path
    }

    /// What is preloaded [in the tracer's place](spacer).
    pub(crate) fn spacer(&self) -> PathBuf {
        self.folder.join(SPACER)
    }

    /// Where the mock keeps the files that its processes have in common.
    pub(crate) fn mock_cache(&self) -> PathBuf {
        self.folder.join("run")
    }

    /// What is preloaded beside the mock when that [sanitizes](crate::Sanitize).
    pub(crate) fn sanitizer(&self) -> PathBuf {
        self.folder.join(SANITIZER.path)
    }

    /// The scenario driver's tool library.
    pub(crate) fn driver(&self) -> PathBuf {
        self.folder.join(DRIVER.path)
    }

    /// The program that plays a scenario through the driver.
    pub(crate) fn launcher(&self) -> PathBuf {
        self.folder.join(LAUNCHER.path)
    }
}

/// OpenMP and Proton open the name without a version, and linkers look for it.
fn link_without_version(library: &Path) -> io::Result<()> {
    match symlink(library.file_name().unwrap_or_default(), library.with_extension("")) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn caches() -> impl Iterator<Item = PathBuf> {
    let home =
        [env::var_os("XDG_CACHE_HOME").map(PathBuf::from), env::home_dir().map(|home| home.join(".cache"))];
    let shared = [env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
    let in_home = home.into_iter().flatten().map(|folder| folder.join("hsalab"));
    in_home
        .chain(shared.map(|folder| folder.join(format!("hsalab-{}", user()))))
        .filter(|path| path.is_absolute())
}

/// Creates the cache if need be, and makes sure that code can be loaded from it safely.
fn claim(cache: &Path) -> io::Result<()> {
    // With one of these in `LD_PRELOAD` or `LD_LIBRARY_PATH`, a program silently gets the real runtime.
    if cache.as_os_str().as_bytes().iter().any(|byte| byte.is_ascii_whitespace() || b":;$".contains(byte)) {
        return Err(io::Error::other("the dynamic loader cannot name a path with a space, ':', ';' or '$'"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
    let found = fs::symlink_metadata(cache)?;
    if !found.is_dir() || found.uid() != user() || found.mode() & 0o022 != 0 {
        return Err(io::Error::other("it is not a folder that this user alone can write to"));
    }
    if forbids_execution(cache)? {
        return Err(io::Error::other("its file system is mounted noexec"));
    }
    Ok(())
}

fn user() -> libc::uid_t {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

fn forbids_execution(folder: &Path) -> io::Result<bool> {
    let path = CString::new(folder.as_os_str().as_bytes())?;
    let mut status = MaybeUninit::uninit();
    // SAFETY: the path is terminated, and `statvfs` fills `status` when it succeeds.
    unsafe {
        match libc::statvfs(path.as_ptr(), status.as_mut_ptr()) {
            0 => Ok(status.assume_init().f_flag & libc::ST_NOEXEC != 0),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A folder in which [`claim`] succeeds, whatever `$TMPDIR` is.
    fn scratch() -> tempfile::TempDir {
        tempfile::tempdir_in(Libraries::unpack().unwrap().folder).unwrap()
    }

    #[test]
    fn a_cache_that_cannot_be_used_safely_is_passed_over() {
        let scratch = scratch();
        let [spaced, open, link, file, good] =
            ["a b", "open", "link", "file", "good"].map(|name| scratch.path().join(name));
        fs::create_dir(&open).unwrap();
        fs::set_permissions(&open, Permissions::from_mode(0o777)).unwrap();
        symlink(scratch.path(), &link).unwrap();
        fs::write(&file, "").unwrap();

        let libraries = Libraries::unpack_in_first_of([spaced, open, link, file, good.clone()]).unwrap();
        assert!(libraries.runtime().starts_with(good));
    }

    #[test]
    fn when_no_cache_can_be_used_each_is_named_with_its_reason() {
        let message = Libraries::unpack_in_first_of(["/a b".into()]).unwrap_err().to_string();
        assert!(message.contains("\"/a b\": the dynamic loader cannot name"), "{message}");
    }

    #[test]
    fn a_library_that_appears_while_it_is_being_written_is_kept() {
        let scratch = scratch();
        let (libraries, path) = (Libraries { folder: scratch.path().into() }, scratch.path().join("library"));
        let lose_the_race = || fs::write(&path, "first").ok().map(|()| b"later".into());
        libraries.write("library", 5, lose_the_race).unwrap();
        assert_eq!(fs::read(path).unwrap(), b"first");
    }

    #[test]
    fn a_truncated_library_is_written_again() {
        let scratch = scratch();
        let tracer = Libraries::unpack_in(scratch.path()).unwrap().tracer();
        fs::remove_file(&tracer).unwrap();
        fs::write(&tracer, "short").unwrap();

        Libraries::unpack_in(scratch.path()).unwrap();
        assert!(fs::read(tracer).unwrap() == TRACER.bytes);
    }
}
