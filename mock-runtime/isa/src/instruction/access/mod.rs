//! Vector memory: moving each lane's data, once an encoding has worked out the addresses.
//!
//! This module does it lane by lane, which serves every case. [`whole`] is tried first.

mod atomic;
pub(super) mod buffer;
pub(super) mod flat;
pub(super) mod lds;
mod transfers;
mod whole;

pub(crate) use buffer::SCRATCH_BUFFER;

use self::atomic::Atomic;
use self::whole::{Addressing, Encoding};
use crate::execute::memory::{Hint, Place};
use crate::execute::wave::{LANES, LDS_APERTURE, SCRATCH_APERTURE, VectorFile, Vgpr, Wave, join, lanes_of};
use crate::execute::{Access, Cause, Context, Stop};

type Addresses = [u64; LANES];

/// What an address means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Space {
    Global,
    Lds,
    Scratch,
    /// One of the other three, by its high half.
    Flat,
}

/// The bits of a register that fewer than four bytes go to or come from.
#[derive(Clone, Copy, Debug)]
enum Part {
    Whole,
    Low,
    High,
}

#[derive(Clone, Copy, Debug)]
enum Narrow {
    U8,
    I8,
    U16,
    I16,
}

#[derive(Clone, Copy)]
enum Transfer {
    /// Of this many words.
    Load(u32),
    Store(u32),
    LoadNarrow(Narrow, Part),
    StoreNarrow(Narrow, Part),
    Atomic(Atomic),
}

impl Transfer {
    fn bytes(self) -> u32 {
        match self {
            Self::Load(words) | Self::Store(words) | Self::Atomic(Atomic { words, .. }) => 4 * words,
            Self::LoadNarrow(narrow, _) | Self::StoreNarrow(narrow, _) => match narrow {
                Narrow::U8 | Narrow::I8 => 1,
                Narrow::U16 | Narrow::I16 => 2,
            },
        }
    }

    fn access(self) -> Access {
        match self {
            Self::Load(_) | Self::LoadNarrow(..) => Access::Read,
            Self::Store(_) | Self::StoreNarrow(..) => Access::Write,
            Self::Atomic(_) => Access::Atomic,
        }
    }
}

/// A transfer and its registers.
struct Movement {
    transfer: Transfer,
    bytes: u32,
    access: Access,
    hint: Hint,
    data: Vgpr,
    /// An atomic operation's second operand.
    other: Vgpr,
    destination: Vgpr,
    /// Whether a load goes past the caches, or an atomic operation gives the old value.
    is_fresh: bool,
}

impl Movement {
    fn new(transfer: Transfer, [data, other]: [Vgpr; 2], destination: Vgpr, is_fresh: bool) -> Self {
        let (bytes, access, hint) = (transfer.bytes(), transfer.access(), Hint::default());
        Self { transfer, bytes, access, hint, data, other, destination, is_fresh }
    }

    /// As the flat and buffer encodings have it: a second operand follows the first.
    fn adjacent(transfer: Transfer, data: Vgpr, destination: Vgpr, is_fresh: bool) -> Self {
        Self::new(transfer, [data, data.after(transfer.bytes() / 4)], destination, is_fresh)
    }

    fn execute_by_lane(
        &self,
        (space, addresses, lanes): (Space, &Addresses, u64),
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Result<(), Box<Stop>> {
        let (vectors, mut has_changed) = (&mut wave.vectors, false);
        let mut visit = Visit { space, addresses, lanes, movement: self, scratch: &mut wave.scratch };
        let is_shared = visit.each(context, |lane, place| {
            match self.transfer {
                Transfer::Load(words) => self.load(words, lane, place, vectors),
                Transfer::Store(words) => self.store(words, lane, place, vectors),
                Transfer::LoadNarrow(narrow, part) => self.load_narrow(narrow, part, lane, place, vectors),
                Transfer::StoreNarrow(narrow, part) => self.store_narrow(narrow, part, lane, place, vectors),
                Transfer::Atomic(atomic) => has_changed |= self.update(atomic, lane, place, vectors)?,
            }
            Some(())
        })?;
        if is_shared {
            self.note(has_changed, wave);
        }
        Ok(())
    }

    /// Notes an access to memory that other wavefronts can see. A store always counts as a change.
    #[inline(always)]
    fn note(&self, has_changed: bool, wave: &mut Wave) {
        if has_changed || self.access == Access::Write {
            wave.note_write();
        } else if self.is_fresh {
            wave.note_poll();
        }
    }

    #[inline(always)]
    fn load(&self, words: u32, lane: usize, place: Place<'_>, vectors: &mut VectorFile) {
        (0..words).for_each(|index| vectors.get_mut(self.destination.after(index))[lane] = place.word(index));
    }

    #[inline(always)]
    fn store(&self, words: u32, lane: usize, place: Place<'_>, vectors: &VectorFile) {
        for index in 0..words {
            place.write(4 * index, vectors.get(self.data.after(index))[lane].to_le_bytes());
        }
    }

    #[inline(always)]
    fn load_narrow(
        &self,
        narrow: Narrow,
        part: Part,
        lane: usize,
        place: Place<'_>,
        vectors: &mut VectorFile,
    ) {
        part.put(&mut vectors.get_mut(self.destination)[lane], narrow.read(&place));
    }

    #[inline(always)]
    fn store_narrow(&self, narrow: Narrow, part: Part, lane: usize, place: Place<'_>, vectors: &VectorFile) {
        narrow.write(&place, part.get(vectors.get(self.data)[lane]));
    }

    /// Tells whether memory changed, or gives `None` if the place is misaligned.
    fn update(
        &self,
        atomic: Atomic,
        lane: usize,
        place: Place<'_>,
        vectors: &mut VectorFile,
    ) -> Option<bool> {
        let used = u64::MAX >> (64 - 32 * atomic.words);
        let [data, other] = [self.data, self.other]
            .map(|at| join(vectors.get(at)[lane], vectors.get(at.after(1))[lane]) & used);
        let change = |old| (atomic.combine)(old, data, other) & used;
        let old = place.update(change)?;
        for index in (0..atomic.words).filter(|_| self.is_fresh) {
            vectors.get_mut(self.destination.after(index))[lane] = (old >> (32 * index)) as u32;
        }
        Some(change(old) != old)
    }

    /// Gives lanes what a load of zeros would.
    fn zero(&self, lanes: u64, wave: &mut Wave) {
        let (words, part) = match self.transfer {
            Transfer::Load(words) => (words, Part::Whole),
            Transfer::Atomic(Atomic { words, .. }) if self.is_fresh => (words, Part::Whole),
            Transfer::LoadNarrow(_, part) => (1, part),
            _ => return,
        };
        for index in 0..words {
            lanes_of(lanes)
                .for_each(|lane| part.put(&mut wave.vector_mut(self.destination.after(index))[lane], 0));
        }
    }
}

/// The places that one instruction touches.
struct Visit<'a> {
    space: Space,
    addresses: &'a Addresses,
    lanes: u64,
    movement: &'a Movement,
    scratch: &'a mut [u8],
}

