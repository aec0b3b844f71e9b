//! A record's category, name and arguments, in Kineto's words.

use std::collections::HashMap;

use super::json::{Object, array};
use crate::trace::{Call, CallDetails, Catalogue, Copy, Direction, Dispatch, Record, Work};
use crate::{Handle, KernelId, Name};

pub(super) struct Slice {
    pub(super) category: &'static str,
    pub(super) name: Name,
    pub(super) args: Object,
}

/// Describes the records of one process.
pub(super) struct Describer<'a> {
    catalogue: &'a Catalogue,
    demangled: HashMap<KernelId, Name>,
}

impl<'a> Describer<'a> {
    pub(super) fn new(catalogue: &'a Catalogue) -> Self {
        Self { catalogue, demangled: HashMap::new() }
    }

    /// `stream` is the number of the record's track, if that is on a device.
    pub(super) fn describe(
        &mut self,
        record: &Record,
        details: Option<&CallDetails>,
        stream: u64,
    ) -> Option<Slice> {
        let mut args = Object::default();
        if let Some(work) = record.work() {
            self.work(&mut args, record, work, stream);
        }
        let (category, name) = match record {
            Record::Call(call) => ("cuda_runtime", self.call(&mut args, call, details)),
            Record::Marker(marker) => {
                args.optional("External id", marker.external)
                    .raw("id", marker.id)
                    .optional("parent", marker.parent)
                    .optional("left open", marker.left_open.then_some(true));
                ("user_annotation", marker.text.clone())
            }
            Record::Dispatch(dispatch) => ("kernel", self.dispatch(&mut args, dispatch)),
            Record::Copy(copy) => ("gpu_memcpy", self.copy(&mut args, copy)),
            Record::Memset(memset) => {
                transfer(args.text("kind", "Memset"), memset.bytes, &memset.work);
                ("gpu_memset", "Memset (Device)".into())
            }
            Record::Barrier(barrier) => ("cuda_sync", format!("Barrier ({})", barrier.kind).into()),
            _ => return None,
        };
        if let Some((span, flaw)) = record.span().and_then(|span| Some((span, span.flaw()?))) {
            args.text("flaw", &format!("{flaw} times"))
                .raw("measured start", span.start)
                .raw("measured end", span.end);
        }
        Some(Slice { category, name, args })
    }

    fn call(&mut self, args: &mut Object, call: &Call, details: Option<&CallDetails>) -> Name {
        args.optional("External id", call.external).raw("cid", call.operation).raw("correlation", call.id);
        args.optional("parent", call.parent);
        if let Some(status) = self.catalogue.status(call).filter(|_| call.result != 0) {
            args.name("status", &status);
        }
        if let Some(details) = details {
            args.optional("size", details.bytes);
            hip_stream(args, details.stream);
            if let Some(kernel) = details.kernel {
                args.name("kernel", &self.kernel_name(kernel));
            }
            for argument in &details.arguments {
                args.name(&format!("arg {}", argument.name), &argument.value);
            }
        }
        self.catalogue.operation_name(call.operation)
    }

    fn work(&self, args: &mut Object, record: &Record, work: &Work, stream: u64) {
        let device = record.agent().and_then(|id| self.catalogue.agent(id)).map(|agent| agent.index);
        args.optional("External id", work.external).optional("device", device).raw("stream", stream);
        args.raw("correlation", work.parent.unwrap_or(work.id)).raw("id", work.id);
        hip_stream(args, work.stream);
        if let Some(packet) = record.packet() {
            args.raw("queue", packet.queue).raw("packet", packet.index);
        }
    }

    fn dispatch(&mut self, args: &mut Object, dispatch: &Dispatch) -> Name {
        // Kineto counts the grid in workgroups, where HSA counts work-items.
        let groups =
            dispatch.grid.iter().zip(dispatch.workgroup).map(|(items, size)| items.div_ceil(size.max(1)));
        args.text("kind", "Dispatch Kernel")
            .raw("grid", array(groups))
            .raw("block", array(dispatch.workgroup));
        args.raw("work-items", array(dispatch.grid)).raw("shared memory", dispatch.lds_size);
        args.optional(
            "registers per thread",
            self.catalogue.kernel(dispatch.kernel).and_then(|kernel| kernel.vgprs),
        );
        self.kernel_name(dispatch.kernel)
    }

    fn copy(&self, args: &mut Object, copy: &Copy) -> Name {
        let (kind, route) = match copy.direction {
            Direction::HostToDevice => ("HtoD", "Host -> Device"),
            Direction::DeviceToHost => ("DtoH", "Device -> Host"),
            Direction::DeviceToDevice => ("DtoD", "Device -> Device"),
            Direction::HostToHost => ("HtoH", "Host -> Host"),
            Direction::Unknown => ("Unknown", "Unknown -> Unknown"),
        };
        args.text("kind", kind).text("from", &self.catalogue.agent_name(copy.source));
        transfer(args.text("to", &self.catalogue.agent_name(copy.destination)), copy.bytes, &copy.work);
        format!("Memcpy {kind} ({route})").into()
    }

    fn kernel_name(&mut self, id: KernelId) -> Name {
        self.demangled.entry(id).or_insert_with(|| self.catalogue.demangled_name(id)).clone()
    }
}

/// `stream` is taken: to Kineto's readers it is the number of a track.
fn hip_stream(args: &mut Object, stream: Option<Handle>) {
    if let Some(Handle(stream)) = stream {
        args.text("hip stream", &format!("{stream:#x}"));
    }
}

fn transfer(args: &mut Object, bytes: u64, work: &Work) {
    let duration = work.span.duration().filter(|&nanos| nanos > 0 && work.span.flaw().is_none());
    args.raw("bytes", bytes)
        .optional("memory bandwidth (GB/s)", duration.map(|nanos| bytes as f64 / nanos as f64));
}
