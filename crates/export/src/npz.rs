//! A performance as NumPy arrays.

use std::path::Path;

use alive_files::arrays::{ArrayError, NpzWriter};
use alive_rig::Rig;
use alive_rig::fast::{FastFace, LANES};
use glam::Mat4;
use rayon::prelude::*;

use crate::{Life, Performance};

/// Frames posed at once. Only these are ever in memory, however long the performance.
const BLOCK_FRAMES: usize = 64;

impl Performance<'_> {
    /// Writes the arrays that docs/formats.md lists, leaving out `verts` unless `with_verts`.
    ///
    /// `progress` is called with the number of frames posed.
    pub fn write_npz(
        &self,
        path: &Path,
        with_verts: bool,
        progress: impl Fn(usize),
    ) -> Result<(), ArrayError> {
        let rig = self.face.rig();
        let frames = self.controls.len();
        let mut file = NpzWriter::create(path)?;
        file.array("fps", &[], [self.fps])?;
        write_controls(&mut file, rig, self.controls)?;
        self.life.iter().try_for_each(|life| write_life(&mut file, life))?;
        if with_verts {
            let face = FastFace::of(self.face);
            let posed =
                self.controls.chunks(BLOCK_FRAMES).enumerate().flat_map(|(block, controls)| {
                    progress(block * BLOCK_FRAMES);
                    controls
                        .par_chunks(LANES)
                        .flat_map_iter(|lanes| face.poses(lanes))
                        .collect::<Vec<_>>()
                });
            let posed = posed.enumerate().map(|(frame, mut points)| {
                self.life
                    .iter()
                    .for_each(|life| life.figure.carry(&life.bearings[frame], &mut points));
                points
            });
            file.array(
                "verts",
                &[frames, rig.rest().len(), 3],
                posed.flatten().flat_map(|point| point.to_array()),
            )?;
        }
        file.finish()
    }
}

fn write_life(
    file: &mut NpzWriter,
    Life { figure, bearings, breath, .. }: &Life,
) -> Result<(), ArrayError> {
    for (part, name) in ["head", "body"].into_iter().enumerate() {
        let rows = bearings
            .iter()
            .flat_map(|own| Mat4::from(figure.places(own)[part]).transpose().to_cols_array());
        file.array(name, &[bearings.len(), 4, 4], rows)?;
    }
    file.list("head_share", &figure.head_shares)?;
    for (column, name) in ["breath_phase", "breath_exhale"].into_iter().enumerate() {
        file.array(name, &[breath.len()], breath.iter().map(|own| own[column]))?;
    }
    file.texts("material_names", &Vec::from_iter(figure.materials.iter().map(String::as_str)))?;
    let tints = bearings
        .iter()
        .flat_map(|own| &own.tints)
        .flat_map(|tint| tint.colour.extend(tint.glow).to_array());
    file.array("tints", &[bearings.len(), figure.materials.len(), 4], tints)
}

/// Each frame's controls, with their names and the resting mesh.
pub fn write_controls(
    file: &mut NpzWriter,
    rig: &Rig,
    frames: &[Vec<f32>],
) -> Result<(), ArrayError> {
    let names = Vec::from_iter(rig.controls().iter().map(|control| control.name.as_str()));
    file.texts("control_names", &names)?;
    file.array("controls", &[frames.len(), names.len()], frames.iter().flatten().copied())?;
    file.points("neutral", rig.rest())?;
    let triangles = rig.parts().triangles.iter().map(|t| t.map(|corner| corner as i32));
    file.triples("faces", &Vec::from_iter(triangles))
}

#[cfg(test)]
mod tests {
    use alive_files::arrays::NpzReader;
    use alive_rig::Face;

    use super::*;

    #[test]
    fn every_frame_is_its_controls_posed() {
        let face = Face::plain(
            Rig::new(alive_rig_import::head::built_in_head()).unwrap().subset(&[10, 4000, 6000]),
        );
        let controls: Vec<_> = (0..150).map(|frame| vec![frame as f32 / 150.0; 52]).collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        let performance = Performance { face: &face, controls: &controls, fps: 24.0, life: None };

        performance.write_npz(file.path(), true, |_| ()).unwrap();
        let mut read = NpzReader::open(file.path()).unwrap();
        let (verts, plain) =
            (read.point_sets("verts").unwrap(), controls.iter().map(|c| face.pose(c)));
        assert_eq!(verts.len(), 150);
        assert!(verts.concat().iter().zip(plain.flatten()).all(|(a, b)| a.distance(b) < 1e-6));
        assert_eq!(read.flat::<f32>("fps", &[]).unwrap(), [24.0]);

        performance.write_npz(file.path(), false, |_| ()).unwrap();
        assert!(!NpzReader::open(file.path()).unwrap().has("verts"));
    }
}
