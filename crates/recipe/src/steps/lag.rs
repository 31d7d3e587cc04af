//! Step 3: the lag of each section of a recording, and the sheet on which a person checks it.

use alive_fit::{Lag, LagMeter, LagReport, OpeningTrace, Section};
use alive_rig::RetargetMap;
use alive_speech::{BandEnergies, SegmentedFeatures};
use rayon::prelude::*;

use super::{WIRING, Work, wired};
use crate::plan::{Plan, Task};
use crate::profile::clock;
use crate::project::PlacedClip;
use crate::recording::Recording;
use crate::{Result, disk, pictures};

pub(crate) const TIMING_PICTURE: &str = "timing.png";
const OPENINGS: &str = "openings.json";
const PROPOSAL: &str = "proposal.json";
/// Where one lag is within about a frame of all parts, sections would gain nothing.
const NEAR_ENOUGH_MS: u32 = 40;

fn report_name(section: usize) -> String {
    if section == 0 { "lag.json".into() } else { format!("lag{section}.json") }
}

/// It studies the recording's face for itself, so that no rig and no other recording has a say.
pub(super) fn measure(work: &Work, recording: usize) -> Result<()> {
    let project = &work.plan.project;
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
    let meter = work.plan.lag_meter(recording)?;
    for (section, own) in project.recordings[recording].by_section(&traces).enumerate() {
        let has_a_say =
            |t: usize| choosing.iter().any(|c| c.clip.frames.start == own[t].first_frame);
        disk::write_json(&work.out.join(report_name(section)), &meter.measure(own, has_a_say))?;
    }
    disk::write_json(&work.out.join(OPENINGS), &traces)
}

pub(super) fn draw_sheet(work: &Work, recording: usize) -> Result<()> {
    let plan = work.plan;
    let traces: Vec<OpeningTrace> = disk::read_json(&plan.file(Task::Lag(recording), OPENINGS))?;
    let rig = plan.their_rig()?;
    let wiring = plan.wiring_of(recording, &rig)?;
    disk::write_json(&work.out.join(WIRING), &wiring)?;
    let proposal = propose(plan, recording, &traces)?;
    disk::write_json(&work.out.join(PROPOSAL), &proposal)?;
    let warnings = plan.lag_findings(recording, &proposal)?;
    let sheet = pictures::timing(plan, recording, (&rig, &wiring), &traces, warnings)?;
    work.save_picture(TIMING_PICTURE, &sheet)
}

/// The profile's sections with those found inside them; none if there is nothing to add.
fn propose(plan: &Plan, recording: usize, traces: &[OpeningTrace]) -> Result<Vec<Section>> {
    let (declared, meter) = (plan.sections(recording)?, plan.lag_meter(recording)?);
    let each = declared.iter().zip(plan.project.recordings[recording].by_section(traces));
    let all = Vec::from_iter(each.flat_map(|(&section, own)| {
        let mut found = meter.find_sections(own);
        let off_ms = |own: &Section| own.lag.milliseconds().abs_diff(section.lag.milliseconds());
        if found.iter().all(|own| off_ms(own) <= NEAR_ENOUGH_MS) {
            found.clear();
        }
        match found.first_mut() {
            Some(first) => first.first_frame = section.first_frame,
            None => found.push(section),
        }
        found
    }));
    Ok(if all.len() > declared.len() { all } else { Vec::new() })
}

impl Recording {
    /// Traces of its clips, in time order, section by section.
    pub fn by_section<'a>(
        &'a self,
        traces: &'a [OpeningTrace],
    ) -> impl Iterator<Item = &'a [OpeningTrace]> {
        traces.chunk_by(|a, b| self.section_of(a.first_frame) == self.section_of(b.first_frame))
    }

    /// Such as "+10 ms, then +160 ms from 2:30.00".
    pub fn lags_in_words(&self, sections: &[Section]) -> String {
        let [first, later @ ..] = sections else { return String::new() };
        if later.is_empty() {
            return first.lag.to_string();
        }
        let later = later.iter().map(|Section { first_frame, lag }| {
            let start = clock(self.rate.seconds(*first_frame));
            format!(", then {:+} ms from {start}", lag.milliseconds())
        });
        format!("{:+} ms{}", first.lag.milliseconds(), String::from_iter(later))
    }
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
    plan: &'a Plan,
    hearings: Vec<SegmentedFeatures>,
    pub lags: Lags,
}

