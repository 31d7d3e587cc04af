//! Converts a performance to morph targets with a weight in each frame.

use alive_rig::{Pose, Rig};
use glam::{Affine3A, Mat4, Vec3};
use rayon::prelude::*;

use super::residual::Residual;
use crate::Performance;

/// Baking gives each control a named morph target only if the rig has at most this many controls.
/// Web viewers cannot handle many targets, so a larger rig is baked into residual morphs instead.
const MAX_NAMED_CONTROLS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlbForm {
    /// The file keeps the rig's joints and every skin weight.
    Rigged,
    /// The joints' motion is baked into morph targets.
    MorphsOnly,
}

pub(super) struct Morph {
    pub name: String,
    /// A vertex may be listed more than once.
    pub offsets: Vec<(u32, Vec3)>,
    pub weights: Vec<f32>,
}

impl Morph {
    pub fn dense(name: String, offsets: impl Iterator<Item = Vec3>, weights: Vec<f32>) -> Self {
        let offsets = (0..).zip(offsets).filter(|(_, offset)| offset.length() > 1e-7).collect();
        Self { name, offsets, weights }
    }

    /// Rescales the offsets so that the weights stay within ±1, the range of a 3D editor's sliders.
    fn scaled(name: String, offsets: &[Vec3], weights: Vec<f32>) -> Self {
        let peak = weights.iter().fold(f32::MIN_POSITIVE, |peak, weight| weight.abs().max(peak));
        let weights = weights.iter().map(|weight| weight / peak).collect();
        Self::dense(name, offsets.iter().map(|offset| offset * peak), weights)
    }
}

/// Returns the morphs, and the largest vertex error that remains with them, in metres.
pub(super) fn build_morphs(
    performance: Performance,
    form: GlbForm,
    progress: impl Fn(usize),
) -> (Vec<Morph>, f32) {
    let Performance { face, controls, .. } = performance;
    let (rig, extra) = (face.rig(), face.extra());
    let is_baked = form == GlbForm::MorphsOnly && !rig.parts().joints.is_empty();
    let mut morphs =
        if is_baked { bake_controls(rig, controls) } else { blend_shapes(rig, controls) };
    let rig_count = morphs.len();
    let constant = extra.constant.iter().copied();
    morphs.push(Morph::dense("extra_constant".into(), constant, vec![1.0; controls.len()]));
    for (index, shape) in extra.shapes.iter().enumerate() {
        let weights = controls.iter().map(|frame| extra.weight(index, frame)).collect();
        morphs.push(Morph::scaled(format!("extra_{index:02}"), shape, weights));
    }
    if rig.parts().joints.is_empty() {
        return (morphs, 0.0);
    }

    let errors = |frame: usize| match form {
        GlbForm::Rigged => skinning_correction(performance, frame),
        GlbForm::MorphsOnly => {
            let mut error = subtract(rig.pose(&controls[frame]), rig.rest());
            let active = morphs[..rig_count].iter().filter(|morph| morph.weights[frame] != 0.0);
            for Morph { offsets, weights, .. } in active {
                for &(vertex, offset) in offsets {
                    error[vertex as usize] -= offset * weights[frame];
                }
            }
            error
        }
    };
    let residual = Residual::fit(controls.len(), rig.rest().len(), errors, progress);
    for (index, shape) in residual.shapes.iter().enumerate() {
        let weights = residual.weights.iter().map(|row| row.get(index).copied().unwrap_or(0.0));
        morphs.push(Morph::scaled(format!("residual_{index:03}"), shape, weights.collect()));
    }
    (morphs, residual.max_error_metres)
}

fn subtract(mut vertices: Vec<Vec3>, others: &[Vec3]) -> Vec<Vec3> {
    vertices.iter_mut().zip(others).for_each(|(vertex, other)| *vertex -= other);
    vertices
}

