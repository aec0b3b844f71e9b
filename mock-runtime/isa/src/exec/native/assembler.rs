//! Encodes the few x86-64 instructions that translated code needs.

/// A general register, by its number in the encoding.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Gpr(pub(super) u8);

pub(super) const RAX: Gpr = Gpr(0);
pub(super) const RCX: Gpr = Gpr(1);
pub(super) const RDX: Gpr = Gpr(2);
pub(super) const RSI: Gpr = Gpr(6);
pub(super) const RDI: Gpr = Gpr(7);
pub(super) const R8: Gpr = Gpr(8);
pub(super) const R9: Gpr = Gpr(9);
pub(super) const R10: Gpr = Gpr(10);
pub(super) const R11: Gpr = Gpr(11);

/// The operand of an instruction that may be in memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// A general, vector or mask register, whichever the instruction takes.
    Register(u8),
    Memory(Gpr, i32),
    /// A word in memory, which every lane gets.
    Broadcast(Gpr, i32),
    /// A word that every lane gets. It lies before the code.
    Constant(u32),
}

impl Place {
    /// The first word of the memory that this is, for every lane.
    pub(super) fn broadcast(self) -> Self {
        if let Self::Memory(base, offset) = self { Self::Broadcast(base, offset) } else { self }
    }
}

impl From<Gpr> for Place {
    fn from(register: Gpr) -> Self {
        Self::Register(register.0)
    }
}

/// The size of general registers' operands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Size {
    Word,
    Pair,
}

/// An opcode for a general register and a [`Place`]. One of two bytes has 0x0f in its high one.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Integer(u16);

impl Integer {
    pub(super) const ADD: Self = Self(0x03);
    pub(super) const OR: Self = Self(0x0b);
    pub(super) const ADD_WITH_CARRY: Self = Self(0x13);
    pub(super) const SUBTRACT_WITH_BORROW: Self = Self(0x1b);
    pub(super) const AND: Self = Self(0x23);
    pub(super) const SUBTRACT: Self = Self(0x2b);
    pub(super) const XOR: Self = Self(0x33);
    pub(super) const COMPARE: Self = Self(0x3b);
    pub(super) const TEST: Self = Self(0x85);
    pub(super) const ADD_TO_PLACE: Self = Self(0x01);
    pub(super) const STORE: Self = Self(0x89);
    pub(super) const LOAD: Self = Self(0x8b);
    pub(super) const LOAD_BYTE: Self = Self(0x0fb6);
    pub(super) const MULTIPLY: Self = Self(0x0faf);
    /// The number of the highest bit that is set.
    pub(super) const HIGHEST_BIT: Self = Self(0x0fbd);

    pub(super) const fn load_if(flags: Flags) -> Self {
        Self(0x0f40 | flags as u16)
    }
}

/// An opcode for a [`Place`] alone, with the number that stands where a register's would.
#[derive(Clone, Copy)]
pub(super) struct Unary(u16, u8);

impl Unary {
    pub(super) const NOT: Self = Self(0xf7, 2);
    /// These three shift by CL.
    pub(super) const SHIFT_LEFT: Self = Self(0xd3, 4);
    pub(super) const SHIFT_RIGHT: Self = Self(0xd3, 5);
    pub(super) const SHIFT_RIGHT_SIGNED: Self = Self(0xd3, 7);
    pub(super) const CALL: Self = Self(0xff, 2);
    pub(super) const JUMP: Self = Self(0xff, 4);
    pub(super) const PREFETCH: Self = Self(0x0f18, 1);

    pub(super) const fn set_if(flags: Flags) -> Self {
        Self(0x0f90 | flags as u16, 0)
    }
}

/// An opcode for a byte in memory and an immediate one.
#[derive(Clone, Copy)]
pub(super) struct OnByte(Unary);

impl OnByte {
    pub(super) const STORE: Self = Self(Unary(0xc6, 0));
    pub(super) const COMPARE: Self = Self(Unary(0x80, 7));
    pub(super) const TEST: Self = Self(Unary(0xf6, 0));
}

/// A condition on the flags. `Below` is also the carry.
#[derive(Clone, Copy)]
pub(super) enum Flags {
    Overflow = 0,
    Below = 2,
    AboveOrEqual = 3,
    Equal = 4,
    NotEqual = 5,
    BelowOrEqual = 6,
    Above = 7,
    Less = 12,
    GreaterOrEqual = 13,
    LessOrEqual = 14,
    Greater = 15,
}

