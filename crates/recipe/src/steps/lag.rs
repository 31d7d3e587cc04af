//! Step 3: a recording's lag, and the sheet on which a person checks it.

use alive_fit::{Lag, LagReport, OpeningTrace, measure_lag};
use alive_rig::Wiring;
use alive_speech::{BandEnergies, Hearing};
use rayon::prelude::*;

use super::{WIRING, Work, wired};
use crate::plan::{Plan, Task};
use crate::project::PlacedClip;
use crate::{Result, disk, pictures};

pub(crate) const TIMING_PICTURE: &str = "timing.png";
const REPORT: &str = "lag.json";
const OPENINGS: &str = "openings.json";

/// It studies the recording's face for itself, so that no rig and no other recording has a say.
pub(super) fn measure(work: &Work, recording: usize) -> Result<()> {
    let clips = work.plan.project.clips_of(recording);
    let choosing = work.plan.project.lag_clips(recording);
    let face = work.plan.project.study(&choosing)?;
    work.progress(1, 3);
    let trace = |placed: &&PlacedClip| {
        Ok(OpeningTrace {
            first_frame: placed.clip.frames.start,
            openings: face.openings(&placed.clip.read()?),
        })
    };
    let traces = clips.par_iter().map(trace).collect::<Result<Vec<_>>>()?;
    work.progress(2, 3);
    let has_a_say = |trace: usize| choosing.iter().any(|clip| clip.number == clips[trace].number);
    disk::write_json(&work.out.join(REPORT), &work.plan.lag_of(&traces, has_a_say, recording)?)?;
    disk::write_json(&work.out.join(OPENINGS), &traces)
}

pub(super) fn draw_sheet(work: &Work, recording: usize) -> Result<()> {
    let traces: Vec<OpeningTrace> =
        disk::read_json(&work.plan.file(Task::Lag(recording), OPENINGS))?;
    let rig = work.plan.their_rig()?;
    let wiring = work.plan.wiring_of(recording, &rig)?;
    disk::write_json(&work.out.join(WIRING), &wiring)?;
    work.save_picture(
        TIMING_PICTURE,
        &pictures::timing(work.plan, recording, &rig, &wiring, &traces)?,
    )
}

/// What the driver heard in every recording, and where each tracked frame lies in it.
pub(crate) struct Soundtracks<'a> {
    plan: &'a Plan,
    hearings: Vec<Hearing>,
    lags: Vec<Lag>,
}

impl Soundtracks<'_> {
    pub fn hearing(&self, clip: &PlacedClip) -> &Hearing {
        &self.hearings[clip.recording]
    }

    /// Each frame's time in the sound, with the lag applied.
    pub fn times(&self, clip: &PlacedClip) -> Vec<f64> {
        self.plan.sound_times(clip, self.lags[clip.recording])
    }
}

impl Plan {
    pub fn sound_times(&self, clip: &PlacedClip, lag: Lag) -> Vec<f64> {
        let rate = self.project.recordings[clip.recording].rate;
        clip.clip.frames.clone().map(|frame| lag.sound_time(rate.seconds(frame))).collect()
    }

    /// How late a recording's sound is against any mouth.
    pub fn lag_of(
        &self,
        traces: &[OpeningTrace],
        has_a_say: impl Fn(usize) -> bool,
        recording: usize,
    ) -> Result<LagReport> {
        let (rate, settings) =
            (self.project.recordings[recording].rate, &self.project.profile.settings.lag);
        Ok(measure_lag(
            traces,
            has_a_say,
            rate,
            self.energies(recording)?.decibels.view(),
            BandEnergies::ROWS_PER_SECOND,
            settings,
        ))
    }

    pub fn lag_report(&self, recording: usize) -> Result<LagReport> {
        disk::read_json(&self.file(Task::Lag(recording), REPORT))
    }

    /// The driver's curves that reach no control, as a recording's timing sheet found them.
    pub fn unreached_curves(&self, recording: usize) -> Result<Vec<String>> {
        let wiring: Wiring = disk::read_json(&self.file(Task::Timing(recording), WIRING))?;
        Ok(wiring.unreached().into_iter().map(String::from).collect())
    }

    pub fn lags(&self) -> Result<Vec<Lag>> {
        (0..self.project.recordings.len())
            .map(|recording| Ok(self.lag_report(recording)?.peak.lag))
            .collect()
    }

    pub fn soundtracks(&self, wiring: &Wiring) -> Result<Soundtracks<'_>> {
        let hearings = (0..self.project.recordings.len())
            .map(|recording| Ok(wired(self.hearing(recording)?, wiring)))
            .collect::<Result<_>>()?;
        Ok(Soundtracks { plan: self, hearings, lags: self.lags()? })
    }
}
