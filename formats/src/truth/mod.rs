//! What the mock really did in one process: the standard that a trace is checked against.
//!
//! These types are apart from the trace's on purpose, so that no mistake can be made once and
//! appear on both sides. Definitions precede their use, a call is written when it returns, and a
//! submission precedes its execution.

mod call;
mod device;
mod incident;
mod machine;
mod tool;

use std::fs::File;
use std::mem;

pub use call::{Call, CallRef, Operation};
pub use device::{
    CopyExecuted, CopyId, CopySubmitted, Digest, FenceScope, PacketExecuted, PacketKind, PacketRaced,
    PacketSubmitted,
};
pub use incident::{End, EndReason, Escape, EscapeReason, Fault, KernelError, Loss, Misuse, Rescue};
pub use machine::{Agent, AgentKind, Catalogue, Machine, Queue};
pub use tool::{Census, Occasion, Overrun, Tool, ToolOutcome};

use crate::container::{self, Content, Schema};
use crate::wire::Malformed;

/// Streams the records of a ground-truth file.
pub type Reader<I = File> = container::Reader<Record, I>;
/// Writes a ground-truth file.
pub type Writer<S = File> = container::Writer<Record, S>;

records! {
    /// Anything in a ground-truth file.
    pub enum Record {
        1 => Machine,
        2 => Agent,
        3 => Queue,
        4 => Operation,
        5 => Call,
        6 => PacketSubmitted,
        7 => PacketExecuted,
        8 => CopySubmitted,
        9 => CopyExecuted,
        10 => Fault,
        11 => Rescue,
        12 => Misuse,
        13 => Loss,
        14 => End,
        15 => Tool,
        16 => Overrun,
        17 => Census,
        18 => KernelError,
        19 => PacketRaced,
        20 => Escape,
    }
}

impl Schema for Record {
    const CONTENT: Content = Content::Truth;
    type Catalogue = Catalogue;
    type Unpacker = ();

    fn encode(&self, out: &mut Vec<u8>) {
        self.put_framed(out);
    }

    fn decode(code: u64, body: &mut &[u8], (): &mut ()) -> Result<Option<Self>, Malformed> {
        Self::from_fields(code, mem::take(body))
    }

    fn define(&self, catalogue: &mut Catalogue) {
        catalogue.define(self);
    }

    fn is_essential(&self) -> bool {
        use Record::*;
        matches!(self, Machine(_) | Agent(_) | Queue(_) | Operation(_) | Loss(_) | End(_))
    }

    fn is_end(&self) -> bool {
        matches!(self, Self::End(_))
    }

    fn unwritten(records: u64) -> Self {
        Loss { records }.into()
    }
}
