//! Converts units, axes and rotation order between a DNA file and a rig.
//!
//! A rig has one rotation order, but a file may use any. Only a joint's change from rest moves
//! the skin, so the axes of each joint's local frame can be permuted until the two orders match.

use glam::{Mat3, Quat, Vec3};

use crate::dna::error::inconsistent;
use crate::dna::layers::Xyz;
use crate::dna::{Dna, DnaError};

const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

pub(crate) struct Space {
    /// `world` maps the file's axes to the rig's, and `local` does the same in a joint's frame.
    /// Both matrices only swap and negate axes.
    world: Mat3,
    local: Mat3,
    metres_per_unit: f32,
    /// The signed radians per stored angle unit, for each axis.
    radians: Vec3,
    order: [usize; 3],
}

impl Space {
    /// `mirrored` swaps the file's left and right.
    pub fn new(dna: &Dna, mirrored: bool) -> Result<Self, DnaError> {
        let (descriptor, rotations) = (&dna.layers.descriptor, &dna.rotations);
        let left = if mirrored { Vec3::NEG_X } else { Vec3::X };
        let directions = [left, -left, Vec3::Y, -Vec3::Y, Vec3::Z, -Vec3::Z];
        let [x, y, z] = descriptor
            .axes
            .map(|direction| directions.get(usize::from(direction)).copied().unwrap_or_default());
        let world = Mat3::from_cols(x, y, z);
        let validated = || {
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
                metres_per_unit: [0.01, 1.0].get(usize::from(descriptor.length_unit)).copied()?,
                radians: Vec3::from_array(rotations.signs.map(|sign| sign as f32)) * radians,
                order,
            })
        };
        validated().ok_or_else(|| inconsistent("its units, axes or rotation order are not valid"))
    }

    /// Returns the frame that a joint's translation is in.
    fn parent_frame(&self, is_root: bool) -> Mat3 {
        if is_root { self.world } else { self.local }
    }

    pub fn vector(&self, stored: Vec3) -> Vec3 {
        self.translation(stored, true)
    }

    pub fn to_file_vector(&self, converted: Vec3) -> Vec3 {
        self.to_file_translation(converted, true)
    }

    pub fn translation(&self, stored: Vec3, is_root: bool) -> Vec3 {
        self.parent_frame(is_root) * stored * self.metres_per_unit
    }

    pub fn to_file_translation(&self, converted: Vec3, is_root: bool) -> Vec3 {
        self.parent_frame(is_root).transpose() * converted / self.metres_per_unit
    }

    pub fn rotation(&self, angles: Vec3, is_root: bool) -> Quat {
        let rotation =
            |axis: usize| Mat3::from_axis_angle(Vec3::AXES[axis], (angles * self.radians)[axis]);
        let [first, second, third] = self.order.map(rotation);
        let matrix = self.parent_frame(is_root) * third * second * first * self.local.transpose();
        Quat::from_mat3(&matrix).normalize()
    }

    /// Converts a joint channel from the file to the rig. Returns its index and a scale factor.
    pub fn channel(&self, stored: usize, is_root: bool) -> (usize, f32) {
        let (kind, axis) = (stored / 3, stored % 3);
        let column = self.parent_frame(is_root && kind == 0).col(axis);
        let converted = column.abs().max_position();
        // Mirroring reverses the direction of a rotation.
        let rotation = column[converted] * self.radians[axis] * self.local.determinant();
        (3 * kind + converted, [column[converted] * self.metres_per_unit, rotation, 1.0][kind])
    }
}

pub(crate) fn vectors([x, y, z]: &Xyz) -> Result<Vec<Vec3>, DnaError> {
    if x.len() != y.len() || x.len() != z.len() {
        return Err(inconsistent("its x, y and z lists differ in length"));
    }
    Ok((0..x.len()).map(|i| Vec3::new(x[i], y[i], z[i])).collect())
}
