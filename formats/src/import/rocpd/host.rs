//! Regions, which are calls and ranges; samples, some of which are marks; and arguments.

use std::mem;

use serde_json::Value;

use super::{Numbered, Reader, json};
use crate::import::arguments;
use crate::import::builder::ProcessId;
use crate::import::database::Row;
use crate::trace::{
    Abandonment, AgentKind, Argument, ArgumentKind, Call, CallDetails, Marker, MarkerKind, Returns,
};
use crate::{CorrelationId, Error, Handle, Name, ThreadId, rocprofiler};

/// The most arguments of one call.
const MAX_ARGUMENTS: usize = 1024;

impl Reader<'_> {
    pub(super) fn host(&mut self) -> Result<(), Error> {
        let tables = self.tables;
        let (strings, events) = (tables.strings()?, tables.events()?);
        let regions = tables.select("region", "pid? tid? start end name_id event_id?")?;
        let columns = "e.stack_id, e.correlation_id, e.parent_stack_id, c.string, n.string, e.extdata";
        let joins = format!(
            "LEFT JOIN {events} e ON e.id = r.event_id LEFT JOIN {strings} c ON c.id = e.category_id
             LEFT JOIN {strings} n ON n.id = name_id"
        );
        let query = format!("SELECT r.pid, r.tid, r.start, r.end, {columns} FROM {regions} r {joins}");
        tables.joined("region", &query, &mut |row| self.region(row))?;

        let samples = tables.select("sample", "track_id timestamp event_id?")?;
        let tracks = tables.select("track", "id pid? tid? name_id?")?;
        let query = format!(
            "SELECT t.pid, t.tid, r.timestamp, r.timestamp, {columns} FROM {samples} r
             LEFT JOIN {tracks} t ON t.id = r.track_id {joins}"
        );
        tables.joined("sample", &query, &mut |row| match is_marker(&row.text(7)) {
            true => self.region(row),
            // A reading, or a call of no length whose name rocprofv3 has not kept.
            false => {
                self.builder.skip(self.source, [b"samples of ", &*row.text(7)].concat());
                Ok(())
            }
        })?;
        self.arguments(&regions, &events)
    }

    fn region(&mut self, row: Row<'_>) -> Result<(), Error> {
        let ((process, work), category, name, more) =
            (self.common(row)?, row.text(7), row.text(8), json(row, 9));
        let (id, ours) = (work.parent.unwrap_or_default(), &more["hsalab"]);
        // rocprofv3's parents may be calls that it did not record, and so hide the ranges around them.
        let is_stated = self.builder.process(process).states_parents;
        let parent = row.optional(6)?.filter(|&parent| is_stated && parent != 0).map(CorrelationId);
        let call = Call {
            id,
            parent,
            external: work.external,
            thread: work.thread,
            span: work.span,
            ..Call::default()
        };
        let is_api =
            category.is_empty() || category.to_ascii_uppercase().windows(4).any(|word| word == b"_API");
        if (is_marker(&category) && *name != *b"roctxGetThreadId") || !is_api {
            return self.builder.push(process, marker(call, &name, &more));
        }
        let definitions = self.builder.definitions(process);
        let operation = definitions.operation(&name)?;
        rocprofiler::categorise(operation, &category);
        let (call, status) = (
            call.operation(operation.id).result(ours["result"].as_u64().unwrap_or(0)),
            ours["status"].as_str(),
        );
        if let Some(status) = status {
            operation.returns = Returns::Status;
            let domain = operation.domain;
            definitions.status(domain, call.result, status.as_bytes())?;
        }
        self.builder.push(process, call)?;
        let details = self.details(process, ours)?;
        if details == CallDetails::default() { Ok(()) } else { self.builder.push(process, details.call(id)) }
    }

    fn details(&mut self, process: ProcessId, ours: &Value) -> Result<CallDetails, Error> {
        let mut agent = |key: &str| {
            ours[key].as_u64().map(|row| self.agent(process, row, AgentKind::Unknown)).transpose()
        };
        let (source, destination) = (agent("src_agent_id")?, agent("dst_agent_id")?);
        let causes = [Abandonment::Unwound, Abandonment::ProcessEnded];
        Ok(CallDetails {
            bytes: ours["size"].as_u64(),
            source,
            destination,
            stream: self.known.id(Numbered::Stream, ours["stream_id"].as_u64()).map(Handle),
            kernel: ours["kernel_id"].as_u64().map(|row| self.kernel(process, row)).transpose()?,
            abandoned: ours["abandoned"]
                .as_str()
                .and_then(|word| causes.into_iter().find(|cause| cause.to_string() == word)),
            ..CallDetails::default()
        })
    }

    fn arguments(&mut self, regions: &str, events: &str) -> Result<(), Error> {
        let tables = self.tables;
        if tables.database.count(&tables.name("arg"))? == 0 {
            return Ok(());
        }
        // `CROSS` keeps SQLite to this order of tables, in which only the regions need an index of its making.
        let query = format!(
            "SELECT r.pid, e.stack_id, a.name, a.value, a.type FROM {} a CROSS JOIN {events} e ON e.id = a.event_id
             CROSS JOIN {regions} r ON r.event_id = a.event_id ORDER BY a.event_id, a.position",
            tables.select("arg", "event_id position? type? name value?")?
        );
        let (mut owner, mut listed) = (None, Vec::new());
        tables.joined("arg", &query, &mut |row| {
            let call = Some((self.known.process(row.optional(0)?)?, CorrelationId(row.number(1)?)));
            if call != owner {
                self.add_arguments(mem::replace(&mut owner, call), mem::take(&mut listed))?;
            }
            let argument = arguments::named(&row.text(2), &row.text(3));
            let stated = [ArgumentKind::Plain, ArgumentKind::Opaque]
                .into_iter()
                .find(|kind| *row.text(4) == *kind.to_string().as_bytes());
            match listed.len() {
                MAX_ARGUMENTS => self.builder.skip(self.source, "arguments"),
                _ => listed.push(Argument { kind: stated.unwrap_or(argument.kind), ..argument }),
            }
            Ok(())
        })?;
        self.add_arguments(owner, listed)
    }

    fn add_arguments(
        &mut self,
        owner: Option<(ProcessId, CorrelationId)>,
        listed: Vec<Argument>,
    ) -> Result<(), Error> {
        let Some((process, call)) = owner.filter(|(_, call)| call.0 != 0) else { return Ok(()) };
        let mut details = arguments::details(call, listed);
        // An export gives the size itself, if the call has one.
        details.bytes = details.bytes.filter(|_| !self.builder.process(process).states_parents);
        self.builder.push(process, details)
    }
}

