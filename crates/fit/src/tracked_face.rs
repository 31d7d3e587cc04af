//! Finds the parts of a tracked face from how it moves, in any layout, unit and axes.

use alive_footage::{FootageError, Track, is_mediapipe, mediapipe_lip_gap, triangulate_mediapipe};
use alive_math::statistics::{evenly_spaced, mean, quantile};
use alive_math::{
    MM, Similarity, Surface, Triangle, centroid, farthest_point_sample, mean_frame,
    triangle_normal, vertex_areas, vertex_normals,
};
use alive_retarget::{LipSeam, Motion, Outline, Skin, part_lips};
use glam::{Mat3, Mat4, Quat, Vec3};
use rayon::prelude::*;

use crate::FitError;
use crate::parallax::Depths;
use crate::stabilise::HeadStabiliser;

/// This many frames are enough to find the points that stay still, and to take a median.
const SAMPLE_FRAMES: usize = 400;
/// Lips that stay shut this long indicate a pause, because no consonant lasts as long.
const PAUSE_SECONDS: f64 = 0.3;
/// The lips are shut in at least this share of the frames of any speech.
const SHUT_SHARE: f32 = 0.04;
/// A tracker's noise can part shut lips by this much.
const MIN_PARTING: f32 = 0.5 * MM;
/// Until it is aligned with a rig, a tracked face is scaled so that its lip seam is this long.
const SEAM_LENGTH: f32 = 42.0 * MM;
/// Skin at least this far above the lips (just past the nose's tip) does not move with the mouth.
const LIPS_TO_UPPER_FACE: f32 = 48.0 * MM;

/// Clips that share one tracked mesh. They are loaded on demand.
pub struct Footage<'a> {
    /// The frame rate of each clip.
    pub rates: Vec<f64>,
    pub read: &'a (dyn Fn(usize) -> Result<Track, FootageError> + Sync),
    pub faces: Option<&'a [Triangle]>,
}

/// A tracked face with the head's motion removed, upright and at about life size.
#[derive(Clone, Debug, PartialEq)]
pub struct TrackedFace {
    pub rest: Vec<Vec3>,
    /// Every triangle of the mesh, counter-clockwise when seen from outside.
    pub triangles: Vec<Triangle>,
    pub mouth: Outline,
    pub(crate) skin: Vec<Triangle>,
    /// Each point's movement as the mouth opens, per unit of lip gap.
    pub(crate) open_offsets: Vec<Vec3>,
    pub(crate) stabiliser: HeadStabiliser,
    /// Only reshaping needs this, so it is not stored. It is `None` if the tracker's depth is trusted.
    pub(crate) depths: Option<Depths>,
}

impl TrackedFace {
    pub fn from_footage(footage: &Footage) -> Result<Self, FitError> {
        let quota = SAMPLE_FRAMES.div_ceil(footage.rates.len().max(1));
        let sample = footage.map_clips(|_, track| {
            let frames = evenly_spaced(track.frames.len(), quota).map(|f| track.frames[f].clone());
            (frames.collect::<Vec<_>>(), track.neutral, track.has_assumed_axes)
        })?;
        let (sample, neutrals, has_assumed_axes): (Vec<_>, Vec<_>, Vec<_>) =
            sample.into_iter().collect();
        let sample = sample.concat();
        let point_count = sample.first().ok_or(FitError::NoTrackedLips)?.len();
        let triangles = match footage.faces {
            Some(faces) => Some(faces.to_vec()),
            None => is_mediapipe(point_count).then(|| triangulate_mediapipe(&sample)).flatten(),
        };
        let triangles = triangles.ok_or(FitError::NoFaces(point_count))?;
        let mut face =
            Self::from_sample(&sample, triangles.clone()).ok_or(FitError::NoTrackedLips)?;
        // A mirror turns a mesh inside out. So does listing the corners clockwise, which is harmless.
        if face.triangles != triangles && has_assumed_axes.contains(&true) {
            return Err(FitError::UnknownAxes);
        }

        let normals = vertex_normals(&face.rest, &face.skin);
        face.depths = mediapipe_lip_gap(&sample[0])
            .map(|_| Depths::measure(&sample, &face.stabiliser, &normals));

        let neutrals: Vec<_> =
            neutrals.iter().flatten().map(|n| face.stabiliser.stabilise(n)).collect();
        if neutrals.is_empty() {
            face.rest = median_frame(&face.find_pauses(footage)?);
            face.shut_resting_lips(&Track { frames: sample, ..Default::default() });
        } else {
            face.rest = median_frame(&neutrals);
        }
        Ok(face)
    }

