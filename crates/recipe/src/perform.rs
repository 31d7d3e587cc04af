//! Performing any speech with a creator's model.

use std::path::{Path, PathBuf};

use alive_arrays::NpzReader;
use alive_drivers::{Driver, Model, Sound, listen, listen_to_all};
use alive_export::Performance;
use alive_footage::FrameRate;
use alive_speech::Hearing;

use crate::checkpoint::{self, Parts};
use crate::plan::{Plan, Task};
use crate::profile::Profile;
use crate::steps::{driver_error, relay, wired};
use crate::{Creator, Error, Event, Observer, Result, Root, disk, keys};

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
    /// Where the driver's folder and ONNX Runtime are, if not where they were in training.
    pub driver: Option<&'a Path>,
    pub onnxruntime: Option<&'a Path>,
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
    parts: Parts,
    /// The file that says which driver it needs.
    record: PathBuf,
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
            let (manifest, mut parts) = checkpoint::load(&release)?;
            creator.iter().for_each(|creator| follow_moved_files(&mut parts, creator));
            return Ok(Self {
                parts,
                record: release.join(checkpoint::MANIFEST),
                origin: Origin::Release(manifest.release),
            });
        }
        let plan = Plan::open(&creator.ok_or_else(|| Error::NoCheckpoint { path: who.into() })?)?;
        let heard = (0..plan.project.recordings.len()).map(Task::Driver);
        [Task::Train, Task::Ceiling, Task::Identity]
            .into_iter()
            .chain(heard)
            .try_for_each(|task| plan.require(plan.job(task)))?;
        let origin = Origin::Unreleased { run: plan.runs()?.winner };
        Ok(Self { parts: plan.winner()?, record: plan.project.profile.path.clone(), origin })
    }

    /// Writes `out` in the format of its extension.
    pub fn perform(&self, request: &PerformRequest, observer: Observer) -> Result<Performed> {
        let PerformRequest { out, rate, .. } = *request;
        if !out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz")) {
            return Err(Error::UnknownFormat { path: out.into() });
        }
        // Clips and caches have the same extension, and cannot be made again by a command.
        if NpzReader::open(out).is_ok_and(|file| !file.has("control_names")) {
            return Err(Error::NotAPerformance { path: out.into() });
        }
        observer(Event::Started { job: "listen" });
        let hearing = self.hearing(request, observer)?;

        observer(Event::Started { job: "perform" });
        let frames = (hearing.whole.seconds * rate.per_second()).round().max(1.0) as u32;
        let times: Vec<f64> = (0..frames).map(|frame| rate.seconds(frame)).collect();
        let controls = self.parts.correction.controls_at(&hearing, &times);
        let resting_frames = times.iter().filter(|&&time| !hearing.is_spoken(time)).count();
        drop(hearing);
        let performance =
            Performance { face: &self.parts.face, controls: &controls, fps: rate.per_second() };
        disk::replace(out, |partial| {
            let progress = |done| observer(Event::Progress { done, total: times.len() });
            let written = performance.write_npz(partial, !request.controls_only, progress);
            Ok(written.map_err(|error| alive_arrays::ArrayError { path: out.into(), ..error })?)
        })?;
        Ok(Performed { frames: times.len(), resting_frames })
    }

    fn hearing(&self, request: &PerformRequest, observer: Observer) -> Result<Hearing> {
        let (driver, sound) = (self.driver(request, observer)?, Sound::File(request.sound));
        let hearing = if self.parts.correction.rests_between_utterances() {
            let listen = if request.all_speech { listen_to_all } else { listen };
            listen(&*driver, sound, &relay(observer))
        } else {
            driver.hear(sound, &relay(observer)).map(Hearing::unbroken)
        };
        Ok(wired(hearing.map_err(driver_error(&self.record))?, &self.parts.wiring))
    }

    /// Refuses any driver but the one that the correction was trained on.
    fn driver(&self, request: &PerformRequest, observer: Observer) -> Result<Box<dyn Driver>> {
        let (mut choice, trained) = (self.parts.choice.clone(), &self.parts.driver);
        choice.onnxruntime = request
            .onnxruntime
            .map(PathBuf::from)
            .or(choice.onnxruntime.filter(|path| path.exists()));
        match (request.driver, &choice.model) {
            (Some(path), _) => choice.model = Model::at(path),
            (None, Model::Folder(folder)) if !folder.exists() => {
                return Err(Error::DriverGone {
                    path: folder.clone(),
                    driver: trained.to_string(),
                });
            }
            _ => {}
        }
        let driver =
            choice.open(request.curves, &relay(observer)).map_err(driver_error(&self.record))?;
        if driver.card().identity == *trained {
            return Ok(driver);
        }
        if let Some(path) = request.curves {
            let (card, needed) = (driver.card(), self.parts.wiring.curves());
            let without = |all: &[String], others: &[String]| {
                let left =
                    Vec::from_iter(all.iter().filter(|name| {
                        !others.iter().any(|other| other.eq_ignore_ascii_case(name))
                    }));
                if left.is_empty() { "none".into() } else { keys::some_of(&left) }
            };
            let (missing, extra) = (without(needed, &card.curves), without(&card.curves, needed));
            return Err(Error::OtherCurves {
                path: path.into(),
                found: card.about.clone(),
                missing,
                extra,
            });
        }
        let folder = if let Model::Folder(folder) = &choice.model { folder } else { &self.record };
        let (path, found) = (folder.clone(), driver.card().identity.to_string());
        Err(Error::OtherDriver { path, found, trained: trained.to_string() })
    }
}

/// After a root was moved, its profile knows where the driver's files went.
fn follow_moved_files(parts: &mut Parts, creator: &Creator) {
    let (Ok(profile), choice) = (Profile::read(&creator.profile()), &mut parts.choice) else {
        return;
    };
    if let (Model::Folder(then), Model::Folder(now)) = (&mut choice.model, profile.driver.model)
        && !then.exists()
    {
        *then = now;
    }
    choice.onnxruntime = profile.driver.onnxruntime.or(choice.onnxruntime.take());
}
