//! The jobs of one creator, which `build`, `status` and `--dry-run` all read.
//!
//! A job's inputs are hashed by content, so paths and timestamps do not matter.

use std::path::PathBuf;
use std::sync::LazyLock;

use alive_files::hashes;
use alive_fit::Lag;
use alive_footage::Axes;
use alive_lipsync::Shipped;

use crate::job::{Inputs, Job, Step, TRACKS, Task, VERSION, VIDEO, input};
use crate::signed_face::SignedFace;
use crate::{
    ClipEntry, Creator, Decisions, JobState, Project, ProjectError, Result, Sources, Verdict,
};

/// A project with its jobs, in the order in which they run.
pub struct Plan {
    pub project: Project,
    pub jobs: Vec<Job>,
    /// If set, the identity job copies the signed-off rig instead of fitting one.
    pub signed_face: Option<SignedFace>,
}

impl Plan {
    pub fn open(creator: &Creator) -> Result<Self> {
        Self::new(Sources::open(creator)?, false)
    }

    /// With `refit_identity`, even a signed-off rig is refitted to the current training clips.
    pub fn new(sources: Sources, refit_identity: bool) -> Result<Self> {
        let project = Project::new(sources)?;
        let signed_face = SignedFace::read(&project)?.filter(|_| !refit_identity);
        let mut plan = Self { jobs: project.clip_jobs.clone(), project, signed_face };
        let count = plan.project.recordings.len();
        let each = |task: fn(usize) -> Task| (0..count).map(task);
        let tasks = (each(Task::Inputs).chain([Task::Identity, Task::Likeness]))
            .chain(each(Task::Driver).chain(each(Task::Lag)).chain(each(Task::Timing)))
            .chain([Task::Targets, Task::Life, Task::Ceiling, Task::Augment, Task::Train])
            .chain([Task::Mouth, Task::Report]);
        for task in tasks {
            let (name, _, recording, _) = task.info();
            let recording = recording.map(|index| &plan.project.recordings[index].files.name);
            let folder = plan.project.creator.cache().join(name);
            let mut job = Job::new(task, recording, folder, plan.inputs(task)?);
            if task == Task::Identity {
                job.inputs = plan.inputs_at_sign_off(&job).unwrap_or(job.inputs);
            }
            plan.jobs.push(job);
        }
        Ok(plan)
    }

    /// Returns the identity job's inputs at sign-off, if only the footage or alive has changed since, and
    /// the rig is still at hand. Otherwise it needs a new review, so it is fitted to all the footage.
    fn inputs_at_sign_off(&mut self, job: &Job) -> Option<Inputs> {
        let (mut face, mut signed) = (self.signed_face.take()?, job.clone());
        signed
            .inputs
            .extend([(TRACKS.into(), face.tracks.clone()), input(VERSION, &face.job_version)]);
        face.rig_folder = (signed.fingerprint() == face.fingerprint)
            .then(|| face.find_rig(&self.project, &signed))??;
        self.signed_face = Some(face);
        Some(signed.inputs)
    }

    /// Fails if the steps up to `last` need a train/val/test split and there is too little footage.
    pub fn check_split_for(&self, last: Step) -> Result<()> {
        if last >= Step::Targets { self.project.check_split() } else { Ok(()) }
    }

    pub fn job(&self, task: Task) -> &Job {
        let job = self.jobs.iter().find(|job| job.task == task);
        job.expect("a job comes after those that it needs")
    }

    pub fn state(&self, job: &Job) -> JobState {
        job.state(&self.project.hashes)
    }

    pub fn require(&self, job: &Job) -> Result<()> {
        job.require(&self.project.creator, &self.project.hashes)
    }

    /// Keeps the rig that is being signed off, unless it is already kept.
    pub fn save_signed_face(&self) -> Result<()> {
        let (project, job) = (&self.project, self.job(Task::Identity));
        match &self.signed_face {
            Some(face) if face.rig_folder == project.creator.signed_rig() => Ok(()),
            Some(face) => face.clone().save(project),
            None => SignedFace::new(project, job)?.save(project),
        }
    }

    /// The rig only illustrates the lag, so changing the rig needs no new timing review.
    pub fn timing_fingerprint(&self, recording: usize) -> String {
        let video = &self.job(Task::Timing(recording)).inputs[VIDEO];
        hashes::hash_value(&(self.job(Task::Lag(recording)).fingerprint(), video))
    }

    /// Returns the lag of each section, if the timing of this same footage was signed off.
    pub fn signed_lags(&self, recording: usize) -> Result<Vec<Lag>> {
        let sign_offs = Decisions::read(&self.project.creator)?.timing.recordings;
        let sign_off = sign_offs.get(self.project.recordings[recording].files.name.as_str());
        let standing = sign_off.filter(|sign_off| {
            sign_off.verdict != Verdict::Rejected
                && sign_off.fingerprint == self.timing_fingerprint(recording)
        });
        Ok(standing.map(|sign_off| sign_off.lags()).unwrap_or_default())
    }

    pub fn file(&self, task: Task, name: &str) -> PathBuf {
        self.job(task).folder.join(name)
    }

