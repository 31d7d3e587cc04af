//! What glTF's order of operations gets wrong in a performance, as a few more morph targets.

use glam::Vec3;
use ndarray::{Array2, ArrayView1, Axis};
use rayon::prelude::*;

const TOLERANCE_METRES: f32 = 1e-4;
/// With a rig's own, within the 256 that every WebGL 2 can hold.
const MAX_SHAPES: usize = 130;
const BLOCK_FRAMES: usize = 64;

pub(super) struct Residual {
    pub shapes: Vec<Vec<Vec3>>,
    /// For each frame. A list ends before the shapes that were found after its frame.
    pub weights: Vec<Vec<f32>>,
    /// The furthest that any point is left from its place.
    pub worst_metres: f32,
}

impl Residual {
    /// Takes the worst frame's offsets for a new shape until every frame is near enough.
    pub fn of(
        (frames, points): (usize, usize),
        offsets: impl Fn(usize) -> Vec<Vec3> + Sync,
        progress: impl Fn(usize),
    ) -> Self {
        let mut basis = Array2::zeros((0, 3 * points));
        let mut fit = |numbers: &[usize]| {
            let rows = numbers.par_iter().flat_map_iter(|&frame| offsets(frame));
            let values = rows.collect::<Vec<_>>().iter().flat_map(Vec3::to_array).collect();
            let block = Array2::from_shape_vec((numbers.len(), 3 * points), values);
            fit_block(block.expect("an offset for each point"), &mut basis)
        };
        // Frames from all over come first, so that the first shapes are the large ones.
        let all = Vec::from_iter(0..frames);
        fit(&Vec::from_iter(all.iter().copied().step_by(frames.div_ceil(BLOCK_FRAMES))));
        let (mut weights, mut worst_metres) = (Vec::new(), 0.0f32);
        for numbers in all.chunks(BLOCK_FRAMES) {
            progress(weights.len());
            let (own, worst) = fit(numbers);
            weights.extend(own.outer_iter().map(|row| row.to_vec()));
            worst_metres = worst_metres.max(worst);
        }
        let shape = |row: ArrayView1<f32>| row.to_vec().chunks(3).map(Vec3::from_slice).collect();
        Self { shapes: basis.outer_iter().map(shape).collect(), weights, worst_metres }
    }
}

fn fit_block(mut left: Array2<f32>, basis: &mut Array2<f32>) -> (Array2<f32>, f32) {
    let mut weights = left.dot(&basis.t());
    left -= &weights.dot(basis);
    loop {
        let furthest = |row: ArrayView1<f32>| {
            let points = row.to_slice().expect("rows are whole").chunks(3);
            points.map(|point| Vec3::from_slice(point).length_squared()).fold(0.0, f32::max).sqrt()
        };
        let each = left.outer_iter().map(furthest).enumerate();
        let (frame, worst) = each.max_by(|a, b| a.1.total_cmp(&b.1)).expect("a block has frames");
        if worst <= TOLERANCE_METRES || basis.nrows() == MAX_SHAPES {
            return (weights, worst);
        }
        let shape = &left.row(frame) / left.row(frame).dot(&left.row(frame)).sqrt();
        let amounts = left.dot(&shape);
        left.outer_iter_mut()
            .zip(&amounts)
            .for_each(|(mut row, amount)| row.scaled_add(-amount, &shape));
        basis.push(Axis(0), shape.view()).expect("a value for each coordinate");
        weights.push(Axis(1), amounts.view()).expect("a weight for each frame");
    }
}
