//! Moves records from the threads that make them to the sinks, on one thread.

mod call_reader;
mod call_writer;
mod delivery_thread;
mod mailbox;
#[cfg(test)]
mod tests;

pub(crate) use call_writer::CallWriter;
pub(crate) use delivery_thread::DeliveryThread;
pub(crate) use mailbox::{Mailbox, Message};
