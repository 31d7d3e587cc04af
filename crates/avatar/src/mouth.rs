//! Solves the mouth controls that an avatar lacks, as mixes of its own that move like the built-in head's.

use std::sync::LazyLock;

use alive_math::MM;
use alive_retarget::Lips;
use alive_rig::Rig;
use alive_rig_import::gltf_file::{Avatar, Drive};
use alive_rig_import::head::{Detail, head};
use glam::Vec3;
use rayon::prelude::*;

use crate::hints;
use crate::mix::{Ingredient, Mixer};
use crate::own::Wired;
use crate::probe::MouthProbe;

/// The shapes that speech uses. The first is the jaw.
pub const SPEECH_SHAPES: [&str; 15] = [
    "jawOpen",
    "mouthFunnel",
    "mouthPucker",
    "mouthRollLower",
    "mouthRollUpper",
    "mouthSmileLeft",
    "mouthSmileRight",
    "mouthStretchLeft",
    "mouthStretchRight",
    "mouthPressLeft",
    "mouthPressRight",
    "mouthLowerDownLeft",
    "mouthLowerDownRight",
    "mouthUpperUpLeft",
    "mouthUpperUpRight",
];
/// The name of a part that takes the jaw's opening out of a viseme, which leaves the lips' own shape.
const UNDO_JAW: &str = "";
const FOR_MOODS: [&str; 2] = ["mouthFrownLeft", "mouthFrownRight"];
/// Shapes are matched at this weight, which is about the largest in speech.
const TYPICAL_WEIGHT: f32 = 0.3;
const GAP_WEIGHT: f32 = 2.0;
/// A mix that reproduces less of a shape than this would only add something else.
const MIN_REPRODUCED: f32 = 0.2;
const MIN_GAIN: f32 = 0.05;
const MIN_WEIGHT: f32 = 0.02;
/// A solved control stops where it would take one of the avatar's own shapes past this weight.
const MAX_OWN_WEIGHT: f32 = 1.4;
/// The tolls on a shape whose name suggests speech, and on any other, for each unit of its size.
const TOLLS: [f32; 2] = [0.002, 0.012];
/// Lips that rest further apart than this are brought together.
const MAX_REST_GAP: f32 = 1.0 * MM;

/// Each shape of the built-in head at `TYPICAL_WEIGHT`, as its probe describes it.
static TEMPLATES: LazyLock<Vec<(&str, Vec<f32>)>> = LazyLock::new(|| {
    let rig = Rig::new(head(&Default::default(), Detail::Coarse)).expect("the head is valid");
    let pose = |name| rig.pose(&rig.arkit_values(&[(name, TYPICAL_WEIGHT)]));
    let lips =
        Lips::find(rig.rest(), &pose("jawOpen"), &rig.parts().triangles).expect("it has lips");
    let probe = MouthProbe::new(&lips.mouth, rig.rest(), &lips.skin);
    let template = |name| {
        let offsets = Vec::from_iter(pose(name).iter().zip(rig.rest()).map(|(to, from)| to - from));
        (name, probe.describe(&offsets, GAP_WEIGHT))
    };
    SPEECH_SHAPES.into_iter().chain(FOR_MOODS).map(template).collect()
});

pub fn undo_jaw(jaw: &Drive) -> Wired {
    let mut drive = Drive::default();
    drive.add(jaw, -TYPICAL_WEIGHT);
    Wired::new(UNDO_JAW, drive)
}

/// The avatar's unclaimed controls, ready to be mixed.
pub struct MouthSolver<'a> {
    parts: Vec<&'a Wired>,
    mixer: Mixer,
    /// How far each part changes the lip gap, in metres.
    gaps: Vec<f32>,
    width: f32,
}

