//! Starting and stopping the runtime.

use std::sync::{Mutex, PoisonError};

use super::{Call, Result, Status};
use crate::runtime::{self, Runtime};

/// How many `hsa_init` calls have had no `hsa_shut_down`.
static USERS: Mutex<u32> = Mutex::new(0);

pub(crate) fn init(_: &Call) -> Result {
    let mut users = USERS.lock().unwrap_or_else(PoisonError::into_inner);
    if *users == 0 {
        let machine = crate::Machine::from_env().unwrap_or_else(|cause| crate::message::stop(cause));
        runtime::install(Runtime::new(&machine));
    }
    *users += 1;
    Ok(())
}

pub(crate) fn shut_down(_: &Call) -> Result {
    let mut users = USERS.lock().unwrap_or_else(PoisonError::into_inner);
    *users = users.checked_sub(1).ok_or(Status::HSA_STATUS_ERROR_NOT_INITIALIZED)?;
    if *users == 0 {
        runtime::uninstall();
    }
    Ok(())
}
