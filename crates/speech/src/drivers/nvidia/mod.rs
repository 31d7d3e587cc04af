//! NVIDIA's Audio2Face-3D. It moves NVIDIA's own head, which is then solved to ARKit weights.
//!
//! It has no features to offer, so those are the built-in driver's.

mod bounded;
mod folder;
mod network;
mod part;
mod solve;

use std::path::Path;

use alive_media::Sound;
use ndarray::{Array2, Axis, concatenate};

use crate::drivers::blocks::at_rows;
use crate::drivers::{Driver, DriverIdentity, ModelInfo, Observer, Result};
use crate::{SpeechFeatures, spectral};
use network::Network;
use part::Part;

pub(crate) use folder::{Folder, INDEX};

pub(crate) struct Audio2Face {
    network: Network,
    /// The skin, and the tongue where the folder has shapes for it.
    parts: Vec<Part>,
    card: ModelInfo,
}

impl Audio2Face {
    pub fn load(path: &Path, identity: Option<&str>, library: Option<&Path>) -> Result<Self> {
        let folder = Folder::read(path, identity)?;
        let parts = Part::all(&folder)?;
        let network = Network::load(&folder, &parts, library)?;
        let settings = format!("identity {}, {}, revision 1", folder.identity, spectral::REVISION);
        let card = ModelInfo {
            identity: DriverIdentity::of("audio2face-3d", &folder.files(), &settings)?,
            about: folder.about(),
            curves: parts.iter().flat_map(|part| part.solver.names.clone()).collect(),
        };
        Ok(Self { network, parts, card })
    }
}

impl Driver for Audio2Face {
    fn card(&self) -> &ModelInfo {
        &self.card
    }

    fn hear(&self, sound: Sound, observer: Observer) -> Result<SpeechFeatures> {
        let SpeechFeatures { features, seconds, .. } = spectral::hear(sound)?;
        let (moves, fps) =
            (self.network.run(sound, seconds, &self.parts, observer)?, self.network.fps);
        let weights = Vec::from_iter(
            self.parts.iter().zip(moves).map(|(part, moves)| part.weights(moves, fps)),
        );
        let mut weights =
            concatenate(Axis(1), &Vec::from_iter(weights.iter().map(|part| part.view())))
                .expect("the same frames");
        jaw_as_apple_means_it(&self.card.curves, &mut weights);
        let times = Vec::from_iter((0..weights.nrows()).map(|frame| frame as f64 / fps));
        Ok(SpeechFeatures {
            curves: at_rows(&times, weights.view(), features.nrows()),
            features,
            seconds,
        })
    }
}

/// NVIDIA's `mouthClose` shape opens the jaw too, and Apple's leaves that to `jawOpen`.
pub(crate) fn jaw_as_apple_means_it(names: &[String], weights: &mut Array2<f32>) {
    let column = |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
    if let (Some(jaw), Some(close)) = (column("jawOpen"), column("mouthClose")) {
        weights.outer_iter_mut().for_each(|mut frame| frame[jaw] += frame[close]);
    }
}
