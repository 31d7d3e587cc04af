//! The jobs of one creator, which `build`, `status` and `--dry-run` all read.
//!
//! A job declares its inputs by content. Paths and times never count.

use std::path::PathBuf;

use alive_files::hashes;

use crate::job::{Inputs, Job, Step, TRACKS, Task, VIDEO, input};
use crate::project::{PlacedClip, Project};
use crate::runner::JobState;
use crate::signed_face::SignedFace;
use crate::sources::Sources;
use crate::workspace::Creator;
use crate::{ProjectError, Result};

/// A project with its jobs, in the order in which they run.
pub struct Plan {
    pub project: Project,
    pub jobs: Vec<Job>,
    /// Present where the rig is signed, and is to stay as it is.
    pub signed_face: Option<SignedFace>,
}

impl Plan {
    pub fn open(creator: &Creator) -> Result<Self> {
        Self::new(Sources::open(creator)?, false)
    }

    /// With `refit_identity`, a signed rig is fitted again to the training clips as they now are.
    pub fn new(sources: Sources, refit_identity: bool) -> Result<Self> {
        let project = Project::of(sources)?;
        let signed_face = SignedFace::read(&project)?.filter(|_| !refit_identity);
        let mut plan = Self { jobs: project.clip_jobs.clone(), project, signed_face };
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
        let signed = self.signed_face.take()?;
        let mut then = inputs.clone();
        then.insert(TRACKS.into(), signed.tracks.clone());
        (hashes::of_value(&then) == signed.fingerprint).then(|| {
            self.signed_face = Some(signed);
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

    pub fn state(&self, job: &Job) -> JobState {
        job.state(&self.project.hashes)
    }

    pub fn require(&self, job: &Job) -> Result<()> {
        job.require(&self.project.creator, &self.project.hashes)
    }

    /// Stores the face behind the rig that is being signed, unless it is stored already.
    pub fn keep_signed_face(&self) -> Result<()> {
        match self.signed_face {
            Some(_) => Ok(()),
            None => SignedFace::keep(&self.project, self.job(Task::Identity)),
        }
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
            // Only where there is one, since stored sign-offs hash it so.
            let delay = Some(alive_media::audio_delay_seconds(path)).filter(|&delay| delay != 0.0);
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
                // Only where there are some, since stored sign-offs hash them so.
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
            self.hashes_of(&profile.driver.files().map_err(ProjectError::driver(&profile.path))?)?;
        let name = files.is_empty().then_some(&profile.driver.model);
        Ok(input("the driver", &(name, files, &profile.driver.options)))
    }

    fn hashes_of(&self, files: &[PathBuf]) -> Result<Vec<String>> {
        files.iter().map(|file| self.project.hashes.of_file(file)).collect()
    }
}
