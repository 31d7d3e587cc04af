//! Writes a performance as NumPy arrays.

use std::path::Path;

use alive_files::arrays::{ArrayError, NpzWriter};
use alive_rig::Rig;
use alive_rig::fast::{FastFace, LANES};
use glam::Mat4;
use rayon::prelude::*;

use crate::{IdleMotion, Performance};

/// Frames are posed in blocks of this size, to bound memory.
const BLOCK_FRAMES: usize = 64;

impl Performance<'_> {
    /// Writes the arrays that docs/formats.md lists, leaving out `verts` unless `with_verts`.
    /// `progress` is called with the number of frames posed.
    pub fn write_npz(
        &self,
        path: &Path,
        with_verts: bool,
        progress: impl Fn(usize),
    ) -> Result<(), ArrayError> {
        let (rig, frames) = (self.face.rig(), self.controls.len());
        let mut file = NpzWriter::create(path)?;
        file.array("fps", &[], [self.fps])?;
        write_controls(&mut file, rig, self.controls)?;
        self.idle_motion.iter().try_for_each(|idle| write_idle_motion(&mut file, idle))?;
        if with_verts {
            let face = FastFace::from_face(self.face);
            let posed =
                self.controls.chunks(BLOCK_FRAMES).enumerate().flat_map(|(block, controls)| {
                    progress(block * BLOCK_FRAMES);
                    let batches = controls.par_chunks(LANES);
                    batches.flat_map_iter(|lanes| face.poses(lanes)).collect::<Vec<_>>()
                });
            let posed = posed.enumerate().map(|(frame, mut vertices)| {
                if let Some(idle) = self.idle_motion {
                    idle.body_rig.apply(&idle.body_poses[frame], &mut vertices);
                }
                vertices
            });
            let values = posed.flatten().flat_map(|vertex| vertex.to_array());
            file.array("verts", &[frames, rig.rest().len(), 3], values)?;
        }
        file.finish()
    }
}

fn write_idle_motion(file: &mut NpzWriter, idle: &IdleMotion) -> Result<(), ArrayError> {
    let IdleMotion { body_rig, body_poses, breath, .. } = idle;
    for (part, name) in ["head", "body"].into_iter().enumerate() {
        let matrices = body_poses.iter().map(|pose| Mat4::from(body_rig.transforms(pose)[part]));
        let rows = matrices.flat_map(|matrix| matrix.transpose().to_cols_array());
        file.array(name, &[body_poses.len(), 4, 4], rows)?;
    }
    file.list("head_share", &body_rig.head_weights)?;
    file.list("body_share", &body_rig.body_weights)?;
    for (column, name) in ["breath_phase", "breath_exhale"].into_iter().enumerate() {
        file.array(name, &[breath.len()], breath.iter().map(|row| row[column]))?;
    }
    file.texts("material_names", &Vec::from_iter(body_rig.materials.iter().map(String::as_str)))?;
    file.array("tints", &[body_poses.len(), body_rig.materials.len(), 4], idle.tint_values())
}

/// Writes each frame's controls, their names, and the mesh in its rest pose.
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
    fn the_vertices_of_every_frame_match_its_controls() {
        let face = Face::plain(
            Rig::new(alive_rig_import::head::built_in_head()).unwrap().subset(&[10, 4000, 6000]),
        );
        let controls: Vec<_> = (0..150).map(|frame| vec![frame as f32 / 150.0; 52]).collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        let performance =
            Performance { face: &face, controls: &controls, fps: 24.0, idle_motion: None };

        performance.write_npz(file.path(), true, |_| ()).unwrap();
        let mut reader = NpzReader::open(file.path()).unwrap();
        let verts = reader.point_sets("verts").unwrap();
        let expected = controls.iter().map(|c| face.pose(c));
        assert_eq!(verts.len(), 150);
        assert!(verts.concat().iter().zip(expected.flatten()).all(|(a, b)| a.distance(b) < 1e-6));
        assert_eq!(reader.flat::<f32>("fps", &[]).unwrap(), [24.0]);

        performance.write_npz(file.path(), false, |_| ()).unwrap();
        assert!(!NpzReader::open(file.path()).unwrap().has("verts"));
    }
}
