//! The rig's forward pass from controls to vertices, and its backward pass.

use glam::{Affine3A, Vec3, Vec3A};

use crate::{JOINT_CHANNELS, Product, Rig, skeleton};

/// The result and the intermediate buffers of one evaluation. Reuse it to avoid allocating.
#[derive(Clone, Debug, Default)]
pub struct Pose {
    pub vertices: Vec<Vec3>,
    inputs: Vec<f32>,
    /// A contiguous copy of one joint group's inputs, or of their gradient.
    gathered: Vec<f32>,
    joint_changes: Vec<f32>,
    world: Vec<Affine3A>,
    skinning: Vec<Affine3A>,
    unskinned: Vec<Vec3>,
    grad_inputs: Vec<f32>,
    grad_joint_changes: Vec<f32>,
    grad_joints: Vec<Affine3A>,
    grad_unskinned: Vec<Vec3>,
}

fn refill<T: Clone>(buffer: &mut Vec<T>, length: usize, value: T) {
    buffer.clear();
    buffer.resize(length, value);
}

/// Computes a dot product with eight running sums, which fit in vector registers.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let sums = a
        .iter()
        .zip(b)
        .fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|i| sums[i] + a[i] * b[i]));
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

impl Pose {
    pub fn skinning(&self) -> &[Affine3A] {
        &self.skinning
    }

    /// The vertices after the blend shapes and before skinning.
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
    /// The posed vertices, given one value per control.
    pub fn pose(&self, controls: &[f32]) -> Vec<Vec3> {
        let mut pose = Pose::default();
        self.forward(controls, &mut pose);
        pose.vertices
    }

    /// Each joint's change from rest, as [`JOINT_CHANNELS`] values per joint.
    pub fn joint_changes(&self, controls: &[f32]) -> Vec<f32> {
        let mut pose = Pose::default();
        self.drive_joints(controls, &mut pose);
        pose.joint_changes
    }

