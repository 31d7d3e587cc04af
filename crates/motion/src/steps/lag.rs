//! Step 3: the lag of each section of a recording, and the sheet on which a person checks it.

use alive_files::disk;
use alive_fit::{Lag, LagMeter, LagReport, OpeningTrace, Section};
use alive_lipsync::wired;
use alive_project::{PlacedClip, Plan, Project, Task, clock};
use alive_rig::RetargetMap;
use alive_speech::{BandEnergies, SegmentedFeatures};
use rayon::prelude::*;

use crate::Result;
use crate::steps::driver::DriverOutput;
use crate::steps::inputs::InputsOutput;
use crate::steps::work::Work;

const OPENINGS: &str = "openings.json";

fn report_name(section: usize) -> String {
    if section == 0 { "lag.json".into() } else { format!("lag{section}.json") }
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub lag: LagOutput<'a>,
}

/// It studies the recording's face for itself, so that no rig and no other recording has a say.
pub(super) fn run(step: &Inputs, work: &Work, recording: usize) -> Result<()> {
    let project = step.project;
    let (clips, choosing) = (project.clips_of(recording), project.lag_clips(recording));
    let face = project.study(&choosing)?;
    work.progress(1, 3);
    let trace = |placed: &&PlacedClip| {
        Ok(OpeningTrace {
            first_frame: placed.clip.frames.start,
            openings: face.openings(&placed.clip.read()?),
        })
    };
    let traces = clips.par_iter().map(trace).collect::<Result<Vec<_>>>()?;
    work.progress(2, 3);
    let meter = step.lag.lag_meter(recording)?;
    for (section, own) in project.recordings[recording].by_section(&traces).enumerate() {
        let has_a_say =
            |t: usize| choosing.iter().any(|c| c.clip.frames.start == own[t].first_frame);
        disk::write_json(&work.out.join(report_name(section)), &meter.measure(own, has_a_say))?;
    }
    Ok(disk::write_json(&work.out.join(OPENINGS), &traces)?)
}

/// Of each section of each recording.
pub(crate) struct Lags(Vec<Vec<Section>>);

impl Lags {
    pub fn of(&self, clip: &PlacedClip) -> Lag {
        self.0[clip.recording][clip.section].lag
    }
}

/// What the driver heard in every recording, and where each tracked frame lies in it.
pub(crate) struct Soundtracks<'a> {
    lag: LagOutput<'a>,
    hearings: Vec<SegmentedFeatures>,
    pub lags: Lags,
}

impl Soundtracks<'_> {
    pub fn hearing(&self, clip: &PlacedClip) -> &SegmentedFeatures {
        &self.hearings[clip.recording]
    }

    /// Each frame's time in the sound, with the lag applied.
    pub fn times(&self, clip: &PlacedClip) -> Vec<f64> {
        self.lag.audio_times(clip, &self.lags)
    }
}

/// Reads what this step wrote.
#[derive(Clone, Copy)]
pub(crate) struct LagOutput<'a>(pub &'a Plan);

impl<'a> LagOutput<'a> {
    pub fn audio_times(&self, clip: &PlacedClip, lags: &Lags) -> Vec<f64> {
        let rate = self.0.project.recordings[clip.recording].rate;
        lags.of(clip).audio_times(clip.clip.frames.clone(), rate)
    }

    pub fn lag_meter(&self, recording: usize) -> Result<LagMeter> {
        Ok(LagMeter::new(
            InputsOutput(self.0).energies(recording)?.decibels.view(),
            BandEnergies::ROWS_PER_SECOND,
            self.0.project.recordings[recording].rate,
            &self.0.project.profile.settings.lag,
        ))
    }

    /// One for each section.
    pub fn lag_reports(&self, recording: usize) -> Result<Vec<LagReport>> {
        (0..self.0.project.recordings[recording].section_starts.len())
            .map(|section| {
                Ok(disk::read_json(&self.0.file(Task::Lag(recording), &report_name(section)))?)
            })
            .collect()
    }

    pub fn openings(&self, recording: usize) -> Result<Vec<OpeningTrace>> {
        Ok(disk::read_json(&self.0.file(Task::Lag(recording), OPENINGS))?)
    }

    /// At least one.
    pub fn sections(&self, recording: usize) -> Result<Vec<Section>> {
        let starts = self.0.project.recordings[recording].section_starts.iter();
        let each = starts.zip(self.lag_reports(recording)?);
        Ok(each
            .map(|(&first_frame, report)| Section { first_frame, lag: report.peak.lag })
            .collect())
    }

    /// What a reviewer should know of a recording's lag, in whole sentences.
    pub fn lag_findings(&self, number: usize, proposal: &[Section]) -> Result<Vec<String>> {
        let recording = &self.0.project.recordings[number];
        let start = |frame: u32| clock(recording.rate.seconds(frame));
        if !proposal.is_empty() {
            let starts = Vec::from_iter(proposal.iter().map(|section| start(section.first_frame)));
            let verb = if Section::is_drift(proposal) { "drifts" } else { "jumps" };
            let fps = " First check `fps`: 29.97 is not 30.";
            return Ok(vec![format!(
                "The lag {verb}: {}.{} To measure each section by itself, add this to the \
                 recording: sections = {starts:?}",
                recording.lags_in_words(proposal),
                if Section::is_drift(proposal) { fps } else { "" }
            )]);
        }
        let reports = self.lag_reports(number)?;
        let each = reports.iter().zip(&recording.section_starts).flat_map(|(report, &first)| {
            let place = (reports.len() > 1).then(|| format!("From {}: ", start(first)));
            let place = place.unwrap_or_default();
            report.warnings().into_iter().map(move |warning| format!("{place}{warning}"))
        });
        Ok(each.collect())
    }

    pub fn lags(&self) -> Result<Lags> {
        let each = (0..self.0.project.recordings.len()).map(|recording| self.sections(recording));
        each.collect::<Result<_>>().map(Lags)
    }

    pub fn soundtracks(&self, wiring: &RetargetMap) -> Result<Soundtracks<'a>> {
        let hearings = (0..self.0.project.recordings.len())
            .map(|recording| Ok(wired(DriverOutput(self.0).hearing(recording)?, wiring)))
            .collect::<Result<_>>()?;
        Ok(Soundtracks { lag: *self, hearings, lags: self.lags()? })
    }
}
