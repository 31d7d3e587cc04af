//! Chooses the frames of video that show the creator's face best: at rest, and from several sides.

use alive_fit::Identity;
use alive_footage::Track;
use alive_math::MM;
use alive_math::statistics::{evenly_spaced, mean, quantile};
use alive_media::VideoStills;
use alive_project::{ClipEntry, Project};
use alive_retarget::Region;
use alive_skin::Shot;
use glam::{Mat4, Vec2, Vec3, Vec3Swizzles};
use image::RgbImage;
use rayon::prelude::*;

use crate::Result;

const MAX_CLIPS: usize = 60;
const FRONT_SHOTS: usize = 16;
const SHOTS_PER_SIDE: usize = 4;
/// A head counts as turned in this share of the frames on each side.
const TURNED_SHARE: f32 = 0.06;
/// A head that turns less than this from its usual pose is not shown as turned.
const MIN_TURN_DEGREES: f32 = 3.0;
/// Shots are spread out in time, so that a passing hand is in few of them.
const MIN_SECONDS_APART: f64 = 0.6;
/// A shot that is this much further from rest than the best one has half the weight.
const HALF_WEIGHT_UNREST: f32 = 1.5 * MM;
/// How much movement of the lips and of the lids counts, beside that of the whole face.
const LIP_WEIGHT: f32 = 1.0;
const LID_WEIGHT: f32 = 2.0;

/// The reasons are in order of how far the search got.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NoShots {
    NoVideo,
    Unreadable,
    NotInPixels,
}

/// A tracked frame whose picture has yet to be read.
#[derive(Clone)]
pub(crate) struct Candidate {
    frame: u32,
    points: Vec<Vec3>,
    to_pixels: Mat4,
    /// How far the face is from rest, in metres.
    unrest: f32,
}

/// The head's turn to its own left, in degrees.
fn yaw(to_pixels: &Mat4) -> f32 {
    let right = to_pixels.row(0);
    right.z.atan2(right.x).to_degrees()
}

impl Candidate {
    pub fn read(self, stills: &VideoStills, weight: f32) -> Option<Shot> {
        let image = stills.frame(self.frame).ok()?;
        Some(Shot { image, points: self.points, to_pixels: self.to_pixels, weight })
    }

    /// Trackers that work in metres, or in fractions of the picture, give no upright face inside it.
    fn is_in_pixels(&self, image: &RgbImage) -> bool {
        let size = Vec2::new(image.width() as f32, image.height() as f32);
        let inside = self
            .points
            .iter()
            .filter(|p| p.xy().cmpgt(Vec2::ZERO).all() && p.xy().cmplt(size).all());
        let up = self.to_pixels.transform_vector3(0.2 * Vec3::Y);
        10 * inside.count() > 9 * self.points.len()
            && up.y < -0.5 * up.length()
            && up.length() > 0.05 * size.y
    }
}

/// Lists every frame of a clip.
pub(crate) fn candidates(
    entry: &ClipEntry,
    Identity { tracked, correspondence, .. }: &Identity,
) -> Result<Vec<Candidate>> {
    let track: Track = entry.clip.read()?;
    let unrest = |stabilised: &Vec<Vec3>| {
        let displacement = correspondence.displacement(stabilised);
        let movement = |region: Region| {
            let points =
                correspondence.surface_points.iter().zip(&correspondence.regions).step_by(7);
            mean(
                points
                    .filter(|(_, r)| **r == region)
                    .map(|(point, _)| point.at(&displacement).xy().length()),
            )
        };
        let gap = correspondence.tracked_mouth(&displacement).opening().max(0.0);
        mean(displacement.iter().map(|d| d.length()))
            + LIP_WEIGHT * (movement(Region::Lips) + gap)
            + LID_WEIGHT * movement(Region::Eyes)
    };
    let measures = tracked
        .head_transforms(&track)
        .into_iter()
        .zip(Vec::from_iter(tracked.stabilise(&track).iter().map(unrest)));
    let frames = entry.clip.frames.clone().zip(track.frames).zip(measures);
    Ok(frames
        .map(|((frame, points), (to_pixels, unrest))| Candidate {
            frame,
            points,
            to_pixels,
            unrest,
        })
        .collect())
}

