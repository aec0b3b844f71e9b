//! Vector memory: moving each lane's data, once an encoding has worked out the addresses.

mod atomic;
pub(super) mod buffer;
pub(super) mod flat;
pub(super) mod lds;
mod transfers;

pub(crate) use buffer::SCRATCH_BUFFER;

use self::atomic::Atomic;
use crate::execute::memory::Place;
use crate::execute::wave::{LANES, LDS_APERTURE, SCRATCH_APERTURE, Vgpr, Wave, join, lanes_of};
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
#[derive(Clone, Copy)]
struct Movement {
    transfer: Transfer,
    data: Vgpr,
    /// An atomic operation's second operand.
    other: Vgpr,
    destination: Vgpr,
    /// Whether a load goes past the caches, or an atomic operation gives the old value.
    is_fresh: bool,
}

impl Movement {
    /// As the flat and buffer encodings have it: a second operand follows the first.
    fn adjacent(transfer: Transfer, data: Vgpr, destination: Vgpr, is_fresh: bool) -> Self {
        Self { transfer, data, other: data.after(transfer.bytes() / 4), destination, is_fresh }
    }

    fn execute(
        &self,
        (space, addresses, lanes): (Space, &Addresses, u64),
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Result<(), Box<Stop>> {
        // The registers and the scratch memory are borrowed at once.
        let mut scratch = std::mem::take(&mut wave.scratch);
        let access = self.transfer.access();
        let mut visit =
            Visit { space, addresses, lanes, bytes: self.transfer.bytes(), access, scratch: &mut scratch };
        let result = self.transfer(&mut visit, wave, context);
        wave.scratch = scratch;
        result
    }

    fn transfer(
        &self,
        visit: &mut Visit<'_>,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Result<(), Box<Stop>> {
        let mut has_changed = visit.access == Access::Write;
        let is_shared = match self.transfer {
            Transfer::Load(1) => visit.each(context, |lane, place| self.load(1, lane, place, wave)),
            Transfer::Load(words) => visit.each(context, |lane, place| self.load(words, lane, place, wave)),
            Transfer::Store(1) => visit.each(context, |lane, place| self.store(1, lane, place, wave)),
            Transfer::Store(words) => visit.each(context, |lane, place| self.store(words, lane, place, wave)),
            Transfer::LoadNarrow(narrow, part) => visit.each(context, |lane, place| {
                part.put(&mut wave.vector_mut(self.destination)[lane], narrow.read(&place));
                Some(())
            }),
            Transfer::StoreNarrow(narrow, part) => visit.each(context, |lane, place| {
                narrow.write(&place, part.get(wave.vector(self.data)[lane]));
                Some(())
            }),
            Transfer::Atomic(atomic) => visit.each(context, |lane, place| {
                has_changed |= self.update(atomic, lane, place, wave)?;
                Some(())
            }),
        }?;
        if is_shared && has_changed {
            wave.activity.note_write();
        } else if is_shared && self.is_fresh {
            wave.activity.polls += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn load(&self, words: u32, lane: usize, place: Place<'_>, wave: &mut Wave) -> Option<()> {
        (0..words).for_each(|index| wave.vector_mut(self.destination.after(index))[lane] = place.word(index));
        Some(())
    }

    #[inline(always)]
    fn store(&self, words: u32, lane: usize, place: Place<'_>, wave: &Wave) -> Option<()> {
        for index in 0..words {
            place.write(4 * index, wave.vector(self.data.after(index))[lane].to_le_bytes());
        }
        Some(())
    }

    /// Tells whether memory changed, or gives `None` if the place is misaligned.
    fn update(&self, atomic: Atomic, lane: usize, place: Place<'_>, wave: &mut Wave) -> Option<bool> {
        let used = u64::MAX >> (64 - 32 * atomic.words);
        let [data, other] = [self.data, self.other]
            .map(|at| join(wave.vector(at)[lane], wave.vector(at.after(1))[lane]) & used);
        let change = |old| (atomic.combine)(old, data, other) & used;
        let old = place.update(change)?;
        for index in (0..atomic.words).filter(|_| self.is_fresh) {
            wave.vector_mut(self.destination.after(index))[lane] = (old >> (32 * index)) as u32;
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
    bytes: u32,
    access: Access,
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
        let (bytes, access, mut is_shared) = (self.bytes, self.access, false);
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
                _ => context.global.place(address, bytes, access),
            };
            let place = place.map_err(|cause| Stop::in_lane(lane, cause))?;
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
