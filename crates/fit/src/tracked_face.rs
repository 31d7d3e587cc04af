//! What is where on a tracked face of any layout, unit and axes, found from how it moves.

use alive_footage::{FootageError, Track, is_mediapipe, triangulate_mediapipe};
use alive_math::statistics::{evenly, quantile};
use alive_math::{MM, Similarity, Surface, Triangle, centroid, point_areas, triangle_normal};
use alive_retarget::{Motion, Outline, Seam, Skin, parted};
use glam::{Mat3, Mat4, Quat, Vec3};
use rayon::prelude::*;

use crate::FitError;
use crate::stabilise::{HeadStabiliser, mean_frame};

/// Frames enough to tell still points from moving ones, and to take a median of.
const SAMPLE_FRAMES: usize = 400;
/// Lips that stay shut this long are in a pause: no consonant shuts them for as long.
const PAUSE_SECONDS: f64 = 0.3;
/// Until it is lined up with a rig, a tracked face is scaled so that its lip seam is this long.
const USUAL_SEAM_LENGTH: f32 = 42.0 * MM;
/// From here up, which is just above the tip of the nose, skin does not follow the mouth.
const LIPS_TO_UPPER_FACE: f32 = 48.0 * MM;

/// Clips of one tracker, read one at a time.
pub struct Footage<'a> {
    /// Each clip's frames a second.
    pub rates: Vec<f64>,
    pub read: &'a (dyn Fn(usize) -> Result<Track, FootageError> + Sync),
    pub faces: Option<&'a [Triangle]>,
}

/// A tracked person with the head held still, upright and at about life size.
#[derive(Clone, Debug, PartialEq)]
pub struct TrackedFace {
    pub rest: Vec<Vec3>,
    /// All triangles, counter-clockwise from outside.
    pub triangles: Vec<Triangle>,
    pub mouth: Outline,
    pub(crate) skin: Vec<Triangle>,
    /// Each point's movement as the mouth opens, per unit of lip gap.
    pub(crate) opening: Vec<Vec3>,
    pub(crate) steadier: HeadStabiliser,
}

impl TrackedFace {
    pub fn study(footage: &Footage) -> Result<Self, FitError> {
        let each = SAMPLE_FRAMES.div_ceil(footage.rates.len().max(1));
        let sample = footage.each_clip(|_, track| {
            let frames = evenly(track.frames.len(), each).map(|f| track.frames[f].clone());
            (frames.collect::<Vec<_>>(), track.neutral)
        })?;
        let (sample, neutrals): (Vec<_>, Vec<_>) = sample.into_iter().unzip();
        let sample = sample.concat();
        let points = sample.first().ok_or(FitError::NoTrackedLips)?.len();
        let triangles = match footage.faces {
            Some(faces) => Some(faces.to_vec()),
            None => is_mediapipe(points).then(|| triangulate_mediapipe(&sample)).flatten(),
        };
        let triangles = triangles.ok_or(FitError::NoFaces(points))?;
        let mut face = Self::from_sample(&sample, triangles).ok_or(FitError::NoTrackedLips)?;

        let neutrals: Vec<_> = neutrals.iter().flatten().map(|n| face.steadier.steady(n)).collect();
        face.rest =
            median_frame(&if neutrals.is_empty() { face.pauses(footage)? } else { neutrals });
        Ok(face)
    }

    /// The frames of a track with the head held still.
    ///
    /// A track with its own `neutral` moves from this face's rest as it moves from that.
    pub fn steady(&self, track: &Track) -> Motion {
        let mut frames: Motion =
            track.frames.iter().map(|frame| self.steadier.steady(frame)).collect();
        if let Some(neutral) = track.neutral.as_ref().map(|neutral| self.steadier.steady(neutral)) {
            for frame in &mut frames {
                for ((point, own), shared) in frame.iter_mut().zip(&neutral).zip(&self.rest) {
                    *point += shared - own;
                }
            }
        }
        frames
    }

    /// For each frame, what takes this face to where the head is, in the axes of the tracker's file.
    pub fn head_places(&self, track: &Track) -> Vec<Mat4> {
        let to_file =
            Mat4::from_scale(Vec3::ONE.with_z(if track.depth_turned { -1.0 } else { 1.0 }));
        let place = |frame: &Vec<Vec3>| {
            let Similarity { rotation, scale, shift } =
                self.steadier.motion_removal(frame).inverse();
            to_file * Mat4::from_scale_rotation_translation(Vec3::splat(scale), rotation, shift)
        };
        track.frames.iter().map(place).collect()
    }

    /// The gap between the lips in each frame.
    pub fn openings(&self, track: &Track) -> Vec<f32> {
        let gap = |frame: &Vec<Vec3>| {
            let (removal, mut lips) = (self.steadier.motion_removal(frame), frame.clone());
            self.mouth.points().for_each(|p| lips[p as usize] = removal.apply(frame[p as usize]));
            self.mouth.shape(&lips).opening()
        };
        track.frames.iter().map(gap).collect()
    }

