//! Measures from footage how a person blinks and moves their head.

use std::f32::consts::TAU;

use alive_math::statistics::quantile;
use glam::{EulerRot, Quat, Vec3};
use serde::{Deserialize, Serialize};

use crate::life::blink::SHUT_SECONDS;
use crate::life::{Overrides, Setting, Settings};

/// Trackers underestimate blinks, so lids that close by at least this fraction of the rig's full
/// blink count as blinking.
const MIN_CLOSURE: f32 = 0.25;
/// A longer closure is a downward gaze and not a blink.
const MAX_BLINK_SECONDS: f32 = 0.5;
/// With fewer blinks, the tracker's errors would dominate the statistics.
const MIN_BLINKS: usize = 5;
/// Head motion is measured in windows of this length, to ignore drift of the posture or the camera.
const WINDOW_SECONDS: f32 = 4.0;
/// Speeds are measured over this interval, which suppresses the tracker's jitter.
const SPEED_SECONDS: f32 = 0.12;
/// Less movement than this means that the tracker stabilised the head.
const MIN_HEAD_DEGREES: f32 = 0.1;

/// The tracked lids and head of one clip, with one value for each frame.
pub struct TrackedClip {
    pub fps: f32,
    /// The lids' closure, where 1 is the rig's full blink.
    pub lids: Vec<f32>,
    /// The head's rotation from upright.
    pub heads: Vec<Quat>,
}

/// A measurement is `None` if the footage does not show it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Habits {
    pub minutes: f32,
    pub blinks: usize,
    pub blinks_per_minute: Option<f32>,
    /// The median time for which the lids are more than half closed.
    pub blink_seconds: Option<f32>,
    /// The standard deviations of yaw, pitch and roll.
    pub head_degrees: Option<[f32; 3]>,
    pub head_cycles_per_second: Option<f32>,
}

impl Habits {
    pub fn measure(clips: &[TrackedClip]) -> Self {
        let minutes = clips.iter().map(|clip| clip.lids.len() as f32 / clip.fps / 60.0).sum();
        let blinks = Vec::from_iter(clips.iter().flat_map(blink_durations));
        let (head_degrees, head_cycles_per_second) = measure_head(clips).unzip();
        let has_enough = blinks.len() >= MIN_BLINKS;
        Self {
            minutes,
            blinks: blinks.len(),
            blinks_per_minute: has_enough.then(|| blinks.len() as f32 / minutes),
            blink_seconds: has_enough.then(|| quantile(blinks.iter().copied(), 0.5)),
            head_degrees,
            head_cycles_per_second,
        }
    }

    /// Converts the habits to settings. Footage shows neither the resting blink rate nor separate
    /// closing and opening times, so those are scaled in proportion to their defaults.
    pub fn overrides(&self) -> Overrides {
        let (defaults, mut overrides) = (Settings::default(), Overrides::default());
        let mut set = |name: &str, value: f32| {
            let [low, high] = Setting::named(name).expect("the name is a setting's").range;
            let rounded = (value * 1000.0).round() / 1000.0;
            overrides.numbers.insert(name.into(), rounded.clamp(low, high));
        };
        if let Some(rate) = self.blinks_per_minute {
            set("blinks_per_minute_speaking", rate);
            let resting_rate =
                rate * defaults.blinks_per_minute_resting / defaults.blinks_per_minute_speaking;
            set("blinks_per_minute_resting", resting_rate);
        }
        if let Some(seconds) = self.blink_seconds {
            let scale = 2.0 * (seconds - SHUT_SECONDS)
                / (defaults.blink_closing_seconds + defaults.blink_opening_seconds);
            set("blink_closing_seconds", scale * defaults.blink_closing_seconds);
            set("blink_opening_seconds", scale * defaults.blink_opening_seconds);
        }
        let names = ["head_yaw_degrees", "head_pitch_degrees", "head_roll_degrees"];
        for (name, value) in names.into_iter().zip(self.head_degrees.into_iter().flatten()) {
            set(name, value);
        }
        if let Some(value) = self.head_cycles_per_second {
            set("head_cycles_per_second", value);
        }
        overrides
    }
}

/// Returns each complete blink's duration in seconds, measured at half of its peak closure.
fn blink_durations(clip: &TrackedClip) -> Vec<f32> {
    let (lids, radius) = (&clip.lids, clip.fps as usize);
    let (mut durations, mut next_frame) = (Vec::new(), 0);
    for peak in 1..lids.len().saturating_sub(1) {
        if peak < next_frame || lids[peak] < lids[peak - 1] || lids[peak] <= lids[peak + 1] {
            continue;
        }
        let window = &lids[peak.saturating_sub(radius)..lids.len().min(peak + radius + 1)];
        let baseline = quantile(window.iter().copied(), 0.5);
        let half = baseline.midpoint(lids[peak]);
        let before = (0..peak).rfind(|&frame| lids[frame] < half);
        let after = (peak..lids.len()).find(|&frame| lids[frame] < half);
        let Some((before, after)) =
            before.zip(after).filter(|_| lids[peak] - baseline >= MIN_CLOSURE)
        else {
            continue;
        };
        let crossing =
            |outside: usize, inside: usize| (half - lids[outside]) / (lids[inside] - lids[outside]);
        let seconds =
            ((after - before) as f32 - crossing(before, before + 1) - crossing(after, after - 1))
                / clip.fps;
        if seconds <= MAX_BLINK_SECONDS {
            durations.push(seconds);
        }
        next_frame = after;
    }
    durations
}

/// Returns the standard deviations of yaw, pitch and roll in degrees, and the typical frequency of
/// the head's motion in hertz.
fn measure_head(clips: &[TrackedClip]) -> Option<([f32; 3], f32)> {
    let (mut squares, mut frames, mut speed_squares, mut speed_count) = (Vec3::ZERO, 0, 0.0, 0);
    for clip in clips {
        let stride = (SPEED_SECONDS * clip.fps).round().max(1.0) as usize;
        for window in clip.heads.chunks((WINDOW_SECONDS * clip.fps).max(1.0) as usize) {
            let angles = Vec::from_iter(window.iter().map(|&head| {
                Vec3::from((window[0].inverse() * head).to_euler(EulerRot::YXZ))
                    .map(f32::to_degrees)
            }));
            let mean = angles.iter().sum::<Vec3>() / angles.len() as f32;
            squares += angles.iter().map(|angle| (angle - mean) * (angle - mean)).sum::<Vec3>();
            frames += angles.len();
            for (from, to) in angles.iter().zip(angles.iter().skip(stride)) {
                speed_squares += ((to - from) * clip.fps / stride as f32).length_squared();
                speed_count += 1;
            }
        }
    }
    let deviations = (squares / frames.max(1) as f32).map(f32::sqrt);
    let cycles_per_second =
        (speed_squares / speed_count.max(1) as f32).sqrt() / (TAU * deviations.length());
    (deviations.length() >= MIN_HEAD_DEGREES).then_some((deviations.to_array(), cycles_per_second))
}
