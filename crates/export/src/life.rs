//! What life adds to a performance besides its controls.

use alive_rig::{BodyPose, BodyRig};
use glam::{EulerRot, Quat, Vec2, Vec3};

/// Each list has an entry for each frame.
#[derive(Clone, Copy)]
pub struct Life<'a> {
    pub figure: &'a BodyRig,
    pub bearings: &'a [BodyPose],
    /// The left and the right eye in the head, in degrees to the face's own left, and up.
    pub eyes: &'a [[Vec2; 2]],
    /// Its phase, and the strength of its exhale.
    pub breath: &'a [[f32; 2]],
}

impl Life<'_> {
    /// With the body's share: to the face's own left, up, and towards its left shoulder.
    pub fn head_degrees(&self, frame: usize) -> Vec3 {
        let [head, _] = self.figure.places(&self.bearings[frame]);
        let (yaw, down, right) = Quat::from_mat3a(&head.matrix3).to_euler(EulerRot::YXZ);
        Vec3::new(yaw, -down, -right).map(f32::to_degrees)
    }
}
