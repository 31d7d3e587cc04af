//! One frame of idle motion, and the interpolation between two.

use glam::Vec3;

use crate::life::{AttentionState, Behaviour};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Frame {
    /// The position in the world that the eyes look at.
    pub gaze: Vec3,
    /// The head's yaw, pitch and roll, relative to the body.
    pub head: Vec3,
    pub body: Vec3,
    /// The lids' closure, from 0 when open to 1 when shut.
    pub lid: f32,
    /// The belly's expansion: 0 when empty, and about 1 at the top of a breath.
    pub belly: f32,
    pub chest: f32,
    /// The phase of the breath, from 0 up to 1. The lungs are full at 0.4, and empty at 0.88.
    pub breath_phase: f32,
    /// The strength of the exhale, from 0 to 1.
    pub exhale: f32,
    /// The brightness of the pulsing light that replaces breathing on a rigid body, from 0 to 1.
    pub light: f32,
    /// The tail's swing, from -1 to 1.
    pub tail: f32,
    /// The face's response to a poke, from 0 to 1.
    pub startle: f32,
    pub attention: AttentionState,
    /// The behaviour that controls each part, in the order of [`crate::life::Part::ALL`].
    pub owners: [Behaviour; 6],
}

impl Frame {
    /// Interpolates the breath phase cyclically. `attention` and `owners` are copied from `self`.
    pub fn lerp(&self, next: &Self, fraction: f32) -> Self {
        let mix = |from: f32, to: f32| from + (to - from) * fraction;
        let step = next.breath_phase - self.breath_phase;
        Self {
            gaze: self.gaze.lerp(next.gaze, fraction),
            head: self.head.lerp(next.head, fraction),
            body: self.body.lerp(next.body, fraction),
            lid: mix(self.lid, next.lid),
            belly: mix(self.belly, next.belly),
            chest: mix(self.chest, next.chest),
            breath_phase: (self.breath_phase + (step - step.round()) * fraction).rem_euclid(1.0),
            exhale: mix(self.exhale, next.exhale),
            light: mix(self.light, next.light),
            tail: mix(self.tail, next.tail),
            startle: mix(self.startle, next.startle),
            ..*self
        }
    }
}
