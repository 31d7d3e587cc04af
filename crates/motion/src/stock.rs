//! Puts a base model on a stock rig, for lip sync with no creator.

use std::path::Path;

use alive_fit::Identity;
use alive_lipsync::{Base, Correction, RigLips, Shipped};
use alive_project::ProjectError;
use alive_release::checkpoint::Parts;
use alive_release::{DriverPaths, LoadedModel, Origin};
use alive_retarget::RigAnatomy;
use alive_rig::{Face, Mapping, RetargetMap, Rig};
use alive_rig_import::{RigFile, head};
use alive_speech::drivers::{DriverChoice, Model};

use crate::Result;

const NAME: &str = "base";

pub struct StockRequest<'a> {
    /// The default is the built-in head.
    pub rig: Option<&'a Path>,
    /// The default is the shipped base that suits the driver.
    pub base: Option<&'a Path>,
    /// The default is the driver that the base was trained with.
    pub driver: Option<Model>,
}

pub fn stock_model(request: StockRequest) -> Result<LoadedModel> {
    let base = match (request.base, &request.driver) {
        (Some(path), _) => Base::read(path)?,
        (None, Some(Model::Spectral)) => Shipped::Spectral.load(),
        (None, _) => Shipped::Whisper.load(),
    };
    let (rig, gltf) = match request.rig {
        Some(path) => {
            let file = RigFile::read(path).map_err(ProjectError::from)?;
            (file.rig, file.dna.is_none().then(|| path.into()))
        }
        None => (Rig::new(head::built_in_head()).expect("the built-in head is valid"), None),
    };
    let anatomy = RigAnatomy::new(&rig).map_err(|cause| ProjectError::Anatomy {
        path: request.rig.unwrap_or(NAME.as_ref()).into(),
        cause,
    })?;
    let Identity { rig, correspondence, .. } = Identity::from_posed_rig(rig, &anatomy);
    let (face, card) = (Face::plain(rig), base.card());
    let mouth = correspondence.sample(&face, 1);
    let gap =
        |curves: &[String]| mouth.gap_per_unit(&Vec::from_iter(curves.iter().map(String::as_str)));
    let lips = RigLips {
        gaps_metres: card.outputs.iter().map(|output| gap(&output.curves)).collect(),
        mouth_width_metres: anatomy.mouth.shape(face.rig().rest()).width,
    };
    let retarget_map = RetargetMap::new(&base.curve_names(), face.rig(), &Mapping::new());
    let model = request.driver.unwrap_or(card.driver_choice.model.clone());
    let options = if model == Model::Spectral {
        Default::default()
    } else {
        card.driver_choice.options.clone()
    };
    let parts = Parts {
        correction: Correction::pass_through(face.rig().controls(), &retarget_map.controls()),
        face,
        retarget_map,
        driver: base.identity_over(&card.driver),
        driver_choice: DriverChoice { model, options, onnxruntime: None },
        base: Some(base),
    };
    let driver_settings = request.base.unwrap_or("--driver".as_ref()).into();
    Ok(LoadedModel {
        creator: NAME.parse().expect("a valid name"),
        origin: Origin::Base { driver_settings, gltf, lips },
        parts,
        correspondence,
        habits: Default::default(),
        control_stack_file: None,
        driver_paths: DriverPaths::default(),
    })
}
