//! Training with other settings, to rank them on validation. The test clips are never scored.

pub(crate) mod changes;
pub(crate) mod ranking;

use alive_files::disk;
use alive_project::{
    Creator, Decisions, Event, JobState, Observer, Plan, Profile, ProjectError, Sources, Step,
    Task, relay,
};
use alive_train::DeviceChoice;

use crate::build::{BuildOptions, Outcome, run_job, run_jobs};
use crate::clips::make_clips;
use crate::steps::runs::{Runs, TrainOutput};
use crate::{MotionError, Result};
use changes::Changes;
use ranking::Sweep;

const FOLDER: &str = "sweep";

/// Tries each of `tries`, or else settings near the profile's. `None` while a review is waiting.
pub fn sweep(
    creator: &Creator,
    tries: &[String],
    device: DeviceChoice,
    observer: Observer,
) -> Result<Option<Sweep>> {
    let _lock = creator.lock_existing()?;
    make_clips(&Sources::open(creator)?, observer)?;
    let (own, mut decisions) = (Plan::open(creator)?, Decisions::read(creator)?);
    own.project.hashes.save()?;
    let mut all =
        tries.iter().map(|written| Changes::parse(written)).collect::<Result<Vec<_>>>()?;
    if all.is_empty() {
        all = Changes::around(&own.project.profile.settings);
    }
    // All are checked first: a mistake in the last must not show only after hours.
    let mut trials: Vec<(Changes, Plan)> = Vec::new();
    for changes in all {
        let plan = trial_plan(&own, &changes, observer).map_err(|error| match error {
            MotionError::Project(ProjectError::Profile { cause, .. }) => {
                MotionError::Trial { written: changes.to_string(), cause }
            }
            error => error,
        })?;
        let trains = |plan: &Plan| plan.job(Task::Train).fingerprint();
        if trials
            .iter()
            .map(|trial| &trial.1)
            .chain([&own])
            .all(|other| trains(other) != trains(&plan))
        {
            trials.push((changes, plan));
        }
    }

    let options = BuildOptions { until: Some(Step::Train), device, ..Default::default() };
    if run_jobs(&own, &mut decisions, options, observer)? == Outcome::WaitingForAPerson {
        return Ok(None);
    }
    own.project.hashes.save()?;
    let mut results = vec![(Changes::default(), Some(TrainOutput(&own).runs()?))];
    for (number, (changes, plan)) in (1..).zip(&trials) {
        observer(Event::Trying { settings: &changes.to_string(), number, count: trials.len() });
        results.push((changes.clone(), train(plan, device, observer)?));
        tidy(creator, &trials[number..])?;
    }
    Ok(Some(Sweep::of(results)))
}

/// It shares the creator's jobs where they are the same, and never replaces one.
fn trial_plan(own: &Plan, changes: &Changes, observer: Observer) -> Result<Plan> {
    let creator = &own.project.creator;
    let profile = Profile::read_with(&creator.profile(), changes.table())?;
    if profile.driver != own.project.profile.driver {
        let (mut driver, curves) =
            (profile.driver.clone(), profile.recordings[0].curves.as_deref());
        observer(Event::Started { job: "driver" });
        driver.open(curves, &relay(observer)).map_err(ProjectError::driver(&profile.path))?;
    }
    let mut plan = Plan::new(Sources::of(creator, profile)?, false)?;
    for job in plan.jobs.iter_mut().filter(|job| job.inputs != own.job(job.task).inputs) {
        let name = format!("{}-{}", job.name, &job.fingerprint()[..16]);
        job.folder = creator.cache().join(FOLDER).join(name);
    }
    Ok(plan)
}

/// `None` if training diverged, which is a result too.
fn train(plan: &Plan, device: DeviceChoice, observer: Observer) -> Result<Option<Runs>> {
    if plan.state(plan.job(Task::Train)) != JobState::Done {
        let needed = plan
            .jobs
            .iter()
            .filter(|job| matches!(job.step, Step::Driver | Step::Ceiling | Step::Train));
        for job in needed.filter(|job| plan.state(job) != JobState::Done) {
            match run_job(plan, job, device, observer) {
                Err(MotionError::Diverged { .. }) => return Ok(None),
                outcome => outcome?,
            }
        }
    }
    TrainOutput(&plan).runs().map(Some)
}

/// What was heard is large. The runs are small, and spare a later sweep the same trial.
fn tidy(creator: &Creator, to_come: &[(Changes, Plan)]) -> Result<()> {
    for entry in creator.cache().join(FOLDER).read_dir().into_iter().flatten().flatten() {
        let is_runs = entry.file_name().to_string_lossy().contains("train-");
        let mut needed = to_come.iter().flat_map(|(_, plan)| &plan.jobs);
        if !is_runs && entry.path().is_dir() && !needed.any(|job| job.folder == entry.path()) {
            disk::remove(&entry.path())?;
        }
    }
    Ok(())
}
