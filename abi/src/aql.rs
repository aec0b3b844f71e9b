//! AQL packets: the 64-byte commands in a queue's ring.
//!
//! ```
//! use hsalab_abi::aql::{Body, Header, Packet};
//! use hsalab_abi::sys::*;
//!
//! let header = Header::new(hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_AND).with_barrier();
//! let mut packet = Packet::from(hsa_barrier_and_packet_t::default()).with_header(header);
//! packet.set_completion_signal(hsa_signal_t { handle: 64 });
//! assert!(matches!(packet.body(), Body::BarrierAnd(barrier) if barrier.completion_signal.handle == 64));
//! ```

use std::mem::transmute;

use crate::sys::*;

/// The size of every packet, in bytes.
pub const PACKET_SIZE: usize = 64;

/// The first 16 bits of a packet. A producer writes them last, which hands the packet over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header(pub u16);

impl Header {
    /// The header of a slot that holds no packet.
    pub const INVALID: Self = Self::new(hsa_packet_type_t::HSA_PACKET_TYPE_INVALID);

    const BARRIER: u16 = 1 << hsa_packet_header_t::HSA_PACKET_HEADER_BARRIER.0;

    /// A header with no barrier bit and no fences.
    pub const fn new(packet_type: hsa_packet_type_t) -> Self {
        Self(packet_type.0 as u8 as u16)
    }

    /// Sets the barrier bit: the packet starts only when all earlier ones in its queue are complete.
    pub const fn with_barrier(self) -> Self {
        Self(self.0 | Self::BARRIER)
    }

    /// Sets the scopes of the acquire fence before the packet and the release fence after it.
    pub const fn with_fences(self, acquire: hsa_fence_scope_t, release: hsa_fence_scope_t) -> Self {
        let acquire_at = hsa_packet_header_t::HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE.0;
        let release_at = hsa_packet_header_t::HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE.0;
        let others = self.0 & !(3 << acquire_at | 3 << release_at);
        Self(others | ((acquire.0 & 3) << acquire_at | (release.0 & 3) << release_at) as u16)
    }

    /// The packet's type.
    pub const fn packet_type(self) -> hsa_packet_type_t {
        hsa_packet_type_t(self.0 as u8 as u32)
    }

    /// Whether the barrier bit is set.
    pub const fn has_barrier(self) -> bool {
        self.0 & Self::BARRIER != 0
    }

    /// Whether the slot holds a packet.
    pub const fn is_valid(self) -> bool {
        self.packet_type().0 != Self::INVALID.packet_type().0
    }
}

/// Any packet, as eight little-endian words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Packet(pub [u64; 8]);

/// A packet, read as what its header says that it is.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Body {
    /// A slot that holds no packet.
    Invalid,
    /// Runs a kernel.
    Dispatch(hsa_kernel_dispatch_packet_t),
    /// AMD's packet that waits until one dependency is 0, and then runs a kernel whose grid is given in
    /// clusters of workgroups. GPUs have it from ROCm 10 on. Before that, its format was one of AI engines.
    ExtendedDispatch(hsa_amd_ext_kernel_dispatch_packet_t),
    /// Waits until every dependency is 0.
    BarrierAnd(hsa_barrier_and_packet_t),
    /// Waits until any dependency is 0.
    BarrierOr(hsa_barrier_or_packet_t),
    /// AMD's packet that waits until a masked signal value meets a condition.
    BarrierValue(hsa_amd_barrier_value_packet_t),
    /// Asks an agent to run a built-in function.
    AgentDispatch(hsa_agent_dispatch_packet_t),
    /// A vendor packet of another format, such as an intercept marker. It may have no completion signal.
    Vendor(u8),
    /// A type that the specification does not define.
    Unknown(hsa_packet_type_t),
}

impl Packet {
    /// The header.
    pub const fn header(&self) -> Header {
        Header(self.0[0] as u16)
    }

    /// Replaces the header.
    pub const fn with_header(mut self, header: Header) -> Self {
        self.0[0] = self.0[0] & !0xffff | header.0 as u64;
        self
    }

    /// The 16 bits after the header: a dispatch's number of dimensions, or a vendor packet's format.
    pub const fn setup(&self) -> u16 {
        (self.0[0] >> 16) as u16
    }

    /// Replaces the 16 bits after the header.
    pub const fn with_setup(mut self, setup: u16) -> Self {
        self.0[0] = self.0[0] & !0xffff_0000 | (setup as u64) << 16;
        self
    }

