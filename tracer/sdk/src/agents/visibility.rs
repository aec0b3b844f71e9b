//! Which runtimes can see an agent, by the variables that choose among GPUs.

use crate::abi::{Agent, AgentType};

const TO_HSA: u32 = 0b0001;
/// HIP, and the two libraries that go through it.
const TO_HIP: u32 = 0b1110;

/// The first of these that is set chooses among the GPUs that HSA shows.
const HIP_VARIABLES: [&str; 3] = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];

pub(super) fn set(agents: &mut [Agent]) {
    let variable = |name| std::env::var(name).ok().filter(|list| !list.is_empty());
    let gpus = Vec::from_iter((0..agents.len()).filter(|&index| agents[index].type_ == AgentType::Gpu));
    let to_hsa = choose(agents, gpus, variable("ROCR_VISIBLE_DEVICES"));
    let to_hip = choose(agents, to_hsa.clone(), HIP_VARIABLES.into_iter().find_map(variable));
    for (index, agent) in agents.iter_mut().enumerate() {
        let bits = |chosen: &[usize], bits| {
            if agent.type_ == AgentType::Cpu || chosen.contains(&index) { bits } else { 0 }
        };
        agent.runtime_visibility = bits(&to_hsa, TO_HSA) | bits(&to_hip, TO_HIP);
    }
}

/// Those of `among` that a list names, by their places or by their UUIDs, up to the first that is neither.
fn choose(agents: &[Agent], among: Vec<usize>, list: Option<String>) -> Vec<usize> {
    let Some(list) = list else { return among };
    let find = |word: &str| match word.strip_prefix("GPU-") {
        Some(digits) => {
            let uuid = u128::from_str_radix(digits, 16).ok()?.to_le_bytes();
            among.iter().copied().find(|&index| agents[index].uuid == uuid)
        }
        None => among.get(word.parse::<usize>().ok()?).copied(),
    };
    list.split(',').map(str::trim).map_while(find).collect()
}
