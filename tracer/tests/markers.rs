//! What a tool hears of a program's ROCTx calls, before and after the runtime has loaded it.

mod fake_runtime;

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use hsalab_tracer::__export::roctx::{self, LINKED};
use hsalab_tracer::*;

static HEARD: Mutex<Vec<String>> = Mutex::new(Vec::new());
static RECORDED: Mutex<Vec<String>> = Mutex::new(Vec::new());
static HANDLES: OnceLock<(Context, Buffer)> = OnceLock::new();
static ACCEPTS: AtomicBool = AtomicBool::new(true);

fn hear(event: String) {
    HEARD.lock().unwrap().push(event);
}

fn recorded() -> Vec<String> {
    HANDLES.get().unwrap().1.flush();
    std::mem::take(&mut RECORDED.lock().unwrap())
}

fn heard() -> String {
    std::mem::take(&mut *HEARD.lock().unwrap()).join(", ")
}

struct Listener;

impl Callback for Listener {
    fn enter(&self, call: &CallInfo<'_>, user_data: &mut u64) {
        *user_data = call.id.get();
        let nested = if call.parent.is_some() { " nested" } else { "" };
        hear(format!("enter {} {}{nested}", call.operation, call.marker.unwrap().text.escape_ascii()));
        mark(c"the tool's own");
    }

    fn exit(&self, call: &CallInfo<'_>, _result: u64, user_data: u64) {
        assert!(user_data == call.id.get() && !call.is_abandoned());
        hear(format!("exit {}", call.marker.unwrap().text.escape_ascii()));
    }
}

struct Obedient;

impl Tool for Obedient {
    type Error = SetupError;

    fn configure(setup: &mut Setup) -> Result<Self, SetupError> {
        let buffer = setup.buffer(BufferOptions::default(), |batch: &Batch<'_>| {
            RECORDED
                .lock()
                .unwrap()
                .extend(batch.markers.iter().map(|marker| marker.text.escape_ascii().to_string()));
        })?;
        let markers = || OperationSet::of(Domain::Marker);
        let services = Services::new().callback(markers(), Listener).buffered(markers(), buffer);
        let context = setup.context(services.filter(|_| ACCEPTS.load(Ordering::SeqCst)))?;
        setup.on_request(move |request| match request {
            Request::Pause(Threads::All) => context.admit(Admission::Nothing),
            Request::Resume(Threads::All) => context.admit(Admission::All),
            Request::Name(Named::HipDevice(number), name) => {
                hear(format!("{number} is {}", name.escape_ascii()))
            }
            other => hear(format!("{other:?}")),
        });
        setup.on_range(|edge, range| {
            if *range.text == *b"watched" {
                hear(format!("{edge:?}"));
            }
        });
        context.start();
        HANDLES.set((context, buffer)).unwrap();
        Ok(Self)
    }

    fn early_markers() -> OperationSet {
        OperationSet::of(Domain::Marker)
    }
}

fn mark(text: &CStr) {
    // SAFETY: it is a C string.
    unsafe { roctx::mark::<Obedient, LINKED>(text.as_ptr()) };
}

fn push(text: &CStr) {
    // SAFETY: it is a C string.
    unsafe { roctx::push::<Obedient, LINKED>(text.as_ptr()) };
}

#[test]
fn markers_get_callbacks_and_requests_come_in_their_place_among_them() {
    let (pop, pause, resume) =
        (roctx::pop::<Obedient, LINKED>, roctx::pause::<Obedient, LINKED>, roctx::resume::<Obedient, LINKED>);
    mark(c"early");
    pause(0);
    push(c"watched");
    resume(0);
    push(c"open");
    // SAFETY: it is a C string.
    unsafe { roctx::name_device::<Obedient, LINKED>(c"left".as_ptr(), 3) };
    // SAFETY: the table is leaked.
    assert!(unsafe { __export::on_load::<Obedient>(fake_runtime::table(&[]).as_ptr()) });
    assert_eq!(
        heard(),
        "enter roctx_mark early, exit early, Begin, enter roctx_thread_range open, 3 is left"
    );
    assert_eq!(recorded(), ["early"]);

    mark(c"inner");
    pause(0);
    mark(c"paused");
    let _ = (pop(), pop(), resume(0), pause(7));
    assert_eq!(heard(), "enter roctx_mark inner nested, exit inner, exit open, End, Pause(One(ThreadId(7)))");
    assert_eq!(recorded(), ["inner", "open"]);

    HANDLES.get().unwrap().0.admit(Admission::Filtered);
    // SAFETY: it is a C string.
    let range = unsafe { roctx::start::<Obedient, LINKED>(c"passed on".as_ptr()) };
    ACCEPTS.store(false, Ordering::SeqCst);
    mark(c"refused");
    std::thread::spawn(move || roctx::stop::<Obedient, LINKED>(range)).join().unwrap();
    assert_eq!(heard(), "enter roctx_process_range passed on, exit passed on");
    assert_eq!(recorded(), ["passed on"]);
}
