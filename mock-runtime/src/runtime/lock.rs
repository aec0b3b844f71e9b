//! The lock around the runtime. It is never held while the application's or a tool's code runs.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Runtime;
use crate::api::{Result, Status};

static RUNTIME: Mutex<Option<Runtime>> = Mutex::new(None);
static INITIALISED: AtomicBool = AtomicBool::new(false);

/// The locked runtime.
pub(crate) struct Locked(MutexGuard<'static, Option<Runtime>>);

pub(crate) fn lock() -> Result<Locked> {
    let guard = RUNTIME.lock().unwrap_or_else(PoisonError::into_inner);
    if guard.is_some() { Ok(Locked(guard)) } else { Err(Status::HSA_STATUS_ERROR_NOT_INITIALIZED) }
}

pub(crate) fn is_initialised() -> bool {
    INITIALISED.load(Ordering::Acquire)
}

pub(crate) fn install(runtime: Runtime) {
    *RUNTIME.lock().unwrap_or_else(PoisonError::into_inner) = Some(runtime);
    INITIALISED.store(true, Ordering::Release);
}

pub(crate) fn uninstall() {
    INITIALISED.store(false, Ordering::Release);
    *RUNTIME.lock().unwrap_or_else(PoisonError::into_inner) = None;
}

impl Deref for Locked {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        self.0.as_ref().expect("a `Locked` holds a runtime")
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut Runtime {
        self.0.as_mut().expect("a `Locked` holds a runtime")
    }
}
