//! A video that is put in time, and scaled so that everyone's mouth moves alike.
//!
//! How widely someone speaks, and whether they smile, cannot be heard. Left in, it would be noise.

use std::ops::Range;

use alive_fit::Lag;
use alive_math::statistics::{evenly_spaced, mean, quantile, std_deviation};
use alive_math::{MM, mean_frame};
use alive_retarget::MouthShape;
use alive_train::Targets;
use glam::{Vec3, vec3};

use super::head::{BaseHead, gauges};
use super::prepare::{ClipData, MARGIN_SECONDS, Prepared};
use crate::Result;

/// The quantiles of the lip gap that count as shut and as wide open.
const SHUT_AND_WIDE: [f32; 2] = [0.05, 0.95];
/// Everyone's wide open mouth is scaled to this gap.
const WIDE_GAP: f32 = 14.0 * MM;
/// The mouth's width is scaled to this standard deviation. That is more than real mouths have,
/// because only part of it can be predicted, and "oo" must still look round.
const WIDTH_DEVIATION: f32 = 3.5 * MM;
/// On average, a speaking mouth is this much narrower than a resting one.
const MEAN_NARROWING: f32 = 1.5 * MM;
const MAX_GAIN: f32 = 3.0;
/// A mouth is half open between these shares of `WIDE_GAP`.
const HALF_OPEN: Range<f32> = 0.2..0.8;
const MAX_SAMPLED_CLIPS: usize = 30;

pub(super) struct Take {
    pub person: String,
    pub video: Prepared,
    /// The lag of each clip.
    pub lags: Vec<Lag>,
    shut_gaps: [f32; 3],
    mean_width: f32,
    gain: Vec3,
    /// The mean scaled displacement while the mouth is half open.
    half_open: Vec<Vec3>,
}

/// One clip of a take, ready to train on.
pub(super) struct TimedClip {
    pub samples: Vec<f32>,
    /// Each frame's time in `samples`, in seconds.
    pub times: Vec<f64>,
    pub targets: Targets,
}

/// Returns the head's vertices with the mouth half open: as tall as the average take's, and with
/// no smile.
pub(super) fn shared_half_open(takes: &[&Take], head: &BaseHead) -> Vec<Vec3> {
    let (average, rest) =
        (mean_frame(takes.iter().map(|take| &take.half_open)), head.sampled.face.rig().rest());
    let vertices = head.with_jaw_open(WIDE_GAP / 2.0).into_iter().zip(rest).zip(average);
    vertices.map(|((posed, rest), average)| posed.with_y(rest.y + average.y)).collect()
}

impl Take {
    /// Returns `None` if the mouth is never half open.
    pub fn new(person: String, video: Prepared, lags: Vec<Lag>) -> Result<Option<Self>> {
        let clips =
            evenly_spaced(video.clips.len(), MAX_SAMPLED_CLIPS).map(|clip| video.read(clip));
        let clips = clips.collect::<Result<Vec<_>>>()?;
        let mouths = || clips.iter().flat_map(|clip| &clip.mouths);
        let shut_gaps =
            [0, 1, 2].map(|gap| quantile(mouths().map(|m| m.gaps[gap]), SHUT_AND_WIDE[0]).max(0.0));
        let wide = quantile(mouths().map(MouthShape::opening), SHUT_AND_WIDE[1]) - shut_gaps[1];
        let deviation = std_deviation(&Vec::from_iter(mouths().map(|mouth| mouth.width)));
        let gain = |wanted: f32, found: f32| (wanted / found.max(0.1 * MM)).min(MAX_GAIN);
        let gain = vec3(gain(WIDTH_DEVIATION, deviation), gain(WIDE_GAP, wide), 0.0);
        let mean_width = mean(mouths().map(|mouth| mouth.width));
        let frames = mouths().zip(clips.iter().flat_map(|clip| &clip.displacements));
        let half_open = frames.filter(|(m, _)| {
            HALF_OPEN.contains(&(gain.y * (m.opening() - shut_gaps[1]) / WIDE_GAP))
        });
        let half_open = Vec::from_iter(
            mean_frame(half_open.map(|(_, face)| face)).into_iter().map(|v| gain * v),
        );
        Ok((!half_open.is_empty()).then_some(Self {
            person,
            video,
            lags,
            shut_gaps,
            mean_width,
            gain,
            half_open,
        }))
    }

    /// Pairs the take with the index of each of its clips.
    pub fn clips(&self) -> impl Iterator<Item = (&Self, usize)> {
        (0..self.video.clips.len()).map(move |clip| (self, clip))
    }

    /// The targets move about the face `half_open` as this person moves about their own.
    /// Their widths count from the width at rest.
    pub fn clip(&self, clip: usize, half_open: &[Vec3]) -> Result<TimedClip> {
        let ClipData { displacements, mouths, samples } = self.video.read(clip)?;
        let points = |(frame, mouth): (Vec<Vec3>, &MouthShape)| {
            let point = |v: usize| half_open[v] + self.gain * frame[v] - self.half_open[v];
            (0..frame.len()).map(point).chain(gauges(mouth.opening(), mouth.width)).collect()
        };
        let mouth = |mouth: MouthShape| MouthShape {
            gaps: [0, 1, 2].map(|gap| self.gain.y * (mouth.gaps[gap] - self.shut_gaps[gap])),
            width: self.gain.x * (mouth.width - self.mean_width) - MEAN_NARROWING,
        };
        let time = |frame: u32| {
            MARGIN_SECONDS + self.lags[clip].audio_time(self.video.rate.seconds(frame))
        };
        let times = (0..mouths.len() as u32).map(time).collect();
        let mouths = Vec::from_iter(mouths.into_iter().map(mouth));
        let targets = Targets {
            points: displacements.into_iter().zip(&mouths).map(points).collect(),
            mouths,
        };
        Ok(TimedClip { samples, times, targets })
    }
}