impl Soundtracks<'_> {
    pub fn hearing(&self, clip: &PlacedClip) -> &SegmentedFeatures {
        &self.hearings[clip.recording]
    }

    /// Each frame's time in the sound, with the lag applied.
    pub fn times(&self, clip: &PlacedClip) -> Vec<f64> {
        self.plan.sound_times(clip, &self.lags)
    }
}

impl Plan {
    pub fn sound_times(&self, clip: &PlacedClip, lags: &Lags) -> Vec<f64> {
        let rate = self.project.recordings[clip.recording].rate;
        lags.of(clip).sound_times(clip.clip.frames.clone(), rate)
    }

    pub fn lag_meter(&self, recording: usize) -> Result<LagMeter> {
        Ok(LagMeter::new(
            self.energies(recording)?.decibels.view(),
            BandEnergies::ROWS_PER_SECOND,
            self.project.recordings[recording].rate,
            &self.project.profile.settings.lag,
        ))
    }

    /// One for each section.
    pub fn lag_reports(&self, recording: usize) -> Result<Vec<LagReport>> {
        (0..self.project.recordings[recording].section_starts.len())
            .map(|section| disk::read_json(&self.file(Task::Lag(recording), &report_name(section))))
            .collect()
    }

    /// At least one.
    pub fn sections(&self, recording: usize) -> Result<Vec<Section>> {
        let starts = self.project.recordings[recording].section_starts.iter();
        let each = starts.zip(self.lag_reports(recording)?);
        Ok(each
            .map(|(&first_frame, report)| Section { first_frame, lag: report.peak.lag })
            .collect())
    }

    /// Needs the recording's timing sheet.
    pub fn proposed_sections(&self, recording: usize) -> Result<Vec<Section>> {
        disk::read_json(&self.file(Task::Timing(recording), PROPOSAL))
    }

    /// What a reviewer should know of a recording's lag, in whole sentences.
    pub fn lag_findings(&self, number: usize, proposal: &[Section]) -> Result<Vec<String>> {
        let recording = &self.project.recordings[number];
        let start = |frame: u32| clock(recording.rate.seconds(frame));
        if !proposal.is_empty() {
            let starts = Vec::from_iter(proposal.iter().map(|section| start(section.first_frame)));
            let verb = if Section::is_a_drift(proposal) { "drifts" } else { "jumps" };
            let fps = " First check `fps`: 29.97 is not 30.";
            return Ok(vec![format!(
                "The lag {verb}: {}.{} To measure each section by itself, add this to the \
                 recording: sections = {starts:?}",
                recording.lags_in_words(proposal),
                if Section::is_a_drift(proposal) { fps } else { "" }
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

    /// The driver's curves that reach no control, as a recording's timing sheet found them.
    pub fn unreached_curves(&self, recording: usize) -> Result<Vec<String>> {
        let wiring: RetargetMap = disk::read_json(&self.file(Task::Timing(recording), WIRING))?;
        Ok(wiring.unreached().into_iter().map(String::from).collect())
    }

    pub fn lags(&self) -> Result<Lags> {
        let each = (0..self.project.recordings.len()).map(|recording| self.sections(recording));
        each.collect::<Result<_>>().map(Lags)
    }

    pub fn soundtracks(&self, wiring: &RetargetMap) -> Result<Soundtracks<'_>> {
        let hearings = (0..self.project.recordings.len())
            .map(|recording| Ok(wired(self.hearing(recording)?, wiring)))
            .collect::<Result<_>>()?;
        Ok(Soundtracks { plan: self, hearings, lags: self.lags()? })
    }
}
