//! Keeping shut the lips that speech has shut, whatever life and emotion add.
//!
//! Taking a smile back at every closure would make it flicker. So the smile stays, and the
//! controls that mostly part or join the lips make up for it.

use std::collections::BTreeSet;

use alive_controls::KeyInfo;
use alive_fit::Outline;
use alive_rig::{Face, FacePose};
use glam::Vec3;

const MM: f32 = 0.001;
/// Lips closer than this are shut, and may part by the slack. The limit eases off above it.
const SHUT: f32 = 1.0 * MM;
const SLACK: f32 = 0.2 * MM;
const EASING: f32 = 3.0;
/// A round aims this far inside the limit, as the rig is not quite linear.
const MARGIN: f32 = 0.05 * MM;
const ROUNDS: usize = 5;
const SWEEPS: usize = 24;
const RETREATS: usize = 10;
const PROBING_STEP: f32 = 0.2;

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
    /// The change of the three gaps for a unit of it.
    slopes: Vec3,
    /// High where it does little else.
    willingness: f32,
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
            let [from, to] = [&before, &after].map(|points| Vec3::from(outline.shape(points).gaps));
            let furthest =
                before.iter().zip(&after).map(|(a, b)| a.distance(*b)).fold(1e-9, f32::max);
            let (slopes, purity) =
                ((to - from) / PROBING_STEP, ((to - from).abs().max_element() / furthest).min(1.0));
            sensitivities.push(slopes.abs().max_element().max(if own.moves_mouth() {
                MM
            } else {
                0.0
            }));
            closers.extend(own.moves_mouth().then_some(Closer {
                control,
                slopes,
                willingness: purity.powi(4),
            }));
        }
        Self { face, outline, sensitivities, closers }
    }

    fn gaps(&self, controls: &[f32], pose: &mut FacePose) -> Vec3 {
        self.face.forward(controls, pose);
        self.outline.shape(pose.points()).gaps.into()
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
        let most = meant + SLACK + EASING * (meant - SHUT).max(Vec3::ZERO);
        let least = gaps.min(meant) - SLACK;
        for _ in 0..ROUNDS {
            if gaps.cmple(most).all() {
                return;
            }
            self.close(controls, channels, gaps, [least, most - MARGIN]);
            gaps = self.gaps(controls, pose);
        }
        // The rig cannot make up for it, so it is taken back, a tenth at a time.
        for left in (0..RETREATS).rev() {
            if gaps.cmple(most).all() {
                return;
            }
            let near_lips = controls
                .iter_mut()
                .zip(firm)
                .zip(&self.sensitivities)
                .filter(|own| left == 0 || *own.1 > MARGIN);
            near_lips.for_each(|((own, firm), _)| {
                *own = firm + (*own - firm) * left as f32 / (left + 1) as f32
            });
            gaps = self.gaps(controls, pose);
        }
    }

    /// The least change that would bring a linear rig's gaps between the bounds, one gap after another.
    fn close(
        &self,
        controls: &mut [f32],
        channels: &[KeyInfo],
        mut gaps: Vec3,
        [least, most]: [Vec3; 2],
    ) {
        for station in (0..3).cycle().take(3 * SWEEPS) {
            let wanted = gaps[station].max(least[station]).min(most[station]) - gaps[station];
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
            for own in self.closers.iter().filter(|_| wanted != 0.0 && strength > 0.0) {
                let (before, channel) = (controls[own.control], &channels[own.control]);
                controls[own.control] = (before + wanted * pull(own, before) / strength)
                    .clamp(channel.min, channel.max);
                gaps += own.slopes * (controls[own.control] - before);
            }
        }
    }
}
