//! Plans the clips stage, which converts tracks to clips or tracks a video.
//!
//! It is planned separately, because the plan of the motion stage depends on the clips.

use std::path::{Path, PathBuf};

use alive_files::{FileError, Name, disk};
use alive_footage::{Axes, Clip, FirstFrames, Source, list_clips, list_posed_clips};
use alive_media::FrameRate;
use serde::{Deserialize, Serialize};

use crate::hash_cache::HashCache;
use crate::job::{Job, Task, input};
use crate::{Creator, JobState, Observer, Profile, ProjectError, RecordingFiles, Result};

const SUMMARY: &str = "summary.json";
pub const CONTACT_SHEET: &str = "contact.png";
/// The tool that writes `Source::Sequences` clips samples a video at no more than this rate.
const MAX_SEQUENCE_FPS: f64 = 30.0;

/// Raise this when a take gives other files than it did. Tracked videos are left as they are.
const LIVE_LINK_VERSION: u32 = 3;

/// A profile, with the source of each recording's clips.
pub struct Sources {
    pub creator: Creator,
    pub profile: Profile,
    pub hashes: HashCache,
    clip_sources: Vec<ClipSource>,
}

pub struct ClipSource {
    /// This is `None` for a video that alive tracks itself.
    pub source: Option<Source>,
    /// This is `None` if the frame rate comes from the video or the Live Link take.
    pub rate: Option<FrameRate>,
    job: Option<Job>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClipsSummary {
    pub recording: Name,
    pub fps: FrameRate,
    pub clips: usize,
    pub seconds: f64,
    #[serde(rename = "in_words")]
    pub description: String,
    #[serde(skip)]
    pub contact_sheet: Option<PathBuf>,
}

impl Sources {
    pub fn open(creator: &Creator) -> Result<Self> {
        Self::new(creator, Profile::read(&creator.require_profile()?)?)
    }

    pub fn new(creator: &Creator, profile: Profile) -> Result<Self> {
        if profile.recordings.is_empty() {
            return Err(ProjectError::NoRecordings { path: profile.path });
        }
        profile.check_files()?;
        let hashes = HashCache::open(creator.cache().join("hashes.json"));
        let mut sources =
            Self { creator: creator.clone(), profile, hashes, clip_sources: Vec::new() };
        let recordings = sources.profile.recordings.iter().enumerate();
        sources.clip_sources = recordings
            .map(|(index, files)| sources.clip_source(index, files))
            .collect::<Result<_>>()?;
        if sources.clip_sources.iter().any(|s| s.is_live_link() != sources.has_posed_clips()) {
            let cause = "mixes Live Link takes with tracked meshes. Make a separate creator for \
                         each kind";
            return Err(ProjectError::Profile { path: sources.profile.path, cause: cause.into() });
        }
        Ok(sources)
    }

    pub fn has_posed_clips(&self) -> bool {
        self.clip_sources[0].is_live_link()
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.clip_sources.iter().filter_map(|source| source.job.as_ref())
    }

    fn is_done(&self, job: &Job) -> bool {
        job.state(&self.hashes) == JobState::Done
    }

    pub fn are_done(&self) -> bool {
        self.jobs().all(|job| self.is_done(job))
    }

    /// Whether a video has yet to be tracked.
    pub fn needs_tracking(&self) -> bool {
        let videos = self.clip_sources.iter().filter(|source| source.source.is_none());
        videos.filter_map(|source| source.job.as_ref()).any(|job| !self.is_done(job))
    }

    /// Calls `make` for each job that is not done, passing the job's output and scratch folders.
    /// The caller must hold the creator's lock.
    pub fn make_clips<E: From<FileError> + From<ProjectError>>(
        &self,
        observer: Observer,
        make: impl Fn(&RecordingFiles, &ClipSource, &Path, &Path) -> Result<ClipsSummary, E>,
    ) -> Result<(), E> {
        for (files, source) in self.profile.recordings.iter().zip(&self.clip_sources) {
            let Some(job) = source.job.as_ref().filter(|job| !self.is_done(job)) else { continue };
            job.run::<E>(&self.creator, &self.hashes, observer, |out, scratch| {
                let summary = make(files, source, out, scratch)?;
                Ok(disk::write_json(&out.join(SUMMARY), &summary)?)
            })?;
            self.hashes.save()?;
        }
        Ok(())
    }

    pub fn clip_summaries(&self) -> Result<Vec<ClipsSummary>> {
        self.jobs().filter(|job| self.is_done(job)).map(read_summary).collect()
    }

