//! Digests of work, by which the ground truth tells whether what ran is what was submitted.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use hsalab_abi::Release;
use hsalab_abi::aql::{Body, Packet};
use hsalab_formats::truth::Digest;

use super::fields::{awaited, grid, workgroup};

pub(crate) fn of(value: impl Hash) -> Digest {
    Digest(BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
}

/// Leaves out what tools rightly change: the completion signal, the header's bits, and reserved fields.
pub(crate) fn of_packet(packet: &Packet, release: Release) -> Digest {
    let (kind, body) = (packet.header().packet_type().0, packet.body());
    match body {
        Body::Dispatch(dispatch) => of((
            kind,
            packet.setup(),
            [grid(&dispatch), workgroup(&dispatch)],
            [dispatch.private_segment_size, dispatch.group_segment_size],
            [dispatch.kernel_object, dispatch.kernarg_address.addr() as u64],
        )),
        // All of the first word but its header.
        Body::ExtendedDispatch(_) => of((kind, packet.0[0] >> 16, &packet.0[1..7])),
        Body::BarrierAnd(_) | Body::BarrierOr(_) => {
            let mut signals = Vec::from_iter(awaited(packet, release).map(|(signal, _)| signal.handle));
            signals.sort_unstable();
            of((kind, signals))
        }
        Body::BarrierValue(barrier) => {
            of((kind, barrier.signal.handle, barrier.cond, barrier.value, barrier.mask))
        }
        _ => of((kind, packet.setup(), &packet.0[1..7])),
    }
}
