//! Fits the blend that sets the lips' gap and the mouth's width after the network has run.
//!
//! Wherever there is a pair of values, the first is for the gap and the second for the width.

mod blend;
mod linear;
mod slopes;
#[cfg(test)]
mod tests;

pub use blend::{fit_base_mouth, fit_creator_mouth};
pub use linear::{LinearMouth, MouthRegression};
