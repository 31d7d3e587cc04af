//! The clips stage, for each recording whose `tracks` are not clips yet, or that has only a video.
//!
//! It is planned apart from the motion stage, whose plan needs the clips.

use std::path::{Path, PathBuf};

use alive_files::{FileError, Name, disk};
use alive_footage::{Clip, FirstFrames, Source, list_clips};
use alive_media::FrameRate;
use serde::{Deserialize, Serialize};

use crate::event::Observer;
use crate::hash_cache::HashCache;
use crate::job::{Job, Task, input};
use crate::profile::{Profile, RecordingFiles};
use crate::runner::JobState;
use crate::workspace::Creator;
use crate::{ProjectError, Result};

const SUMMARY: &str = "summary.json";
pub const CONTACT_SHEET: &str = "contact.png";
/// The Python system took no more pictures a second from a video.
const MAX_HARVESTED_FPS: f64 = 30.0;

/// A profile, with what each recording's clips come from.
pub struct Sources {
    pub creator: Creator,
    pub profile: Profile,
    pub hashes: HashCache,
    origins: Vec<ClipSource>,
}

pub struct ClipSource {
    /// `None` for a video that is tracked here.
    pub source: Option<Source>,
    /// `None` where the clips are to have their source's own.
    pub rate: Option<FrameRate>,
    job: Option<Job>,
}

/// What a clips job made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MadeClips {
    pub recording: Name,
    pub fps: FrameRate,
    pub clips: usize,
    pub seconds: f64,
    pub in_words: String,
    #[serde(skip)]
    pub contact_sheet: Option<PathBuf>,
}

impl Sources {
    pub fn open(creator: &Creator) -> Result<Self> {
        Self::of(creator, Profile::read(&creator.require_profile()?)?)
    }

    pub fn of(creator: &Creator, profile: Profile) -> Result<Self> {
        if profile.recordings.is_empty() {
            return Err(ProjectError::NoRecordings { path: profile.path });
        }
        profile.check_files()?;
        let hashes = HashCache::open(creator.cache().join("hashes.json"));
        let mut sources = Self { creator: creator.clone(), profile, hashes, origins: Vec::new() };
        let each = sources.profile.recordings.iter().enumerate();
        sources.origins =
            each.map(|(number, files)| sources.origin(number, files)).collect::<Result<_>>()?;
        if sources.origins.iter().any(|origin| origin.is_posed() != sources.are_posed()) {
            let cause = "it mixes Live Link takes, which have no points, with tracked ones. Make a \
                         creator of each kind";
            return Err(ProjectError::Profile { path: sources.profile.path, cause: cause.into() });
        }
        Ok(sources)
    }

    /// Whether the clips are the rig's own points, posed by captured weights.
    pub fn are_posed(&self) -> bool {
        self.origins[0].is_posed()
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.origins.iter().filter_map(|origin| origin.job.as_ref())
    }

    pub fn are_done(&self) -> bool {
        self.jobs().all(|job| job.state(&self.hashes) == JobState::Done)
    }

    /// Runs `make` for each job that is not done, with its output and scratch folders.
    /// It needs the creator's lock.
    pub fn make_clips<E: From<FileError> + From<ProjectError>>(
        &self,
        observer: Observer,
        make: impl Fn(&RecordingFiles, &ClipSource, &Path, &Path) -> std::result::Result<MadeClips, E>,
    ) -> std::result::Result<(), E> {
        for (files, origin) in self.profile.recordings.iter().zip(&self.origins) {
            let Some(job) =
                origin.job.as_ref().filter(|job| job.state(&self.hashes) != JobState::Done)
            else {
                continue;
            };
            job.run::<E>(&self.creator, &self.hashes, observer, |out, scratch| {
                let made = make(files, origin, out, scratch)?;
                Ok(disk::write_json(&out.join(SUMMARY), &made)?)
            })?;
            self.hashes.save()?;
        }
        Ok(())
    }

    /// Of the jobs that are done.
    pub fn made(&self) -> Result<Vec<MadeClips>> {
        self.jobs().filter(|job| job.state(&self.hashes) == JobState::Done).map(made_by).collect()
    }

