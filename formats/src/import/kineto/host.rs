//! Calls and markers.

use super::event::{dimensions, work_items};
use super::{Event, Reader};
use crate::import::builder::{MAX_NAME, ProcessId};
use crate::import::json::{Object, Value};
use crate::trace::{Argument, ArgumentKind, Call, CallDetails, Dispatch, Marker, MarkerKind, Returns, Work};
use crate::{CorrelationId, Error, ExternalId, Handle};

/// The launches whose `grid` Kineto copies from an argument that counts work-items.
const LAUNCHES_BY_WORK_ITEM: [&[u8]; 2] = [b"hipExtModuleLaunchKernel", b"hipHccModuleLaunchKernel"];
/// The parameters that Kineto gives of copies, fills and allocations, beyond their size and stream.
const POINTERS: [&[u8]; 3] = [b"src", b"dst", b"ptr"];
/// The arguments of an operator or annotation that become fields of its marker.
const MARKER_FIELDS: [&[u8]; 9] = [
    b"External id",
    b"external id",
    b"id",
    b"parent",
    b"kind",
    b"left open",
    b"flaw",
    b"measured start",
    b"measured end",
];

impl Reader<'_> {
    pub(super) fn call(&mut self, event: &Event) -> Result<(), Error> {
        let (process, args, name) = (self.host_process(event)?, event.object("args")?, event.text("name"));
        let id = CorrelationId(args.number("correlation")?);
        let call = Call {
            id,
            parent: self.stated(&args, "parent")?,
            external: self.external(&args)?,
            thread: self.thread(event),
            operation: self.builder.definitions(process).operation(&name)?.id,
            span: event.span(&args)?,
            result: self.failure(process, &name, &args)?,
        };
        self.builder.push(process, call)?;
        if id.0 == 0 {
            return Ok(());
        }
        let details = self.details(process, &args)?;
        if details != CallDetails::default() {
            self.builder.push(process, details.call(id))?;
        }
        match dimensions(&args, "grid")?.zip(dimensions(&args, "block")?) {
            Some((grid, workgroup)) if !self.metadata.is_ours => {
                let grid =
                    if LAUNCHES_BY_WORK_ITEM.contains(&&*name) { grid } else { work_items(grid, workgroup) };
                let (work, lds_size) = (Work::default().parent(Some(id)), args.number("shared memory")?);
                self.builder
                    .supplement(process, Dispatch { work, grid, workgroup, lds_size, ..Dispatch::default() })
            }
            _ => Ok(()),
        }
    }

    /// The result of a call that failed. A status that comes only by name gets a code made from that.
    fn failure(&mut self, process: ProcessId, function: &[u8], args: &Object) -> Result<u64, Error> {
        let Some(status) = args.get("status") else { return Ok(0) };
        let (name, definitions) = (status.spelling(), self.builder.definitions(process));
        let operation = definitions.operation(function)?;
        operation.returns = Returns::Status;
        let domain = operation.domain;
        if *name == *Call::UNKNOWN_STATUS_NAME.as_bytes() {
            return Ok(Call::UNKNOWN_STATUS);
        }
        let code =
            status.scaled(0).map_or_else(|| 1 << 32 | u64::from(crc32fast::hash(&name)), |code| code as u64);
        definitions.status(domain, code, &name)?;
        Ok(code)
    }

    fn details(&mut self, process: ProcessId, args: &Object) -> Result<CallDetails, Error> {
        let arguments = args.members().filter_map(|(key, value)| {
            let name = key.strip_prefix(b"arg ").or(POINTERS.contains(&key).then_some(key))?;
            let value = value.spelling();
            let kind = if value.starts_with(b"0x") { ArgumentKind::Opaque } else { ArgumentKind::Plain };
            Some(Argument { name: name.into(), value: (&*value).into(), kind })
        });
        let definitions = self.builder.definitions(process);
        let kernel =
            args.get("kernel").map(|name| definitions.kernel(&name.spelling()).map(|kernel| kernel.id));
        Ok(CallDetails {
            arguments: arguments.collect(),
            bytes: args.optional("size")?.or(args.optional("bytes")?),
            stream: self.stream(args)?,
            kernel: kernel.transpose()?,
            ..CallDetails::default()
        })
    }

    pub(super) fn marker(&mut self, event: &Event) -> Result<(), Error> {
        let (process, args) = (self.host_process(event)?, event.object("args")?);
        let span = event.span(&args)?;
        let kind = match &*args.text("kind") {
            b"process-range" => MarkerKind::ProcessRange,
            _ if span.start == span.end => MarkerKind::Mark,
            _ => MarkerKind::ThreadRange,
        };
        let mut marker = Marker {
            id: self.stated(&args, "id")?.unwrap_or_default(),
            parent: self.stated(&args, "parent")?,
            external: self.external(&args)?,
            thread: self.thread(event),
            kind,
            text: event.name("name"),
            span,
            left_open: *args.text("left open") == *b"true",
            is_operator: !event.text("cat").eq_ignore_ascii_case(b"user_annotation"),
            arguments: marker_arguments(&args),
        };
        let size: usize =
            marker.arguments.iter().map(|it| it.name.as_bytes().len() + it.value.as_bytes().len()).sum();
        if size > MAX_NAME {
            marker.arguments.clear();
            self.builder.skip(self.source, "operators' arguments of over 256 KiB");
        }
        self.builder.push(process, marker)
    }

    /// An id that only an export has; in another file the key may mean anything.
    pub(super) fn stated(&self, args: &Object, key: &str) -> Result<Option<CorrelationId>, Error> {
        Ok(if self.metadata.is_ours { args.optional(key)?.map(CorrelationId) } else { None })
    }

    pub(super) fn stream(&self, args: &Object) -> Result<Option<Handle>, Error> {
        Ok(args.optional(if self.metadata.is_ours { "hip stream" } else { "stream" })?.map(Handle))
    }

    pub(super) fn external(&self, args: &Object) -> Result<Option<ExternalId>, Error> {
        let id = args.optional("External id")?.or(args.optional("external id")?);
        Ok(id.filter(|_| !self.metadata.has_invented_ids).map(ExternalId))
    }
}

/// Whatever no field of a marker stands for, such as `Input Dims`.
fn marker_arguments(args: &Object) -> Vec<Argument> {
    let others = args.members().filter(|(key, _)| !MARKER_FIELDS.contains(key));
    let argument = |(key, value): (&[u8], Value)| Argument {
        name: key.into(),
        value: value.json().into(),
        kind: ArgumentKind::Json,
    };
    others.map(argument).collect()
}
