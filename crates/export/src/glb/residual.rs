//! Fits residual morph targets, which correct the difference between glTF's posing and ours.

use glam::Vec3;
use ndarray::{Array2, ArrayView1, Axis};
use rayon::prelude::*;

const TOLERANCE_METRES: f32 = 1e-4;
/// WebGL 2 guarantees only 256 morph targets, and the rig's targets also count towards that.
const MAX_SHAPES: usize = 130;
const BLOCK_FRAMES: usize = 64;

pub(super) struct Residual {
    pub shapes: Vec<Vec<Vec3>>,
    /// The shapes' weights in each frame. A row omits shapes added after its frame was fitted.
    pub weights: Vec<Vec<f32>>,
    pub max_error_metres: f32,
}

impl Residual {
    /// Greedily adds the worst frame's remaining error as a new shape, until every frame is within
    /// the tolerance or there are `MAX_SHAPES`. `offsets` gives one frame's target offsets.
    pub fn fit(
        frames: usize,
        vertices: usize,
        offsets: impl Fn(usize) -> Vec<Vec3> + Sync,
        progress: impl Fn(usize),
    ) -> Self {
        let mut basis = Array2::zeros((0, 3 * vertices));
        let mut fit = |indices: &[usize]| {
            let rows = indices.par_iter().flat_map_iter(|&frame| offsets(frame));
            let values = rows.collect::<Vec<_>>().iter().flat_map(Vec3::to_array).collect();
            let block = Array2::from_shape_vec((indices.len(), 3 * vertices), values);
            fit_block(block.expect("an offset for each vertex"), &mut basis)
        };
        // Evenly spaced frames are fitted first, so that the first shapes are the large ones.
        let all_frames = Vec::from_iter(0..frames);
        fit(&Vec::from_iter(all_frames.iter().copied().step_by(frames.div_ceil(BLOCK_FRAMES))));
        let (mut weights, mut max_error_metres) = (Vec::new(), 0.0f32);
        for indices in all_frames.chunks(BLOCK_FRAMES) {
            progress(weights.len());
            let (block_weights, max_error) = fit(indices);
            weights.extend(block_weights.outer_iter().map(|row| row.to_vec()));
            max_error_metres = max_error_metres.max(max_error);
        }
        let shape = |row: ArrayView1<f32>| row.to_vec().chunks(3).map(Vec3::from_slice).collect();
        Self { shapes: basis.outer_iter().map(shape).collect(), weights, max_error_metres }
    }
}

/// Grows `basis` to fit `errors`, and returns the weights and the largest remaining error.
fn fit_block(mut errors: Array2<f32>, basis: &mut Array2<f32>) -> (Array2<f32>, f32) {
    let mut weights = errors.dot(&basis.t());
    errors -= &weights.dot(basis);
    loop {
        let max_distance = |row: ArrayView1<f32>| {
            let vertices = row.to_slice().expect("rows are contiguous").chunks(3);
            vertices
                .map(|vertex| Vec3::from_slice(vertex).length_squared())
                .fold(0.0, f32::max)
                .sqrt()
        };
        let distances = errors.outer_iter().map(max_distance).enumerate();
        let (frame, max_error) =
            distances.max_by(|a, b| a.1.total_cmp(&b.1)).expect("a block has frames");
        if max_error <= TOLERANCE_METRES || basis.nrows() == MAX_SHAPES {
            return (weights, max_error);
        }
        let shape = &errors.row(frame) / errors.row(frame).dot(&errors.row(frame)).sqrt();
        let shape_weights = errors.dot(&shape);
        for (mut row, weight) in errors.outer_iter_mut().zip(&shape_weights) {
            row.scaled_add(-weight, &shape);
        }
        basis.push(Axis(0), shape.view()).expect("a value for each coordinate");
        weights.push(Axis(1), shape_weights.view()).expect("a weight for each frame");
    }
}
