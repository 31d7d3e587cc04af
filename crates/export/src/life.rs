//! The idle motion ("life") of the head, body and eyes. Blinks and the like are in the controls.

use alive_rig::{BodyPose, BodyRig, Tint};
use glam::{EulerRot, Quat, Vec2, Vec3};

/// Each list has an entry for each frame.
#[derive(Clone, Copy)]
pub struct IdleMotion<'a> {
    pub body_rig: &'a BodyRig,
    pub body_poses: &'a [BodyPose],
    /// The yaw and pitch of the left and the right eye, in degrees relative to the head.
    /// Positive yaw is towards the face's left, and positive pitch is up.
    pub eyes: &'a [[Vec2; 2]],
    /// The phase of the breath, and the strength of the exhalation.
    pub breath: &'a [[f32; 2]],
}

pub(crate) fn yaw_pitch_roll_degrees(head: Quat) -> Vec3 {
    let (yaw, down, right) = head.to_euler(EulerRot::YXZ);
    Vec3::new(yaw, -down, -right).map(f32::to_degrees)
}

impl IdleMotion<'_> {
    /// Returns the head's yaw (to the face's left), pitch (up) and roll (towards the left
    /// shoulder), including the body's rotation.
    pub fn head_degrees(&self, frame: usize) -> Vec3 {
        yaw_pitch_roll_degrees(self.head_rotation(frame))
    }

    pub(crate) fn head_rotation(&self, frame: usize) -> Quat {
        let [head, _] = self.body_rig.transforms(&self.body_poses[frame]);
        Quat::from_mat3a(&head.matrix3)
    }

    pub fn has_colour_tints(&self) -> bool {
        self.body_poses
            .iter()
            .flat_map(|pose| &pose.tints)
            .any(|tint| tint.colour != Tint::NONE.colour)
    }

    /// Returns the red, green, blue and glow of every material's tint, frame after frame.
    pub(crate) fn tint_values(&self) -> impl Iterator<Item = f32> {
        let tints = self.body_poses.iter().flat_map(|pose| &pose.tints);
        tints.flat_map(|tint| tint.colour.extend(tint.glow).to_array())
    }
}
