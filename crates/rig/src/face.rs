//! A rig together with extra blend shapes, which add the motion that its controls cannot make.

use glam::Vec3;

use crate::error::require;
use crate::rig::pick;
use crate::{InvalidRig, Pose, Rig};

/// Low-rank offsets of the rig's vertices: a linear function of some controls, plus a constant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExtraShapes {
    /// The indices of the controls that drive the shapes.
    pub controls: Vec<u32>,
    /// Each control is clamped to the range seen in training, so the shapes never extrapolate.
    pub ranges: Vec<(f32, f32)>,
    /// The matrix from controls to shape weights, with a row per shape and a column per control.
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

/// A rig and its extra shapes, which together turn control values into a creator's face.
#[derive(Clone, Debug)]
pub struct Face {
    rig: Rig,
    extra: ExtraShapes,
}

/// The result and the intermediate buffers of one evaluation of a [`Face`].
#[derive(Clone, Debug, Default)]
pub struct FacePose {
    rig_pose: Pose,
    within_range: Vec<bool>,
}

impl FacePose {
    pub fn vertices(&self) -> &[Vec3] {
        &self.rig_pose.vertices
    }
}

impl Face {
    pub fn new(rig: Rig, extra: ExtraShapes) -> Result<Self, InvalidRig> {
        let count = extra.controls.len();
        let fits_rig = |shape: &Vec<Vec3>| {
            shape.len() == rig.rest().len() && shape.iter().all(|p| p.is_finite())
        };
        require(
            extra.controls.iter().all(|&control| (control as usize) < rig.controls().len())
                && extra.ranges.len() == count
                && extra.ranges.iter().all(|(low, high)| low <= high)
                && extra.mix.len() == extra.shapes.len()
                && extra.mix.iter().all(|row| row.len() == count)
                && extra.shapes.iter().chain([&extra.constant]).all(fits_rig),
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
    pub fn subset(&self, vertices: &[u32]) -> Self {
        let extra = ExtraShapes {
            controls: self.extra.controls.clone(),
            ranges: self.extra.ranges.clone(),
            mix: self.extra.mix.clone(),
            shapes: self.extra.shapes.iter().map(|shape| pick(shape, vertices)).collect(),
            constant: pick(&self.extra.constant, vertices),
        };
        Self { rig: self.rig.subset(vertices), extra }
    }

    pub fn pose(&self, controls: &[f32]) -> Vec<Vec3> {
        let mut pose = FacePose::default();
        self.forward(controls, &mut pose);
        pose.rig_pose.vertices
    }

    pub fn forward(&self, controls: &[f32], pose: &mut FacePose) {
        self.rig.forward(controls, &mut pose.rig_pose);
        pose.within_range.clear();
        for (&control, &(low, high)) in self.extra.controls.iter().zip(&self.extra.ranges) {
            let value = controls[control as usize];
            pose.within_range.push((low..=high).contains(&value));
        }
        let weights = (0..self.extra.shapes.len()).map(|shape| self.extra.weight(shape, controls));
        let shapes = self.extra.shapes.iter().zip(weights);
        for (shape, weight) in shapes.chain([(&self.extra.constant, 1.0f32)]) {
            for (vertex, &offset) in pose.rig_pose.vertices.iter_mut().zip(shape) {
                *vertex += offset * weight;
            }
        }
    }

    /// Backpropagates from the vertices of the last [`Face::forward`] to the controls.
    pub fn backward(&self, pose: &mut FacePose, grad_vertices: &[Vec3], grad_controls: &mut [f32]) {
        self.rig.backward(&mut pose.rig_pose, grad_vertices, grad_controls);
        for (shape, row) in self.extra.shapes.iter().zip(&self.extra.mix) {
            let grad_weight =
                shape.iter().zip(grad_vertices).map(|(&s, &g)| s * g).sum::<Vec3>().element_sum();
            let inputs = self.extra.controls.iter().zip(row).zip(&pose.within_range);
            for ((&control, mix), &in_range) in inputs {
                if in_range {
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
            |grad_vertices, grad_controls| {
                let mut pose = FacePose::default();
                face.forward(&CONTROLS, &mut pose);
                face.backward(&mut pose, grad_vertices, grad_controls);
            },
        );
    }

    #[test]
    fn the_constant_is_added_and_controls_are_clamped_to_the_training_range() {
        let face = random_face(5);
        let offset = |controls: [f32; 4]| face.pose(&controls)[3] - face.rig().pose(&controls)[3];
        assert!(offset([0.0; 4]).distance(face.extra().constant[3]) < 1e-5);
        assert!(offset([0.0, 0.5, 0.0, 0.0]).distance(offset([0.0, 1.0, 1.0, 0.0])) < 1e-5);
        assert!(offset([0.0, 0.5, 0.0, 0.0]).distance(offset([0.0; 4])) > 0.01);
    }
}
