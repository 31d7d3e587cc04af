//! The joint hierarchy, as in [`crate::skeleton`], for all lanes at once.

use fearless_simd::Simd;
use glam::Affine3A;

use super::lanes::{Lanes, PointLanes, Wide3, sin_cos};
use crate::FlatJoint;

/// Three axes and a translation, in memory.
pub(super) type AffineLanes = [PointLanes; 4];

#[derive(Clone, Copy)]
struct Affine<S: Simd>([Wide3<S>; 4]);

impl<S: Simd> Affine<S> {
    #[inline(always)]
    fn splat(simd: S, all: &Affine3A) -> Self {
        let mut columns = [Wide3::splat(simd, all.translation); 4];
        for axis in 0..3 {
            columns[axis] = Wide3::splat(simd, all.matrix3.col(axis));
        }
        Self(columns)
    }

    #[inline(always)]
    fn load(simd: S, [x, y, z, shift]: &AffineLanes) -> Self {
        let load = Wide3::load;
        Self([load(simd, x), load(simd, y), load(simd, z), load(simd, shift)])
    }

    #[inline(always)]
    fn store(self, to: &mut AffineLanes) {
        for column in 0..4 {
            self.0[column].store(&mut to[column]);
        }
    }

    #[inline(always)]
    fn times(self, right: Self) -> Self {
        let mut product = right;
        for column in 0..4 {
            let [x, y, z] = right.0[column].0;
            product.0[column] = self.0[2].mul_add(z, self.0[1].mul_add(y, self.0[0] * x));
        }
        product.0[3] = product.0[3] + self.0[3];
        product
    }

    /// `self` is the gradient by `left × right`.
    #[inline(always)]
    fn by_left_factor(self, right: Self) -> Self {
        let mut by_left = self;
        for axis in 0..3 {
            by_left.0[axis] = self.0[0] * right.0[0].0[axis];
            for column in 1..4 {
                by_left.0[axis] = self.0[column].mul_add(right.0[column].0[axis], by_left.0[axis]);
            }
        }
        by_left
    }

    /// `self` is the gradient by `left × right`.
    #[inline(always)]
    fn by_right_factor(self, left: Self) -> Self {
        let mut by_right = self;
        for column in 0..4 {
            for axis in 0..3 {
                by_right.0[column].0[axis] = left.0[axis].dot(self.0[column]);
            }
        }
        by_right
    }
}

/// One joint's place in its parent, with the pieces that its gradient needs.
struct Local<S: Simd> {
    transform: Affine<S>,
    unscaled: [Wide3<S>; 3],
    /// What its three angles turn about.
    axes: [Wide3<S>; 3],
}

impl<S: Simd> Local<S> {
    #[inline(always)]
    fn new(simd: S, joint: &FlatJoint, driven: &[Lanes]) -> Self {
        let mut change = [driven[0].get(simd); 9];
        for channel in 0..9 {
            change[channel] = driven[joint.rows[channel] as usize].get(simd);
        }
        let mut turn = [Wide3::splat(simd, joint.rotation.x_axis); 3];
        for axis in 1..3 {
            turn[axis] = Wide3::splat(simd, joint.rotation.col(axis));
        }
        let mut axes = turn;
        for (axis, a, b) in [(2, 0, 1), (1, 2, 0), (0, 1, 2)] {
            let (sin, cos) = sin_cos(change[3 + axis]);
            axes[axis] = turn[axis];
            (turn[a], turn[b]) =
                (turn[b].mul_add(sin, turn[a] * cos), turn[a].mul_add(-sin, turn[b] * cos));
        }
        let shift = Wide3([change[0], change[1], change[2]]);
        let mut transform = Affine([Wide3::splat(simd, joint.translation) + shift; 4]);
        for axis in 0..3 {
            transform.0[axis] = turn[axis].mul_add(change[6 + axis], turn[axis]);
        }
        Self { transform, unscaled: turn, axes }
    }
}

#[inline(always)]
pub(super) fn place<S: Simd>(
    simd: S,
    joints: &[FlatJoint],
    driven: &[Lanes],
    world: &mut [AffineLanes],
    skinning: &mut [AffineLanes],
) {
    Affine::splat(simd, &Affine3A::IDENTITY).store(&mut world[0]);
    for (number, joint) in joints.iter().enumerate() {
        let parent = Affine::load(simd, &world[joint.parent as usize]);
        let placed = parent.times(Local::new(simd, joint, driven).transform);
        placed.store(&mut world[number]);
        placed.times(Affine::splat(simd, &joint.unbind)).store(&mut skinning[number]);
    }
}

/// Takes the gradient by the skinning transforms, which it uses up, to the joints' rows of `driven`.
#[inline(always)]
pub(super) fn backward<S: Simd>(
    simd: S,
    joints: &[FlatJoint],
    (driven, world): (&[Lanes], &[AffineLanes]),
    by_joints: &mut [AffineLanes],
    by_driven: &mut [Lanes],
) {
    for (joint, by_joint) in joints.iter().zip(&mut *by_joints) {
        let unbind = Affine::splat(simd, &joint.unbind);
        Affine::load(simd, by_joint).by_left_factor(unbind).store(by_joint);
    }
    for (number, joint) in joints.iter().enumerate().skip(1).rev() {
        let (local, parent) = (Local::new(simd, joint, driven), joint.parent as usize);
        let by_world = Affine::load(simd, &by_joints[number]);
        let by_parent = by_world.by_left_factor(local.transform);
        for (sum, share) in by_joints[parent].iter_mut().zip(by_parent.0) {
            (Wide3::load(simd, sum) + share).store(sum);
        }
        let by_local = by_world.by_right_factor(Affine::load(simd, &world[parent])).0;
        let mut torque = local.transform.0[0].cross(by_local[0]);
        for axis in 1..3 {
            torque = torque + local.transform.0[axis].cross(by_local[axis]);
        }
        for axis in 0..3 {
            by_driven[joint.rows[axis] as usize].set(by_local[3].0[axis]);
            by_driven[joint.rows[3 + axis] as usize].set(local.axes[axis].dot(torque));
            by_driven[joint.rows[6 + axis] as usize].set(local.unscaled[axis].dot(by_local[axis]));
        }
    }
}
