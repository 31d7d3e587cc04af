//! Loads the model that a command line names.

use std::path::Path;

use alive_motion::{CreatorModel, StockModel, StockRequest, stand_in, stock_model};
use alive_release::{DriverPaths, LoadedModel, Origin, StandIn};
use alive_speech::drivers::Model;
use anyhow::{Result, bail};

use crate::arguments::{DriverArguments, FaceArguments, usage_error};
use crate::context::Context;
use crate::output::note;

impl DriverArguments {
    pub fn load_model(&self, context: &Context, path: &Path) -> Result<CreatorModel> {
        let mut model = CreatorModel::open(&context.root, path)?;
        model.model.driver_paths =
            DriverPaths { folder: self.driver.clone(), onnxruntime: self.onnxruntime.clone() };
        Ok(model)
    }
}

impl FaceArguments {
    /// Returns the model, and the rig that stands in for a creator's own, if there is one.
    pub fn load(&self, context: &Context) -> Result<(LoadedModel, Option<StandIn>)> {
        let (rig, base, driver) = (self.rig.as_deref(), self.base.as_deref(), self.driver.clone());
        let Some(who) = &self.who else {
            return Ok((load_stock(StockRequest { rig, base, driver })?, None));
        };
        let driver = driver.map(|driver| match driver {
            Model::Folder(folder) => folder,
            _ => usage_error("a creator keeps the driver that it was trained with, so --driver can only be its folder"),
        });
        let arguments =
            DriverArguments { curves: None, driver, onnxruntime: self.onnxruntime.clone() };
        let model = arguments.load_model(context, who)?.model;
        if model.parts.driver_choice.model == Model::Curves {
            bail!(
                "{}: needs curves that are computed elsewhere, so it cannot speak live. Use `alive perform --curves`",
                who.display()
            );
        }
        note_if_unreleased(&model);
        let stand_in = rig.map(|rig| stand_in(&model, rig)).transpose()?;
        Ok((model, stand_in))
    }
}

pub fn load_stock(request: StockRequest) -> Result<LoadedModel> {
    let StockModel { model, notes, .. } = stock_model(request)?;
    for (subject, phrase) in
        notes.iter().filter(|(subject, _)| ["turned", "scaled", "missing"].contains(subject))
    {
        note(format!("The rig is {subject} {phrase}."));
    }
    Ok(model)
}

pub fn note_if_unreleased(model: &LoadedModel) {
    if let Origin::Unreleased { run, .. } = &model.origin {
        note(format!("This model is unreleased: {run} scored best, but has not been promoted."));
    }
}
