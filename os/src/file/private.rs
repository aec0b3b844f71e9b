//! A file whose descriptor the program that is being recorded cannot close or replace.
//!
//! A program may close descriptors that it did not open, and get their numbers for files of its own. No check before a
//! write is safe from another thread that does so. So the thread `hsalab-file` holds the descriptor, in a table that it
//! shares with no other. Without that thread, the file is opened by its path for each write.

use std::fs::{File, Metadata};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::{io, mem};

use super::raw::RawFile;
use super::write_within_limit;
use crate::thread;

/// A file that a library can write whatever the program does with descriptors.
#[derive(Debug)]
pub struct PrivateFile {
    place: Place,
    thread: Option<(FileThread, Arc<Handoff>)>,
}

/// The thread that holds the descriptor.
#[derive(Clone, Debug)]
pub struct FileThread {
    /// Its id in the kernel.
    pub id: u32,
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

/// Work for the thread. The closure belongs to another thread, which waits until it has run.
#[derive(Debug)]
struct Job(*mut (dyn FnMut(&RawFile) + Send));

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
    pub fn new(path: &Path, file: File) -> io::Result<Self> {
        let place = Place { path: path::absolute(path)?, identity: identity(&file.metadata()?) };
        drop(file);
        let mut file = Self { place, thread: None };
        file.start_thread();
        Ok(file)
    }

    pub(super) fn path(&self) -> &Path {
        &self.place.path
    }

    /// The thread, if it runs. Linux has what it needs from 5.9 on.
    pub fn thread(&self) -> Option<&FileThread> {
        self.thread.as_ref().map(|(thread, _)| thread)
    }

    /// Starts the thread, unless it runs.
    pub fn start_thread(&mut self) {
        if self.thread.is_some() {
            return;
        }
        let handoff = Arc::new(Handoff { state: Mutex::new(State::Starting), changed: Condvar::new() });
        let (place, theirs) = (self.place.clone(), handoff.clone());
        if thread::spawn(c"hsalab-file", Box::new(move || serve(&place, &theirs))).is_ok()
            && let State::Idle { thread } = *handoff.wait_while(|state| matches!(state, State::Starting))
        {
            let start = Arc::as_ptr(&handoff).addr();
            let started = FileThread { id: thread, futexes: start..start + size_of::<Handoff>() };
            self.thread = Some((started, handoff.clone()));
        }
    }

    /// Ends the thread, which would keep a process alive whose own have all called `pthread_exit`.
    pub fn stop_thread(&mut self) {
        self.thread.take().into_iter().for_each(|(_, handoff)| handoff.announce(State::Stopped));
    }

    /// Writes all of `bytes` at `offset`. A failure may write some.
    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.on_thread(&|file| file.write_at(offset, bytes))
            .unwrap_or_else(|| write_within_limit(&self.place.open()?, offset, bytes))
    }

    /// Drops everything after the first `length` bytes.
    pub fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.on_thread(&|file| file.truncate(length)).unwrap_or_else(|| self.place.open()?.set_len(length))
    }

    /// Has the thread run `act`, and waits for it. Gives `None` if there is no thread.
    pub(super) fn on_thread(
        &self,
        act: &(dyn Fn(&RawFile) -> io::Result<()> + Sync),
    ) -> Option<io::Result<()>> {
        let (_, handoff) = self.thread.as_ref()?;
        let mut outcome = Ok(());
        let job: &mut (dyn FnMut(&RawFile) + Send) = &mut |file| outcome = act(file);
        // SAFETY: only the lifetime changes, and this thread waits until the job has run.
        let job = unsafe { mem::transmute::<&mut (dyn FnMut(&RawFile) + Send), *mut _>(job) };
        handoff.announce(State::Asked(Job(job)));
        drop(handoff.wait_while(|state| matches!(state, State::Asked(_))));
        Some(outcome)
    }
}

impl Drop for PrivateFile {
    fn drop(&mut self) {
        self.stop_thread();
    }
}

/// The body of the thread.
fn serve(place: &Place, handoff: &Handoff) {
    let thread = thread::id();
    let is_ours = |file: &RawFile| file.identity().is_ok_and(|found| found == place.identity);
    let Some(file) = RawFile::open_privately(&place.path).ok().filter(is_ours) else {
        handoff.announce(State::Stopped);
        return;
    };
    loop {
        handoff.announce(State::Idle { thread });
        let State::Asked(Job(job)) = *handoff.wait_while(|state| matches!(state, State::Idle { .. })) else {
            return;
        };
        // SAFETY: the job's owner waits.
        unsafe { (*job)(&file) };
    }
}