/// rocprofv3 has `MARKER_CORE_RANGE_API` or `MARKER_CORE_API`, and rocprof-sys `rocm_marker_api`.
fn is_marker(category: &[u8]) -> bool {
    category.starts_with(b"MARKER_CORE") || category == b"rocm_marker_api"
}

/// The region's name is the text, or else the ROCTx function with the text in `extdata`.
fn marker(Call { id, parent, external, thread, span, .. }: Call, name: &[u8], more: &Value) -> Marker {
    let ours = &more["hsalab"];
    let kinds = [MarkerKind::Mark, MarkerKind::ThreadRange, MarkerKind::ProcessRange];
    let kind = match kinds.into_iter().find(|kind| ours["kind"] == kind.to_string()) {
        Some(stated) => stated,
        None if name == b"roctxProcessRangeA" || thread == ThreadId(0) => MarkerKind::ProcessRange,
        None if span.start == span.end => MarkerKind::Mark,
        None => MarkerKind::ThreadRange,
    };
    let argument = |pair: &Value| {
        Some(Argument {
            name: pair[0].as_str()?.into(),
            value: pair[1].as_str()?.into(),
            kind: ArgumentKind::Json,
        })
    };
    Marker {
        id,
        parent,
        external,
        thread,
        kind,
        text: more["message"].as_str().map_or_else(|| name.into(), Name::from),
        span,
        left_open: ours["left_open"] == true,
        is_operator: ours["operator"] == true,
        arguments: ours["arguments"].as_array().into_iter().flatten().filter_map(argument).collect(),
    }
}