    /// The last word, where every packet with a typed [`Body`] keeps its completion signal.
    pub const fn completion_signal(&self) -> hsa_signal_t {
        hsa_signal_t { handle: self.0[7] }
    }

    /// Replaces the completion signal.
    pub const fn set_completion_signal(&mut self, signal: hsa_signal_t) {
        self.0[7] = signal.handle;
    }

    /// Reads the packet as its type.
    #[inline]
    pub fn body(&self) -> Body {
        const BARRIER_VALUE: u8 = hsa_amd_packet_type_t::HSA_AMD_PACKET_TYPE_BARRIER_VALUE.0 as u8;
        const DISPATCH: u8 = hsa_amd_packet_type_t::HSA_AMD_PACKET_TYPE_EXT_KERNEL_DISPATCH.0 as u8;
        match self.header().packet_type() {
            hsa_packet_type_t::HSA_PACKET_TYPE_INVALID => Body::Invalid,
            hsa_packet_type_t::HSA_PACKET_TYPE_KERNEL_DISPATCH => Body::Dispatch((*self).into()),
            hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_AND => Body::BarrierAnd((*self).into()),
            hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_OR => Body::BarrierOr((*self).into()),
            hsa_packet_type_t::HSA_PACKET_TYPE_AGENT_DISPATCH => Body::AgentDispatch((*self).into()),
            hsa_packet_type_t::HSA_PACKET_TYPE_VENDOR_SPECIFIC => match self.setup() as u8 {
                BARRIER_VALUE => Body::BarrierValue((*self).into()),
                DISPATCH => Body::ExtendedDispatch((*self).into()),
                format => Body::Vendor(format),
            },
            other => Body::Unknown(other),
        }
    }
}

impl hsa_amd_ext_kernel_dispatch_packet_t {
    /// The grid along x, y and z, in work-items: clusters times cluster size times workgroup size.
    pub fn grid_size(&self) -> [u64; 3] {
        let along = |clusters: u32, workgroups: u8, work_items: u16| {
            u64::from(clusters) * u64::from(workgroups) * u64::from(work_items)
        };
        [
            along(self.cluster_count_x, self.cluster_size_x, self.workgroup_size_x),
            along(self.cluster_count_y.into(), self.cluster_size_y, self.workgroup_size_y),
            along(self.cluster_count_z.into(), self.cluster_size_z, self.workgroup_size_z),
        ]
    }

    /// The plain packet that runs the same kernel over the same grid, with the same barrier bit, fences and
    /// completion signal. It has no dependency. `None` if a side of the grid needs more than 32 bits.
    pub fn to_plain(&self) -> Option<hsa_kernel_dispatch_packet_t> {
        let [x, y, z] = self.grid_size().map(|side| u32::try_from(side).ok());
        let plain = hsa_kernel_dispatch_packet_t {
            workgroup_size_x: self.workgroup_size_x,
            workgroup_size_y: self.workgroup_size_y,
            workgroup_size_z: self.workgroup_size_z,
            grid_size_x: x?,
            grid_size_y: y?,
            grid_size_z: z?,
            private_segment_size: self.private_segment_size,
            group_segment_size: self.group_segment_size,
            kernel_object: self.kernel_object,
            kernarg_address: self.kernarg_address,
            completion_signal: self.completion_signal,
            ..Default::default()
        };
        let header = self.header & 0xff00 | Header::new(hsa_packet_type_t::HSA_PACKET_TYPE_KERNEL_DISPATCH).0;
        Some(Packet::from(plain).with_header(Header(header)).with_setup(self.setup.into()).into())
    }
}

macro_rules! packet_conversions {
    ($($typed:ty),*) => {$(
        impl From<$typed> for Packet {
            #[inline]
            fn from(packet: $typed) -> Self {
                // SAFETY: the packet is 64 bytes of integers and pointers, without padding.
                unsafe { transmute::<$typed, Self>(packet) }
            }
        }

        impl From<Packet> for $typed {
            #[inline]
            fn from(packet: Packet) -> Self {
                // SAFETY: any 64 bytes are valid as integers and raw pointers.
                unsafe { transmute::<Packet, Self>(packet) }
            }
        }
    )*};
}

packet_conversions!(
    hsa_kernel_dispatch_packet_t,
    hsa_amd_ext_kernel_dispatch_packet_t,
    hsa_barrier_and_packet_t,
    hsa_barrier_or_packet_t,
    hsa_amd_barrier_value_packet_t,
    hsa_agent_dispatch_packet_t
);
