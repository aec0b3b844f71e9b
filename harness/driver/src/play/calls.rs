//! Plain API calls.

use hsalab_abi::sys::*;

use super::agents;
use super::memory::Allocation;
use super::resources::Resources;
use super::signal::Signal;
use crate::failure::Failure;
use crate::report::Observation;
use crate::report_writer;
use crate::runtime::checked;
use crate::scenario::{Call, Gpu};

impl Resources<'_> {
    #[inline]
    pub(super) fn call(&self, call: Call) -> Result<(), Failure> {
        match call {
            Call::LoadSignal(id) => {
                self.signals[id.0].load().map(|value| report_writer::observe(Observation::Value(id, value)))
            }
            Call::SystemInfo => self.query_system(),
            Call::AgentInfo => self.gpu(Gpu(0)).name(self.runtime).map(drop),
            Call::UnknownAttribute => self.query_unknown_attribute(),
            Call::IterateAgents => agents::list(self.runtime).map(drop),
            Call::CreateSignal => Signal::create(self.runtime, 0)?.destroy(),
            Call::Allocate => Allocation::new(self.runtime, self.gpu(Gpu(0)), 4096)?.free(self.runtime),
        }
    }

    fn query_system(&self) -> Result<(), Failure> {
        let (attribute, mut frequency) = (hsa_system_info_t::HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, 0u64);
        // SAFETY: the attribute has this type.
        unsafe { checked!(self.runtime, hsa_system_get_info(attribute, (&raw mut frequency).cast())) }
    }

    fn query_unknown_attribute(&self) -> Result<(), Failure> {
        let (gpu, unknown, mut value) = (self.gpu(Gpu(0)).handle, hsa_agent_info_t(0x7fff), [0u64; 8]);
        // SAFETY: the agent is live, and nothing is written for an attribute that does not exist.
        let refused =
            unsafe { checked!(self.runtime, hsa_agent_get_info(gpu, unknown, value.as_mut_ptr().cast())) };
        // The status is in the report, and an error is what this call is for.
        drop(refused);
        Ok(())
    }
}