impl Visit<'_> {
    /// Hands each lane its place, lowest lane first, and tells whether other wavefronts can see any of them.
    /// `act` gives `None` for a misaligned place.
    #[inline(always)]
    fn each(
        &mut self,
        context: &mut Context<'_, '_>,
        mut act: impl FnMut(usize, Place<'_>) -> Option<()>,
    ) -> Result<bool, Box<Stop>> {
        let (bytes, access, mut is_shared) = (self.movement.bytes, self.movement.access, false);
        for lane in lanes_of(self.lanes) {
            let address = self.addresses[lane];
            let (space, offset) = (self.space.of(address), address as u32);
            let place = match space {
                Space::Lds => {
                    let size = context.lds.len() as u32;
                    Place::within(context.lds, offset, bytes).ok_or(Cause::Lds {
                        offset,
                        bytes,
                        access,
                        size,
                    })
                }
                Space::Scratch => {
                    let size = self.scratch.len() / LANES;
                    Place::within(&mut self.scratch[lane * size..][..size], offset, bytes)
                        .ok_or(Cause::Scratch { offset, bytes, access, size: size as u32 })
                }
                _ => context.global.place(address, bytes, access, &self.movement.hint),
            };
            let place = place.map_err(|cause| Stop::in_lane(lane, cause))?;
            let address =
                if matches!(self.space, Space::Lds | Space::Scratch) { offset.into() } else { address };
            act(lane, place).ok_or_else(|| Stop::in_lane(lane, Cause::Misaligned { address, bytes }))?;
            is_shared |= space != Space::Scratch;
        }
        Ok(is_shared)
    }
}

impl Space {
    #[inline(always)]
    fn of(self, address: u64) -> Self {
        match (self, (address >> 32) as u32) {
            (Self::Flat, LDS_APERTURE) => Self::Lds,
            (Self::Flat, SCRATCH_APERTURE) => Self::Scratch,
            _ => self,
        }
    }
}

impl Narrow {
    fn read(self, place: &Place<'_>) -> u32 {
        match self {
            Self::U8 => u8::from_le_bytes(place.read(0)).into(),
            Self::I8 => i8::from_le_bytes(place.read(0)) as u32,
            Self::U16 => u16::from_le_bytes(place.read(0)).into(),
            Self::I16 => i16::from_le_bytes(place.read(0)) as u32,
        }
    }

    fn write(self, place: &Place<'_>, value: u32) {
        match self {
            Self::U8 | Self::I8 => place.write(0, [value as u8]),
            Self::U16 | Self::I16 => place.write(0, (value as u16).to_le_bytes()),
        }
    }
}

impl Part {
    fn get(self, register: u32) -> u32 {
        if let Self::High = self { register >> 16 } else { register }
    }

    fn put(self, register: &mut u32, value: u32) {
        *register = match self {
            Self::Whole => value,
            Self::Low => *register & 0xffff_0000 | value & 0xffff,
            Self::High => *register & 0xffff | value << 16,
        };
    }
}

/// The data register in a field, which is an accumulation register if the instruction's bit says so.
fn data_register(words: super::Words, first: u32, accumulation_bit: u32) -> Vgpr {
    let register = Vgpr::new(words.field(first, 8));
    if words.flag(accumulation_bit) { register.accumulator() } else { register }
}
