//! The one table of steps, which `build`, `status` and `--dry-run` all read.
//!
//! A job declares its inputs by content. Paths and times never count.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::Serialize;

use crate::clips::Sources;
use crate::project::{PlacedClip, Project};
use crate::steps::driver_error;
use crate::{BuildOptions, Name, Result, hashes};

/// What `--until` names, in the order of the build.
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

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        use Step::*;
        let steps = [Clips, Inputs, Identity, Driver, Lag, Targets, Ceiling, Train, Mouth];
        steps
            .into_iter()
            .find(|&step| Self::NAMES[step as usize] == name)
            .ok_or_else(|| format!("no step {name}"))
    }
}

/// A piece of work with a folder of its own. A number is a recording's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task {
    Clips(usize),
    Inputs(usize),
    Identity,
    Driver(usize),
    Lag(usize),
    Timing(usize),
    Targets,
    Life,
    Ceiling,
    Rehearse,
    Train,
    Mouth,
    Report,
}

impl Task {
    /// Its name, its step, its recording, and a version to raise whenever its results change.
    fn facts(self) -> (&'static str, Step, Option<usize>, u32) {
        match self {
            Self::Clips(recording) => ("clips", Step::Clips, Some(recording), 1),
            Self::Inputs(recording) => ("inputs", Step::Inputs, Some(recording), 1),
            Self::Identity => ("identity", Step::Identity, None, 2),
            Self::Driver(recording) => ("driver", Step::Driver, Some(recording), 2),
            Self::Lag(recording) => ("lag", Step::Lag, Some(recording), 1),
            Self::Timing(recording) => ("timing", Step::Lag, Some(recording), 3),
            Self::Targets => ("targets", Step::Targets, None, 2),
            Self::Life => ("life", Step::Targets, None, 1),
            Self::Ceiling => ("ceiling", Step::Ceiling, None, 2),
            Self::Rehearse => ("rehearse", Step::Train, None, 1),
            Self::Train => ("train", Step::Train, None, 3),
            Self::Mouth => ("mouth", Step::Mouth, None, 2),
            Self::Report => ("report", Step::Mouth, None, 1),
        }
    }
}

/// A hash for each input, by a name that can follow "changed: ".
pub(crate) type Inputs = BTreeMap<String, String>;

#[derive(Clone)]
pub(crate) struct Job {
    pub task: Task,
    pub step: Step,
    pub name: &'static str,
    pub recording: Option<Name>,
    pub folder: PathBuf,
    pub inputs: Inputs,
}

impl Job {
    /// A recording's job has its own folder inside `folder`.
    pub fn new(
        task: Task,
        recording: Option<&Name>,
        mut folder: PathBuf,
        inputs: Vec<(String, String)>,
    ) -> Self {
        let (name, step, _, version) = task.facts();
        folder.extend(recording.map(Name::as_str));
        let inputs = inputs.into_iter().chain([input("alive's version", &version)]).collect();
        Self { task, step, name, recording: recording.cloned(), folder, inputs }
    }

    pub fn fingerprint(&self) -> String {
        hashes::of_value(&self.inputs)
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)?;
        self.recording.iter().try_for_each(|recording| write!(f, " {recording}"))
    }
}

/// A project with its jobs, in the order in which they run.
pub(crate) struct Plan {
    pub project: Project,
    pub jobs: Vec<Job>,
}

impl Plan {
    pub fn open(creator: &crate::Creator) -> Result<Self> {
        Self::of(Project::of(Sources::open(creator)?)?)
    }

    pub fn for_build(sources: Sources, options: BuildOptions) -> Result<Self> {
        let mut project = Project::of(sources)?;
        project.signed_face.take_if(|_| options.refit_identity);
        Self::of(project)
    }

    pub fn of(project: Project) -> Result<Self> {
        let mut plan = Self { jobs: project.clip_jobs.clone(), project };
        let count = plan.project.recordings.len();
        let each = |task: fn(usize) -> Task| (0..count).map(task);
        let tasks = (each(Task::Inputs).chain([Task::Identity]))
            .chain(each(Task::Driver).chain(each(Task::Lag)).chain(each(Task::Timing)))
            .chain([Task::Targets, Task::Life, Task::Ceiling, Task::Rehearse, Task::Train])
            .chain([Task::Mouth, Task::Report]);
        for task in tasks {
            let (name, _, recording, _) = task.facts();
            let recording = recording.map(|number| &plan.project.recordings[number].files.name);
            let mut job = Job::new(
                task,
                recording,
                plan.project.creator.cache().join(name),
                plan.inputs(task)?,
            );
            if task == Task::Identity {
                job.inputs = plan.as_signed(&job.inputs).unwrap_or(job.inputs);
            }
            plan.jobs.push(job);
        }
        Ok(plan)
    }

    /// The identity job's inputs as they were signed, if only the footage differs. A rig that
    /// needs a new review anyway may as well be fitted to all the footage.
    fn as_signed(&mut self, inputs: &Inputs) -> Option<Inputs> {
        let signed = self.project.signed_face.take()?;
        let mut then = inputs.clone();
        then.insert(TRACKS.into(), signed.tracks.clone());
        (hashes::of_value(&then) == signed.fingerprint).then(|| {
            self.project.signed_face = Some(signed);
            then
        })
    }

    /// Refuses at once a build that would fail on its way to `last`.
    pub fn check_reaches(&self, last: Step) -> Result<()> {
        if last >= Step::Targets { self.project.check_split() } else { Ok(()) }
    }

