//! A record's category, name and arguments, in Kineto's words.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde_json::value::RawValue;

use crate::trace::{
    Argument, ArgumentKind, BarrierKind, Call, CallDetails, Catalogue, Copy, Direction, Dispatch, Marker,
    MarkerKind, Record, Work,
};
use crate::{AgentId, Handle, KernelId, Name};

#[derive(Default)]
pub(in crate::export) struct Slice {
    pub(in crate::export) category: &'static str,
    pub(in crate::export) name: Name,
    pub(in crate::export) args: Vec<(Cow<'static, str>, Value)>,
}

/// The value of one of a slice's arguments.
pub(in crate::export) enum Value {
    Number(u64),
    Real(f64),
    True,
    /// A text of ours.
    Word(&'static str),
    Text(Name),
    /// Known to be well formed.
    Json(Name),
    Extent([u32; 3]),
}

impl Slice {
    #[inline(always)]
    fn arg(&mut self, key: impl Into<Cow<'static, str>>, value: Value) -> &mut Self {
        // Unlike a push, this makes room first, so that the pair is made in its place.
        self.args.extend(std::iter::once_with(|| (key.into(), value)));
        self
    }

    fn optional(&mut self, key: &'static str, value: Option<Value>) -> &mut Self {
        value.into_iter().fold(self, |slice, value| slice.arg(key, value))
    }

    #[inline]
    fn number(&mut self, key: &'static str, value: impl Into<u64>) -> &mut Self {
        // As `arg`, but the value is made in its place too. Copying one that was just written stalls the processor.
        let value = value.into();
        self.args.extend(std::iter::once_with(|| (key.into(), Value::Number(value))));
        self
    }

    fn known(&mut self, key: &'static str, value: Option<impl Into<u64>>) -> &mut Self {
        if let Some(value) = value { self.number(key, value) } else { self }
    }

    fn text(&mut self, key: &'static str, value: impl Into<Name>) -> &mut Self {
        self.arg(key, Value::Text(value.into()))
    }

    fn transfer(&mut self, bytes: u64, work: &Work) {
        let duration = work.span.duration().filter(|&nanos| nanos > 0 && work.span.flaw().is_none());
        let bandwidth = duration.map(|nanos| Value::Real(bytes as f64 / nanos as f64));
        self.number("bytes", bytes).optional("memory bandwidth (GB/s)", bandwidth);
    }
}

/// How many texts are kept. One that has been forgotten is simply made again.
const MAX_TEXTS: usize = 1 << 16;

/// What a text names that many slices have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Text {
    Kernel(KernelId),
    Agent(AgentId),
    Decimal(u64),
    Hexadecimal(u64),
    Barrier(BarrierKind),
    Copy(Direction),
}

/// Describes the records of one process, one after another.
pub(super) struct Describer<'a> {
    catalogue: &'a Catalogue,
    texts: FxHashMap<Text, Name>,
    slice: Slice,
}

impl<'a> Describer<'a> {
    pub(super) fn new(catalogue: &'a Catalogue) -> Self {
        Self { catalogue, texts: FxHashMap::default(), slice: Slice::default() }
    }

    /// `stream` is the number of the record's track, if that is on a device.
    pub(super) fn describe(
        &mut self,
        record: &Record,
        details: Option<&CallDetails>,
        stream: u64,
    ) -> Option<&Slice> {
        self.slice.args.clear();
        if let Some(work) = record.work() {
            self.work(record, work, stream);
        }
        (self.slice.category, self.slice.name) = match record {
            Record::Call(call) => ("cuda_runtime", self.call(call, details)),
            Record::Marker(marker) if marker.is_operator => ("cpu_op", self.marker(marker)),
            Record::Marker(marker) => ("user_annotation", self.marker(marker)),
            Record::Dispatch(dispatch) => ("kernel", self.dispatch(dispatch)),
            Record::Copy(copy) => ("gpu_memcpy", self.copy(copy)),
            Record::Memset(memset) => {
                self.slice.arg("kind", Value::Word("Memset")).transfer(memset.bytes, &memset.work);
                ("gpu_memset", "Memset (Device)".into())
            }
            // HolisticTraceAnalysis counts a wait as computation unless its name has "Sync" in it.
            Record::Barrier(barrier) => ("cuda_sync", self.text(Text::Barrier(barrier.kind))),
            _ => return None,
        };
        if let Some((span, flaw)) = record.span().and_then(|span| Some((span, span.flaw()?))) {
            self.slice.text("flaw", format!("{flaw} times"));
            self.slice.number("measured start", span.start.0).number("measured end", span.end.0);
        }
        Some(&self.slice)
    }

