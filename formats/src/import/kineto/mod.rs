//! The Chrome trace JSON that PyTorch's profiler, Kineto, writes, and that hsalab exports.
//!
//! The file is read twice, because the base of its times comes after the events.

mod device;
mod event;
mod host;
mod metadata;
mod tracks;

use event::Event;
use metadata::Metadata;
use tracks::Tracks;

use super::json::{Ending, Stream};
use super::{Builder, Source};
use crate::Error;

pub(super) fn read(source: &Source, builder: &mut Builder) -> Result<(), Error> {
    let metadata = Metadata::read(source)?;
    let mut reader = Reader { source, builder, metadata: &metadata, tracks: Tracks::default() };
    let ending = Stream::read(source, |stream| match stream.peek()? {
        b'[' => reader.events(stream),
        _ => stream
            .members(|stream, key| if key == b"traceEvents" { reader.events(stream) } else { stream.skip() }),
    })?;
    // A file without events still stands for a process.
    reader.current_process()?;
    if ending == Ending::Truncated {
        builder.truncated(source);
    }
    Ok(())
}

struct Reader<'a> {
    source: &'a Source,
    builder: &'a mut Builder,
    metadata: &'a Metadata,
    tracks: Tracks,
}

impl Reader<'_> {
    fn events(&mut self, stream: &mut Stream) -> Result<(), Error> {
        stream.elements(|stream| self.event(&Event::new(stream.value()?.object()?, self.metadata.base)))
    }

    fn event(&mut self, event: &Event) -> Result<(), Error> {
        let (phase, category) = (event.text("ph"), event.text("cat").to_ascii_lowercase());
        // The second name of each is from before PyTorch 1.13.
        match (&*phase, &*category) {
            (b"X", b"cuda_runtime" | b"runtime" | b"cuda_driver") => self.call(event),
            (b"X", b"cpu_op" | b"operator" | b"user_annotation") | (b"i" | b"I", b"user_annotation") => {
                self.marker(event)
            }
            (b"X", b"kernel") => self.dispatch(event),
            (b"X", b"gpu_memcpy" | b"memcpy") => self.copy(event),
            (b"X", b"gpu_memset" | b"memset") => self.memset(event),
            (b"X", b"cuda_sync") if self.metadata.is_ours => self.barrier(event),
            (b"i", b"warning") if self.metadata.is_ours => {
                let process = self.host_process(event)?;
                self.builder.exported_warning(process, event.name("name"))
            }
            (b"M", _) => self.metadata(event),
            // Arrows repeat the correlation ids, and the rest is the profiler's own start and end.
            (b"s" | b"t" | b"f" | b"", _) | (b"X", b"trace") | (b"i", b"") => Ok(()),
            (_, category) => {
                self.builder.skip(self.source, if category.is_empty() { b"uncategorised" } else { category });
                Ok(())
            }
        }
    }
}
