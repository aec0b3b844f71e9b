//! The addresses of flat, global and scratch instructions.

use super::{Addressing, Encoding, Movement, Space, Transfer, data_register, transfers};
use crate::execute::wave::{Vgpr, Wave};
use crate::instruction::{self, Generation, Instruction, Step, Undecodable, Words};

const NO_SCALAR: u32 = 0x7f;

/// Atomic additions in single and half precision, which gfx90a has for global addresses alone.
const SHORT_REAL_ADDS: [u16; 2] = [77, 78];

pub(in crate::instruction) struct Operation {
    movement: Movement,
    low: Option<Vgpr>,
    high: Option<Vgpr>,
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
    let low = has_vector.then(|| Vgpr::new(words.field(32, 8)));
    let is_wide = scalar.is_none() && space != Space::Scratch;
    let operation = Operation {
        movement: Movement::adjacent(
            row.does,
            data_register(words, 40, 55),
            data_register(words, 56, 55),
            is_fresh,
        ),
        low,
        high: low.filter(|_| is_wide).map(|low| low.after(1)),
        scalar: scalar.map(|code| code as u8),
        offset: if space == Space::Flat { words.field(0, 12) as i32 } else { words.signed(0, 13) },
    };
    let routine = match space {
        Space::Global => row.does.routine::<In<{ Space::Global as u8 }>>(),
        Space::Scratch => row.does.routine::<In<{ Space::Scratch as u8 }>>(),
        _ => row.does.routine::<In<{ Space::Flat as u8 }>>(),
    };
    Ok(Instruction::new(row.name, 8, [Step::new(routine, instruction::Operation::Flat(operation))]))
}

/// Each space has code of its own.
enum In<const SPACE: u8> {}

impl<const SPACE: u8> Encoding for In<SPACE> {
    #[inline(always)]
    fn locate<'a>(operation: &'a instruction::Operation, wave: &Wave) -> (&'a Movement, Addressing) {
        let instruction::Operation::Flat(Operation { movement, low, high, scalar, offset }) = operation
        else {
            unreachable!()
        };
        let base = scalar.map_or(0, |number| wave.pair(number)).wrapping_add_signed((*offset).into());
        let space = [Space::Global, Space::Lds, Space::Scratch, Space::Flat][usize::from(SPACE)];
        (movement, Addressing { space, base, low: *low, high: *high })
    }
}
