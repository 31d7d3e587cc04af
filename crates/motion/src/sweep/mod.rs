//! Trains with other settings and ranks them on validation. The test clips are never scored.

pub(crate) mod changes;
pub(crate) mod ranking;

use alive_files::disk;
use alive_fit::Subset;
use alive_project::{
    Creator, Decisions, Event, JobState, Observer, Plan, Profile, ProjectError, Sources, Step,
    Task, driver_observer,
};
use alive_train::DeviceChoice;

use crate::build::{BuildOptions, Outcome, prepare_plan, run_job, run_jobs};
use crate::steps::runs::{Runs, TrainOutput};
use crate::{MotionError, Result};
use changes::Changes;
use ranking::Sweep;

const FOLDER: &str = "sweep";

/// Trains one trial for each `--try` text in `tries`, or the default trials if there are none.
/// Returns `None` if a review must be signed off first.
pub fn sweep(
    creator: &Creator,
    tries: &[String],
    device: DeviceChoice,
    observer: Observer,
) -> Result<Option<Sweep>> {
    let _lock = creator.lock_existing()?;
    let mut candidates =
        tries.iter().map(|text| Changes::parse(text)).collect::<Result<Vec<_>>>()?;
    let options = BuildOptions { until: Some(Step::Train), device, ..Default::default() };
    let mut decisions = Decisions::read(creator)?;
    let baseline = prepare_plan(creator, &decisions, options, observer)?;
    if !baseline.project.has_clips_in(Subset::Val) {
        return Err(MotionError::NoValidation { path: creator.profile() });
    } else if candidates.is_empty() {
        candidates = Changes::variations_of(&baseline.project.profile.settings);
    }
    // Plan every trial before training, so that a mistake in the last one is reported at once.
    let mut trials: Vec<(Changes, Plan)> = Vec::new();
    for changes in candidates {
        let plan = trial_plan(&baseline, &changes, observer).map_err(|error| match error {
            MotionError::Project(ProjectError::Profile { cause, .. }) => {
                MotionError::Trial { text: changes.to_string(), cause }
            }
            error => error,
        })?;
        let fingerprint = |plan: &Plan| plan.job(Task::Train).fingerprint();
        let is_same = |other: &Plan| fingerprint(other) == fingerprint(&plan);
        if !is_same(&baseline) && !trials.iter().any(|(_, other)| is_same(other)) {
            trials.push((changes, plan));
        }
    }

    if run_jobs(&baseline, &mut decisions, options, observer)? == Outcome::WaitingForAPerson {
        return Ok(None);
    }
    baseline.project.hashes.save()?;
    let mut results = vec![(Changes::default(), Some(TrainOutput(&baseline).runs()?))];
    for (trial, (changes, plan)) in (1..).zip(&trials) {
        observer(Event::Trying { settings: &changes.to_string(), trial, count: trials.len() });
        results.push((changes.clone(), train(plan, device, observer)?));
        remove_unneeded(creator, &trials[trial..])?;
    }
    Ok(Some(Sweep::new(results)))
}

/// A trial reuses the baseline's jobs whose inputs match. Its other jobs get separate folders.
fn trial_plan(baseline: &Plan, changes: &Changes, observer: Observer) -> Result<Plan> {
    let creator = &baseline.project.creator;
    let profile = Profile::read_with(&creator.profile(), changes.table())?;
    if profile.driver != baseline.project.profile.driver {
        let (mut driver, curves) =
            (profile.driver.clone(), profile.recordings[0].curves.as_deref());
        observer(Event::Started { job: "driver" });
        driver
            .open_for_training(curves, &driver_observer(observer))
            .map_err(ProjectError::from_driver(&profile.path))?;
    }
    let mut plan = Plan::new(Sources::new(creator, profile)?, false)?;
    for job in plan.jobs.iter_mut().filter(|job| job.inputs != baseline.job(job.task).inputs) {
        let name = format!("{}-{}", job.name, &job.fingerprint()[..16]);
        job.folder = creator.cache().join(FOLDER).join(name);
    }
    Ok(plan)
}

/// Returns `None` if training diverged, which is a result and not an error.
fn train(plan: &Plan, device: DeviceChoice, observer: Observer) -> Result<Option<Runs>> {
    if plan.state(plan.job(Task::Train)) != JobState::Done {
        let steps = [Step::Driver, Step::Ceiling, Step::Train];
        let jobs = plan.jobs.iter().filter(|job| steps.contains(&job.step));
        for job in jobs.filter(|job| plan.state(job) != JobState::Done) {
            match run_job(plan, job, device, observer) {
                Err(MotionError::Diverged { .. }) => return Ok(None),
                outcome => outcome?,
            }
        }
    }
    TrainOutput(plan).runs().map(Some)
}

/// Removes large outputs that no remaining trial needs. Trained runs are kept for later sweeps.
fn remove_unneeded(creator: &Creator, remaining: &[(Changes, Plan)]) -> Result<()> {
    for entry in creator.cache().join(FOLDER).read_dir().into_iter().flatten().flatten() {
        let is_train = entry.file_name().to_string_lossy().contains("train-");
        let mut jobs = remaining.iter().flat_map(|(_, plan)| &plan.jobs);
        if !is_train && entry.path().is_dir() && !jobs.any(|job| job.folder == entry.path()) {
            disk::remove(&entry.path())?;
        }
    }
    Ok(())
}
