//! Forward kinematics, from joint changes to world transforms, and its gradient.

use glam::{Affine3A, Mat3A, Quat, Vec3, Vec3A};

use crate::{JOINT_CHANNELS, Joint};

/// A joint's local transform, with the intermediate values that its gradient needs.
struct LocalTransform {
    /// The rest rotation, and the rotation after each of the z, y and x angles.
    rotations: [Mat3A; 4],
    transform: Affine3A,
}

impl LocalTransform {
    fn new(joint: &Joint, change: &[f32]) -> Self {
        let rest = Mat3A::from_quat(joint.rotation);
        let after_z = rest * Mat3A::from_rotation_z(change[5]);
        let after_y = after_z * Mat3A::from_rotation_y(change[4]);
        let after_x = after_y * Mat3A::from_rotation_x(change[3]);
        let scale = Mat3A::from_diagonal(Vec3::from_slice(&change[6..]) + 1.0);
        let translation = Vec3A::from(joint.translation) + Vec3A::from_slice(change);
        let transform = Affine3A { matrix3: after_x * scale, translation };
        Self { rotations: [rest, after_z, after_y, after_x], transform }
    }
}

impl Joint {
    /// The local translation, rotation and scale after adding `change`, which has nine channels.
    pub fn local_transform(&self, change: &[f32]) -> (Vec3, Quat, Vec3) {
        let rotation = Quat::from_euler(glam::EulerRot::ZYX, change[5], change[4], change[3]);
        let [shift, _, scale] = [0, 3, 6].map(|first| Vec3::from_slice(&change[first..]));
        (self.translation + shift, (self.rotation * rotation).normalize(), scale + 1.0)
    }
}

pub(crate) fn rest_world(joints: &[Joint]) -> Vec<Affine3A> {
    let mut world = Vec::new();
    forward(joints, &vec![0.0; JOINT_CHANNELS * joints.len()], &mut world);
    world
}

pub(crate) fn forward(joints: &[Joint], changes: &[f32], world: &mut Vec<Affine3A>) {
    world.clear();
    for (joint, change) in joints.iter().zip(changes.chunks_exact(JOINT_CHANNELS)) {
        let local = LocalTransform::new(joint, change).transform;
        world.push(joint.parent.map_or(local, |parent| world[parent as usize] * local));
    }
}

/// Backpropagates from the `world` transforms to the `changes`. It overwrites `grad_world`.
pub(crate) fn backward(
    joints: &[Joint],
    changes: &[f32],
    world: &[Affine3A],
    grad_world: &mut [Affine3A],
    grad_changes: &mut [f32],
) {
    for (index, joint) in joints.iter().enumerate().rev() {
        let channels = JOINT_CHANNELS * index..JOINT_CHANNELS * (index + 1);
        let local = LocalTransform::new(joint, &changes[channels.clone()]);
        let mut grad_local = grad_world[index];
        if let Some(parent) = joint.parent.map(|parent| parent as usize) {
            let grad_parent = grad_left_factor(&grad_local, &local.transform);
            grad_world[parent].matrix3 += grad_parent.matrix3;
            grad_world[parent].translation += grad_parent.translation;
            let to_parent = world[parent].matrix3.transpose();
            grad_local.matrix3 = to_parent * grad_local.matrix3;
            grad_local.translation = to_parent * grad_local.translation;
        }
        // Turning about an axis moves each column c by axis × c, so the gradient is axis · torque.
        let (matrix, grad_matrix) = (local.transform.matrix3, grad_local.matrix3);
        let torque: Vec3A = (0..3).map(|c| matrix.col(c).cross(grad_matrix.col(c))).sum();
        let [rest, after_z, after_y, after_x] = local.rotations;
        let axes = [after_y.x_axis, after_z.y_axis, rest.z_axis];
        let out = &mut grad_changes[channels];
        for axis in 0..3 {
            out[axis] = grad_local.translation[axis];
            out[3 + axis] = axes[axis].dot(torque);
            out[6 + axis] = after_x.col(axis).dot(grad_matrix.col(axis));
        }
    }
}

/// Backpropagates from the product `left * right` to `left`.
pub(crate) fn grad_left_factor(grad_product: &Affine3A, right: &Affine3A) -> Affine3A {
    Affine3A {
        matrix3: grad_product.matrix3 * right.matrix3.transpose()
            + outer(grad_product.translation, right.translation),
        translation: grad_product.translation,
    }
}

pub(crate) fn outer(column: Vec3A, row: Vec3A) -> Mat3A {
    Mat3A::from_cols(column * row.x, column * row.y, column * row.z)
}