    fn call(&mut self, call: &Call, details: Option<&CallDetails>) -> Name {
        self.slice
            .known("External id", call.external.map(|id| id.0))
            .number("cid", call.operation.0)
            .number("correlation", call.id.0)
            .known("parent", call.parent.map(|id| id.0));
        if call.result != 0 {
            self.slice.optional("status", self.catalogue.status(call).map(Value::Text));
        }
        if let Some(details) = details {
            let kernel = details.kernel.map(|id| Value::Text(self.text(Text::Kernel(id))));
            self.slice.known("size", details.bytes);
            self.hip_stream(details.stream).optional("kernel", kernel);
            self.slice
                .optional("abandoned", details.abandoned.map(|cause| Value::Text(cause.to_string().into())));
            for argument in &details.arguments {
                self.slice.arg(format!("arg {}", argument.name), Value::Text(argument.value.clone()));
            }
        }
        self.catalogue.operation_name(call.operation)
    }

    fn marker(&mut self, marker: &Marker) -> Name {
        self.slice
            .known("External id", marker.external.map(|id| id.0))
            .number("id", marker.id.0)
            .known("parent", marker.parent.map(|id| id.0))
            .optional("left open", marker.left_open.then_some(Value::True));
        if marker.kind == MarkerKind::ProcessRange {
            self.slice.text("kind", marker.kind.to_string());
        }
        for Argument { name, value, kind } in &marker.arguments {
            let is_json =
                *kind == ArgumentKind::Json && serde_json::from_slice::<&RawValue>(value.as_bytes()).is_ok();
            let value = if is_json { Value::Json(value.clone()) } else { Value::Text(value.clone()) };
            self.slice.arg(name.to_text().into_owned(), value);
        }
        marker.text.clone()
    }

    fn work(&mut self, record: &Record, work: &Work, stream: u64) {
        let device = record.agent().and_then(|id| self.catalogue.agent(id)).map(|agent| agent.index);
        self.slice
            .known("External id", work.external.map(|id| id.0))
            .known("device", device)
            .number("stream", stream)
            .number("correlation", work.parent.unwrap_or(work.id).0)
            .number("id", work.id.0);
        self.hip_stream(work.stream);
        if let Some(packet) = record.packet() {
            self.slice.number("queue", packet.queue.0).number("packet", packet.index);
        }
    }

    fn dispatch(&mut self, dispatch: &Dispatch) -> Name {
        // Kineto counts the grid in workgroups, where HSA counts work-items.
        let groups = [0, 1, 2].map(|axis| dispatch.grid[axis].div_ceil(dispatch.workgroup[axis].max(1)));
        let registers = self.catalogue.kernel(dispatch.kernel).and_then(|kernel| kernel.vgprs);
        self.slice
            .arg("kind", Value::Word("Dispatch Kernel"))
            .arg("grid", Value::Extent(groups))
            .arg("block", Value::Extent(dispatch.workgroup))
            .arg("work-items", Value::Extent(dispatch.grid))
            .number("shared memory", dispatch.lds_size)
            .known("scratch memory", Some(dispatch.scratch_size).filter(|&bytes| bytes > 0))
            .known("registers per thread", registers);
        self.text(Text::Kernel(dispatch.kernel))
    }

    fn copy(&mut self, copy: &Copy) -> Name {
        let [from, to] = [copy.source, copy.destination].map(|agent| self.text(Text::Agent(agent)));
        self.slice.arg("kind", Value::Word(words_for(copy.direction).0));
        self.slice.text("from", from).text("to", to).transfer(copy.bytes, &copy.work);
        self.text(Text::Copy(copy.direction))
    }

    /// `stream` is taken: to Kineto's readers it is the number of a track.
    fn hip_stream(&mut self, stream: Option<Handle>) -> &mut Slice {
        let Some(id) = stream else { return &mut self.slice };
        let defined = self.catalogue.stream(id);
        let name = self.text(if defined.is_some() { Text::Decimal(id.0) } else { Text::Hexadecimal(id.0) });
        let handle = defined.and_then(|stream| stream.handle).map(|it| self.text(Text::Hexadecimal(it.0)));
        self.slice.text("hip stream", name).optional("hip handle", handle.map(Value::Text))
    }

    fn text(&mut self, text: Text) -> Name {
        if self.texts.len() > MAX_TEXTS {
            self.texts.clear();
        }
        let make = || match text {
            Text::Kernel(id) => self.catalogue.demangled_name(id),
            Text::Agent(id) => self.catalogue.agent_name(id).into(),
            Text::Decimal(number) => number.to_string().into(),
            Text::Hexadecimal(number) => format!("{number:#x}").into(),
            Text::Barrier(kind) => format!("Barrier Sync ({kind})").into(),
            Text::Copy(direction) => {
                let (kind, route) = words_for(direction);
                format!("Memcpy {kind} ({route})").into()
            }
        };
        self.texts.entry(text).or_insert_with(make).clone()
    }
}

fn words_for(direction: Direction) -> (&'static str, &'static str) {
    match direction {
        Direction::HostToDevice => ("HtoD", "Host -> Device"),
        Direction::DeviceToHost => ("DtoH", "Device -> Host"),
        Direction::DeviceToDevice => ("DtoD", "Device -> Device"),
        Direction::HostToHost => ("HtoH", "Host -> Host"),
        Direction::Unknown => ("Unknown", "Unknown -> Unknown"),
    }
}
