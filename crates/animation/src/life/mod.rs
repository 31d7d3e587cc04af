//! Idle motion ("life"): attention, gaze, blinks and breathing. It is independent of any rig.
//!
//! Positions are in metres, relative to the midpoint of the eyes at rest, with +x on the face's
//! left, +y up and +z ahead. Angles are in degrees. Positive yaw turns to the face's left, positive
//! pitch looks up, and positive roll tilts towards the left shoulder.

mod attention;
mod blink;
mod breath;
mod frame;
mod gaze;
mod glance;
mod habits;
mod motion;
mod ownership;
mod settings;
mod simulation;
mod talk;
mod trace;

pub use attention::{AttentionState, Stimulus};
pub use frame::Frame;
pub use gaze::{EyeLimits, from_yaw_pitch, to_yaw_pitch};
pub use glance::PARTNER;
pub use habits::{Habits, TrackedClip};
pub use motion::TICKS_PER_SECOND;
pub use ownership::{Behaviour, Part, Reaction};
pub use settings::{Body, Overrides, SETTINGS, Setting, Settings};
pub use simulation::IdleSimulator;
pub use talk::{Conversation, is_speaking};
pub use trace::{Decision, Trace};
