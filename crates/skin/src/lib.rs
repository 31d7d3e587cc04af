//! Bakes a person's skin from frames of video onto their rig.
//!
//! The frames colour what they show well. The rest takes the person's skin tone and hair colour.
//! Colours are in linear light, and lengths on a head are in the millimetres of an average adult's.

mod bake;
mod colour;
mod eyes;
mod fill;
mod head;
mod layout;
mod light;
mod palette;
mod polyline;
mod shot;
mod views;

pub use bake::bake;
pub use head::Subject;
pub use shot::Shot;
