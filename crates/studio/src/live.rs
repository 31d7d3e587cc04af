//! A face that runs in real time. One thread steps it, and another watches its files.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use alive_animation::character::CharacterAsset;
use alive_export::web::Pack;
use alive_live::{Playback, StreamSettings};
use alive_project::Creator;
use alive_release::{IdleOptions, LoadedModel};
use alive_retarget::{ControlSet, Refitter};
use axum::body::Bytes;
use axum::extract::ws::Utf8Bytes;
use serde_json::{Value, json};
use tokio::sync::{broadcast, oneshot};

use crate::commands::Command;
use crate::error::ApiError;
use crate::inference::{self, Job, Loaded};
use crate::speech_queue::{FRAMES_PER_SECOND, SpeechQueue};
use crate::state::{FaceState, too_much_speech};
use crate::streams::OnFinish;
use crate::watch::{FileStamp, ModelWatch, stamp};

/// The number of frames buffered for each client. A client that lags by more skips frames.
const FRAME_BUFFER: usize = 8;
const CHECK_FOR_ROOM: Duration = Duration::from_millis(20);
const WATCH_EVERY: Duration = Duration::from_millis(250);

pub(crate) struct LiveFace {
    model: Arc<LoadedModel>,
    asset: Arc<CharacterAsset>,
    state: Mutex<FaceState>,
    frames: broadcast::Sender<Utf8Bytes>,
    frames_with_weights: broadcast::Sender<Utf8Bytes>,
    jobs: SyncSender<Job>,
    retired: AtomicBool,
}

/// Locks a mutex, ignoring poisoning: the data here stays valid after a panic.
pub(crate) fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl LiveFace {
    /// Starts the creator's current model, until another takes its place.
    pub fn of_creator(creator: &Creator) -> Result<Arc<Self>, ApiError> {
        let watch = ModelWatch::new(creator.clone());
        let opened =
            alive_motion::CreatorModel::open(&creator.root(), creator.name.as_str().as_ref())?;
        Self::start(opened.model.into(), Some(watch))
    }

    pub fn start(
        model: Arc<LoadedModel>,
        watch: Option<ModelWatch>,
    ) -> Result<Arc<Self>, ApiError> {
        let (asset, stack_stamp) =
            (model.character_asset(), model.control_stack_file.clone().map(stamp));
        let mut state = FaceState {
            character: model.character(&asset, &IdleOptions::default())?,
            refitter: Refitter::new(&asset.face, &model.correspondence, ControlSet::Arkit),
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
            frames_with_weights: broadcast::channel(FRAME_BUFFER).0,
            model,
            asset,
        });
        let [step_ref, watch_ref] = [(); 2].map(|()| Arc::downgrade(&live));
        std::thread::spawn(move || step_loop(&step_ref));
        std::thread::spawn(move || watch_loop(&watch_ref, watch, stack_stamp));
        Ok(live)
    }

    /// True once a new release or training run has replaced the model, so the face must restart.
    pub fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Relaxed)
    }

    pub fn subscribe(&self, with_weights: bool) -> broadcast::Receiver<Utf8Bytes> {
        if with_weights { &self.frames_with_weights } else { &self.frames }.subscribe()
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
        let (live, hush_count) = (self.clone(), locked(&self.state).queue.hush_count);
        self.with_model(move |model| {
            locked(&live.state).check_not_hushed(hush_count)?;
            let speech = model.lip_sync(&audio)?;
            locked(&live.state).enqueue(speech, hush_count)
        })
    }

    /// Opens a stream behind the uploads that came before it. Returns its number and its look-ahead.
    pub async fn begin(
        self: &Arc<Self>,
        settings: StreamSettings,
        on_finish: OnFinish,
    ) -> Result<(u64, usize), ApiError> {
        let live = self.clone();
        self.with_model(move |model| {
            let (playback, look_ahead_ms) = model.start_stream(settings)?;
            Ok((locked(&live.state).queue.add_stream(playback, on_finish), look_ahead_ms))
        })
        .await
    }

    /// Waits until the streams can take more sound, or another stream.
    pub async fn wait_for_room(&self, is_for_new_stream: bool) {
        while locked(&self.state).queue.streams.is_full(is_for_new_stream) {
            tokio::time::sleep(CHECK_FOR_ROOM).await;
        }
    }

    /// Calls `action` with a stream's playback and the time, unless the stream has finished.
    pub fn with_stream<T>(
        &self,
        id: u64,
        action: impl FnOnce(&mut Playback, f64) -> T,
    ) -> Option<T> {
        let mut state = locked(&self.state);
        let now = state.seconds();
        state.queue.streams.playback(id).map(|playback| action(playback, now))
    }

    fn with_model<T: Send + 'static, Work>(
        &self,
        work: Work,
    ) -> impl Future<Output = Result<T, ApiError>> + use<T, Work>
    where
        Work: FnOnce(Loaded) -> Result<T, ApiError> + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let is_queued =
            self.jobs.try_send(Box::new(|model| drop(sender.send(model.and_then(work))))).is_ok();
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
            "release": self.model.release().map(|_| self.model.name()),
            "revision": revision,
            "file": self.model.control_stack_file.as_ref().map(|path| path.to_string_lossy()),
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
        if live.frames_with_weights.receiver_count() > 0 {
            drop(live.frames_with_weights.send(locked(&live.state).frame_with_weights()));
        }
    }
}

fn watch_loop(
    live: &Weak<LiveFace>,
    mut watch: Option<ModelWatch>,
    mut stack_stamp: Option<FileStamp>,
) {
    let clip_stamps = |live: &LiveFace| {
        let state = locked(&live.state);
        Vec::from_iter(state.character.mixer.stack().clip_files().map(|path| stamp(path.into())))
    };
    let mut clips = live.upgrade().map(|live| clip_stamps(&live)).unwrap_or_default();
    while let Some(live) = live.upgrade().filter(|live| !live.is_retired()) {
        std::thread::sleep(WATCH_EVERY);
        live.retired.store(watch.as_mut().is_some_and(ModelWatch::is_replaced), Ordering::Relaxed);
        // After a failed load, each poll retries, because the fix may be in a file that is not watched.
        let has_error = locked(&live.state).error.is_some();
        if has_error || clips.iter().chain(&stack_stamp).any(|old| stamp(old.0.clone()) != *old) {
            stack_stamp = stack_stamp.map(|old| stamp(old.0));
            let reloaded = live.model.character(&live.asset, &IdleOptions::default());
            locked(&live.state).replace_character(reloaded.map_err(|error| error.to_string()));
            clips = clip_stamps(&live);
        }
    }
}
