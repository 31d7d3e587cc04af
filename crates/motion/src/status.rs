//! Reports what is done, stale or waiting, and what to do next. It writes nothing.

use std::path::PathBuf;

use alive_animation::life::Habits;
use alive_files::Name;
use alive_fit::{IdentityReport, Section, Subset};
use alive_media::FrameRate;
use alive_project::{
    ClipsSummary, Creator, Decisions, Job, JobState, Plan, ProjectError, SinceSigning, Sources,
    Step, Task, Verdict,
};
use alive_release::checkpoint::{Manifest, RESHAPED_DNA};

use crate::build::BuildOptions;
use crate::review::{RequiredReview, Review, ReviewState, required_reviews};
use crate::steps::identity::IdentityOutput;
use crate::steps::lag::LagOutput;
use crate::steps::life::LifeOutput;
use crate::steps::mouth::{MOUTH_PICTURE, MouthOutput, Results, SCORES_UNKNOWN};
use crate::steps::run::REPORT_PAGE;
use crate::steps::runs::{Runs, TrainOutput};
use crate::steps::timing::TimingOutput;
use crate::{Result, promote};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// The user should edit the profile for this reason, and then build.
    EditProfile(&'static str),
    Build,
    SignOff(Review),
    Promote,
    Perform,
}

pub struct JobStatus {
    /// The job's name, followed by its recording's name if it has one.
    pub label: String,
    pub name: &'static str,
    pub step: Step,
    pub recording: Option<Name>,
    pub state: JobState,
    /// The first review that blocks this job.
    pub waits_for: Option<Review>,
}

pub struct ReviewStatus {
    /// The review's name, followed by its recording's name if it has one.
    pub label: String,
    pub review: Review,
    pub recording: Option<String>,
    pub state: ReviewState,
    /// This is `None` unless the picture is up to date.
    pub picture: Option<PathBuf>,
    /// The id of the standing decision, if a person has made one.
    pub decision: Option<String>,
    pub reviewer: Option<String>,
    pub note: Option<String>,
}

pub struct LagStatus {
    pub recording: Name,
    pub description: String,
    /// Stretches of the recording that each have one lag.
    pub sections: Vec<Section>,
    /// Whether the build found some of `sections` itself.
    pub has_found_sections: bool,
    pub rate: FrameRate,
}

/// A creator's build state. Metrics come only from jobs that are done, never from stale ones.
pub struct Status {
    pub next: Next,
    pub jobs: Vec<JobStatus>,
    pub clips: Vec<ClipsSummary>,
    pub reviews: Vec<ReviewStatus>,
    /// The report on reshaping the stock rig to the creator.
    pub identity: Option<IdentityReport>,
    /// How the training clips have changed since the rig was signed off, if they have.
    pub since_signing: Option<SinceSigning>,
    /// The reshaped rig as a DNA file, if the stock rig was one.
    pub dna: Option<PathBuf>,
    pub unmapped_curves: Vec<String>,
    pub lags: Vec<LagStatus>,
    pub habits: Option<Habits>,
    pub runs: Option<Runs>,
    /// This is `None` also if there are no test clips.
    pub results: Option<Results>,
    pub warnings: Vec<String>,
    pub mouth_picture: Option<PathBuf>,
    pub report: Option<PathBuf>,
    pub release: Option<String>,
    /// The current release's score on its test clips.
    pub release_score: Option<f64>,
    pub privacy_note: Option<&'static str>,
    pub is_rolled_back: bool,
    pub recordings: usize,
    pub training_minutes: f64,
}

pub fn status(creator: &Creator) -> Result<Status> {
    let release = creator.current_manifest();
    let mut status = Status {
        next: Next::EditProfile("fill in a [[recording]] block"),
        jobs: Vec::new(),
        clips: Vec::new(),
        reviews: Vec::new(),
        identity: None,
        dna: None,
        unmapped_curves: Vec::new(),
        lags: Vec::new(),
        habits: None,
        runs: None,
        results: None,
        warnings: Vec::new(),
        mouth_picture: None,
        report: None,
        since_signing: None,
        release_score: release.as_ref().and_then(|m| m.record.get("scores")?["model"].as_f64()),
        release: release.as_ref().map(|manifest| manifest.release.clone()),
        privacy_note: release.as_ref().and_then(Manifest::privacy_note),
        is_rolled_back: false,
        recordings: 0,
        training_minutes: 0.0,
    };
    let sources = match Sources::open(creator) {
        Err(ProjectError::NoRecordings { .. }) => return Ok(status),
        sources => sources?,
    };
    (status.recordings, status.clips) =
        (sources.profile.recordings.len(), sources.clip_summaries()?);
    if !sources.are_done() {
        return Ok(Status { next: Next::Build, jobs: clip_jobs(&sources), ..status });
    }
    let plan = Plan::new(sources, false)?;
    let decisions = Decisions::read(creator)?;
    status.jobs = jobs(&plan, &decisions, false);
    status.is_rolled_back = decisions.build.motion.rollback.is_some();
    status.training_minutes = plan.project.seconds_in(Subset::Train) / 60.0;
    status.since_signing =
        plan.signed_face.as_ref().and_then(|face| face.since_signing(&plan.project));
    let done_jobs = plan.jobs.iter().zip(&status.jobs).filter(|(_, s)| s.state == JobState::Done);
    let done = Vec::from_iter(done_jobs.map(|(job, _)| job.task));
    for review in required_reviews(&plan) {
        let picture = review.picture(&plan).filter(|(task, _)| done.contains(task));
        let sign_off = review.sign_off(&decisions);
        status.reviews.push(ReviewStatus {
            label: review.name(),
            review: review.kind(),
            recording: review.recording().map(String::from),
            state: review.state(&decisions),
            picture: picture.map(|(_, path)| path),
            decision: review.decision_id(&decisions),
            reviewer: sign_off.and_then(|sign_off| sign_off.reviewer.clone()),
            note: sign_off.map(|sign_off| sign_off.note.clone()),
        });
    }
    status.add_metrics(&plan, &done)?;
    status.next = status.next_action(&plan, &decisions)?;
    if let Some(Manifest { release, warnings, .. }) = release.filter(|_| !status.is_rolled_back) {
        status.warnings.extend(warnings.iter().map(|warning| format!("{release}: {warning}")));
    }
    Ok(status)
}

