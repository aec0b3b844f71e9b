//! The messages of Perfetto's trace format that we write, with the fields that we use. Events have a
//! [module](super::event) of their own.
//!
//! Names and numbers are those of the package `perfetto.protos`.

use prost::Message;

/// A file is this message. Two of them in a row read as one, so each is written with one packet.
#[derive(Message)]
pub(super) struct Trace {
    #[prost(message, required, tag = "1")]
    pub(super) packet: TracePacket,
}

#[derive(Message)]
pub(super) struct TracePacket {
    #[prost(uint32, tag = "10")]
    pub(super) trusted_packet_sequence_id: u32,
    #[prost(uint32, tag = "13")]
    pub(super) sequence_flags: u32,
    #[prost(message, optional, boxed, tag = "60")]
    pub(super) track_descriptor: Option<Box<TrackDescriptor>>,
}

/// The `trusted_packet_sequence_id` of every packet.
pub(super) const SEQUENCE: u32 = 1;

/// In `sequence_flags`: what was interned before this packet is forgotten.
pub(super) const SEQ_INCREMENTAL_STATE_CLEARED: u32 = 1;
/// In `sequence_flags`: this packet refers to interned text.
pub(super) const SEQ_NEEDS_INCREMENTAL_STATE: u32 = 2;

#[derive(Message)]
pub(super) struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    pub(super) uuid: u64,
    #[prost(string, tag = "2")]
    pub(super) name: String,
    #[prost(message, optional, tag = "3")]
    pub(super) process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = "4")]
    pub(super) thread: Option<ThreadDescriptor>,
    #[prost(uint64, tag = "5")]
    pub(super) parent_uuid: u64,
    #[prost(message, optional, tag = "8")]
    pub(super) counter: Option<CounterDescriptor>,
}

#[derive(Message)]
pub(super) struct ProcessDescriptor {
    #[prost(uint64, tag = "1")]
    pub(super) pid: u64,
    #[prost(string, tag = "6")]
    pub(super) process_name: String,
    #[prost(string, repeated, tag = "8")]
    pub(super) process_labels: Vec<String>,
}

#[derive(Message)]
pub(super) struct ThreadDescriptor {
    #[prost(uint64, tag = "1")]
    pub(super) pid: u64,
    #[prost(uint64, tag = "2")]
    pub(super) tid: u64,
    #[prost(string, tag = "5")]
    pub(super) thread_name: String,
}

#[derive(Message)]
pub(super) struct CounterDescriptor {
    #[prost(uint32, tag = "3")]
    pub(super) unit: u32,
}

pub(super) const UNIT_SIZE_BYTES: u32 = 3;

#[derive(Message)]
pub(super) struct InternedData {
    #[prost(message, repeated, tag = "1")]
    pub(super) event_categories: Vec<InternedString>,
    #[prost(message, repeated, tag = "2")]
    pub(super) event_names: Vec<InternedString>,
    #[prost(message, repeated, tag = "3")]
    pub(super) debug_annotation_names: Vec<InternedString>,
    #[prost(message, repeated, tag = "29")]
    pub(super) debug_annotation_string_values: Vec<InternedString>,
}

/// Also `EventCategory`, `EventName` and `DebugAnnotationName`, which are laid out alike.
#[derive(Message)]
pub(super) struct InternedString {
    #[prost(uint64, tag = "1")]
    pub(super) iid: u64,
    #[prost(string, tag = "2")]
    pub(super) text: String,
}
