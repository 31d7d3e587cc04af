//! The footage as a model saw it: which clips, at which lag, and where the head was in each frame.

use std::ops::Range;
use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_files::{FileError, Name, disk};
use alive_fit::{Lag, Part, Section};
use alive_media::FrameRate;
use alive_project::{PlacedClip, Plan, RecordingFiles};
use alive_release::checkpoint::{CLIPS, FRAMES};
use serde::{Deserialize, Serialize};

use crate::steps::lag::LagOutput;
use crate::{MotionError, Result};

/// A 4 × 4 matrix, row by row.
pub(crate) type HeadPlace = [f32; 16];

#[derive(Serialize, Deserialize)]
pub(crate) struct ReleasedFootage {
    pub recordings: Vec<ReleasedRecording>,
    pub clips: Vec<ReleasedClip>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReleasedRecording {
    pub name: Name,
    pub fps: FrameRate,
    /// The lags hold for these files alone.
    sound_sha256: String,
    curves_sha256: Option<String>,
    pub sections: Vec<Section>,
    excluded_frames: Vec<[u32; 2]>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReleasedClip {
    pub recording: Name,
    pub clip: String,
    frames: [u32; 2],
    pub part: Part,
    pub lag_ms: Lag,
    /// In the arrays that hold a row for each frame.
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
    /// Refuses other sound or curves than the lags were measured on.
    pub fn check(
        &self,
        files: &RecordingFiles,
        hash: impl Fn(&Path) -> alive_project::Result<String>,
    ) -> Result<()> {
        let curves = files.curves.as_ref().zip(self.curves_sha256.as_ref());
        for (path, released) in [(&files.sound, &self.sound_sha256)].into_iter().chain(curves) {
            if hash(path)? != *released {
                return Err(MotionError::OtherSound {
                    path: path.clone(),
                    recording: self.name.clone(),
                });
            }
        }
        Ok(())
    }
}

impl ReleasedFootage {
    pub fn of(plan: &Plan) -> Result<Self> {
        let (project, lags) = (&plan.project, LagOutput(&plan).lags()?);
        let recordings = project.recordings.iter().enumerate().map(|(number, recording)| {
            let (files, hash) = (&recording.files, |path: &Path| project.hashes.of_file(path));
            Ok(ReleasedRecording {
                name: files.name.clone(),
                fps: recording.rate,
                sound_sha256: hash(&files.sound)?,
                curves_sha256: files.curves.as_deref().map(hash).transpose()?,
                sections: LagOutput(&plan).sections(number)?,
                excluded_frames: recording
                    .excluded
                    .iter()
                    .map(|run| [run.start, run.end])
                    .collect(),
            })
        });
        let mut rows = 0;
        let clip = |placed: &PlacedClip| {
            let frames = &placed.clip.frames;
            rows += frames.len();
            ReleasedClip {
                recording: project.recordings[placed.recording].files.name.clone(),
                clip: placed.clip.name(),
                frames: [frames.start, frames.end],
                part: placed.part,
                lag_ms: lags.of(placed),
                first_row: rows - frames.len(),
            }
        };
        let clips = project.clips.iter().map(clip).collect();
        Ok(Self { recordings: recordings.collect::<Result<_>>()?, clips })
    }

    pub fn read(release: &Path) -> Result<Self> {
        Ok(disk::read_json(&release.join(CLIPS))?)
    }

    pub fn read_head_places(release: &Path) -> Result<Vec<HeadPlace>> {
        read_head_places(&release.join(FRAMES))
    }

    /// `heads` has one for each frame of every clip.
    pub fn write(&self, release: &Path, heads: &[HeadPlace]) -> std::result::Result<(), FileError> {
        disk::write_json(&release.join(CLIPS), self)?;
        let mut file = NpzWriter::create(&release.join(FRAMES))?;
        self.write_frames(&mut file, &Vec::from_iter(&self.clips), heads)?;
        Ok(file.finish()?)
    }

    pub fn recording(&self, name: &Name) -> Option<&ReleasedRecording> {
        self.recordings.iter().find(|recording| recording.name == *name)
    }

    pub fn clips_of<'a>(&'a self, name: &'a Name) -> impl Iterator<Item = &'a ReleasedClip> {
        self.clips.iter().filter(move |clip| clip.recording == *name)
    }

    /// The arrays that docs/hand-off.md lists, for some of its clips.
    pub fn write_frames(
        &self,
        file: &mut NpzWriter,
        clips: &[&ReleasedClip],
        heads: &[HeadPlace],
    ) -> std::result::Result<(), alive_files::arrays::ArrayError> {
        let names = Vec::from_iter(self.recordings.iter().map(|r| r.name.as_str()));
        let (mut recording, mut clip_number, mut frames) = (Vec::new(), Vec::new(), Vec::new());
        let (mut times, mut audio_times, mut head) = (Vec::new(), Vec::new(), Vec::new());
        for (number, own) in (0i32..).zip(&self.recordings) {
            for (index, clip) in (0i32..).zip(clips).filter(|(_, c)| c.recording == own.name) {
                recording.extend(clip.span().map(|_| number));
                clip_number.extend(clip.span().map(|_| index));
                frames.extend(clip.span().map(i64::from));
                times.extend(clip.span().map(|frame| own.fps.seconds(frame)));
                audio_times.extend(clip.lag_ms.audio_times(clip.span(), own.fps));
                head.extend(heads[clip.rows()].as_flattened());
            }
        }
        file.texts("recording_names", &names)?;
        let rates = self.recordings.iter().map(|recording| recording.fps.per_second());
        file.array("recording_fps", &[names.len()], rates)?;
        file.texts("clip_names", &Vec::from_iter(clips.iter().map(|clip| clip.clip.as_str())))?;
        file.texts("clip_parts", &Vec::from_iter(clips.iter().map(|clip| clip.part.name())))?;
        file.list("recording", &recording)?;
        file.list("clip", &clip_number)?;
        file.list("frames", &frames)?;
        file.list("times", &times)?;
        file.list("audio_times", &audio_times)?;
        file.array::<f32>(HEAD, &[frames.len(), 4, 4], head)
    }
}

pub(crate) const HEAD: &str = "head";

pub(crate) fn read_head_places(path: &Path) -> Result<Vec<HeadPlace>> {
    let values = NpzReader::open(path)?.flat::<f32>(HEAD, &[None, Some(4), Some(4)])?;
    Ok(values.as_chunks().0.into())
}
