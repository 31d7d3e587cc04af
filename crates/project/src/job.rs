//! The table of steps, and the jobs into which they are divided.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use alive_files::{Name, hashes};
use serde::Serialize;

/// The steps that `--until` accepts, in build order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Clips,
    Inputs,
    Identity,
    Driver,
    Lag,
    Targets,
    Ceiling,
    Train,
    Mouth,
}

impl Step {
    pub const NAMES: [&str; 9] =
        ["clips", "inputs", "identity", "driver", "lag", "targets", "ceiling", "train", "mouth"];
}

impl FromStr for Step {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        use Step::*;
        let steps = [Clips, Inputs, Identity, Driver, Lag, Targets, Ceiling, Train, Mouth];
        let step = steps.into_iter().find(|&step| Self::NAMES[step as usize] == name);
        step.ok_or_else(|| format!("no step {name}"))
    }
}

/// A unit of work with one output folder. The number in a variant is a recording index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Clips(usize),
    Inputs(usize),
    Identity,
    Likeness,
    Driver(usize),
    Lag(usize),
    Timing(usize),
    Targets,
    Life,
    Ceiling,
    Augment,
    Train,
    Mouth,
    Report,
}

impl Task {
    /// Returns the name, step, recording index and version.
    /// Raise a version when a code change alters that job's output, so that old results go stale.
    pub(crate) fn info(self) -> (&'static str, Step, Option<usize>, u32) {
        match self {
            Self::Clips(recording) => ("clips", Step::Clips, Some(recording), 1),
            Self::Inputs(recording) => ("inputs", Step::Inputs, Some(recording), 1),
            Self::Identity => ("identity", Step::Identity, None, 3),
            Self::Likeness => ("likeness", Step::Identity, None, 1),
            Self::Driver(recording) => ("driver", Step::Driver, Some(recording), 5),
            Self::Lag(recording) => ("lag", Step::Lag, Some(recording), 1),
            Self::Timing(recording) => ("timing", Step::Lag, Some(recording), 5),
            Self::Targets => ("targets", Step::Targets, None, 3),
            Self::Life => ("life", Step::Targets, None, 1),
            Self::Ceiling => ("ceiling", Step::Ceiling, None, 3),
            Self::Augment => ("rehearse", Step::Train, None, 2),
            Self::Train => ("train", Step::Train, None, 6),
            Self::Mouth => ("mouth", Step::Mouth, None, 3),
            Self::Report => ("report", Step::Mouth, None, 1),
        }
    }

    /// Sign-offs hash the versions of these jobs. Raising a revision instead runs the job again,
    /// from the rig or the lag that was signed.
    pub(crate) fn revision(self) -> u32 {
        match self {
            Self::Inputs(_) => 3,
            Self::Lag(_) => 4,
            Self::Identity => 2,
            _ => 0,
        }
    }
}

/// The hash of each input, keyed by the label that `status` prints when that input changes.
pub type Inputs = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Job {
    pub task: Task,
    pub step: Step,
    pub name: &'static str,
    pub recording: Option<Name>,
    pub folder: PathBuf,
    pub inputs: Inputs,
}

impl Job {
    /// A job for one recording writes to a subfolder of `folder`.
    pub fn new(
        task: Task,
        recording: Option<&Name>,
        mut folder: PathBuf,
        inputs: Vec<(String, String)>,
    ) -> Self {
        let (name, step, _, version) = task.info();
        folder.extend(recording.map(Name::as_str));
        let inputs = inputs.into_iter().chain([input(VERSION, &version)]).collect();
        Self { task, step, name, recording: recording.cloned(), folder, inputs }
    }

    pub fn fingerprint(&self) -> String {
        hashes::hash_value(&self.inputs)
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)?;
        self.recording.iter().try_for_each(|recording| write!(f, " {recording}"))
    }
}

pub const VERSION: &str = "alive's version";
pub const TRACKS: &str = "the tracks or fps";
/// The label of the video input. A timing sign-off uses it to look up the video's hash.
pub const VIDEO: &str = "the video";

pub fn input(name: &str, value: &impl Serialize) -> (String, String) {
    (name.into(), hashes::hash_value(value))
}
