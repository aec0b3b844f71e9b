//! The names that a program gives to its threads, devices and streams.

use crate::Name;

structures! {
    /// The program named something. The last name holds for the whole trace, and an empty one is none.
    pub struct Label {
        /// What kind of thing.
        pub subject: Subject,
        /// Its id in this file.
        pub id: u64,
        /// The program's words.
        pub name: Name,
    }
}

kinds! {
    /// What a [`Label`] names.
    pub enum Subject {
        /// A thread.
        Thread = 1 as "thread",
        /// A CPU or GPU.
        Agent = 2 as "agent",
        /// A HIP stream.
        Stream = 3 as "stream",
    }
}
