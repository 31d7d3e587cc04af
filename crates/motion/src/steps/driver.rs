//! Step 2: encodes each recording with the driver (the speech model), and maps its curves to the rig.

use alive_files::disk;
use alive_files::text::keys;
use alive_lipsync::{BASE_FILE, Base};
use alive_project::{
    Observer, Plan, Profile, Project, ProjectError, RecordingFiles, Task, check_mapped_controls,
    driver_observer,
};
use alive_rig::{RetargetMap, Rig, arkit};
use alive_speech::SegmentedFeatures;
use alive_speech::drivers::{
    Audio, Driver, DriverChoice, DriverIdentity, Model, ModelInfo, Options, SegmentedAudio,
};
use serde::{Deserialize, Serialize};

use crate::steps::{IdentityOutput, Work};
use crate::{MotionError, Result};

const FEATURES: &str = "heard.npz";
const LOADED_DRIVER: &str = "driver.json";
pub(crate) const RETARGET_MAP: &str = "wiring.json";

#[derive(Serialize, Deserialize)]
struct LoadedDriver {
    #[serde(rename = "card")]
    info: ModelInfo,
    /// For a hub model, this names the exact commit that was loaded rather than a branch.
    model: Model,
    options: Options,
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work, index: usize) -> Result<()> {
    let project = step.project;
    let (files, rig) = (&project.recordings[index].files, step.identity.reshaped_rig()?);
    // Loading the model and finding the pauses each take one core.
    let (opened, segments) = std::thread::scope(|scope| {
        let segments = scope.spawn(|| SegmentedAudio::split_at_pauses(Audio::File(&files.audio)));
        let opened = open_checked(&project.profile, files, &rig, work.observer);
        (opened, segments.join().expect("splitting audio does not panic"))
    });
    let (driver, choice, base) = opened?;
    let features = segments
        .and_then(|audio| audio.encode(&*driver, &driver_observer(work.observer), &mut |_| ()))
        .map_err(ProjectError::from_driver(&project.profile.path))?;
    features.save(&work.out.join(FEATURES))?;
    base.iter().try_for_each(|base| disk::write(&work.out.join(BASE_FILE), base.bytes()))?;
    let DriverChoice { model, options, .. } = choice;
    let loaded = LoadedDriver { info: driver.info().clone(), model, options };
    Ok(disk::write_json(&work.out.join(LOADED_DRIVER), &loaded)?)
}

/// Opens the driver under its base model, and checks that its curves reach the rig's mouth.
pub(crate) fn open_checked(
    profile: &Profile,
    files: &RecordingFiles,
    rig: &Rig,
    observer: Observer,
) -> Result<(Box<dyn Driver>, DriverChoice, Option<Base>)> {
    let (mut choice, to_error) = (profile.driver.clone(), ProjectError::from_driver(&profile.path));
    let named_base = profile.base.as_deref().map(Base::read).transpose()?;
    let driver = choice.open_for_training(files.curves.as_deref(), &driver_observer(observer));
    let mut driver = driver.map_err(&to_error)?;
    let base = named_base.or_else(|| Base::shipped_for(&*driver));
    if let Some(base) = base.clone() {
        driver = base.over(driver, None).map_err(&to_error)?;
    }
    checked_retarget_map(profile, driver.info(), rig)?;
    Ok((driver, choice, base))
}

#[derive(Clone, Copy)]
pub(crate) struct DriverOutput<'a>(pub &'a Plan);

impl DriverOutput<'_> {
    fn read_info(&self, recording: usize) -> Result<LoadedDriver> {
        Ok(disk::read_json(&self.0.file(Task::Driver(recording), LOADED_DRIVER))?)
    }

    pub fn driver_id(&self, recording: usize) -> Result<DriverIdentity> {
        Ok(self.read_info(recording)?.info.identity)
    }

    pub fn base(&self) -> Result<Option<Base>> {
        let path = self.0.file(Task::Driver(0), BASE_FILE);
        Ok(path.exists().then(|| Base::read(&path)).transpose()?)
    }

    /// The curves in the result are not yet retargeted.
    pub fn features(&self, recording: usize) -> Result<SegmentedFeatures> {
        Ok(SegmentedFeatures::load(&self.0.file(Task::Driver(recording), FEATURES))?)
    }

    pub fn retarget_map(&self, recording: usize, rig: &Rig) -> Result<RetargetMap> {
        checked_retarget_map(&self.0.project.profile, &self.read_info(recording)?.info, rig)
    }

    /// Returns the driver's description and the settings that load it again.
    /// Fails if the recordings used different drivers.
    pub fn info_and_choice(&self) -> Result<(ModelInfo, DriverChoice)> {
        let (LoadedDriver { info, model, options }, project) =
            (self.read_info(0)?, &self.0.project);
        for (index, recording) in project.recordings.iter().enumerate().skip(1) {
            let other = self.read_info(index)?.info;
            if other.identity != info.identity {
                let folder = &self.0.job(Task::Driver(index)).folder;
                return Err(MotionError::MixedDrivers {
                    path: recording.files.curves.as_ref().unwrap_or(folder).clone(),
                    driver: other.description,
                    first: project.recordings[0].files.name.clone(),
                    other: info.description,
                });
            }
        }
        let mut choice = DriverChoice { options, ..project.profile.driver.clone() };
        choice.model = match &choice.model {
            Model::Folder(folder) => Model::Folder(folder.canonicalize().unwrap_or(folder.clone())),
            _ => model,
        };
        Ok((info, choice))
    }
}

fn checked_retarget_map(profile: &Profile, info: &ModelInfo, rig: &Rig) -> Result<RetargetMap> {
    let curves = Vec::from_iter(info.curves.iter().map(String::as_str));
    let controls = Vec::from_iter(rig.controls().iter().map(|control| control.name.as_str()));
    check_mapped_controls(&profile.mapping, &controls, &profile.path)?;
    let map = RetargetMap::new(&curves, rig, &profile.mapping);
    let invalid = |cause| Err(ProjectError::Profile { path: profile.path.clone(), cause }.into());
    let is_unknown = |key: &str| !map.has_curve(key) && arkit::canonical_name(key).is_none();
    if let Some(key) = profile.mapping.keys().find(|key| is_unknown(key)) {
        let hint = keys::suggestion(key, &curves);
        return invalid(format!(
            "[mapping] names {key:?}, which is not a curve of the driver. {hint}"
        ));
    }
    let targets = map.controls();
    let mut mouth_controls = rig.controls().iter().filter(|control| control.moves_mouth());
    if !mouth_controls.any(|control| targets.contains(&control.name.as_str())) {
        let curves = keys::short_list(&curves);
        return invalid(format!(
            "none of the driver's curves ({curves}) reaches the rig's mouth. Say which control each moves, under [mapping]"
        ));
    }
    Ok(map)
}