    pub fn job(&self, task: Task) -> &Job {
        self.jobs
            .iter()
            .find(|job| job.task == task)
            .expect("a job comes after those that it needs")
    }

    /// A file that a finished job wrote.
    pub fn file(&self, task: Task, name: &str) -> PathBuf {
        self.job(task).folder.join(name)
    }

    fn inputs(&self, task: Task) -> Result<Vec<(String, String)>> {
        let Project { profile, recordings, hashes, .. } = &self.project;
        let settings = &profile.settings;
        let after = |task: Task| (self.job(task).to_string(), self.job(task).fingerprint());
        let after_each = |task: fn(usize) -> Task| (0..recordings.len()).map(task).map(after);
        let sound = |r: usize| {
            let path = &recordings[r].files.sound;
            // Only where there is one, so that sign-offs from before delays were read still hold.
            let delay = Some(alive_media::sound_delay_seconds(path)).filter(|&delay| delay != 0.0);
            let delay = delay.map(|seconds| format!(" after {seconds}")).unwrap_or_default();
            hashes.of_file(path).map(|hash| input("the sound", &(hash + &delay)))
        };
        let tracks = |clips: &[&PlacedClip]| -> Result<_> {
            let described = |placed: &&PlacedClip| {
                Ok((
                    hashes.of_file(&placed.clip.path)?,
                    placed.clip.frames.clone(),
                    recordings[placed.recording].rate,
                ))
            };
            Ok(input(TRACKS, &clips.iter().map(described).collect::<Result<Vec<_>>>()?))
        };
        let optional = |name: &str, path: &Option<PathBuf>| -> Result<_> {
            Ok(input(name, &path.as_ref().map(|path| hashes.of_file(path)).transpose()?))
        };
        let split =
            || input("the split", &Vec::from_iter(self.project.clips.iter().map(|clip| clip.part)));
        let mapping = || input("[mapping]", &profile.mapping);
        Ok(match task {
            Task::Clips(_) => unreachable!("they are planned with their sources"),
            Task::Inputs(r) => vec![tracks(&self.project.clips_of(r))?, sound(r)?],
            Task::Identity => (profile.rig_inputs(hashes)?.into_iter())
                .chain([
                    tracks(&self.project.identity_clips())?,
                    optional("faces", &profile.faces)?,
                ])
                .chain([
                    input("[identity]", &settings.identity),
                    input("reshape", &profile.shaping),
                ])
                .collect(),
            Task::Driver(r) => vec![
                sound(r)?,
                self.driver_input()?,
                optional("the curves", &recordings[r].files.curves)?,
            ],
            Task::Lag(r) => {
                let starts = &recordings[r].section_starts;
                let mut all = vec![
                    after(Task::Inputs(r)),
                    input(
                        "the split",
                        &Vec::from_iter(self.project.lag_clips(r).iter().map(|c| &c.clip.frames)),
                    ),
                    optional("faces", &profile.faces)?,
                    input("[lag]", &settings.lag),
                ];
                // Only where there are some, so that timing sign-offs from before sections still hold.
                all.extend((starts.len() > 1).then(|| input("`sections`", starts)));
                all
            }
            Task::Timing(r) => vec![
                after(Task::Lag(r)),
                after(Task::Identity),
                after(Task::Driver(r)),
                mapping(),
                optional(VIDEO, &recordings[r].files.video)?,
                input(
                    "whether ffmpeg is installed",
                    &(recordings[r].files.video.is_some() && alive_media::has_ffmpeg()),
                ),
            ],
            Task::Targets => {
                vec![after(Task::Identity), tracks(&Vec::from_iter(&self.project.clips))?, split()]
            }
            Task::Life => vec![after(Task::Targets)],
            Task::Ceiling => {
                vec![
                    after(Task::Targets),
                    input("[ceiling]", &settings.ceiling),
                    input("[shapes]", &settings.shapes),
                ]
            }
            Task::Rehearse => (after_each(Task::Driver).chain(after_each(Task::Lag)))
                .chain([split(), input("[rehearsal]", &settings.rehearsal)])
                .collect(),
            Task::Train => (after_each(Task::Driver).chain(after_each(Task::Lag)))
                .chain([after(Task::Ceiling), after(Task::Rehearse), mapping()])
                .chain([input("[network]", &settings.network), input("[loss]", &settings.loss)])
                .chain([input("[train]", &settings.train)])
                .collect(),
            Task::Mouth => vec![after(Task::Train)],
            Task::Report => after_each(Task::Timing)
                .chain([after(Task::Mouth), input("about", &profile.about)])
                .collect(),
        })
    }

    /// A model on the hub counts by its name, so that planning needs no download.
    fn driver_input(&self) -> Result<(String, String)> {
        let profile = &self.project.profile;
        let files =
            self.hashes_of(&profile.driver.files().map_err(driver_error(&profile.path))?)?;
        let name = files.is_empty().then_some(&profile.driver.model);
        Ok(input("the driver", &(name, files, &profile.driver.options)))
    }

    fn hashes_of(&self, files: &[PathBuf]) -> Result<Vec<String>> {
        files.iter().map(|file| self.project.hashes.of_file(file)).collect()
    }
}

pub(crate) const TRACKS: &str = "the tracks or fps";
/// The name of the timing sheet's input that a timing sign-off covers too.
pub(crate) const VIDEO: &str = "the video";

pub(crate) fn input(name: &str, value: &impl Serialize) -> (String, String) {
    (name.into(), hashes::of_value(value))
}
