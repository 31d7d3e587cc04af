//! Imports decisions made on a review page. Each names what the page showed.

use std::path::Path;

use alive_files::{FileError, Name, disk};
use alive_project::{Creator, Decisions, Plan, Verdict};
use serde::Deserialize;
use serde_json::Value;

use crate::review::required_reviews;
use crate::{MotionError, Result};

const VERSION: u64 = 2;

#[derive(Deserialize)]
pub struct ReviewRecord {
    creator: Name,
    decisions: Vec<Decision>,
}

#[derive(Deserialize)]
struct Decision {
    review: String,
    fingerprint: String,
    /// The id of the standing decision that the page showed, if there was one.
    replaces: Option<String>,
    #[serde(rename = "by")]
    reviewer: String,
    reject: bool,
    note: String,
}

pub struct Imported {
    pub review: String,
    pub verdict: Verdict,
    pub reviewer: String,
}

impl ReviewRecord {
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_json(disk::read_json(path)?, path)
    }

    /// Errors name the file `source`.
    pub fn from_json(mut json: Value, source: &Path) -> Result<Self> {
        // Version 1 has one name for all its decisions. It does not say which decisions it showed,
        // so it can replace none.
        if disk::check_version(source, &json, VERSION)? == 1 {
            let reviewer = json["by"].clone();
            let decisions = json.get_mut("decisions").and_then(Value::as_array_mut);
            for decision in decisions.into_iter().flatten().filter_map(Value::as_object_mut) {
                decision.insert("by".into(), reviewer.clone());
            }
        }
        Ok(serde_json::from_value(json).map_err(|cause| FileError::damaged(source, cause))?)
    }

    /// Records all the decisions, or none if any is invalid. Errors name the file `source`.
    pub fn sign(&self, creator: &Creator, source: &Path) -> Result<Vec<Imported>> {
        if self.creator != creator.name {
            let (path, creator) = (source.into(), self.creator.clone());
            return Err(MotionError::RecordCreatorMismatch { path, creator });
        }
        let mut texts = self.decisions.iter().flat_map(|item| [&item.note, &item.reviewer]);
        if self.decisions.is_empty() || texts.any(|text| text.trim().is_empty()) {
            return Err(MotionError::EmptyRecord { path: source.into() });
        }
        let _lock = creator.lock_existing()?;
        let (plan, mut stored) = (Plan::open(creator)?, Decisions::read(creator)?);
        let (reviews, mut checked) = (required_reviews(&plan), Vec::new());
        for decision in &self.decisions {
            let (path, name) = (source.into(), decision.review.clone());
            let review = reviews.iter().find(|review| review.name() == name);
            let Some(review) = review.filter(|r| r.fingerprint == decision.fingerprint) else {
                return Err(MotionError::StalePage { path, review: name });
            };
            let is_repeated =
                checked.iter().any(|(_, other): &(_, &Decision)| other.review == name);
            if is_repeated || review.decision_id(&stored) != decision.replaces {
                return Err(MotionError::UnseenDecision { path, review: name });
            }
            review.require_picture(&plan)?;
            checked.push((review, decision));
        }
        let mut imported = Vec::new();
        for (review, Decision { reviewer, reject, note, .. }) in checked {
            let verdict = if *reject { Verdict::Rejected } else { Verdict::Accepted };
            review.decide(&plan, &mut stored, verdict, Some(reviewer), note)?;
            imported.push(Imported { review: review.name(), verdict, reviewer: reviewer.clone() });
        }
        Ok(imported)
    }
}
