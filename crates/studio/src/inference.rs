//! The thread that runs inference on each upload in turn, keeping the speech model loaded.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use alive_release::{Inference, LoadedModel, SpeechAnimation};
use axum::http::StatusCode;

use crate::error::ApiError;
use crate::speech_queue::{AnimatedSpeech, FRAMES_PER_SECOND};

const MAX_QUEUED_JOBS: usize = 16;
const MAX_SECONDS: f64 = 300.0;

/// A queued task. The thread calls it with a function that lip-syncs an audio file's bytes.
pub(crate) type Job = Box<dyn FnOnce(&LipSync) + Send>;
pub(crate) type LipSync<'a> = dyn Fn(&[u8]) -> Result<AnimatedSpeech, ApiError> + 'a;

/// Starts the thread, which ends when the sender is dropped.
pub(crate) fn start(model: Arc<LoadedModel>) -> SyncSender<Job> {
    let (sender, jobs) = sync_channel::<Job>(MAX_QUEUED_JOBS);
    std::thread::spawn(move || {
        let load = || model.inference(None, &|_| ());
        let mut inference = load();
        for job in jobs {
            // A driver that failed to load is tried again for each job.
            inference = inference.or_else(|_| load());
            job(&|audio| match &inference {
                Ok(inference) => lip_sync(inference, audio),
                Err(error) => Err(ApiError::new(StatusCode::CONFLICT, error)),
            });
        }
    });
    sender
}

fn lip_sync(inference: &Inference, audio: &[u8]) -> Result<AnimatedSpeech, ApiError> {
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
    let rate = FRAMES_PER_SECOND.try_into().expect("the constant is a valid frame rate");
    let SpeechAnimation { controls, utterance_times, .. } =
        inference.lip_sync(&upload, rate).map_err(|cause| reject(cause.to_string()))?;
    alive_media::copy_as_wav(&upload, &wav).map_err(ApiError::internal)?;
    let wav = std::fs::read(wav).map_err(ApiError::internal)?.into();
    Ok(AnimatedSpeech { controls, utterance_times, wav })
}
