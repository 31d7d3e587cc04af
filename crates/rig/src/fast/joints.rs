//! The joint hierarchy, as in [`crate::skeleton`], for all lanes at once.

use fearless_simd::Simd;
use glam::Affine3A;

use super::lanes::{Lanes, Vec3Lanes, Wide3, sin_cos};
use crate::FlatJoint;

/// An affine transform for each frame, stored as three axes and a translation.
pub(super) type AffineLanes = [Vec3Lanes; 4];

#[derive(Clone, Copy)]
struct Affine<S: Simd>([Wide3<S>; 4]);

impl<S: Simd> Affine<S> {
    #[inline(always)]
    fn splat(simd: S, value: &Affine3A) -> Self {
        let mut columns = [Wide3::splat(simd, value.translation); 4];
        for axis in 0..3 {
            columns[axis] = Wide3::splat(simd, value.matrix3.col(axis));
        }
        Self(columns)
    }

    #[inline(always)]
    fn load(simd: S, [x, y, z, offset]: &AffineLanes) -> Self {
        let load = Wide3::load;
        Self([load(simd, x), load(simd, y), load(simd, z), load(simd, offset)])
    }

    #[inline(always)]
    fn store(self, to: &mut AffineLanes) {
        for column in 0..4 {
            self.0[column].store(&mut to[column]);
        }
    }

    #[inline(always)]
    fn compose(self, right: Self) -> Self {
        let mut product = right;
        for column in 0..4 {
            let [x, y, z] = right.0[column].0;
            product.0[column] = self.0[2].mul_add(z, self.0[1].mul_add(y, self.0[0] * x));
        }
        product.0[3] = product.0[3] + self.0[3];
        product
    }

    /// Backpropagates `self`, the gradient of `left × right`, to `left`.
    #[inline(always)]
    fn grad_left_factor(self, right: Self) -> Self {
        let mut grad = self;
        for axis in 0..3 {
            grad.0[axis] = self.0[0] * right.0[0].0[axis];
            for column in 1..4 {
                grad.0[axis] = self.0[column].mul_add(right.0[column].0[axis], grad.0[axis]);
            }
        }
        grad
    }

    /// Backpropagates `self`, the gradient of `left × right`, to `right`.
    #[inline(always)]
    fn grad_right_factor(self, left: Self) -> Self {
        let mut grad = self;
        for column in 0..4 {
            for axis in 0..3 {
                grad.0[column].0[axis] = left.0[axis].dot(self.0[column]);
            }
        }
        grad
    }
}

/// One joint's local transform, with the intermediate values that its gradient needs.
struct LocalTransform<S: Simd> {
    transform: Affine<S>,
    unscaled: [Wide3<S>; 3],
    /// The axes of the three Euler rotations.
    axes: [Wide3<S>; 3],
}

impl<S: Simd> LocalTransform<S> {
    #[inline(always)]
    fn new(simd: S, joint: &FlatJoint, outputs: &[Lanes]) -> Self {
        let mut change = [outputs[0].get(simd); 9];
        for channel in 0..9 {
            change[channel] = outputs[joint.rows[channel] as usize].get(simd);
        }
        let mut basis = [Wide3::splat(simd, joint.rotation.x_axis); 3];
        for axis in 1..3 {
            basis[axis] = Wide3::splat(simd, joint.rotation.col(axis));
        }
        let mut axes = basis;
        for (axis, a, b) in [(2, 0, 1), (1, 2, 0), (0, 1, 2)] {
            let (sin, cos) = sin_cos(change[3 + axis]);
            axes[axis] = basis[axis];
            (basis[a], basis[b]) =
                (basis[b].mul_add(sin, basis[a] * cos), basis[a].mul_add(-sin, basis[b] * cos));
        }
        let offset = Wide3([change[0], change[1], change[2]]);
        let mut transform = Affine([Wide3::splat(simd, joint.translation) + offset; 4]);
        for axis in 0..3 {
            transform.0[axis] = basis[axis].mul_add(change[6 + axis], basis[axis]);
        }
        Self { transform, unscaled: basis, axes }
    }
}

#[inline(always)]
pub(super) fn forward<S: Simd>(
    simd: S,
    joints: &[FlatJoint],
    outputs: &[Lanes],
    world: &mut [AffineLanes],
    skinning: &mut [AffineLanes],
) {
    Affine::splat(simd, &Affine3A::IDENTITY).store(&mut world[0]);
    for (index, joint) in joints.iter().enumerate() {
        let parent = Affine::load(simd, &world[joint.parent as usize]);
        let transform = parent.compose(LocalTransform::new(simd, joint, outputs).transform);
        transform.store(&mut world[index]);
        transform.compose(Affine::splat(simd, &joint.inverse_bind)).store(&mut skinning[index]);
    }
}

/// Backpropagates from the skinning matrices to `grad_outputs`. It overwrites `grad_joints`.
#[inline(always)]
pub(super) fn backward<S: Simd>(
    simd: S,
    joints: &[FlatJoint],
    outputs: &[Lanes],
    world: &[AffineLanes],
    grad_joints: &mut [AffineLanes],
    grad_outputs: &mut [Lanes],
) {
    for (joint, grad_joint) in joints.iter().zip(&mut *grad_joints) {
        let inverse_bind = Affine::splat(simd, &joint.inverse_bind);
        Affine::load(simd, grad_joint).grad_left_factor(inverse_bind).store(grad_joint);
    }
    for (index, joint) in joints.iter().enumerate().skip(1).rev() {
        let (local, parent) = (LocalTransform::new(simd, joint, outputs), joint.parent as usize);
        let grad_world = Affine::load(simd, &grad_joints[index]);
        let grad_parent = grad_world.grad_left_factor(local.transform);
        for (sum, column) in grad_joints[parent].iter_mut().zip(grad_parent.0) {
            (Wide3::load(simd, sum) + column).store(sum);
        }
        let grad = grad_world.grad_right_factor(Affine::load(simd, &world[parent])).0;
        let mut torque = local.transform.0[0].cross(grad[0]);
        for axis in 1..3 {
            torque = torque + local.transform.0[axis].cross(grad[axis]);
        }
        for axis in 0..3 {
            grad_outputs[joint.rows[axis] as usize].set(grad[3].0[axis]);
            grad_outputs[joint.rows[3 + axis] as usize].set(local.axes[axis].dot(torque));
            grad_outputs[joint.rows[6 + axis] as usize].set(local.unscaled[axis].dot(grad[axis]));
        }
    }
}
