//! A character's life at one moment, and between two.

use glam::Vec3;

use crate::life::{AttentionState, Behaviour};

/// Life is worked out at this rate, whatever rate it is shown at.
pub const TICKS_PER_SECOND: f64 = 120.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Frame {
    /// The place in the world that the eyes are on.
    pub gaze: Vec3,
    /// Yaw, pitch and roll, on the body.
    pub head: Vec3,
    pub body: Vec3,
    /// From 0 when open to 1 when shut.
    pub lid: f32,
    /// 0 when empty, and about 1 at the top of a breath.
    pub belly: f32,
    pub chest: f32,
    /// From 0 up to 1. The lungs are full at 0.4, and empty at 0.88.
    pub breath_phase: f32,
    /// From 0 to 1.
    pub exhale: f32,
    /// A rigid body's pulse, from 0 to 1.
    pub light: f32,
    /// From -1 to 1.
    pub tail: f32,
    /// The face's answer to a poke, from 0 to 1.
    pub startle: f32,
    pub attention: AttentionState,
    /// In the order of [`crate::life::Part::ALL`].
    pub owners: [Behaviour; 6],
}

impl Frame {
    /// The phase takes the short way round, and decisions hold until the next frame.
    pub fn towards(&self, next: &Self, share: f32) -> Self {
        let mix = |from: f32, to: f32| from + (to - from) * share;
        let turn = next.breath_phase - self.breath_phase;
        Self {
            gaze: self.gaze.lerp(next.gaze, share),
            head: self.head.lerp(next.head, share),
            body: self.body.lerp(next.body, share),
            lid: mix(self.lid, next.lid),
            belly: mix(self.belly, next.belly),
            chest: mix(self.chest, next.chest),
            breath_phase: (self.breath_phase + (turn - turn.round()) * share).rem_euclid(1.0),
            exhale: mix(self.exhale, next.exhale),
            light: mix(self.light, next.light),
            tail: mix(self.tail, next.tail),
            startle: mix(self.startle, next.startle),
            ..*self
        }
    }
}
