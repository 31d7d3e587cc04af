//! What can be wrong with a clip, and ranking clips by how far they stand out from the others.

use alive_math::MM;
use alive_math::statistics::{mean, quantile};
use glam::Vec3;
use serde::{Deserialize, Serialize};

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
    fn a_jump_is_found_at_its_frame_and_steady_movement_is_none() {
        let mut frames = Vec::from_iter((0..9).map(|frame| vec![Vec3::X * frame as f32 * MM; 2]));
        assert!(largest_jump(&frames).1 < 1e-4);
        frames[6][0].y = 4.0 * MM;
        assert!(matches!(largest_jump(&frames), (6, 1.99..2.01)));
    }
}
