//! The thread that runs inference on each upload in turn, and starts streams. It keeps the speech model loaded.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::thread::Scope;

use alive_live::{LipStream, Playback, StreamSettings, look_ahead_ms};
use alive_release::{Inference, LoadedModel, SpeechAnimation};

use crate::error::ApiError;
use crate::speech_queue::{AnimatedSpeech, frame_rate};

const MAX_QUEUED_JOBS: usize = 16;
const MAX_SECONDS: f64 = 300.0;

pub(crate) type Job = Box<dyn FnOnce(Result<Loaded, ApiError>) + Send>;

/// The speech model, and the scope in which its streams' threads run.
pub(crate) struct Loaded<'scope, 'model> {
    inference: &'model Inference<'model>,
    scope: &'scope Scope<'scope, 'model>,
}

/// Starts the thread, which ends when the sender is dropped.
pub(crate) fn start(model: Arc<LoadedModel>) -> SyncSender<Job> {
    let (sender, jobs) = sync_channel::<Job>(MAX_QUEUED_JOBS);
    std::thread::spawn(move || {
        let inference = OnceLock::new();
        // A driver that failed to load is tried again for each job.
        let load = || match inference.get() {
            Some(inference) => Ok(inference),
            None => model.inference(None, &|_| ()).map(|loaded| inference.get_or_init(|| loaded)),
        };
        drop(load());
        std::thread::scope(|scope| {
            for job in jobs {
                job(load().map(|inference| Loaded { inference, scope }).map_err(ApiError::from));
            }
        });
    });
    sender
}

impl Loaded<'_, '_> {
    /// Returns the stream's playback, and its look-ahead in milliseconds.
    pub fn start_stream(&self, settings: StreamSettings) -> Result<(Playback, usize), ApiError> {
        let (playback, worker) = Playback::new(LipStream::new(self.inference, settings)?);
        self.scope.spawn(|| worker.run());
        Ok((playback, look_ahead_ms(self.inference, settings.look_ahead)?))
    }

    pub fn lip_sync(&self, audio: &[u8]) -> Result<AnimatedSpeech, ApiError> {
        let folder = tempfile::tempdir().map_err(ApiError::internal)?;
        let [upload, wav] = ["sound", "copy.wav"].map(|name| folder.path().join(name));
        std::fs::write(&upload, audio).map_err(ApiError::internal)?;
        let reject = |cause: String| {
            ApiError::bad_request(cause.replace(&*upload.to_string_lossy(), "the upload"))
        };
        // The length is checked first, because a small compressed file can hold hours of audio.
        let seconds = alive_media::stream_audio(&upload, &mut |_| ());
        if seconds.map_err(|cause| reject(cause.to_string()))? > MAX_SECONDS {
            return Err(ApiError::bad_request(format!(
                "the audio is over {MAX_SECONDS} s. Send it in parts"
            )));
        }
        let SpeechAnimation { controls, utterance_times, .. } = self
            .inference
            .lip_sync(&upload, frame_rate())
            .map_err(|cause| reject(cause.to_string()))?;
        alive_media::copy_as_wav(&upload, &wav).map_err(ApiError::internal)?;
        let wav = std::fs::read(wav).map_err(ApiError::internal)?.into();
        Ok(AnimatedSpeech { controls, utterance_times, wav })
    }
}
