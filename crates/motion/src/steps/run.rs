//! Gives each job its inputs, and runs it.

use alive_files::disk;
use alive_project::{Plan, Task};

use super::{
    augment, ceiling, driver, identity, inputs, lag, life, likeness, mouth, targets, timing, train,
};
use crate::Result;
use crate::report::report_html;
use crate::steps::{
    AugmentOutput, CeilingOutput, DriverOutput, IdentityOutput, LagOutput, TargetsOutput,
    TrainOutput, Work,
};

pub(crate) const REPORT_PAGE: &str = "report.html";

pub(crate) fn run_task(task: Task, plan: &Plan, work: &Work) -> Result<()> {
    let project = &plan.project;
    let (identity, driver) = (IdentityOutput(plan), DriverOutput(plan));
    let (lag, targets, ceiling) = (LagOutput(plan), &TargetsOutput::new(plan), CeilingOutput(plan));
    let (augment, train) = (AugmentOutput(plan), TrainOutput(plan));
    match task {
        Task::Clips(_) => unreachable!("a plan needs its clips to be made"),
        Task::Inputs(recording) => inputs::run(project, work, recording),
        Task::Identity => identity::run(
            &identity::Inputs {
                project,
                signed_rig: plan.signed_face.as_ref().map(|face| &*face.rig_folder),
            },
            work,
        ),
        Task::Likeness => likeness::run(&likeness::Inputs { project, identity }, work),
        Task::Driver(recording) => {
            driver::run(&driver::Inputs { project, identity }, work, recording)
        }
        Task::Lag(recording) => lag::run(&lag::Inputs { project, lag }, work, recording),
        Task::Timing(recording) => {
            timing::run(&timing::Inputs { project, identity, driver, lag }, work, recording)
        }
        Task::Targets => targets::run(&targets::Inputs { project, identity }, work),
        Task::Life => life::run(&life::Inputs { project, identity, targets }, work),
        Task::Ceiling => ceiling::run(&ceiling::Inputs { project, identity, targets }, work),
        Task::Augment => augment::run(&augment::Inputs { project, driver, lag }, work),
        Task::Train => {
            let fingerprint = plan.job(task).fingerprint();
            let step = train::Inputs { project, identity, driver, lag, targets, ceiling, augment };
            train::run(&step, work, &fingerprint)
        }
        Task::Mouth => mouth::run(&mouth::Inputs { project, identity, lag, targets, train }, work),
        Task::Report => {
            Ok(disk::write(&work.out.join(REPORT_PAGE), report_html(plan)?.as_bytes())?)
        }
    }
}