    fn drive_joints(&self, controls: &[f32], pose: &mut Pose) {
        let parts = self.parts();
        assert_eq!(controls.len(), parts.controls.len(), "expected one value per control");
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

    /// Fills `pose.vertices`. Controls are not clamped to their ranges.
    pub fn forward(&self, controls: &[f32], pose: &mut Pose) {
        let parts = self.parts();
        self.drive_joints(controls, pose);
        skeleton::forward(&parts.joints, &pose.joint_changes, &mut pose.world);
        pose.skinning.clear();
        pose.skinning.extend(pose.world.iter().zip(&self.inverse_bind).map(|(a, b)| *a * *b));

        pose.unskinned.clone_from(&parts.positions);
        for shape in &parts.shapes {
            let weight = pose.inputs[shape.input as usize];
            if weight != 0.0 {
                for (&vertex, &offset) in shape.vertices.iter().zip(&shape.offsets) {
                    pose.unskinned[vertex as usize] += offset * weight;
                }
            }
        }
        pose.vertices.clear();
        pose.vertices.extend(pose.unskinned.iter().zip(&parts.skin).map(|(&p, influences)| {
            if influences.is_empty() {
                return p;
            }
            let weighted = influences.iter().map(|influence| {
                pose.skinning[influence.joint as usize].transform_point3a(p.into())
                    * influence.weight
            });
            weighted.sum::<Vec3A>().into()
        }));
    }

    /// Backpropagates from the vertices of the last [`Rig::forward`] to the controls.
    pub fn backward(&self, pose: &mut Pose, grad_vertices: &[Vec3], grad_controls: &mut [f32]) {
        let parts = self.parts();
        refill(&mut pose.grad_inputs, pose.inputs.len(), 0.0);
        self.skinning_backward(pose, grad_vertices);
        for shape in &parts.shapes {
            let entries = shape.vertices.iter().zip(&shape.offsets);
            let sum: Vec3 =
                entries.map(|(&p, &offset)| pose.grad_unskinned[p as usize] * offset).sum();
            pose.grad_inputs[shape.input as usize] += sum.element_sum();
        }

        refill(&mut pose.grad_joint_changes, pose.joint_changes.len(), 0.0);
        skeleton::backward(
            &parts.joints,
            &pose.joint_changes,
            &pose.world,
            &mut pose.grad_joints,
            &mut pose.grad_joint_changes,
        );
        for group in &parts.joint_groups {
            refill(&mut pose.gathered, group.inputs.len(), 0.0);
            for (output, row) in group.rows() {
                let grad_output = pose.grad_joint_changes[output];
                for (sum, value) in pose.gathered.iter_mut().zip(row) {
                    *sum += value * grad_output;
                }
            }
            for (&input, grad_input) in group.inputs.iter().zip(&pose.gathered) {
                pose.grad_inputs[input as usize] += grad_input;
            }
        }

        let (controls, products) = pose.inputs.split_at(parts.controls.len());
        let (grad_direct, grad_products) = pose.grad_inputs.split_at(parts.controls.len());
        grad_controls.copy_from_slice(grad_direct);
        for ((product, &value), grad) in parts.products.iter().zip(products).zip(grad_products) {
            for (factor, &control) in product.controls.iter().enumerate() {
                if value < 1.0 && (0.0..=1.0).contains(&controls[control as usize]) {
                    let others =
                        product.factors(controls).enumerate().filter(|&(i, _)| i != factor);
                    grad_controls[control as usize] +=
                        grad * product.gain * others.map(|(_, f)| f).product::<f32>();
                }
            }
        }
    }

    /// Stores the gradients of the unskinned vertices and of the world transforms in `pose`.
    fn skinning_backward(&self, pose: &mut Pose, grad_vertices: &[Vec3]) {
        refill(&mut pose.grad_joints, pose.world.len(), Affine3A::ZERO);
        pose.grad_unskinned.clear();
        let entries = grad_vertices.iter().zip(&pose.unskinned).zip(&self.parts().skin);
        for ((&grad_vertex, &vertex), influences) in entries {
            let mut grad_unskinned =
                if influences.is_empty() { grad_vertex.into() } else { Vec3A::ZERO };
            for influence in influences {
                let joint = influence.joint as usize;
                let weighted = Vec3A::from(grad_vertex) * influence.weight;
                grad_unskinned += pose.skinning[joint].matrix3.transpose() * weighted;
                pose.grad_joints[joint].matrix3 += skeleton::outer(weighted, vertex.into());
                pose.grad_joints[joint].translation += weighted;
            }
            pose.grad_unskinned.push(grad_unskinned.into());
        }
        for (grad_joint, inverse_bind) in pose.grad_joints.iter_mut().zip(&self.inverse_bind) {
            *grad_joint = skeleton::grad_left_factor(grad_joint, inverse_bind);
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
                |grad_vertices, grad_controls| {
                    let mut pose = Pose::default();
                    rig.forward(&CONTROLS, &mut pose);
                    rig.backward(&mut pose, grad_vertices, grad_controls);
                },
            );
        }
    }

    #[test]
    fn shapes_come_before_skinning_and_rotations_are_local() {
        let joint = Joint {
            name: "j".into(),
            parent: None,
            translation: Vec3::ZERO,
            rotation: Quat::from_rotation_z(FRAC_PI_2),
        };
        let group = JointGroup { inputs: vec![0], outputs: vec![3], values: vec![FRAC_PI_2] };
        let rig = Rig::new(RigParts {
            controls: vec![Control::unit("a")],
            products: vec![Product { controls: vec![0, 0], gain: 4.0 }],
            joints: vec![joint],
            joint_groups: vec![group],
            meshes: vec![MeshPart { name: "m".into(), vertices: 1 }],
            positions: vec![Vec3::Z],
            colours: vec![[0; 3]],
            shapes: vec![BlendShape { input: 1, vertices: vec![0], offsets: vec![Vec3::Z] }],
            skin: vec![vec![Influence { joint: 0, weight: 1.0 }]],
            ..Default::default()
        })
        .unwrap();
        // The product is capped at 1, and the joint's x axis is the world's y, which takes z to x.
        assert!(rig.pose(&[1.0])[0].distance(Vec3::X * 2.0) < 1e-6);
        assert!(rig.pose(&[0.0])[0].distance(Vec3::Z) < 1e-6);
    }
}
