//! Multiplies matrices a tile at a time.
//!
//! Each entry of the result is C's, with one fused multiply-add for each step in order. With scales, each 32 steps are
//! summed so from zero, and then added. No version reorders those, so all give the same bits.

use std::marker::PhantomData;
use std::ops::Range;

use super::layout::{HEIGHT, LaneSources, Layout, Tile, WIDTH, lane_sources};
use super::number::{Format, Number, Words};
use crate::decode::{MatrixElement, MatrixMultiply, Operand};
use crate::exec::context::Context;
use crate::exec::fault::StepResult;
use crate::exec::registers::{Register, Workspace};
use crate::exec::scalar_input::ScalarInput;
use crate::exec::simd::Vectors;
use crate::exec::small_float;
use crate::exec::step::{Routine, Task};
use crate::exec::step_list::StepList;
use crate::exec::wave::Wave;
use crate::lanes::{LANES, Lanes};

struct Factor {
    register: Register,
    format: Format,
    sources: Option<LaneSources>,
}

enum Input {
    Registers(Register),
    Scalar(ScalarInput),
}

struct Operands {
    layout: Layout,
    factors: [Factor; 2],
    addend: Input,
    destination: Register,
    result_format: Format,
    /// C's register, if A is dense, the blocks are large, and C and D are single precision with nothing done to them.
    plain_addend: Option<Register>,
    /// The register with a sparse A's indices, and their first bit.
    indices: Option<(Register, u32)>,
    /// The exponents of the scales of A and B, and their first bits.
    scales: Option<[(Input, u8); 2]>,
}

#[inline(never)]
pub(in crate::exec) fn lower(operation: &MatrixMultiply, steps: &mut StepList<'_>) {
    let MatrixMultiply { factors, negates, flushes_denormals, .. } = *operation;
    let (element, sources) = (factors[0].element, lane_sources(operation));
    let flushes_factors =
        flushes_denormals || (element == MatrixElement::F32 && steps.options.mode.flushes_single_inputs());
    let (layout, addend) = (Layout::new(operation), Input::lower(operation.addend, steps));
    let is_plain = !matches!(element, MatrixElement::F64 | MatrixElement::I8)
        && !flushes_denormals
        && !layout.has_small_blocks()
        && (operation.sparsity.is_none() && operation.scales.is_none());
    let operands = Operands {
        plain_addend: if let (Input::Registers(first), true) = (&addend, is_plain) {
            Some(*first)
        } else {
            None
        },
        layout,
        factors: [0, 1].map(|at| Factor {
            register: factors[at].register.into(),
            format: Format {
                element: factors[at].element,
                is_negated: negates[at],
                flushes_denormals: flushes_factors,
            },
            sources: sources[at],
        }),
        addend,
        destination: operation.destination.into(),
        result_format: Format { element, is_negated: negates[2], flushes_denormals },
        indices: operation.sparsity.map(|it| (it.indices.into(), it.first_bit.into())),
        scales: operation.scales.map(|both| both.map(|it| (Input::lower(it.exponents, steps), it.first_bit))),
    };
    let routine = match element {
        MatrixElement::F64 => Routine::all_versions::<Multiply<f64>>(),
        _ => Routine::all_versions::<Multiply<f32>>(),
    };
    steps.push(&routine, operands);
}

/// Multiplies in the type `T`.
struct Multiply<T>(PhantomData<T>);

impl<T: Number> Task for Multiply<T> {
    type Operands = Operands;

