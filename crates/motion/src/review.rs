//! Reviews, which block later steps until a person signs them off.

use std::path::PathBuf;

use alive_files::hashes;
use alive_fit::Section;
use alive_project::{Creator, Decisions, Exclusion, Plan, SignOff, Step, Task, Verdict, now};

use crate::steps::lag::LagOutput;
use crate::steps::likeness::IDENTITY_PICTURE;
use crate::steps::timing::TIMING_PICTURE;
use crate::{MotionError, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Review {
    Identity,
    Timing,
    /// Approves leaving out held-out footage, which changes the scores.
    Exclusion,
}

impl Review {
    pub const ALL: [Self; 3] = [Self::Identity, Self::Timing, Self::Exclusion];

    pub fn name(self) -> &'static str {
        ["identity", "timing", "exclusion"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewState {
    Unsigned,
    /// What was reviewed has changed since the sign-off.
    Stale,
    Decided(Verdict),
}

impl ReviewState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unsigned => "unsigned",
            Self::Stale => "stale",
            Self::Decided(Verdict::Accepted) => "accepted",
            Self::Decided(Verdict::Rejected) => "rejected",
            Self::Decided(Verdict::NobodyLooked) => "nobody_looked",
        }
    }

    pub fn passes(self) -> bool {
        matches!(self, Self::Decided(Verdict::Accepted | Verdict::NobodyLooked))
    }
}

pub(crate) enum Subject {
    Identity,
    /// `sections` is `None` until the lag has been measured.
    Timing {
        index: usize,
        recording: String,
        sections: Option<Vec<Section>>,
    },
    Exclusion(Exclusion),
}

/// One review that must be signed off before the build can go on.
pub(crate) struct RequiredReview {
    pub subject: Subject,
    /// The first step that waits for the sign-off.
    pub blocks_from: Step,
    pub fingerprint: String,
}

pub(crate) fn required_reviews(plan: &Plan) -> Vec<RequiredReview> {
    let identity = RequiredReview {
        subject: Subject::Identity,
        blocks_from: Step::Targets,
        fingerprint: plan.job(Task::Identity).fingerprint(),
    };
    let timing = plan.project.recordings.iter().enumerate().map(|(index, r)| RequiredReview {
        subject: Subject::Timing {
            index,
            recording: r.files.name.to_string(),
            sections: (plan.require(plan.job(Task::Lag(index))).ok())
                .and_then(|()| LagOutput(plan).sections(index).ok()),
        },
        blocks_from: Step::Train,
        fingerprint: plan.timing_fingerprint(index),
    });
    let exclusions = plan.project.exclusions().into_iter().map(|exclusion| RequiredReview {
        blocks_from: Step::Targets,
        fingerprint: hashes::hash_value(&exclusion),
        subject: Subject::Exclusion(exclusion),
    });
    [identity].into_iter().chain(timing).chain(exclusions).collect()
}

impl RequiredReview {
    pub fn kind(&self) -> Review {
        match self.subject {
            Subject::Identity => Review::Identity,
            Subject::Timing { .. } => Review::Timing,
            Subject::Exclusion(_) => Review::Exclusion,
        }
    }

    pub fn recording(&self) -> Option<&str> {
        match &self.subject {
            Subject::Identity => None,
            Subject::Timing { recording, .. } | Subject::Exclusion(Exclusion { recording, .. }) => {
                Some(recording)
            }
        }
    }

    pub fn name(&self) -> String {
        match &self.subject {
            Subject::Identity => "identity".into(),
            Subject::Timing { recording, .. } => format!("timing {recording}"),
            Subject::Exclusion(exclusion) => format!("exclusion {exclusion}"),
        }
    }

    /// Returns the job that draws the review's picture, and the picture's path.
    pub fn picture(&self, plan: &Plan) -> Option<(Task, PathBuf)> {
        let (task, name) = match self.subject {
            Subject::Identity => (Task::Likeness, IDENTITY_PICTURE),
            Subject::Timing { index, .. } => (Task::Timing(index), TIMING_PICTURE),
            Subject::Exclusion(_) => return None,
        };
        Some((task, plan.file(task, name)))
    }

    /// Fails if the review has a picture that is not up to date.
    pub fn require_picture(&self, plan: &Plan) -> Result<()> {
        Ok(self.picture(plan).into_iter().try_for_each(|(task, _)| plan.require(plan.job(task)))?)
    }

    /// Whether `--trust-gates` may pass this review. It may not pass the exclusion of only some of
    /// a recording's clips, because that can hide a model's faults.
    pub fn can_auto_pass(&self) -> bool {
        !matches!(&self.subject, Subject::Exclusion(exclusion) if exclusion.times.is_some())
    }

