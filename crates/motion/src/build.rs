//! Runs the jobs that are not done, and stops at the first review that has not passed.

use alive_project::{
    ActivityWriter, Creator, Decisions, Job, JobState, Observer, Plan, Sources, Step, Task, Verdict,
};
use alive_train::{ComputeDevice, DeviceChoice};

use crate::clips::make_clips;
use crate::review::{RequiredReview, Review, ReviewState, required_reviews};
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
    let (sources, mut decisions) = (Sources::open(creator)?, Decisions::read(creator)?);
    make_clips(&sources, observer)?;
    let plan = Plan::new(sources, options.refit_identity)?;
    if options.refit_identity {
        creator.forget_signed_face()?;
    }
    let outcome = run_jobs(&plan, &mut decisions, options, observer);
    // Save even after a failure, so that the next command need not hash the footage again.
    let save_result = plan.project.hashes.save();
    outcome.and_then(|outcome| Ok(save_result.map(|()| outcome)?))
}

pub(crate) fn run_jobs(
    plan: &Plan,
    decisions: &mut Decisions,
    options: BuildOptions,
    observer: Observer,
) -> Result<Outcome> {
    let last = options.until.unwrap_or(Step::Mouth);
    plan.check_split_for(last)?;
    let will_train = last >= Step::Train && plan.state(plan.job(Task::Train)) != JobState::Done;
    if will_train && options.device == DeviceChoice::Gpu {
        // Fail now if there is no GPU, rather than after the steps before training.
        ComputeDevice::choose(options.device)?;
    }
    let reviews = required_reviews(plan);
    // After a rejection, do not even run the steps before that review. They would be wasted.
    let mut due_reviews = reviews.iter().filter(|review| review.blocks_from <= last);
    due_reviews.try_for_each(|review| review.refuse_if_rejected(decisions))?;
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
    let rollback = &decisions.build.motion.rollback;
    if rollback.is_none() || !promote::is_promoted(plan, decisions, &issues)? {
        promote::release(plan, decisions, &issues, observer)?;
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
