//! Lip-syncs speech that is still arriving, and sends the face to other programs.
//!
//! A [`LipStream`] turns samples into controls. A [`Playback`] plays one against a clock. A
//! [`Performer`] adds idle motion and gives ARKit weights, which a [`Sender`] sends.

mod error;
mod lips;
mod look_ahead;
mod performer;
mod playback;
mod sender;
mod target;
mod worker;

pub use error::{LiveError, Result};
pub use lips::{LipFrame, LipStream, StreamSettings};
pub use look_ahead::{LookAhead, look_ahead_ms};
pub use performer::{Performer, arkit_frame};
pub use playback::Playback;
pub use sender::Sender;
pub use target::Target;
pub use worker::{Worker, on_one_core};
