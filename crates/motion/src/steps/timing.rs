//! The sheet on which a person checks a recording's lag.

use alive_files::disk;
use alive_fit::{OpeningTrace, Section};
use alive_lipsync::wired;
use alive_project::{Plan, Project, Task};
use alive_rig::RetargetMap;

use crate::Result;
use crate::pictures::timing::{TimingSheet, timing_sheet};
use crate::steps::driver::{DriverOutput, WIRING};
use crate::steps::identity::IdentityOutput;
use crate::steps::inputs::InputsOutput;
use crate::steps::lag::LagOutput;
use crate::steps::work::Work;

pub(crate) const TIMING_PICTURE: &str = "timing.png";
const PROPOSAL: &str = "proposal.json";

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub inputs: InputsOutput<'a>,
    pub identity: IdentityOutput<'a>,
    pub driver: DriverOutput<'a>,
    pub lag: LagOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work, recording: usize) -> Result<()> {
    let project = step.project;
    let traces = step.lag.openings(recording)?;
    let rig = step.identity.their_rig()?;
    let wiring = step.driver.wiring_of(recording, &rig)?;
    disk::write_json(&work.out.join(WIRING), &wiring)?;
    let proposal = propose(step, recording, &traces)?;
    disk::write_json(&work.out.join(PROPOSAL), &proposal)?;
    let warnings = step.lag.lag_findings(recording, &proposal)?;
    let sheet = timing_sheet(TimingSheet {
        project,
        number: recording,
        rig: &rig,
        wiring: &wiring,
        tracked: step.identity.tracked_face()?,
        reports: step.lag.lag_reports(recording)?,
        heard: wired(step.driver.hearing(recording)?, &wiring).whole,
        energies: step.inputs.energies(recording)?,
        traces: &traces,
        warnings,
    })?;
    work.save_picture(TIMING_PICTURE, &sheet)
}

/// The profile's sections with those found inside them; none if there is nothing to add.
fn propose(step: &Inputs, recording: usize, traces: &[OpeningTrace]) -> Result<Vec<Section>> {
    let (declared, meter) = (step.lag.sections(recording)?, step.lag.lag_meter(recording)?);
    let each = declared.iter().zip(step.project.recordings[recording].by_section(traces));
    let all = Vec::from_iter(each.flat_map(|(&section, own)| {
        let mut found = meter.find_sections(own, section.lag);
        match found.first_mut() {
            Some(first) => first.first_frame = section.first_frame,
            None => found.push(section),
        }
        found
    }));
    Ok(if all.len() > declared.len() { all } else { Vec::new() })
}

/// Reads what this step wrote.
#[derive(Clone, Copy)]
pub(crate) struct TimingOutput<'a>(pub &'a Plan);

impl TimingOutput<'_> {
    /// Needs the recording's timing sheet.
    pub fn proposed_sections(&self, recording: usize) -> Result<Vec<Section>> {
        Ok(disk::read_json(&self.0.file(Task::Timing(recording), PROPOSAL))?)
    }

    /// The driver's curves that reach no control, as a recording's timing sheet found them.
    pub fn unreached_curves(&self, recording: usize) -> Result<Vec<String>> {
        let wiring: RetargetMap = disk::read_json(&self.0.file(Task::Timing(recording), WIRING))?;
        Ok(wiring.unmapped_curves().into_iter().map(String::from).collect())
    }
}
