//! A file whose descriptor the program that is being recorded cannot close or replace.
//!
//! A program may close descriptors that it did not open, and get their numbers for files of its own. No check before a
//! write is safe from another thread that does so. So the thread `hsalab-file` holds the descriptor, in a table that it
//! shares with no other. Without that thread, the file is opened by its path for each write.

use std::ffi::c_void;
use std::fs::{File, Metadata};
use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::{io, ptr};

use super::Storage;
use super::bare_file::BareFile;
use crate::affinity;

/// See the module's text.
#[derive(Debug)]
pub struct PrivateFile {
    place: Place,
    keeper: Option<(Keeper, Arc<Handoff>)>,
}

/// The thread that holds the descriptor.
#[derive(Clone, Debug)]
pub struct Keeper {
    /// The kernel's id of it.
    pub thread: u32,
    /// The addresses at which another thread sleeps while it waits for a write.
    pub futexes: Range<usize>,
}

#[derive(Clone, Debug)]
struct Place {
    /// It is absolute, since the program may change its directory.
    path: PathBuf,
    identity: (u64, u64),
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

impl Place {
    fn open(&self) -> io::Result<File> {
        let file = File::options().write(true).open(&self.path)?;
        let is_ours = identity(&file.metadata()?) == self.identity;
        is_ours.then_some(file).ok_or_else(|| io::Error::other("another file has taken its place"))
    }
}

#[derive(Debug)]
struct Handoff {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug)]
enum State {
    Starting,
    Idle { thread: u32 },
    Asked(Job),
    Stopped,
}

/// Its owner waits until it has run.
#[derive(Debug)]
struct Job(*mut (dyn FnMut(&mut dyn Storage) + Send));

// SAFETY: it points to something that may be sent, and that nobody else uses meanwhile.
unsafe impl Send for Job {}

impl Handoff {
    fn announce(&self, state: State) {
        *self.state.lock().unwrap_or_else(PoisonError::into_inner) = state;
        self.changed.notify_all();
    }

    fn wait_while(&self, condition: fn(&mut State) -> bool) -> MutexGuard<'_, State> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.changed.wait_while(state, condition).unwrap_or_else(PoisonError::into_inner)
    }
}

impl PrivateFile {
    /// Takes over the file that was just made at `path`.
    pub(super) fn new(path: &Path, file: File) -> io::Result<Self> {
        let place = Place { path: path::absolute(path)?, identity: identity(&file.metadata()?) };
        drop(file);
        let mut file = Self { place, keeper: None };
        file.start_keeper();
        Ok(file)
    }

    /// The thread, if it runs. Linux has what it needs from 5.9 on.
    pub fn keeper(&self) -> Option<&Keeper> {
        self.keeper.as_ref().map(|(keeper, _)| keeper)
    }

    /// Starts the thread, unless it runs.
    pub fn start_keeper(&mut self) {
        if self.keeper.is_some() {
            return;
        }
        let handoff = Arc::new(Handoff { state: Mutex::new(State::Starting), changed: Condvar::new() });
        if spawn(Box::new((self.place.clone(), handoff.clone())))
            && let State::Idle { thread } = *handoff.wait_while(|state| matches!(state, State::Starting))
        {
            let start = Arc::as_ptr(&handoff).addr();
            let keeper = Keeper { thread, futexes: start..start + size_of::<Handoff>() };
            self.keeper = Some((keeper, handoff.clone()));
        }
    }

    /// Ends the thread, which would keep a process alive whose own have all called `pthread_exit`.
    pub fn stop_keeper(&mut self) {
        self.keeper.take().into_iter().for_each(|(_, handoff)| handoff.announce(State::Stopped));
    }

    fn with_file(&self, act: impl Fn(&mut dyn Storage) -> io::Result<()> + Sync) -> io::Result<()> {
        let Some((_, handoff)) = &self.keeper else { return act(&mut self.place.open()?) };
        let mut outcome = Ok(());
        let job: &mut (dyn FnMut(&mut dyn Storage) + Send) = &mut |file| outcome = act(file);
        // SAFETY: only the lifetime changes, and this thread waits until the job has run.
        let job = unsafe { mem::transmute::<&mut (dyn FnMut(&mut dyn Storage) + Send), *mut _>(job) };
        handoff.announce(State::Asked(Job(job)));
        drop(handoff.wait_while(|state| matches!(state, State::Asked(_))));
        outcome
    }
}

impl Storage for PrivateFile {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.with_file(|file| file.write_at(offset, bytes))
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.with_file(|file| file.truncate(length))
    }
}

impl Drop for PrivateFile {
    fn drop(&mut self) {
        self.stop_keeper();
    }
}

type Start = (Place, Arc<Handoff>);

/// Starts a plain pthread that takes no signals. One of Rust's would need the dynamic loader's lock, which the caller
/// holds in a library's constructor.
fn spawn(start: Box<Start>) -> bool {
    let start = Box::into_raw(start);
    let (mut signals, mut thread) = ([MaybeUninit::uninit(); 2], 0);
    let [all, before] = signals.each_mut().map(MaybeUninit::as_mut_ptr);
    // SAFETY: each set is written before it is read. The box goes to the thread, if one starts.
    unsafe {
        libc::sigfillset(all);
        libc::pthread_sigmask(libc::SIG_SETMASK, all, before);
        let has_started = libc::pthread_create(&mut thread, ptr::null(), keep, start.cast()) == 0;
        libc::pthread_sigmask(libc::SIG_SETMASK, before, ptr::null_mut());
        if !has_started {
            drop(Box::from_raw(start));
        }
        has_started
    }
}

extern "C" fn keep(start: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn` passed this box.
    let (place, handoff) = *unsafe { Box::from_raw(start.cast::<Start>()) };
    // SAFETY: the calls concern this thread alone, and the name is a C string.
    let thread = unsafe {
        libc::pthread_detach(libc::pthread_self());
        libc::pthread_setname_np(libc::pthread_self(), c"hsalab-file".as_ptr());
        affinity::allow_every_core(libc::pthread_self());
        libc::syscall(libc::SYS_gettid) as u32
    };
    let is_ours = |file: &BareFile| file.identity().is_ok_and(|found| found == place.identity);
    let Some(mut file) = BareFile::open_privately(&place.path).ok().filter(is_ours) else {
        handoff.announce(State::Stopped);
        return ptr::null_mut();
    };
    loop {
        handoff.announce(State::Idle { thread });
        let State::Asked(Job(job)) = *handoff.wait_while(|state| matches!(state, State::Idle { .. })) else {
            return ptr::null_mut();
        };
        // SAFETY: the job's owner waits.
        unsafe { (*job)(&mut file) };
    }
}
