//! Applies NVIDIA's post-processing to the skin or the tongue, and prepares the solver's input.
//!
//! The post-processing is linear, and uses the same temporal filter for all vertices of a region.
//! So it is cheaper to project each frame onto the blend shapes first, and filter the result.

use alive_files::arrays::NpzReader;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::folder::{Folder, Params, read_floats};
use super::solve::Solver;
use crate::drivers::Result;

/// The upper face, the lower face, or the whole tongue.
struct Region {
    /// The strength for each coordinate of each vertex.
    strengths: Array1<f32>,
    half_life_seconds: f64,
}

pub(super) struct Part {
    pub name: &'static str,
    pub solver: Solver,
    /// A matrix of `[regions × active shapes, 3 × vertices]`.
    projection: Array2<f32>,
    half_lives: Vec<f64>,
    /// The projected offset of the face when the network's output is zero.
    bias: Array1<f32>,
}

impl Part {
    pub fn load_all(folder: &Folder) -> Result<Vec<Self>> {
        let (mut data, config) = (NpzReader::open(&folder.data)?, &folder.config);
        let part = |(files, name)| {
            let stem = match folder.params {
                Params::Regression(_) => "shapes_mean",
                Params::Diffusion(_) => "neutral",
            };
            let neutral = read_floats(&mut data, &format!("{stem}_{name}"), None)?;
            let size = neutral.len();
            let (solver, shapes, shapes_neutral) = Solver::load(files, size)?;
            let (strength, offset, regions) = if name == "skin" {
                let offset = read_floats(&mut data, "lip_open_pose_delta", Some(size))?
                    * config.lip_open_offset
                    - read_floats(&mut data, "eye_close_pose_delta", Some(size))?
                        * config.eyelid_open_offset;
                let lower =
                    lower_face_mask(&neutral, config.face_mask_level, config.face_mask_softness);
                let regions = vec![
                    Region {
                        strengths: (1.0 - &lower) * config.upper_face_strength,
                        half_life_seconds: config.upper_face_smoothing,
                    },
                    Region {
                        strengths: lower * config.lower_face_strength,
                        half_life_seconds: config.lower_face_smoothing,
                    },
                ];
                (config.skin_strength, offset, regions)
            } else {
                let offset = Array1::from_shape_fn(size, |i| {
                    [0.0, config.tongue_height_offset, config.tongue_depth_offset][i % 3]
                });
                let tongue = Region { strengths: Array1::ones(size), half_life_seconds: 0.0 };
                (config.tongue_strength.unwrap_or(1.0), offset, vec![tongue])
            };
            let rest_offset = regions
                .iter()
                .fold(neutral - shapes_neutral, |sum, region| sum + &region.strengths * &offset);
            let mut projection = Array2::zeros((0, size));
            for region in &regions {
                projection
                    .append(Axis(0), (&shapes * &region.strengths * strength).view())
                    .expect("the same vertices");
            }
            let half_lives = regions.iter().map(|region| region.half_life_seconds).collect();
            Ok(Self { name, solver, projection, half_lives, bias: shapes.dot(&rest_offset) })
        };
        folder.shapes.iter().zip(["skin", "tongue"]).map(part).collect()
    }

    /// The number of coordinates, which is three for each vertex.
    pub fn size(&self) -> usize {
        self.projection.ncols()
    }

    /// Projects each row of vertex offsets onto the blend shapes.
    pub fn project(&self, offsets: ArrayView2<f32>) -> Array2<f32> {
        offsets.dot(&self.projection.t())
    }

    pub fn empty_projection(&self) -> Array2<f32> {
        Array2::zeros((0, self.projection.nrows()))
    }

    /// Smooths the projected offsets, and solves each frame's blend shape weights.
    pub fn solve(&self, mut projected: Array2<f32>, fps: f64) -> Array2<f32> {
        let shapes = self.bias.len();
        let mut targets = Array2::zeros((projected.nrows(), shapes)) + &self.bias;
        for (region, &half_life) in self.half_lives.iter().enumerate() {
            let mut columns = projected.slice_mut(s![.., region * shapes..(region + 1) * shapes]);
            let decay =
                if half_life > 0.0 { 0.5f64.powf(1.0 / (fps * half_life)) as f32 } else { 0.0 };
            // Apply two first-order filters in series.
            for _ in 0..2 {
                columns.accumulate_axis_inplace(Axis(0), |previous, value| {
                    *value += decay * (previous - *value)
                });
            }
            targets += &columns;
        }
        self.solver.solve(&targets)
    }
}

/// Returns a mask that is 1 well below `level` and 0 well above it. `level` is a fraction of the
/// head's height.
fn lower_face_mask(neutral: &Array1<f32>, level: f32, softness: f32) -> Array1<f32> {
    let heights = neutral.slice(s![1..;3]);
    let (low, high) =
        heights.fold((f32::MAX, f32::MIN), |(low, high), &y| (low.min(y), high.max(y)));
    let fraction = |y: f32| (y - low) / (high - low).max(f32::MIN_POSITIVE);
    Array1::from_shape_fn(neutral.len(), |i| {
        1.0 / (1.0 + ((fraction(heights[i / 3]) - level) / softness.max(1e-9)).exp())
    })
}
