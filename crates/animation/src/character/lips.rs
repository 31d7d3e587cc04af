//! Keeping shut the lips that speech has shut, whatever life and emotion add.
//!
//! Taking a smile back at every closure would make it flicker. So the smile stays, and the
//! controls that mostly part or join the lips make up for it.

use std::array::from_fn;
use std::collections::BTreeSet;

use alive_controls::KeyInfo;
use alive_retarget::Outline;
use alive_rig::{Face, FacePose};
use glam::Vec3;

const MM: f32 = 0.001;
/// Lips closer than this are shut, and may part by the slack. The limit eases off above it.
const SHUT: f32 = 1.0 * MM;
const SLACK: f32 = 0.2 * MM;
const EASING: f32 = 3.0;
/// They are kept from pressing into each other by more, as far as the rig allows.
const MAX_PRESSED: f32 = 0.8 * MM;
/// A round aims this far inside the limit, as the rig is not quite linear.
const MARGIN: f32 = 0.08 * MM;
const ROUNDS: usize = 5;
const SWEEPS: usize = 60;
const HALVINGS: i32 = 8;
const PROBING_STEP: f32 = 0.2;
/// An outline's, from corner to corner.
const STATIONS: usize = 9;

/// The upper lip's height over the lower, along the mouth.
type Gaps = [f32; STATIONS];

pub(crate) struct Lips {
    /// On the points of the lips' margins alone.
    face: Face,
    outline: Outline,
    /// For each control, the most that a unit of it changes a gap.
    sensitivities: Vec<f32>,
    closers: Vec<Closer>,
}

struct Closer {
    control: usize,
    /// For a unit of it.
    slopes: Gaps,
    /// High where it does little else.
    willingness: f32,
}

fn gaps_in(outline: &Outline, points: &[Vec3]) -> Gaps {
    from_fn(|station| outline.upper[station].at(points).y - outline.lower[station].at(points).y)
}

fn are_under(gaps: &Gaps, limits: &Gaps) -> bool {
    gaps.iter().zip(limits).all(|(gap, limit)| gap <= limit)
}

impl Lips {
    pub fn of(face: &Face, mouth: &Outline) -> Self {
        let corners = mouth.upper.iter().chain(&mouth.lower).flat_map(|address| address.corners);
        let points = Vec::from_iter(BTreeSet::from_iter(corners));
        let renumber = |point: u32| points.partition_point(|&own| own < point) as u32;
        let [upper, lower] =
            [mouth.upper, mouth.lower].map(|margin| margin.map(|own| own.renumbered(renumber)));
        let (face, outline) = (face.subset(&points), Outline { upper, lower });

        // A little open, as some controls act only on an open jaw.
        let mut controls = face.rig().arkit_values(&[("jawOpen", 0.1)]);
        let before = face.pose(&controls);
        let (mut sensitivities, mut closers) = (Vec::new(), Vec::new());
        for (control, own) in face.rig().controls().iter().enumerate() {
            controls[control] += PROBING_STEP;
            let after = face.pose(&controls);
            controls[control] -= PROBING_STEP;
            let [from, to] = [&before, &after].map(|points| gaps_in(&outline, points));
            let slopes: Gaps = from_fn(|station| (to[station] - from[station]) / PROBING_STEP);
            let steepest = slopes.iter().fold(0.0, |most, own| own.abs().max(most));
            let furthest =
                before.iter().zip(&after).map(|(a, b)| a.distance(*b)).fold(1e-9, f32::max);
            let purity = (steepest * PROBING_STEP / furthest).min(1.0);
            sensitivities.push(steepest.max(if own.moves_mouth() { MM } else { 0.0 }));
            closers.extend(own.moves_mouth().then_some(Closer {
                control,
                slopes,
                willingness: purity.powi(4),
            }));
        }
        Self { face, outline, sensitivities, closers }
    }

    fn gaps(&self, controls: &[f32], pose: &mut FacePose) -> Gaps {
        self.face.forward(controls, pose);
        gaps_in(&self.outline, pose.points())
    }

    /// `firm` is the face without what must yield. `channels` are those of the controls.
    pub fn keep_shut(
        &self,
        firm: &[f32],
        controls: &mut [f32],
        channels: &[KeyInfo],
        pose: &mut FacePose,
    ) {
        let each = controls.iter().zip(firm).zip(&self.sensitivities);
        if each.map(|((own, firm), sensitivity)| (own - firm).abs() * sensitivity).sum::<f32>()
            < MARGIN
        {
            return;
        }
        let (meant, mut gaps) = (self.gaps(firm, pose), self.gaps(controls, pose));
        // The corners of an open mouth touch too, and that is no closure.
        let most =
            meant.map(|gap| gap + SLACK + EASING * (gap.max(meant[STATIONS / 2]) - SHUT).max(0.0));
        let least = meant.map(|gap| gap.min(0.0) - MAX_PRESSED);
        for round in 0..=ROUNDS {
            if are_under(&gaps, &most) && (round > 0 || are_under(&least, &gaps)) {
                return;
            } else if round < ROUNDS {
                // Each round gives more of the pressing away, as being shut comes first.
                let bounds = [
                    least.map(|own| own - round as f32 * MAX_PRESSED),
                    most.map(|own| own - MARGIN),
                ];
                self.close(controls, channels, gaps, bounds);
                gaps = self.gaps(controls, pose);
            }
        }
        // The rig cannot make up for all of it, so only the share that is within the limit stays.
        let (mut tried, mut kept) = (1.0, 0.0);
        let mut scale_to = |share: f32, controls: &mut [f32]| {
            let near_lips = controls
                .iter_mut()
                .zip(firm)
                .zip(&self.sensitivities)
                .filter(|own| *own.1 > MARGIN);
            near_lips.for_each(|((own, firm), _)| *own = firm + (*own - firm) * share / tried);
            tried = share;
        };
        for halving in 1..=HALVINGS {
            let share = kept + 0.5f32.powi(halving);
            scale_to(share, controls);
            kept = if are_under(&self.gaps(controls, pose), &most) { share } else { kept };
        }
        scale_to(kept, controls);
    }

    /// The least change that would bring a linear rig's gaps between the bounds, one gap after another.
    fn close(
        &self,
        controls: &mut [f32],
        channels: &[KeyInfo],
        mut gaps: Gaps,
        [least, most]: [Gaps; 2],
    ) {
        for station in (0..STATIONS).cycle().take(STATIONS * SWEEPS) {
            let wanted = gaps[station].max(least[station]).min(most[station]) - gaps[station];
            if wanted.abs() < MARGIN / 100.0 {
                continue;
            }
            let pull = |own: &Closer, value: f32| {
                let (pull, channel) =
                    (own.willingness * own.slopes[station], &channels[own.control]);
                let has_room =
                    if pull * wanted > 0.0 { value < channel.max } else { value > channel.min };
                if has_room && !channel.locked { pull } else { 0.0 }
            };
            let strength: f32 = self
                .closers
                .iter()
                .map(|own| pull(own, controls[own.control]) * own.slopes[station])
                .sum();
            for own in self.closers.iter().filter(|_| strength > 0.0) {
                let (before, channel) = (controls[own.control], &channels[own.control]);
                controls[own.control] = (before + wanted * pull(own, before) / strength)
                    .clamp(channel.min, channel.max);
                gaps.iter_mut()
                    .zip(own.slopes)
                    .for_each(|(gap, slope)| *gap += slope * (controls[own.control] - before));
            }
        }
    }
}
