//! The lip guard keeps the lips shut where speech shuts them, whatever idle motion and emotion add.
//!
//! Weakening a smile at every closure would make it flicker. So the guard leaves the smile as it
//! is, and adjusts the controls that mainly open or close the lips.

use std::array::from_fn;
use std::collections::BTreeSet;

use alive_controls::KeyInfo;
use alive_math::MM;
use alive_retarget::{Outline, STATIONS};
use alive_rig::{Face, FacePose};
use glam::Vec3;

/// A gap below `SHUT` counts as shut. Idle motion and emotion may widen it by at most `SLACK`.
const SHUT: f32 = 1.0 * MM;
const SLACK: f32 = 0.2 * MM;
/// A gap above `SHUT` may widen further, by this multiple of its excess over `SHUT`.
const RELAX: f32 = 3.0;
/// The lips may overlap by this much, or by more if they cannot otherwise stay shut.
const MAX_OVERLAP: f32 = 0.8 * MM;
/// Each iteration aims this far inside the limit, because the rig is not quite linear.
const MARGIN: f32 = 0.08 * MM;
const ITERATIONS: usize = 5;
const SWEEPS: usize = 60;
const BISECTIONS: i32 = 8;
const DIFFERENCE_STEP: f32 = 0.2;

/// The vertical gap between the lips at each station. Stations are spaced from corner to corner.
type Gaps = [f32; STATIONS];

pub(crate) struct LipGuard {
    /// A copy of the face with only the vertices of the lip outline.
    face: Face,
    outline: Outline,
    /// For each control, the largest change of a gap per unit of the control.
    sensitivities: Vec<f32>,
    lip_controls: Vec<LipControl>,
}

/// A mouth control that the guard may adjust.
struct LipControl {
    control: usize,
    /// The change of each gap per unit of the control.
    slopes: Gaps,
    /// How strongly the guard prefers this control. It is high if the control changes little else.
    weight: f32,
}

fn measure_gaps(outline: &Outline, vertices: &[Vec3]) -> Gaps {
    let contour = outline.at(vertices);
    from_fn(|station| contour.gap(station))
}

fn all_at_most(gaps: &Gaps, limits: &Gaps) -> bool {
    gaps.iter().zip(limits).all(|(gap, limit)| gap <= limit)
}

impl LipGuard {
    pub fn new(face: &Face, mouth: &Outline) -> Self {
        let vertices = Vec::from_iter(BTreeSet::from_iter(mouth.vertices()));
        let outline =
            mouth.renumbered(|vertex| vertices.partition_point(|&other| other < vertex) as u32);
        let face = face.subset(&vertices);

        // The jaw is slightly open, because some controls act only on an open jaw.
        let mut controls = face.rig().arkit_values(&[("jawOpen", 0.1)]);
        let before = face.pose(&controls);
        let (mut sensitivities, mut lip_controls) = (Vec::new(), Vec::new());
        for (control, info) in face.rig().controls().iter().enumerate() {
            controls[control] += DIFFERENCE_STEP;
            let after = face.pose(&controls);
            controls[control] -= DIFFERENCE_STEP;
            let [from, to] = [&before, &after].map(|posed| measure_gaps(&outline, posed));
            let slopes: Gaps = from_fn(|station| (to[station] - from[station]) / DIFFERENCE_STEP);
            let max_slope = slopes.iter().fold(0.0, |max, slope| slope.abs().max(max));
            let max_shift =
                before.iter().zip(&after).map(|(a, b)| a.distance(*b)).fold(1e-9, f32::max);
            let selectivity = (max_slope * DIFFERENCE_STEP / max_shift).min(1.0);
            sensitivities.push(max_slope.max(if info.moves_mouth() { MM } else { 0.0 }));
            let entry = LipControl { control, slopes, weight: selectivity.powi(4) };
            lip_controls.extend(info.moves_mouth().then_some(entry));
        }
        Self { face, outline, sensitivities, lip_controls }
    }

