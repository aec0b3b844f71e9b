use hsalab_formats::truth::EscapeReason;
use hsalab_mock_model::SignalId;
use hsalab_mock_model::fake::{self, Program};

use super::fake_host::*;
use crate::scheduler::{Activity, Role};

fn exported_signal(fake: &mut Fake) -> SignalId {
    let process = fake.process.clone();
    let signal = fake.signals.create_shareable(&fake::caller(&process), 1).unwrap();
    fake.signals.export(signal).unwrap();
    fake.note_sharing();
    signal
}

#[test]
fn a_wait_that_leads_to_a_shared_signal_is_no_deadlock_but_any_other_still_is() {
    for leads_there in [true, false] {
        let mut fake = Fake::start();
        let (shared, own) = (exported_signal(&mut fake), fake.new_signal(1));
        let done = fake.submit_barrier(&[if leads_there { shared } else { own }]);
        assert_eq!(fake.unless_stuck(|fake| fake.wait_for(done, None)), None);
        assert_eq!(fake.host.diagnosis.is_none(), leads_there);
        assert_eq!(fake.escapes(), [EscapeReason::SharedMemory]);
    }
}

#[test]
fn a_change_of_a_shared_signal_is_found_while_another_thread_is_busy() {
    let mut fake = Fake::start();
    let signal = exported_signal(&mut fake);
    fake.spawn(Role::Application, Activity::Gone, move |fake| _ = fake.wait_for(signal, None));
    fake.sleep_for(millis(1));
    assert!(fake.waits_for_shared_signal());
    fake.memory().store(signal, 0);
    fake.stay(Activity::Running, millis(1));
    assert!(!fake.waits_for_shared_signal());
}