impl<'a> MouthSolver<'a> {
    pub fn new(avatar: &Avatar, rest: &[Vec3], probe: &MouthProbe, own: &'a [Wired]) -> Self {
        let measure = |wired: &'a Wired| {
            let offsets = wired.offsets(avatar, rest);
            let shape = probe.describe(&offsets, GAP_WEIGHT);
            let size = crate::mix::dot(&shape, &shape).sqrt();
            // A shape that also moves the eyes or the body is an expression, and not for speech.
            let is_far = |place: Vec3| place.y > 1.1 || place.length() > 3.5;
            let far = rest.iter().zip(&offsets).filter(|(vertex, _)| is_far(probe.place(**vertex)));
            let elsewhere =
                far.map(|(_, offset)| offset.length()).fold(0.0, f32::max) / probe.width;
            let is_likely = hints::is_for_speech(&wired.control.name)
                || wired.control.name == UNDO_JAW
                || !wired.drive.turns.is_empty();
            let (toll, strain) =
                (size * TOLLS[usize::from(!is_likely)], (8.0 * elsewhere).powi(2) + 0.002);
            let gap = probe.mouth.shape(&offsets).opening();
            (size > 0.01).then_some((
                wired,
                (Ingredient { shape, toll, strain, max: wired.control.max }, gap),
            ))
        };
        let (parts, (ingredients, gaps)): (Vec<_>, (Vec<_>, Vec<_>)) =
            own.par_iter().filter(|wired| wired.is_unclaimed()).filter_map(measure).unzip();
        Self { parts, mixer: Mixer::new(ingredients), gaps, width: probe.width }
    }

    /// Returns the part that its maker named as the open mouth, if it does open the mouth.
    fn opener(&self) -> Option<usize> {
        let ranks = (0..self.parts.len()).filter(|&n| self.gaps[n] > MAX_REST_GAP);
        ranks
            .filter_map(|n| Some((hints::opener_rank(&self.parts[n].control.name)?, n)))
            .min()
            .map(|(_, n)| n)
    }

    fn drive(&self, weights: &[f32]) -> (Drive, Vec<String>) {
        let (mut drive, mut used) =
            (Drive::default(), Vec::from_iter(self.parts.iter().zip(weights)));
        used.retain(|(_, weight)| **weight > 0.0);
        used.sort_by(|a, b| b.1.total_cmp(a.1));
        used.iter().for_each(|(part, weight)| drive.add(&part.drive, **weight));
        (
            drive,
            used.iter()
                .map(|(part, _)| part.control.name.clone())
                .filter(|name| name != UNDO_JAW)
                .collect(),
        )
    }

    /// Returns each wanted control that can be made, and the names of its parts, largest first.
    pub fn solve(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(Wired, Vec<String>)> {
        if self.parts.iter().all(|part| part.control.name == UNDO_JAW)
            || !SPEECH_SHAPES.into_iter().chain(FOR_MOODS).any(&is_wanted)
        {
            return Vec::new();
        }
        let solve = |(name, template): &(&str, Vec<f32>)| {
            let (mut weights, reproduced) = self.mixer.solve_sparsely(
                template,
                Vec::from_iter(if *name == "jawOpen" {
                    self.opener()
                } else {
                    self.parts.iter().position(|part| part.control.name == UNDO_JAW)
                }),
                MIN_GAIN,
            );
            // The jaw parts the lips as far as the built-in head's does, whatever else it matches.
            let gap = crate::mix::dot(&weights, &self.gaps) / self.width;
            let gain =
                if *name == "jawOpen" && gap > 0.0 { template[1] / GAP_WEIGHT / gap } else { 1.0 };
            weights
                .iter_mut()
                .for_each(|w| *w = if *w < MIN_WEIGHT { 0.0 } else { *w * gain / TYPICAL_WEIGHT });
            let largest = weights.iter().copied().fold(0.0, f32::max);
            let (drive, parts) = self.drive(&weights);
            let mut wired = Wired::new(*name, drive);
            wired.control.max = (MAX_OWN_WEIGHT / largest).min(1.0);
            (!parts.is_empty() && (reproduced > MIN_REPRODUCED || *name == "jawOpen"))
                .then_some((wired, parts))
        };
        TEMPLATES.iter().filter(|(name, _)| is_wanted(name)).filter_map(solve).collect()
    }

    /// Returns the mix that shuts lips that rest apart, and the names of its parts.
    pub fn closer(&self, rest: &[Vec3], probe: &MouthProbe) -> Option<(Drive, Vec<String>)> {
        let gaps = probe.mouth.shape(rest).gaps;
        let mut wanted = probe.describe(&vec![Vec3::ZERO; rest.len()], GAP_WEIGHT);
        for ((wanted, gap), weight) in wanted.iter_mut().zip(gaps).zip([1.0, GAP_WEIGHT, 1.0]) {
            *wanted = -2.0 * weight * gap / probe.width;
        }
        let (mut weights, _) = self.mixer.solve_sparsely(&wanted, Vec::new(), MIN_GAIN);
        let closing = -crate::mix::dot(&weights, &self.gaps);
        let largest = weights.iter().copied().fold(0.0, f32::max);
        let factor = (gaps[1] / closing).min(1.0 / largest);
        weights.iter_mut().for_each(|weight| *weight *= factor);
        (gaps[1] > MAX_REST_GAP && closing * factor > gaps[1] / 2.0).then(|| self.drive(&weights))
    }
}
