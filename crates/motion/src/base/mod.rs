//! Trains a base model from a folder of videos of many people.

mod gather;
mod head;
mod learn;
mod prepare;
mod shards;
mod take;
mod videos;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use alive_files::{disk, has_extension, hashes};
use alive_fit::Lag;
use alive_lipsync::{Base, BaseCard};
use alive_project::{Event, Observer, Settings, driver_observer};
use alive_release::ReleaseError;
use alive_speech::drivers::{Driver, DriverChoice, Model};
use alive_train::{ComputeDevice, DeviceChoice};

use crate::cues::Clock;
use crate::{MotionError, Result};
use gather::Gatherer;
use head::BaseHead;
use learn::{Lesson, learn, score};
use shards::Encoder;
use take::{Take, shared_half_open};

const EXTENSION: &str = "safetensors";
/// By default one person in this many is held out, up to `MAX_HELD_OUT` of them.
const HELD_OUT_RATIO: usize = 6;
const MAX_HELD_OUT: usize = 50;
/// With more steps than these, a base memorises its footage and does worse on other people.
const STEPS_PER_MINUTE: f64 = 24.0;
const SPECTRAL_STEPS_PER_MINUTE: f64 = 40.0;
const MIN_STEPS: usize = 300;

pub struct BaseRequest<'a> {
    pub folder: &'a Path,
    pub out: &'a Path,
    /// The folder that keeps the tracked videos. The default is beside `out`.
    pub cache: Option<&'a Path>,
    pub driver: Model,
    /// The base that measures each video's lag. The default is the shipped one.
    pub clock: Option<&'a Path>,
    /// A person whose videos are known to have no lag, by which the clock is calibrated.
    pub in_sync: Option<&'a str>,
    pub held_out: Option<usize>,
    pub steps: Option<usize>,
    pub device: DeviceChoice,
}

pub struct BaseOutcome {
    pub card: BaseCard,
    pub cache: PathBuf,
    pub steps: usize,
    pub held_out: Vec<String>,
    /// The person in each video that was used, and the lag at its start.
    pub lags: Vec<(String, Lag)>,
    /// The reason for each video that was left out.
    pub skipped: Vec<String>,
}

pub fn train_base(request: &BaseRequest, observer: Observer) -> Result<BaseOutcome> {
    let BaseRequest { folder, out, .. } = *request;
    if !has_extension(out, EXTENSION) {
        return Err(ReleaseError::UnknownFormat { path: out.into(), extension: EXTENSION }.into());
    } else if out.exists() && !Base::is_base_file(out) {
        return Err(MotionError::NotABase { path: out.into() });
    }
    let (videos, device) = (videos::list_videos(folder)?, ComputeDevice::choose(request.device)?);
    check_people(request, &Vec::from_iter(videos.iter().map(|video| video.person.as_str())))?;
    observer(Event::Started { job: "driver" });
    let (driver, driver_choice) = open_driver(&request.driver, observer)?;
    let clock = open_clock(request, &*driver, &driver_choice, observer)?;
    let defaults = &Settings::default();
    let (head, cache) =
        (&BaseHead::new(), request.cache.map_or(out.with_extension("cache"), PathBuf::from));

    let gatherer = Gatherer { cache: &cache, head, clock: &clock, settings: defaults, observer };
    let (mut takes, skipped) = timed("videos", observer, || gatherer.gather(&videos))?;
    if takes.is_empty() {
        return Err(MotionError::NoUsableVideos { path: folder.into() });
    }
    check_people(request, &Vec::from_iter(takes.iter().map(|take| take.person.as_str())))?;
    request.in_sync.iter().for_each(|person| calibrate(&mut takes, person));
    let mut people = by_person(&takes, request.in_sync);
    // The first person is always trained on.
    let default_count = (people.len() - 1).div_ceil(HELD_OUT_RATIO).min(MAX_HELD_OUT);
    let count = request.held_out.unwrap_or(default_count);
    let held_out = Vec::from_iter(people.drain(..count));

    let training = people.concat();
    let minutes = training.iter().map(|take| take.video.seconds()).sum::<f64>() / 60.0;
    let is_spectral = request.driver == Model::Spectral;
    let steps_per_minute = if is_spectral { SPECTRAL_STEPS_PER_MINUTE } else { STEPS_PER_MINUTE };
    let steps = request.steps.unwrap_or(MIN_STEPS.max((steps_per_minute * minutes) as usize));
    let encoder = &Encoder { driver: &*driver, head, half_open: shared_half_open(&training, head) };
    let lesson =
        Lesson { folder, takes: &training, encoder, steps, is_spectral, defaults, device: &device };
    let (networks, mouth) = timed("train", observer, || {
        observer(Event::TrainingOn { device: &device.to_string() });
        learn(&lesson, observer)
    })?;

    let layout = networks[0].layout.clone();
    let mut card = BaseCard {
        driver: driver.info().identity.clone(),
        driver_choice,
        network: layout.network,
        input_means: layout.input_means,
        input_stds: layout.input_stds,
        outputs: head.outputs(),
        mouth_width_metres: head.mouth_width_metres(),
        mouth,
        people: people.len(),
        minutes,
        scores: None,
    };
    let members = Vec::from_iter(networks.into_iter().map(|network| network.weights));
    card.scores = score(&Base::new(&card, &members, out)?, &held_out, encoder)?;
    disk::write(out, Base::new(&card, &members, out)?.bytes())?;
    let held_out = held_out.iter().map(|takes| takes[0].person.clone()).collect();
    let lags = takes.iter().map(|take| (take.person.clone(), take.lags[0])).collect();
    Ok(BaseOutcome { card, cache, steps, held_out, lags, skipped })
}

