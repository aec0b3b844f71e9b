//! What the records of one process refer to by number: agents, functions, kernels and markers' texts.

use std::collections::BTreeMap;

use crate::import::builder::ProcessId;
use crate::import::json::{Object, Stream, Value};
use crate::import::{Builder, refusal};
use crate::trace::{Agent, AgentKind, Kernel, Marker};
use crate::{CorrelationId, Error, Handle, Header, KernelId, Name, NodeId};

/// The most bytes that a file's tables take in memory, and about what an entry takes besides its names.
const MAX_TABLES: usize = 96 << 20;
const OVERHEAD: usize = 160;

/// One kind of record, such as `HSA_CORE_API`.
pub(super) struct Kind {
    pub(super) name: Name,
    pub(super) operations: Vec<Name>,
}

pub(super) struct Tables {
    pub(super) process: ProcessId,
    /// By their numbers, which differ between releases.
    pub(super) kinds: Vec<Kind>,
    /// All that were loaded and have not run yet. Most never do.
    pub(super) kernels: BTreeMap<KernelId, Kernel>,
}

impl Tables {
    pub(super) fn new(process: ProcessId) -> Self {
        Self { process, kinds: Vec::new(), kernels: BTreeMap::new() }
    }

    /// Reads one member of the process. `size` is that of all the file's tables so far.
    pub(super) fn member(
        &mut self,
        stream: &mut Stream,
        key: &[u8],
        builder: &mut Builder,
        size: &mut usize,
    ) -> Result<(), Error> {
        match key {
            b"metadata" => {
                let header = header(&stream.value()?.object()?)?;
                charge(size, header.command.iter().chain([&header.host]))?;
                builder.process(self.process).header = header;
                Ok(())
            }
            b"agents" => stream.elements(|stream| self.agent(&stream.value()?.object()?, builder)),
            b"kernel_symbols" => stream.elements(|stream| {
                let kernel = kernel(&stream.value()?.object()?)?;
                charge(size, [&kernel.name, &kernel.demangled])?;
                self.kernels.insert(kernel.id, kernel);
                Ok(())
            }),
            b"strings" => stream.members(|stream, key| match key {
                b"buffer_records" => stream.elements(|stream| {
                    let kind = stream.value()?.object()?;
                    let kind = Kind { name: kind.name("kind"), operations: names(kind.array("operations")?) };
                    charge(size, kind.operations.iter().chain([&kind.name]))?;
                    self.kinds.push(kind);
                    Ok(())
                }),
                b"marker_api" => stream.elements(|stream| {
                    let message = stream.value()?.object()?;
                    let marker = Marker::default().id(CorrelationId(message.number("key")?));
                    builder.supplement(self.process, marker.text(message.name("value")))
                }),
                _ => stream.skip(),
            }),
            _ => stream.skip(),
        }
    }

    fn agent(&self, fields: &Object, builder: &mut Builder) -> Result<(), Error> {
        let definitions = builder.definitions(self.process);
        definitions.charge(&[&fields.text("name"), &fields.text("product_name")])?;
        let (kind, units) = match fields.number::<u32>("type")? {
            1 => (AgentKind::Cpu, ["cpu_cores_count", "max_engine_clk_ccompute"]),
            2 => (AgentKind::Gpu, ["cu_count", "max_engine_clk_fcompute"]),
            _ => (AgentKind::Unknown, ["cu_count", "max_engine_clk_fcompute"]),
        };
        let index = match fields.optional("logical_node_type_id")? {
            Some(index) => index,
            None => definitions
                .agents()
                .iter()
                .rfind(|last| last.kind == kind)
                .map_or(0, |last| last.index.saturating_add(1)),
        };
        let mut memory = 0_u64;
        for bank in fields.array("mem_banks")? {
            memory = memory.saturating_add(bank.object()?.number("size_in_bytes")?);
        }
        let agent = definitions.agent(handle(fields, "id")?.unwrap_or(0))?;
        *agent = Agent {
            id: agent.id,
            kind,
            node: NodeId(fields.number("node_id")?),
            index,
            uuid: Name::default(),
            name: fields.name("name"),
            product: fields.name("product_name"),
            memory,
            compute_units: fields.number(units[0])?,
            simds_per_unit: fields.number("simd_per_cu")?,
            waves_per_unit: fields.number("max_waves_per_cu")?,
            wavefront_size: fields.number("wave_front_size")?,
            max_workgroup_size: fields.number("workgroup_max_size")?,
            lds_size: fields.number::<u32>("lds_size_in_kb")?.saturating_mul(1024),
            clock_mhz: fields.number(units[1])?,
        };
        Ok(())
    }
}

fn header(metadata: &Object) -> Result<Header, Error> {
    let header =
        Header::default().pid(metadata.number("pid")?).host(metadata.object("node")?.name("hostname"));
    Ok(header.command(crate::header::shorten(names(metadata.array("command")?))))
}

fn kernel(symbol: &Object) -> Result<Kernel, Error> {
    let name = symbol.text("kernel_name");
    let readable = ["formatted_kernel_name", "demangled_kernel_name"].map(|key| symbol.text(key));
    let readable = readable.iter().find(|name| !name.is_empty()).map_or(&[][..], |name| name);
    let [name, readable] = [&name, readable].map(|name| name.strip_suffix(b".kd").unwrap_or(name));
    Ok(Kernel {
        id: KernelId(symbol.number("kernel_id")?),
        name: if name.is_empty() { readable } else { name }.into(),
        // With `--mangled-kernels` it is the symbol again.
        demangled: if readable == name { Name::default() } else { readable.into() },
        code_object: symbol.optional("code_object_id")?.map(Handle),
        kernarg_size: symbol.number("kernarg_segment_size")?,
        lds_size: symbol.number("group_segment_size")?,
        scratch_size: symbol.number("private_segment_size")?,
        sgprs: symbol.optional("sgpr_count")?,
        vgprs: symbol.optional("arch_vgpr_count")?,
        agprs: symbol.optional("accum_vgpr_count")?,
    })
}

/// The number in `"key": {"handle": 7}`.
pub(super) fn handle(fields: &Object, key: &str) -> Result<Option<u64>, Error> {
    match fields.get(key) {
        Some(bare) if bare.scaled(0).is_some() => bare.number(key),
        _ => fields.object(key)?.optional("handle"),
    }
}

fn names(values: Vec<Value>) -> Vec<Name> {
    values.into_iter().map(|value| Name::from(&*value.spelling())).collect()
}

fn charge<'a>(size: &mut usize, names: impl IntoIterator<Item = &'a Name>) -> Result<(), Error> {
    *size += names.into_iter().map(|name| name.as_bytes().len() + OVERHEAD / 2).sum::<usize>();
    match *size {
        0..=MAX_TABLES => Ok(()),
        _ => Err(refusal(format!("its symbols and strings take over the limit of {} MiB", MAX_TABLES >> 20))),
    }
}
