//! Writes and lists the clips of a rig that captured weights pose.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_files::{FileError, hashes};
use alive_media::FrameRate;
use alive_rig::Rig;
use glam::Vec3;

use crate::listing::in_time_order;
use crate::posed::{ClipRig, RIG};
use crate::{Clip, Cutter, FootageError, track_files};

/// Cuts `frames`, each with its number and its controls, into clips. Returns the frames of each clip.
pub fn write_posed_clips(
    rig: &Rig,
    frames: impl Iterator<Item = (u32, Vec<f32>)>,
    rate: FrameRate,
    out: &Path,
) -> Result<Vec<Range<u32>>, FootageError> {
    let folder = out.join(RIG);
    std::fs::create_dir(&folder).map_err(FileError::io(&folder)).map_err(Box::new)?;
    rig.save(&folder).map_err(Box::new)?;
    let (mut cutter, mut pending, mut done) = (Cutter::new(out, rate), BTreeMap::new(), 0);
    for frame in frames.map(Some).chain([None]) {
        if let Some((frame, controls)) = frame {
            cutter.push(frame, rig.pose(&controls).iter().flat_map(Vec3::to_array).collect())?;
            pending.insert(frame, controls);
        } else {
            cutter.end_clip()?;
        }
        for (path, frames) in cutter.written(done) {
            // Sign-offs know a clip by the hash of the file of its points.
            let sha256 = hashes::hash_file(&path).map_err(Box::new)?;
            let controls = pending.range(frames.clone()).flat_map(|(_, values)| values).copied();
            let mut file = NpzWriter::create(&path)?;
            file.array("controls", &[frames.len(), rig.controls().len()], controls)?;
            file.list("sizes", &[frames.start, frames.end, rig.rest().len() as u32])?;
            file.texts("sha256", &[&sha256])?;
            file.finish()?;
            (pending, done) = (pending.split_off(&frames.end), done + 1);
        }
    }
    cutter.finish()
}

/// Lists what [`write_posed_clips`] wrote, in time order.
pub fn list_posed_clips(folder: &Path) -> Result<Vec<Clip>, FootageError> {
    let rig = ClipRig::of(folder);
    let clip = |path: std::path::PathBuf| {
        let mut file = NpzReader::open(&path)?;
        let sizes: Vec<u32> = file.flat("sizes", &[Some(3)])?;
        let (points_sha256, rig) = (file.texts("sha256")?.pop(), Some(rig.clone()));
        Ok(Clip { points_sha256, rig, ..Clip::new(path, sizes[0]..sizes[1], sizes[2] as usize) })
    };
    in_time_order(track_files(folder)?.into_iter().map(clip).collect::<Result<_, FootageError>>()?)
}

#[cfg(test)]
mod tests {
    use alive_rig::{BlendShape, Control, MeshPart, RigParts};

    use super::*;
    use crate::{FirstFrames, list_clips};

    #[test]
    fn posed_clips_have_the_points_and_hashes_of_clips_that_store_their_points() {
        let rig = Rig::new(RigParts {
            controls: vec![Control::unit("jawOpen")],
            meshes: vec![MeshPart { name: "face".into(), vertices: 3 }],
            positions: Vec3::AXES.into(),
            colours: vec![[0; 3]; 3],
            shapes: vec![BlendShape { input: 0, vertices: vec![1], offsets: vec![Vec3::X] }],
            skin: vec![vec![]; 3],
            ..Default::default()
        });
        let (rig, rate) = (rig.unwrap(), "25".parse().unwrap());
        let frames =
            (3..400).chain(405..408).chain(420..500).map(|n| (n, vec![(n as f32).sin().abs()]));
        let [small, full] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let written = write_posed_clips(&rig, frames.clone(), rate, small.path()).unwrap();
        let mut cutter = Cutter::new(full.path(), rate);
        for (frame, controls) in frames {
            cutter
                .push(frame, rig.pose(&controls).iter().flat_map(Vec3::to_array).collect())
                .unwrap();
        }
        assert!(written.len() >= 3 && written == cutter.finish().unwrap(), "{written:?}");

        let expected = list_clips(full.path(), &FirstFrames::new()).unwrap();
        let actual = list_posed_clips(small.path()).unwrap();
        assert_eq!(Vec::from_iter(actual.iter().map(|clip| clip.frames.clone())), written);
        for (actual, expected) in actual.iter().zip(&expected) {
            assert_eq!(actual.points_sha256, Some(hashes::hash_file(&expected.path).unwrap()));
            let part = actual.frames.start + 2..actual.frames.end - 5;
            let [a, b] =
                [actual, expected].map(|c| c.within(&part).unwrap().read().unwrap().frames);
            assert!(a.concat().iter().zip(b.concat()).all(|(a, b)| a.distance(b) < 1e-6));
        }
    }
}