/// Returns shots from the training clips of one recording, so that they share their light. It is
/// the one that shows the face largest. The first shot is the most restful.
pub(crate) fn find_shots(
    project: &Project,
    identity: &Identity,
) -> Result<Result<Vec<Shot>, NoShots>> {
    let (clips, mut obstacle, mut best) = (project.identity_clips(), NoShots::NoVideo, (0.0, None));
    for own in clips.chunk_by(|a, b| a.recording == b.recording) {
        let Some(stills) = project.recordings[own[0].recording].stills() else { continue };
        let first = candidates(own[0], identity)?.swap_remove(0);
        match first.clone().read(&stills, 1.0) {
            None => obstacle = obstacle.max(NoShots::Unreadable),
            Some(shot) if !first.is_in_pixels(&shot.image) => obstacle = NoShots::NotInPixels,
            Some(shot) if shot.pixels_per_metre() > 1.1 * best.0 => {
                best = (shot.pixels_per_metre(), Some((own, stills)))
            }
            Some(_) => {}
        }
    }
    let Some((clips, stills)) = best.1 else { return Ok(Err(obstacle)) };
    let picks = Vec::from_iter(evenly_spaced(clips.len(), MAX_CLIPS));
    let frames = picks
        .par_iter()
        .map(|&clip| candidates(clips[clip], identity))
        .collect::<Result<Vec<_>>>()?;
    let recording = &project.recordings[clips[0].recording];
    let chosen = choose(frames.concat(), recording.rate.frame_at(MIN_SECONDS_APART));
    let least = chosen[0].unrest;
    let read = |frame: Candidate| {
        let weight = (1.0 + ((frame.unrest - least) / HALF_WEIGHT_UNREST).powi(2)).recip();
        frame.read(&stills, weight)
    };
    let shots: Vec<_> = chosen.into_par_iter().filter_map(read).collect();
    Ok(Some(shots).filter(|shots| !shots.is_empty()).ok_or(NoShots::Unreadable))
}

fn choose(mut frames: Vec<Candidate>, min_frames_apart: u32) -> Vec<Candidate> {
    frames.sort_by(|a, b| a.unrest.total_cmp(&b.unrest));
    let [right, left] = [TURNED_SHARE, 1.0 - TURNED_SHARE]
        .map(|share| quantile(frames.iter().map(|f| yaw(&f.to_pixels)), share));
    let mut chosen = Vec::<Candidate>::new();
    for (yaws, count) in [
        (f32::MIN..=f32::MAX, FRONT_SHOTS),
        (f32::MIN..=right, SHOTS_PER_SIDE),
        (left..=f32::MAX, SHOTS_PER_SIDE),
    ] {
        let (start, others) = (chosen.len(), chosen.clone());
        for frame in frames.iter().filter(|frame| yaws.contains(&yaw(&frame.to_pixels))) {
            let is_new = chosen[start..]
                .iter()
                .all(|other| other.frame.abs_diff(frame.frame) >= min_frames_apart)
                && others.iter().all(|other| other.frame != frame.frame);
            if is_new && chosen.len() < start + count {
                chosen.push(frame.clone());
            }
        }
    }
    chosen
}

/// Picks the shots that a reviewer sees, each with its label.
pub(crate) fn front_and_turned(shots: &[Shot]) -> impl Iterator<Item = (&'static str, &Shot)> {
    let by = |cost: &dyn Fn(f32, f32) -> f32| {
        let cost = |shot: &Shot| cost(yaw(&shot.to_pixels), shot.weight);
        shots.iter().min_by(|a, b| cost(a).total_cmp(&cost(b)))
    };
    let front = by(&|degrees, weight| degrees.abs() - 10.0 * weight);
    let is_turned = |shot: &&Shot| {
        front.is_some_and(|front| {
            (yaw(&shot.to_pixels) - yaw(&front.to_pixels)).abs() > MIN_TURN_DEGREES
        })
    };
    let [right, left] = [1.0, -1.0].map(|sign| by(&|degrees, _| sign * degrees).filter(is_turned));
    [("front", front), ("turned right", right), ("turned left", left)]
        .into_iter()
        .filter_map(|(label, shot)| Some((label, shot?)))
}
