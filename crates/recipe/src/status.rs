//! What is done, stale or waiting, and what to do next. It writes nothing.

use std::path::PathBuf;

use alive_fit::{IdentityReport, Lag};

use crate::decisions::Decisions;
use crate::plan::{Job, Plan, Task};
use crate::steps::{MOUTH_PICTURE, REPORT_PAGE, THEIR_DNA};
use crate::{
    Creator, Error, JobState, Name, Result, Results, Review, ReviewState, Runs, Step, Verdict,
    checkpoint, promote,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// For this reason, and then build.
    EditProfile(&'static str),
    Build,
    SignOff(Review),
    Promote,
    Perform,
}

pub struct JobStatus {
    /// Its name with its recording's.
    pub label: String,
    pub name: &'static str,
    pub step: Step,
    pub recording: Option<Name>,
    pub state: JobState,
    /// The first review that holds it back.
    pub waits_for: Option<Review>,
}

pub struct ReviewStatus {
    /// Its name with its recording's.
    pub label: String,
    pub review: Review,
    pub recording: Option<Name>,
    pub state: ReviewState,
    /// Once it is drawn and up to date.
    pub picture: Option<PathBuf>,
    pub by: Option<String>,
    pub note: Option<String>,
}

/// Figures are only from jobs that are done, never from stale ones.
pub struct Status {
    pub next: Next,
    pub jobs: Vec<JobStatus>,
    pub reviews: Vec<ReviewStatus>,
    pub identity: Option<IdentityReport>,
    /// Their rig as a DNA file, where the stock rig was one.
    pub dna: Option<PathBuf>,
    /// The driver's curves that reach no control of the rig.
    pub unreached_curves: Vec<String>,
    pub lags: Vec<(Name, Lag)>,
    pub runs: Option<Runs>,
    pub results: Option<Results>,
    pub warnings: Vec<String>,
    pub mouth_picture: Option<PathBuf>,
    pub report: Option<PathBuf>,
    pub release: Option<String>,
}

pub fn status(creator: &Creator) -> Result<Status> {
    let release = checkpoint::locate(&creator.checkpoint())
        .and_then(|folder| checkpoint::read_manifest(&folder).ok());
    let mut status = Status {
        next: Next::EditProfile("fill in a [[recording]] block"),
        jobs: Vec::new(),
        reviews: Vec::new(),
        identity: None,
        dna: None,
        unreached_curves: Vec::new(),
        lags: Vec::new(),
        runs: None,
        results: None,
        warnings: Vec::new(),
        mouth_picture: None,
        report: None,
        release: release.map(|manifest| manifest.release),
    };
    let plan = match Plan::open(creator) {
        Err(Error::NoRecordings { .. }) => return Ok(status),
        plan => plan?,
    };
    let decisions = Decisions::read(creator)?;
    let gates = plan.gates();
    status.jobs = jobs(&plan, &decisions);
    let each = plan.jobs.iter().zip(&status.jobs);
    let done: Vec<Task> =
        each.filter(|(_, now)| now.state == JobState::Done).map(|(job, _)| job.task).collect();
    for gate in &gates {
        status.reviews.push(ReviewStatus {
            label: gate.name(),
            review: gate.review,
            recording: gate.recording.clone(),
            state: gate.state(&decisions),
            picture: done.contains(&gate.task).then(|| gate.picture.clone()),
            by: gate.signed(&decisions).and_then(|signed| signed.by.clone()),
            note: gate.signed(&decisions).map(|signed| signed.note.clone()),
        });
    }
    status.add_figures(&plan, &done)?;
    status.next = status.what_next(&plan, &decisions)?;
    Ok(status)
}

/// The jobs of a build that ends after `until`. It refuses what that build would refuse at once.
pub fn planned(creator: &Creator, until: Option<Step>) -> Result<Vec<JobStatus>> {
    let (plan, last) = (Plan::open(creator)?, until.unwrap_or(Step::Mouth));
    plan.check_reaches(last)?;
    let mut jobs = jobs(&plan, &Decisions::read(creator)?);
    jobs.retain(|job| job.step <= last);
    Ok(jobs)
}

fn jobs(plan: &Plan, decisions: &Decisions) -> Vec<JobStatus> {
    let mut open = plan.gates();
    open.retain(|gate| !gate.state(decisions).passes());
    let status = |job: &Job| JobStatus {
        label: job.to_string(),
        name: job.name,
        step: job.step,
        recording: job.recording.clone(),
        state: plan.state(job),
        waits_for: open.iter().find(|gate| gate.holds <= job.step).map(|gate| gate.review),
    };
    plan.jobs.iter().map(status).collect()
}

impl Status {
    fn add_figures(&mut self, plan: &Plan, done: &[Task]) -> Result<()> {
        self.warnings.extend(plan.project.check_split().err().map(|error| error.to_string()));
        for &task in done {
            match task {
                Task::Identity => {
                    self.warnings
                        .extend(self.identity.insert(plan.identity_report()?).warnings.clone());
                    self.dna = Some(plan.file(task, THEIR_DNA)).filter(|path| path.exists());
                }
                Task::Timing(recording) => {
                    self.unreached_curves = plan.unreached_curves(recording)?
                }
                Task::Lag(recording) => {
                    let (name, report) = (
                        &plan.project.recordings[recording].files.name,
                        plan.lag_report(recording)?,
                    );
                    self.warnings.extend(
                        report.warnings().iter().map(|warning| format!("{name}: {warning}")),
                    );
                    self.lags.push((name.clone(), report.peak.lag));
                }
                Task::Train => self.warnings.extend(self.runs.insert(plan.runs()?).warning()),
                Task::Mouth => {
                    self.warnings.extend(self.results.insert(plan.results()?).broken_relations());
                    self.mouth_picture = Some(plan.file(task, MOUTH_PICTURE));
                }
                Task::Report => self.report = Some(plan.file(task, REPORT_PAGE)),
                _ => {}
            }
        }
        Ok(())
    }

    fn what_next(&self, plan: &Plan, decisions: &Decisions) -> Result<Next> {
        let unbuilt = || self.jobs.iter().filter(|job| job.state != JobState::Done);
        let rejected = self
            .reviews
            .iter()
            .any(|review| review.state == ReviewState::Decided(Verdict::Rejected));
        if rejected {
            return Ok(Next::EditProfile(
                "a review was rejected, so change what it showed, or sign it off again",
            ));
        } else if plan.project.check_split().is_err() {
            return Ok(Next::EditProfile("there are too few clips to split"));
        } else if unbuilt().any(|job| job.step <= Step::Lag) {
            return Ok(Next::Build);
        } else if let Some(waiting) = self.reviews.iter().find(|review| !review.state.passes()) {
            return Ok(Next::SignOff(waiting.review));
        } else if unbuilt().next().is_some() {
            return Ok(Next::Build);
        }
        let wrong = promote::written_for_the_winner(plan, decisions).unwrap_or_default();
        let winner = plan.runs()?.winner;
        Ok(
            match wrong
                .map(|wrong| promote::already_released(&plan.project.creator, &winner, &wrong))
            {
                None => Next::Promote,
                Some(None) => Next::Build,
                Some(Some(_)) => Next::Perform,
            },
        )
    }
}
