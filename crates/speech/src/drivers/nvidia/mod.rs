//! NVIDIA's Audio2Face-3D. It animates NVIDIA's head mesh, from which ARKit weights are solved.
//!
//! The model exposes no features, so the spectral driver supplies them.

mod box_qp;
mod folder;
mod network;
mod part;
mod solve;

use std::path::Path;

use alive_media::Audio;
use ndarray::{Array2, Axis, concatenate};

use crate::drivers::blocks::resample_to_rows;
use crate::drivers::{Driver, DriverIdentity, ModelInfo, Observer, Result};
use crate::{SpeechFeatures, spectral};
use network::Network;
use part::Part;

pub(crate) use folder::{Folder, INDEX};

pub(crate) struct Audio2Face {
    network: Network,
    /// The skin, and the tongue where the folder has shapes for it.
    parts: Vec<Part>,
    info: ModelInfo,
}

impl Audio2Face {
    pub fn load(path: &Path, identity: Option<&str>, library: Option<&Path>) -> Result<Self> {
        let folder = Folder::read(path, identity)?;
        let parts = Part::load_all(&folder)?;
        let network = Network::load(&folder, &parts, library)?;
        let settings = format!("identity {}, {}, revision 1", folder.identity, spectral::REVISION);
        let info = ModelInfo {
            identity: DriverIdentity::compute("audio2face-3d", &folder.files(), &settings)?,
            description: folder.describe(),
            curves: parts.iter().flat_map(|part| part.solver.names.clone()).collect(),
        };
        Ok(Self { network, parts, info })
    }
}

impl Driver for Audio2Face {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn encode(&self, audio: Audio, observer: Observer) -> Result<SpeechFeatures> {
        let SpeechFeatures { features, seconds, .. } = spectral::encode(audio)?;
        let (projected, fps) =
            (self.network.run(audio, seconds, &self.parts, observer)?, self.network.fps);
        let weights = Vec::from_iter(
            self.parts.iter().zip(projected).map(|(part, projected)| part.solve(projected, fps)),
        );
        let mut weights =
            concatenate(Axis(1), &Vec::from_iter(weights.iter().map(|part| part.view())))
                .expect("the same frames");
        convert_jaw_to_arkit(&self.info.curves, &mut weights);
        let times = Vec::from_iter((0..weights.nrows()).map(|frame| frame as f64 / fps));
        let curves = resample_to_rows(&times, weights.view(), features.nrows());
        Ok(SpeechFeatures { features, curves, seconds })
    }
}

/// Adds `mouthClose` to `jawOpen`, because NVIDIA's `mouthClose` opens the jaw and ARKit's does not.
pub(crate) fn convert_jaw_to_arkit(names: &[String], weights: &mut Array2<f32>) {
    let column = |curve: &str| names.iter().position(|name| name.eq_ignore_ascii_case(curve));
    if let (Some(jaw), Some(close)) = (column("jawOpen"), column("mouthClose")) {
        weights.outer_iter_mut().for_each(|mut frame| frame[jaw] += frame[close]);
    }
}
