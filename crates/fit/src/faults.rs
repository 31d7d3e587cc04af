//! What can be wrong with a clip, and ranking clips by how far they stand out from the others.

use alive_footage::FrameRate;
use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::MM;
use crate::lag::high_pass;
use crate::statistics::{mean, quantile};

/// Of the usual clip's movement. It keeps a silent clip, where both sides are noise, from standing out.
const QUIET_SHARE: f32 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClipFault {
    PoorFit,
    TrackerJump,
    OffSound,
}

impl ClipFault {
    pub fn in_words(self) -> &'static str {
        ["the rig fits it poorly", "the tracker jumps", "the mouth does not follow the sound"]
            [self as usize]
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ClipFigures {
    /// The mean distance that the best controls leave.
    pub fit_mm: f32,
    pub jump_mm: f32,
    /// Between the tracked mouth and the sound's: 0 if they are the same, about 1 if unrelated.
    pub off_sound: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Ranked {
    pub clip: usize,
    /// The figure that stands out most.
    pub fault: ClipFault,
    /// By how many of the clips' standard deviations, estimated from the usual ones.
    pub stands_out: f32,
}

/// The index of the frame that is furthest from halfway between its neighbours, and how far in mm.
pub fn largest_jump(frames: &[Vec<Vec3>]) -> (usize, f32) {
    let jump = |near: &[Vec<Vec3>]| {
        let each = near[0].iter().zip(&near[1]).zip(&near[2]);
        mean(each.map(|((before, now), after)| now.distance(before.midpoint(*after)))) / MM
    };
    (1..).zip(frames.windows(3).map(jump)).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 0.0))
}

/// How far the quick movements of two mouths differ, in means over one clip.
#[derive(Clone, Copy, Debug)]
pub struct Disagreement {
    difference: f32,
    movement: f32,
}

impl Disagreement {
    /// Of two openings, frame by frame.
    pub fn between(a: &[f32], b: &[f32], rate: FrameRate) -> Self {
        let [a, b] = [a, b].map(|openings| high_pass(openings, rate.per_second()));
        let pairs = || a.iter().zip(&b);
        Self {
            difference: mean(pairs().map(|(a, b)| (a - b).powi(2))),
            movement: mean(pairs().map(|(a, b)| a * a + b * b)),
        }
    }

    /// Each clip's [`ClipFigures::off_sound`].
    pub fn shares(clips: &[Self]) -> Vec<f32> {
        let quiet = QUIET_SHARE * quantile(clips.iter().map(|clip| clip.movement), 0.5);
        clips.iter().map(|clip| clip.difference / (clip.movement + quiet).max(1e-12)).collect()
    }
}

pub fn worst_first(clips: &[ClipFigures]) -> Vec<Ranked> {
    // Distances spread by ratios. The least deviations keep very even footage from looking faulty.
    type Figure = fn(&ClipFigures) -> f32;
    let kinds: [(ClipFault, Figure, f32); 3] = [
        (ClipFault::PoorFit, |clip| (clip.fit_mm + 0.05).ln(), 0.15),
        (ClipFault::TrackerJump, |clip| (clip.jump_mm + 0.05).ln(), 0.25),
        (ClipFault::OffSound, |clip| clip.off_sound, 0.05),
    ];
    let scales = kinds.map(|(_, figure, least)| {
        let usual = quantile(clips.iter().map(figure), 0.5);
        let scatter = quantile(clips.iter().map(|clip| (figure(clip) - usual).abs()), 0.5);
        // For normal data, this makes the median distance from the median a standard deviation.
        (usual, (1.4826 * scatter).max(least))
    });
    let worst = |(clip, figures): (usize, &ClipFigures)| {
        let each = kinds.iter().zip(scales).map(|(&(fault, figure, _), (usual, deviation))| {
            Ranked { clip, fault, stands_out: (figure(figures) - usual) / deviation }
        });
        each.max_by(|a, b| a.stands_out.total_cmp(&b.stands_out))
    };
    let mut ranked = Vec::from_iter(clips.iter().enumerate().filter_map(worst));
    ranked.sort_by(|a, b| b.stands_out.total_cmp(&a.stands_out));
    ranked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_still_mouth_under_speech_is_off_the_sound_and_a_silent_clip_is_not() {
        let wave = |size: f32, pace: f32| {
            Vec::from_iter((0..75).map(|frame| size * (pace * frame as f32).sin()))
        };
        let pairs =
            [(1.0, 1.0, 1.0), (1.0, 1.0, 1.0), (1.0, 1.0, 0.7), (0.0, 1.0, 1.0), (0.02, 0.02, 0.7)];
        let clips = pairs.map(|(tracked, heard, pace)| {
            Disagreement::between(&wave(tracked, 1.0), &wave(heard, pace), "25".parse().unwrap())
        });
        let off = Vec::from_iter(Disagreement::shares(&clips).iter().map(|&share| share > 0.5));
        assert_eq!(off, [false, false, true, true, false]);
    }

    #[test]
    fn a_jump_is_found_at_its_frame_and_steady_movement_is_none() {
        let mut frames = Vec::from_iter((0..9).map(|frame| vec![Vec3::X * frame as f32 * MM; 2]));
        assert!(largest_jump(&frames).1 < 1e-4);
        frames[6][0].y = 4.0 * MM;
        assert!(matches!(largest_jump(&frames), (6, 1.99..2.01)));
    }
}
