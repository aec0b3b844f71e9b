//! A host made of plain collections, on which a model runs with no thread, mapping or file.

mod inspector;
mod memory;
mod program;

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use hsalab_abi::Operation;
use hsalab_formats::ThreadId;
use hsalab_formats::truth::{CallRef, Record};
use hsalab_mock_config::Machine;
pub use inspector::FakeInspector;
pub use memory::{FakeMemory, address_space};
pub use program::{CODE_OBJECT, Program, barrier};

use crate::{CallSite, Caller, Log, Nanos, Process};

/// Keeps every record and message.
#[derive(Default)]
pub struct FakeLog {
    records: Mutex<Vec<Record>>,
    messages: Mutex<Vec<String>>,
    has_failed: AtomicBool,
}

impl FakeLog {
    pub fn records(&self) -> Vec<Record> {
        self.records.lock().unwrap().clone()
    }

    pub fn messages(&self) -> Vec<String> {
        self.messages.lock().unwrap().clone()
    }
}

impl Log for FakeLog {
    fn wants_records(&self) -> bool {
        true
    }

    fn record(&self, record: &Record) {
        self.records.lock().unwrap().push(record.clone());
    }

    fn flush(&self) {}

    fn say(&self, message: &dyn Display) {
        self.messages.lock().unwrap().push(message.to_string());
    }

    fn now(&self) -> Nanos {
        Nanos::START
    }

    fn fail_call(&self) {
        self.has_failed.store(true, Ordering::Relaxed);
    }

    fn has_call_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }
}

/// The default machine with a seed and a configuration, which is TOML.
pub fn machine(seed: u64, config: &str) -> Machine {
    let mut machine = Machine::default().with_config(config.parse().unwrap());
    machine.seed = seed;
    machine
}

/// A process with a configuration, whose log nobody reads.
pub fn process(config: &str) -> Arc<Process> {
    Arc::new(Process::new(machine(0, config), Arc::new(FakeLog::default())))
}

/// A call of the application's first thread.
pub fn site() -> CallSite {
    let reference = CallRef::default().thread(ThreadId(1));
    CallSite::Application { operation: Operation::hsa_signal_store_screlease, reference, thread: 1 }
}

pub fn caller(process: &Process) -> Caller<'_> {
    process.caller(site())
}