fn timed<T>(job: &str, observer: Observer, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    observer(Event::Started { job });
    work().inspect(|_| observer(Event::Finished { job, elapsed: start.elapsed() }))
}

/// `names` has the person in each video.
fn check_people(request: &BaseRequest, names: &[&str]) -> Result<()> {
    let (path, people) =
        (request.folder.into(), std::collections::BTreeSet::from_iter(names).len());
    match (request.in_sync, request.held_out) {
        (Some(name), _) if !names.contains(&name) => {
            Err(MotionError::NoSuchPerson { path, name: name.into() })
        }
        (_, Some(held_out)) if held_out >= people => {
            Err(MotionError::TooFewPeople { path, people, held_out })
        }
        _ => Ok(()),
    }
}

fn open_driver(model: &Model, observer: Observer) -> Result<(Box<dyn Driver>, DriverChoice)> {
    let model = match model {
        Model::Folder(folder) => Model::Folder(folder.canonicalize().unwrap_or(folder.clone())),
        model => model.clone(),
    };
    let mut choice = DriverChoice { model, ..Default::default() };
    let driver = choice.open_for_training(None, &driver_observer(observer))?;
    match &choice.model {
        Model::Folder(path) if !driver.starts_with_spectral_features() => {
            Err(MotionError::NotAnEncoder { path: path.clone() })
        }
        _ => Ok((driver, choice)),
    }
}

fn open_clock(
    request: &BaseRequest,
    driver: &dyn Driver,
    choice: &DriverChoice,
    observer: Observer,
) -> Result<Clock> {
    let base = match request.clock {
        Some(path) => Base::read(path)?,
        None => Base::shipped_for(driver).expect("the spectral base fits every encoder"),
    };
    let is_same = base.card().driver == driver.info().identity;
    let mut choice = if is_same { choice } else { &base.card().driver_choice }.clone();
    Clock::new(base, choice.open(None, &driver_observer(observer))?)
}

/// Subtracts the median lag of the person who is in sync from everyone's lags.
fn calibrate(takes: &mut [Take], person: &str) {
    let own_takes = takes.iter().filter(|take| take.person == person);
    let mut lags = Vec::from_iter(own_takes.flat_map(|take| take.lags.clone()));
    lags.sort_by_key(|lag| lag.milliseconds());
    for lag in takes.iter_mut().flat_map(|take| &mut take.lags) {
        *lag = lag.calibrated(lags[lags.len() / 2]);
    }
}

/// Groups the takes, in the order in which people are held out. That order follows their names
/// alone, so adding people changes little. The person who is in sync comes last.
fn by_person<'a>(takes: &'a [Take], in_sync: Option<&str>) -> Vec<Vec<&'a Take>> {
    let mut people = BTreeMap::<_, Vec<_>>::new();
    for take in takes {
        let key = (in_sync == Some(&take.person), hashes::hash_value(&take.person));
        people.entry(key).or_default().push(take);
    }
    people.into_values().collect()
}