/// An opcode of AVX-512, in the notation of Intel's manual.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Wide {
    /// 0 for none, then 66, F3 and F2.
    prefix: u8,
    /// 1 for 0F, then 0F38 and 0F3A.
    map: u8,
    opcode: u8,
    w: bool,
    /// 0 for 128 bits, then 256 and 512. If it `rounds`, it has 512, and this is 1 for down or 2 for up.
    length: u8,
    rounds: bool,
    immediate: Option<u8>,
}

impl Wide {
    pub(super) const LOAD: Self = Self::new(2, 1, 0x6f);
    pub(super) const STORE: Self = Self::new(2, 1, 0x7f);
    pub(super) const BROADCAST: Self = Self::new(1, 2, 0x58);
    /// The first lane goes to the general register that is the [`Place`].
    pub(super) const FIRST_LANE: Self = Self { length: 0, ..Self::new(1, 1, 0x7e) };
    pub(super) const BLEND: Self = Self::new(1, 2, 0x64);
    pub(super) const ADD: Self = Self::new(1, 1, 0xfe);
    pub(super) const SUBTRACT: Self = Self::new(1, 1, 0xfa);
    pub(super) const MULTIPLY: Self = Self::new(1, 2, 0x40);
    /// Multiplies the even lanes, each into a pair of lanes.
    pub(super) const MULTIPLY_EVEN: Self = Self { w: true, ..Self::new(1, 1, 0xf4) };
    pub(super) const AND: Self = Self::new(1, 1, 0xdb);
    pub(super) const OR: Self = Self::new(1, 1, 0xeb);
    pub(super) const XOR: Self = Self::new(1, 1, 0xef);
    /// These two give 0 for a count of 32 or more.
    pub(super) const SHIFT_LEFT: Self = Self::new(1, 2, 0x47);
    pub(super) const SHIFT_RIGHT: Self = Self::new(1, 2, 0x45);
    pub(super) const SHIFT_RIGHT_SIGNED: Self = Self::new(1, 2, 0x46);
    pub(super) const MIN_SIGNED: Self = Self::new(1, 2, 0x39);
    pub(super) const MIN: Self = Self::new(1, 2, 0x3b);
    pub(super) const MAX_SIGNED: Self = Self::new(1, 2, 0x3d);
    pub(super) const MAX: Self = Self::new(1, 2, 0x3f);
    pub(super) const FLOAT_ADD: Self = Self::new(0, 1, 0x58);
    pub(super) const FLOAT_MULTIPLY: Self = Self::new(0, 1, 0x59);
    pub(super) const FLOAT_SUBTRACT: Self = Self::new(0, 1, 0x5c);
    /// These two are `vrangeps`, in which -0 is below +0, and a quiet NaN loses to a number.
    pub(super) const FLOAT_MIN: Self = Self::new(1, 3, 0x50).with(4);
    pub(super) const FLOAT_MAX: Self = Self::new(1, 3, 0x50).with(5);
    /// Adds the product of the two sources to the destination.
    pub(super) const FUSED: Self = Self::new(1, 2, 0xb8);
    pub(super) const FUSED_DOWN: Self = Self { rounds: true, length: 1, ..Self::FUSED };
    pub(super) const FUSED_UP: Self = Self { rounds: true, length: 2, ..Self::FUSED };
    pub(super) const FLOAT_DIVIDE: Self = Self::new(0, 1, 0x5e);
    /// These two put 16 bits of each lane side by side, in the register that is the [`Place`].
    pub(super) const PACK_LOW_HALVES: Self = Self::new(2, 2, 0x33);
    pub(super) const PACK_AS_HALVES: Self = Self::new(1, 3, 0x1d).with(0);
    /// These two take such bits back to their lanes.
    pub(super) const UNPACK: Self = Self::new(1, 2, 0x33);
    pub(super) const UNPACK_AS_SINGLES: Self = Self::new(1, 2, 0x13);
    pub(super) const FLOAT_OF_SIGNED: Self = Self::new(0, 1, 0x5b);
    pub(super) const FLOAT_OF_UNSIGNED: Self = Self::new(3, 1, 0x7a);
    /// These write a mask register.
    pub(super) const SIGNS: Self = Self::new(2, 2, 0x39);
    pub(super) const SHARES_A_BIT: Self = Self::new(1, 2, 0x27);
    /// These need an immediate.
    pub(super) const COMPARE: Self = Self::new(1, 3, 0x1e);
    pub(super) const COMPARE_SIGNED: Self = Self::new(1, 3, 0x1f);
    pub(super) const COMPARE_FLOATS: Self = Self::new(0, 1, 0xc2);
    pub(super) const ROUND: Self = Self::new(1, 3, 0x08);
    pub(super) const TRUTH_TABLE: Self = Self::new(1, 3, 0x25);
    pub(super) const SHUFFLE: Self = Self::new(1, 1, 0x70);
    pub(super) const SHUFFLE_TWO: Self = Self::new(0, 1, 0xc6);

