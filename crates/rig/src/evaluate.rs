//! Controls to points, and the gradient back.

use glam::{Affine3A, Vec3, Vec3A};

use crate::{JOINT_CHANNELS, Product, Rig, skeleton};

/// The buffers of one evaluation. Use one again and again to avoid allocating.
#[derive(Clone, Debug, Default)]
pub struct Pose {
    /// The posed points.
    pub points: Vec<Vec3>,
    inputs: Vec<f32>,
    /// One joint group's inputs, or the gradient by them, side by side.
    gathered: Vec<f32>,
    joint_changes: Vec<f32>,
    world: Vec<Affine3A>,
    skinning: Vec<Affine3A>,
    unskinned: Vec<Vec3>,
    by_inputs: Vec<f32>,
    by_joint_changes: Vec<f32>,
    by_joints: Vec<Affine3A>,
    by_unskinned: Vec<Vec3>,
}

fn refill<T: Clone>(buffer: &mut Vec<T>, length: usize, value: T) {
    buffer.clear();
    buffer.resize(length, value);
}

/// In eight running sums, which the compiler can keep in vector registers.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let sums = a
        .iter()
        .zip(b)
        .fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|i| sums[i] + a[i] * b[i]));
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

impl Pose {
    /// For each joint, what it does to a point that follows it alone.
    pub fn skinning(&self) -> &[Affine3A] {
        &self.skinning
    }

    /// The points after the blend shapes and before the joints.
    pub fn unskinned(&self) -> &[Vec3] {
        &self.unskinned
    }
}

impl Product {
    pub fn value(&self, controls: &[f32]) -> f32 {
        (self.gain * self.factors(controls).product::<f32>()).min(1.0)
    }

    fn factors<'a>(&'a self, controls: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        self.controls.iter().map(|&control| controls[control as usize].clamp(0.0, 1.0))
    }
}

impl Rig {
    /// The points for one value a control.
    pub fn pose(&self, controls: &[f32]) -> Vec<Vec3> {
        let mut pose = Pose::default();
        self.forward(controls, &mut pose);
        pose.points
    }

    /// [`JOINT_CHANNELS`] values for each joint.
    pub fn joint_changes(&self, controls: &[f32]) -> Vec<f32> {
        let mut pose = Pose::default();
        self.change_joints(controls, &mut pose);
        pose.joint_changes
    }

    fn change_joints(&self, controls: &[f32], pose: &mut Pose) {
        let parts = self.parts();
        assert_eq!(controls.len(), parts.controls.len(), "one value a control");
        pose.inputs.clear();
        pose.inputs.extend(controls);
        pose.inputs.extend(parts.products.iter().map(|product| product.value(controls)));

        refill(&mut pose.joint_changes, JOINT_CHANNELS * parts.joints.len(), 0.0);
        for group in &parts.joint_groups {
            pose.gathered.clear();
            pose.gathered.extend(group.inputs.iter().map(|&input| pose.inputs[input as usize]));
            for (output, row) in group.rows() {
                pose.joint_changes[output] = dot(row, &pose.gathered);
            }
        }
    }

    /// Fills `pose.points`. Controls are not held to their ranges.
    pub fn forward(&self, controls: &[f32], pose: &mut Pose) {
        let parts = self.parts();
        self.change_joints(controls, pose);
        skeleton::place(&parts.joints, &pose.joint_changes, &mut pose.world);
        pose.skinning.clear();
        pose.skinning.extend(pose.world.iter().zip(&self.unbind).map(|(now, back)| *now * *back));

        pose.unskinned.clone_from(&parts.positions);
        for shape in &parts.shapes {
            let weight = pose.inputs[shape.input as usize];
            if weight != 0.0 {
                for (&point, &offset) in shape.points.iter().zip(&shape.offsets) {
                    pose.unskinned[point as usize] += offset * weight;
                }
            }
        }
        pose.points.clear();
        pose.points.extend(pose.unskinned.iter().zip(&parts.skin).map(|(&point, influences)| {
            if influences.is_empty() {
                return point;
            }
            let followed = influences.iter().map(|influence| {
                pose.skinning[influence.joint as usize].transform_point3a(point.into())
                    * influence.weight
            });
            followed.sum::<Vec3A>().into()
        }));
    }

