//! The decisions stored in `build.json` and `joins_acked.json`. Unknown keys are preserved.

use std::collections::BTreeMap;
use std::path::PathBuf;

use alive_files::disk;
use alive_fit::{Lag, Section};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Creator, Result};

const BUILD_VERSION: u64 = 1;
const TIMING_VERSION: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Accepted,
    Rejected,
    /// The review was skipped with `--trust-gates`.
    NobodyLooked,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignOff {
    pub verdict: Verdict,
    #[serde(rename = "by")]
    pub reviewer: Option<String>,
    pub when: String,
    pub note: String,
    /// The lag that the timing review showed for the first section.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lag_ms: Option<Lag>,
    /// The lag of each section, if there was more than one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sections: Vec<Section>,
    /// The hash of what was reviewed. The sign-off goes stale when that hash changes.
    pub fingerprint: String,
    #[serde(flatten)]
    pub unknown_keys: Map<String, Value>,
}

impl SignOff {
    /// The lag of each section that a timing review showed.
    pub fn lags(&self) -> Vec<Lag> {
        self.lag_ms.into_iter().chain(self.sections.iter().skip(1).map(|s| s.lag)).collect()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct BuildFile {
    #[serde(default)]
    pub motion: MotionDecisions,
    #[serde(flatten)]
    unknown_keys: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct MotionDecisions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<SignOff>,
    /// The name of the training run that was chosen for release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(rename = "wrong", skip_serializing_if = "Option::is_none")]
    pub known_issues: Option<String>,
    /// The sign-offs for excluded held-out footage, keyed by the exclusion's text.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub exclusions: BTreeMap<String, SignOff>,
    /// While this is set, builds leave the current release alone. The next promotion clears it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Rollback>,
    #[serde(flatten)]
    unknown_keys: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
pub struct Rollback {
    pub to: String,
    pub from: Option<String>,
    pub by: String,
    pub when: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct TimingFile {
    #[serde(default)]
    pub recordings: BTreeMap<String, SignOff>,
    #[serde(flatten)]
    unknown_keys: Map<String, Value>,
}

pub struct Decisions {
    pub build: BuildFile,
    pub timing: TimingFile,
    pub build_path: PathBuf,
    pub timing_path: PathBuf,
}

impl Decisions {
    pub fn read(creator: &Creator) -> Result<Self> {
        let build_path = creator.folder().join("build.json");
        let timing_path = creator.folder().join("build").join("motion").join("joins_acked.json");
        Ok(Self {
            build: disk::read_or_default(&build_path, BUILD_VERSION)?,
            timing: disk::read_or_default(&timing_path, TIMING_VERSION)?,
            build_path,
            timing_path,
        })
    }

    pub fn save_build(&self) -> Result<()> {
        Ok(disk::write_versioned(&self.build_path, BUILD_VERSION, &self.build)?)
    }

    pub fn save_timing(&self) -> Result<()> {
        Ok(disk::write_versioned(&self.timing_path, TIMING_VERSION, &self.timing)?)
    }
}

pub fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}
