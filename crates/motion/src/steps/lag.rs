//! Step 3: measures the lag between audio and video in each section of a recording.

use alive_files::disk;
use alive_fit::{Lag, LagMeter, LagReport, OpeningTrace, Section};
use alive_lipsync::retarget_features;
use alive_project::{ClipEntry, Plan, Project, Task, format_time};
use alive_rig::RetargetMap;
use alive_speech::{BandEnergies, SegmentedFeatures};
use rayon::prelude::*;

use crate::Result;
use crate::cues::{Cue, opening_meter};
use crate::steps::{DriverOutput, InputsOutput, Work};

const CUE: &str = "cue.json";
const BAND_LAGS: &str = "band_lags.json";
const OPENINGS: &str = "openings.json";
/// A base's lag can wander by over half of this with what is said, so band energies judge smaller changes.
const SURE_CHANGE_MS: i32 = 100;

fn report_name(section: usize) -> String {
    if section == 0 { "lag.json".into() } else { format!("lag{section}.json") }
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub lag: LagOutput<'a>,
}

/// The face is estimated from this recording alone, so no rig or other recording affects the lag.
pub(super) fn run(step: &Inputs, work: &Work, recording: usize) -> Result<()> {
    let project = step.project;
    let (clips, lag_clips) = (project.clips_of(recording), project.lag_clips(recording));
    let face = project.tracked_face(&lag_clips)?;
    work.progress(1, 3);
    let trace = |entry: &&ClipEntry| {
        Ok(OpeningTrace {
            first_frame: entry.clip.frames.start,
            openings: face.openings(&entry.clip.read()?),
        })
    };
    let traces = clips.par_iter().map(trace).collect::<Result<Vec<_>>>()?;
    work.progress(2, 3);
    let measure = |cue: Cue| step.lag.measure(recording, &traces, cue);
    let (by_base, by_bands) = (measure(Cue::Base)?, measure(Cue::BandEnergies)?);
    let cue = Cue::better_of(&by_base[0].peak, &by_bands[0].peak);
    let band_lags = Vec::from_iter(by_bands.iter().map(|report| report.peak.lag));
    disk::write_json(&work.out.join(BAND_LAGS), &band_lags)?;
    let signed_lags = step.lag.0.signed_lags(recording)?;
    for (section, (by_base, by_bands)) in by_base.into_iter().zip(by_bands).enumerate() {
        // A signed lag stays as it is, unless neither cue bears it out.
        let signed = signed_lags.get(section).copied().filter(|&signed| {
            [&by_base, &by_bands].iter().any(|report| report.peak.lag.looks_like(signed))
        });
        let mut report = if cue == Cue::Base { by_base } else { by_bands };
        report.peak.lag = signed.unwrap_or(report.peak.lag);
        disk::write_json(&work.out.join(report_name(section)), &report)?;
    }
    disk::write_json(&work.out.join(CUE), &cue)?;
    Ok(disk::write_json(&work.out.join(OPENINGS), &traces)?)
}

/// The lags, indexed by recording and then by section.
pub(crate) struct Lags(Vec<Vec<Section>>);

impl Lags {
    pub fn for_clip(&self, clip: &ClipEntry) -> Lag {
        self.0[clip.recording][clip.section].lag
    }
}

/// The speech features of every recording, with the lags that align tracked frames to them.
pub(crate) struct Soundtracks<'a> {
    lag: LagOutput<'a>,
    features: Vec<SegmentedFeatures>,
    lags: Lags,
}

impl Soundtracks<'_> {
    pub fn features(&self, clip: &ClipEntry) -> &SegmentedFeatures {
        &self.features[clip.recording]
    }

    /// Returns each frame's time in the audio, with the lag applied.
    pub fn times(&self, clip: &ClipEntry) -> Vec<f64> {
        self.lag.audio_times(clip, &self.lags)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct LagOutput<'a>(pub &'a Plan);

impl<'a> LagOutput<'a> {
    pub fn audio_times(&self, clip: &ClipEntry, lags: &Lags) -> Vec<f64> {
        let rate = self.0.project.recordings[clip.recording].rate;
        lags.for_clip(clip).audio_times(clip.clip.frames.clone(), rate)
    }

    /// Returns a meter with the cue that suits this recording.
    pub fn meter(&self, recording: usize) -> Result<LagMeter> {
        self.meter_for(recording, disk::read_json(&self.0.file(Task::Lag(recording), CUE))?)
    }

