//! The hooks of the Tools table, through which tools hear of scratch memory.

use std::ptr::NonNull;

use hsalab_abi::sys::{hsa_amd_event_scratch_alloc_flag_t as Flags, hsa_amd_tool_event_kind_t as Kind, *};
use hsalab_abi::{ApiTable, Table, ToolsApiTable};
use hsalab_mock_model::CallerKind;
use hsalab_mock_model::host_memory::QueueRef;
use hsalab_mock_model::queues::ScratchEvent;

use super::table::tables;
use crate::process::calling_thread::act_as;

/// The hooks as they are now, if the release has the table and a tool has set any.
fn hooks() -> Option<ToolsApiTable> {
    // SAFETY: the tables are never freed, and are as large as they declare.
    let hooks: ToolsApiTable =
        unsafe { ApiTable::new(NonNull::new(tables().root())?).table(Table::Tools)?.cast().read() };
    let all = [
        hooks.scratch_alloc_start,
        hooks.scratch_alloc_end,
        hooks.scratch_free_start,
        hooks.scratch_free_end,
        hooks.scratch_async_reclaim_start,
        hooks.scratch_async_reclaim_end,
    ];
    all.iter().any(Option::is_some).then_some(hooks)
}

pub(crate) fn are_any_set() -> bool {
    hooks().is_some()
}

/// Calls the hooks. The runtime must not be locked.
pub(crate) fn announce(event: ScratchEvent, queue: QueueRef) {
    let Some(hooks) = hooks() else { return };
    let queue = std::ptr::with_exposed_provenance(queue.handle as usize);
    let (none, once) =
        (Flags::HSA_AMD_EVENT_SCRATCH_ALLOC_FLAG_NONE, Flags::HSA_AMD_EVENT_SCRATCH_ALLOC_FLAG_USE_ONCE);
    // The four events of freeing and reclaiming have the same fields.
    let release = |kind, flags| hsa_amd_event_scratch_free_start_t { kind, queue, flags };
    match event {
        ScratchEvent::Allocate { index: dispatch_id, size, waves, is_used_once } => {
            let kind = Kind::HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_START;
            let start = hsa_amd_event_scratch_alloc_start_t { kind, queue, flags: none, dispatch_id };
            let end = hsa_amd_event_scratch_alloc_end_t {
                kind: Kind::HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_END,
                queue,
                flags: if is_used_once { once } else { none },
                dispatch_id,
                size: size as usize,
                num_slots: waves as usize,
            };
            call(hooks.scratch_alloc_start, &start);
            call(hooks.scratch_alloc_end, &end);
        }
        ScratchEvent::Free => {
            call(hooks.scratch_free_start, &release(Kind::HSA_AMD_TOOL_EVENT_SCRATCH_FREE_START, once));
            call(hooks.scratch_free_end, &release(Kind::HSA_AMD_TOOL_EVENT_SCRATCH_FREE_END, once));
        }
        ScratchEvent::Reclaim => {
            let start = release(Kind::HSA_AMD_TOOL_EVENT_SCRATCH_ASYNC_RECLAIM_START, none);
            let end = release(Kind::HSA_AMD_TOOL_EVENT_SCRATCH_ASYNC_RECLAIM_END, none);
            call(hooks.scratch_async_reclaim_start, &start);
            call(hooks.scratch_async_reclaim_end, &end);
        }
    }
}

/// ROCr ignores what a hook returns.
fn call<Event>(hook: hsa_amd_tool_event, event: &Event) {
    let Some(hook) = hook else { return };
    let event = hsa_amd_tool_event_t { none: std::ptr::from_ref(event).cast() };
    // SAFETY: a tool set the hook for events of this kind, and every member of the union is a pointer.
    let _ = act_as(CallerKind::Tool, || unsafe { hook(event) });
}
