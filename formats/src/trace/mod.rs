//! What a tracer saw in one process, across every `hsa_init` and `hsa_shut_down`.
//!
//! A definition precedes its first use, and a call's [`CallDetails`] precede the call. Each
//! thread's calls come in the order in which they returned. Device work may come before or after
//! the call that submitted it.

mod call;
mod catalogue;
mod definition;
mod device;
mod gaps;
mod journal;
mod label;
mod left_out;
mod lifecycle;
mod limits;
mod memory;
mod packed;
mod packed_calls;
mod packed_dispatches;
mod unpacker;

use std::fs::File;
use std::mem;
use std::path::Path;

pub use call::{Abandonment, Argument, ArgumentKind, Call, CallDetails, Marker, MarkerKind};
pub use catalogue::Catalogue;
pub use definition::{
    Agent, AgentKind, Domain, Kernel, Operation, Queue, Returns, StatusName, Stream, StreamKind,
};
pub use device::{Barrier, BarrierKind, Copy, Direction, Dispatch, Memset, Packet, Work};
pub use gaps::Gaps;
#[cfg(feature = "convert")]
pub(crate) use gaps::LEFT_OPEN;
#[doc(hidden)]
pub use journal::{JOURNAL_EXTENSION, Journal, Packer};
pub use label::{Label, Subject};
#[cfg(feature = "convert")]
pub(crate) use left_out::is_about_limits;
pub use lifecycle::{Activity, Enablement, End, EndReason, Loss, LossCause, Runtime, Unfinished};
pub use limits::{ChangeCause, EnablementChange, Limits, Note, OmittedKernel, Recording, Window};
pub use memory::{Allocation, AllocationKind, CodeObject, CodeObjectEvent};

use crate::container::{self, Content, Leftovers, Schema};
use crate::wire::Malformed;
use crate::{AgentId, Error, Span};

/// Streams the records of a trace file.
pub type Reader<I = File> = container::Reader<Record, I>;
/// Writes a trace file.
pub type Writer<S = File> = container::Writer<Record, S>;

records! {
    /// Anything in a trace file.
    pub enum Record {
        Call;
        2 => Operation,
        3 => StatusName,
        4 => Agent,
        5 => Queue,
        6 => Kernel,
        7 => CallDetails,
        8 => Marker,
        9 => Dispatch,
        10 => Copy,
        11 => Barrier,
        12 => Memset,
        13 => Allocation,
        14 => CodeObject,
        15 => Runtime,
        16 => Enablement,
        17 => Loss,
        18 => Unfinished,
        19 => End,
        // 20 is a run of dispatches.
        21 => Stream,
        // 22 is a run of calls with repeats.
        40 => EnablementChange,
        41 => Limits,
        42 => OmittedKernel,
        43 => Note,
        44 => Label,
    }
}

impl Record {
    /// The change that it makes, if it turns recording off or on again.
    pub fn enablement_change(&self) -> Option<&EnablementChange> {
        match self {
            Self::Enablement(enablement) => enablement.change.as_ref(),
            Self::EnablementChange(change) => Some(change),
            _ => None,
        }
    }

    /// When it happened, if this is a call, a marker or device work that finished.
    pub fn span(&self) -> Option<Span> {
        match self {
            Self::Call(Call { span, .. }) | Self::Marker(Marker { span, .. }) => Some(*span),
            _ => self.work().map(|work| work.span),
        }
    }

    /// Its packet, if this is device work that went through a queue and finished.
    pub fn packet(&self) -> Option<&Packet> {
        match self {
            Self::Dispatch(Dispatch { packet, .. })
            | Self::Barrier(Barrier { packet, .. })
            | Self::Memset(Memset { packet, .. }) => Some(packet),
            Self::Copy(copy) => copy.packet.as_ref(),
            _ => None,
        }
    }

    /// The agent that did it, if this is device work that finished.
    pub fn agent(&self) -> Option<AgentId> {
        match self {
            Self::Copy(copy @ Copy { packet: None, .. }) => Some(copy.agent()),
            _ => self.packet().map(|packet| packet.agent),
        }
    }

    /// What all device work has in common, if this is device work that finished.
    pub fn work(&self) -> Option<&Work> {
        match self {
            Self::Dispatch(Dispatch { work, .. })
            | Self::Copy(Copy { work, .. })
            | Self::Barrier(Barrier { work, .. })
            | Self::Memset(Memset { work, .. }) => Some(work),
            _ => None,
        }
    }
}

impl Schema for Record {
    const CONTENT: Content = Content::Trace;
    type Catalogue = Catalogue;
    type Unpacker = unpacker::Unpacker;

    fn encode(&self, out: &mut Vec<u8>) {
        self.put_framed(out);
    }

    #[inline]
    fn decode(code: u64, body: &mut &[u8], previous: &mut Self::Unpacker) -> Result<Option<Self>, Malformed> {
        match u8::try_from(code) {
            Ok(packed_calls::CODE | packed_calls::CODE_WITH_REPEATS) => {
                Ok(Some(previous.calls.take_call(body)?.into()))
            }
            Ok(packed_dispatches::CODE) => Ok(Some(previous.dispatches.take(body)?.into())),
            _ => Self::from_fields(code, mem::take(body)),
        }
    }

    fn define(&self, catalogue: &mut Catalogue) {
        catalogue.define(self);
    }

    fn is_essential(&self) -> bool {
        use Record::*;
        matches!(self, Operation(_) | StatusName(_) | Agent(_) | Queue(_) | Stream(_) | Kernel(_))
            || matches!(self, Runtime(_) | Enablement(_) | Loss(_) | End(_))
            || matches!(self, EnablementChange(_) | Limits(_) | Label(_))
    }

    fn is_end(&self) -> bool {
        matches!(self, Self::End(_))
    }

    fn unwritten(count: u64) -> Self {
        Loss::default().cause(LossCause::WriteFailed).records(count).into()
    }

    fn recover(file: &Path, at: &mut Leftovers, out: &mut Vec<u8>) -> Result<bool, Error> {
        journal::recovery::next_slot(file, at, out)
    }
}
