//! Checks that a recording's clips can be read, and that its audio has speech and is long enough.
//! It saves the cues for the lag.

use std::path::Path;

use alive_files::arrays::{read_npy, write_npy};
use alive_project::{Plan, Project, Task};
use alive_speech::BandEnergies;
use rayon::prelude::*;

use crate::cues::Clock;
use crate::steps::Work;
use crate::{MotionError, Result};

const ENERGIES: &str = "energies.npz";
const OPENINGS: &str = "predicted_openings.npy";
/// Audio codecs may trim a little. A larger shortfall means a different edit or frame rate.
const MAX_MISSING_SECONDS: f64 = 1.0;

pub(super) fn run(project: &Project, work: &Work, index: usize) -> Result<()> {
    let (recording, clips) = (&project.recordings[index], project.clips_of(index));
    let path = recording.files.audio.clone();
    let read_clips =
        || clips.par_iter().map(|entry| entry.clip.read().map(drop)).collect::<Vec<_>>();
    // Audio is decoded on one core, so the rest is done meanwhile.
    let (openings, (energies, results)) = rayon::join(
        || Clock::offline()?.openings(&path),
        || (speech_energies(&path), read_clips()),
    );
    results.into_iter().collect::<std::result::Result<(), _>>()?;
    let energies = energies?;
    let tracks_seconds =
        recording.rate.seconds(clips.last().map_or(0, |entry| entry.clip.frames.end));
    if tracks_seconds - energies.seconds > MAX_MISSING_SECONDS {
        return Err(MotionError::ShortAudio {
            path,
            audio_seconds: energies.seconds,
            tracks_seconds,
        });
    }
    let openings = openings?;
    write_npy(&work.out.join(OPENINGS), &[openings.len()], openings)?;
    Ok(energies.save(&work.out.join(ENERGIES))?)
}

pub(crate) fn speech_energies(audio: &Path) -> Result<BandEnergies> {
    let energies = BandEnergies::from_file(audio)?;
    if energies.has_speech { Ok(energies) } else { Err(MotionError::Silent { path: audio.into() }) }
}

#[derive(Clone, Copy)]
pub(crate) struct InputsOutput<'a>(pub &'a Plan);

impl InputsOutput<'_> {
    pub fn predicted_openings(&self, recording: usize) -> Result<Vec<f32>> {
        Ok(read_npy(&self.0.file(Task::Inputs(recording), OPENINGS), &[None])?
            .into_iter()
            .collect())
    }

    pub fn energies(&self, recording: usize) -> Result<BandEnergies> {
        Ok(BandEnergies::load(&self.0.file(Task::Inputs(recording), ENERGIES))?)
    }
}
