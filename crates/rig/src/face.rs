//! A rig together with the extra shapes that cover what its controls cannot form.

use glam::Vec3;

use crate::error::require;
use crate::rig::pick;
use crate::{InvalidRig, Pose, Rig};

/// A low-rank layer added to the rig's points: a linear function of some controls, plus a constant.
#[derive(Clone, Debug, PartialEq)]
pub struct ExtraShapes {
    /// The controls that it reads.
    pub controls: Vec<u32>,
    /// Each is held to the range seen in training, so that a pose cannot extrapolate the shapes.
    pub ranges: Vec<(f32, f32)>,
    /// For each shape, its weight per unit of each control read.
    pub mix: Vec<Vec<f32>>,
    /// One offset a point, for each shape.
    pub shapes: Vec<Vec<Vec3>>,
    pub constant: Vec<Vec3>,
}

impl ExtraShapes {
    /// Of one shape, for one value a control.
    pub fn weight(&self, shape: usize, controls: &[f32]) -> f32 {
        let read = self.controls.iter().zip(&self.ranges);
        let read = read.map(|(&control, &(low, high))| controls[control as usize].clamp(low, high));
        self.mix[shape].iter().zip(read).map(|(mix, value)| mix * value).sum()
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
        let read = extra.controls.len();
        let fits_points = |shape: &Vec<Vec3>| {
            shape.len() == rig.rest().len() && shape.iter().all(|p| p.is_finite())
        };
        require(
            extra.controls.iter().all(|&control| (control as usize) < rig.controls().len())
                && extra.ranges.len() == read
                && extra.ranges.iter().all(|(low, high)| low <= high)
                && extra.mix.len() == extra.shapes.len()
                && extra.mix.iter().all(|row| row.len() == read)
                && extra.shapes.iter().chain([&extra.constant]).all(fits_points),
            "the extra shapes were not made for this rig",
        )?;
        Ok(Self { rig, extra })
    }

    /// The rig alone.
    pub fn plain(rig: Rig) -> Self {
        let constant = vec![Vec3::ZERO; rig.rest().len()];
        let extra =
            ExtraShapes { controls: vec![], ranges: vec![], mix: vec![], shapes: vec![], constant };
        Self { rig, extra }
    }

    pub fn rig(&self) -> &Rig {
        &self.rig
    }

    pub fn extra(&self) -> &ExtraShapes {
        &self.extra
    }

    /// The same face on distinct `points` alone, in that order.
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

    /// The points for one value a control.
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
        for (shape, weight) in
            self.extra.shapes.iter().zip(weights).chain([(&self.extra.constant, 1.0f32)])
        {
            for (point, &offset) in pose.rig.points.iter_mut().zip(shape) {
                *point += offset * weight;
            }
        }
    }

    /// Takes a loss's gradient by the points of the last [`Face::forward`] to the controls.
    pub fn backward(&self, pose: &mut FacePose, by_points: &[Vec3], by_controls: &mut [f32]) {
        self.rig.backward(&mut pose.rig, by_points, by_controls);
        for (shape, row) in self.extra.shapes.iter().zip(&self.extra.mix) {
            let by_weight =
                shape.iter().zip(by_points).map(|(&s, &g)| s * g).sum::<Vec3>().element_sum();
            for ((&control, mix), &within) in
                self.extra.controls.iter().zip(row).zip(&pose.within_range)
            {
                if within {
                    by_controls[control as usize] += by_weight * mix;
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
            |by_points, by_controls| {
                let mut pose = FacePose::default();
                face.forward(&CONTROLS, &mut pose);
                face.backward(&mut pose, by_points, by_controls);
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
