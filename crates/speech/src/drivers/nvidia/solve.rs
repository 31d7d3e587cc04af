//! Solves blend shape weights from a posed mesh, as NVIDIA's CPU solver does.

use alive_files::arrays::NpzReader;
use ndarray::{Array1, Array2, s};
use serde::Deserialize;

use super::box_qp::minimise_in_box;
use super::folder::{ShapeFiles, read_floats};
use crate::drivers::{DriverError, Result, read_json};

const DEFAULT_HEAD_SIZE: f64 = 54.7;

#[derive(Deserialize)]
struct SettingsFile {
    blendshape_params: Settings,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    strength_l1regularization: f64,
    strength_l2regularization: f64,
    strength_temporal_smoothing: f64,
    strength_symmetry: f64,
    #[serde(rename = "templateBBSize")]
    head_size: Option<f64>,
    bs_solve_active_poses: Option<Vec<i32>>,
    bs_solve_cancel_poses: Option<Vec<i32>>,
    bs_solve_symmetry_poses: Option<Vec<i32>>,
    bs_weight_multipliers: Option<Vec<f32>>,
    bs_weight_offsets: Option<Vec<f32>>,
}

pub(super) struct Solver {
    pub names: Vec<String>,
    active: Vec<usize>,
    /// Pairs of mutually exclusive shapes. The smaller weight of each pair is forced to zero.
    cancel_pairs: Vec<[usize; 2]>,
    /// The matrix of the normal equations.
    normal: Array2<f64>,
    /// `normal × normal`, because NVIDIA solves the normal equations by least squares again.
    normal_squared: Array2<f64>,
    temporal_weight: f64,
    multipliers: Array1<f32>,
    offsets: Array1<f32>,
}

/// Checks that a list has one value for each shape, or fills a missing list with `default`.
fn per_shape<T: Clone>(
    list: Option<Vec<T>>,
    default: T,
    shapes: usize,
    files: &ShapeFiles,
) -> Result<Vec<T>> {
    let list = Some(list.unwrap_or(vec![default; shapes])).filter(|list| list.len() == shapes);
    let cause = format!("a list does not have one entry for each of the {shapes} shapes");
    list.ok_or_else(|| DriverError::mismatch(&files.config, cause))
}

impl Solver {
    /// Returns the solver, the active shapes (one per row, masked by `frontalMask`) and the neutral
    /// mesh. `size` is the number of coordinates in the mesh.
    pub fn load(files: &ShapeFiles, size: usize) -> Result<(Self, Array2<f32>, Array1<f32>)> {
        let settings = read_json::<SettingsFile>(&files.config)?.blendshape_params;
        let mut file = NpzReader::open(&files.data)?;
        let names = Vec::from_iter(file.texts("poseNames")?.into_iter().skip(1));
        let is_active = per_shape(settings.bs_solve_active_poses, 1, names.len(), files)?;
        let active = Vec::from_iter((0..names.len()).filter(|&shape| is_active[shape] != 0));
        let pairs = |list: Option<Vec<i32>>| -> Result<Vec<[usize; 2]>> {
            let group = per_shape(list, -1, names.len(), files)?;
            let pairs = (0..active.len()).flat_map(|a| (a + 1..active.len()).map(move |b| [a, b]));
            Ok(pairs
                .filter(|&[a, b]| group[active[a]] >= 0 && group[active[a]] == group[active[b]])
                .collect())
        };

        let neutral = read_floats(&mut file, "neutral", Some(size))?;
        let mut mask = Array1::from_elem(size, f32::from(!file.has("frontalMask")));
        for vertex in
            if file.has("frontalMask") { file.list::<u32>("frontalMask")? } else { Vec::new() }
        {
            let first = Some(3 * vertex as usize).filter(|first| first + 3 <= size);
            let first = first.ok_or_else(|| {
                DriverError::mismatch(&files.data, "`frontalMask` names a missing vertex")
            })?;
            mask.slice_mut(s![first..first + 3]).fill(1.0);
        }
        if !size.is_multiple_of(3) {
            return Err(DriverError::mismatch(
                &files.data,
                "`neutral` does not hold three numbers for each vertex",
            ));
        }
        let mut shapes = Array2::zeros((0, size));
        for &shape in &active {
            shapes
                .push_row((read_floats(&mut file, &names[shape], Some(size))? * &mask).view())
                .expect("the size was checked");
        }

        let scale = (bbox_size(&neutral) / settings.head_size.unwrap_or(DEFAULT_HEAD_SIZE)).powi(2);
        let basis = shapes.mapv(f64::from);
        let mut normal =
            basis.dot(&basis.t()) + scale * 0.25 * settings.strength_l1regularization.powi(2);
        // As in NVIDIA's solver, the factor 100 applies here and not to `temporal_weight`.
        let ridge = 10.0 * settings.strength_l2regularization
            + 100.0 * settings.strength_temporal_smoothing;
        normal.diag_mut().mapv_inplace(|value| value + scale * ridge);
        for [a, b] in pairs(settings.bs_solve_symmetry_poses)? {
            for (entry, sign) in [((a, a), 1.0), ((b, b), 1.0), ((a, b), -1.0), ((b, a), -1.0)] {
                normal[entry] += sign * scale * 10.0 * settings.strength_symmetry;
            }
        }
        let solver = Self {
            cancel_pairs: pairs(settings.bs_solve_cancel_poses)?,
            normal_squared: normal.dot(&normal),
            normal,
            temporal_weight: scale * settings.strength_temporal_smoothing,
            multipliers: per_shape(settings.bs_weight_multipliers, 1.0, names.len(), files)?.into(),
            offsets: per_shape(settings.bs_weight_offsets, 0.0, names.len(), files)?.into(),
            names,
            active,
        };
        Ok((solver, shapes, neutral))
    }

    /// Each row of `targets` is a frame's offset from the neutral, projected onto the active shapes.
    pub fn solve(&self, targets: &Array2<f32>) -> Array2<f32> {
        let mut previous = Array1::zeros(self.active.len());
        let mut weights = Array2::zeros((targets.nrows(), self.names.len()));
        for (target, mut frame) in targets.outer_iter().zip(weights.outer_iter_mut()) {
            let rhs = self.normal.dot(&(target.mapv(f64::from) + &previous * self.temporal_weight));
            let mut upper = vec![1.0; previous.len()];
            previous = minimise_in_box(&self.normal_squared, &rhs, &upper, previous);
            if !self.cancel_pairs.is_empty() {
                self.cancel_pairs.iter().for_each(|&[a, b]| {
                    upper[if previous[a] >= previous[b] { b } else { a }] = 0.0
                });
                previous = minimise_in_box(&self.normal_squared, &rhs, &upper, previous);
            }
            for (&shape, &weight) in self.active.iter().zip(&previous) {
                frame[shape] = weight as f32;
            }
        }
        weights * &self.multipliers + &self.offsets
    }
}

fn bbox_size(vertices: &Array1<f32>) -> f64 {
    let span = |axis: usize| {
        let values = vertices.slice(s![axis..;3]);
        let (low, high) = values.fold((f32::MAX, f32::MIN), |(a, b), &v| (a.min(v), b.max(v)));
        f64::from(high - low)
    };
    (0..3).map(|axis| span(axis).powi(2)).sum::<f64>().sqrt()
}
