//! One frame of a live face, in the terms that other programs take.

use alive_rig::arkit;
use glam::{Quat, Vec2};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct ArkitFrame {
    /// A value for each of [`arkit::NAMES`].
    pub weights: Vec<f32>,
    /// The head's rotation, including the body's. x is the face's left, y is up, and z is forward.
    pub head: Quat,
    /// The angles of the left and the right eye, as in [`crate::IdleMotion::eyes`].
    pub eyes: [Vec2; 2],
}

impl ArkitFrame {
    pub(crate) fn weight(&self, name: &str) -> f32 {
        self.weights[arkit::NAMES.iter().position(|&other| other == name).expect("an ARKit name")]
    }

    pub fn weights_json(&self) -> Value {
        let rounded = self.weights.iter().map(|&weight| (f64::from(weight) * 1e5).round() / 1e5);
        arkit::NAMES.into_iter().zip(rounded).collect()
    }
}

pub(crate) fn capitalised(name: &str) -> String {
    name[..1].to_uppercase() + &name[1..]
}
