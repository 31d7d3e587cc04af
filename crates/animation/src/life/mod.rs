//! What a face does besides speaking: attention, gaze, blinks and breath. It knows no rig.
//!
//! Places are in metres from between the eyes at rest, with +x on the face's own left, +y up and
//! +z ahead. Angles are in degrees: yaw to its own left, pitch up, and roll towards its left shoulder.

mod attention;
mod blink;
mod breath;
mod follower;
mod frame;
mod glance;
mod habits;
mod life;
mod motion;
mod ownership;
mod settings;
mod talk;
mod trace;

pub use attention::{AttentionState, Stimulus};
pub use follower::{EyeLimits, angles_of, direction_of};
pub use frame::{Frame, TICKS_PER_SECOND};
pub use habits::{Habits, TrackedClip};
pub use life::{Life, PARTNER};
pub use ownership::{Behaviour, Part, Reaction};
pub use settings::{Body, Overrides, SETTINGS, Setting, Settings};
pub use talk::Conversation;
pub use trace::{Decision, Trace};
