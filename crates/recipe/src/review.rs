//! The two reviews: what each shows, what it holds back, and signing it.

use std::path::{Path, PathBuf};

use crate::decisions::{Decisions, SignOff, now};
use crate::plan::{Plan, Task, VIDEO};
use crate::{Creator, Error, Name, Result, Step, Verdict, hashes, steps};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Review {
    Identity,
    Timing,
}

impl Review {
    pub const ALL: [Self; 2] = [Self::Identity, Self::Timing];

    pub fn name(self) -> &'static str {
        ["identity", "timing"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewState {
    Unsigned,
    /// Signed, but what was looked at has changed since.
    Stale,
    Decided(Verdict),
}

impl ReviewState {
    pub fn passes(self) -> bool {
        matches!(self, Self::Decided(Verdict::Accepted | Verdict::NobodyLooked))
    }
}

/// One picture that needs one sign-off.
pub(crate) struct Gate {
    pub review: Review,
    /// The job that draws the picture.
    pub task: Task,
    pub recording: Option<Name>,
    pub picture: PathBuf,
    /// The first step that waits for it.
    pub holds: Step,
    fingerprint: String,
}

impl Plan {
    pub fn gates(&self) -> Vec<Gate> {
        let identity = Gate {
            review: Review::Identity,
            task: Task::Identity,
            recording: None,
            picture: self.file(Task::Identity, steps::IDENTITY_PICTURE),
            holds: Step::Targets,
            fingerprint: self.job(Task::Identity).fingerprint(),
        };
        let timing = |recording: usize| {
            let sheet = self.job(Task::Timing(recording));
            Gate {
                review: Review::Timing,
                task: sheet.task,
                recording: sheet.recording.clone(),
                picture: sheet.folder.join(steps::TIMING_PICTURE),
                holds: Step::Train,
                // The rig on the sheet only shows the lag, so another rig needs no new timing review.
                fingerprint: hashes::of_value(&(
                    self.job(Task::Lag(recording)).fingerprint(),
                    &sheet.inputs[VIDEO],
                )),
            }
        };
        [identity].into_iter().chain((0..self.project.recordings.len()).map(timing)).collect()
    }
}

impl Gate {
    pub fn name(&self) -> String {
        self.recording
            .iter()
            .fold(self.review.name().into(), |name, recording| format!("{name} {recording}"))
    }

    pub fn signed<'a>(&self, decisions: &'a Decisions) -> Option<&'a SignOff> {
        match &self.recording {
            Some(recording) => decisions.timing.recordings.get(recording.as_str()),
            None => decisions.build.motion.identity.as_ref(),
        }
    }

    pub fn state(&self, decisions: &Decisions) -> ReviewState {
        match self.signed(decisions) {
            None => ReviewState::Unsigned,
            Some(signed) if signed.fingerprint != self.fingerprint => ReviewState::Stale,
            Some(signed) => ReviewState::Decided(signed.verdict),
        }
    }

    /// Refuses unless the review has passed.
    pub fn require(&self, plan: &Plan, decisions: &Decisions) -> Result<()> {
        let path: &Path =
            if self.recording.is_some() { &decisions.timing_path } else { &decisions.build_path };
        let (path, review) = (path.into(), self.name());
        match (self.state(decisions), self.signed(decisions)) {
            (state, _) if state.passes() => Ok(()),
            (ReviewState::Decided(_), Some(signed)) => {
                Err(Error::Rejected { path, review, note: signed.note.clone() })
            }
            _ => Err(Error::Unsigned { path, review, creator: plan.project.creator.name.clone() }),
        }
    }

    /// Stores a decision about the picture as it now is.
    pub fn decide(
        &self,
        plan: &Plan,
        decisions: &mut Decisions,
        verdict: Verdict,
        by: Option<&str>,
        note: &str,
    ) -> Result<()> {
        plan.require(plan.job(self.task))?;
        let mut signed = SignOff {
            verdict,
            by: by.map(String::from),
            when: now(),
            note: note.into(),
            lag_ms: None,
            fingerprint: self.fingerprint.clone(),
            other: self.signed(decisions).map(|earlier| earlier.other.clone()).unwrap_or_default(),
        };
        if let (Task::Timing(number), Some(recording)) = (self.task, &self.recording) {
            signed.lag_ms = Some(plan.lag_report(number)?.peak.lag.milliseconds());
            decisions.timing.recordings.insert(recording.to_string(), signed);
            decisions.save_timing()
        } else {
            decisions.build.motion.identity = Some(signed);
            decisions.save_build()
        }
    }
}

pub struct SignOffRequest<'a> {
    pub review: Review,
    /// Without one, a timing sign-off is for every recording that no person has decided on yet.
    pub recording: Option<&'a str>,
    pub reject: bool,
    pub by: &'a str,
    pub note: &'a str,
}

/// Records a person's decision, and returns the names of the reviews that it was for.
pub fn sign_off(creator: &Creator, request: &SignOffRequest) -> Result<Vec<String>> {
    if request.note.trim().is_empty() {
        return Err(Error::EmptyText { flag: "--note", what: "what you saw in the picture" });
    }
    let _lock = creator.lock_existing()?;
    let (plan, mut decisions) = (Plan::open(creator)?, Decisions::read(creator)?);
    let mut gates = plan.gates();
    gates.retain(|gate| gate.review == request.review);
    if let Some(name) = request.recording {
        gates.retain(|gate| {
            gate.recording.as_ref().is_some_and(|recording| recording.as_str() == name)
        });
        if gates.is_empty() {
            return Err(Error::NoSuchRecording { path: creator.profile(), name: name.into() });
        }
    }
    let is_open = |gate: &Gate| {
        !matches!(
            gate.state(&decisions),
            ReviewState::Decided(Verdict::Accepted | Verdict::Rejected)
        )
    };
    if gates.iter().any(is_open) {
        gates.retain(is_open);
    }
    gates.iter().try_for_each(|gate| plan.require(plan.job(gate.task)))?;
    let verdict = if request.reject { Verdict::Rejected } else { Verdict::Accepted };
    for gate in &gates {
        gate.decide(&plan, &mut decisions, verdict, Some(request.by), request.note)?;
    }
    Ok(gates.iter().map(Gate::name).collect())
}
