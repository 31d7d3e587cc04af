//! Decisions that were made on a review page, each with the fingerprint of what the page showed.

use std::path::Path;

use alive_files::{Name, disk};
use alive_project::{Creator, Decisions, Plan, Verdict};
use serde::Deserialize;

use crate::review::{Gate, ReviewState, gates};
use crate::{MotionError, Result};

const VERSION: u64 = 1;
const REJECTED: ReviewState = ReviewState::Decided(Verdict::Rejected);

#[derive(Deserialize)]
pub struct ReviewRecord {
    format_version: u64,
    creator: Name,
    #[serde(rename = "by")]
    pub reviewer: String,
    decisions: Vec<Decision>,
}

#[derive(Deserialize)]
struct Decision {
    review: String,
    fingerprint: String,
    #[serde(rename = "was")]
    old_state: String,
    reject: bool,
    note: String,
}

impl ReviewRecord {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(disk::read_versioned(path, VERSION)?)
    }

    /// Records all the decisions, or none if one is refused. `source` is named in errors.
    pub fn sign(&self, creator: &Creator, source: &Path) -> Result<Vec<(String, Verdict)>> {
        disk::check_version(source, Some(self.format_version), VERSION)?;
        if self.creator != creator.name {
            let (path, creator) = (source.into(), self.creator.clone());
            return Err(MotionError::RecordCreatorMismatch { path, creator });
        }
        let mut texts = self.decisions.iter().map(|item| &item.note).chain([&self.reviewer]);
        if self.decisions.is_empty() || texts.any(|text| text.trim().is_empty()) {
            return Err(MotionError::EmptyRecord { path: source.into() });
        }
        let _lock = creator.lock_existing()?;
        let (plan, mut decisions) = (Plan::open(creator)?, Decisions::read(creator)?);
        let (gates, mut verdicts) = (gates(&plan), Vec::new());
        for Decision { review, fingerprint, old_state, reject, note } in &self.decisions {
            // A reviewer may not overrule a rejection that the page did not show.
            let matches_page = |gate: &&Gate| {
                let is_unseen = gate.state(&decisions) == REJECTED && old_state != REJECTED.name();
                gate.fingerprint == *fingerprint && (*reject || !is_unseen)
            };
            let gate = gates.iter().find(|gate| gate.name() == *review).filter(matches_page);
            let stale = || MotionError::StalePage { path: source.into(), review: review.clone() };
            let gate = gate.ok_or_else(stale)?;
            gate.require_picture(&plan)?;
            let verdict = if *reject { Verdict::Rejected } else { Verdict::Accepted };
            verdicts.push((gate, verdict, note));
        }
        for &(gate, verdict, note) in &verdicts {
            gate.decide(&plan, &mut decisions, verdict, Some(&self.reviewer), note)?;
        }
        Ok(verdicts.iter().map(|(gate, verdict, _)| (gate.name(), *verdict)).collect())
    }
}
