//! Lip-syncs a creator's own clips, one pose per video frame, as training data for a renderer.

use std::path::Path;

use alive_files::{arrays::NpzWriter, hashes};
use alive_fit::Subset;
use alive_project::{Event, Observer, Profile, Task};
use alive_release::{Format, ReleaseError, checkpoint::FRAMES, write_arrays};
use rayon::prelude::*;

use crate::model::CreatorModel;
use crate::released_footage::{HeadPose, ReleasedClip, ReleasedFootage, read_head_poses};
use crate::steps::targets::TargetsOutput;
use crate::{MotionError, Result};

pub struct ClipsRequest<'a> {
    pub subset: Subset,
    /// If set, only the clips of this recording are used.
    pub recording: Option<&'a str>,
    pub out: &'a Path,
}

pub struct PerformedClips {
    pub clips: usize,
    pub frames: usize,
}

impl CreatorModel {
    /// Only the audio files are needed, because a release stores frame ranges, lags and head poses.
    pub fn perform_clips(
        &self,
        request: &ClipsRequest,
        observer: Observer,
    ) -> Result<PerformedClips> {
        let ClipsRequest { subset, recording, out } = *request;
        if Format::from_path(out).ok() != Some(Format::Npz) {
            return Err(ReleaseError::UnknownFormat { path: out.into(), extension: "npz" }.into());
        }
        Format::Npz.check_name(out)?;
        let profile = Profile::read(&self.creator.require_profile()?)?;
        let (footage, head_poses) = self.read_footage()?;
        let clips = Vec::from_iter(footage.clips.iter().filter(|clip| {
            clip.subset == subset && recording.is_none_or(|name| clip.recording.as_str() == name)
        }));
        if clips.is_empty() {
            let path = self.model.release().map_or(profile.path, Into::into);
            let recording = recording.unwrap_or_default().to_owned();
            return Err(MotionError::NoSuchClips { path, subset: subset.name(), recording });
        }

        let mut sources = Vec::new();
        for released in &footage.recordings {
            let group = Vec::from_iter(clips.iter().filter(|clip| clip.recording == released.name));
            if !group.is_empty() {
                let files = profile.recordings.iter().find(|files| files.name == released.name);
                let (path, name) = (profile.path.clone(), released.name.clone());
                let files = files.ok_or(MotionError::MissingRecording { path, name })?;
                released.check(files, |path| Ok(hashes::hash_file(path)?))?;
                sources.push((files, released.fps, group));
            }
        }
        let mut controls = Vec::new();
        for (files, rate, group) in sources {
            observer(Event::Started { job: &format!("listen {}", files.name) });
            let relay = |event: alive_release::Event| observer(event.into());
            let curves = files.curves.as_deref();
            let features = self.model.inference(curves, &relay)?.encode(&files.audio, &relay)?;
            let infer = |clip: &&&ReleasedClip| {
                let times = clip.lag_ms.audio_times(clip.span(), rate);
                self.model.parts.correction.controls_at(&features, &times)
            };
            controls.par_extend(group.par_iter().flat_map_iter(infer));
        }
        write_arrays(out, |partial| {
            let mut file = NpzWriter::create(partial)?;
            alive_export::write_controls(&mut file, self.model.parts.face.rig(), &controls)?;
            footage.write_frames(&mut file, &clips, &head_poses)?;
            file.finish()
        })?;
        Ok(PerformedClips { clips: clips.len(), frames: controls.len() })
    }

    fn read_footage(&self) -> Result<(ReleasedFootage, Vec<HeadPose>)> {
        let Some(plan) = &self.plan else {
            let release = self.model.release().expect("a model with no build is a release");
            return Ok((ReleasedFootage::read(release)?, read_head_poses(&release.join(FRAMES))?));
        };
        let lags = (0..plan.project.recordings.len()).map(Task::Lag);
        lags.chain([Task::Targets]).try_for_each(|task| plan.require(plan.job(task)))?;
        Ok((ReleasedFootage::from_plan(plan)?, TargetsOutput::new(plan).head_poses()?))
    }
}
