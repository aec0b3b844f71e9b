//! Moves records from the threads that make them to the sinks, on one thread.

mod courier;
mod lane;
mod mailbox;
#[cfg(test)]
mod tests;

pub(crate) use courier::Courier;
pub(crate) use lane::LaneWriter;
pub(crate) use mailbox::{Mailbox, Message};
