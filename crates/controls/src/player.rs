//! The playback state of a clip.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Play,
    Pause,
    Stop,
    /// Seeks to a time in seconds. A stopped clip becomes paused there.
    Seek(f64),
    Loop(bool),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PlayState {
    /// A stopped clip writes nothing.
    #[default]
    Stopped,
    Playing,
    Paused,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Player {
    pub state: PlayState,
    pub seconds: f64,
    pub duration: f64,
    #[serde(rename = "loop")]
    pub loops: bool,
}

impl Player {
    pub(crate) fn apply(&mut self, command: Transport) {
        let is_stopped = self.state == PlayState::Stopped;
        match command {
            Transport::Play => self.state = PlayState::Playing,
            Transport::Pause if is_stopped => {}
            Transport::Pause => self.state = PlayState::Paused,
            Transport::Stop => (self.state, self.seconds) = (PlayState::Stopped, 0.0),
            Transport::Seek(seconds) => {
                self.seconds = seconds.max(0.0).min(self.duration);
                self.state = if is_stopped { PlayState::Paused } else { self.state };
            }
            Transport::Loop(loops) => self.loops = loops,
        }
    }

    pub(crate) fn advance(&mut self, seconds: f64) {
        if self.state != PlayState::Playing {
            return;
        }
        self.seconds += seconds;
        if self.loops {
            self.seconds %= self.duration.max(f64::MIN_POSITIVE);
        } else if self.seconds > self.duration + 1e-9 {
            self.apply(Transport::Stop);
        }
    }
}
