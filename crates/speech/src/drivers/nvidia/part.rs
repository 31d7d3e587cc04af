//! The skin or the tongue: NVIDIA's post-processing, and what the solver needs of the result.
//!
//! Every step up to the solve is linear and smooths all points of a band alike. So each frame is
//! first projected onto the blend shapes, and the smoothing runs on those few numbers.

use alive_files::arrays::NpzReader;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::folder::{Folder, Params};
use super::solve::Solver;
use crate::drivers::{DriverError, Result};

/// The upper face, the lower face, or the whole tongue.
struct Band {
    /// For each coordinate of each point.
    strengths: Array1<f32>,
    half_life_seconds: f64,
}

pub(super) struct Part {
    pub name: &'static str,
    pub solver: Solver,
    /// `[bands × active shapes, 3 × points]`.
    projection: Array2<f32>,
    half_lives: Vec<f64>,
    /// The projection of the face that a network output of zero gives.
    at_zero: Array1<f32>,
}

/// The SDK checks only how many numbers an array holds, and so do we.
pub(super) fn numbers(
    file: &mut NpzReader,
    name: &str,
    count: Option<usize>,
) -> Result<Array1<f32>> {
    let shape = vec![None; file.shape(name)?.len()];
    let values = Array1::from(file.flat(name, &shape)?);
    if values.is_empty()
        || count.is_some_and(|count| count != values.len())
        || !values.iter().all(|v: &f32| v.is_finite())
    {
        let wanted = count.map_or("some".into(), |count| count.to_string());
        return Err(DriverError::misfit(
            file.path(),
            format!(
                "`{name}` holds {} numbers, where {wanted} finite ones were expected",
                values.len()
            ),
        ));
    }
    Ok(values)
}

impl Part {
    pub fn all(folder: &Folder) -> Result<Vec<Self>> {
        let (mut data, config) = (NpzReader::open(&folder.data)?, &folder.config);
        let part = |(files, name)| {
            let stem = if matches!(folder.params, Params::Regression(_)) {
                "shapes_mean"
            } else {
                "neutral"
            };
            let neutral = numbers(&mut data, &format!("{stem}_{name}"), None)?;
            let size = neutral.len();
            let (solver, shapes, shapes_neutral) = Solver::load(files, size)?;
            let (strength, offset, bands) = if name == "skin" {
                let offset = numbers(&mut data, "lip_open_pose_delta", Some(size))?
                    * config.lip_open_offset
                    - numbers(&mut data, "eye_close_pose_delta", Some(size))?
                        * config.eyelid_open_offset;
                let lower = lower_face(&neutral, config.face_mask_level, config.face_mask_softness);
                let bands = vec![
                    Band {
                        strengths: (1.0 - &lower) * config.upper_face_strength,
                        half_life_seconds: config.upper_face_smoothing,
                    },
                    Band {
                        strengths: lower * config.lower_face_strength,
                        half_life_seconds: config.lower_face_smoothing,
                    },
                ];
                (config.skin_strength, offset, bands)
            } else {
                let offset = Array1::from_shape_fn(size, |i| {
                    [0.0, config.tongue_height_offset, config.tongue_depth_offset][i % 3]
                });
                (
                    config.tongue_strength.unwrap_or(1.0),
                    offset,
                    vec![Band { strengths: Array1::ones(size), half_life_seconds: 0.0 }],
                )
            };
            let still = bands
                .iter()
                .fold(neutral - shapes_neutral, |sum, band| sum + &band.strengths * &offset);
            let mut projection = Array2::zeros((0, size));
            for band in &bands {
                projection
                    .append(Axis(0), (&shapes * &band.strengths * strength).view())
                    .expect("the same points");
            }
            let half_lives = bands.iter().map(|band| band.half_life_seconds).collect();
            Ok(Self { name, solver, projection, half_lives, at_zero: shapes.dot(&still) })
        };
        folder.shapes.iter().zip(["skin", "tongue"]).map(part).collect()
    }

    /// Three for each point.
    pub fn size(&self) -> usize {
        self.projection.ncols()
    }

    /// A row of moves for each row of offsets of the points.
    pub fn project(&self, offsets: ArrayView2<f32>) -> Array2<f32> {
        offsets.dot(&self.projection.t())
    }

    pub fn no_moves(&self) -> Array2<f32> {
        Array2::zeros((0, self.projection.nrows()))
    }

    /// Each frame's weights, from its moves.
    pub fn weights(&self, mut moves: Array2<f32>, fps: f64) -> Array2<f32> {
        let shapes = self.at_zero.len();
        let mut targets = Array2::zeros((moves.nrows(), shapes)) + &self.at_zero;
        for (band, &half_life) in self.half_lives.iter().enumerate() {
            let mut own = moves.slice_mut(s![.., band * shapes..(band + 1) * shapes]);
            let kept =
                if half_life > 0.0 { 0.5f64.powf(1.0 / (fps * half_life)) as f32 } else { 0.0 };
            // Two first-order filters in a row.
            for _ in 0..2 {
                own.accumulate_axis_inplace(Axis(0), |before, now| *now += kept * (before - *now));
            }
            targets += &own;
        }
        self.solver.solve(&targets)
    }
}

/// 1 well below the level, which is a share of the head's height, and 0 well above it.
fn lower_face(neutral: &Array1<f32>, level: f32, softness: f32) -> Array1<f32> {
    let heights = neutral.slice(s![1..;3]);
    let (low, high) =
        heights.fold((f32::MAX, f32::MIN), |(low, high), &y| (low.min(y), high.max(y)));
    let share = |y: f32| (y - low) / (high - low).max(f32::MIN_POSITIVE);
    Array1::from_shape_fn(neutral.len(), |i| {
        1.0 / (1.0 + ((share(heights[i / 3]) - level) / softness.max(1e-9)).exp())
    })
}
