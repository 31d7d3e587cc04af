//! Each job's work, and the readers of what it wrote.

mod ceiling;
mod driver;
mod identity;
mod inputs;
mod lag;
mod life;
mod mouth;
mod rehearse;
mod runs;
mod targets;
mod train;
mod worst;

use std::path::Path;

use alive_train::DeviceChoice;

use crate::plan::{Plan, Task};
use crate::{Event, Observer, Result, disk};

pub(crate) use driver::{WIRING, driver_error, relay, wire, wired};
pub(crate) use identity::{COVER, IDENTITY_PICTURE, STUDIED_FACE, THEIR_DNA, TRACKED};
pub(crate) use inputs::energies_of_speech;
pub(crate) use lag::TIMING_PICTURE;
pub(crate) use life::{read_habits, write_habits};
pub use mouth::Results;
pub(crate) use mouth::{MOUTH_PICTURE, TracePoint};
pub(crate) use rehearse::AugmentSettings;
pub use runs::{Run, Runs};
pub use worst::WorstClip;

pub(crate) const REPORT_PAGE: &str = "report.html";

/// What a job works with.
pub(crate) struct Work<'a> {
    pub plan: &'a Plan,
    /// Where its results go.
    pub out: &'a Path,
    /// Where it may keep what it needs to resume. The folder need not exist yet.
    pub scratch: &'a Path,
    pub device: DeviceChoice,
    pub observer: Observer<'a>,
}

impl Work<'_> {
    fn progress(&self, done: usize, total: usize) {
        (self.observer)(Event::Progress { done, total });
    }

    fn save_picture(&self, name: &str, picture: &alive_render::RgbImage) -> Result<()> {
        disk::write(&self.out.join(name), &alive_render::png(picture)?)
    }
}

pub(crate) fn run(task: Task, work: &Work) -> Result<()> {
    match task {
        Task::Clips(_) => unreachable!("a plan needs its clips to be made"),
        Task::Inputs(recording) => inputs::check(work, recording),
        Task::Identity => identity::run(work),
        Task::Driver(recording) => driver::run(work, recording),
        Task::Lag(recording) => lag::measure(work, recording),
        Task::Timing(recording) => lag::draw_sheet(work, recording),
        Task::Targets => targets::run(work),
        Task::Life => life::run(work),
        Task::Ceiling => ceiling::run(work),
        Task::Rehearse => rehearse::run(work),
        Task::Train => train::run(work),
        Task::Mouth => mouth::run(work),
        Task::Report => {
            disk::write(&work.out.join(REPORT_PAGE), crate::report::page(work.plan)?.as_bytes())
        }
    }
}
