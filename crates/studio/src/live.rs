//! A face that runs in real time. One thread steps it, and another watches its files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant, SystemTime};

use alive_animation::character::CharacterAsset;
use alive_export::web::Pack;
use alive_project::Creator;
use alive_release::{IdleOptions, LoadedModel, checkpoint};
use axum::body::Bytes;
use axum::extract::ws::Utf8Bytes;
use serde_json::{Value, json};
use tokio::sync::{broadcast, oneshot};

use crate::commands::Command;
use crate::error::ApiError;
use crate::inference::{self, Job, LipSync};
use crate::speech_queue::{FRAMES_PER_SECOND, SpeechQueue};
use crate::state::{FaceState, too_much_speech};

/// The number of frames buffered for each client. A client that lags by more skips frames.
const FRAME_BUFFER: usize = 8;
const WATCH_EVERY: Duration = Duration::from_millis(250);

pub(crate) struct LiveFace {
    creator: Creator,
    /// The release that was current when the face was loaded.
    release: Option<String>,
    training_stamp: Option<FileStamp>,
    model: Arc<LoadedModel>,
    asset: Arc<CharacterAsset>,
    state: Mutex<FaceState>,
    frames: broadcast::Sender<Utf8Bytes>,
    jobs: SyncSender<Job>,
    retired: AtomicBool,
}

/// Locks a mutex, ignoring poisoning: the data here stays valid after a panic.
pub(crate) fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl LiveFace {
    pub fn start(creator: Creator) -> Result<Arc<Self>, ApiError> {
        let opened =
            alive_motion::CreatorModel::open(&creator.root(), creator.name.as_str().as_ref())?;
        let (release, model) = (creator.current_release(), Arc::new(opened.model));
        let asset = model.character_asset();
        let stack_stamp = stamp(creator.control_stack_file());
        let mut state = FaceState {
            character: model.character(&asset, &IdleOptions::default())?,
            frame: 0,
            loaded_at: 0.0,
            queue: SpeechQueue::default(),
            stimuli: BTreeMap::new(),
            resting_controls: model.resting_controls(),
            revision: 0,
            error: None,
            last_frame: Utf8Bytes::default(),
        };
        state.step(0);
        let live = Arc::new(Self {
            jobs: inference::start(model.clone()),
            state: state.into(),
            frames: broadcast::channel(FRAME_BUFFER).0,
            retired: false.into(),
            training_stamp: training_stamp(&creator, &release),
            creator,
            release,
            model,
            asset,
        });
        let [step_ref, watch_ref] = [(); 2].map(|()| Arc::downgrade(&live));
        std::thread::spawn(move || step_loop(&step_ref));
        std::thread::spawn(move || watch_loop(&watch_ref, stack_stamp));
        Ok(live)
    }

    /// True once a new release or training run has replaced the model, so the face must restart.
    pub fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Relaxed)
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Utf8Bytes> {
        self.frames.subscribe()
    }

    pub fn last_frame(&self) -> Bytes {
        locked(&self.state).last_frame.clone().into()
    }

    pub fn execute(&self, command: Command) -> Result<Value, ApiError> {
        locked(&self.state).execute(command)
    }

    pub fn line_audio(&self, id: u64) -> Option<Bytes> {
        let state = locked(&self.state);
        state.queue.lines.iter().find(|line| line.id == id).map(|line| line.speech.wav.clone())
    }

    /// Lip-syncs the audio and adds it to the speech queue, unless a `hush` comes first. The work
    /// starts when this is called, not when the future is awaited.
    pub fn say(
        self: &Arc<Self>,
        audio: Bytes,
    ) -> impl Future<Output = Result<Value, ApiError>> + use<> {
        let (sender, receiver) = oneshot::channel();
        let (live, hush_count) = (self.clone(), locked(&self.state).queue.hush_count);
        let job = move |lip_sync: &LipSync| {
            let check = locked(&live.state).check_not_hushed(hush_count);
            let speech = check.and_then(|()| lip_sync(&audio));
            let reply = speech.and_then(|speech| locked(&live.state).enqueue(speech, hush_count));
            drop(sender.send(reply));
        };
        let is_queued = self.jobs.try_send(Box::new(job)).is_ok();
        async move {
            if is_queued {
                receiver.await.map_err(ApiError::internal)?
            } else {
                Err(too_much_speech())
            }
        }
    }

    pub fn mesh(&self) -> Vec<u8> {
        let pack = Pack::default();
        let face = pack.face(
            &self.asset.face,
            self.model.look(&self.asset.face),
            Some(&self.asset.body_rig),
            self.asset.mouth,
        );
        pack.finish(&face)
    }

    pub fn info(&self) -> Value {
        // Holding the lock delays frames, so the data is copied out and formatted afterwards.
        let state = locked(&self.state);
        let (mixer, stack) = (&state.character.mixer, state.character.mixer.stack());
        let keys = stack.all_keys().map(|key| (stack.info(key).clone(), mixer.written(key)));
        let keys = Vec::from_iter(keys.zip(stack.affects_leaves()));
        let clips = Value::from_iter(stack.clip_names());
        let programs = Value::from_iter(stack.program_names());
        let (revision, error) = (state.revision, state.error.clone());
        let missing = state.character.missing.clone();
        drop(state);
        let keys = keys.into_iter().map(|((info, written), has_effect)| {
            let mut entry = json!(info);
            entry["written"] = written.into();
            entry["moves_nothing"] = (!has_effect).into();
            entry
        });
        json!({
            "release": self.release,
            "revision": revision,
            "file": self.creator.control_stack_file().to_string_lossy(),
            "error": error,
            "controls": Vec::from_iter(self.asset.face.rig().controls().iter().map(|control| &control.name)),
            "materials": self.asset.body_rig.materials,
            "keys": Value::from_iter(keys),
            "clips": clips,
            "programs": programs,
            "missing": missing,
        })
    }
}

