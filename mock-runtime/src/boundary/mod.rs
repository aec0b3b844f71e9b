//! Where C meets the runtime. A call comes in by an [`export`], goes through the API [`table`], where
//! tools may have put their wrappers, and reaches one of the functions in [`serve`].

pub(crate) mod call;
pub(crate) mod callback;
pub(crate) mod caller;
mod entry;
pub(crate) mod export;
pub(crate) mod finale;
pub(crate) mod hooks;
pub(crate) mod interpose;
pub(crate) mod leak;
mod overrun;
pub(crate) mod process;
mod producer;
mod refusal;
pub(crate) mod rocminfo;
mod serve;
pub(crate) mod sleep;
pub(crate) mod stores;
mod streak;
pub(crate) mod table;
pub(crate) mod tools;