    /// Takes a loss's gradient by the points of the last [`Rig::forward`] to the controls.
    pub fn backward(&self, pose: &mut Pose, by_points: &[Vec3], by_controls: &mut [f32]) {
        let parts = self.parts();
        refill(&mut pose.by_inputs, pose.inputs.len(), 0.0);
        self.skinning_backward(pose, by_points);
        for shape in &parts.shapes {
            let entries = shape.points.iter().zip(&shape.offsets);
            let sum: Vec3 =
                entries.map(|(&p, &offset)| pose.by_unskinned[p as usize] * offset).sum();
            pose.by_inputs[shape.input as usize] += sum.element_sum();
        }

        refill(&mut pose.by_joint_changes, pose.joint_changes.len(), 0.0);
        skeleton::backward(
            &parts.joints,
            &pose.joint_changes,
            &pose.world,
            &mut pose.by_joints,
            &mut pose.by_joint_changes,
        );
        for group in &parts.joint_groups {
            refill(&mut pose.gathered, group.inputs.len(), 0.0);
            for (output, row) in group.rows() {
                let by_output = pose.by_joint_changes[output];
                pose.gathered
                    .iter_mut()
                    .zip(row)
                    .for_each(|(sum, value)| *sum += value * by_output);
            }
            for (&input, by_input) in group.inputs.iter().zip(&pose.gathered) {
                pose.by_inputs[input as usize] += by_input;
            }
        }

        let (controls, products) = pose.inputs.split_at(parts.controls.len());
        let (direct, by_products) = pose.by_inputs.split_at(parts.controls.len());
        by_controls.copy_from_slice(direct);
        for ((product, &value), by_product) in parts.products.iter().zip(products).zip(by_products)
        {
            for (factor, &control) in product.controls.iter().enumerate() {
                if value < 1.0 && (0.0..=1.0).contains(&controls[control as usize]) {
                    let others =
                        product.factors(controls).enumerate().filter(|&(i, _)| i != factor);
                    by_controls[control as usize] +=
                        by_product * product.gain * others.map(|(_, f)| f).product::<f32>();
                }
            }
        }
    }

    /// Leaves the gradient by the unskinned points and by the joints' world transforms in `pose`.
    fn skinning_backward(&self, pose: &mut Pose, by_points: &[Vec3]) {
        refill(&mut pose.by_joints, pose.world.len(), Affine3A::ZERO);
        pose.by_unskinned.clear();
        for ((&by_point, &point), influences) in
            by_points.iter().zip(&pose.unskinned).zip(&self.parts().skin)
        {
            let mut by_unskinned =
                if influences.is_empty() { by_point.into() } else { Vec3A::ZERO };
            for influence in influences {
                let joint = influence.joint as usize;
                let share = Vec3A::from(by_point) * influence.weight;
                by_unskinned += pose.skinning[joint].matrix3.transpose() * share;
                pose.by_joints[joint].matrix3 += skeleton::outer(share, point.into());
                pose.by_joints[joint].translation += share;
            }
            pose.by_unskinned.push(by_unskinned.into());
        }
        for (by_joint, unbind) in pose.by_joints.iter_mut().zip(&self.unbind) {
            *by_joint = skeleton::by_left_factor(by_joint, unbind);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::FRAC_PI_2;

    use glam::Quat;

    use super::*;
    use crate::test_rig::{CONTROLS, assert_gradient, random_rig};
    use crate::{BlendShape, Control, Influence, Joint, JointGroup, MeshPart, RigParts};

    #[test]
    fn the_gradient_matches_finite_differences() {
        for seed in 0..8 {
            let rig = random_rig(seed);
            assert_gradient(
                |controls| rig.pose(controls),
                |by_points, by_controls| {
                    let mut pose = Pose::default();
                    rig.forward(&CONTROLS, &mut pose);
                    rig.backward(&mut pose, by_points, by_controls);
                },
            );
        }
    }

    #[test]
    fn shapes_come_before_skinning_and_a_turn_is_in_the_joints_own_frame() {
        let joint = Joint {
            name: "j".into(),
            parent: None,
            translation: Vec3::ZERO,
            rotation: Quat::from_rotation_z(FRAC_PI_2),
        };
        let rig = Rig::new(RigParts {
            gui: vec![],
            controls: vec![Control::unit("a")],
            products: vec![Product { controls: vec![0, 0], gain: 4.0 }],
            joints: vec![joint],
            joint_groups: vec![JointGroup {
                inputs: vec![0],
                outputs: vec![3],
                values: vec![FRAC_PI_2],
            }],
            meshes: vec![MeshPart { name: "m".into(), points: 1 }],
            positions: vec![Vec3::Z],
            colours: vec![[0; 3]],
            triangles: vec![],
            uvs: Default::default(),
            shapes: vec![BlendShape { input: 1, points: vec![0], offsets: vec![Vec3::Z] }],
            skin: vec![vec![Influence { joint: 0, weight: 1.0 }]],
        })
        .unwrap();
        // The product stops at 1, and the joint's x axis is the world's y, which takes z to x.
        assert!(rig.pose(&[1.0])[0].distance(Vec3::X * 2.0) < 1e-6);
        assert!(rig.pose(&[0.0])[0].distance(Vec3::Z) < 1e-6);
    }
}
