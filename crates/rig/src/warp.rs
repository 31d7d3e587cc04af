//! Reshapes a rig by a warp of space.

use glam::Vec3;
use rayon::prelude::*;

use crate::{BlendShape, Control, JOINT_CHANNELS, Pose, Rig};

impl Rig {
    /// The rig with its rest vertices and joints moved by a smooth warp of space.
    ///
    /// If `warps_shapes_of` is true for a control, its blend shapes are warped too, so that an
    /// eyelid still closes. Other shapes keep their offsets.
    /// Joints that no control moves stay in place, because a MetaHuman shares them with its body.
    pub fn warped(
        &self,
        warp: impl Fn(Vec3) -> Vec3 + Sync,
        warps_shapes_of: impl Fn(&Control) -> bool,
    ) -> Self {
        let mut parts = self.parts().clone();
        parts.positions = self.rest().par_iter().map(|&vertex| warp(vertex)).collect();
        for shape in &mut parts.shapes {
            if parts.controls.get(shape.input as usize).is_some_and(&warps_shapes_of) {
                shape.vertices.par_iter().zip(&mut shape.offsets).for_each(|(&vertex, offset)| {
                    let (before, after) =
                        (self.rest()[vertex as usize], parts.positions[vertex as usize]);
                    *offset += (warp(before + *offset) - (before + *offset)) - (after - before);
                });
            }
        }
        let (world, driven) = (self.joint_rest_transforms(), self.driven_joints());
        let shift = |joint: usize| {
            let position = Vec3::from(world[joint].translation);
            if driven[joint] { warp(position) - position } else { Vec3::ZERO }
        };
        for (index, joint) in parts.joints.iter_mut().enumerate() {
            joint.translation += match joint.parent.map(|parent| parent as usize) {
                Some(parent) => {
                    self.inverse_bind[parent].transform_vector3(shift(index) - shift(parent))
                }
                None => shift(index),
            };
        }
        let mut warped = Self::from_validated(parts);
        let blinks = ["eyeBlinkLeft", "eyeBlinkRight"].map(|name| self.control_for(name));
        for control in
            blinks.into_iter().flatten().filter(|&c| warps_shapes_of(&self.controls()[c]))
        {
            let shape = self.joint_correction(&warped, control, &warp);
            warped.parts.shapes.extend(shape);
        }
        warped
    }

    /// A joint turns as far after a warp as before. This shape takes the vertices that a control's
    /// joints move to where the warp puts their old pose.
    fn joint_correction(
        &self,
        warped: &Self,
        control: usize,
        warp: impl Fn(Vec3) -> Vec3,
    ) -> Option<BlendShape> {
        let resting = Control::resting_values(self.controls());
        let mut values = resting.clone();
        values[control] = 1.0;
        if self.joint_changes(&values) == self.joint_changes(&resting) {
            return None;
        }
        let (open, shut, mut pose) = (self.pose(&resting), self.pose(&values), Pose::default());
        warped.forward(&values, &mut pose);
        let correction = |vertex: usize| {
            let influences = self.parts().skin[vertex].iter();
            let skinning = influences.map(|i| pose.skinning()[i.joint as usize].matrix3 * i.weight);
            let offset = skinning.reduce(|a, b| a + b)?.inverse()
                * (warp(shut[vertex]) - pose.vertices[vertex]);
            offset.is_finite().then_some((vertex as u32, offset))
        };
        let moved = (0..shut.len()).filter(|&vertex| shut[vertex].distance(open[vertex]) > 1e-5);
        let (vertices, offsets) = moved.filter_map(correction).unzip();
        Some(BlendShape { input: control as u32, vertices, offsets })
    }

    /// For each joint, whether a control moves it or one of its ancestors.
    fn driven_joints(&self) -> Vec<bool> {
        let mut driven = vec![false; self.parts().joints.len()];
        for (output, row) in self.parts().joint_groups.iter().flat_map(|group| group.rows()) {
            driven[output / JOINT_CHANNELS] |= row.iter().any(|&value| value != 0.0);
        }
        for (index, joint) in self.parts().joints.iter().enumerate() {
            driven[index] |= joint.parent.is_some_and(|parent| driven[parent as usize]);
        }
        driven
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_rig::{CONTROLS, random_rig};

    #[test]
    fn a_lid_that_a_joint_moves_still_reaches_its_place_after_a_warp() {
        let mut parts = random_rig(3).parts().clone();
        let lid = *parts.joint_groups[0].inputs.iter().min().unwrap() as usize;
        parts.controls[lid] = Control::unit("eyeBlinkLeft");
        let (rig, stretch) = (Rig::new(parts).unwrap(), Vec3::new(1.0, 1.4, 0.8));
        let shut = |rig: &Rig| rig.pose(&rig.arkit_values(&[("eyeBlinkLeft", 1.0)]));
        let worst = |warps_shapes: bool| {
            let pairs =
                shut(&rig).into_iter().zip(shut(&rig.warped(|v| v * stretch, |_| warps_shapes)));
            pairs.map(|(before, after)| after.distance(before * stretch)).fold(0.0, f32::max)
        };
        assert!(worst(true) < 1e-4 && worst(false) > 1e-2, "{} {}", worst(true), worst(false));
    }

    #[test]
    fn joints_follow_a_warp() {
        let (rig, shift) = (random_rig(3), Vec3::new(0.3, -0.2, 0.5));
        let moved = rig.warped(|vertex| vertex + shift, |_| true).pose(&CONTROLS);
        for (before, after) in rig.pose(&CONTROLS).iter().zip(moved) {
            assert!(after.distance(*before + shift) < 1e-4);
        }
    }
}
