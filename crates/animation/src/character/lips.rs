//! The lip guard keeps a lip closure shut, whatever idle motion and emotion add.
//!
//! Weakening a smile at every closure would make the smile flicker. So the smile stays, and the
//! controls that mainly open or close the lips compensate for it.

use std::array::from_fn;
use std::collections::BTreeSet;

use alive_controls::KeyInfo;
use alive_math::MM;
use alive_retarget::{Outline, STATIONS};
use alive_rig::{Face, FacePose};
use glam::Vec3;

/// A smaller gap counts as shut, and may widen by `SLACK`. A larger gap may widen by more.
const SHUT: f32 = 1.0 * MM;
const SLACK: f32 = 0.2 * MM;
/// The extra widening that is allowed for each unit of gap above `SHUT`.
const EASING: f32 = 3.0;
/// The lips may press into each other by this much, and by more only if the rig needs it.
const MAX_PRESSED: f32 = 0.8 * MM;
/// Each iteration aims this far inside the limit, because the rig is not quite linear.
const MARGIN: f32 = 0.08 * MM;
const ITERATIONS: usize = 5;
const SWEEPS: usize = 60;
const BISECTIONS: i32 = 8;
const DIFFERENCE_STEP: f32 = 0.2;

/// The upper lip's height above the lower lip, at each sample (station) from corner to corner.
type Gaps = [f32; STATIONS];

pub(crate) struct LipGuard {
    /// The face reduced to the vertices of the lip outline.
    face: Face,
    outline: Outline,
    /// For each control, the largest change of a gap per unit of the control.
    sensitivities: Vec<f32>,
    closers: Vec<Closer>,
}

/// A mouth control that the guard may adjust.
struct Closer {
    control: usize,
    /// The change of each gap per unit of the control.
    slopes: Gaps,
    /// The preference for this control, which is high if it does little but change the gaps.
    weight: f32,
}

fn measure_gaps(outline: &Outline, vertices: &[Vec3]) -> Gaps {
    let contour = outline.at(vertices);
    from_fn(|station| contour.gap(station))
}

fn are_under(gaps: &Gaps, limits: &Gaps) -> bool {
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
        let (mut sensitivities, mut closers) = (Vec::new(), Vec::new());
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
            let closer = Closer { control, slopes, weight: selectivity.powi(4) };
            closers.extend(info.moves_mouth().then_some(closer));
        }
        Self { face, outline, sensitivities, closers }
    }

    fn gaps(&self, controls: &[f32], pose: &mut FacePose) -> Gaps {
        self.face.forward(controls, pose);
        measure_gaps(&self.outline, pose.vertices())
    }

    /// `articulation` has the controls without idle motion and emotion. `channels` has their ranges.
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
        // The corners of an open mouth touch too, but that is not a closure.
        let max_gaps = targets
            .map(|gap| gap + SLACK + EASING * (gap.max(targets[STATIONS / 2]) - SHUT).max(0.0));
        let min_gaps = targets.map(|gap| gap.min(0.0) - MAX_PRESSED);
        for iteration in 0..=ITERATIONS {
            if are_under(&gaps, &max_gaps) && (iteration > 0 || are_under(&min_gaps, &gaps)) {
                return;
            } else if iteration < ITERATIONS {
                // Each iteration allows more pressing, because staying shut matters more.
                let lower = min_gaps.map(|gap| gap - iteration as f32 * MAX_PRESSED);
                self.project(controls, channels, gaps, [lower, max_gaps.map(|gap| gap - MARGIN)]);
                gaps = self.gaps(controls, pose);
            }
        }
        // The rig cannot compensate fully, so bisect for how much of the added motion can stay.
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
            best = if are_under(&self.gaps(controls, pose), &max_gaps) { fraction } else { best };
        }
        scale_to(best, controls);
    }

    /// Linearises the rig, and moves each gap into its bounds in turn with the smallest change.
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
            let pull = |closer: &Closer, value: f32| {
                let (pull, channel) =
                    (closer.weight * closer.slopes[station], &channels[closer.control]);
                let has_room =
                    if pull * change > 0.0 { value < channel.max } else { value > channel.min };
                if has_room && !channel.locked { pull } else { 0.0 }
            };
            let effect = |c: &Closer| pull(c, controls[c.control]) * c.slopes[station];
            let strength: f32 = self.closers.iter().map(effect).sum();
            for closer in self.closers.iter().filter(|_| strength > 0.0) {
                let (before, channel) = (controls[closer.control], &channels[closer.control]);
                controls[closer.control] = (before + change * pull(closer, before) / strength)
                    .clamp(channel.min, channel.max);
                let delta = controls[closer.control] - before;
                gaps.iter_mut().zip(closer.slopes).for_each(|(gap, slope)| *gap += slope * delta);
            }
        }
    }
}
