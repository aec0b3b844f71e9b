//! The calls, markers, kernels, copies and allocations under `buffer_records`.

use super::tables::{Tables, handle};
use crate::import::builder::UNNUMBERED;
use crate::import::json::{Object, Stream};
use crate::import::{Builder, Source, arguments};
use crate::trace::{
    Agent, AgentKind, Allocation, AllocationKind, Call, Copy, Direction, Dispatch, Domain, Marker,
    MarkerKind, Operation, Packet, Returns, Work,
};
use crate::{Address, CorrelationId, Error, ExternalId, Handle, KernelId, Name, QueueId, Span, ThreadId};

/// Reads the records of one process.
pub(super) struct Records<'a> {
    pub(super) source: &'a Source,
    pub(super) builder: &'a mut Builder,
    pub(super) tables: Tables,
}

impl Records<'_> {
    /// Reads the next record of the array `list`.
    pub(super) fn read(&mut self, stream: &mut Stream, list: &[u8]) -> Result<(), Error> {
        let read = match list {
            b"kernel_dispatch" => Self::dispatch,
            b"memory_copy" => Self::copy,
            b"memory_allocation" => Self::allocation,
            b"marker_api" => Self::marker,
            _ if list.ends_with(b"_api") => Self::call,
            _ => {
                self.builder.skip(self.source, list);
                return stream.skip();
            }
        };
        let fields = stream.value()?.object()?;
        read(self, &fields, work(&fields)?)
    }

    fn call(&mut self, fields: &Object, work: Work) -> Result<(), Error> {
        let (process, id) = (self.tables.process, work.parent.unwrap_or_default());
        let (kind, name) = self.operation(fields)?;
        let operation = self.builder.definitions(process).operation(name.as_bytes())?;
        if operation.group.is_empty() {
            operation.group = group(&kind).into();
        }
        let (Work { external, thread, span, .. }, status) = (work, status(fields, operation)?);
        let result = status.unwrap_or(0);
        let call = Call { id, external, thread, span, result, operation: operation.id, parent: None };
        if status.is_some() {
            operation.returns = Returns::Status;
        }
        if result != 0 {
            self.builder.definitions(process).status(
                Domain::Hip,
                result,
                format!("error {result}").as_bytes(),
            )?;
        }
        self.builder.push(process, call)?;
        let arguments = fields.array("args")?.into_iter().map(|argument| {
            let argument = argument.object()?;
            Ok(arguments::named(&argument.text("name"), &argument.text("value")))
        });
        let arguments = arguments.collect::<Result<Vec<_>, Error>>()?;
        if arguments.is_empty() || id.0 == 0 {
            return Ok(());
        }
        self.builder.push(process, arguments::details(id, arguments))
    }

    fn marker(&mut self, fields: &Object, work: Work) -> Result<(), Error> {
        let (_, function) = self.operation(fields)?;
        let kind = match function.as_bytes() {
            b"roctxMarkA" => MarkerKind::Mark,
            b"roctxThreadRangeA" | b"roctxRangePushA" => MarkerKind::ThreadRange,
            b"roctxProcessRangeA" | b"roctxRangeStartA" => MarkerKind::ProcessRange,
            _ => return self.call(fields, work),
        };
        let Work { external, thread, span, .. } = work;
        let id = work.parent.unwrap_or_default();
        // Its own text, which is among the strings, replaces the function's name.
        let marker = Marker { id, external, thread, kind, text: function, span, ..Marker::default() };
        self.builder.push(self.tables.process, marker)
    }

    fn dispatch(&mut self, fields: &Object, work: Work) -> Result<(), Error> {
        let info = fields.require("dispatch_info")?.object()?;
        let packet = Packet {
            agent: self.agent(handle(&info, "agent_id")?)?.id,
            queue: QueueId(handle(&info, "queue_id")?.unwrap_or(0)),
            index: info.optional("dispatch_id")?.unwrap_or(UNNUMBERED),
            batch_ordinal: 0,
        };
        let dispatch = Dispatch {
            work,
            packet,
            kernel: self.kernel(KernelId(info.number("kernel_id")?))?,
            grid: dimensions(&info.object("grid_size")?)?,
            workgroup: dimensions(&info.object("workgroup_size")?)?,
            lds_size: info.number("group_segment_size")?,
            scratch_size: info.number("private_segment_size")?,
        };
        self.builder.push(self.tables.process, dispatch)
    }

    fn copy(&mut self, fields: &Object, work: Work) -> Result<(), Error> {
        let mut end = |key| self.agent(handle(fields, key)?).map(|agent| (agent.id, agent.kind));
        let ((source, from), (destination, to)) = (end("src_agent_id")?, end("dst_agent_id")?);
        let (_, operation) = self.operation(fields)?;
        let direction =
            match operation.as_bytes().strip_prefix(b"MEMORY_COPY_").unwrap_or(operation.as_bytes()) {
                b"HOST_TO_DEVICE" => Direction::HostToDevice,
                b"DEVICE_TO_HOST" => Direction::DeviceToHost,
                b"DEVICE_TO_DEVICE" => Direction::DeviceToDevice,
                b"HOST_TO_HOST" => Direction::HostToHost,
                _ => Direction::between(from, to),
            };
        let copy =
            Copy { work, direction, source, destination, bytes: fields.number("bytes")?, ..Copy::default() };
        self.builder.push(self.tables.process, copy)
    }

    fn allocation(&mut self, fields: &Object, work: Work) -> Result<(), Error> {
        let kind = match self.operation(fields)?.1.as_bytes() {
            name if name.ends_with(b"FREE") => AllocationKind::Free,
            name if name.ends_with(b"ALLOCATE") => AllocationKind::Allocate,
            _ => AllocationKind::Unknown,
        };
        // A free names no agent.
        let owner = handle(fields, "agent_id")?.filter(|&owner| owner != 0 && owner != u64::MAX);
        let allocation = Allocation {
            parent: work.parent,
            thread: work.thread,
            kind,
            span: work.span,
            agent: owner.map(|owner| self.agent(Some(owner)).map(|agent| agent.id)).transpose()?,
            address: Address(handle(fields, "address")?.unwrap_or(0)),
            bytes: fields.number("allocation_size")?,
        };
        self.builder.push(self.tables.process, allocation)
    }

    /// The names of a record's kind and operation, or their numbers if the file has none.
    fn operation(&self, fields: &Object) -> Result<(Name, Name), Error> {
        let (kind, operation): (usize, usize) = (fields.number("kind")?, fields.number("operation")?);
        let known = self.tables.kinds.get(kind);
        let named = known.and_then(|kind| Some((kind.name.clone(), kind.operations.get(operation)?.clone())));
        Ok(named
            .unwrap_or_else(|| (Name::default(), format!("<operation {operation} of kind {kind}>").into())))
    }

    /// An agent that the file does not list is taken for a GPU.
    fn agent(&mut self, handle: Option<u64>) -> Result<&Agent, Error> {
        let agent = self.builder.definitions(self.tables.process).agent(handle.unwrap_or(0))?;
        if agent.kind == AgentKind::Unknown {
            (agent.kind, agent.index) = (AgentKind::Gpu, agent.id.0);
        }
        Ok(agent)
    }

    fn kernel(&mut self, id: KernelId) -> Result<KernelId, Error> {
        let definitions = self.builder.definitions(self.tables.process);
        if let Some(symbol) = self.tables.kernels.remove(&id) {
            definitions.charge(&[symbol.demangled.as_bytes()])?;
            let kernel = definitions.numbered_kernel(id, symbol.name.as_bytes())?;
            *kernel = symbol;
        } else {
            definitions.numbered_kernel(id, format!("<kernel {id}>").as_bytes())?;
        }
        Ok(id)
    }
}

