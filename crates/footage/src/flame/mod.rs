//! Converts FLAME parameters from the VHAP head tracker to vertices.

mod model;
mod numpy;
mod pickle;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use alive_files::arrays::{NpzReader, for_each_row};
use glam::Vec3;
use ndarray::{Array1, aview1};

use crate::input::{check_size, files_in};
use crate::{Cutter, FileErrorKind, FootageError, Progress};

pub use model::FlameModel;

/// VHAP appends these vertices to FLAME's. They affect no other vertices, and are left out.
const TEETH_VERTICES: usize = 120;
const VHAP_EDITION: &str = "flame2023";

/// The editions of FLAME have the same sizes, so only the file's name tells them apart.
/// `edition` is the one that VHAP was changed to use, if any.
pub fn check_flame_edition(model: &Path, edition: Option<&str>) -> Result<(), FootageError> {
    let (found, expected) =
        (model.file_stem().unwrap_or_default().to_string_lossy(), edition.unwrap_or(VHAP_EDITION));
    if found.eq_ignore_ascii_case(expected.trim_end_matches(".pkl")) {
        return Ok(());
    }
    Err(FileErrorKind::FlameEdition(expected.into(), found.into()).in_file(model))
}

/// Finds the last epoch's parameter file. `tracks` is a VHAP run's folder, or its parent.
pub(crate) fn find_parameters(tracks: &Path) -> Result<Option<PathBuf>, FootageError> {
    let last_epoch = |run: &Path| {
        let with_epoch = |path: PathBuf| {
            let epoch = path.file_stem()?.to_str()?.strip_prefix("tracked_flame_params_")?;
            Some((epoch.parse::<u32>().ok()?, path))
        };
        Some(files_in(run, "npz").ok()?.into_iter().filter_map(with_epoch).max()?.1)
    };
    if let Some(file) = last_epoch(tracks) {
        return Ok(Some(file));
    }
    let entries = tracks.read_dir().into_iter().flatten().flatten();
    let mut runs = Vec::from_iter(entries.filter_map(|run| last_epoch(&run.path())));
    match runs.len() {
        0 | 1 => Ok(runs.pop()),
        count => Err(FileErrorKind::SeveralRuns(count).in_file(tracks)),
    }
}

pub(crate) fn convert(
    path: &Path,
    model: &FlameModel,
    cutter: &mut Cutter,
    progress: Progress,
) -> Result<(), FootageError> {
    let mut file = NpzReader::open(path)?;
    let count = file.sizes("expr", &[None, None])?[0];
    check_size(path, count, model.points())?;
    let (expressions, shape) = (file.matrix("expr")?, file.list("shape")?);
    let mut vectors = |name: &str, per_frame: usize| -> Result<Vec<Vec3>, FootageError> {
        let values = file.flat(name, &[Some(count), Some(3 * per_frame)])?;
        Ok(values.chunks(3).map(Vec3::from_slice).collect())
    };
    let (head, neck, jaw) =
        (vectors("rotation", 1)?, vectors("neck_pose", 1)?, vectors("jaw_pose", 1)?);
    let (eyes, shifts) = (vectors("eyes_pose", 2)?, vectors("translation", 1)?);
    let numbers = frame_numbers(&mut file, count)?;

    let mut is_compatible = model.accepts(shape.len(), expressions.ncols());
    for (name, rows) in [("static_offset", 1), ("dynamic_offset", count)] {
        if file.has(name) {
            let points = file.sizes(name, &[Some(rows), None, Some(3)])?[1];
            is_compatible &= [model.points(), model.points() + TEETH_VERTICES].contains(&points);
        }
    }
    if !is_compatible {
        return Err(FileErrorKind::FlameMismatch.in_file(path));
    }
    let add = |points: &Array1<f32>, offsets: &[f32]| points + &aview1(&offsets[..points.len()]);
    let mut shaped = model.shaped(&shape);
    if file.has("static_offset") {
        shaped = add(&shaped, &file.flat("static_offset", &[None; 3])?);
    }
    let mut row = 0;
    let mut push_frame = |shaped: &Array1<f32>| {
        let rotations = [head[row], neck[row], jaw[row], eyes[2 * row], eyes[2 * row + 1]];
        cutter.push(
            numbers[row],
            model.posed(shaped, expressions.row(row), rotations, shifts[row]),
        )?;
        row += 1;
        progress(row, count);
        Ok(())
    };
    if file.has("dynamic_offset") {
        for_each_row(path, Some("dynamic_offset"), |offsets| push_frame(&add(&shaped, offsets)))
    } else {
        (0..count).try_for_each(|_| push_frame(&shaped))
    }
}

/// `timestep_id` holds the names of the images, which VHAP numbers from 0.
fn frame_numbers(file: &mut NpzReader, count: usize) -> Result<Vec<u32>, FootageError> {
    const NAME: &str = "timestep_id";
    let numbers = match file.texts(NAME) {
        _ if !file.has(NAME) => Some((0..count as u32).collect()),
        Ok(texts) => texts.iter().map(|text| text.parse().ok()).collect(),
        Err(_) => file.list(NAME).ok(),
    };
    let is_valid = |ids: &Vec<u32>| ids.len() == count && ids.is_sorted_by(|a, b| a < b);
    numbers.filter(is_valid).ok_or_else(|| FileErrorKind::BadTimesteps.in_file(file.path()))
}