fn step_loop(live: &Weak<LiveFace>) {
    let (started, mut frame) = (Instant::now(), 0);
    while let Some(live) = live.upgrade() {
        // When behind, the loop steps without sleeping to catch up. When far behind, it skips frames.
        let due_frame = (started.elapsed().as_secs_f64() * FRAMES_PER_SECOND) as u64;
        frame = (frame + 1).max(due_frame.saturating_sub(FRAME_BUFFER as u64 / 2));
        let time = Duration::from_secs_f64(frame as f64 / FRAMES_PER_SECOND);
        std::thread::sleep(time.saturating_sub(started.elapsed()));
        let text = locked(&live.state).step(frame);
        drop(live.frames.send(text));
    }
}

/// A path with its modification time and size (`None` if it is missing), for detecting changes.
type FileStamp = (PathBuf, Option<(SystemTime, u64)>);

fn stamp(path: PathBuf) -> FileStamp {
    let version = path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())));
    (path, version)
}

/// With no release, the face uses the latest training run, so the training cache must be watched.
fn training_stamp(creator: &Creator, release: &Option<String>) -> Option<FileStamp> {
    release.is_none().then(|| stamp(creator.cache().join("train")))
}

/// Returns stamps that change when the current release does. Polling them avoids reading the manifest.
fn release_stamps(creator: &Creator) -> [Option<FileStamp>; 3] {
    let resolve = |name: &str| creator.checkpoint_folder().join(name).canonicalize().ok();
    ["current", checkpoint::POINTER, "motion/manifest.json"].map(|name| resolve(name).map(stamp))
}

fn watch_loop(live: &Weak<LiveFace>, mut stack_stamp: FileStamp) {
    let clip_stamps = |live: &LiveFace| {
        let state = locked(&live.state);
        Vec::from_iter(state.character.mixer.stack().clip_files().map(|path| stamp(path.into())))
    };
    let mut clips = live.upgrade().map(|live| clip_stamps(&live)).unwrap_or_default();
    let mut last_stamps = None;
    while let Some(live) = live.upgrade().filter(|live| !live.is_retired()) {
        std::thread::sleep(WATCH_EVERY);
        let stamps = Some(release_stamps(&live.creator));
        let is_replaced = stamps != last_stamps && live.creator.current_release() != live.release;
        let is_retrained = training_stamp(&live.creator, &live.release) != live.training_stamp;
        live.retired.store(is_replaced || is_retrained, Ordering::Relaxed);
        last_stamps = stamps;
        // After a failed load, each poll retries, because the fix may be in a file that is not watched.
        let has_error = locked(&live.state).error.is_some();
        if has_error || clips.iter().chain([&stack_stamp]).any(|old| stamp(old.0.clone()) != *old) {
            stack_stamp = stamp(stack_stamp.0);
            let reloaded = live.model.character(&live.asset, &IdleOptions::default());
            locked(&live.state).replace_character(reloaded.map_err(|error| error.to_string()));
            clips = clip_stamps(&live);
        }
    }
}
