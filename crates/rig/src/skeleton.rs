//! The joint hierarchy: changes of the joints to their places in the world, and the gradient back.

use glam::{Affine3A, Mat3A, Quat, Vec3, Vec3A};

use crate::{JOINT_CHANNELS, Joint};

/// One joint's change from rest, with the pieces that its gradient needs.
struct Local {
    /// The resting rotation, then that with z added, with y added, and with x added.
    turns: [Mat3A; 4],
    transform: Affine3A,
}

impl Local {
    fn new(joint: &Joint, change: &[f32]) -> Self {
        let rest = Mat3A::from_quat(joint.rotation);
        let after_z = rest * Mat3A::from_rotation_z(change[5]);
        let after_y = after_z * Mat3A::from_rotation_y(change[4]);
        let after_x = after_y * Mat3A::from_rotation_x(change[3]);
        let scale = Mat3A::from_diagonal(Vec3::from_slice(&change[6..]) + 1.0);
        let translation = Vec3A::from(joint.translation) + Vec3A::from_slice(change);
        let transform = Affine3A { matrix3: after_x * scale, translation };
        Self { turns: [rest, after_z, after_y, after_x], transform }
    }
}

impl Joint {
    /// Its translation, rotation and scale after a change of [`JOINT_CHANNELS`] values.
    pub fn changed(&self, change: &[f32]) -> (Vec3, Quat, Vec3) {
        let turn = Quat::from_euler(glam::EulerRot::ZYX, change[5], change[4], change[3]);
        let [shift, _, scale] = [0, 3, 6].map(|first| Vec3::from_slice(&change[first..]));
        (self.translation + shift, (self.rotation * turn).normalize(), scale + 1.0)
    }
}

pub(crate) fn at_rest(joints: &[Joint]) -> Vec<Affine3A> {
    let mut world = Vec::new();
    place(joints, &vec![0.0; JOINT_CHANNELS * joints.len()], &mut world);
    world
}

pub(crate) fn place(joints: &[Joint], changes: &[f32], world: &mut Vec<Affine3A>) {
    world.clear();
    for (joint, change) in joints.iter().zip(changes.chunks_exact(JOINT_CHANNELS)) {
        let local = Local::new(joint, change).transform;
        world.push(joint.parent.map_or(local, |parent| world[parent as usize] * local));
    }
}

/// Takes the gradient by each entry of the `world` transforms, which it uses up, to the `changes`.
pub(crate) fn backward(
    joints: &[Joint],
    changes: &[f32],
    world: &[Affine3A],
    by_world: &mut [Affine3A],
    by_changes: &mut [f32],
) {
    for (number, joint) in joints.iter().enumerate().rev() {
        let channels = JOINT_CHANNELS * number..JOINT_CHANNELS * (number + 1);
        let local = Local::new(joint, &changes[channels.clone()]);
        let mut by_local = by_world[number];
        if let Some(parent) = joint.parent.map(|parent| parent as usize) {
            let by_parent = by_left_factor(&by_local, &local.transform);
            by_world[parent].matrix3 += by_parent.matrix3;
            by_world[parent].translation += by_parent.translation;
            let back = world[parent].matrix3.transpose();
            by_local.matrix3 = back * by_local.matrix3;
            by_local.translation = back * by_local.translation;
        }
        // Turning about an axis moves each column c by axis × c, so the gradient is axis · torque.
        let (matrix, by_matrix) = (local.transform.matrix3, by_local.matrix3);
        let torque: Vec3A = (0..3).map(|c| matrix.col(c).cross(by_matrix.col(c))).sum();
        let [rest, after_z, after_y, after_x] = local.turns;
        let axes = [after_y.x_axis, after_z.y_axis, rest.z_axis];
        let out = &mut by_changes[channels];
        for axis in 0..3 {
            out[axis] = by_local.translation[axis];
            out[3 + axis] = axes[axis].dot(torque);
            out[6 + axis] = after_x.col(axis).dot(by_matrix.col(axis));
        }
    }
}

/// Given the gradient by the product `left * right`, the gradient by `left`.
pub(crate) fn by_left_factor(by_product: &Affine3A, right: &Affine3A) -> Affine3A {
    Affine3A {
        matrix3: by_product.matrix3 * right.matrix3.transpose()
            + outer(by_product.translation, right.translation),
        translation: by_product.translation,
    }
}

pub(crate) fn outer(column: Vec3A, row: Vec3A) -> Mat3A {
    Mat3A::from_cols(column * row.x, column * row.y, column * row.z)
}
