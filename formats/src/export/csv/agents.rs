//! The table `agent_info`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::table::Table;
use crate::sheet::cell::quoted;
use crate::trace::{Agent, AgentKind, Catalogue};
use crate::{AgentId, Error, Name, short_sort};

const COLUMNS: &str = "Node_Id Logical_Node_Id Agent_Type Cpu_Cores_Count Simd_Count Cpu_Core_Id_Base \
    Simd_Id_Base Max_Waves_Per_Simd Lds_Size_In_Kb Gds_Size_In_Kb Num_Gws Wave_Front_Size Num_Xcc Cu_Count \
    Array_Count Num_Shader_Banks Simd_Arrays_Per_Engine Cu_Per_Simd_Array Simd_Per_Cu Max_Slots_Scratch_Cu \
    Gfx_Target_Version Vendor_Id Device_Id Location_Id Domain Drm_Render_Minor Num_Sdma_Engines \
    Num_Sdma_Xgmi_Engines Num_Sdma_Queues_Per_Engine Num_Cp_Queues Max_Engine_Clk_Ccompute \
    Max_Engine_Clk_Fcompute Sdma_Fw_Version Fw_Version Capability Cu_Per_Engine Max_Waves_Per_Cu Family_Id \
    Workgroup_Max_Size Grid_Max_Size Local_Mem_Size Hive_Id Gpu_Id Workgroup_Max_Dim_X Workgroup_Max_Dim_Y \
    Workgroup_Max_Dim_Z Grid_Max_Dim_X Grid_Max_Dim_Y Grid_Max_Dim_Z Name Vendor_Name Product_Name Model_Name";

/// The numbers by which the tables call agents: their nodes, or their ids where nodes are not all known.
pub(super) struct Numbers(BTreeMap<AgentId, u32>);

impl Numbers {
    pub(super) fn new(catalogue: &Catalogue) -> Self {
        let mut nodes = BTreeSet::new();
        let are_distinct = catalogue.agents().all(|agent| nodes.insert(agent.node));
        Self(catalogue.agents().filter(|_| are_distinct).map(|agent| (agent.id, agent.node.0)).collect())
    }

    pub(super) fn of(&self, agent: AgentId) -> u32 {
        self.0.get(&agent).copied().unwrap_or(agent.0)
    }
}

pub(super) fn write(prefix: &Path, catalogue: &Catalogue) -> Result<Option<PathBuf>, Error> {
    let mut table = Table::new(prefix, "agent_info", COLUMNS);
    let mut agents: Vec<_> = catalogue.agents().collect();
    // The order of the rows is all that tells a GPU's device number.
    short_sort::by_key(&mut agents, |agent| (agent.kind, agent.index));
    let numbers = Numbers::new(catalogue);
    for agent in agents {
        let cells: Vec<_> = COLUMNS.split(' ').map(|column| cell(agent, column, &numbers)).collect();
        table.row(format_args!("{}", cells.join(",")))?;
    }
    table.finish()
}

fn cell(agent: &Agent, column: &str, numbers: &Numbers) -> String {
    match column {
        "Logical_Node_Id" => numbers.of(agent.id).to_string(),
        "Agent_Type" => quoted(&agent.kind.to_string().to_uppercase().into()),
        "Name" => quoted(&agent.name),
        "Product_Name" => quoted(&agent.product),
        "Vendor_Name" | "Model_Name" => quoted(&Name::default()),
        "Local_Mem_Size" => agent.memory.to_string(),
        "Simd_Count" => (u64::from(agent.compute_units) * u64::from(agent.simds_per_unit)).to_string(),
        _ => number(agent, column).unwrap_or(0).to_string(),
    }
}

/// `None` for what a trace does not record.
fn number(agent: &Agent, column: &str) -> Option<u32> {
    let is_cpu = agent.kind == AgentKind::Cpu;
    Some(match column {
        "Node_Id" => agent.node.0,
        "Cpu_Cores_Count" if is_cpu => agent.compute_units,
        "Cu_Count" => agent.compute_units,
        "Simd_Per_Cu" => agent.simds_per_unit,
        "Max_Waves_Per_Cu" => agent.waves_per_unit,
        "Max_Waves_Per_Simd" => agent.waves_per_unit.checked_div(agent.simds_per_unit)?,
        "Lds_Size_In_Kb" => agent.lds_size / 1024,
        "Wave_Front_Size" => agent.wavefront_size,
        "Gfx_Target_Version" => target_version(&agent.name)?,
        "Max_Engine_Clk_Ccompute" if is_cpu => agent.clock_mhz,
        "Max_Engine_Clk_Fcompute" if !is_cpu => agent.clock_mhz,
        "Workgroup_Max_Size" => agent.max_workgroup_size,
        _ => return None,
    })
}

/// 90010 for `gfx90a`: two decimal places each for the minor version and the stepping.
fn target_version(name: &Name) -> Option<u32> {
    let [major @ .., minor, stepping] = name.as_bytes().strip_prefix(b"gfx")? else { return None };
    let major: u8 = str::from_utf8(major).ok()?.parse().ok()?;
    let digit = |&byte: &u8| char::from(byte).to_digit(16);
    Some(u32::from(major) * 10_000 + digit(minor)? * 100 + digit(stepping)?)
}
