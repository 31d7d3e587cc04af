//! A face that lives in real time: a thread steps it, and another watches its files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant, SystemTime};

use alive_animation::character::CharacterAsset;
use alive_export::web::Pack;
use alive_recipe::{Creator, LifeOptions, LoadedModel};
use axum::body::Bytes;
use axum::extract::ws::Utf8Bytes;
use serde_json::{Value, json};
use tokio::sync::{broadcast, oneshot};

use crate::Refusal;
use crate::commands::Command;
use crate::lines::Lines;
use crate::running::{Running, too_much_speech};
use crate::speaker::{self, Hear, Job};

pub const FRAMES_PER_SECOND: f64 = 60.0;
/// A client that is further behind skips frames.
const FRAMES_KEPT: usize = 8;
const WATCH_EVERY: Duration = Duration::from_millis(250);

pub(crate) struct Live {
    creator: Creator,
    /// The one that was current when it was loaded.
    release: Option<String>,
    trained: Option<Stamp>,
    performer: Arc<LoadedModel>,
    puppet: Arc<CharacterAsset>,
    running: Mutex<Running>,
    frames: broadcast::Sender<Utf8Bytes>,
    speaker: SyncSender<Job>,
    retired: AtomicBool,
}

/// What a panic leaves behind here is still whole.
pub(crate) fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Live {
    pub fn start(creator: Creator) -> Result<Arc<Self>, Refusal> {
        let (release, performer) =
            (creator.current_release(), Arc::new(LoadedModel::of(&creator)?));
        let puppet = performer.puppet()?;
        let seen = stamp(performer.stack_file());
        let mut running = Running {
            character: performer.cast(&puppet, &LifeOptions::default())?,
            frame: 0,
            born: 0.0,
            lines: Lines::default(),
            stimuli: BTreeMap::new(),
            resting: performer.resting_controls(),
            revision: 0,
            error: None,
            last: Utf8Bytes::default(),
        };
        running.step(0);
        let live = Arc::new(Self {
            speaker: speaker::start(performer.clone()),
            running: running.into(),
            frames: broadcast::channel(FRAMES_KEPT).0,
            retired: false.into(),
            trained: trained(&creator, &release),
            creator,
            release,
            performer,
            puppet,
        });
        let [stepped, watched] = [(); 2].map(|()| Arc::downgrade(&live));
        std::thread::spawn(move || keep_stepping(&stepped));
        std::thread::spawn(move || keep_watching(&watched, seen));
        Ok(live)
    }

    /// Whether another release, or a new unreleased winner, has taken its place.
    pub fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Relaxed)
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Utf8Bytes> {
        self.frames.subscribe()
    }

    pub fn last_frame(&self) -> Bytes {
        locked(&self.running).last.clone().into()
    }

    pub fn obey(&self, command: Command) -> Result<Value, Refusal> {
        locked(&self.running).obey(command)
    }

    pub fn sound_of(&self, id: u64) -> Option<Bytes> {
        locked(&self.running)
            .lines
            .all
            .iter()
            .find(|line| line.id == id)
            .map(|line| line.heard.wav.clone())
    }

    /// The sound takes its place in the queue at once, before this is awaited.
    pub fn say(
        self: &Arc<Self>,
        sound: Bytes,
    ) -> impl Future<Output = Result<Value, Refusal>> + use<> {
        let ((sender, answer), live, hushes) =
            (oneshot::channel(), self.clone(), locked(&self.running).lines.hushes);
        let job = move |hear: &Hear| {
            let is_wanted = locked(&live.running).check_not_hushed(hushes);
            let heard = is_wanted.and_then(|()| hear(&sound));
            drop(sender.send(heard.and_then(|own| locked(&live.running).enqueue(own, hushes))));
        };
        let is_queued = self.speaker.try_send(Box::new(job)).is_ok();
        async move {
            if is_queued { answer.await.map_err(Refusal::fault)? } else { Err(too_much_speech()) }
        }
    }

    pub fn mesh(&self) -> Vec<u8> {
        let pack = Pack::default();
        let face = pack.face(&self.puppet.face, Some(&self.puppet.figure), self.puppet.mouth);
        pack.finish(&face)
    }

    pub fn facts(&self) -> Value {
        let running = locked(&self.running);
        let (device, revision, error, missing) = (
            running.character.device.clone(),
            running.revision,
            running.error.clone(),
            running.character.missing.clone(),
        );
        drop(running);
        let keys = device.stack().all_keys().map(|key| {
            let mut entry = json!(device.stack().info(key));
            entry["written"] = device.written(key).into();
            entry
        });
        json!({
            "release": self.release,
            "revision": revision,
            "file": self.performer.stack_file().to_string_lossy(),
            "error": error,
            "controls": Vec::from_iter(self.puppet.face.rig().controls().iter().map(|own| &own.name)),
            "materials": self.puppet.figure.materials,
            "keys": Value::from_iter(keys),
            "clips": Vec::from_iter(device.stack().clip_names()),
            "programs": Vec::from_iter(device.stack().program_names()),
            "missing": missing,
        })
    }
}

fn keep_stepping(live: &Weak<Live>) {
    let (started, mut frame) = (Instant::now(), 0);
    while let Some(live) = live.upgrade() {
        // Late frames are made up for at once, unless they are many.
        frame = (frame + 1).max(
            ((started.elapsed().as_secs_f64() * FRAMES_PER_SECOND) as u64)
                .saturating_sub(FRAMES_KEPT as u64 / 2),
        );
        std::thread::sleep(
            Duration::from_secs_f64(frame as f64 / FRAMES_PER_SECOND)
                .saturating_sub(started.elapsed()),
        );
        let text = locked(&live.running).step(frame);
        drop(live.frames.send(text));
    }
}

type Stamp = (PathBuf, Option<(SystemTime, u64)>);

fn stamp(path: PathBuf) -> Stamp {
    let facts = path.metadata().ok().and_then(|own| Some((own.modified().ok()?, own.len())));
    (path, facts)
}

/// Only for a face that is unreleased, which a build may replace.
fn trained(creator: &Creator, release: &Option<String>) -> Option<Stamp> {
    release.is_none().then(|| stamp(creator.cache().join("train")))
}

fn keep_watching(live: &Weak<Live>, stack_file: Stamp) {
    let of_clips = |live: &Live| {
        Vec::from_iter(
            locked(&live.running)
                .character
                .device
                .stack()
                .clip_files()
                .map(|path| stamp(path.into())),
        )
    };
    let (mut stack_file, mut clips) =
        (stack_file, live.upgrade().map(|live| of_clips(&live)).unwrap_or_default());
    while let Some(live) = live.upgrade().filter(|live| !live.is_retired()) {
        std::thread::sleep(WATCH_EVERY);
        live.retired.store(
            live.creator.current_release() != live.release
                || trained(&live.creator, &live.release) != live.trained,
            Ordering::Relaxed,
        );
        // After an error it tries again and again, as what was wrong may be in a file that it does not know.
        let is_wrong = locked(&live.running).error.is_some();
        if is_wrong || clips.iter().chain([&stack_file]).any(|seen| stamp(seen.0.clone()) != *seen)
        {
            stack_file = stamp(stack_file.0);
            let cast = live.performer.cast(&live.puppet, &LifeOptions::default());
            locked(&live.running).recast(cast.map_err(|error| error.to_string()));
            clips = of_clips(&live);
        }
    }
}
