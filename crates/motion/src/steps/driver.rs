//! Step 2: the driver's pass over each sound, and wiring its curves to the rig.

use std::path::Path;

use alive_files::disk;
use alive_files::text::keys;
use alive_project::{Plan, Profile, Project, ProjectError, Task, check_mapped_controls, relay};
use alive_rig::{RetargetMap, Rig, arkit};
use alive_speech::SegmentedFeatures;
use alive_speech::drivers::{Audio, DriverChoice, DriverIdentity, Model, ModelInfo, encode_speech};
use serde::{Deserialize, Serialize};

use crate::steps::identity::IdentityOutput;
use crate::steps::work::Work;
use crate::{MotionError, Result};

const HEARD: &str = "heard.npz";
const LOADED: &str = "driver.json";
pub(crate) const WIRING: &str = "wiring.json";

#[derive(Serialize, Deserialize)]
struct Loaded {
    card: ModelInfo,
    /// With the commit that a branch on the hub led to.
    model: Model,
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work, number: usize) -> Result<()> {
    let project = step.project;
    let (files, mut choice) = (&project.recordings[number].files, project.profile.driver.clone());
    let (observer, failed) = (relay(work.observer), ProjectError::driver(&project.profile.path));
    let driver = choice.open(files.curves.as_deref(), &observer).map_err(&failed)?;
    // Before the long part, so that curves which move no mouth cost no time.
    checked_map(&project.profile, driver.info(), &step.identity.their_rig()?)?;
    let hearing = encode_speech(&*driver, Audio::File(&files.sound), &observer).map_err(failed)?;
    hearing.save(&work.out.join(HEARD))?;
    Ok(disk::write_json(
        &work.out.join(LOADED),
        &Loaded { card: driver.info().clone(), model: choice.model },
    )?)
}

/// Reads what this step wrote.
#[derive(Clone, Copy)]
pub(crate) struct DriverOutput<'a>(pub &'a Plan);

impl DriverOutput<'_> {
    fn loaded(&self, recording: usize) -> Result<Loaded> {
        Ok(disk::read_json(&self.0.file(Task::Driver(recording), LOADED))?)
    }

    pub fn driver_of(&self, recording: usize) -> Result<DriverIdentity> {
        Ok(self.loaded(recording)?.card.identity)
    }

    /// Its curves are not yet wired.
    pub fn hearing(&self, recording: usize) -> Result<SegmentedFeatures> {
        Ok(SegmentedFeatures::load(&self.0.file(Task::Driver(recording), HEARD))?)
    }

    pub fn wiring_of(&self, recording: usize, rig: &Rig) -> Result<RetargetMap> {
        checked_map(&self.0.project.profile, &self.loaded(recording)?.card, rig)
    }

    /// The one driver that heard every recording, and how to load it again.
    pub fn driver(&self) -> Result<(ModelInfo, DriverChoice)> {
        let (Loaded { card, model }, project) = (self.loaded(0)?, &self.0.project);
        for (number, recording) in project.recordings.iter().enumerate().skip(1) {
            let other = self.loaded(number)?.card;
            if other.identity != card.identity {
                let path = recording
                    .files
                    .curves
                    .clone()
                    .unwrap_or(self.0.job(Task::Driver(number)).folder.clone());
                return Err(MotionError::MixedDrivers {
                    path,
                    own: other.about,
                    first: project.recordings[0].files.name.clone(),
                    other: card.about,
                });
            }
        }
        let mut choice = project.profile.driver.clone();
        let whole = |path: &Path| path.canonicalize().unwrap_or(path.into());
        choice.onnxruntime = choice.onnxruntime.as_deref().map(whole);
        choice.model = if let Model::Folder(folder) = &choice.model {
            Model::Folder(whole(folder))
        } else {
            model
        };
        Ok((card, choice))
    }
}

fn checked_map(profile: &Profile, card: &ModelInfo, rig: &Rig) -> Result<RetargetMap> {
    let curves = Vec::from_iter(card.curves.iter().map(String::as_str));
    let controls = Vec::from_iter(rig.controls().iter().map(|control| control.name.as_str()));
    check_mapped_controls(&profile.mapping, &controls, &profile.path)?;
    let wiring = RetargetMap::new(&curves, rig, &profile.mapping);
    let wrong = |cause| Err(ProjectError::Profile { path: profile.path.clone(), cause });
    if let Some(key) = profile
        .mapping
        .keys()
        .find(|key| !wiring.has_curve(key) && arkit::canonical_name(key).is_none())
    {
        return Ok(wrong(format!(
            "[mapping] names {key:?}, which is no curve of the driver. {}",
            keys::suggestion(key, &curves)
        ))?);
    }
    let reached = wiring.controls();
    if !rig
        .controls()
        .iter()
        .any(|control| control.moves_mouth() && reached.contains(&control.name.as_str()))
    {
        let curves = keys::short_list(&curves);
        return Ok(wrong(format!(
            "none of the driver's curves ({curves}) reaches the rig's mouth. Say which control each moves, under [mapping]"
        ))?);
    }
    Ok(wiring)
}
