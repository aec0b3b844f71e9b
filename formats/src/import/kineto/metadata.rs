//! What a file says besides its events.

use std::collections::BTreeMap;

use crate::import::json::{Ending, Object, Stream};
use crate::import::{Source, refusal};
use crate::trace::{Agent, AgentKind};
use crate::{Error, Header};

const MAX_DEVICES: usize = 1024;

#[derive(Default)]
pub(super) struct Metadata {
    /// The time, in nanoseconds, from which the events count.
    pub(super) base: u64,
    /// What all of the file's processes share.
    pub(super) header: Header,
    pub(super) devices: BTreeMap<u32, Agent>,
    /// hsalab wrote the file, so its events have more arguments.
    pub(super) is_ours: bool,
    /// hsalab filled in the external ids, which its trace did not have.
    pub(super) has_invented_ids: bool,
}

impl Metadata {
    pub(super) fn read(source: &Source) -> Result<Self, Error> {
        let (mut metadata, mut has_events) = (Self::default(), false);
        let ending = Stream::read(source, |stream| {
            if stream.peek()? == b'[' {
                return stream.elements(|stream| match has_events {
                    true => stream.skip(),
                    false => stream.value()?.object().map(|event| has_events = event.get("ph").is_some()),
                });
            }
            stream.members(|stream, key| {
                has_events |= key == b"traceEvents";
                metadata.member(stream, key)
            })
        })?;
        match ending {
            _ if has_events => Ok(metadata),
            Ending::Whole => {
                Err(refusal("JSON, but no trace: it has neither `traceEvents` nor `rocprofiler-sdk-tool`"))
            }
            _ => Err(refusal("the JSON is truncated before its first event")),
        }
    }

    fn member(&mut self, stream: &mut Stream, key: &[u8]) -> Result<(), Error> {
        match key {
            b"baseTimeNanoseconds" => self.base = stream.value()?.number("baseTimeNanoseconds")?.unwrap_or(0),
            b"deviceProperties" => stream.elements(|stream| self.add_device(&stream.value()?.object()?))?,
            b"distributedInfo" if stream.peek()? == b'{' => {
                let job = stream.value()?.object()?;
                (self.header.rank, self.header.world_size) =
                    (job.optional("rank")?, job.optional("world_size")?);
            }
            b"host_name" => self.header.host = (&*stream.value()?.spelling()).into(),
            b"simulated" => self.header.simulated = *stream.value()?.spelling() == *b"true",
            b"externalIdIsCorrelation" => self.has_invented_ids = *stream.value()?.spelling() == *b"true",
            b"warnings" => {
                self.is_ours = true;
                stream.skip()?;
            }
            _ => stream.skip()?,
        }
        Ok(())
    }

    fn add_device(&mut self, properties: &Object) -> Result<(), Error> {
        let wavefront_size = properties.number("warpSize")?;
        let threads: u32 = properties.number("maxThreadsPerMultiprocessor")?;
        let gpu = Agent {
            kind: AgentKind::Gpu,
            index: properties.number("id")?,
            product: properties.name("name"),
            memory: properties.number("totalGlobalMem")?,
            compute_units: properties.number("numSms")?,
            waves_per_unit: threads.checked_div(wavefront_size).unwrap_or(0),
            wavefront_size,
            max_workgroup_size: properties.number("maxThreadsPerBlock")?,
            lds_size: properties.number("sharedMemPerBlock")?,
            ..Agent::default()
        };
        if self.devices.len() == MAX_DEVICES || gpu.product.as_bytes().len() > 1024 {
            return Err(refusal(format!("over the limit of {MAX_DEVICES} devices with names of 1 KiB")));
        }
        self.devices.insert(gpu.index, gpu);
        Ok(())
    }

    /// The GPU that events call `index`. On ROCm that is its node, which may be beyond the list.
    pub(super) fn device(&self, index: u32) -> Agent {
        let mut all = self.devices.values();
        let typical = || all.next().filter(|first| all.all(|other| other.product == first.product));
        let gpu = self.devices.get(&index).or_else(typical).cloned().unwrap_or_default();
        gpu.kind(AgentKind::Gpu).index(index)
    }
}
