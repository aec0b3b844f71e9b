//! The order in which a traced call reaches the listeners, the clock, the runtime and the sink.

mod fake_runtime;

use std::ffi::c_void;
use std::sync::{Mutex, OnceLock};

use hsalab_tracer::abi::sys::*;
use hsalab_tracer::abi::{ApiTable, Operation as Function};
use hsalab_tracer::*;
use mockall::Sequence;
use mockall::predicate::eq;

/// Everything that a traced call touches.
#[mockall::automock]
trait Seams {
    fn enter(&self, listener: u8) -> u64;
    fn exit(&self, listener: u8, result: u64, user_data: u64);
    fn clock(&self) -> u64;
    fn runtime(&self, signal: u64) -> i64;
    fn sink(&self, start: u64, end: u64);
}

/// `None` while the tool loads.
static SEAMS: Mutex<Option<MockSeams>> = Mutex::new(None);
static BUFFER: OnceLock<Buffer> = OnceLock::new();

fn seam<T: Default>(call: impl FnOnce(&MockSeams) -> T) -> T {
    SEAMS.lock().unwrap().as_ref().map(call).unwrap_or_default()
}

struct Listener(u8);

impl Callback for Listener {
    fn enter(&self, _: &CallInfo<'_>, user_data: &mut u64) {
        *user_data = seam(|seams| seams.enter(self.0));
    }

    fn exit(&self, _: &CallInfo<'_>, result: u64, user_data: u64) {
        seam(|seams| seams.exit(self.0, result, user_data));
    }
}

struct TwoListeners;

impl Tool for TwoListeners {
    type Error = SetupError;

    fn configure(setup: &mut Setup) -> Result<Self, SetupError> {
        let calls = || OperationSet::from_iter([Function::hsa_signal_load_relaxed]);
        let buffer = setup.buffer(BufferOptions::default(), |batch: &Batch<'_>| {
            batch
                .calls
                .iter()
                .for_each(|call| seam(|seams| seams.sink(call.times.start.0, call.times.end.0)));
        })?;
        setup.context(Services::new().callback(calls(), Listener(0)).buffered(calls(), buffer))?.start();
        setup.context(Services::new().callback(calls(), Listener(1)))?.start();
        BUFFER.set(buffer).unwrap();
        Ok(Self)
    }
}

extern "C" fn clock(attribute: hsa_system_info_t, value: &mut u64) -> hsa_status_t {
    if attribute != hsa_system_info_t::HSA_SYSTEM_INFO_TIMESTAMP {
        return fake_runtime::refuse();
    }
    *value = seam(MockSeams::clock);
    hsa_status_t::HSA_STATUS_SUCCESS
}

extern "C" fn load(signal: hsa_signal_t) -> i64 {
    seam(|seams| seams.runtime(signal.handle))
}

#[test]
fn times_hug_the_call_inside_listeners_that_nest() {
    let table = fake_runtime::table(&[
        (Function::hsa_system_get_info, clock as *mut c_void),
        (Function::hsa_signal_load_relaxed, load as *mut c_void),
    ]);
    // SAFETY: the table is leaked.
    assert!(unsafe { __export::on_load::<TwoListeners>(table.as_ptr()) });

    let (mut seams, order) = (MockSeams::new(), &mut Sequence::new());
    seams.expect_enter().with(eq(0)).once().in_sequence(order).return_const(10u64);
    seams.expect_enter().with(eq(1)).once().in_sequence(order).return_const(11u64);
    seams.expect_clock().once().in_sequence(order).return_const(100u64);
    seams.expect_runtime().with(eq(7)).once().in_sequence(order).return_const(42);
    seams.expect_clock().once().in_sequence(order).return_const(150u64);
    seams.expect_exit().with(eq(1), eq(42), eq(11)).once().in_sequence(order).return_const(());
    seams.expect_exit().with(eq(0), eq(42), eq(10)).once().in_sequence(order).return_const(());
    seams.expect_sink().with(eq(100), eq(150)).once().return_const(());
    *SEAMS.lock().unwrap() = Some(seams);

    // SAFETY: the table is leaked, and its function reads nothing through the handle.
    let value = unsafe {
        ApiTable::new(table).functions().hsa_signal_load_relaxed.unwrap()(hsa_signal_t { handle: 7 })
    };
    assert_eq!((value, BUFFER.get().unwrap().flush().lost), (42, 0));
    SEAMS.lock().unwrap().take().unwrap().checkpoint();
}