    /// Which way is up for the head in a frame, in the tracker's own axes.
    pub fn up_in(&self, frame: &[Vec3]) -> Vec3 {
        self.steadier.motion_removal(frame).rotation.inverse() * Vec3::Y
    }

    pub(crate) fn moved(&self, by: &Similarity) -> Self {
        let mut moved = self.clone();
        moved.rest = by.apply_all(&self.rest);
        moved.steadier.places = by.apply_all(&self.steadier.places);
        moved.opening.iter_mut().for_each(|movement| *movement = by.rotation * *movement);
        moved
    }

    /// Looks for the lips' margins again, from the front as it now is.
    pub(crate) fn retrace_mouth(&mut self) {
        let open = parted(&self.rest, &self.opening);
        let traced = Surface::new(&open, &self.skin)
            .and_then(|skin| Outline::trace(&skin, None, self.mouth.centre(&open), 12.0 * MM));
        self.mouth = traced.unwrap_or(self.mouth.clone());
    }

    /// The outline of the eye near each seed.
    pub(crate) fn eyes_near(&self, seeds: &[Vec3]) -> Vec<Option<Outline>> {
        super::rig::trace_eyes(&self.rest, &self.skin, self.triangles.iter().copied(), seeds)
    }

    /// Everything but the true rest, for which the mouth at its most shut stands in.
    fn from_sample(sample: &[Vec<Vec3>], mut triangles: Vec<Triangle>) -> Option<Self> {
        let steadier = HeadStabiliser::learn(sample, &point_areas(&sample[0], &triangles));
        let steady: Vec<Vec<Vec3>> = sample.iter().map(|frame| steadier.steady(frame)).collect();
        let [one, other] = extremes(&steady, &triangles)?;
        let size = point_areas(&one, &triangles).iter().sum::<f32>().sqrt();
        let mut skin = Skin::find(&one, &other, &triangles, 1e-6 * size).triangles;
        let seams = [(&one, &other), (&other, &one)]
            .map(|(shut, open)| Some((Seam::find(shut, open, &skin)?, shut, open)));
        let (seam, shut, open) =
            seams.into_iter().flatten().max_by(|a, b| a.0.sharpness.total_cmp(&b.0.sharpness))?;

        let behind = centroid(shut.iter().copied().zip(point_areas(shut, &skin)));
        let forward = seam.across.cross(-seam.down);
        let forward = forward * forward.dot(seam.centre - behind).signum();
        let axes = Mat3::from_cols((-seam.down).cross(forward), -seam.down, forward);
        let turn = Quat::from_mat3(&axes.transpose()).normalize();
        let upright =
            Similarity::about(seam.centre, turn, USUAL_SEAM_LENGTH / seam.length, Vec3::ZERO);

        let outward = |&t: &Triangle| triangle_normal(shut, t).dot(shut[t[0] as usize] - behind);
        if skin.iter().map(outward).sum::<f32>() < 0.0 {
            skin.iter_mut().chain(&mut triangles).for_each(|triangle| triangle.swap(1, 2));
        }
        let rest = upright.apply_all(shut);
        let steadier = on_the_skull(sample, &rest, &skin)?;
        let opening: Vec<Vec3> =
            open.iter().zip(shut).map(|(o, s)| turn * (o - s) / seam.widest_gap).collect();
        let surface = Surface::new(&parted(&rest, &opening), &skin)?;
        let mouth = Outline::trace(&surface, None, Vec3::ZERO, 16.0 * MM)?;
        (seam.sharpness > 0.5).then_some(Self { rest, triangles, mouth, skin, opening, steadier })
    }

    /// Frames from the middle of pauses with the lips shut, or as near to that as the footage has.
    fn pauses(&self, footage: &Footage) -> Result<Motion, FootageError> {
        let each = SAMPLE_FRAMES.div_ceil(footage.rates.len());
        let candidates = footage.each_clip(|clip, track| {
            let openings = self.openings(&track);
            let half = (PAUSE_SECONDS / 2.0 * footage.rates[clip]).ceil() as usize;
            let widest = |frame: usize| {
                let near =
                    &openings[frame.saturating_sub(half)..openings.len().min(frame + half + 1)];
                near.iter().copied().fold(f32::MIN, f32::max)
            };
            let least = (0..openings.len()).map(widest).fold(f32::MAX, f32::min);
            let shut: Vec<usize> =
                (0..openings.len()).filter(|&f| widest(f) < least + 0.5 * MM).collect();
            let steadied =
                |i: usize| (widest(shut[i]), self.steadier.steady(&track.frames[shut[i]]));
            evenly(shut.len(), each).map(steadied).collect::<Vec<_>>()
        })?;
        let candidates = candidates.concat();
        let limit = quantile(candidates.iter().map(|(widest, _)| *widest), 0.05) + 0.7 * MM;
        Ok(candidates
            .into_iter()
            .filter(|(widest, _)| *widest <= limit)
            .map(|(_, frame)| frame)
            .collect())
    }
}

