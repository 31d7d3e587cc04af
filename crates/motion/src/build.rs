//! Runs the jobs that are not done, and stops at the first review that has not passed.

use alive_project::{
    ActivityWriter, Creator, Decisions, Job, JobState, Observer, Plan, Sources, Step, Task, Verdict,
};
use alive_train::{ComputeDevice, DeviceChoice};

use crate::clips::make_clips;
use crate::review::{RequiredReview, Review, ReviewState, required_reviews};
use crate::steps::driver::open_checked;
use crate::steps::inputs::speech_energies;
use crate::steps::lag::LagOutput;
use crate::steps::run::run_task;
use crate::steps::work::Work;
use crate::{Result, promote};

const NOBODY_LOOKED: &str = "Passed by --trust-gates. Nobody looked.";

#[derive(Clone, Copy, Debug, Default)]
pub struct BuildOptions {
    pub until: Option<Step>,
    /// Pass the reviews automatically, and record that nobody looked.
    pub trust_gates: bool,
    /// Refit the rig to the current training clips, even if it is signed off.
    pub refit_identity: bool,
    /// The training device. No fingerprint includes it, so CPU and GPU results are interchangeable.
    pub device: DeviceChoice,
}

impl BuildOptions {
    pub(crate) fn last_step(self) -> Step {
        self.until.unwrap_or(Step::Mouth)
    }

    fn check_device(self) -> Result<()> {
        if self.last_step() >= Step::Train && self.device == DeviceChoice::Gpu {
            ComputeDevice::choose(self.device)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// The build needs a sign-off, or the known issues from `alive promote`.
    WaitingForAPerson,
}

pub fn build(creator: &Creator, options: BuildOptions, observer: Observer) -> Result<Outcome> {
    let _lock = creator.lock_existing()?;
    let activity = ActivityWriter::new(creator);
    let observer: Observer = &|event| {
        activity.record(event);
        observer(event);
    };
    let mut decisions = Decisions::read(creator)?;
    let plan = prepare_plan(creator, &decisions, options, observer)?;
    let outcome = run_jobs(&plan, &mut decisions, options, observer);
    // Save even after a failure, so that the next command need not hash the footage again.
    let save_result = plan.project.hashes.save();
    outcome.and_then(|outcome| Ok(save_result.map(|()| outcome)?))
}

/// Does the work that the plan depends on: making the clips, and finding where the lag changes.
pub(crate) fn prepare_plan(
    creator: &Creator,
    decisions: &Decisions,
    options: BuildOptions,
    observer: Observer,
) -> Result<Plan> {
    let sources = Sources::open(creator)?;
    check_before_tracking(&sources, options, observer)?;
    make_clips(&sources, observer)?;
    let mut plan = Plan::new(sources, options.refit_identity)?;
    if options.refit_identity {
        creator.forget_signed_face()?;
    } else if plan.signed_face.is_some() {
        plan.save_signed_face()?;
    }
    check_before_jobs(&plan, decisions, options)?;
    while options.last_step() >= Step::Lag && find_sections(&plan, observer)? {
        plan = Plan::open(creator)?;
    }
    Ok(plan)
}

/// Tracking takes minutes, so whatever a later step would refuse is refused first.
fn check_before_tracking(
    sources: &Sources,
    options: BuildOptions,
    observer: Observer,
) -> Result<()> {
    if !sources.needs_tracking() {
        return Ok(());
    }
    let (profile, last) = (&sources.profile, options.last_step());
    options.check_device()?;
    if last >= Step::Identity {
        let rig = profile.stock_rig()?.rig;
        profile.anatomy(&rig)?;
        for files in profile.recordings.iter().take(1).filter(|_| last >= Step::Driver) {
            open_checked(profile, files, &rig, observer)?;
        }
    }
    profile.recordings.iter().try_for_each(|files| speech_energies(&files.audio).map(drop))
}

fn check_before_jobs(plan: &Plan, decisions: &Decisions, options: BuildOptions) -> Result<()> {
    plan.check_split_for(options.last_step())?;
    if plan.state(plan.job(Task::Train)) != JobState::Done {
        options.check_device()?;
    }
    // After a rejection, do not even run the steps before that review. They would be wasted.
    let mut due =
        required_reviews(plan).into_iter().filter(|r| r.blocks_from <= options.last_step());
    due.try_for_each(|review| review.refuse_if_rejected(decisions))
}

/// Measures the lags, and stores where they change. New sections cut the clips, so if this returns
/// true the plan is out of date.
fn find_sections(plan: &Plan, observer: Observer) -> Result<bool> {
    let is_done = |task| plan.state(plan.job(task)) == JobState::Done;
    let mut has_found = false;
    for (index, recording) in plan.project.recordings.iter().enumerate() {
        // The timing picture is drawn only once the sections are settled.
        if is_done(Task::Timing(index)) {
            continue;
        }
        for task in [Task::Inputs(index), Task::Lag(index)].into_iter().filter(|&t| !is_done(t)) {
            run_job(plan, plan.job(task), DeviceChoice::Cpu, observer)?;
        }
        let starts = LagOutput(plan).find_section_starts(index)?;
        if starts.len() > recording.section_starts.len() {
            plan.project.save_found_sections(index, starts)?;
            has_found = true;
        }
    }
    plan.project.hashes.save()?;
    Ok(has_found)
}

pub(crate) fn run_jobs(
    plan: &Plan,
    decisions: &mut Decisions,
    options: BuildOptions,
    observer: Observer,
) -> Result<Outcome> {
    let (last, reviews) = (options.last_step(), required_reviews(plan));
    for job in plan.jobs.iter().filter(|job| job.step <= last) {
        if reviews.iter().any(|r| r.blocks_from <= job.step && !r.state(decisions).passes()) {
            return Ok(Outcome::WaitingForAPerson);
        }
        if job.step == Step::Targets {
            plan.project.save_split()?;
        }
        if plan.state(job) != JobState::Done {
            run_job(plan, job, options.device, observer)?;
        }
        // Handle the reviews whose picture this job drew, and those that have no picture.
        let is_ready =
            |r: &&RequiredReview| r.picture(plan).is_none_or(|(task, _)| task == job.task);
        for review in reviews.iter().filter(is_ready) {
            match review.state(decisions) {
                state if state.passes() && review.kind() == Review::Identity => {
                    plan.save_signed_face()?
                }
                ReviewState::Decided(_) => {}
                _ if options.trust_gates && review.can_auto_pass() => {
                    review.decide(plan, decisions, Verdict::NobodyLooked, None, NOBODY_LOOKED)?
                }
                _ => {}
            }
        }
    }
    if options.until.is_some() {
        return Ok(Outcome::Done);
    }
    let Some(issues) = promote::known_issues(plan, decisions)? else {
        return Ok(Outcome::WaitingForAPerson);
    };
    if promote::has_new_skin(plan, decisions, &issues)? {
        return Ok(Outcome::WaitingForAPerson);
    }
    let rollback = &decisions.build.motion.rollback;
    if rollback.is_none() || !promote::is_promoted(plan, decisions, &issues)? {
        promote::release(plan, decisions, &issues, false, observer)?;
    }
    Ok(Outcome::Done)
}

pub(crate) fn run_job(
    plan: &Plan,
    job: &Job,
    device: DeviceChoice,
    observer: Observer,
) -> Result<()> {
    job.run(&plan.project.creator, &plan.project.hashes, observer, |out, scratch| {
        run_task(job.task, plan, &Work { out, scratch, device, observer })
    })
}