/// Makes a morph for each control and each corrective product. Some of them may move nothing.
fn blend_shapes(rig: &Rig, frames: &[Vec<f32>]) -> Vec<Morph> {
    let parts = rig.parts();
    let morph = |name: String, weights| Morph { name, offsets: Vec::new(), weights };
    let controls = (parts.controls.iter().enumerate())
        .map(|(n, control)| morph(control.name.clone(), frames.iter().map(|f| f[n]).collect()));
    let products = (parts.products.iter().enumerate()).map(|(n, product)| {
        morph(format!("corrective_{n:03}"), frames.iter().map(|f| product.value(f)).collect())
    });
    let mut morphs = Vec::from_iter(controls.chain(products));
    for shape in &parts.shapes {
        let offsets = shape.vertices.iter().copied().zip(shape.offsets.iter().copied());
        morphs[shape.input as usize].offsets.extend(offsets);
    }
    morphs
}

/// Bakes each control's whole effect, including its joints, into one morph.
fn bake_controls(rig: &Rig, frames: &[Vec<f32>]) -> Vec<Morph> {
    let count = rig.controls().len();
    let morph = |index: usize| {
        let one_hot = Vec::from_iter((0..count).map(|control| f32::from(control == index)));
        let (name, offsets) =
            (rig.controls()[index].name.clone(), subtract(rig.pose(&one_hot), rig.rest()));
        Morph::dense(name, offsets.into_iter(), frames.iter().map(|frame| frame[index]).collect())
    };
    (0..if count <= MAX_NAMED_CONTROLS { count } else { 0 }).into_par_iter().map(morph).collect()
}

/// Returns the offsets that make glTF's skinning match ours in one frame. The two differ because:
/// - We add the extra shapes after skinning, but glTF adds morphs before it, so joints rotate them.
/// - We blend head and body motion after the rig's skinning, but glTF blends all joints at once.
fn skinning_correction(performance: Performance, frame: usize) -> Vec<Vec3> {
    let Performance { face, controls, idle_motion, .. } = performance;
    let (mut pose, extra, controls) = (Pose::default(), face.extra(), &controls[frame]);
    face.rig().forward(controls, &mut pose);
    let weights =
        Vec::from_iter((0..extra.shapes.len()).map(|shape| extra.weight(shape, controls)));
    let transforms = idle_motion.map(|idle| idle.body_rig.transforms(&idle.body_poses[frame]));
    let body_in_head =
        transforms.map_or(Mat4::IDENTITY, |[head, body]| (head.inverse() * body).into());
    let correction = |(vertex, influences): (usize, &Vec<alive_rig::Influence>)| {
        let shapes =
            extra.shapes.iter().zip(&weights).map(|(shape, weight)| shape[vertex] * weight);
        let extra_offset = extra.constant[vertex] + shapes.sum::<Vec3>();
        // glTF's weights sum to exactly 1, but a rig's only sum to about 1.
        let total: f32 = influences.iter().map(|influence| influence.weight).sum();
        let matrices = (influences.iter())
            .map(|i| Mat4::from(pose.skinning()[i.joint as usize]) * (i.weight / total));
        let skinning = matrices.reduce(|sum, matrix| sum + matrix).unwrap_or(Mat4::IDENTITY);
        let head_weight = idle_motion.map_or(1.0, |idle| idle.body_rig.head_weights[vertex]);
        let posed = pose.vertices[vertex] + extra_offset;
        let target = body_in_head.transform_point3(posed).lerp(posed, head_weight);
        let in_gltf =
            Affine3A::from_mat4(skinning * head_weight + body_in_head * (1.0 - head_weight));
        let error = target - in_gltf.transform_point3(pose.unskinned()[vertex] + extra_offset);
        Some(in_gltf.matrix3.inverse() * error).filter(|v| v.is_finite()).unwrap_or_default()
    };
    face.rig().parts().skin.iter().enumerate().map(correction).collect()
}
