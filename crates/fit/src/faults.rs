//! Ranks clips by how much of an outlier each one is in fit error, jumps or audio mismatch.

use alive_math::MM;
use alive_math::statistics::{mean, quantile};
use glam::Vec3;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClipFault {
    PoorFit,
    TrackerJump,
    #[serde(rename = "off_sound")]
    AudioMismatch,
}

impl ClipFault {
    pub fn description(self) -> &'static str {
        ["the rig fits it poorly", "the tracker jumps", "the mouth does not follow the sound"]
            [self as usize]
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ClipMetrics {
    /// The mean distance from the tracked face that remains after solving for the best controls.
    pub fit_mm: f32,
    pub jump_mm: f32,
    /// The mismatch between mouth and audio: 0 if they agree, and about 1 if unrelated.
    #[serde(rename = "off_sound")]
    pub audio_mismatch: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct RankedClip {
    pub clip: usize,
    /// The fault whose metric stands out most.
    pub fault: ClipFault,
    /// That metric's distance above the median, in robust standard deviations.
    pub z_score: f32,
}

/// Returns the frame that is furthest from its neighbours' midpoint, and that distance in mm.
pub fn largest_jump(frames: &[Vec<Vec3>]) -> (usize, f32) {
    let jump = |window: &[Vec<Vec3>]| {
        let triples = window[0].iter().zip(&window[1]).zip(&window[2]);
        mean(triples.map(|((before, now), after)| now.distance(before.midpoint(*after)))) / MM
    };
    (1..).zip(frames.windows(3).map(jump)).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 0.0))
}

pub fn rank_clips(clips: &[ClipMetrics]) -> Vec<RankedClip> {
    // Distances use a log scale. The last column is a floor on the standard deviation, so that tiny
    // differences in uniform footage do not look like faults.
    type Metric = fn(&ClipMetrics) -> f32;
    let kinds: [(ClipFault, Metric, f32); 3] = [
        (ClipFault::PoorFit, |clip| (clip.fit_mm + 0.05).ln(), 0.15),
        (ClipFault::TrackerJump, |clip| (clip.jump_mm + 0.05).ln(), 0.25),
        (ClipFault::AudioMismatch, |clip| clip.audio_mismatch, 0.05),
    ];
    let scales = kinds.map(|(_, metric, floor)| {
        let median = quantile(clips.iter().map(metric), 0.5);
        let mad = quantile(clips.iter().map(|clip| (metric(clip) - median).abs()), 0.5);
        // This factor turns the median absolute deviation into a normal standard deviation.
        (median, (1.4826 * mad).max(floor))
    });
    let worst = |(clip, metrics): (usize, &ClipMetrics)| {
        let scores = kinds.iter().zip(scales).map(|(&(fault, metric, _), (median, deviation))| {
            RankedClip { clip, fault, z_score: (metric(metrics) - median) / deviation }
        });
        scores.max_by(|a, b| a.z_score.total_cmp(&b.z_score))
    };
    let mut ranked = Vec::from_iter(clips.iter().enumerate().filter_map(worst));
    ranked.sort_by(|a, b| b.z_score.total_cmp(&a.z_score));
    ranked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_is_found_at_its_frame_and_steady_movement_is_no_jump() {
        let mut frames = Vec::from_iter((0..9).map(|frame| vec![Vec3::X * frame as f32 * MM; 2]));
        assert!(largest_jump(&frames).1 < 1e-4);
        frames[6][0].y = 4.0 * MM;
        assert!(matches!(largest_jump(&frames), (6, 1.99..2.01)));
    }
}
