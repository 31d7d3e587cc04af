//! The preconditions on a recording.

use std::path::Path;

use alive_project::{Plan, Project, Task};
use alive_speech::BandEnergies;
use rayon::prelude::*;

use crate::steps::work::Work;
use crate::{MotionError, Result};

const ENERGIES: &str = "energies.npz";
/// An encoder or an editor may trim a little; more than this is another cut, or another frame rate.
const MAX_MISSING_SECONDS: f64 = 1.0;

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
}

pub(super) fn run(step: &Inputs, work: &Work, number: usize) -> Result<()> {
    let project = step.project;
    let (recording, clips) = (&project.recordings[number], project.clips_of(number));
    let read: Vec<_> = clips.par_iter().map(|placed| placed.clip.read().map(drop)).collect();
    read.into_iter().collect::<std::result::Result<(), _>>()?;

    let path = recording.files.sound.clone();
    let energies = energies_of_speech(&path)?;
    let tracks_seconds =
        recording.rate.seconds(clips.last().map_or(0, |placed| placed.clip.frames.end));
    if tracks_seconds - energies.seconds > MAX_MISSING_SECONDS {
        return Err(MotionError::ShortSound {
            path,
            sound_seconds: energies.seconds,
            tracks_seconds,
        });
    }
    Ok(energies.save(&work.out.join(ENERGIES))?)
}

/// Refuses a sound in which nobody speaks.
pub(crate) fn energies_of_speech(sound: &Path) -> Result<BandEnergies> {
    let energies = BandEnergies::from_file(sound)?;
    energies
        .has_speech
        .then_some(energies)
        .ok_or_else(|| MotionError::Silent { path: sound.into() })
}

/// Reads what this step wrote.
#[derive(Clone, Copy)]
pub(crate) struct InputsOutput<'a>(pub &'a Plan);

impl InputsOutput<'_> {
    pub fn energies(&self, recording: usize) -> Result<BandEnergies> {
        Ok(BandEnergies::load(&self.0.file(Task::Inputs(recording), ENERGIES))?)
    }
}
