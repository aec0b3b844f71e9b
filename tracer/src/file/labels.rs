//! Turns the names that a program gives into records that name things by their ids in the file.

use std::sync::{Mutex, Once};

use hsalab_formats::Name;
use hsalab_formats::trace::{Label, Subject};

use crate::core::failure::{lock, report};
use crate::{Agent, AgentKind, Named};

#[derive(Debug, Default)]
pub(super) struct Labels {
    agents: Mutex<Vec<Agent>>,
}

impl Labels {
    pub(super) fn set_agents(&self, agents: &[Agent]) {
        *lock(&self.agents) = agents.to_vec();
    }

    /// `None`, with a warning, for a device that there is not.
    pub(super) fn label(&self, named: Named, name: &[u8]) -> Option<Label> {
        let (agents, name) = (lock(&self.agents), Name::from(name));
        let of_agent = |agent: Option<&Agent>| agent.map(|agent| (Subject::Agent, agent.node.0.into()));
        let found = match named {
            Named::Thread(thread) => Some((Subject::Thread, thread.0.into())),
            Named::Stream(stream) => Some((Subject::Stream, stream.get())),
            Named::Agent(handle) => of_agent(agents.iter().find(|agent| agent.handle == handle)),
            Named::HipDevice(number) => {
                let devices = hip_devices(&agents, &visible_devices());
                of_agent(usize::try_from(number).ok().and_then(|number| devices.get(number).copied()))
            }
        };
        let Some((subject, id)) = found else {
            static SAID: Once = Once::new();
            SAID.call_once(|| {
                report(format!("ignored the ROCTx name {name:?}, since the program has no such device"))
            });
            return None;
        };
        Some(Label::default().subject(subject).id(id).name(name))
    }
}

/// The list by which HIP picks its devices among the runtime's GPUs.
fn visible_devices() -> String {
    let lists = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok());
    lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default()
}

/// The GPUs in the order of HIP's numbers. HIP skips a repeated entry of the list, and stops at a bad one.
fn hip_devices<'a>(agents: &'a [Agent], visible: &str) -> Vec<&'a Agent> {
    let gpus = Vec::from_iter(agents.iter().filter(|agent| agent.kind == AgentKind::Gpu));
    if visible.is_empty() {
        return gpus;
    }
    let means = |entry: &str, gpu: &Agent| {
        entry == gpu.index.to_string() || (entry.contains("GPU-") && gpu.uuid.contains(entry))
    };
    let mut devices = Vec::new();
    for gpu in visible.split(',').map_while(|entry| gpus.iter().copied().find(|gpu| means(entry, gpu))) {
        if !devices.contains(&gpu) {
            devices.push(gpu);
        }
    }
    devices
}