    fn meter_for(&self, recording: usize, cue: Cue) -> Result<LagMeter> {
        let (inputs, project) = (InputsOutput(self.0), &self.0.project);
        let (rate, settings) = (project.recordings[recording].rate, &project.profile.settings.lag);
        Ok(match cue {
            Cue::Base => opening_meter(&inputs.predicted_openings(recording)?, rate, settings),
            Cue::BandEnergies => {
                let decibels = inputs.energies(recording)?.decibels;
                LagMeter::new(decibels.view(), BandEnergies::ROWS_PER_SECOND, rate, settings)
            }
        })
    }

    /// Returns a report for each section.
    fn measure(
        &self,
        recording: usize,
        traces: &[OpeningTrace],
        cue: Cue,
    ) -> Result<Vec<LagReport>> {
        let (meter, clips) = (self.meter_for(recording, cue)?, self.0.project.lag_clips(recording));
        let is_used = |first: u32| clips.iter().any(|c| c.clip.frames.start == first);
        let sections = self.0.project.recordings[recording].by_section(traces);
        Ok(sections
            .map(|traces| meter.measure(traces, |t| is_used(traces[t].first_frame)))
            .collect())
    }

    pub fn reports(&self, recording: usize) -> Result<Vec<LagReport>> {
        let count = self.0.project.recordings[recording].section_starts.len();
        let path = |section| self.0.file(Task::Lag(recording), &report_name(section));
        (0..count).map(|section| Ok(disk::read_json(&path(section))?)).collect()
    }

    pub fn openings(&self, recording: usize) -> Result<Vec<OpeningTrace>> {
        Ok(disk::read_json(&self.0.file(Task::Lag(recording), OPENINGS))?)
    }

    /// Returns each section's first frame and lag. There is always at least one section.
    pub fn sections(&self, recording: usize) -> Result<Vec<Section>> {
        let starts = self.0.project.recordings[recording].section_starts.iter();
        let lags = self.reports(recording)?.into_iter().map(|report| report.peak.lag);
        Ok(starts.zip(lags).map(|(&first_frame, lag)| Section { first_frame, lag }).collect())
    }

    /// Splits the sections wherever the lag changes, and returns the first frames of the pieces.
    pub fn find_section_starts(&self, recording: usize) -> Result<Vec<u32>> {
        let traces = self.openings(recording)?;
        let (meter, bands) =
            (self.meter(recording)?, self.meter_for(recording, Cue::BandEnergies)?);
        let by_section = self.0.project.recordings[recording].by_section(&traces);
        // Each cue has a bias of its own, so its sections are compared with its own lag.
        let band_lags: Vec<Lag> = disk::read_json(&self.0.file(Task::Lag(recording), BAND_LAGS))?;
        let mut starts = Vec::new();
        for ((section, traces), band_lag) in
            self.sections(recording)?.into_iter().zip(by_section).zip(band_lags)
        {
            let mut pieces = meter.find_sections(traces, section.lag);
            let change_ms = |piece: &Section| piece.lag.milliseconds() - section.lag.milliseconds();
            if pieces.iter().all(|piece| change_ms(piece).abs() <= SURE_CHANGE_MS) {
                pieces = bands.find_sections(traces, band_lag);
            }
            starts.push(section.first_frame);
            starts.extend(pieces.iter().skip(1).map(|piece| piece.first_frame));
        }
        Ok(starts)
    }

    /// Returns the warnings about a recording's lag.
    pub fn findings(&self, index: usize) -> Result<Vec<String>> {
        let (recording, sections) = (&self.0.project.recordings[index], self.sections(index)?);
        let change = recording.has_found_sections().then(|| {
            let (verb, advice) = match Section::is_drift(&sections) {
                true => ("drifts", " Check `fps`: 29.97 is not 30."),
                false => ("jumps", ""),
            };
            let lags = recording.describe_lags(&sections);
            format!("The lag {verb}, so each section gets its own: {lags}.{advice}")
        });
        let reports = self.reports(index)?;
        let texts = reports.iter().zip(&recording.section_starts).flat_map(|(report, &first)| {
            let start = format_time(recording.rate.seconds(first));
            let prefix = if reports.len() > 1 { format!("From {start}: ") } else { String::new() };
            report.warnings().into_iter().map(move |warning| format!("{prefix}{warning}"))
        });
        Ok(change.into_iter().chain(texts).collect())
    }

    pub fn lags(&self) -> Result<Lags> {
        let lags = (0..self.0.project.recordings.len()).map(|recording| self.sections(recording));
        lags.collect::<Result<_>>().map(Lags)
    }

    pub fn soundtracks(&self, retarget_map: &RetargetMap) -> Result<Soundtracks<'a>> {
        let features = (0..self.0.project.recordings.len())
            .map(|recording| {
                Ok(retarget_features(DriverOutput(self.0).features(recording)?, retarget_map))
            })
            .collect::<Result<_>>()?;
        Ok(Soundtracks { lag: *self, features, lags: self.lags()? })
    }
}
