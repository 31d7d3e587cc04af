//! A creator's model, ready to move their face.

mod clips;
mod driver;

use std::path::{Path, PathBuf};

use alive_arrays::{ArrayError, NpzReader};
use alive_export::Performance;
use alive_footage::FrameRate;

use crate::checkpoint::{self, Parts};
use crate::plan::{Plan, Task};
use crate::releases::Named;
use crate::{Creator, Error, Event, Observer, Result, Root, disk};
pub use clips::{ClipsRequest, PerformedClips};
pub use driver::DriverPlace;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Release(String),
    /// The validation winner, which nobody has promoted.
    Unreleased {
        run: String,
    },
}

pub struct PerformRequest<'a> {
    pub sound: &'a Path,
    /// For a driver of curves that were computed elsewhere.
    pub curves: Option<&'a Path>,
    pub out: &'a Path,
    pub rate: FrameRate,
    pub controls_only: bool,
    /// Look for no pauses.
    pub all_speech: bool,
}

pub struct Performed {
    pub frames: usize,
    /// Those in which the mouth rests, as no speech was found.
    pub resting_frames: usize,
}

pub struct Performer {
    pub(crate) parts: Parts,
    /// Whose model it is. They need not have a profile under this root.
    pub(crate) creator: Creator,
    /// Its folder, unless it is unreleased.
    pub(crate) release: Option<PathBuf>,
    pub origin: Origin,
    pub driver_place: DriverPlace,
}

impl Performer {
    /// `who` is a creator under `root`, `creator@release`, or else a checkpoint folder.
    pub fn open(root: &Root, who: &Path) -> Result<Self> {
        match Named::find(root, who)? {
            Named { release: Some(release), creator } => Self::of_release(root, creator, release),
            Named { creator: Some(creator), .. } => Self::of_winner(&Plan::open(&creator)?),
            _ => Err(Error::NoCheckpoint { path: who.into() }),
        }
    }

    pub(crate) fn of_release(
        root: &Root,
        creator: Option<Creator>,
        folder: PathBuf,
    ) -> Result<Self> {
        let (manifest, mut parts) = checkpoint::load(&folder)?;
        creator.iter().for_each(|creator| driver::follow_moved_files(&mut parts, creator));
        Ok(Self {
            parts,
            creator: creator.unwrap_or(root.creator(manifest.creator)),
            release: Some(folder),
            origin: Origin::Release(manifest.release),
            driver_place: DriverPlace::default(),
        })
    }

    pub(crate) fn of_winner(plan: &Plan) -> Result<Self> {
        let heard = (0..plan.project.recordings.len()).map(Task::Driver);
        [Task::Train, Task::Ceiling, Task::Identity]
            .into_iter()
            .chain(heard)
            .try_for_each(|task| plan.require(plan.job(task)))?;
        Ok(Self {
            parts: plan.winner()?,
            creator: plan.project.creator.clone(),
            release: None,
            origin: Origin::Unreleased { run: plan.runs()?.winner },
            driver_place: DriverPlace::default(),
        })
    }

    /// Writes `out` in the format of its extension.
    pub fn perform(&self, request: &PerformRequest, observer: Observer) -> Result<Performed> {
        let PerformRequest { sound, curves, out, rate, all_speech, .. } = *request;
        check_output(out)?;
        observer(Event::Started { job: "listen" });
        let hearing = self.hear(sound, curves, all_speech, observer)?;

        observer(Event::Started { job: "perform" });
        let frames = (hearing.whole.seconds * rate.per_second()).round().max(1.0) as u32;
        let times: Vec<f64> = (0..frames).map(|frame| rate.seconds(frame)).collect();
        let controls = self.parts.correction.controls_at(&hearing, &times);
        let resting_frames = times.iter().filter(|&&time| !hearing.is_spoken(time)).count();
        drop(hearing);
        let performance =
            Performance { face: &self.parts.face, controls: &controls, fps: rate.per_second() };
        let progress = |done| observer(Event::Progress { done, total: times.len() });
        write_output(out, |partial| {
            performance.write_npz(partial, !request.controls_only, progress)
        })?;
        Ok(Performed { frames: times.len(), resting_frames })
    }
}

fn check_output(out: &Path) -> Result<()> {
    if !out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz")) {
        return Err(Error::UnknownFormat { path: out.into(), extension: "npz" });
    }
    // Clips and caches have the same extension, and cannot be made again by a command.
    if NpzReader::open(out).is_ok_and(|file| !file.has("control_names")) {
        return Err(Error::NotAPerformance { path: out.into() });
    }
    Ok(())
}

fn write_output(
    out: &Path,
    write: impl FnOnce(&Path) -> std::result::Result<(), ArrayError>,
) -> Result<()> {
    disk::replace(out, |partial| {
        Ok(write(partial).map_err(|error| ArrayError { path: out.into(), ..error })?)
    })
}