    #[inline(always)]
    fn run<V: Vectors>(
        simd: V,
        operands: &Operands,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> StepResult {
        let Operands { layout, result_format, .. } = operands;
        let unpacked = T::workspace(context.dispatch.matrix_workspace.get_or_insert_with(Workspace::boxed));
        let (a, b) = unpacked.split_at_mut(layout.elements[0]);
        // Hiding how many factors there are keeps the compiler from making two copies of this loop.
        for at in 0..std::hint::black_box(2) {
            let values = if at == 0 { &mut *a } else { &mut b[..layout.elements[1]] };
            let Factor { register, format, sources } = &operands.factors[at];
            for (element, values) in (0..).zip(values) {
                T::unpack(*format, &wave.vectors, *register, element, values);
                if let Some(sources) = sources {
                    permute(values, sources);
                }
            }
        }
        let (a, b) = (a.as_flattened(), b.as_flattened());
        let indices = operands.indices.map(|(register, first_bit)| (*wave.vector(register), first_bit));
        let scales = operands.scales.as_ref().map(|both| scales_of(both, wave));

        if const { T::WORDS == 1 }
            && let Some(addend) = operands.plain_addend
        {
            multiply_plainly(simd, operands, addend, a, b, wave);
            return Ok(());
        }

        // Hiding the height keeps the compiler from making four copies of each loop over rows.
        let height = std::hint::black_box(layout.height);
        // D may overlap C in part only if each is four registers, and a tile reads all four before it writes any.
        for tile in &layout.tiles {
            let (mut words, mut sums) = ([[[0; WIDTH]; 2]; HEIGHT], [[T::default(); WIDTH]; HEIGHT]);
            for row in 0..height {
                words[row] = operands.addend.words::<T>(tile.element + row as u32, tile.lane, wave);
                sums[row] = T::start(*result_format, &words[row]);
            }
            match &indices {
                Some(indices) if const { T::WORDS == 1 } => {
                    add_sparse(simd, &mut sums[..height], layout, tile, a, b, indices)
                }
                _ if const { T::WORDS == 1 }
                    && let Some(scales) = &scales =>
                {
                    add_scaled(simd, &mut sums[..height], layout, tile, a, b, scales)
                }
                _ if layout.has_small_blocks() => add_small_blocks(&mut sums[..height], layout, tile, a, b),
                _ => add_dense(simd, &mut sums, layout, tile, a, b, 0..layout.steps[0].len()),
            }
            for row in 0..height {
                let first = operands.destination.after((tile.element + row as u32) * T::WORDS);
                let words = T::finish(*result_format, &sums[row], &words[row]);
                for word in 0..T::WORDS {
                    wave.vector_mut(first.after(word))[tile.lane..][..WIDTH]
                        .copy_from_slice(&words[word as usize]);
                }
            }
        }
        Ok(())
    }
}

/// The usual case, with nothing in its loops but the sums.
#[inline(always)]
fn multiply_plainly<T: Number, V: Vectors>(
    simd: V,
    operands: &Operands,
    addend: Register,
    a: &[T],
    b: &[T],
    wave: &mut Wave,
) {
    let Operands { layout, destination, .. } = operands;
    let steps = layout.steps[0].len();
    for tile in &layout.tiles {
        let (addends, lanes) =
            (wave.vectors.four_mut(addend.after(tile.element)), tile.lane & (LANES - WIDTH));
        let mut sums = [[T::default(); WIDTH]; HEIGHT];
        for row in 0..HEIGHT {
            sums[row] = T::start(Format::PLAIN, &[*run_at(&addends[row], lanes); 2]);
        }
        add_dense(simd, &mut sums, layout, tile, a, b, 0..steps);
        let results = wave.vectors.four_mut(destination.after(tile.element));
        for row in 0..HEIGHT {
            results[row][lanes..][..WIDTH]
                .copy_from_slice(&T::finish(Format::PLAIN, &sums[row], &[[0; WIDTH]; 2])[0]);
        }
    }
}

/// Each lane's scale of A, and of B.
#[inline(never)]
fn scales_of(inputs: &[(Input, u8); 2], wave: &Wave) -> Box<[[f64; LANES]; 2]> {
    let mut scales = Box::new([[0.0; LANES]; 2]);
    for (index, scale) in scales.as_flattened_mut().iter_mut().enumerate() {
        let (input, first_bit) = &inputs[index / LANES];
        let word = match input {
            Input::Registers(register) => wave.vector(*register)[index % LANES],
            Input::Scalar(input) => input.word(wave),
        };
        *scale = small_float::scale(word >> first_bit);
    }
    scales
}

#[inline(never)]
fn permute<T: Copy>(values: &mut [T; LANES], sources: &LaneSources) {
    let own = *values;
    for (value, &source) in values.iter_mut().zip(sources) {
        *value = own[usize::from(source) % LANES];
    }
}

impl Input {
    #[inline(never)]
    fn lower(operand: Operand, steps: &mut StepList<'_>) -> Self {
        match operand {
            Operand::Vector(register) => Self::Registers(register.into()),
            Operand::Scalar(operand) => Self::Scalar(ScalarInput::lower(operand, steps)),
        }
    }

