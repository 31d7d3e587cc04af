//! Performing a creator's own clips, frame for frame with their video, for a renderer to train on.

use std::path::Path;

use alive_files::arrays::NpzWriter;
use alive_files::hashes;
use alive_fit::Part;
use alive_project::{Event, Observer, Profile, Task};
use alive_release::{Format, ReleaseError, write_arrays};
use rayon::prelude::*;

use crate::model::CreatorModel;
use crate::released_footage::{HeadPlace, ReleasedClip, ReleasedFootage};
use crate::steps::targets::TargetsOutput;
use crate::{MotionError, Result};

pub struct ClipsRequest<'a> {
    pub part: Part,
    /// Only this recording's clips.
    pub recording: Option<&'a str>,
    pub out: &'a Path,
}

pub struct PerformedClips {
    pub clips: usize,
    pub frames: usize,
}

impl CreatorModel {
    /// A release holds the clips, lags and head places, so only the sound is read from the footage.
    pub fn perform_clips(
        &self,
        request: &ClipsRequest,
        observer: Observer,
    ) -> Result<PerformedClips> {
        let ClipsRequest { part, recording, out } = *request;
        if Format::of(out).ok() != Some(Format::Npz) {
            return Err(ReleaseError::UnknownFormat { path: out.into(), extension: "npz" }.into());
        }
        Format::Npz.check_name(out)?;
        let profile = Profile::read(&self.creator.require_profile()?)?;
        let (footage, heads) = self.footage()?;
        let clips = Vec::from_iter(footage.clips.iter().filter(|clip| {
            clip.part == part && recording.is_none_or(|name| clip.recording.as_str() == name)
        }));
        if clips.is_empty() {
            let (path, name) = (
                self.model.release().map_or(profile.path, Into::into),
                recording.map(String::from),
            );
            return Err(MotionError::NoSuchClips {
                path,
                part: part.name(),
                recording: name.unwrap_or_default(),
            });
        }

        let mut sources = Vec::new();
        for released in &footage.recordings {
            let own = Vec::from_iter(clips.iter().filter(|clip| clip.recording == released.name));
            if !own.is_empty() {
                let files = profile.recordings.iter().find(|files| files.name == released.name);
                let (path, name) = (profile.path.clone(), released.name.clone());
                let files = files.ok_or(MotionError::RecordingGone { path, name })?;
                released.check(files, |path| Ok(hashes::of_file(path)?))?;
                sources.push((files, released.fps, own));
            }
        }
        let mut controls = Vec::new();
        for (files, rate, own) in sources {
            observer(Event::Started { job: &format!("listen {}", files.name) });
            let relay = |event: alive_release::Event| observer(event.into());
            let hearing =
                self.model.voice(files.curves.as_deref(), &relay)?.encode(&files.sound, &relay)?;
            let perform = |clip: &&&ReleasedClip| {
                let times = clip.lag_ms.audio_times(clip.span(), rate);
                self.model.parts.correction.controls_at(&hearing, &times)
            };
            controls.par_extend(own.par_iter().flat_map_iter(perform));
        }
        write_arrays(out, |partial| {
            let mut file = NpzWriter::create(partial)?;
            alive_export::write_controls(&mut file, self.model.parts.face.rig(), &controls)?;
            footage.write_frames(&mut file, &clips, &heads)?;
            file.finish()
        })?;
        Ok(PerformedClips { clips: clips.len(), frames: controls.len() })
    }

    fn footage(&self) -> Result<(ReleasedFootage, Vec<HeadPlace>)> {
        let Some(plan) = &self.plan else {
            let release = self.model.release().expect("a model with no build is a release");
            return Ok((
                ReleasedFootage::read(release)?,
                ReleasedFootage::read_head_places(release)?,
            ));
        };
        let lags = (0..plan.project.recordings.len()).map(Task::Lag);
        lags.chain([Task::Targets]).try_for_each(|task| plan.require(plan.job(task)))?;
        Ok((ReleasedFootage::of(plan)?, TargetsOutput(&plan).head_places()?))
    }
}
