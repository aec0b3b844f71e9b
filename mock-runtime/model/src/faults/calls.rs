//! The fault `fail-call`, which has a function return an error without serving it.

use hsalab_abi::Operation;
use hsalab_mock_config::Fault;

use super::{Faults, Injection};
use crate::Status;

/// A fault that has chosen a call, and the status that the call is to return.
#[derive(Clone, Copy)]
pub struct CallFailure<'a> {
    pub injection: &'a Injection,
    pub status: Status,
}

impl Faults {
    /// Counts one of the application's calls, and gives the first fault that hits it. Every fault counts the call.
    #[cold]
    pub fn hit_call(&self, operation: Operation) -> Option<CallFailure<'_>> {
        let hits = self.iter().filter_map(|injection| match injection.fault {
            Fault::FailCall { call, status, when } if call == operation && injection.hits(when) => {
                Some(CallFailure { injection, status })
            }
            _ => None,
        });
        hits.reduce(|first, _| first)
    }
}
