//! Scenarios as text for people: in failures, in shrunken counterexamples and in snapshots.

use std::fmt::{self, Display, Formatter};

use super::*;

impl Display for Scenario {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, queue) in self.queues.iter().enumerate() {
            writeln!(f, "{}: {queue}", QueueId(index))?;
        }
        for (index, Buffer { place, bytes }) in self.buffers.iter().enumerate() {
            writeln!(f, "{}: {bytes} bytes on {place}", BufferId(index))?;
        }
        if !self.signals.is_empty() {
            let values = self.signals.iter().enumerate();
            writeln!(f, "{}", list(values.map(|(index, value)| format!("{} = {value}", SignalId(index)))))?;
        }
        for (index, context) in self.contexts.iter().enumerate() {
            writeln!(f, "{}: {context}", ContextId(index))?;
        }
        write_steps(f, &self.steps, 0)?;
        write!(f, "{}", self.ending)
    }
}

/// The same as `Display`, because proptest prints its counterexamples with `Debug`.
impl fmt::Debug for Scenario {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

fn write_steps(f: &mut Formatter<'_>, steps: &Steps, indent: usize) -> fmt::Result {
    for (index, step) in steps.iter().enumerate() {
        writeln!(f, "{:indent$}{}. {step}", "", index + 1)?;
        for (thread, body) in step.bodies().iter().enumerate() {
            if matches!(step, Step::Threads(_)) {
                writeln!(f, "{:indent$}  thread {thread}", "")?;
            }
            write_steps(f, body, indent + 4)?;
        }
    }
    Ok(())
}

/// One line, without the steps that this one holds.
impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Submit { queue, packets } => {
                let runs = packets.chunk_by(|a, b| a == b).map(|run| match run.len() {
                    1 => format!("[{}]", run[0]),
                    count => format!("{count} x [{}]", run[0]),
                });
                write!(f, "submit to {queue} {}", list(runs))
            }
            Self::Copy { from, to, after, done } if after.is_empty() => {
                write!(f, "copy {from} to {to} -> {done}")
            }
            Self::Copy { from, to, after, done } => {
                write!(f, "copy {from} to {to} after {} -> {done}", list(after))
            }
            Self::Fill { buffer, pattern } => write!(f, "fill {buffer} with {pattern}"),
            Self::Verify { buffer, pattern } => write!(f, "verify that {buffer} holds {pattern}"),
            Self::Wait { signal, value: 0 } => write!(f, "wait for {signal}"),
            Self::Wait { signal, value } => write!(f, "wait for {signal} to fall to {value}"),
            Self::Release { signal } => write!(f, "release {signal}"),
            Self::Reset { signal, value } => write!(f, "reset {signal} to {value}"),
            Self::Handle { signal, done } => write!(f, "handle {signal} -> {done}"),
            Self::ReadDispatchTimes { queue, signal } => {
                write!(f, "read the times of {signal}'s dispatch on {queue}")
            }
            Self::ReadCopyTimes { signal } => write!(f, "read the times of {signal}'s copy"),
            Self::Call { call, times: 1 } => write!(f, "{call}"),
            Self::Call { call, times } => write!(f, "{call}, {times} times"),
            Self::Control { context, control } => write!(f, "{context}: {control}"),
            Self::Label { context, id, .. } => write!(f, "{context}: under external id {id}"),
            Self::Threads(threads) => write!(f, "on {} thread(s)", threads.len()),
            Self::Repeat { times, .. } => write!(f, "repeat {times} times"),
            Self::UseNewQueue => f.write_str("use a new queue and destroy it"),
            Self::Measure => f.write_str("measure the process"),
            Self::Fork(Child::Exits) => f.write_str("fork a child that exits"),
            Self::Fork(Child::IsTerminated) => f.write_str("fork a child that gets SIGTERM"),
            Self::Fork(Child::Execs) => f.write_str("fork a child that execs"),
            Self::ReloadKernels => f.write_str("reload the kernels"),
            Self::Timed(_) => f.write_str("timed"),
        }
    }
}

impl Display for Queue {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} slots on {}", self.slots, self.gpu)?;
        if self.queue_type == QueueType::Cooperative {
            f.write_str(", cooperative")?;
        }
        f.write_str(match self.producer {
            Producer::Adds => "",
            Producer::Swaps => ", reserved by compare-and-swap",
            Producer::Stores => ", reserved by load and store",
            Producer::ReadsBack => ", with its write index read back",
            Producer::Reverses => ", published in reverse",
        })
    }
}

impl Display for Packet {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.command {
            Command::Dispatch { kernel, data: None } => write!(f, "{kernel}")?,
            Command::Dispatch { kernel, data: Some((input, output)) } => {
                write!(f, "{kernel}({input}, {output})")?;
            }
            Command::BarrierAnd(signals) => write!(f, "barrier-AND({})", list(signals))?,
            Command::BarrierOr(signals) => write!(f, "barrier-OR({})", list(signals))?,
        }
        if self.order == Order::Unordered {
            f.write_str(", unordered")?;
        }
        self.done.map_or(Ok(()), |done| write!(f, " -> {done}"))
    }
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::LoadSignal(signal) => write!(f, "load {signal}"),
            Self::SystemInfo => f.write_str("query the system"),
            Self::AgentInfo => f.write_str("query an agent"),
            Self::UnknownAttribute => f.write_str("query an unknown attribute"),
            Self::IterateAgents => f.write_str("iterate over the agents"),
            Self::CreateSignal => f.write_str("create and destroy a signal"),
            Self::Allocate => f.write_str("allocate and free memory"),
        }
    }
}

impl Display for Context {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let everything = Subject::all().count();
        let [callbacks, buffered] = [&self.callbacks, &self.buffered].map(|subjects| match subjects.len() {
            0 => "nothing".to_owned(),
            count if count == everything => "everything".to_owned(),
            _ if subjects.iter().copied().eq(Subject::calls()) => "every call".to_owned(),
            _ => list(subjects),
        });
        write!(f, "calls back on {callbacks}; buffers {buffered}")?;
        if self.announced {
            f.write_str("; announces work")?;
        }
        match self.capacity {
            Some(Capacity::Lossless(records)) => write!(f, "; waits at {records} records")?,
            Some(Capacity::Discarding(records)) => write!(f, "; discards at {records} records")?,
            None => {}
        }
        self.reactions.iter().try_for_each(|(hook, reaction)| write!(f, "; {reaction:?} on {hook:?}"))
    }
}

impl Display for Control {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start => f.write_str("start"),
            Self::Stop => f.write_str("stop"),
            Self::Enable(subject) => write!(f, "enable {subject}"),
            Self::Disable(subject) => write!(f, "disable {subject}"),
            Self::Flush => f.write_str("flush"),
        }
    }
}

impl Display for Ending {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::ShutDown => f.write_str("shut down"),
            Self::Exit => f.write_str("exit without shutting down"),
            Self::Reinit { times } => write!(f, "shut down, and start over {times} time(s)"),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("the host"),
            Self::Device(gpu) => gpu.fmt(f),
        }
    }
}

impl Display for Pattern {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "pattern {}", self.0)
    }
}

fn list(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