    /// Returns a recording's clips and frame rate. Fails if its clips job is not done.
    pub fn clips(&self, recording: usize) -> Result<(Vec<Clip>, FrameRate)> {
        let source = &self.clip_sources[recording];
        let (mut clips, rate) = match source {
            ClipSource { job: Some(job), .. } => {
                job.require(&self.creator, &self.hashes)?;
                let clips = match source.is_live_link() {
                    true => list_posed_clips(&job.folder)?,
                    false => list_clips(&job.folder, &FirstFrames::new())?,
                };
                (clips, read_summary(job)?.fps)
            }
            ClipSource { source: Some(Source::Clips(clips)), rate: Some(rate), .. } => {
                (clips.clone(), *rate)
            }
            _ => unreachable!("only ready-made clips have no job"),
        };
        let is_posed_here = matches!(source.source, Some(Source::Vhap(_) | Source::LiveLink(_)));
        let axes = if is_posed_here { Some(Axes::RightHanded) } else { self.profile.axes };
        clips.iter_mut().for_each(|clip| clip.axes = axes);
        Ok((clips, rate))
    }

    fn clip_source(&self, index: usize, files: &RecordingFiles) -> Result<ClipSource> {
        let RecordingFiles { name, tracks, sequences, first_frames, .. } = files;
        let job = |folder: PathBuf, inputs| {
            Some(Job::new(Task::Clips(index), Some(name), folder, inputs))
        };
        if files.needs_tracking {
            let inputs =
                vec![input("the video", &self.hashes.of_file(tracks)?), input("fps", &files.fps)];
            let job = job(self.creator.tracked_clips(), inputs);
            return Ok(ClipSource { source: None, rate: files.fps, job });
        }
        let source = Source::find(tracks, name.as_str(), sequences.as_deref(), first_frames)?;
        let rate = frame_rate(files, &source)
            .map_err(|cause| ProjectError::Profile { path: self.profile.path.clone(), cause })?;
        let source = rate.into_iter().fold(source, Source::cut_if_long);
        let hashes =
            source.files().into_iter().map(|(start, path)| Ok((start, self.hashes.of_file(path)?)));
        let mut inputs =
            vec![input("the tracks", &hashes.collect::<Result<Vec<_>>>()?), input("fps", &rate)];
        match &source {
            Source::Clips(_) => return Ok(ClipSource { source: Some(source), rate, job: None }),
            Source::LiveLink(_) => {
                inputs.extend(self.profile.rig_inputs(&self.hashes)?);
                inputs.push(input("how alive reads takes", &LIVE_LINK_VERSION));
            }
            _ => {
                let flame = self.profile.flame.as_ref().map(|path| self.hashes.of_file(path));
                inputs.push(input("flame", &flame.transpose()?));
                let is_vhap = matches!(source, Source::Vhap(_));
                inputs.extend(is_vhap.then(|| input("flame_edition", &self.profile.flame_edition)));
            }
        }
        let job = job(self.creator.cache().join("clips"), inputs);
        Ok(ClipSource { source: Some(source), rate, job })
    }
}

impl ClipSource {
    fn is_live_link(&self) -> bool {
        matches!(self.source, Some(Source::LiveLink(_)))
    }
}

fn read_summary(job: &Job) -> Result<ClipsSummary> {
    let contact_sheet = Some(job.folder.join(CONTACT_SHEET)).filter(|path| path.exists());
    Ok(ClipsSummary { contact_sheet, ..disk::read_json(&job.folder.join(SUMMARY))? })
}

fn frame_rate(files: &RecordingFiles, source: &Source) -> Result<Option<FrameRate>, String> {
    let video = files.video.as_ref().unwrap_or(&files.audio);
    let (name, given_fps) = (&files.name, files.fps.map(FrameRate::per_second));
    let rate = match source {
        Source::LiveLink(_) if given_fps.is_some() => {
            return Err(format!("the time of `{name}` comes from its timecodes. Remove its `fps`"));
        }
        Source::LiveLink(_) => return Ok(None),
        Source::Vhap(_) if given_fps.is_none() => {
            return Err(format!(
                "VHAP resamples a video and does not store the rate, so the recording `{name}` needs \
                 `fps`. Write fps = 25, unless you gave VHAP another --target_fps"
            ));
        }
        Source::Sequences(_) => given_fps
            .or_else(|| Some(alive_media::nominal_frame_rate(video)?.min(MAX_SEQUENCE_FPS))),
        _ => given_fps.or_else(|| alive_media::frame_rate(video)),
    };
    rate.and_then(|rate| rate.try_into().ok()).map(Some).ok_or_else(|| {
        format!(
            "the frame rate of the recording `{name}` is not known, as it has no readable \
             video. Give it `fps`, such as fps = 25"
        )
    })
}
