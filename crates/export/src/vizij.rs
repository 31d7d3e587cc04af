//! Writes a performance as a Vizij clip, with channels named by their paths in Vizij's standard.

use std::io::{self, Write};

use alive_controls::{STANDARD, standard_muscles, write_baked_clip};
use alive_rig::arkit;

use crate::IdleMotion;

/// The standard's default `gaze/range`, which is the eye angle in radians that maps to 1.
const GAZE_RANGE: f32 = 0.78;
/// `viseme/PP` is 0 when the lip gap is this wide, and rises to 1 as the lips touch.
const CLOSING_METRES: f32 = 0.003;

/// Each list has an entry for each frame.
pub struct VizijClip<'a> {
    pub name: &'a str,
    pub fps: f64,
    /// The weight of each of [`arkit::NAMES`].
    pub weights: &'a [Vec<f32>],
    /// The gap between the lips, in metres, or `None` outside speech.
    pub spoken_gaps: &'a [Option<f32>],
    pub idle_motion: Option<IdleMotion<'a>>,
}

impl VizijClip<'_> {
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let mut channels = Vec::new();
        let mut add = |path: String, value: &dyn Fn(usize) -> f32| {
            channels.push((path, (0..self.weights.len()).map(value).collect()))
        };
        for (path, name) in standard_muscles() {
            let column = arkit::NAMES.iter().position(|n| *n == name).expect("an ARKit name");
            add(path, &|frame| self.weights[frame][column].clamp(0.0, 1.0));
        }
        // No muscle in the standard closes the lips while the jaw is open, so the PP viseme does.
        let closure = |frame: usize| {
            self.spoken_gaps[frame].map_or(0.0, |gap| (1.0 - gap / CLOSING_METRES).clamp(0.0, 1.0))
        };
        add(format!("{STANDARD}viseme/PP"), &closure);
        add(format!("{STANDARD}conversation/speaking"), &|frame| {
            self.spoken_gaps[frame].is_some().into()
        });
        if let Some(idle) = self.idle_motion {
            for (eye, side) in ["left", "right"].into_iter().enumerate() {
                for (axis, name, sign) in [(0, "x", -1.0), (1, "y", 1.0)] {
                    let angle = |frame: usize| {
                        (sign * idle.eyes[frame][eye][axis].to_radians() / GAZE_RANGE)
                            .clamp(-1.0, 1.0)
                    };
                    add(format!("{STANDARD}{side}_eye/pos/{name}"), &angle);
                }
            }
            // The standard has no head and no breath, so these use our control stack's keys.
            let head = Vec::from_iter((0..self.weights.len()).map(|n| idle.head_degrees(n)));
            for (axis, name) in ["yaw", "pitch", "roll"].into_iter().enumerate() {
                add(format!("head/{name}"), &|frame| head[frame][axis]);
            }
            for (axis, name) in [(1, "y"), (2, "z")] {
                add(format!("propsrig/body/translation/{name}"), &|frame| {
                    idle.body_poses[frame].body.metres[axis]
                });
            }
        }
        write_baked_clip(out, self.name, self.fps, &channels)
    }
}
