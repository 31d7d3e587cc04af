//! Draws the picture in which a person checks a recording's lag.

use alive_files::disk;
use alive_lipsync::retarget_features;
use alive_project::{Plan, Project, Task};
use alive_render::Painter;
use alive_rig::RetargetMap;

use crate::Result;
use crate::pictures::timing::TimingSheet;
use crate::steps::driver::{DriverOutput, RETARGET_MAP};
use crate::steps::{IdentityOutput, LagOutput, Work};

pub(crate) const TIMING_PICTURE: &str = "timing.png";

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
    pub driver: DriverOutput<'a>,
    pub lag: LagOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work, recording: usize) -> Result<()> {
    let project = step.project;
    let traces = step.lag.openings(recording)?;
    let rig = step.identity.reshaped_rig()?;
    let retarget_map = step.driver.retarget_map(recording, &rig)?;
    disk::write_json(&work.out.join(RETARGET_MAP), &retarget_map)?;
    let warnings = step.lag.findings(recording)?;
    let sheet = TimingSheet {
        project,
        recording,
        rig: &rig,
        painter: Painter::new(project.profile.stock_rig()?.look(&rig)),
        retarget_map: &retarget_map,
        tracked: step.identity.tracked_face()?,
        reports: step.lag.reports(recording)?,
        features: retarget_features(step.driver.features(recording)?, &retarget_map).full_audio,
        traces: &traces,
        warnings,
    };
    work.save_picture(TIMING_PICTURE, &sheet.draw()?)
}

#[derive(Clone, Copy)]
pub(crate) struct TimingOutput<'a>(pub &'a Plan);

impl TimingOutput<'_> {
    pub fn unmapped_curves(&self, recording: usize) -> Result<Vec<String>> {
        let map: RetargetMap =
            disk::read_json(&self.0.file(Task::Timing(recording), RETARGET_MAP))?;
        Ok(map.unmapped_curves().into_iter().map(String::from).collect())
    }
}