    fn inputs(&self, task: Task) -> Result<Vec<(String, String)>> {
        let Project { profile, recordings, hashes, .. } = &self.project;
        let settings = &profile.settings;
        let needs = |task: Task| (self.job(task).to_string(), self.job(task).fingerprint());
        let needs_all = |task: fn(usize) -> Task| (0..recordings.len()).map(task).map(needs);
        let audio = |r: usize| {
            let path = &recordings[r].files.audio;
            // A delay of zero is left out, because stored sign-offs were hashed without it.
            let delay = Some(alive_media::audio_delay_seconds(path)).filter(|&delay| delay != 0.0);
            let delay = delay.map(|seconds| format!(" after {seconds}")).unwrap_or_default();
            hashes.of_file(path).map(|hash| input("the sound", &(hash + &delay)))
        };
        let tracks = |clips: &[&ClipEntry]| -> Result<_> {
            let describe = |(hash, entry): (String, &&ClipEntry)| {
                (hash, entry.clip.frames.clone(), recordings[entry.recording].rate)
            };
            let hashes = hashes.of_clips(clips.iter().map(|entry| &entry.clip))?;
            let described = Vec::from_iter(hashes.into_iter().zip(clips).map(describe));
            // Right-handed axes are left out, because stored sign-offs were hashed without them.
            let is_flipped = clips.iter().any(|entry| entry.clip.axes == Some(Axes::LeftHanded));
            Ok(if is_flipped {
                input(TRACKS, &(described, "left-handed"))
            } else {
                input(TRACKS, &described)
            })
        };
        let optional = |name: &str, path: &Option<PathBuf>| -> Result<_> {
            Ok(input(name, &path.as_ref().map(|path| hashes.of_file(path)).transpose()?))
        };
        // Results refer to clips by index and by name, so both are inputs.
        let split = || {
            let clips =
                self.project.clips.iter().map(|ClipEntry { recording, clip, subset, .. }| {
                    (&recordings[*recording].files.name, clip.name(), &clip.frames, subset)
                });
            input("the split", &Vec::from_iter(clips))
        };
        let mapping = || input("[mapping]", &profile.mapping);
        Ok(match task {
            Task::Clips(_) => unreachable!("clip jobs are planned by `Sources`"),
            Task::Inputs(r) => vec![tracks(&self.project.clips_of(r))?, audio(r)?],
            Task::Identity => (profile.rig_inputs(hashes)?.into_iter())
                .chain([tracks(&self.project.identity_clips())?])
                .chain([optional("faces", &profile.faces)?, input("reshape", &profile.shaping)])
                .chain([input("[identity]", &settings.identity)])
                .collect(),
            Task::Likeness => {
                let videos =
                    Vec::from_iter(recordings.iter().filter_map(|r| r.files.video.clone()));
                vec![
                    needs(Task::Identity),
                    tracks(&self.project.identity_clips())?,
                    input(VIDEO, &hashes.of_files(&videos)?),
                    input(
                        "whether ffmpeg is installed",
                        &(!videos.is_empty() && alive_media::has_ffmpeg()),
                    ),
                    input("skin", &profile.bakes_skin),
                ]
            }
            Task::Driver(r) => vec![
                audio(r)?,
                self.driver_input()?,
                self.base_input()?,
                optional("the curves", &recordings[r].files.curves)?,
            ],
            Task::Lag(r) => {
                let starts = &recordings[r].section_starts;
                let clips = self.project.lag_clips(r);
                let mut inputs = vec![
                    needs(Task::Inputs(r)),
                    input("the split", &Vec::from_iter(clips.iter().map(|c| &c.clip.frames))),
                    optional("faces", &profile.faces)?,
                    input("[lag]", &settings.lag),
                ];
                // A single section is left out, because stored sign-offs were hashed without it.
                inputs.extend((starts.len() > 1).then(|| input("`sections`", starts)));
                inputs
            }
            Task::Timing(r) => vec![
                needs(Task::Lag(r)),
                needs(Task::Identity),
                needs(Task::Driver(r)),
                mapping(),
                optional(VIDEO, &recordings[r].files.video)?,
                input(
                    "whether ffmpeg is installed",
                    &(recordings[r].files.video.is_some() && alive_media::has_ffmpeg()),
                ),
            ],
            Task::Targets => {
                vec![needs(Task::Identity), tracks(&Vec::from_iter(&self.project.clips))?, split()]
            }
            Task::Life => vec![needs(Task::Targets)],
            Task::Ceiling => vec![
                needs(Task::Targets),
                input("[ceiling]", &settings.ceiling),
                input("[shapes]", &settings.shapes),
            ],
            Task::Augment => (needs_all(Task::Driver).chain(needs_all(Task::Lag)))
                .chain([split(), input("[rehearsal]", &settings.augmentation)])
                .collect(),
            Task::Train => (needs_all(Task::Driver).chain(needs_all(Task::Lag)))
                .chain([needs(Task::Ceiling), needs(Task::Augment), mapping()])
                .chain([input("[network]", &settings.network), input("[loss]", &settings.loss)])
                .chain([input("[train]", &settings.train)])
                .collect(),
            Task::Mouth => vec![needs(Task::Train), input("about", &profile.description)],
            Task::Report => needs_all(Task::Timing).chain([needs(Task::Mouth)]).collect(),
        })
    }

    fn base_input(&self) -> Result<(String, String)> {
        static SHIPPED: LazyLock<[String; 2]> = LazyLock::new(|| {
            [Shipped::Whisper, Shipped::Spectral].map(|base| hashes::hash_bytes(base.bytes()))
        });
        Ok(match &self.project.profile.base {
            Some(path) => input("the base model", &self.project.hashes.of_file(path)?),
            None => input("the base model", &*SHIPPED),
        })
    }

    /// A hub model is hashed by name, so that planning needs no download.
    fn driver_input(&self) -> Result<(String, String)> {
        let Project { profile, hashes, .. } = &self.project;
        let paths = profile.driver.files().map_err(ProjectError::from_driver(&profile.path))?;
        let files = hashes.of_files(&paths)?;
        let name = files.is_empty().then_some(&profile.driver.model);
        Ok(input("the driver", &(name, files, &profile.driver.options)))
    }
}