    /// Refuses a recording whose job is not done.
    pub fn clips(&self, recording: usize) -> Result<(Vec<Clip>, FrameRate)> {
        match &self.origins[recording] {
            ClipSource { job: Some(job), .. } => {
                job.require(&self.creator, &self.hashes)?;
                Ok((list_clips(&job.folder, &FirstFrames::new())?, made_by(job)?.fps))
            }
            ClipSource { source: Some(Source::Clips(clips)), rate: Some(rate), .. } => {
                Ok((clips.clone(), *rate))
            }
            _ => unreachable!("all but clips with a rate have a job"),
        }
    }

    fn origin(&self, number: usize, files: &RecordingFiles) -> Result<ClipSource> {
        let RecordingFiles { name, tracks, sequences, first_frames, .. } = files;
        let job = |folder: PathBuf, inputs| {
            Some(Job::new(Task::Clips(number), Some(name), folder, inputs))
        };
        if files.is_untracked {
            let inputs =
                vec![input("the video", &self.hashes.of_file(tracks)?), input("fps", &files.fps)];
            return Ok(ClipSource {
                source: None,
                rate: files.fps,
                job: job(self.creator.tracked(), inputs),
            });
        }
        let source = Source::find(tracks, name.as_str(), sequences.as_deref(), first_frames)?;
        let rate = frame_rate(files, &source)
            .map_err(|cause| ProjectError::Profile { path: self.profile.path.clone(), cause })?;
        let source = rate.into_iter().fold(source, Source::cut_if_long);
        let hashed =
            source.files().into_iter().map(|(start, path)| Ok((start, self.hashes.of_file(path)?)));
        let mut inputs =
            vec![input("the tracks", &hashed.collect::<Result<Vec<_>>>()?), input("fps", &rate)];
        match &source {
            Source::Clips(_) => return Ok(ClipSource { source: Some(source), rate, job: None }),
            Source::LiveLink(_) => inputs.extend(self.profile.rig_inputs(&self.hashes)?),
            _ => {
                let flame = self.profile.flame.as_ref().map(|path| self.hashes.of_file(path));
                inputs.push(input("flame", &flame.transpose()?));
            }
        }
        Ok(ClipSource {
            source: Some(source),
            rate,
            job: job(self.creator.cache().join("clips"), inputs),
        })
    }
}

impl ClipSource {
    fn is_posed(&self) -> bool {
        matches!(self.source, Some(Source::LiveLink(_)))
    }
}

fn made_by(job: &Job) -> Result<MadeClips> {
    let contact_sheet = Some(job.folder.join(CONTACT_SHEET)).filter(|path| path.exists());
    Ok(MadeClips { contact_sheet, ..disk::read_json(&job.folder.join(SUMMARY))? })
}

fn frame_rate(
    files: &RecordingFiles,
    source: &Source,
) -> std::result::Result<Option<FrameRate>, String> {
    let of_video = || alive_media::frame_rate(files.video.as_ref().unwrap_or(&files.sound));
    let (name, stated) = (&files.name, files.fps.map(FrameRate::per_second));
    let rate = match source {
        Source::LiveLink(_) if stated.is_some() => {
            return Err(format!("the time of `{name}` comes from its timecodes. Remove its `fps`"));
        }
        Source::LiveLink(_) => return Ok(None),
        Source::Vhap(_) if stated.is_none() => {
            return Err(format!(
                "VHAP resamples a video and does not store the rate, so the recording `{name}` needs \
                 `fps`. Write fps = 25, unless you gave VHAP another --target_fps"
            ));
        }
        Source::Harvested(_) => stated.or_else(|| Some(of_video()?.min(MAX_HARVESTED_FPS))),
        _ => stated.or_else(of_video),
    };
    rate.and_then(|rate| rate.try_into().ok()).map(Some).ok_or_else(|| {
        format!(
            "the frame rate of the recording `{name}` is not known, as no video that can be read \
             says. Give it `fps`, such as fps = 25"
        )
    })
}
