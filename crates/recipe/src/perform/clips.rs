//! Performing a creator's own clips, frame for frame with their video, for a renderer to train on.

use std::path::Path;

use alive_files::arrays::NpzWriter;
use alive_fit::Part;
use rayon::prelude::*;

use super::files::write_arrays;
use super::{Format, LoadedModel};
use crate::plan::{Plan, Task};
use crate::profile::Profile;
use crate::released_footage::{HeadPlace, ReleasedClip, ReleasedFootage};
use crate::{Error, Event, Observer, Result, hashes};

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

impl LoadedModel {
    /// A release holds the clips, lags and head places, so only the sound is read from the footage.
    pub fn perform_clips(
        &self,
        request: &ClipsRequest,
        observer: Observer,
    ) -> Result<PerformedClips> {
        let ClipsRequest { part, recording, out } = *request;
        if Format::of(out).ok() != Some(Format::Npz) {
            return Err(Error::UnknownFormat { path: out.into(), extension: "npz" });
        }
        Format::Npz.check_name(out)?;
        let profile = Profile::read(&self.creator.require_profile()?)?;
        let (footage, heads) = self.footage()?;
        let clips = Vec::from_iter(footage.clips.iter().filter(|clip| {
            clip.part == part && recording.is_none_or(|name| clip.recording.as_str() == name)
        }));
        if clips.is_empty() {
            let (path, name) =
                (self.release.clone().unwrap_or(profile.path), recording.map(String::from));
            return Err(Error::NoSuchClips {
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
                let files = files.ok_or(Error::RecordingGone { path, name })?;
                released.check(files, hashes::of_file)?;
                sources.push((files, released.fps, own));
            }
        }
        let mut controls = Vec::new();
        for (files, rate, own) in sources {
            observer(Event::Started { job: &format!("listen {}", files.name) });
            let hearing = self.hear(&files.sound, files.curves.as_deref(), observer)?;
            let perform = |clip: &&&ReleasedClip| {
                let times = clip.lag_ms.sound_times(clip.span(), rate);
                self.parts.correction.controls_at(&hearing, &times)
            };
            controls.par_extend(own.par_iter().flat_map_iter(perform));
        }
        write_arrays(out, |partial| {
            let mut file = NpzWriter::create(partial)?;
            alive_export::write_controls(&mut file, self.parts.face.rig(), &controls)?;
            footage.write_frames(&mut file, &clips, &heads)?;
            file.finish()
        })?;
        Ok(PerformedClips { clips: clips.len(), frames: controls.len() })
    }

    fn footage(&self) -> Result<(ReleasedFootage, Vec<HeadPlace>)> {
        if let Some(release) = &self.release {
            return Ok((
                ReleasedFootage::read(release)?,
                ReleasedFootage::read_head_places(release)?,
            ));
        }
        let plan = Plan::open(&self.creator)?;
        let lags = (0..plan.project.recordings.len()).map(Task::Lag);
        lags.chain([Task::Targets]).try_for_each(|task| plan.require(plan.job(task)))?;
        Ok((ReleasedFootage::of(&plan)?, plan.head_places()?))
    }
}
