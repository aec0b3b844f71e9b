//! Who has made an access.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxBuildHasher;

use crate::clock::{Clock, Epoch};

/// A dispatch, as reports name it.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The id of its queue.
    pub queue: u64,
    /// The index of its packet.
    pub index: u64,
    /// Its mangled name.
    pub name: Arc<[u8]>,
    /// The address of its descriptor, from which those of its instructions are counted.
    pub descriptor: u64,
    /// In work-items.
    pub grid: [u32; 3],
    /// A full workgroup's size.
    pub workgroup: [u32; 3],
}

impl Kernel {
    /// How many workgroups there are in each dimension.
    pub(crate) fn workgroups(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.grid[axis].div_ceil(self.workgroup[axis].max(1)).max(1))
    }
}

/// What accesses memory.
#[derive(Clone, Debug)]
pub enum Activity {
    /// A kernel.
    Kernel(Kernel),
    /// The async copy with this id.
    Copy(u64),
    /// The program itself.
    Host,
    /// The point in a stream from which these bytes of a pool are the program's.
    Allocate(Range<u64>),
    /// The point at which they cease to be.
    Free(Range<u64>),
}

/// An activity, and the program's calls that led to it.
#[derive(Clone, Debug)]
pub struct Origin {
    /// What it is.
    pub activity: Activity,
    /// Addresses of the host's code, innermost first.
    pub stack: Vec<usize>,
}

/// An activity that has begun. It lasts as long as the shadow remembers one of its accesses.
#[derive(Debug)]
pub struct Work {
    /// What it is.
    pub origin: Origin,
    pub(crate) epoch: Epoch,
    /// Equal for work from the same place in the program.
    pub(crate) place: u64,
    /// It includes the work itself, and grows when a kernel reads another's flag.
    clock: Mutex<Clock>,
}

impl Work {
    pub(crate) fn new(origin: Origin, epoch: Epoch, clock: Clock) -> Arc<Self> {
        Arc::new(Self { place: FxBuildHasher.hash_one(&origin.stack), origin, epoch, clock: clock.into() })
    }

    pub(crate) fn clock(&self) -> MutexGuard<'_, Clock> {
        self.clock.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Its dispatch, if it is one.
    pub fn kernel(&self) -> Option<&Kernel> {
        if let Activity::Kernel(kernel) = &self.origin.activity { Some(kernel) } else { None }
    }

    /// The address of a kernel's instruction, from its distance to the descriptor.
    pub(crate) fn address_of(&self, pc: i32) -> Option<u64> {
        self.kernel().map(|kernel| kernel.descriptor.wrapping_add_signed(pc.into()))
    }

    /// Whether it is the program itself.
    pub fn is_host(&self) -> bool {
        matches!(self.origin.activity, Activity::Host)
    }
}
