//! Untyped buffers, the encoding MUBUF. On gfx90a the stack is one.

use super::{Addressing, Encoding, Movement, Space, data_register, transfers};
use crate::execute::wave::{LANES, Vgpr, Wave, lanes_of};
use crate::execute::{Context, Stop};
use crate::instruction::scalar::operand::{Reading, Uniform};
use crate::instruction::{self, Executed, Generation, Instruction, Row, Step, Undecodable, Words};
use crate::simd::Routine;

/// Bits of a buffer's description, in its second and its fourth word.
const SWIZZLED: u32 = 1 << 31;
const PER_LANE: u32 = 1 << 23;

/// The description of a wavefront's scratch memory. It starts at 0, since no wavefront sees another's.
pub(crate) const SCRATCH_BUFFER: [u32; 4] = [0, SWIZZLED, u32::MAX, PER_LANE];

/// There are no caches, so these do nothing.
static CACHE_CONTROL: &[Row<()>] = &[
    Row::new(40, "buffer_wbl2", ()),
    Row::new(41, "buffer_invl2", ()).only(Generation::Gfx90a),
    Row::new(41, "buffer_inv", ()).only(Generation::Gfx942),
    Row::new(62, "buffer_wbinvl1", ()),
    Row::new(63, "buffer_wbinvl1_vol", ()),
];

pub(in crate::instruction) struct Operation {
    movement: Movement,
    /// The first of the four registers that describe the buffer.
    description: u8,
    index: Option<Vgpr>,
    offset: Option<Vgpr>,
    scalar_offset: Uniform,
    immediate: u32,
}

pub(in crate::instruction) fn decode(words: Words) -> Result<Instruction, Undecodable> {
    let opcode = words.field(18, 7);
    if let Ok(row) = words.find("MUBUF", &[CACHE_CONTROL], opcode) {
        return Ok(Instruction::new(row.name, 8, []));
    }
    let row = words.find("MUBUF", &[transfers::BUFFER], opcode)?;
    if row.name.ends_with("bf16") {
        return Err("an atomic addition of bfloat16 in a buffer".into());
    }
    if words.flag(16) {
        return Err("a load straight into LDS".into());
    }
    let (data, address) = (data_register(words, 40, 55), Vgpr::new(words.field(32, 8)));
    let (has_offset, has_index) = (words.flag(12), words.flag(13));
    let operation = Operation {
        movement: Movement::adjacent(row.does, data, data, words.flag(14)),
        description: 4 * words.field(48, 5) as u8,
        index: has_index.then_some(address),
        offset: has_offset.then(|| address.after(has_index.into())),
        scalar_offset: Uniform::decode(words.field(56, 8), Reading::Word, None)?,
        immediate: words.field(0, 12),
    };
    Ok(Instruction::new(
        row.name,
        8,
        [Step::new(Routine::plain(execute), instruction::Operation::Buffer(operation))],
    ))
}

fn execute(operation: &instruction::Operation, wave: &mut Wave, context: &mut Context<'_, '_>) -> Executed {
    let instruction::Operation::Buffer(buffer) = operation else { unreachable!() };
    let [_, layout, _, flags] = buffer.description(wave);
    match (layout & SWIZZLED != 0, flags & PER_LANE != 0) {
        (true, true) => buffer
            .movement
            .transfer
            .routine::<Stack>()
            .choose(context.shared.simd)
            .call(operation, wave, context),
        (false, false) => buffer.in_buffer(wave, context),
        _ => Err(Stop::unsupported("a swizzled buffer other than the stack")),
    }
}

enum Stack {}

impl Encoding for Stack {
    /// The base and the scalar offset count the bytes of all lanes together.
    #[inline(always)]
    fn locate<'a>(operation: &'a instruction::Operation, wave: &Wave) -> (&'a Movement, Addressing) {
        let instruction::Operation::Buffer(buffer) = operation else { unreachable!() };
        let frame =
            wave.scalar(buffer.description).wrapping_add(buffer.scalar_offset.word(wave)) / LANES as u32;
        let base = frame.wrapping_add(buffer.immediate).into();
        (&buffer.movement, Addressing { space: Space::Scratch, base, low: buffer.offset, high: None })
    }
}

impl Operation {
    fn description(&self, wave: &Wave) -> [u32; 4] {
        [0, 1, 2, 3].map(|word| wave.scalar(self.description + word))
    }

    fn offsets(&self, wave: &Wave) -> [u32; LANES] {
        self.offset
            .map_or([0; LANES], |at| *wave.vector(at))
            .map(|offset| offset.wrapping_add(self.immediate))
    }

    /// What lies past the buffer's end reads as zero and takes no store, which libraries rely on.
    fn in_buffer(&self, wave: &mut Wave, context: &mut Context<'_, '_>) -> Result<(), Box<Stop>> {
        let [_, layout, records, _] = self.description(wave).map(u64::from);
        let (stride, scalar) = (layout >> 16 & 0x3fff, u64::from(self.scalar_offset.word(wave)));
        let base = (wave.pair(self.description) & ((1 << 48) - 1)) + scalar;
        let (offsets, indices) = (self.offsets(wave), self.index.map_or([0; LANES], |at| *wave.vector(at)));
        let bytes = u64::from(self.movement.bytes);
        let (mut addresses, mut inside) = ([0; LANES], 0);
        for lane in lanes_of(wave.exec()) {
            let (offset, index) = (u64::from(offsets[lane]), u64::from(indices[lane]));
            let room = match stride {
                0 => records.saturating_sub(scalar + offset),
                _ if index < records => bytes,
                _ => 0,
            };
            if (4..bytes).contains(&room) {
                return Err(Stop::unsupported("an access of several words across a buffer's end"));
            }
            addresses[lane] = base + index * stride + offset;
            inside |= u64::from(room >= bytes) << lane;
        }
        self.movement.execute_by_lane((Space::Global, &addresses, inside), wave, context)?;
        self.movement.zero(wave.exec() & !inside, wave);
        Ok(())
    }
}
