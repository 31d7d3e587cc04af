//! Puts a base model on a stock rig, for lip sync with no creator.

use std::path::Path;

use alive_avatar::{MouthTransfer, StockRig};
use alive_fit::Identity;
use alive_lipsync::{Base, Correction, RigLips, Shipped};
use alive_project::ProjectError;
use alive_release::checkpoint::Parts;
use alive_release::{DriverPaths, LoadedModel, Origin, StandIn};
use alive_retarget::RigAnatomy;
use alive_rig::{Face, Mapping, RetargetMap, Rig};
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

pub struct StockModel {
    pub model: LoadedModel,
    pub anatomy: RigAnatomy,
    /// What was done to make the rig speak, as a subject and a phrase.
    pub notes: Vec<(&'static str, String)>,
}

fn find_anatomy(rig: &Rig, path: &Path) -> Result<RigAnatomy> {
    Ok(RigAnatomy::new(rig).map_err(|cause| ProjectError::Anatomy { path: path.into(), cause })?)
}

/// Prepares the rig in a file to show a creator's performance, with that creator's habits.
pub fn stand_in(creator: &LoadedModel, rig: &Path) -> Result<StandIn> {
    let StockModel { mut model, anatomy, .. } =
        stock_model(StockRequest { rig: Some(rig), base: None, driver: None })?;
    (model.creator, model.habits) = (creator.creator.clone(), creator.habits.clone());
    let own = find_anatomy(creator.face().rig(), creator.name().as_ref())?;
    let transfer = MouthTransfer::new(
        (creator.face(), &own),
        &creator.resting_controls(),
        (model.face().rig(), &anatomy),
    );
    Ok(StandIn { model, transfer })
}

pub fn stock_model(request: StockRequest) -> Result<StockModel> {
    let base = match (request.base, &request.driver) {
        (Some(path), _) => Base::read(path)?,
        (None, Some(Model::Spectral)) => Shipped::Spectral.load(),
        (None, _) => Shipped::Whisper.load(),
    };
    let StockRig { rig, avatar, notes, .. } =
        StockRig::open(request.rig, &Mapping::new()).map_err(ProjectError::from)?;
    let anatomy = find_anatomy(&rig, request.rig.unwrap_or(NAME.as_ref()))?;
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
    let model = LoadedModel {
        creator: NAME.parse().expect("a valid name"),
        origin: Origin::Base { driver_settings, lips },
        parts,
        correspondence,
        materials: avatar.as_ref().map(|avatar| avatar.model.materials.clone()),
        avatar,
        skin: None,
        habits: Default::default(),
        control_stack_file: None,
        driver_paths: DriverPaths::default(),
    };
    Ok(StockModel { model, anatomy, notes })
}
