//! Times a build of a synthetic creator on a MetaHuman-sized rig, then `status` and `perform`.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use alive_motion::{BuildOptions, CreatorModel};
use alive_project::{Creator, Event, Observer, Root};
use alive_release::{Format, Line, PerformOptions};
use alive_synthetic::{FACES_FILE, FPS, Person, Take, Tracker, stand_in_metahuman};
use alive_train::{ComputeDevice, DeviceChoice};
use anyhow::{Result, anyhow};
use serde::Serialize;

use crate::bench::memory::PeakMemory;

const NAME: &str = "bench";
const CLIP_SECONDS: u32 = 10;
/// Longer footage is split into several recordings, each with at most this many clips.
const MAX_CLIPS: u32 = 162;
/// The audio that `perform` is timed on.
const TEST_AUDIO: Take =
    Take { name: "speech", seed: 0, clips: 30, clip_frames: CLIP_SECONDS * FPS, audio_lag_ms: 0 };

/// A root folder with one synthetic creator in it.
pub struct BenchRoot {
    folder: PathBuf,
    minutes: u32,
    vertices: usize,
}

#[derive(Debug, Serialize)]
pub struct JobTiming {
    pub job: String,
    pub seconds: f64,
    pub peak_gb: f64,
}

#[derive(Debug, Serialize)]
pub struct BuildTiming {
    pub device: String,
    pub minutes: u32,
    #[serde(rename = "tracked_points")]
    pub vertices: usize,
    pub steps: Vec<JobTiming>,
    pub seconds: f64,
    pub peak_gb: f64,
    /// Each training run's validation score.
    pub validation: Vec<f32>,
    pub status_seconds: f64,
    #[serde(rename = "idle_build_seconds")]
    pub no_op_build_seconds: f64,
    /// The speed of `perform --controls-only` as a multiple of real time, including loading.
    pub perform_times_real_time: f64,
}

impl BenchRoot {
    /// Fills an empty `folder`. `train_steps` overrides the default number of training steps.
    pub fn generate(
        folder: &Path,
        minutes: u32,
        tracker: Tracker,
        train_steps: Option<u32>,
    ) -> Result<Self> {
        let (person, footage) = (Person::new(tracker), folder.join("footage"));
        let mut profile = format!(
            "format_version = 1\ndriver = 'spectral'\nrig = '../footage/rig.dna'\nfaces = '../footage/{FACES_FILE}'\n"
        );
        let clips = minutes * 60 / CLIP_SECONDS;
        for (seed, first) in (1..).zip((0..clips).step_by(MAX_CLIPS as usize)) {
            let (name, clips) = (&format!("take{seed}"), MAX_CLIPS.min(clips - first));
            Take { name, seed, clips, audio_lag_ms: 120, ..TEST_AUDIO }.write(&person, &footage)?;
            profile += &format!(
                "\n[[recording]]\nname = '{name}'\ntracks = '../footage/{name}'\n\
                 sound = '../footage/{name}.wav'\nfps = {FPS}\n"
            );
        }
        profile.extend(train_steps.map(|steps| format!("\n[train]\nsteps = {steps}\n")));
        TEST_AUDIO.write_audio(&footage)?;
        let path = footage.join("rig.dna");
        std::fs::write(&path, stand_in_metahuman()).map_err(|cause| io_error(&path, cause))?;
        let bench = Self { folder: folder.into(), minutes, vertices: person.rest().len() };
        let creator = bench.creator();
        creator.write_profile(&creator.lock()?, &profile)?;
        Ok(bench)
    }

    fn root(&self) -> Root {
        Root::new(Some(self.folder.clone()))
    }

    fn creator(&self) -> Creator {
        self.root().creator(NAME.parse().expect("a valid name"))
    }
}

/// Empties the cache, and times a build.
pub fn time_build(
    bench: &BenchRoot,
    device: DeviceChoice,
    observer: Observer,
) -> Result<BuildTiming> {
    let (creator, peak, steps) = (bench.creator(), PeakMemory::default(), Mutex::new(Vec::new()));
    let path = creator.cache();
    if path.exists() {
        std::fs::remove_dir_all(&path).map_err(|cause| io_error(&path, cause))?;
    }
    let record = |event: Event| {
        if let Event::Finished { job, elapsed: took } = event {
            let (job, seconds, peak_gb) = (job.into(), took.as_secs_f64(), peak.take_gigabytes());
            let step = JobTiming { job, seconds, peak_gb };
            steps.lock().expect("the lock is not poisoned").push(step);
        }
        observer(event);
    };
    let options = BuildOptions { trust_gates: true, device, ..Default::default() };
    let (_, seconds) = peak.watch(|| timed(|| alive_motion::build(&creator, options, &record)))?;
    let steps = steps.into_inner().expect("the lock is not poisoned");

    let (status, status_seconds) = timed(|| alive_motion::status(&creator))?;
    let no_op_build = || {
        alive_motion::build(&creator, options, &|_| ()).and_then(|_| alive_motion::status(&creator))
    };
    let runs = status.runs.iter().flat_map(|runs| &runs.runs);
    Ok(BuildTiming {
        device: ComputeDevice::choose(device)?.to_string(),
        minutes: bench.minutes,
        vertices: bench.vertices,
        seconds,
        peak_gb: steps.iter().map(|step| step.peak_gb).fold(0.0, f64::max),
        steps,
        validation: runs.map(|run| run.validation.face).collect(),
        status_seconds,
        no_op_build_seconds: timed(no_op_build)?.1,
        perform_times_real_time: f64::from(TEST_AUDIO.clips * CLIP_SECONDS)
            / timed(|| lip_sync(bench))?.1,
    })
}

fn lip_sync(bench: &BenchRoot) -> alive_motion::Result<usize> {
    let audio = bench.folder.join(format!("footage/{}.wav", TEST_AUDIO.name));
    let line = Line::new(audio, bench.folder.join("performance.npz"));
    let defaults = PerformOptions::new(Format::Npz, 30.0.try_into().expect("a valid frame rate"));
    let options = PerformOptions { controls_only: true, ..defaults };
    let model = CreatorModel::open(&bench.root(), Path::new(NAME))?;
    Ok(alive_release::BatchExporter::new(&model.model, None, &options, &|_| ())?
        .perform(&line)?
        .frames)
}

fn io_error(path: &Path, cause: std::io::Error) -> anyhow::Error {
    anyhow!("{}: {cause}. Check its permissions and the free disk space", path.display())
}

fn timed<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<(T, f64), E> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}
