//! Finds the model that a user names: a release, or else the creator's best unreleased run.

use std::path::Path;

use alive_animation::character::CharacterAsset;
use alive_files::disk;
use alive_project::{Creator, JobState, ModelLocation, Plan, Profile, Project, Root, Task};
use alive_release::{
    DriverPaths, Format, Line, LoadedModel, Origin, PerformOptions, refuse_overwriting,
};
use alive_speech::drivers::Model;

use crate::steps::identity::IdentityOutput;
use crate::steps::life::LifeOutput;
use crate::steps::likeness::LikenessOutput;
use crate::steps::runs::TrainOutput;
use crate::{MotionError, Result};

/// A model and its creator. The creator may have no profile, if the model was opened by path.
pub struct CreatorModel {
    pub creator: Creator,
    pub model: LoadedModel,
    /// The build that an unreleased model comes from.
    pub(crate) plan: Option<Plan>,
}

impl CreatorModel {
    /// `spec` is a creator under `root`, `creator@release`, or else a checkpoint folder.
    pub fn open(root: &Root, spec: &Path) -> Result<Self> {
        let (creator, model, plan) = match ModelLocation::find(root, spec)? {
            ModelLocation { release: Some(folder), creator } => {
                let mut model = LoadedModel::from_release(folder.clone())?;
                let is_named = creator.is_some();
                let creator = creator.unwrap_or(root.creator(model.creator.clone()));
                // Someone else's checkpoint takes nothing from a creator who shares its name.
                if is_named || !creator.exists() || creator.owns_release(&folder) {
                    add_local_settings(&mut model, &creator);
                }
                (creator, model, None)
            }
            ModelLocation { creator: Some(creator), .. } => {
                let (plan, stack) = (Plan::open(&creator)?, creator.control_stack_file());
                let model = LoadedModel { control_stack_file: Some(stack), ..load_winner(&plan)? };
                (creator, model, Some(plan))
            }
            _ => return Err(MotionError::NoCheckpoint { path: spec.into() }),
        };
        Ok(Self { creator, model, plan })
    }

    /// Fails early if the output cannot be written, or would replace a file that the profile names.
    pub fn check(&self, line: &Line, options: &PerformOptions) -> Result<()> {
        let mut outputs = options.outputs(line);
        // `options.check` decides from its contents whether an existing `.npz` may be replaced.
        outputs.retain(|out| out.exists() && (*out != line.out || options.format != Format::Npz));
        if !outputs.is_empty() && self.creator.profile().exists() {
            let profile = Profile::read(&self.creator.profile())?;
            refuse_overwriting(&outputs, &Vec::from_iter(profile.files().map(|(_, path)| path)))?;
        }
        Ok(options.check(line)?)
    }

    /// Writes the default control stack and returns true, unless the creator already has one.
    pub fn write_stack(&self, asset: &CharacterAsset) -> Result<bool> {
        if self.model.control_stack_file.is_none() {
            return Err(MotionError::NotItsStack { path: self.creator.control_stack_file() });
        }
        let is_new = !self.creator.control_stack_file().exists();
        if is_new {
            let _lock = self.creator.lock()?;
            disk::write(&self.creator.control_stack_file(), asset.stack_template.as_bytes())?;
        }
        Ok(is_new)
    }
}

/// Gives a release its creator's `face.toml` and ONNX Runtime, and the driver's folder if it moved.
pub(crate) fn add_local_settings(model: &mut LoadedModel, creator: &Creator) {
    model.control_stack_file = Some(creator.control_stack_file());
    if let Ok(profile) = Profile::read(&creator.profile()) {
        let choice = &mut model.parts.driver_choice;
        if let (Model::Folder(stored), Model::Folder(current)) =
            (&mut choice.model, profile.driver.model)
            && !stored.exists()
        {
            *stored = current;
        }
        choice.onnxruntime = profile.driver.onnxruntime;
    }
}

/// Loads the run with the best validation score.
pub(crate) fn load_winner(plan: &Plan) -> Result<LoadedModel> {
    let Project { creator, profile, recordings, .. } = &plan.project;
    let tasks = [Task::Train, Task::Ceiling, Task::Identity].into_iter();
    tasks
        .chain((0..recordings.len()).map(Task::Driver))
        .try_for_each(|task| plan.require(plan.job(task)))?;
    let has_habits = plan.state(plan.job(Task::Life)) == JobState::Done;
    let avatar = profile.stock_rig()?.avatar;
    let parts = TrainOutput(plan).winner()?;
    Ok(LoadedModel {
        skin: LikenessOutput(plan).skin(parts.face.rig().rest().len())?,
        creator: creator.name.clone(),
        materials: avatar.as_ref().map(|avatar| avatar.model.materials.clone()),
        avatar,
        origin: Origin::Unreleased {
            run: TrainOutput(plan).runs()?.winner,
            driver_settings: profile.path.clone(),
        },
        parts,
        correspondence: IdentityOutput(plan).correspondence()?,
        habits: has_habits.then(|| LifeOutput(plan).habits()).transpose()?.unwrap_or_default(),
        control_stack_file: None,
        driver_paths: DriverPaths::default(),
    })
}
