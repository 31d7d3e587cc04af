//! A log of a character's decisions.

use std::sync::Arc;

use serde::Serialize;

use crate::life::{AttentionState, Behaviour, Part};

/// `commitments` is the number of targets tracked so far.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum Decision {
    Attention { state: AttentionState, target: Option<Arc<str>>, commitments: u32 },
    Saccade { degrees: f32, seconds: f32, catches_up: bool },
    Blink { depth: f32, reason: &'static str },
    Inhale { seconds: f32, depth: f32, for_speech: bool },
    Owner { part: Part, behaviour: Behaviour },
}

/// Each decision with its time in seconds, in order.
pub type Trace = Vec<(f64, Decision)>;
