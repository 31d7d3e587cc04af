//! One person's way of blinking and of moving their head, measured from their footage.

use std::f32::consts::TAU;

use glam::{EulerRot, Quat, Vec3};
use serde::{Deserialize, Serialize};

use crate::life::blink::SHUT_SECONDS;
use crate::life::{Overrides, Setting, Settings};

/// A tracker sees only part of a blink, so this much of the rig's own counts as one.
const MIN_CLOSURE: f32 = 0.25;
/// Lids that stay down for longer belong to a look down.
const LONGEST_BLINK_SECONDS: f32 = 0.5;
/// Fewer say more about the tracker than about the person.
const FEWEST_BLINKS: usize = 5;
/// Slower changes are of posture, or of the camera.
const WINDOW_SECONDS: f32 = 4.0;
/// Speeds are taken over this long, so that a tracker's jitter does not count.
const SPEED_SECONDS: f32 = 0.12;
/// A head that moves less was held still by its tracker.
const MIN_HEAD_DEGREES: f32 = 0.1;

/// Both lists have a value for each frame.
pub struct TrackedClip {
    pub fps: f32,
    /// How far the lids are down, where 1 is the rig's whole blink.
    pub lids: Vec<f32>,
    /// From the upright head to wherever it is.
    pub heads: Vec<Quat>,
}

/// `None` is what the footage does not show.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Habits {
    pub minutes: f32,
    pub blinks: usize,
    pub blinks_per_minute: Option<f32>,
    /// The median time for which the lids are more than half of their way down.
    pub blink_seconds: Option<f32>,
    /// The standard deviations of yaw, pitch and roll.
    pub head_degrees: Option<[f32; 3]>,
    pub head_cycles_per_second: Option<f32>,
}

fn median(values: &[f32]) -> f32 {
    let mut values = values.to_vec();
    values.sort_by(f32::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}

impl Habits {
    pub fn of(clips: &[TrackedClip]) -> Self {
        let minutes = clips.iter().map(|clip| clip.lids.len() as f32 / clip.fps / 60.0).sum();
        let blinks = Vec::from_iter(clips.iter().flat_map(blink_lengths));
        let (head_degrees, head_cycles_per_second) = head_movement(clips).unzip();
        let are_enough = blinks.len() >= FEWEST_BLINKS;
        Self {
            minutes,
            blinks: blinks.len(),
            blinks_per_minute: are_enough.then(|| blinks.len() as f32 / minutes),
            blink_seconds: are_enough.then(|| median(&blinks)),
            head_degrees,
            head_cycles_per_second,
        }
    }

    /// The footage is of speech. The resting rate and the two halves of a blink keep their usual proportions.
    pub fn overrides(&self) -> Overrides {
        let (usual, mut all) = (Settings::default(), Overrides::default());
        let mut set = |name: &str, value: f32| {
            let [low, high] = Setting::named(name).expect("it is a setting").range;
            all.numbers.insert(name.into(), ((value * 1000.0).round() / 1000.0).clamp(low, high));
        };
        if let Some(rate) = self.blinks_per_minute {
            set("blinks_per_minute_speaking", rate);
            set(
                "blinks_per_minute_resting",
                rate * usual.blinks_per_minute_resting / usual.blinks_per_minute_speaking,
            );
        }
        if let Some(seconds) = self.blink_seconds {
            let scale = 2.0 * (seconds - SHUT_SECONDS)
                / (usual.blink_closing_seconds + usual.blink_opening_seconds);
            set("blink_closing_seconds", scale * usual.blink_closing_seconds);
            set("blink_opening_seconds", scale * usual.blink_opening_seconds);
        }
        let names = ["head_yaw_degrees", "head_pitch_degrees", "head_roll_degrees"];
        names
            .into_iter()
            .zip(self.head_degrees.into_iter().flatten())
            .for_each(|(name, value)| set(name, value));
        self.head_cycles_per_second
            .into_iter()
            .for_each(|value| set("head_cycles_per_second", value));
        all
    }
}

/// Each whole blink's seconds at half its height.
fn blink_lengths(clip: &TrackedClip) -> Vec<f32> {
    let (lids, reach) = (&clip.lids, clip.fps as usize);
    let (mut lengths, mut free_from) = (Vec::new(), 0);
    for peak in 1..lids.len().saturating_sub(1) {
        if peak < free_from || lids[peak] < lids[peak - 1] || lids[peak] <= lids[peak + 1] {
            continue;
        }
        let open = median(&lids[peak.saturating_sub(reach)..lids.len().min(peak + reach + 1)]);
        let half = open.midpoint(lids[peak]);
        let before = (0..peak).rfind(|&frame| lids[frame] < half);
        let after = (peak..lids.len()).find(|&frame| lids[frame] < half);
        let Some((before, after)) = before.zip(after).filter(|_| lids[peak] - open >= MIN_CLOSURE)
        else {
            continue;
        };
        let crossing =
            |outside: usize, inside: usize| (half - lids[outside]) / (lids[inside] - lids[outside]);
        let seconds =
            ((after - before) as f32 - crossing(before, before + 1) - crossing(after, after - 1))
                / clip.fps;
        if seconds <= LONGEST_BLINK_SECONDS {
            lengths.push(seconds);
        }
        free_from = after;
    }
    lengths
}

fn head_movement(clips: &[TrackedClip]) -> Option<([f32; 3], f32)> {
    let (mut squares, mut frames, mut speed_squares, mut speeds) = (Vec3::ZERO, 0, 0.0, 0);
    for clip in clips {
        let apart = (SPEED_SECONDS * clip.fps).round().max(1.0) as usize;
        for window in clip.heads.chunks((WINDOW_SECONDS * clip.fps).max(1.0) as usize) {
            let angles = Vec::from_iter(window.iter().map(|&head| {
                Vec3::from((window[0].inverse() * head).to_euler(EulerRot::YXZ))
                    .map(f32::to_degrees)
            }));
            let mean = angles.iter().sum::<Vec3>() / angles.len() as f32;
            squares += angles.iter().map(|own| (own - mean) * (own - mean)).sum::<Vec3>();
            frames += angles.len();
            for (from, to) in angles.iter().zip(angles.iter().skip(apart)) {
                speed_squares += ((to - from) * clip.fps / apart as f32).length_squared();
                speeds += 1;
            }
        }
    }
    let deviations = (squares / frames.max(1) as f32).map(f32::sqrt);
    let cycles_per_second =
        (speed_squares / speeds.max(1) as f32).sqrt() / (TAU * deviations.length());
    (deviations.length() >= MIN_HEAD_DEGREES).then_some((deviations.to_array(), cycles_per_second))
}
