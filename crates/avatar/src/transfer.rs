//! Puts one face's speech on another rig, by solving each frame for the same mouth.

use alive_retarget::RigAnatomy;
use alive_rig::fast::FastFace;
use alive_rig::{Control, Face, Rig};
use glam::Vec3;
use rayon::prelude::*;

use crate::mix::{Ingredient, Mixer};
use crate::mouth::SPEECH_SHAPES;
use crate::probe::MouthProbe;

/// The lip gap outweighs everything else, so that closures are complete.
const GAP_WEIGHT: f32 = 12.0;
/// Rigs are linearised at this weight.
const TYPICAL_WEIGHT: f32 = 0.2;
/// The costs of the jaw and of any other shape. No probe sees the teeth, so the jaw is the cheaper.
const STRAINS: [f32; 2] = [0.0, 0.02];
/// A gap at rest counts as shut up to this share of the mouth's width.
const MAX_SHUT_GAP: f32 = 0.02;
const BLOCK_FRAMES: usize = 64;

pub struct MouthTransfer {
    from: FastFace,
    probe: MouthProbe,
    /// The source's pose with its lips shut.
    origin: Vec<f32>,
    mixer: Mixer,
    /// The target's controls at rest, and their change for each of the mixer's shapes.
    resting: Vec<f32>,
    changes: Vec<Vec<f32>>,
}

impl MouthTransfer {
    /// `resting` has the controls of `from` in silence.
    pub fn new(
        (from, from_anatomy): (&Face, &RigAnatomy),
        resting: &[f32],
        (to, anatomy): (&Rig, &RigAnatomy),
    ) -> Self {
        let probe = MouthProbe::new(&from_anatomy.mouth, from.rig().rest(), &from_anatomy.skin);
        let mut origin = probe.describe(&from.pose(resting), GAP_WEIGHT);
        origin[1] = origin[1].clamp(0.0, GAP_WEIGHT * MAX_SHUT_GAP);

        let to_probe = MouthProbe::new(&anatomy.mouth, to.rest(), &anatomy.skin);
        let resting = Control::resting_values(to.controls());
        let (rest, changes) = (
            to.pose(&resting),
            SPEECH_SHAPES.map(|name| to.arkit_values(&[(name, TYPICAL_WEIGHT)])),
        );
        let ingredient = |(index, change): (usize, &Vec<f32>)| {
            let posed = to.pose(&Vec::from_iter(resting.iter().zip(change).map(|(a, b)| a + b)));
            let offsets = Vec::from_iter(
                posed
                    .iter()
                    .zip(&rest)
                    .map(|(to, from): (&Vec3, &Vec3)| (to - from) / TYPICAL_WEIGHT),
            );
            let limits = to.controls().iter().zip(change).filter(|(_, change)| **change > 0.0);
            let max = limits
                .map(|(control, change)| control.max * TYPICAL_WEIGHT / change)
                .fold(1.0, f32::min);
            Ingredient {
                shape: to_probe.describe(&offsets, GAP_WEIGHT),
                toll: 0.0,
                strain: STRAINS[index.min(1)],
                max,
            }
        };
        let mixer = Mixer::new(changes.iter().enumerate().map(ingredient).collect());
        Self {
            from: FastFace::from_face(from),
            probe,
            origin,
            mixer,
            resting,
            changes: changes.into(),
        }
    }

    /// Takes the source's controls in each frame, and returns the target's.
    pub fn apply(&self, frames: &[Vec<f32>]) -> Vec<Vec<f32>> {
        let solve = |posed: Vec<Vec3>| {
            let shape = self.probe.describe(&posed, GAP_WEIGHT);
            let mut wanted =
                Vec::from_iter(shape.iter().zip(&self.origin).map(|(to, from)| to - from));
            wanted[1] = wanted[1].max(0.0);
            let mut controls = self.resting.clone();
            for (weight, change) in self.mixer.solve(&wanted).0.into_iter().zip(&self.changes) {
                controls
                    .iter_mut()
                    .zip(change)
                    .for_each(|(value, change)| *value += change * weight / TYPICAL_WEIGHT);
            }
            controls
        };
        frames
            .par_chunks(BLOCK_FRAMES)
            .flat_map_iter(|block| self.from.poses(block).map(solve))
            .collect()
    }
}
