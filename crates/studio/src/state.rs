//! The state of a live face at one frame, and the step to the next.

use std::collections::BTreeMap;

use alive_animation::character::Character;
use alive_animation::life::Part;
use alive_controls::{PlayState, Transport};
use alive_live::arkit_frame;
use alive_retarget::Refitter;
use axum::extract::ws::Utf8Bytes;
use axum::http::StatusCode;
use serde_json::{Map, Value, json};

use crate::error::ApiError;
use crate::speech_queue::{AnimatedSpeech, FRAMES_PER_SECOND, SpeechQueue};

const MAX_QUEUED_SECONDS: f64 = 600.0;

pub(crate) struct FaceState {
    pub character: Character,
    /// Finds the ARKit weights of the character's controls.
    pub refitter: Refitter,
    pub frame: u64,
    /// The time in seconds when the character was last loaded, which is zero on its own clock.
    pub loaded_at: f64,
    pub queue: SpeechQueue,
    /// The end time of each stimulus, by name.
    pub stimuli: BTreeMap<String, f64>,
    pub resting_controls: Vec<f32>,
    /// A counter that rises with each change to the control stack's file.
    pub revision: u64,
    /// The error from the last attempt to load the control stack's file, if it failed.
    pub error: Option<String>,
    pub last_frame: Utf8Bytes,
}

pub(crate) fn too_much_speech() -> ApiError {
    let message = "too much speech is waiting. Send this once some has been spoken";
    ApiError::new(StatusCode::TOO_MANY_REQUESTS, message)
}

impl FaceState {
    pub fn seconds(&self) -> f64 {
        self.frame as f64 / FRAMES_PER_SECOND
    }

    /// Fails if a hush has arrived since the caller read `hush_count`.
    pub fn check_not_hushed(&self, hush_count: u64) -> Result<(), ApiError> {
        (hush_count == self.queue.hush_count).then_some(()).ok_or_else(|| {
            ApiError::new(StatusCode::CONFLICT, "the face was hushed before it spoke this audio")
        })
    }

    pub fn enqueue(&mut self, speech: AnimatedSpeech, hush_count: u64) -> Result<Value, ApiError> {
        let now = self.seconds();
        self.check_not_hushed(hush_count)?;
        if self.queue.end().is_infinite() {
            let message = "a stream is speaking. Send this once it has ended, or hush it first";
            return Err(ApiError::new(StatusCode::CONFLICT, message));
        } else if self.queue.end() - now > MAX_QUEUED_SECONDS {
            return Err(too_much_speech());
        }
        let line = self.queue.add(speech, now);
        for span in line.utterance_times() {
            self.character
                .idle
                .schedule_utterance(span.start - self.loaded_at..span.end - self.loaded_at);
        }
        Ok(
            json!({"speech": line.id, "starts_in": line.time.start - now, "seconds": line.time.end - line.time.start, "phrases": line.speech.utterance_times.len()}),
        )
    }

    /// Swaps in a reloaded character, keeping the written keys, playing clips, running programs
    /// and queued speech that still apply.
    pub fn replace_character(&mut self, reloaded: Result<Character, String>) {
        let error = reloaded.as_ref().err().cloned();
        self.revision += u64::from(error.is_none() || error != self.error);
        self.error = error;
        let Ok(mut character) = reloaded else { return };
        let (old, new) = (&self.character.mixer, &mut character.mixer);
        let stack = old.stack();
        for key in stack.all_keys().filter(|&key| old.written(key) != stack.info(key).default) {
            if let Ok(new_key) = new.stack().key(&stack.info(key).path, "") {
                drop(new.write(new_key, old.written(key)));
            }
        }
        for (name, player) in stack.clip_names().zip(old.players()) {
            if player.state == PlayState::Stopped {
                continue;
            }
            let resume =
                if player.state == PlayState::Playing { Transport::Play } else { Transport::Pause };
            for command in [Transport::Seek(player.seconds), Transport::Loop(player.loops), resume]
            {
                drop(new.stack().clip(name).and_then(|clip| new.transport(clip, command)));
            }
        }
        for (_, name) in stack.program_names().enumerate().filter(|&(i, _)| old.is_running(i)) {
            drop(new.stack().program(name).and_then(|program| new.start(program)));
        }
        self.loaded_at = self.seconds();
        for span in self.queue.lines.iter().flat_map(|line| line.utterance_times()) {
            character
                .idle
                .schedule_utterance(span.start - self.loaded_at..span.end - self.loaded_at);
        }
        self.character = character;
    }

    pub fn step(&mut self, frame: u64) -> Utf8Bytes {
        self.frame = frame;
        let (now, mut speech) = (self.seconds(), self.resting_controls.clone());
        self.stimuli
            .extract_if(.., |_, end| *end <= now)
            .for_each(|(name, _)| self.character.idle.remove_stimulus(&name));
        self.queue.blend_into(now, &mut speech);
        self.character.idle.follow_stream(self.queue.streams.is_speaking());
        self.character
            .step(now - self.loaded_at, &speech)
            .expect("only a scene can fail, and there is none");
        self.last_frame = self.frame_json().to_string().into();
        self.last_frame.clone()
    }

    pub fn frame_with_weights(&mut self) -> Utf8Bytes {
        let mut frame = self.frame_json();
        frame["weights"] = arkit_frame(&self.character, &mut self.refitter).weights_json();
        frame.to_string().into()
    }

    fn frame_json(&self) -> Value {
        fn rounded(values: impl IntoIterator<Item = f32>) -> Value {
            values.into_iter().map(|value| (f64::from(value) * 1e5).round() / 1e5).collect()
        }
        let (character, state) = (&self.character, self.character.state());
        let (mixer, [head, body]) =
            (&character.mixer, character.asset().body_rig.transforms(&state.body_pose));
        let programs =
            mixer.stack().program_names().enumerate().filter(|&(i, _)| mixer.is_running(i));
        json!({
            "type": "frame",
            "frame": self.frame,
            "revision": self.revision,
            "controls": rounded(state.controls.iter().copied()),
            "head": rounded(head.to_cols_array()),
            "body": rounded(body.to_cols_array()),
            "tints": rounded(state.body_pose.tints.iter().flat_map(|tint| tint.colour.extend(tint.glow).to_array())),
            "gaze": rounded(state.idle.gaze.to_array()),
            "attention": state.idle.attention,
            "target": character.idle.target(),
            "owners": Map::from_iter(Part::ALL.map(|part| (part.name().into(), json!(state.idle.owners[part as usize])))),
            "breath": {"phase": state.idle.breath_phase, "exhale": state.idle.exhale},
            "clips": Map::from_iter(mixer.stack().clip_names().zip(mixer.players()).map(|(name, player)| (name.into(), json!(player)))),
            "programs": Vec::from_iter(programs.map(|(_, name)| name)),
            "written": Map::from_iter(mixer.changed_keys().map(|(path, value)| (path.into(), value.into()))),
            "speech": self.queue.progress(self.seconds()),
        })
    }
}