impl Footage<'_> {
    /// What `summarise` makes of each clip, holding only as many clips as there are threads.
    pub fn each_clip<T: Send>(
        &self,
        summarise: impl Fn(usize, Track) -> T + Sync,
    ) -> Result<Vec<T>, FootageError> {
        let results: Vec<_> = (0..self.rates.len())
            .into_par_iter()
            .map(|clip| Ok(summarise(clip, (self.read)(clip)?)))
            .collect();
        results.into_iter().collect()
    }
}

/// Holds the head still, where `rest` is, by the upper face alone.
///
/// Nose and cheeks follow the mouth a little. With a say, they would take that much out of it.
fn on_the_skull(sample: &[Vec<Vec3>], rest: &[Vec3], skin: &[Triangle]) -> Option<HeadStabiliser> {
    let above = |(area, point): (f32, &Vec3)| if point.y > LIPS_TO_UPPER_FACE { area } else { 0.0 };
    let areas: Vec<f32> = point_areas(rest, skin).into_iter().zip(rest).map(above).collect();
    let mut steadier = HeadStabiliser::learn(sample, &areas);
    let to_rest = steadier.motion_removal(rest).inverse();
    steadier.places = to_rest.apply_all(&steadier.places);
    (steadier.points.len() >= 3).then_some(steadier)
}

/// The mean face at each end of the largest movement, which in speech is the mouth opening.
fn extremes(frames: &[Vec<Vec3>], triangles: &[Triangle]) -> Option<[Vec<Vec3>; 2]> {
    let mean = mean_frame(frames.iter());
    let areas = point_areas(&mean, triangles);
    // A neck or shoulders can move more than the mouth, but only lips and lids pull their
    // neighbourhood apart. So the movement is sought in the lengths of edges and of gaps.
    let pairs = stretching_pairs(frames, &mean, &areas);
    let lengths = |frame: &Vec<Vec3>| -> Vec<f32> {
        pairs.iter().map(|&(a, b, usual)| frame[a].distance(frame[b]) - usual).collect()
    };
    let table: Vec<Vec<f32>> = frames.iter().map(lengths).collect();
    let mut mode = vec![1.0; pairs.len()];
    let mut amounts = Vec::new();
    for _ in 0..20 {
        amounts = table.iter().map(|row| row.iter().zip(&mode).map(|(a, b)| a * b).sum()).collect();
        let norm = amounts.iter().map(|amount: &f32| amount * amount).sum::<f32>().sqrt();
        if !norm.is_normal() {
            return None;
        }
        mode = (0..pairs.len())
            .map(|p| table.iter().zip(&amounts).map(|(row, a)| row[p] * a / norm).sum())
            .collect();
    }
    let mut order: Vec<usize> = (0..frames.len()).collect();
    order.sort_by(|&a, &b| amounts[a].total_cmp(&amounts[b]));
    let end = order.len().div_ceil(7);
    Some(
        [&order[..end], &order[order.len() - end..]]
            .map(|end| mean_frame(end.iter().map(|&f| &frames[f]))),
    )
}

/// Pairs of evenly spread points a short way apart, each with its mean distance over `frames`.
fn stretching_pairs(
    frames: &[Vec<Vec3>],
    mean: &[Vec3],
    areas: &[f32],
) -> Vec<(usize, usize, f32)> {
    let used: Vec<usize> = (0..mean.len()).filter(|&point| areas[point] > 0.0).collect();
    let spacing = (areas.iter().sum::<f32>() / 1200.0).sqrt();
    let spread =
        alive_math::spread_out(&Vec::from_iter(used.iter().map(|&point| mean[point])), spacing);
    let spread: Vec<usize> = spread.into_iter().map(|i| used[i]).collect();
    let pairs =
        spread.iter().enumerate().flat_map(|(i, &a)| spread[..i].iter().map(move |&b| (a, b)));
    let usual = |a: usize, b: usize| {
        alive_math::statistics::mean(frames.iter().map(|f| f[a].distance(f[b])))
    };
    pairs
        .filter(|&(a, b)| mean[a].distance(mean[b]) < 3.5 * spacing)
        .map(|(a, b)| (a, b, usual(a, b)))
        .collect()
}

fn median_frame(frames: &[Vec<Vec3>]) -> Vec<Vec3> {
    let median = |point: usize| {
        Vec3::from_array(
            [0, 1, 2].map(|axis| quantile(frames.iter().map(|frame| frame[point][axis]), 0.5)),
        )
    };
    (0..frames[0].len()).map(median).collect()
}
