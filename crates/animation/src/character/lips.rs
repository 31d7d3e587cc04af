//! The lip guard keeps a lip closure shut, whatever idle motion and emotion add.
//!
//! Reducing a smile at every closure would make it flicker. So the smile stays, and the controls
//! that mainly open or close the lips compensate for it.

use std::array::from_fn;
use std::collections::BTreeSet;

use alive_controls::KeyInfo;
use alive_math::MM;
use alive_retarget::{Outline, STATIONS};
use alive_rig::{Face, FacePose};
use glam::Vec3;

/// Lips closer than this are shut, and may part by `SLACK`. Above it, the limit relaxes.
const SHUT: f32 = 1.0 * MM;
const SLACK: f32 = 0.2 * MM;
const EASING: f32 = 3.0;
/// The lips may press into each other by this much, and by more only if the rig needs it.
const MAX_PRESSED: f32 = 0.8 * MM;
/// Each iteration aims this far inside the limit, because the rig is not quite linear.
const MARGIN: f32 = 0.08 * MM;
const ITERATIONS: usize = 5;
const SWEEPS: usize = 60;
const BISECTIONS: i32 = 8;
const DIFFERENCE_STEP: f32 = 0.2;

/// The upper lip's height above the lower lip, from corner to corner.
type Gaps = [f32; STATIONS];

pub(crate) struct LipGuard {
    /// The face reduced to the vertices of the lip outline.
    face: Face,
    outline: Outline,
    /// For each control, the largest change of a gap per unit of the control.
    sensitivities: Vec<f32>,
    closers: Vec<Closer>,
}

struct Closer {
    control: usize,
    /// The change of each gap per unit of the control.
    slopes: Gaps,
    /// The preference for this control, which is high if it does little but change the gaps.
    weight: f32,
}

fn gaps_in(outline: &Outline, points: &[Vec3]) -> Gaps {
    let contour = outline.at(points);
    from_fn(|station| contour.gap(station))
}

fn are_under(gaps: &Gaps, limits: &Gaps) -> bool {
    gaps.iter().zip(limits).all(|(gap, limit)| gap <= limit)
}

impl LipGuard {
    pub fn new(face: &Face, mouth: &Outline) -> Self {
        let vertices = Vec::from_iter(BTreeSet::from_iter(mouth.points()));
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
            let [from, to] = [&before, &after].map(|points| gaps_in(&outline, points));
            let slopes: Gaps = from_fn(|station| (to[station] - from[station]) / DIFFERENCE_STEP);
            let steepest = slopes.iter().fold(0.0, |max, slope| slope.abs().max(max));
            let furthest =
                before.iter().zip(&after).map(|(a, b)| a.distance(*b)).fold(1e-9, f32::max);
            let selectivity = (steepest * DIFFERENCE_STEP / furthest).min(1.0);
            sensitivities.push(steepest.max(if info.moves_mouth() { MM } else { 0.0 }));
            let closer = Closer { control, slopes, weight: selectivity.powi(4) };
            closers.extend(info.moves_mouth().then_some(closer));
        }
        Self { face, outline, sensitivities, closers }
    }

    fn gaps(&self, controls: &[f32], pose: &mut FacePose) -> Gaps {
        self.face.forward(controls, pose);
        gaps_in(&self.outline, pose.points())
    }

    /// `articulation` has the controls without idle motion and emotion. `channels` has their ranges.
    pub fn keep_shut(
        &self,
        articulation: &[f32],
        controls: &mut [f32],
        channels: &[KeyInfo],
        pose: &mut FacePose,
    ) {
        let each = controls.iter().zip(articulation).zip(&self.sensitivities);
        let changes = each.map(|((value, base), sensitivity)| (value - base).abs() * sensitivity);
        if changes.sum::<f32>() < MARGIN {
            return;
        }
        let (intended, mut gaps) = (self.gaps(articulation, pose), self.gaps(controls, pose));
        // The corners of an open mouth touch too, but that is not a closure.
        let max_gaps = intended
            .map(|gap| gap + SLACK + EASING * (gap.max(intended[STATIONS / 2]) - SHUT).max(0.0));
        let min_gaps = intended.map(|gap| gap.min(0.0) - MAX_PRESSED);
        for iteration in 0..=ITERATIONS {
            if are_under(&gaps, &max_gaps) && (iteration > 0 || are_under(&min_gaps, &gaps)) {
                return;
            } else if iteration < ITERATIONS {
                // Each iteration allows more pressing, because staying shut matters more.
                let lower = min_gaps.map(|gap| gap - iteration as f32 * MAX_PRESSED);
                self.close(controls, channels, gaps, [lower, max_gaps.map(|gap| gap - MARGIN)]);
                gaps = self.gaps(controls, pose);
            }
        }
        // The rig cannot compensate fully, so bisect for the fraction that stays within the limit.
        let (mut tried, mut kept) = (1.0, 0.0);
        let mut scale_to = |fraction: f32, controls: &mut [f32]| {
            let each = controls.iter_mut().zip(articulation).zip(&self.sensitivities);
            for ((value, base), _) in each.filter(|entry| *entry.1 > MARGIN) {
                *value = base + (*value - base) * fraction / tried;
            }
            tried = fraction;
        };
        for bisection in 1..=BISECTIONS {
            let fraction = kept + 0.5f32.powi(bisection);
            scale_to(fraction, controls);
            kept = if are_under(&self.gaps(controls, pose), &max_gaps) { fraction } else { kept };
        }
        scale_to(kept, controls);
    }

    /// Makes the smallest change that brings a linearised rig's gaps in bounds, one gap at a time.
    fn close(
        &self,
        controls: &mut [f32],
        channels: &[KeyInfo],
        mut gaps: Gaps,
        [min_gaps, max_gaps]: [Gaps; 2],
    ) {
        for station in (0..STATIONS).cycle().take(STATIONS * SWEEPS) {
            let change =
                gaps[station].max(min_gaps[station]).min(max_gaps[station]) - gaps[station];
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
                gaps.iter_mut()
                    .zip(closer.slopes)
                    .for_each(|(gap, slope)| *gap += slope * (controls[closer.control] - before));
            }
        }
    }
}
