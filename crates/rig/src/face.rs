//! A rig together with the extra shapes that cover what its controls cannot form.

use glam::Vec3;

use crate::error::require;
use crate::rig::pick;
use crate::{InvalidRig, Pose, Rig};

/// Low-rank offsets of the rig's vertices: a linear function of some controls, plus a constant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExtraShapes {
    /// The indices of the controls that drive the shapes.
    pub controls: Vec<u32>,
    /// Each control is clamped to its range in training, so that the shapes never extrapolate.
    pub ranges: Vec<(f32, f32)>,
    /// For each shape, its weight per unit of each control read.
    pub mix: Vec<Vec<f32>>,
    /// One offset per vertex, for each shape.
    pub shapes: Vec<Vec<Vec3>>,
    pub constant: Vec<Vec3>,
}

impl ExtraShapes {
    /// The weight of one shape, given one value per control.
    pub fn weight(&self, shape: usize, controls: &[f32]) -> f32 {
        let ranges = self.controls.iter().zip(&self.ranges);
        let values = ranges.map(|(&c, &(low, high))| controls[c as usize].clamp(low, high));
        self.mix[shape].iter().zip(values).map(|(mix, value)| mix * value).sum()
    }
}

/// A rig and its extra shapes: all that turns controls into a creator's face.
#[derive(Clone, Debug)]
pub struct Face {
    rig: Rig,
    extra: ExtraShapes,
}

/// The buffers of one evaluation of a [`Face`].
#[derive(Clone, Debug, Default)]
pub struct FacePose {
    rig: Pose,
    within_range: Vec<bool>,
}

impl FacePose {
    pub fn points(&self) -> &[Vec3] {
        &self.rig.points
    }
}

impl Face {
    pub fn new(rig: Rig, extra: ExtraShapes) -> Result<Self, InvalidRig> {
        let count = extra.controls.len();
        let fits_points = |shape: &Vec<Vec3>| {
            shape.len() == rig.rest().len() && shape.iter().all(|p| p.is_finite())
        };
        require(
            extra.controls.iter().all(|&control| (control as usize) < rig.controls().len())
                && extra.ranges.len() == count
                && extra.ranges.iter().all(|(low, high)| low <= high)
                && extra.mix.len() == extra.shapes.len()
                && extra.mix.iter().all(|row| row.len() == count)
                && extra.shapes.iter().chain([&extra.constant]).all(fits_points),
            "the extra shapes were not made for this rig",
        )?;
        Ok(Self { rig, extra })
    }

    /// A face with no extra shapes.
    pub fn plain(rig: Rig) -> Self {
        let constant = vec![Vec3::ZERO; rig.rest().len()];
        Self { rig, extra: ExtraShapes { constant, ..Default::default() } }
    }

    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    pub fn extra(&self) -> &ExtraShapes {
        &self.extra
    }

    /// The face reduced to the given distinct vertices, in that order.
    pub fn subset(&self, points: &[u32]) -> Self {
        let extra = ExtraShapes {
            controls: self.extra.controls.clone(),
            ranges: self.extra.ranges.clone(),
            mix: self.extra.mix.clone(),
            shapes: self.extra.shapes.iter().map(|shape| pick(shape, points)).collect(),
            constant: pick(&self.extra.constant, points),
        };
        Self { rig: self.rig.subset(points), extra }
    }

    /// The posed vertices, given one value per control.
    pub fn pose(&self, controls: &[f32]) -> Vec<Vec3> {
        let mut pose = FacePose::default();
        self.forward(controls, &mut pose);
        pose.rig.points
    }

    pub fn forward(&self, controls: &[f32], pose: &mut FacePose) {
        self.rig.forward(controls, &mut pose.rig);
        pose.within_range.clear();
        for (&control, &(low, high)) in self.extra.controls.iter().zip(&self.extra.ranges) {
            let value = controls[control as usize];
            pose.within_range.push((low..=high).contains(&value));
        }
        let weights = (0..self.extra.shapes.len()).map(|shape| self.extra.weight(shape, controls));
        let shapes = self.extra.shapes.iter().zip(weights);
        for (shape, weight) in shapes.chain([(&self.extra.constant, 1.0f32)]) {
            for (point, &offset) in pose.rig.points.iter_mut().zip(shape) {
                *point += offset * weight;
            }
        }
    }

    /// Backpropagates from the vertices of the last [`Face::forward`] to the controls.
    pub fn backward(&self, pose: &mut FacePose, grad_points: &[Vec3], grad_controls: &mut [f32]) {
        self.rig.backward(&mut pose.rig, grad_points, grad_controls);
        for (shape, row) in self.extra.shapes.iter().zip(&self.extra.mix) {
            let grad_weight =
                shape.iter().zip(grad_points).map(|(&s, &g)| s * g).sum::<Vec3>().element_sum();
            let inputs = self.extra.controls.iter().zip(row).zip(&pose.within_range);
            for ((&control, mix), &within) in inputs {
                if within {
                    grad_controls[control as usize] += grad_weight * mix;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_rig::{CONTROLS, assert_gradient, random_face};

    #[test]
    fn the_gradient_matches_finite_differences() {
        let face = random_face(4);
        assert_gradient(
            |controls| face.pose(controls),
            |grad_points, grad_controls| {
                let mut pose = FacePose::default();
                face.forward(&CONTROLS, &mut pose);
                face.backward(&mut pose, grad_points, grad_controls);
            },
        );
    }

    #[test]
    fn the_constant_is_kept_and_the_shapes_stop_at_the_range_seen() {
        let face = random_face(5);
        let added = |controls: [f32; 4]| face.pose(&controls)[3] - face.rig().pose(&controls)[3];
        assert!(added([0.0; 4]).distance(face.extra().constant[3]) < 1e-5);
        assert!(added([0.0, 0.5, 0.0, 0.0]).distance(added([0.0, 1.0, 1.0, 0.0])) < 1e-5);
        assert!(added([0.0, 0.5, 0.0, 0.0]).distance(added([0.0; 4])) > 0.01);
    }
}
