//! The hooks of the Tools table, through which tools hear of scratch memory.

use std::ptr::NonNull;

use hsalab_abi::sys::{hsa_amd_event_scratch_alloc_flag_t as Flags, hsa_amd_tool_event_kind_t as Kind, *};
use hsalab_abi::{ApiTable, Table, ToolsApiTable};

use super::caller::{Origin, act_as};
use super::table::tables;
use crate::os::queue_block::QueueBlock;

/// A change to a queue's scratch memory. Tools hear of its start and of its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScratchEvent {
    /// The packet at `index` needed more than the queue had.
    Allocate { index: u64, size: u64, waves: u64, is_used_once: bool },
    /// Memory that was for one dispatch has been given back.
    Free,
    /// Memory that the queue kept has been taken away, because the limit was lowered.
    Reclaim,
}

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

impl ScratchEvent {
    /// Calls the hooks. The runtime must not be locked.
    pub(crate) fn announce(self, queue: &QueueBlock) {
        let Some(hooks) = hooks() else { return };
        let queue = queue.handle().cast_const();
        let (none, once) =
            (Flags::HSA_AMD_EVENT_SCRATCH_ALLOC_FLAG_NONE, Flags::HSA_AMD_EVENT_SCRATCH_ALLOC_FLAG_USE_ONCE);
        // The four events of freeing and reclaiming have the same fields.
        let release = |kind, flags| hsa_amd_event_scratch_free_start_t { kind, queue, flags };
        match self {
            Self::Allocate { index: dispatch_id, size, waves, is_used_once } => {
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
            Self::Free => {
                call(hooks.scratch_free_start, &release(Kind::HSA_AMD_TOOL_EVENT_SCRATCH_FREE_START, once));
                call(hooks.scratch_free_end, &release(Kind::HSA_AMD_TOOL_EVENT_SCRATCH_FREE_END, once));
            }
            Self::Reclaim => {
                let start = release(Kind::HSA_AMD_TOOL_EVENT_SCRATCH_ASYNC_RECLAIM_START, none);
                let end = release(Kind::HSA_AMD_TOOL_EVENT_SCRATCH_ASYNC_RECLAIM_END, none);
                call(hooks.scratch_async_reclaim_start, &start);
                call(hooks.scratch_async_reclaim_end, &end);
            }
        }
    }
}

/// ROCr ignores what a hook returns.
fn call<Event>(hook: hsa_amd_tool_event, event: &Event) {
    let Some(hook) = hook else { return };
    let event = hsa_amd_tool_event_t { none: std::ptr::from_ref(event).cast() };
    // SAFETY: a tool set the hook for events of this kind, and every member of the union is a pointer.
    let _ = act_as(Origin::Tool, || unsafe { hook(event) });
}
