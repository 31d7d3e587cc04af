//! NVIDIA's solve from a posed mesh to blend shape weights, as its CPU solver has it.

use alive_files::arrays::NpzReader;
use ndarray::{Array1, Array2, s};
use serde::Deserialize;

use super::bounded::least_in_box;
use super::folder::ShapeFiles;
use super::part::numbers;
use crate::drivers::{DriverError, Result, read_json};

const USUAL_HEAD_SIZE: f64 = 54.7;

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
    /// Pairs of active shapes, of which only the larger is kept.
    cancel: Vec<[usize; 2]>,
    /// The matrix of the normal equations. NVIDIA takes least squares on those, so its square is solved with.
    normal: Array2<f64>,
    squared: Array2<f64>,
    to_last: f64,
    multipliers: Array1<f32>,
    offsets: Array1<f32>,
}

/// One value for each shape, from a list that may be left out.
fn each<T: Clone>(
    list: Option<Vec<T>>,
    usual: T,
    shapes: usize,
    files: &ShapeFiles,
) -> Result<Vec<T>> {
    let list = Some(list.unwrap_or(vec![usual; shapes])).filter(|list| list.len() == shapes);
    list.ok_or_else(|| {
        DriverError::misfit(
            &files.config,
            format!("a list does not have one entry for each of the {shapes} shapes"),
        )
    })
}

impl Solver {
    /// Also gives the active shapes as rows, zero outside the mask, and the neutral that they move from.
    pub fn load(files: &ShapeFiles, size: usize) -> Result<(Self, Array2<f32>, Array1<f32>)> {
        let settings = read_json::<SettingsFile>(&files.config)?.blendshape_params;
        let mut file = NpzReader::open(&files.data)?;
        let names = Vec::from_iter(file.texts("poseNames")?.into_iter().skip(1));
        let is_active = each(settings.bs_solve_active_poses, 1, names.len(), files)?;
        let active = Vec::from_iter((0..names.len()).filter(|&shape| is_active[shape] != 0));
        let pairs = |list: Option<Vec<i32>>| -> Result<Vec<[usize; 2]>> {
            let group = each(list, -1, names.len(), files)?;
            let all = (0..active.len()).flat_map(|a| (a + 1..active.len()).map(move |b| [a, b]));
            Ok(all
                .filter(|&[a, b]| group[active[a]] >= 0 && group[active[a]] == group[active[b]])
                .collect())
        };

        let neutral = numbers(&mut file, "neutral", Some(size))?;
        let mut mask = Array1::from_elem(size, f32::from(!file.has("frontalMask")));
        for point in
            if file.has("frontalMask") { file.list::<u32>("frontalMask")? } else { Vec::new() }
        {
            let first = Some(3 * point as usize).filter(|first| first + 3 <= size);
            let first = first.ok_or_else(|| {
                DriverError::misfit(&files.data, "`frontalMask` names a missing point")
            })?;
            mask.slice_mut(s![first..first + 3]).fill(1.0);
        }
        if !size.is_multiple_of(3) {
            return Err(DriverError::misfit(&files.data, "`neutral` does not hold whole points"));
        }
        let mut shapes = Array2::zeros((0, size));
        for &shape in &active {
            shapes
                .push_row((numbers(&mut file, &names[shape], Some(size))? * &mask).view())
                .expect("the size was checked");
        }

        let scale = (diagonal(&neutral) / settings.head_size.unwrap_or(USUAL_HEAD_SIZE)).powi(2);
        let precise = shapes.mapv(f64::from);
        let mut normal =
            precise.dot(&precise.t()) + scale * 0.25 * settings.strength_l1regularization.powi(2);
        // The factor 100 on the smoothing is here and not in `to_last`, as in NVIDIA's own solver.
        let ridge = 10.0 * settings.strength_l2regularization
            + 100.0 * settings.strength_temporal_smoothing;
        normal.diag_mut().mapv_inplace(|value| value + scale * ridge);
        for [a, b] in pairs(settings.bs_solve_symmetry_poses)? {
            for (at, sign) in [((a, a), 1.0), ((b, b), 1.0), ((a, b), -1.0), ((b, a), -1.0)] {
                normal[at] += sign * scale * 10.0 * settings.strength_symmetry;
            }
        }
        let solver = Self {
            cancel: pairs(settings.bs_solve_cancel_poses)?,
            squared: normal.dot(&normal),
            normal,
            to_last: scale * settings.strength_temporal_smoothing,
            multipliers: each(settings.bs_weight_multipliers, 1.0, names.len(), files)?.into(),
            offsets: each(settings.bs_weight_offsets, 0.0, names.len(), files)?.into(),
            names,
            active,
        };
        Ok((solver, shapes, neutral))
    }

    /// Each row of `targets` is a frame's offset from the neutral, projected onto the active shapes.
    pub fn solve(&self, targets: &Array2<f32>) -> Array2<f32> {
        let mut last = Array1::zeros(self.active.len());
        let mut weights = Array2::zeros((targets.nrows(), self.names.len()));
        for (target, mut frame) in targets.outer_iter().zip(weights.outer_iter_mut()) {
            let pull = self.normal.dot(&(target.mapv(f64::from) + &last * self.to_last));
            let mut most = vec![1.0; last.len()];
            last = least_in_box(&self.squared, &pull, &most, last);
            if !self.cancel.is_empty() {
                self.cancel
                    .iter()
                    .for_each(|&[a, b]| most[if last[a] >= last[b] { b } else { a }] = 0.0);
                last = least_in_box(&self.squared, &pull, &most, last);
            }
            self.active
                .iter()
                .zip(&last)
                .for_each(|(&shape, &weight)| frame[shape] = weight as f32);
        }
        weights * &self.multipliers + &self.offsets
    }
}

/// Of the box around the points.
fn diagonal(points: &Array1<f32>) -> f64 {
    let span = |axis: usize| {
        let values = points.slice(s![axis..;3]);
        f64::from(
            values.fold(f32::MIN, |high, &v| high.max(v))
                - values.fold(f32::MAX, |low, &v| low.min(v)),
        )
    };
    (0..3).map(|axis| span(axis).powi(2)).sum::<f64>().sqrt()
}