    const fn new(prefix: u8, map: u8, opcode: u8) -> Self {
        Self { prefix, map, opcode, w: false, length: 2, rounds: false, immediate: None }
    }

    pub(super) const fn with(self, immediate: u8) -> Self {
        Self { immediate: Some(immediate), ..self }
    }

    /// Whether its [`Place`] must be a register.
    pub(super) fn needs_register(self) -> bool {
        self.w || self.rounds
    }
}

/// An opcode for mask registers.
#[derive(Clone, Copy)]
pub(super) struct OnMasks(Wide);

impl OnMasks {
    pub(super) const LOAD_16: Self = Self(Wide { length: 0, ..Wide::new(0, 1, 0x90) });
    pub(super) const TO_GENERAL: Self = Self(Wide { length: 0, w: true, ..Wide::new(3, 1, 0x93) });
    /// These two put the first source above the second.
    pub(super) const JOIN_16: Self = Self(Wide { length: 1, ..Wide::new(0, 1, 0x4b) });
    pub(super) const JOIN_32: Self = Self(Wide { length: 1, w: true, ..Wide::new(0, 1, 0x4b) });
    /// Gives `Equal` if neither has a bit.
    pub(super) const TEST_16: Self = Self(Wide { length: 0, ..Wide::new(0, 1, 0x98) });
}

/// A jump whose target is not yet known. It holds the offset of its end.
#[must_use]
pub(super) struct Jump(usize);

#[derive(Default)]
pub(super) struct Assembler {
    code: Vec<u8>,
    /// The first lies just before the code, and each other one before that.
    constants: Vec<u32>,
}

impl Assembler {
    /// The constants and the code, and where the code starts.
    pub(super) fn finish(self) -> (Vec<u8>, usize) {
        let mut bytes = Vec::new();
        self.constants.iter().rev().for_each(|word| bytes.extend_from_slice(&word.to_le_bytes()));
        bytes.extend_from_slice(&self.code);
        (bytes, 4 * self.constants.len())
    }

    pub(super) fn position(&self) -> usize {
        self.code.len()
    }