    pub fn sign_off<'a>(&self, decisions: &'a Decisions) -> Option<&'a SignOff> {
        let motion = &decisions.build.motion;
        match &self.subject {
            Subject::Identity => motion.identity.as_ref(),
            Subject::Timing { recording, .. } => decisions.timing.recordings.get(recording),
            Subject::Exclusion(exclusion) => motion.exclusions.get(&exclusion.to_string()),
        }
    }

    pub fn state(&self, decisions: &Decisions) -> ReviewState {
        match self.sign_off(decisions) {
            None => ReviewState::Unsigned,
            Some(sign_off) if sign_off.fingerprint != self.fingerprint => ReviewState::Stale,
            Some(sign_off) if self.has_another_lag(sign_off) => ReviewState::Stale,
            Some(sign_off) => ReviewState::Decided(sign_off.verdict),
        }
    }

    /// A later version of alive can measure another lag from the same files.
    fn has_another_lag(&self, sign_off: &SignOff) -> bool {
        let Subject::Timing { sections: Some(sections), .. } = &self.subject else { return false };
        sign_off.lags().iter().zip(sections).any(|(signed, now)| !signed.looks_like(now.lag))
    }

    /// Identifies a person's standing decision, so that a page can say which one it replaces.
    pub fn decision_id(&self, decisions: &Decisions) -> Option<String> {
        let is_standing = matches!(
            self.state(decisions),
            ReviewState::Decided(Verdict::Accepted | Verdict::Rejected)
        );
        self.sign_off(decisions).filter(|_| is_standing).map(hashes::hash_value)
    }

    pub fn refuse_if_rejected(&self, decisions: &Decisions) -> Result<()> {
        let is_rejected = self.state(decisions) == ReviewState::Decided(Verdict::Rejected);
        let Some(SignOff { note, .. }) = self.sign_off(decisions).filter(|_| is_rejected) else {
            return Ok(());
        };
        let remedy = match self.subject {
            Subject::Identity => {
                "Change the rig, its settings or the clips, and build with --refit-identity"
            }
            Subject::Timing { .. } => {
                "Correct the recording's sound, `fps`, `sections` or `exclude`"
            }
            Subject::Exclusion(_) => "Put those clips back",
        };
        let (path, review) = (self.decisions_path(decisions), self.name());
        Err(MotionError::Rejected { path, review, note: note.clone(), remedy })
    }

    pub fn require_passed(&self, plan: &Plan, decisions: &Decisions) -> Result<()> {
        self.refuse_if_rejected(decisions)?;
        self.state(decisions).passes().then_some(()).ok_or_else(|| MotionError::Unsigned {
            path: self.decisions_path(decisions),
            review: self.name(),
            creator: plan.project.creator.name.clone(),
        })
    }

    fn decisions_path(&self, decisions: &Decisions) -> PathBuf {
        match self.subject {
            Subject::Timing { .. } => decisions.timing_path.clone(),
            _ => decisions.build_path.clone(),
        }
    }

    /// Stores a decision with the current fingerprint. The review's picture must be up to date.
    pub fn decide(
        &self,
        plan: &Plan,
        decisions: &mut Decisions,
        verdict: Verdict,
        reviewer: Option<&str>,
        note: &str,
    ) -> Result<()> {
        let previous = self.sign_off(decisions);
        let mut sign_off = SignOff {
            verdict,
            reviewer: reviewer.map(String::from),
            when: now(),
            note: note.into(),
            lag_ms: None,
            sections: Vec::new(),
            fingerprint: self.fingerprint.clone(),
            unknown_keys: previous.map(|old| old.unknown_keys.clone()).unwrap_or_default(),
        };
        match &self.subject {
            Subject::Identity => {
                if verdict != Verdict::Rejected {
                    plan.save_signed_face()?;
                }
                decisions.build.motion.identity = Some(sign_off);
                Ok(decisions.save_build()?)
            }
            Subject::Timing { index, recording, .. } => {
                let sections = LagOutput(plan).sections(*index)?;
                sign_off.lag_ms = Some(sections[0].lag);
                sign_off.sections = if sections.len() > 1 { sections } else { Vec::new() };
                decisions.timing.recordings.insert(recording.clone(), sign_off);
                Ok(decisions.save_timing()?)
            }
            Subject::Exclusion(exclusion) => {
                decisions.build.motion.exclusions.insert(exclusion.to_string(), sign_off);
                Ok(decisions.save_build()?)
            }
        }
    }
}

pub struct SignOffRequest<'a> {
    pub review: Review,
    /// If `None`, the decision covers the recordings that nobody has reviewed, or else all of them.
    pub recording: Option<&'a str>,
    pub reject: bool,
    pub reviewer: &'a str,
    pub note: &'a str,
}

/// Records a person's decision, and returns the names of the reviews that it was for.
pub fn sign_off(creator: &Creator, request: &SignOffRequest) -> Result<Vec<String>> {
    if request.note.trim().is_empty() {
        let is_picture = request.review != Review::Exclusion;
        let what = if is_picture { "what you saw in the picture" } else { "why they are left out" };
        return Err(MotionError::EmptyText { flag: "--note", what });
    }
    let _lock = creator.lock_existing()?;
    let (plan, mut decisions) = (Plan::open(creator)?, Decisions::read(creator)?);
    let mut reviews = required_reviews(&plan);
    reviews.retain(|review| review.kind() == request.review);
    reviews.retain(|review| request.recording.is_none_or(|name| review.recording() == Some(name)));
    if reviews.is_empty() {
        let path = creator.profile();
        return Err(match (request.review, request.recording) {
            (Review::Exclusion, _) | (_, None) => MotionError::NothingExcluded { path },
            (_, Some(name)) => MotionError::NoSuchRecording { path, name: name.into() },
        });
    }
    let is_undecided = |review: &RequiredReview| review.decision_id(&decisions).is_none();
    if reviews.iter().any(is_undecided) {
        reviews.retain(is_undecided);
    }
    reviews.iter().try_for_each(|review| review.require_picture(&plan))?;
    let verdict = if request.reject { Verdict::Rejected } else { Verdict::Accepted };
    for review in &reviews {
        review.decide(&plan, &mut decisions, verdict, Some(request.reviewer), request.note)?;
    }
    Ok(reviews.iter().map(RequiredReview::name).collect())
}
