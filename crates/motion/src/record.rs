//! Imports decisions made on a review page. Each has the fingerprint of what the page showed.

use std::path::Path;

use alive_files::{Name, disk};
use alive_project::{Creator, Decisions, Plan, Verdict};
use serde::Deserialize;

use crate::review::{RequiredReview, ReviewState, required_reviews};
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

    /// Records all the decisions, or none if any is invalid. Errors name the file `source`.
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
        let (reviews, mut verdicts) = (required_reviews(&plan), Vec::new());
        for Decision { review: name, fingerprint, old_state, reject, note } in &self.decisions {
            // A reviewer may not overrule a rejection that the page did not show.
            let matches_page = |review: &&RequiredReview| {
                let is_unseen =
                    review.state(&decisions) == REJECTED && old_state != REJECTED.name();
                review.fingerprint == *fingerprint && (*reject || !is_unseen)
            };
            let review = reviews.iter().find(|review| review.name() == *name).filter(matches_page);
            let stale = || MotionError::StalePage { path: source.into(), review: name.clone() };
            let review = review.ok_or_else(stale)?;
            review.require_picture(&plan)?;
            let verdict = if *reject { Verdict::Rejected } else { Verdict::Accepted };
            verdicts.push((review, verdict, note));
        }
        for &(review, verdict, note) in &verdicts {
            review.decide(&plan, &mut decisions, verdict, Some(&self.reviewer), note)?;
        }
        Ok(verdicts.iter().map(|(review, verdict, _)| (review.name(), *verdict)).collect())
    }
}