    #[inline(never)]
    fn bytes(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    #[inline(never)]
    pub(super) fn integer(&mut self, Integer(opcode): Integer, size: Size, Gpr(register): Gpr, place: Place) {
        let prefix = u8::from(size == Size::Pair) << 3 | register >> 3 << 2 | extension(place);
        if prefix != 0 {
            self.bytes(&[0x40 | prefix]);
        }
        self.bytes(&opcode.to_be_bytes()[usize::from(opcode < 0x100)..]);
        self.operands(register, place, 1, None);
    }

    pub(super) fn unary(&mut self, Unary(opcode, number): Unary, size: Size, place: Place) {
        self.integer(Integer(opcode), size, Gpr(number), place);
    }

    #[inline(never)]
    pub(super) fn on_byte(&mut self, OnByte(opcode): OnByte, place: Place, value: u8) {
        self.unary(opcode, Size::Word, place);
        self.bytes(&[value]);
    }

    /// `opcode` is one from `ADD` to `COMPARE`.
    #[inline(never)]
    pub(super) fn immediate(&mut self, Integer(opcode): Integer, size: Size, place: Place, value: i32) {
        let is_short = i8::try_from(value).is_ok();
        self.unary(Unary(if is_short { 0x83 } else { 0x81 }, opcode as u8 >> 3), size, place);
        self.bytes(&value.to_le_bytes()[..if is_short { 1 } else { 4 }]);
    }

    #[inline(never)]
    pub(super) fn store(&mut self, size: Size, place: Place, value: i32) {
        self.unary(Unary(0xc7, 0), size, place);
        self.bytes(&value.to_le_bytes());
    }

    /// `opcode` is one of the shifts, which then takes `count` in place of CL.
    #[inline(never)]
    pub(super) fn shift(&mut self, Unary(_, number): Unary, register: Gpr, count: u8) {
        if count != 0 {
            self.unary(Unary(0xc1, number), Size::Pair, register.into());
            self.bytes(&[count]);
        }
    }

    /// It leaves the flags alone. `register` is one of the first eight.
    #[inline(never)]
    pub(super) fn set(&mut self, Gpr(register): Gpr, value: u64) {
        let is_pair = value > u32::MAX.into();
        self.bytes(&[0x48, 0xb8 | register][usize::from(!is_pair)..]);
        self.bytes(&value.to_le_bytes()[..if is_pair { 8 } else { 4 }]);
    }

    /// Only the lanes in the mask register `mask` are written, or all if that is 0. An opcode with one source takes 0 for `first`.
    #[inline(never)]
    pub(super) fn wide(&mut self, opcode: Wide, mask: u8, destination: u8, first: u8, second: Place) {
        let is_one_word = matches!(second, Place::Broadcast(..) | Place::Constant(_));
        let top_of_second = matches!(second, Place::Register(16..));
        let inverted = (destination >> 3 & 1) << 7
            | u8::from(top_of_second) << 6
            | extension(second) << 5
            | destination >> 4 << 4;
        let broadcasts = u8::from(opcode.rounds || (is_one_word && opcode != Wide::BROADCAST));
        self.bytes(&[
            0x62,
            !inverted & 0xf0 | opcode.map,
            u8::from(opcode.w) << 7 | (!first & 15) << 3 | 4 | opcode.prefix,
            opcode.length << 5 | broadcasts << 4 | u8::from(first < 16) << 3 | mask,
            opcode.opcode,
        ]);
        self.operands(destination, second, if is_one_word { 4 } else { 64 }, opcode.immediate);
    }

    #[inline(never)]
    pub(super) fn on_masks(&mut self, OnMasks(opcode): OnMasks, destination: u8, first: u8, second: Place) {
        let last = u8::from(opcode.w) << 7 | (!first & 15) << 3 | opcode.length << 2 | opcode.prefix;
        self.bytes(&[0xc4, 0xe0 ^ extension(second) << 5 | opcode.map, last, opcode.opcode]);
        self.operands(destination, second, 1, None);
    }

    /// The bytes after the opcode. A short displacement counts in `unit`s.
    #[inline(never)]
    fn operands(&mut self, register: u8, place: Place, unit: i32, immediate: Option<u8>) {
        let register = (register & 7) << 3;
        match place {
            Place::Register(other) => self.bytes(&[0xc0 | register | other & 7]),
            Place::Memory(Gpr(base), offset) | Place::Broadcast(Gpr(base), offset) => {
                let short = i8::try_from(offset / unit).ok().filter(|_| offset % unit == 0);
                let form = if short.is_some() { 0x40 } else { 0x80 };
                // The number of RSP and R12 means that another byte has the base.
                self.bytes(&[form | register | base & 7, 0x24][..1 + usize::from(base & 7 == 4)]);
                match short {
                    Some(short) => self.bytes(&short.to_le_bytes()),
                    None => self.bytes(&offset.to_le_bytes()),
                }
            }
            Place::Constant(word) => {
                let index = self.constants.iter().position(|&known| known == word).unwrap_or_else(|| {
                    self.constants.push(word);
                    self.constants.len() - 1
                });
                let end = self.code.len() + 5 + usize::from(immediate.is_some());
                self.bytes(&[register | 5]);
                self.bytes(&(-((end + 4 * (index + 1)) as i32)).to_le_bytes());
            }
        }
        self.bytes(immediate.as_slice());
    }

    /// Jumps if the flags are so, or always.
    #[inline(never)]
    pub(super) fn jump(&mut self, flags: Option<Flags>) -> Jump {
        match flags {
            Some(flags) => self.bytes(&[0x0f, 0x80 | flags as u8, 0, 0, 0, 0]),
            None => self.bytes(&[0xe9, 0, 0, 0, 0]),
        }
        Jump(self.code.len())
    }

    #[inline(never)]
    pub(super) fn aim(&mut self, Jump(end): Jump, target: usize) {
        self.code[end - 4..end].copy_from_slice(&(target as i32 - end as i32).to_le_bytes());
    }

    /// Lets a jump lead to the next instruction.
    pub(super) fn land(&mut self, jump: Jump) {
        self.aim(jump, self.code.len());
    }

    #[inline(never)]
    pub(super) fn land_all(&mut self, mut jumps: Vec<Jump>) {
        while let Some(jump) = jumps.pop() {
            self.land(jump);
        }
    }

    /// `vzeroupper`, without which code for SSE is slow after the first 16 vector registers have been used.
    pub(super) fn clear_upper_halves(&mut self) {
        self.bytes(&[0xc5, 0xf8, 0x77]);
    }

    pub(super) fn leave(&mut self) {
        self.bytes(&[0xc3]);
    }
}

/// The fourth bit of the number of a place's register.
fn extension(place: Place) -> u8 {
    match place {
        Place::Register(number) | Place::Memory(Gpr(number), _) | Place::Broadcast(Gpr(number), _) => {
            number >> 3 & 1
        }
        Place::Constant(_) => 0,
    }
}
