//! The thread that listens to each sound that is sent, in order, with its driver kept loaded.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use alive_recipe::{Inference, LoadedModel, SpeechAnimation};
use axum::http::StatusCode;

use crate::lines::SpeechFeatures;
use crate::{FRAMES_PER_SECOND, Refusal};

const MAX_WAITING: usize = 16;
const MAX_SECONDS: f64 = 300.0;

/// It is given the means to hear a sound, when its turn comes.
pub(crate) type Job = Box<dyn FnOnce(&Hear) + Send>;
pub(crate) type Hear<'a> = dyn Fn(&[u8]) -> Result<SpeechFeatures, Refusal> + 'a;

/// The thread ends when the sender is dropped.
pub(crate) fn start(performer: Arc<LoadedModel>) -> SyncSender<Job> {
    let (sender, jobs) = sync_channel::<Job>(MAX_WAITING);
    std::thread::spawn(move || {
        let mut voice = performer.voice(None, &|_| ());
        for job in jobs {
            voice = voice.or_else(|_| performer.voice(None, &|_| ()));
            job(&|sound| {
                hear(
                    voice.as_ref().map_err(|error| Refusal::new(StatusCode::CONFLICT, error))?,
                    sound,
                )
            });
        }
    });
    sender
}

fn hear(voice: &Inference, sound: &[u8]) -> Result<SpeechFeatures, Refusal> {
    let folder = tempfile::tempdir().map_err(Refusal::fault)?;
    let [sent, wav] = ["sound", "copy.wav"].map(|name| folder.path().join(name));
    std::fs::write(&sent, sound).map_err(Refusal::fault)?;
    let refused =
        |cause: String| Refusal::wrong(cause.replace(&*sent.to_string_lossy(), "the upload"));
    if alive_media::stream_sound(&sent, &mut |_| ()).map_err(|cause| refused(cause.to_string()))?
        > MAX_SECONDS
    {
        return Err(Refusal::wrong(format!(
            "the sound lasts over {MAX_SECONDS} s. Send it in parts"
        )));
    }
    let rate = FRAMES_PER_SECOND.try_into().expect("it is a frame rate");
    let SpeechAnimation { controls, phrases, .. } =
        voice.say(&sent, rate).map_err(|cause| refused(cause.to_string()))?;
    alive_media::copy_as_wav(&sent, &wav).map_err(Refusal::fault)?;
    Ok(SpeechFeatures {
        controls,
        phrases,
        wav: std::fs::read(wav).map_err(Refusal::fault)?.into(),
    })
}