    /// Someone who never pauses with shut lips still shuts them for consonants.
    fn shut_resting_lips(&mut self, sample: &Track) {
        let gap = |vertices: &[Vec3]| self.mouth.shape(vertices).opening();
        let excess = gap(&self.rest) - quantile(self.openings(sample), SHUT_SHARE).max(0.0);
        let gap_per_offset = gap(&self.open_offsets);
        if excess > MIN_PARTING && gap_per_offset > 0.0 {
            let pairs = self.rest.iter_mut().zip(&self.open_offsets);
            pairs.for_each(|(point, offset)| *point -= offset * (excess / gap_per_offset));
        }
    }

    /// Returns the frames of a track with the head's motion removed.
    ///
    /// If the track has a `neutral`, each frame's offsets from it are added to `self.rest`.
    pub fn stabilise(&self, track: &Track) -> Motion {
        let align = |frame: &Vec<Vec3>| self.stabiliser.stabilise(frame);
        let mut frames: Motion = track.frames.iter().map(align).collect();
        if let Some(neutral) = track.neutral.as_ref().map(align) {
            for frame in &mut frames {
                for ((point, neutral), rest) in frame.iter_mut().zip(&neutral).zip(&self.rest) {
                    *point += rest - neutral;
                }
            }
        }
        frames
    }

    /// Returns each frame's matrix from this face's space to the tracker's, including head motion.
    pub fn head_transforms(&self, track: &Track) -> Vec<Mat4> {
        let to_file = Mat4::from_scale(Vec3::ONE.with_z(if track.z_flipped { -1.0 } else { 1.0 }));
        let transform = |frame: &Vec<Vec3>| {
            let Similarity { rotation, scale, shift } = self.stabiliser.alignment(frame).inverse();
            to_file * Mat4::from_scale_rotation_translation(Vec3::splat(scale), rotation, shift)
        };
        track.frames.iter().map(transform).collect()
    }

    /// Returns the gap between the lips in each frame.
    pub fn openings(&self, track: &Track) -> Vec<f32> {
        let gap = |frame: &Vec<Vec3>| {
            let (align, mut lips) = (self.stabiliser.alignment(frame), frame.clone());
            self.mouth.vertices().for_each(|p| lips[p as usize] = align.apply(frame[p as usize]));
            self.mouth.shape(&lips).opening()
        };
        track.frames.iter().map(gap).collect()
    }

    /// Returns the head's up direction in a frame, in the tracker's axes.
    pub fn up_direction(&self, frame: &[Vec3]) -> Vec3 {
        self.stabiliser.alignment(frame).rotation.inverse() * Vec3::Y
    }

    pub(crate) fn transformed(&self, transform: &Similarity) -> Self {
        let mut face = self.clone();
        face.rest = transform.apply_all(&self.rest);
        face.stabiliser.positions = transform.apply_all(&self.stabiliser.positions);
        face.depths = self.depths.as_ref().map(|depths| depths.transformed(transform));
        face.open_offsets.iter_mut().for_each(|offset| *offset = transform.rotation * *offset);
        face
    }

    /// Returns this face with the best estimate of its true shape at rest. Motion counts from the
    /// tracker's own resting face, so this is only for reshaping.
    pub(crate) fn with_true_depths(&self) -> Self {
        let mut face = self.clone();
        if let Some(Depths { axis, corrections, .. }) = &self.depths {
            face.rest.iter_mut().zip(corrections).for_each(|(point, depth)| *point += axis * depth);
        }
        face
    }

    /// Traces the lips' margins again, because a rotation changes how they look from the front.
    pub(crate) fn retrace_mouth(&mut self) {
        let open = part_lips(&self.rest, &self.open_offsets);
        let traced = Surface::new(&open, &self.skin)
            .and_then(|skin| Outline::trace(&skin, None, self.mouth.centre(&open), 12.0 * MM));
        self.mouth = traced.unwrap_or(self.mouth.clone());
    }

