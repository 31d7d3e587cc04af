//! From a file's units, axes and rotation order to ours, and back.
//!
//! A rig has one rotation order. But a joint's own frame is arbitrary, as only its change from rest
//! moves the skin, so each frame's axes are relabelled to make the file's order ours.

use glam::{Mat3, Quat, Vec3};

use crate::dna::error::inconsistent;
use crate::dna::layers::Xyz;
use crate::dna::{Dna, DnaError};

const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

pub(crate) struct Space {
    /// The file's axes to ours, in the world and in a joint's frame. Both only swap and negate.
    world: Mat3,
    local: Mat3,
    metres: f32,
    /// For each axis, with its sign.
    radians: Vec3,
    order: [usize; 3],
}

impl Space {
    /// `mirrored` takes the file's left for right.
    pub fn of(dna: &Dna, mirrored: bool) -> Result<Self, DnaError> {
        let (descriptor, rotations) = (&dna.layers.descriptor, &dna.rotations);
        let left = if mirrored { Vec3::NEG_X } else { Vec3::X };
        let directions = [left, -left, Vec3::Y, -Vec3::Y, Vec3::Z, -Vec3::Z];
        let [x, y, z] = descriptor
            .axes
            .map(|way| directions.get(usize::from(way)).copied().unwrap_or_default());
        let world = Mat3::from_cols(x, y, z);
        let known = || {
            let order = *ORDERS.get(rotations.order as usize)?;
            let [first, second, _] = order.map(|axis| Vec3::AXES[axis]);
            let third = first.cross(second) * world.determinant();
            let radians =
                [1f32.to_radians(), 1.0].get(usize::from(descriptor.angle_unit)).copied()?;
            let valid = world.determinant() != 0.0
                && rotations.signs.iter().all(|sign| [1, -1].contains(sign));
            valid.then_some(Self {
                world,
                local: Mat3::from_cols(first, second, third).transpose(),
                metres: [0.01, 1.0].get(usize::from(descriptor.length_unit)).copied()?,
                radians: Vec3::from_array(rotations.signs.map(|sign| sign as f32)) * radians,
                order,
            })
        };
        known().ok_or_else(|| inconsistent("its units, axes or rotation order are not valid"))
    }

    /// The frame that a joint's translation is in.
    fn parent_frame(&self, is_root: bool) -> Mat3 {
        if is_root { self.world } else { self.local }
    }

    pub fn point(&self, stored: Vec3) -> Vec3 {
        self.translation(stored, true)
    }

    pub fn stored_point(&self, ours: Vec3) -> Vec3 {
        self.stored_translation(ours, true)
    }

    pub fn translation(&self, stored: Vec3, is_root: bool) -> Vec3 {
        self.parent_frame(is_root) * stored * self.metres
    }

    pub fn stored_translation(&self, ours: Vec3, is_root: bool) -> Vec3 {
        self.parent_frame(is_root).transpose() * ours / self.metres
    }

    pub fn rotation(&self, angles: Vec3, is_root: bool) -> Quat {
        let turn =
            |axis: usize| Mat3::from_axis_angle(Vec3::AXES[axis], (angles * self.radians)[axis]);
        let [first, second, third] = self.order.map(turn);
        Quat::from_mat3(
            &(self.parent_frame(is_root) * third * second * first * self.local.transpose()),
        )
        .normalize()
    }

    /// Which of our nine channels one of a joint's stored ones is, and the factor between them.
    pub fn channel(&self, stored: usize, is_root: bool) -> (usize, f32) {
        let (kind, axis) = (stored / 3, stored % 3);
        let image = self.parent_frame(is_root && kind == 0).col(axis);
        let ours = image.abs().max_position();
        // In a mirror, a turn about an axis goes the other way.
        let turn = image[ours] * self.radians[axis] * self.local.determinant();
        (3 * kind + ours, [image[ours] * self.metres, turn, 1.0][kind])
    }
}

pub(crate) fn vectors([x, y, z]: &Xyz) -> Result<Vec<Vec3>, DnaError> {
    if x.len() != y.len() || x.len() != z.len() {
        return Err(inconsistent("a list has more x than y or z, or fewer"));
    }
    Ok((0..x.len()).map(|i| Vec3::new(x[i], y[i], z[i])).collect())
}