/// What every record has. Its correlation id is given as the parent.
fn work(fields: &Object) -> Result<Work, Error> {
    let ids = fields.object("correlation_id")?;
    let time = |key| Ok::<_, Error>(fields.require(key)?.number(key)?.unwrap_or(0));
    Ok(Work {
        id: CorrelationId(0),
        parent: ids.optional("internal")?.map(CorrelationId),
        external: ids.optional("external")?.filter(|&id| id != 0).map(ExternalId),
        thread: ThreadId(fields.number("thread_id")?),
        span: Span::new(time("start_timestamp")?, time("end_timestamp")?),
        stream: handle(fields, "stream_id")?.map(Handle),
    })
}

/// The `hipError_t` that a call returned. The file has all 64 bits of a union, and no result for other APIs.
fn status(fields: &Object, operation: &Operation) -> Result<Option<u64>, Error> {
    const RETURN_NO_STATUS: [&str; 7] = [
        "__hipRegister",
        "__hipUnregister",
        "hipApiName",
        "hipCreateChannelDesc",
        "hipGetError",
        "hipGetStreamDeviceId",
        "hipKernelNameRef",
    ];
    let name = operation.name.as_bytes();
    if operation.domain != Domain::Hip
        || RETURN_NO_STATUS.iter().any(|start| name.starts_with(start.as_bytes()))
    {
        return Ok(None);
    }
    let result = fields.object("retval")?;
    let bits: Option<u64> = result.optional("uint64_t_retval")?.or(result.optional("hipError_t_retval")?);
    Ok(bits.map(|bits| u64::from(bits as u32)))
}

fn dimensions(size: &Object) -> Result<[u32; 3], Error> {
    Ok([size.number("x")?, size.number("y")?, size.number("z")?])
}

/// The tracer's name for the part of HSA that rocprofv3 calls `kind`.
fn group(kind: &Name) -> &'static str {
    match kind.as_bytes() {
        b"HSA_CORE_API" => "core",
        b"HSA_AMD_EXT_API" => "amd",
        b"HSA_IMAGE_EXT_API" => "image",
        b"HSA_FINALIZE_EXT_API" => "finalizer",
        _ => "",
    }
}
