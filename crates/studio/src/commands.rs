//! The commands that a client can send to a live face.

use std::collections::BTreeMap;

use alive_animation::character::RawStimulus;
use alive_animation::life::Reaction;
use alive_controls::Transport;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::ApiError;
use crate::state::FaceState;

const DEFAULT_STIMULUS_SECONDS: f64 = 2.0;
const MAX_STIMULI: usize = 64;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Command {
    Write {
        keys: BTreeMap<String, f32>,
    },
    Clip {
        name: String,
        action: Option<ClipAction>,
        seek: Option<f64>,
        #[serde(rename = "loop")]
        loops: Option<bool>,
    },
    Program {
        name: String,
        action: ProgramAction,
    },
    Stimulus {
        name: String,
        kind: Option<String>,
        place: [f32; 3],
        strength: Option<f32>,
        #[serde(default)]
        urgent: bool,
        seconds: Option<f64>,
    },
    React {
        kind: Reaction,
    },
    #[serde(alias = "interrupt")]
    Hush {},
    Reset {},
    Explain {
        key: String,
    },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ClipAction {
    Play,
    Pause,
    Stop,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ProgramAction {
    Start,
    Halt,
}

impl FaceState {
    /// Applies a command. The reply holds the number of the first frame that will show its effect.
    pub fn execute(&mut self, command: Command) -> Result<Value, ApiError> {
        let (mut reply, now) = (json!({"frame": self.frame + 1}), self.seconds());
        let (mixer, idle) = (&mut self.character.mixer, &mut self.character.idle);
        match command {
            Command::Write { keys } => {
                // Every key is checked before any is written.
                let check = |(path, &value): (&String, &f32)| {
                    let key = mixer.stack().key(path, "the command")?;
                    mixer.check_write(key, "the command")?;
                    let message =
                        || format!("the value for `{path}` is too large. Give a smaller one");
                    value
                        .is_finite()
                        .then_some((key, value))
                        .ok_or_else(|| ApiError::bad_request(message()))
                };
                let writes = keys.iter().map(check).collect::<Result<Vec<_>, _>>()?;
                writes.into_iter().for_each(|(key, value)| mixer.feed(key, value));
            }
            Command::Clip { name, action, seek, loops } => {
                let clip = mixer.stack().clip(&name)?;
                let transports = [Transport::Play, Transport::Pause, Transport::Stop];
                let action = action.map(|action| transports[action as usize]);
                let steps = [seek.map(Transport::Seek), action, loops.map(Transport::Loop)];
                steps.into_iter().flatten().try_for_each(|step| mixer.transport(clip, step))?;
            }
            Command::Program { name, action: ProgramAction::Start } => {
                mixer.start(mixer.stack().program(&name)?)?
            }
            Command::Program { name, action: ProgramAction::Halt } => {
                mixer.halt(mixer.stack().program(&name)?)
            }
            Command::Stimulus { name, kind, place, strength, urgent, seconds } => {
                if self.stimuli.len() >= MAX_STIMULI && !self.stimuli.contains_key(&name) {
                    return Err(ApiError::bad_request(format!(
                        "there are {MAX_STIMULI} stimuli already. Use their names again, or let some end"
                    )));
                }
                let stimulus = RawStimulus { name: name.clone(), kind, place, strength, urgent };
                idle.set_stimulus(&stimulus.validate().map_err(ApiError::bad_request)?);
                self.stimuli.insert(name, now + seconds.unwrap_or(DEFAULT_STIMULUS_SECONDS));
            }
            Command::React { kind } => idle.react(kind),
            Command::Hush {} => {
                idle.stop_speaking(now - self.loaded_at);
                let (speech, played) = self.queue.hush(now).unzip();
                (reply["speech"], reply["played"]) = (speech.into(), played.unwrap_or(0.0).into());
            }
            Command::Reset {} => mixer.reset(),
            Command::Explain { key } => {
                let key = mixer.stack().key(&key, "the command")?;
                reply["explanation"] = json!(self.character.explain(key));
            }
        }
        Ok(reply)
    }
}
