//! The thread `hsalab-ending`, which saves the records for a thread that cannot.

use std::io;
use std::sync::atomic::Ordering::SeqCst;

use super::request::{
    self, BEGIN_EXIT, EXEC, EXIT, FINISH_EXIT, IDLE, REQUEST, SAVED, TIME_LIMIT, WITHDRAWN, wait_until,
};
use super::signals;
use super::step::ExitStep;
use crate::Ending;
use crate::core::failure::contain;
use crate::lifecycle::session::Session;
use crate::lifecycle::setup::EndingHandler;
use crate::lifecycle::worker;

/// Starts the thread, and takes over the signals that would kill the process.
pub(in crate::lifecycle) fn watch(session: &'static Session, mut handler: EndingHandler) -> io::Result<()> {
    request::reset();
    worker::spawn(&*session.tool, c"hsalab-ending", move || {
        loop {
            if request::await_request() {
                serve(session, &mut handler);
            }
        }
    })?;
    request::set_watched();
    signals::take_over();
    Ok(())
}

fn serve(session: &'static Session, handler: &mut EndingHandler) {
    let ending = match REQUEST.load(SeqCst) {
        EXEC => Ending::Exec,
        EXIT => Ending::Exit,
        WITHDRAWN => return REQUEST.store(IDLE, SeqCst),
        request @ (BEGIN_EXIT | FINISH_EXIT) => {
            let step = if request == BEGIN_EXIT { ExitStep::Begin } else { ExitStep::Finish };
            step.run(session);
            return REQUEST.store(IDLE, SeqCst);
        }
        signal => Ending::Signal(signal),
    };
    let mut proceed = || {
        if let Ending::Signal(signal) = ending {
            signals::die(signal);
        }
        SAVED.store(true, SeqCst);
        while !wait_until(TIME_LIMIT, || REQUEST.load(SeqCst) == WITHDRAWN) {}
    };
    contain("the tool panicked while stopping", || {
        let began = session.recorder.is_attached().then(crate::now);
        crate::sources::roctx::note_time();
        // An `exec` may fail, and the calls in progress then still return.
        if ending == Ending::Exec {
            session.save();
        } else {
            session.stop_and_save();
        }
        handler(ending, began, &mut proceed);
    });
    // In case the handler has not.
    proceed();
    SAVED.store(false, SeqCst);
    REQUEST.store(IDLE, SeqCst);
}
