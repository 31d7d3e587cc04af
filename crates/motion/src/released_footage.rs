//! The footage that a model was built from: its clips, their lags and each frame's head pose.

use std::ops::Range;
use std::path::Path;

use alive_files::arrays::{ArrayError, NpzReader, NpzWriter};
use alive_files::{FileError, Name, disk};
use alive_fit::{Lag, Section, Subset};
use alive_media::FrameRate;
use alive_project::{ClipEntry, Plan, RecordingFiles};
use alive_release::checkpoint::{CLIPS, FRAMES};
use serde::{Deserialize, Serialize};

use crate::steps::lag::LagOutput;
use crate::{MotionError, Result};

/// A 4 × 4 matrix, row by row.
pub(crate) type HeadPose = [f32; 16];

#[derive(Serialize, Deserialize)]
pub(crate) struct ReleasedFootage {
    pub recordings: Vec<ReleasedRecording>,
    pub clips: Vec<ReleasedClip>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReleasedRecording {
    pub name: Name,
    pub fps: FrameRate,
    /// The lags are valid only for the files with these hashes.
    #[serde(rename = "sound_sha256")]
    audio_sha256: String,
    curves_sha256: Option<String>,
    pub sections: Vec<Section>,
    excluded_frames: Vec<[u32; 2]>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReleasedClip {
    pub recording: Name,
    pub clip: String,
    frames: [u32; 2],
    #[serde(rename = "part")]
    pub subset: Subset,
    pub lag_ms: Lag,
    /// The clip's first row in the per-frame arrays.
    first_row: usize,
}

impl ReleasedClip {
    pub fn span(&self) -> Range<u32> {
        self.frames[0]..self.frames[1]
    }

    fn rows(&self) -> Range<usize> {
        self.first_row..self.first_row + self.span().len()
    }
}

impl ReleasedRecording {
    /// Fails if the audio or curves file has changed since the lags were measured.
    pub fn check(
        &self,
        files: &RecordingFiles,
        hash: impl Fn(&Path) -> alive_project::Result<String>,
    ) -> Result<()> {
        let curves = files.curves.as_ref().zip(self.curves_sha256.as_ref());
        for (path, expected) in [(&files.audio, &self.audio_sha256)].into_iter().chain(curves) {
            if hash(path)? != *expected {
                let (path, recording) = (path.clone(), self.name.clone());
                return Err(MotionError::AudioChanged { path, recording });
            }
        }
        Ok(())
    }
}

impl ReleasedFootage {
    pub fn from_plan(plan: &Plan) -> Result<Self> {
        let (project, lags) = (&plan.project, LagOutput(plan).lags()?);
        let recordings = project.recordings.iter().enumerate().map(|(index, recording)| {
            let (files, hash) = (&recording.files, |path: &Path| project.hashes.of_file(path));
            let excluded = recording.excluded.iter().map(|run| [run.start, run.end]);
            Ok(ReleasedRecording {
                name: files.name.clone(),
                fps: recording.rate,
                audio_sha256: hash(&files.audio)?,
                curves_sha256: files.curves.as_deref().map(hash).transpose()?,
                sections: LagOutput(plan).sections(index)?,
                excluded_frames: excluded.collect(),
            })
        });
        let mut rows = 0;
        let clip = |entry: &ClipEntry| {
            let frames = &entry.clip.frames;
            rows += frames.len();
            ReleasedClip {
                recording: project.recordings[entry.recording].files.name.clone(),
                clip: entry.clip.name(),
                frames: [frames.start, frames.end],
                subset: entry.subset,
                lag_ms: lags.for_clip(entry),
                first_row: rows - frames.len(),
            }
        };
        let clips = project.clips.iter().map(clip).collect();
        Ok(Self { recordings: recordings.collect::<Result<_>>()?, clips })
    }

    pub fn read(release: &Path) -> Result<Self> {
        Ok(disk::read_json(&release.join(CLIPS))?)
    }

    /// `head_poses` has one pose for each frame of every clip.
    pub fn write(&self, release: &Path, head_poses: &[HeadPose]) -> Result<(), FileError> {
        disk::write_json(&release.join(CLIPS), self)?;
        let mut file = NpzWriter::create(&release.join(FRAMES))?;
        self.write_frames(&mut file, &Vec::from_iter(&self.clips), head_poses)?;
        Ok(file.finish()?)
    }

    pub fn recording(&self, name: &Name) -> Option<&ReleasedRecording> {
        self.recordings.iter().find(|recording| recording.name == *name)
    }

    pub fn clips_of<'a>(&'a self, name: &'a Name) -> impl Iterator<Item = &'a ReleasedClip> {
        self.clips.iter().filter(move |clip| clip.recording == *name)
    }

    /// Writes the arrays that docs/hand-off.md lists, for the given clips.
    pub fn write_frames(
        &self,
        file: &mut NpzWriter,
        clips: &[&ReleasedClip],
        head_poses: &[HeadPose],
    ) -> Result<(), ArrayError> {
        let names = Vec::from_iter(self.recordings.iter().map(|r| r.name.as_str()));
        let (mut recordings, mut clip_indices, mut frames) = (Vec::new(), Vec::new(), Vec::new());
        let (mut times, mut audio_times, mut matrices) = (Vec::new(), Vec::new(), Vec::new());
        for (recording_index, entry) in (0i32..).zip(&self.recordings) {
            for (index, clip) in (0i32..).zip(clips).filter(|(_, c)| c.recording == entry.name) {
                recordings.extend(clip.span().map(|_| recording_index));
                clip_indices.extend(clip.span().map(|_| index));
                frames.extend(clip.span().map(i64::from));
                times.extend(clip.span().map(|frame| entry.fps.seconds(frame)));
                audio_times.extend(clip.lag_ms.audio_times(clip.span(), entry.fps));
                matrices.extend(head_poses[clip.rows()].as_flattened());
            }
        }
        file.texts("recording_names", &names)?;
        let rates = self.recordings.iter().map(|recording| recording.fps.per_second());
        file.array("recording_fps", &[names.len()], rates)?;
        file.texts("clip_names", &Vec::from_iter(clips.iter().map(|clip| clip.clip.as_str())))?;
        file.texts("clip_parts", &Vec::from_iter(clips.iter().map(|clip| clip.subset.name())))?;
        file.list("recording", &recordings)?;
        file.list("clip", &clip_indices)?;
        file.list("frames", &frames)?;
        file.list("times", &times)?;
        file.list("sound_times", &audio_times)?;
        file.array::<f32>(HEAD, &[frames.len(), 4, 4], matrices)
    }
}

pub(crate) const HEAD: &str = "head";

pub(crate) fn read_head_poses(path: &Path) -> Result<Vec<HeadPose>> {
    let values = NpzReader::open(path)?.flat::<f32>(HEAD, &[None, Some(4), Some(4)])?;
    Ok(values.as_chunks().0.into())
}
