//! The address ranges that a program has reserved, to map memory into them later.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::host_memory::{AddressRange, HostAccess};
use crate::object::{Object, ObjectKind};

#[derive(Debug)]
pub struct Reservation {
    pub addresses: Range<usize>,
    /// What the host may do where nothing is mapped. A range that the driver is not told of is ordinary host memory.
    pub access: HostAccess,
    pub(super) range: Box<dyn AddressRange>,
}

impl Reservation {
    pub(crate) fn object(&self) -> Object {
        ObjectKind::Reservation.object(self.addresses.start as u64)
    }
}

/// By their first addresses. They do not overlap.
#[derive(Debug, Default)]
pub struct Reservations(pub(super) BTreeMap<usize, Reservation>);

impl Reservations {
    /// The one that holds all of these bytes.
    pub fn holding(&self, address: usize, size: usize) -> Option<&Reservation> {
        let (_, reservation) = self.0.range(..=address).next_back()?;
        (address.checked_add(size)? <= reservation.addresses.end).then_some(reservation)
    }
}
