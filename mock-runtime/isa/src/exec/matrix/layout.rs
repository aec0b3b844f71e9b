//! Which lane and which element hold each entry of a matrix.
//!
//! A lane's *elements* are the values in its registers, lowest bits first. A *place* in an unpacked factor is
//! `element * LANES + lane`.
//!
//! A and B have one layout. Consecutive lanes hold A's rows, or B's columns, of one block after another. Each lane has
//! a run of consecutive steps of the sum, and if lanes are left over, the next of them have the next run. A run of
//! elements of 8 bits or more has at most 128 bits. If a lane has more, the runs go round the lanes twice.
//!
//! In C and D, consecutive lanes hold the columns, and the rows are spread as [`Layout::tile`] says.

use crate::decode::{MatrixElement, MatrixMultiply, MatrixShape};
use crate::lanes::LANES;

/// How many lanes a tile has.
pub(super) const WIDTH: usize = 16;
/// How many elements of each lane it has, unless the result has fewer.
pub(super) const HEIGHT: usize = 4;

/// The lane from which each lane takes a factor.
pub(super) type LaneSources = [u8; LANES];

/// A part of the result.
pub(super) struct Tile {
    /// Its first element and its first lane.
    pub(super) element: u32,
    pub(super) lane: usize,
    /// Where its first row is in A, and its first column in B, counted from the place of a step.
    pub(super) row: usize,
    pub(super) column: usize,
}

pub(super) struct Layout {
    pub(super) shape: MatrixShape,
    is_double: bool,
    /// How many elements a lane has of A and of B.
    pub(super) elements: [usize; 2],
    /// For A and for B, the place of the first row or column in each step. A sparse A has half as many steps.
    pub(super) steps: [Vec<usize>; 2],
    pub(super) tiles: Vec<Tile>,
    /// How many elements each tile has.
    pub(super) height: usize,
}

impl Layout {
    pub(super) fn new(operation: &MatrixMultiply) -> Self {
        let (shape, is_double) = (operation.shape, operation.factors[0].element == MatrixElement::F64);
        let [size, depth, blocks] = [shape.size, shape.depth, shape.blocks].map(usize::from);
        let depths = [if operation.sparsity.is_some() { depth / 2 } else { depth }, depth];
        let elements = depths.map(|depth| depth * size * blocks / LANES);
        let mut steps = [Vec::new(), Vec::new()];
        for (factor, places) in steps.iter_mut().enumerate() {
            let bits = operation.factors[factor].element.bits() as usize;
            let run = if bits < 8 { elements[factor] } else { elements[factor].min(128 / bits) };
            let round = run * LANES / (size * blocks);
            for step in 0..depths[factor] {
                places.push((step / round * run + step % run) * LANES + step % round / run * size * blocks);
            }
        }
        let results = size * size * blocks / LANES;
        let height = results.min(HEIGHT);
        let mut layout = Self { shape, is_double, elements, steps, tiles: Vec::new(), height };
        for index in 0..results.div_ceil(HEIGHT) * LANES / WIDTH {
            layout.tiles.push(layout.tile(index * WIDTH / LANES * HEIGHT, index * WIDTH % LANES));
        }
        layout
    }

    /// Whether a tile spans four blocks, each with four lanes and an A of its own.
    pub(super) fn has_small_blocks(&self) -> bool {
        usize::from(self.shape.size) < WIDTH
    }

    fn tile(&self, element: usize, lane: usize) -> Tile {
        let size = usize::from(self.shape.size);
        let (block, row) = match (self.is_double, size) {
            // Every 16 lanes have the next row.
            (true, _) => (0, lane / WIDTH),
            // Every 4 lanes have the next block.
            (false, 4) => (lane / 4, 0),
            // Four elements have four rows. The next four rows are in the next lanes, or else in the next elements.
            (false, _) => {
                let rows_before = element * (LANES / size) + lane / size * HEIGHT;
                (rows_before / size, rows_before % size)
            }
        };
        Tile { element: element as u32, lane, row: block * size + row, column: block * size + lane % size }
    }
}

/// Where A and B come from under CBSZ, ABID and BLGP, or `None` if each lane uses its own.
pub(super) fn lane_sources(operation: &MatrixMultiply) -> [Option<LaneSources>; 2] {
    let (size, group) = (operation.shape.size, operation.shape.size << operation.broadcast_size);
    let of_a = |lane: u8| lane / group * group + operation.broadcast_block * size + lane % size;
    let of_b = |lane: u8| match operation.lane_pattern {
        half @ 1..=2 => 32 * (half - 1) + lane % 32,
        3 => (lane + 16) % 64,
        quarter => 16 * (quarter % 4) + lane % 16,
    };
    [
        (operation.broadcast_size != 0).then(|| std::array::from_fn(|lane| of_a(lane as u8))),
        (operation.lane_pattern != 0).then(|| std::array::from_fn(|lane| of_b(lane as u8))),
    ]
}
