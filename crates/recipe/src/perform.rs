//! Performing any speech with a creator's model.

use std::path::Path;

use alive_export::Performance;
use alive_fit::Progress;
use alive_footage::FrameRate;

use crate::checkpoint::{self, Parts};
use crate::plan::{Plan, Task};
use crate::{Error, Result, Root, disk};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Release(String),
    /// The validation winner, which nobody has promoted.
    Unreleased {
        run: String,
    },
}

pub struct Performer {
    parts: Parts,
    pub origin: Origin,
}

impl Performer {
    /// `who` is a creator under `root`, or else a checkpoint folder.
    pub fn open(root: &Root, who: &Path) -> Result<Self> {
        let creator =
            who.to_str().and_then(|name| name.parse().ok()).map(|name| root.creator(name));
        let creator =
            creator.filter(|creator| creator.profile().exists() || creator.checkpoint().exists());
        let folder = creator.as_ref().map_or(who.into(), |creator| creator.checkpoint());
        if let Some(release) = checkpoint::locate(&folder) {
            let (manifest, parts) = checkpoint::load(&release)?;
            return Ok(Self { parts, origin: Origin::Release(manifest.release) });
        }
        let plan = Plan::open(&creator.ok_or_else(|| Error::NoCheckpoint { path: who.into() })?)?;
        [Task::Train, Task::Ceiling, Task::Identity]
            .into_iter()
            .try_for_each(|task| plan.require(plan.job(task)))?;
        Ok(Self { parts: plan.winner()?, origin: Origin::Unreleased { run: plan.runs()?.winner } })
    }

    /// Writes `out` in the format of its extension, and returns the number of frames.
    pub fn perform(
        &self,
        sound: &Path,
        out: &Path,
        rate: FrameRate,
        controls_only: bool,
        progress: Progress,
    ) -> Result<usize> {
        if !out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz")) {
            return Err(Error::UnknownFormat { path: out.into() });
        }
        let heard = self.parts.driver.hear(sound)?;
        // Every frame whose time lies inside the sound; the slack absorbs rounding at an exact end.
        let frames = (heard.seconds * rate.per_second() - 1e-6).ceil() as u32;
        let times: Vec<f64> = (0..frames).map(|frame| rate.seconds(frame)).collect();
        let controls = self.parts.correction.controls_at(&heard, &times);
        let performance =
            Performance { face: &self.parts.face, controls: &controls, fps: rate.per_second() };
        disk::replace(out, |partial| {
            let written =
                performance.write_npz(partial, !controls_only, |done| progress(done, times.len()));
            Ok(written.map_err(|error| alive_arrays::ArrayError { path: out.into(), ..error })?)
        })?;
        Ok(times.len())
    }
}
