use std::collections::BTreeSet;

use super::Run;
use crate::fake::{self, Program};
use crate::host_memory::{Export, Exported, IpcHandle, SignalMemory};
use crate::platform::memory::Attachment;
use crate::{Condition, Dependency, Effect, Need};

#[test]
fn a_shareable_signal_has_a_page_to_itself_which_only_its_like_reuses() {
    let mut run = Run::new(0, "");
    let (process, per_page) = (run.process.clone(), run.model.memory().signals_per_page());
    let caller = &fake::caller(&process);
    run.model.new_signal(0);
    let shareable = run.model.signals.create_shareable(caller, 0).unwrap();
    run.model.destroy_signal(caller, shareable);
    let others = BTreeSet::from_iter((0..2 * per_page).map(|_| run.model.new_signal(0).0));
    assert!(
        others.len() as u32 == 2 * per_page
            && others.iter().all(|id| id / per_page != shareable.0 / per_page)
    );
    assert_eq!(run.model.signals.create_shareable(caller, 0), Ok(shareable));
}

#[test]
fn only_an_exported_signal_is_awaited_from_outside_and_read_again() {
    let mut run = Run::new(0, "");
    let signal = run.model.signals.create_shareable(&fake::caller(&run.process), 1).unwrap();
    let watch = run.model.watch(vec![Dependency { signal, condition: Condition::ZERO }], Need::All);
    assert!(!run.model.waits_for_shared_signal());
    run.model.signals.export(signal).unwrap();
    assert!(run.model.waits_for_shared_signal());
    run.model.memory().store(signal, 0);
    run.model.reread_shared_signals();
    assert!(matches!(run.model.next_effect(), Some(Effect::Wake(woken, _)) if woken == watch));
}

#[test]
fn imported_memory_takes_nothing_from_a_pool_even_if_its_own_is_hidden() {
    let mut run = Run::new(0, "");
    let (caller, gpu) = (&fake::caller(&run.process), run.model.gpu());
    let platform = &mut run.model.platform;
    let export = Export { handle: IpcHandle([0; 8]), contents: Exported::Memory { pool: 0, size: 5000 } };
    let (pool, size) = platform.origin_of(export).unwrap();
    let (address, _) = platform.attach(caller, export, Attachment::Ipc, [gpu.handle].into()).unwrap();
    let handle = platform.virtual_memory().import_handle(caller, export.handle, &pool, size).unwrap();
    assert_eq!((pool.owner.node, platform.memory.available(&pool)), (gpu.node, pool.size()));
    assert!(
        platform.memory.block(address + 4999).is_some() && platform.memory.block(address + 5000).is_none()
    );
    assert!(run.model.free_memory(caller, address).is_err());
    run.model.release_memory_handle(caller, handle).and(run.model.detach_memory(caller, address)).unwrap();
    assert_eq!(run.model.platform.memory.available(&pool), pool.size());
}