    /// One element of C in the tile that starts at `lane`.
    #[inline(always)]
    fn words<T: Number>(&self, element: u32, lane: usize, wave: &Wave) -> Words {
        match self {
            Self::Registers(first) => {
                let [low, high] = wave.vectors.pair(first.after(element * T::WORDS));
                [*run_at(low, lane), *run_at(high, lane)]
            }
            Self::Scalar(input) => [[input.word(wave); WIDTH], [input.high_word().word(wave); WIDTH]],
        }
    }
}

type Sums<T> = [[T; WIDTH]; HEIGHT];

/// A value for each of a tile's lanes.
#[inline(always)]
fn run_at<T>(values: &[T], place: usize) -> &[T; WIDTH] {
    values[place..].first_chunk().expect("a tile lies inside its matrices")
}

#[inline(always)]
fn add_products<T: Number, V: Vectors>(simd: V, sums: &mut [T; WIDTH], a: T, b: &[T; WIDTH]) {
    #[inline(always)]
    fn add<T: Number>(sums: &mut [T; WIDTH], a: T, b: &[T; WIDTH]) {
        for lane in 0..WIDTH {
            sums[lane] = a.mul_add(b[lane], sums[lane]);
        }
    }
    if const { V::HAS_FMA } { add(sums, a, b) } else { simd.call(|| add(sums, a, b)) }
}

#[inline(always)]
fn add_dense<T: Number, V: Vectors>(
    simd: V,
    sums: &mut Sums<T>,
    layout: &Layout,
    tile: &Tile,
    a: &[T],
    b: &[T],
    steps: Range<usize>,
) {
    // Four variables stay in the host's registers, where an array may not.
    let [mut first, mut second, mut third, mut fourth] = *sums;
    for (in_a, in_b) in layout.steps[0][steps.clone()].iter().zip(&layout.steps[1][steps]) {
        // Only double precision has its rows apart.
        let stride = if T::WORDS == 1 { 1 } else { LANES / WIDTH };
        let (rows, columns) = (&a[in_a + tile.row..][..=3 * stride], run_at(b, in_b + tile.column));
        add_products(simd, &mut first, rows[0], columns);
        add_products(simd, &mut second, rows[stride], columns);
        add_products(simd, &mut third, rows[2 * stride], columns);
        add_products(simd, &mut fourth, rows[3 * stride], columns);
    }
    *sums = [first, second, third, fourth];
}

/// The steps that share their scales are summed apart, and that sum is scaled.
#[inline(always)]
fn add_scaled<T: Number, V: Vectors>(
    simd: V,
    sums: &mut [[T; WIDTH]],
    layout: &Layout,
    tile: &Tile,
    a: &[T],
    b: &[T],
    [of_a, of_b]: &[[f64; LANES]; 2],
) {
    const STEPS: usize = 32;
    for part in 0..usize::from(layout.shape.depth) / STEPS {
        let (mut parts, first_lane) =
            ([[T::default(); WIDTH]; HEIGHT], part * usize::from(layout.shape.size));
        add_dense(simd, &mut parts, layout, tile, a, b, part * STEPS..(part + 1) * STEPS);
        let of_columns = run_at(of_b, first_lane + tile.column);
        for (row, sums) in sums.iter_mut().enumerate() {
            let (parts, of_row) = (&parts[row], of_a[first_lane + tile.row + row]);
            for lane in 0..WIDTH {
                sums[lane] = sums[lane].add_scaled(parts[lane], of_row * of_columns[lane]);
            }
        }
    }
}

/// Each stored element of A meets the row of B that its index picks. The other rows take no part, even as NaNs.
#[inline(always)]
fn add_sparse<T: Number, V: Vectors>(
    simd: V,
    sums: &mut [[T; WIDTH]],
    layout: &Layout,
    tile: &Tile,
    a: &[T],
    b: &[T],
    (indices, first_bit): &(Lanes, u32),
) {
    for (row, sums) in sums.iter_mut().enumerate() {
        for (step, place) in layout.steps[0].iter().enumerate() {
            let place = place + tile.row + row;
            let index = indices[place % LANES] >> (first_bit + 2 * (place / LANES) as u32) & 3;
            let columns = run_at(b, layout.steps[1][step / 2 * 4 + index as usize] + tile.column);
            add_products(simd, sums, a[place], columns);
        }
    }
}

#[inline(always)]
fn add_small_blocks<T: Number>(sums: &mut [[T; WIDTH]], layout: &Layout, tile: &Tile, a: &[T], b: &[T]) {
    for (row, sums) in sums.iter_mut().enumerate() {
        for &place in &layout.steps[0] {
            let (rows, columns) =
                (&a[place + tile.row + row..][..=WIDTH - 4], run_at(b, place + tile.column));
            for lane in 0..WIDTH {
                sums[lane] = rows[lane / 4 * 4].mul_add(columns[lane], sums[lane]);
            }
        }
    }
}