    fn gaps(&self, controls: &[f32], pose: &mut FacePose) -> Gaps {
        self.face.forward(controls, pose);
        measure_gaps(&self.outline, pose.vertices())
    }

    /// Adjusts `controls` so that the lips stay shut wherever they are shut in `articulation`, the
    /// values without idle motion and emotion. `channels` gives each control's range.
    pub fn keep_shut(
        &self,
        articulation: &[f32],
        controls: &mut [f32],
        channels: &[KeyInfo],
        pose: &mut FacePose,
    ) {
        let rows = controls.iter().zip(articulation).zip(&self.sensitivities);
        let changes = rows.map(|((value, base), sensitivity)| (value - base).abs() * sensitivity);
        if changes.sum::<f32>() < MARGIN {
            return;
        }
        let (targets, mut gaps) = (self.gaps(articulation, pose), self.gaps(controls, pose));
        // The corners touch even in an open mouth, so a wide gap at the centre relaxes their limits.
        let max_gaps = targets
            .map(|gap| gap + SLACK + RELAX * (gap.max(targets[STATIONS / 2]) - SHUT).max(0.0));
        let min_gaps = targets.map(|gap| gap.min(0.0) - MAX_OVERLAP);
        for iteration in 0..=ITERATIONS {
            if all_at_most(&gaps, &max_gaps) && (iteration > 0 || all_at_most(&min_gaps, &gaps)) {
                return;
            } else if iteration < ITERATIONS {
                // Each iteration allows more overlap, because keeping the lips shut matters more.
                let lower = min_gaps.map(|gap| gap - iteration as f32 * MAX_OVERLAP);
                self.project(controls, channels, gaps, [lower, max_gaps.map(|gap| gap - MARGIN)]);
                gaps = self.gaps(controls, pose);
            }
        }
        // The guard failed, so scale down idle motion and emotion. Bisect for the largest safe scale.
        let (mut scale, mut best) = (1.0, 0.0);
        let mut scale_to = |fraction: f32, controls: &mut [f32]| {
            let rows = controls.iter_mut().zip(articulation).zip(&self.sensitivities);
            for ((value, base), _) in rows.filter(|entry| *entry.1 > MARGIN) {
                *value = base + (*value - base) * fraction / scale;
            }
            scale = fraction;
        };
        for bisection in 1..=BISECTIONS {
            let fraction = best + 0.5f32.powi(bisection);
            scale_to(fraction, controls);
            best = if all_at_most(&self.gaps(controls, pose), &max_gaps) { fraction } else { best };
        }
        scale_to(best, controls);
    }

    /// Brings each gap within its bounds in turn, by the smallest weighted change of the controls.
    /// The rig is treated as linear.
    fn project(
        &self,
        controls: &mut [f32],
        channels: &[KeyInfo],
        mut gaps: Gaps,
        [lower, upper]: [Gaps; 2],
    ) {
        for station in (0..STATIONS).cycle().take(STATIONS * SWEEPS) {
            let change = gaps[station].max(lower[station]).min(upper[station]) - gaps[station];
            if change.abs() < MARGIN / 100.0 {
                continue;
            }
            let gain = |entry: &LipControl, value: f32| {
                let (gain, channel) =
                    (entry.weight * entry.slopes[station], &channels[entry.control]);
                let has_room =
                    if gain * change > 0.0 { value < channel.max } else { value > channel.min };
                if has_room && !channel.locked { gain } else { 0.0 }
            };
            let effect = |c: &LipControl| gain(c, controls[c.control]) * c.slopes[station];
            let total_effect: f32 = self.lip_controls.iter().map(effect).sum();
            for entry in self.lip_controls.iter().filter(|_| total_effect > 0.0) {
                let (before, channel) = (controls[entry.control], &channels[entry.control]);
                controls[entry.control] = (before + change * gain(entry, before) / total_effect)
                    .clamp(channel.min, channel.max);
                let delta = controls[entry.control] - before;
                gaps.iter_mut().zip(entry.slopes).for_each(|(gap, slope)| *gap += slope * delta);
            }
        }
    }
}
