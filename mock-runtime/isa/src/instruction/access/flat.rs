//! The addresses of flat, global and scratch instructions.

use super::{Movement, Space, Transfer, data_register, transfers};
use crate::execute::wave::{LANES, Vgpr, Wave, join};
use crate::execute::{Context, Stop};
use crate::instruction::{self, Generation, Instruction, Undecodable, Words};

const NO_SCALAR: u32 = 0x7f;

/// Atomic additions in single and half precision, which gfx90a has for global addresses alone.
const SHORT_REAL_ADDS: [u16; 2] = [77, 78];

pub(in crate::instruction) struct Operation {
    movement: Movement,
    space: Space,
    vector: Option<Vgpr>,
    scalar: Option<u8>,
    offset: i32,
}

pub(in crate::instruction) fn decode(words: Words) -> Result<Instruction, Undecodable> {
    let (space, encoding, table) = match words.field(14, 2) {
        0 => (Space::Flat, "FLAT", transfers::FLAT),
        1 => (Space::Scratch, "SCRATCH", transfers::SCRATCH),
        2 => (Space::Global, "GLOBAL", transfers::GLOBAL),
        _ => return Err("an instruction of no known segment".into()),
    };
    let row = words.find(encoding, &[table], words.field(18, 7))?;
    let is_atomic = matches!(row.does, Transfer::Atomic(_));
    if is_atomic && space == Space::Scratch {
        return Err("an atomic scratch instruction".into());
    }
    if (space, words.generation) == (Space::Flat, Generation::Gfx90a) && SHORT_REAL_ADDS.contains(&row.opcode)
    {
        return Err(format!("gfx942's {}", row.name));
    }
    let scalar = Some(words.field(48, 7)).filter(|&code| code != NO_SCALAR && space != Space::Flat);
    // One bit means "into LDS" on gfx90a, and "has a vector address" on gfx942.
    let has_vector = match (words.generation, space) {
        (Generation::Gfx942, Space::Scratch) => words.flag(13),
        _ if words.flag(13) => return Err("a load straight into LDS".into()),
        (_, Space::Scratch) => scalar.is_none(),
        _ => true,
    };
    let is_fresh = words.flag(16) || (words.flag(25) && !is_atomic);
    let operation = Operation {
        movement: Movement::adjacent(
            row.does,
            data_register(words, 40, 55),
            data_register(words, 56, 55),
            is_fresh,
        ),
        space,
        vector: has_vector.then(|| Vgpr::new(words.field(32, 8))),
        scalar: scalar.map(|code| code as u8),
        offset: if space == Space::Flat { words.field(0, 12) as i32 } else { words.signed(0, 13) },
    };
    Ok(Instruction { name: row.name, size: 8, operation: instruction::Operation::Flat(operation) })
}

impl Operation {
    pub(in crate::instruction) fn execute(
        &self,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Result<(), Box<Stop>> {
        // A scratch address is the low half of this sum.
        let base = self.scalar.map_or(0, |number| wave.pair(number)).wrapping_add_signed(self.offset.into());
        let low = self.vector.map_or(&[0; LANES], |register| wave.vector(register));
        let high = self.vector.filter(|_| self.scalar.is_none());
        let high = high.map_or(&[0; LANES], |register| wave.vector(register.after(1)));
        let addresses = std::array::from_fn(|lane| base.wrapping_add(join(low[lane], high[lane])));
        self.movement.execute((self.space, &addresses, wave.exec()), wave, context)
    }
}
