//! Opens a rig's file, and gives any avatar the controls that speech needs.
//!
//! The rest of alive knows only life-size faces that look along +z and have ARKit's controls. So
//! each control that an avatar lacks is solved here, as a mix of its own shapes and bones.

mod adapt;
mod bones;
mod error;
mod eyes;
mod hints;
mod lips;
mod mix;
mod mouth;
mod own;
mod placement;
mod probe;
mod stock;
mod teeth;
mod transfer;

pub use error::AvatarError;
pub use stock::StockRig;
pub use transfer::MouthTransfer;