    /// Builds the face from sample frames, with the most closed mouth as a provisional `rest`.
    fn from_sample(sample: &[Vec<Vec3>], mut triangles: Vec<Triangle>) -> Option<Self> {
        let stabiliser = HeadStabiliser::from_frames(sample, &vertex_areas(&sample[0], &triangles));
        let aligned: Motion = sample.iter().map(|frame| stabiliser.stabilise(frame)).collect();
        let [one, other] = extreme_poses(&aligned, &triangles)?;
        let size = vertex_areas(&one, &triangles).iter().sum::<f32>().sqrt();
        let mut skin = Skin::find(&one, &other, &triangles, 1e-6 * size).triangles;
        // Which pose has the mouth shut is not yet known, so try both orders.
        let seams = [(&one, &other), (&other, &one)]
            .map(|(shut, open)| Some((LipSeam::find(shut, open, &skin)?, shut, open)));
        let (seam, shut, open) =
            seams.into_iter().flatten().max_by(|a, b| a.0.strain.total_cmp(&b.0.strain))?;

        let centre = centroid(shut.iter().copied().zip(vertex_areas(shut, &skin)));
        let forward = seam.across.cross(-seam.down);
        let forward = forward * forward.dot(seam.centre - centre).signum();
        let axes = Mat3::from_cols((-seam.down).cross(forward), -seam.down, forward);
        let rotation = Quat::from_mat3(&axes.transpose()).normalize();
        let upright =
            Similarity::from_pivot(seam.centre, rotation, SEAM_LENGTH / seam.length, Vec3::ZERO);

        let outward = |&t: &Triangle| triangle_normal(shut, t).dot(shut[t[0] as usize] - centre);
        if skin.iter().map(outward).sum::<f32>() < 0.0 {
            skin.iter_mut().chain(&mut triangles).for_each(|triangle| triangle.swap(1, 2));
        }
        let rest = upright.apply_all(shut);
        let stabiliser = upper_face_stabiliser(sample, &rest, &skin)?;
        let open_offsets: Vec<Vec3> =
            open.iter().zip(shut).map(|(o, s)| rotation * (o - s) / seam.widest_gap).collect();
        let surface = Surface::new(&part_lips(&rest, &open_offsets), &skin)?;
        let mouth = Outline::trace(&surface, None, Vec3::ZERO, 16.0 * MM)?;
        let face = Self { rest, triangles, mouth, skin, open_offsets, stabiliser, depths: None };
        (seam.strain > 0.5).then_some(face)
    }

    /// Returns frames from the middle of pauses in which the lips are most nearly shut.
    fn find_pauses(&self, footage: &Footage) -> Result<Motion, FootageError> {
        let quota = SAMPLE_FRAMES.div_ceil(footage.rates.len());
        let candidates = footage.map_clips(|clip, track| {
            let openings = self.openings(&track);
            let radius = (PAUSE_SECONDS / 2.0 * footage.rates[clip]).ceil() as usize;
            let widest = |frame: usize| {
                let window =
                    &openings[frame.saturating_sub(radius)..openings.len().min(frame + radius + 1)];
                window.iter().copied().fold(f32::MIN, f32::max)
            };
            let min = (0..openings.len()).map(widest).fold(f32::MAX, f32::min);
            let shut: Vec<usize> =
                (0..openings.len()).filter(|&f| widest(f) < min + 0.5 * MM).collect();
            let candidate =
                |i: usize| (widest(shut[i]), self.stabiliser.stabilise(&track.frames[shut[i]]));
            evenly_spaced(shut.len(), quota).map(candidate).collect::<Vec<_>>()
        })?;
        let candidates = candidates.concat();
        let limit = quantile(candidates.iter().map(|(widest, _)| *widest), 0.05) + 0.7 * MM;
        let pauses = candidates.into_iter().filter(|(widest, _)| *widest <= limit);
        Ok(pauses.map(|(_, frame)| frame).collect())
    }
}

impl Footage<'_> {
    /// Applies `summarise` to each clip, loading only one clip for each thread at a time.
    pub fn map_clips<T: Send>(
        &self,
        summarise: impl Fn(usize, Track) -> T + Sync,
    ) -> Result<Vec<T>, FootageError> {
        let summary = |clip: usize| (self.read)(clip).map(|track| summarise(clip, track));
        let results: Vec<_> = (0..self.rates.len()).into_par_iter().map(summary).collect();
        results.into_iter().collect()
    }
}

