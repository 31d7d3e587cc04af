//! All that a live face is at one frame, and the step to the next.

use std::collections::BTreeMap;

use alive_animation::character::Character;
use alive_animation::life::Part;
use alive_controls::{PlayState, Transport};
use axum::extract::ws::Utf8Bytes;
use axum::http::StatusCode;
use serde_json::{Map, Value, json};

use crate::lines::{Lines, SpeechFeatures};
use crate::{FRAMES_PER_SECOND, Refusal};

const MAX_QUEUED_SECONDS: f64 = 600.0;

pub(crate) struct Running {
    pub character: Character,
    /// The last that was made.
    pub frame: u64,
    /// When the character was cast, from which its own clock counts.
    pub born: f64,
    pub lines: Lines,
    /// When each ends.
    pub stimuli: BTreeMap<String, f64>,
    pub resting: Vec<f32>,
    /// It rises with each change to the face's file.
    pub revision: u64,
    /// Why that file is not in use.
    pub error: Option<String>,
    pub last: Utf8Bytes,
}

pub(crate) fn too_much_speech() -> Refusal {
    Refusal::new(
        StatusCode::TOO_MANY_REQUESTS,
        "too much speech is waiting. Send this once some has been spoken",
    )
}

impl Running {
    pub fn seconds(&self) -> f64 {
        self.frame as f64 / FRAMES_PER_SECOND
    }

    pub fn check_not_hushed(&self, hushes: u64) -> Result<(), Refusal> {
        (hushes == self.lines.hushes).then_some(()).ok_or_else(|| {
            Refusal::new(StatusCode::CONFLICT, "the face was hushed before it spoke this sound")
        })
    }

    pub fn enqueue(&mut self, heard: SpeechFeatures, hushes: u64) -> Result<Value, Refusal> {
        let now = self.seconds();
        self.check_not_hushed(hushes)?;
        if self.lines.end() - now > MAX_QUEUED_SECONDS {
            return Err(too_much_speech());
        }
        let line = self.lines.add(heard, now);
        line.phrases().for_each(|own| {
            self.character.life.will_speak(own.start - self.born..own.end - self.born)
        });
        Ok(
            json!({"speech": line.id, "starts_in": line.time.start - now, "seconds": line.time.end - line.time.start, "phrases": line.heard.phrases.len()}),
        )
    }

    /// Writes, clips, programs and speech carry over to the new character, as far as it allows them.
    pub fn recast(&mut self, cast: Result<Character, String>) {
        self.revision +=
            u64::from(cast.as_ref().err().is_none_or(|error| Some(error) != self.error.as_ref()));
        self.error = cast.as_ref().err().cloned();
        let Ok(mut character) = cast else { return };
        let old = &self.character.device;
        for key in
            old.stack().all_keys().filter(|&key| old.written(key) != old.stack().info(key).default)
        {
            drop(
                character
                    .device
                    .stack()
                    .key(&old.stack().info(key).path, "")
                    .and_then(|new| character.device.write(new, old.written(key))),
            );
        }
        for (name, player) in old
            .stack()
            .clip_names()
            .zip(old.players())
            .filter(|own| own.1.state != PlayState::Stopped)
        {
            let resume =
                if player.state == PlayState::Playing { Transport::Play } else { Transport::Pause };
            for command in [Transport::Seek(player.seconds), Transport::Loop(player.loops), resume]
            {
                drop(
                    character
                        .device
                        .stack()
                        .clip(name)
                        .and_then(|clip| character.device.transport(clip, command)),
                );
            }
        }
        for (_, name) in old.stack().program_names().enumerate().filter(|own| old.is_running(own.0))
        {
            drop(
                character
                    .device
                    .stack()
                    .program(name)
                    .and_then(|program| character.device.start(program)),
            );
        }
        self.born = self.seconds();
        self.lines
            .all
            .iter()
            .flat_map(|line| line.phrases())
            .for_each(|own| character.life.will_speak(own.start - self.born..own.end - self.born));
        self.character = character;
    }

    pub fn step(&mut self, frame: u64) -> Utf8Bytes {
        self.frame = frame;
        let (now, mut speech) = (self.seconds(), self.resting.clone());
        self.stimuli
            .extract_if(.., |_, ends| *ends <= now)
            .for_each(|(name, _)| self.character.life.withdraw(&name));
        self.lines.speak(now, &mut speech);
        self.character
            .step(now - self.born, &speech)
            .expect("only a scene can fail, and there is none");
        self.last = self.describe().to_string().into();
        self.last.clone()
    }

    fn describe(&self) -> Value {
        fn rounded(all: impl IntoIterator<Item = f32>) -> Value {
            all.into_iter().map(|own| (f64::from(own) * 1e5).round() / 1e5).collect()
        }
        let (character, moment) = (&self.character, self.character.moment());
        let (device, [head, body]) =
            (&character.device, character.puppet().figure.places(&moment.bearing));
        let running =
            device.stack().program_names().enumerate().filter(|own| device.is_running(own.0));
        json!({
            "type": "frame",
            "frame": self.frame,
            "revision": self.revision,
            "controls": rounded(moment.controls.iter().copied()),
            "head": rounded(head.to_cols_array()),
            "body": rounded(body.to_cols_array()),
            "tints": rounded(moment.bearing.tints.iter().flat_map(|tint| tint.colour.extend(tint.glow).to_array())),
            "gaze": rounded(moment.life.gaze.to_array()),
            "attention": moment.life.attention,
            "target": character.life.target(),
            "owners": Map::from_iter(Part::ALL.map(|part| (part.name().into(), json!(moment.life.owners[part as usize])))),
            "breath": {"phase": moment.life.breath_phase, "exhale": moment.life.exhale},
            "clips": Map::from_iter(device.stack().clip_names().zip(device.players()).map(|(name, player)| (name.into(), json!(player)))),
            "programs": Vec::from_iter(running.map(|own| own.1)),
            "speech": self.lines.progress(self.seconds()),
        })
    }
}