/// Lists the jobs for `--dry-run`. Until the clips exist, only the jobs that make them are known.
pub fn planned_jobs(creator: &Creator, options: BuildOptions) -> Result<Vec<JobStatus>> {
    let sources = Sources::open(creator)?;
    if !sources.are_done() {
        return Ok(clip_jobs(&sources));
    }
    let (plan, last) = (Plan::new(sources, options.refit_identity)?, options.last_step());
    plan.check_split_for(last)?;
    let mut jobs = jobs(&plan, &Decisions::read(creator)?, options.trust_gates);
    jobs.retain(|job| job.step <= last);
    Ok(jobs)
}

fn jobs(plan: &Plan, decisions: &Decisions, trust_gates: bool) -> Vec<JobStatus> {
    let mut pending = required_reviews(plan);
    pending.retain(|review| !review.state(decisions).passes());
    pending.retain(|review| !(trust_gates && review.can_auto_pass()));
    let status = |job: &Job| JobStatus {
        waits_for: pending.iter().find(|r| r.blocks_from <= job.step).map(RequiredReview::kind),
        ..JobStatus::new(job, plan.state(job))
    };
    plan.jobs.iter().map(status).collect()
}

fn clip_jobs(sources: &Sources) -> Vec<JobStatus> {
    sources.jobs().map(|job| JobStatus::new(job, job.state(&sources.hashes))).collect()
}

impl JobStatus {
    fn new(job: &Job, state: JobState) -> Self {
        let Job { name, step, recording, .. } = job.clone();
        Self { label: job.to_string(), name, step, recording, state, waits_for: None }
    }
}

impl Status {
    fn add_metrics(&mut self, plan: &Plan, done: &[Task]) -> Result<()> {
        self.warnings.extend(plan.project.check_split().err().map(|error| error.to_string()));
        for &task in done {
            match task {
                Task::Identity => {
                    let report = self.identity.insert(IdentityOutput(plan).report()?);
                    self.warnings.extend(report.warnings.clone());
                    self.dna = Some(plan.file(task, RESHAPED_DNA)).filter(|path| path.exists());
                }
                Task::Timing(recording) => {
                    self.unmapped_curves = TimingOutput(plan).unmapped_curves(recording)?
                }
                Task::Lag(index) => {
                    let recording = &plan.project.recordings[index];
                    let (name, sections) =
                        (&recording.files.name, LagOutput(plan).sections(index)?);
                    let findings = LagOutput(plan).findings(index)?;
                    self.warnings.extend(findings.iter().map(|text| format!("{name}: {text}")));
                    self.lags.push(LagStatus {
                        recording: name.clone(),
                        description: recording.describe_lags(&sections),
                        sections,
                        has_found_sections: recording.has_found_sections(),
                        rate: recording.rate,
                    });
                }
                Task::Life => self.habits = Some(LifeOutput(plan).habits()?),
                Task::Train => {
                    self.warnings.extend(self.runs.insert(TrainOutput(plan).runs()?).warning())
                }
                Task::Mouth => {
                    let results = MouthOutput(plan).results()?;
                    self.warnings.extend(results.failed_checks());
                    self.warnings.extend((!results.is_held_out).then(|| SCORES_UNKNOWN.into()));
                    self.results = results.is_held_out.then_some(results);
                    self.mouth_picture = Some(plan.file(task, MOUTH_PICTURE));
                }
                Task::Report => self.report = Some(plan.file(task, REPORT_PAGE)),
                _ => {}
            }
        }
        Ok(())
    }

    fn next_action(&self, plan: &Plan, decisions: &Decisions) -> Result<Next> {
        let unbuilt = || self.jobs.iter().filter(|job| job.state != JobState::Done);
        let rejected = ReviewState::Decided(Verdict::Rejected);
        if self.reviews.iter().any(|review| review.state == rejected) {
            return Ok(Next::EditProfile(
                "a review was rejected, so fix the problem and rebuild, or accept the review",
            ));
        } else if plan.project.check_split().is_err() {
            return Ok(Next::EditProfile("there is too little footage"));
        } else if unbuilt().any(|job| job.step <= Step::Lag) {
            return Ok(Next::Build);
        } else if let Some(review) = self.reviews.iter().find(|review| !review.state.passes()) {
            return Ok(Next::SignOff(review.review));
        } else if unbuilt().next().is_some() {
            return Ok(Next::Build);
        }
        Ok(match promote::known_issues(plan, decisions).unwrap_or_default() {
            None => Next::Promote,
            Some(issues) if promote::has_new_skin(plan, decisions, &issues)? => Next::Promote,
            Some(issues) if promote::is_promoted(plan, decisions, &issues)? => Next::Perform,
            Some(_) => Next::Build,
        })
    }
}