/// Builds a stabiliser that aligns frames with `rest` by the upper face alone.
///
/// The nose and cheeks follow the mouth a little, so aligning by them would hide mouth motion.
fn upper_face_stabiliser(
    sample: &[Vec<Vec3>],
    rest: &[Vec3],
    skin: &[Triangle],
) -> Option<HeadStabiliser> {
    let upper_area = |(area, p): (f32, &Vec3)| if p.y > LIPS_TO_UPPER_FACE { area } else { 0.0 };
    let areas: Vec<f32> = vertex_areas(rest, skin).into_iter().zip(rest).map(upper_area).collect();
    let mut stabiliser = HeadStabiliser::from_frames(sample, &areas);
    let to_rest = stabiliser.alignment(rest).inverse();
    stabiliser.positions = to_rest.apply_all(&stabiliser.positions);
    (stabiliser.points.len() >= 3).then_some(stabiliser)
}

/// Returns the mean face with the mouth shut and with it open, in either order.
fn extreme_poses(frames: &[Vec<Vec3>], triangles: &[Triangle]) -> Option<[Vec<Vec3>; 2]> {
    // In a few seconds of video a smile or a blink can be the largest movement, so known lips win.
    let gaps: Option<Vec<f32>> = frames.iter().map(|frame| mediapipe_lip_gap(frame)).collect();
    let scores = gaps.or_else(|| largest_movement(frames, triangles))?;
    let mut order: Vec<usize> = (0..frames.len()).collect();
    order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    let end = order.len().div_ceil(7);
    let ends = [&order[..end], &order[order.len() - end..]];
    Some(ends.map(|end| mean_frame(end.iter().map(|&f| &frames[f]))))
}

/// Returns how far each frame is along the largest movement, which in speech is the mouth's.
fn largest_movement(frames: &[Vec<Vec3>], triangles: &[Triangle]) -> Option<Vec<f32>> {
    let average = mean_frame(frames.iter());
    let areas = vertex_areas(&average, triangles);
    // A neck or shoulders can move more than the mouth, but only lips and eyelids pull nearby
    // points apart. So use the first principal component of the distances between nearby points.
    let pairs = nearby_pairs(frames, &average, &areas);
    let lengths = |frame: &Vec<Vec3>| -> Vec<f32> {
        pairs.iter().map(|&(a, b, mean_length)| frame[a].distance(frame[b]) - mean_length).collect()
    };
    let table: Vec<Vec<f32>> = frames.iter().map(lengths).collect();
    let mut axis = vec![1.0; pairs.len()];
    let mut scores = Vec::new();
    for _ in 0..20 {
        scores = table.iter().map(|row| row.iter().zip(&axis).map(|(a, b)| a * b).sum()).collect();
        let norm = scores.iter().map(|score: &f32| score * score).sum::<f32>().sqrt();
        if !norm.is_normal() {
            return None;
        }
        axis = (0..pairs.len())
            .map(|p| table.iter().zip(&scores).map(|(row, a)| row[p] * a / norm).sum())
            .collect();
    }
    Some(scores)
}

/// Returns pairs of nearby, evenly spread points, each with its mean distance over `frames`.
fn nearby_pairs(frames: &[Vec<Vec3>], face: &[Vec3], areas: &[f32]) -> Vec<(usize, usize, f32)> {
    let used: Vec<usize> = (0..face.len()).filter(|&point| areas[point] > 0.0).collect();
    let spacing = (areas.iter().sum::<f32>() / 1200.0).sqrt();
    let samples =
        farthest_point_sample(&Vec::from_iter(used.iter().map(|&point| face[point])), spacing);
    let samples: Vec<usize> = samples.into_iter().map(|i| used[i]).collect();
    let pairs =
        samples.iter().enumerate().flat_map(|(i, &a)| samples[..i].iter().map(move |&b| (a, b)));
    let near_pairs = pairs.filter(|&(a, b)| face[a].distance(face[b]) < 3.5 * spacing);
    near_pairs.map(|(a, b)| (a, b, mean(frames.iter().map(|f| f[a].distance(f[b]))))).collect()
}

fn median_frame(frames: &[Vec<Vec3>]) -> Vec<Vec3> {
    let median = |point: usize, axis: usize| quantile(frames.iter().map(|f| f[point][axis]), 0.5);
    (0..frames[0].len()).map(|p| Vec3::from_array([0, 1, 2].map(|axis| median(p, axis)))).collect()
}
