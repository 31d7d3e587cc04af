//! A performance as morph targets with a weight in each frame.

use alive_rig::{Pose, Rig};
use glam::{Affine3A, Mat4, Vec3};
use rayon::prelude::*;

use super::GlbForm;
use super::residual::Residual;
use crate::Performance;

/// Without its joints, a rig of more controls would have too many targets for the web.
const MAX_NAMED_CONTROLS: usize = 100;

pub(super) struct Morph {
    pub name: String,
    /// A point may be named more than once.
    pub offsets: Vec<(u32, Vec3)>,
    pub weights: Vec<f32>,
}

impl Morph {
    fn dense(name: String, offsets: impl Iterator<Item = Vec3>, weights: Vec<f32>) -> Self {
        let offsets = (0..).zip(offsets).filter(|(_, offset)| offset.length() > 1e-7).collect();
        Self { name, offsets, weights }
    }

    /// With its weights within ±1, where editors' sliders end.
    fn scaled(name: String, offsets: &[Vec3], weights: Vec<f32>) -> Self {
        let peak = weights.iter().fold(f32::MIN_POSITIVE, |peak, weight| weight.abs().max(peak));
        Self::dense(
            name,
            offsets.iter().map(|o| o * peak),
            weights.iter().map(|w| w / peak).collect(),
        )
    }
}

/// With the furthest, in metres, that they leave any point from its place.
pub(super) fn morphs(
    performance: Performance,
    form: GlbForm,
    progress: impl Fn(usize),
) -> (Vec<Morph>, f32) {
    let Performance { face, controls, .. } = performance;
    let (rig, extra) = (face.rig(), face.extra());
    let is_baked = form == GlbForm::MorphsOnly && !rig.parts().joints.is_empty();
    let mut all = if is_baked { straightened(rig, controls) } else { blend_shapes(rig, controls) };
    let own = all.len();
    let constant = extra.constant.iter().copied();
    all.push(Morph::dense("extra_constant".into(), constant, vec![1.0; controls.len()]));
    for (number, shape) in extra.shapes.iter().enumerate() {
        let weights = controls.iter().map(|frame| extra.weight(number, frame)).collect();
        all.push(Morph::scaled(format!("extra_{number:02}"), shape, weights));
    }
    if rig.parts().joints.is_empty() {
        return (all, 0.0);
    }

    let left_over = |frame: usize| match form {
        GlbForm::Rigged => before_skinning(performance, frame),
        GlbForm::MorphsOnly => {
            let mut left = minus(rig.pose(&controls[frame]), rig.rest());
            for Morph { offsets, weights, .. } in
                all[..own].iter().filter(|m| m.weights[frame] != 0.0)
            {
                offsets.iter().for_each(|&(point, by)| left[point as usize] -= by * weights[frame]);
            }
            left
        }
    };
    let residual = Residual::of((controls.len(), rig.rest().len()), left_over, progress);
    for (number, shape) in residual.shapes.iter().enumerate() {
        let weights = residual.weights.iter().map(|own| own.get(number).copied().unwrap_or(0.0));
        all.push(Morph::scaled(format!("residual_{number:03}"), shape, weights.collect()));
    }
    (all, residual.worst_metres)
}

fn minus(mut points: Vec<Vec3>, others: &[Vec3]) -> Vec<Vec3> {
    points.iter_mut().zip(others).for_each(|(point, other)| *point -= other);
    points
}

/// One for each control and each product, of which some may move nothing.
fn blend_shapes(rig: &Rig, frames: &[Vec<f32>]) -> Vec<Morph> {
    let parts = rig.parts();
    let morph = |name: String, weights| Morph { name, offsets: Vec::new(), weights };
    let controls = (parts.controls.iter().enumerate())
        .map(|(n, control)| morph(control.name.clone(), frames.iter().map(|f| f[n]).collect()));
    let products = (parts.products.iter().enumerate()).map(|(n, own)| {
        morph(format!("corrective_{n:03}"), frames.iter().map(|f| own.value(f)).collect())
    });
    let mut all = Vec::from_iter(controls.chain(products));
    for shape in &parts.shapes {
        let offsets = shape.points.iter().copied().zip(shape.offsets.iter().copied());
        all[shape.input as usize].offsets.extend(offsets);
    }
    all
}

/// Each control's whole effect as one target.
fn straightened(rig: &Rig, frames: &[Vec<f32>]) -> Vec<Morph> {
    let count = rig.controls().len();
    let morph = |number: usize| {
        let alone = Vec::from_iter((0..count).map(|control| f32::from(control == number)));
        let (name, offsets) =
            (rig.controls()[number].name.clone(), minus(rig.pose(&alone), rig.rest()));
        Morph::dense(name, offsets.into_iter(), frames.iter().map(|frame| frame[number]).collect())
    };
    (0..if count <= MAX_NAMED_CONTROLS { count } else { 0 }).into_par_iter().map(morph).collect()
}

/// Our extra shapes come after skinning and glTF's morphs before it, where the joints would turn
/// them. And in glTF, what follows the body does not also follow the rig's joints.
fn before_skinning(
    Performance { face, controls, life, .. }: Performance,
    frame: usize,
) -> Vec<Vec3> {
    let (mut pose, extra, controls) = (Pose::default(), face.extra(), &controls[frame]);
    face.rig().forward(controls, &mut pose);
    let weights =
        Vec::from_iter((0..extra.shapes.len()).map(|shape| extra.weight(shape, controls)));
    let places = life.map(|life| life.figure.places(&life.bearings[frame]));
    let body_in_head = places.map_or(Mat4::IDENTITY, |[head, body]| (head.inverse() * body).into());
    let missing = |(point, influences): (usize, &Vec<alive_rig::Influence>)| {
        let shapes = extra.shapes.iter().zip(&weights).map(|(shape, weight)| shape[point] * weight);
        let added = extra.constant[point] + shapes.sum::<Vec3>();
        // glTF's weights sum to exactly 1, and a rig's only nearly.
        let total: f32 = influences.iter().map(|own| own.weight).sum();
        let each = influences
            .iter()
            .map(|own| Mat4::from(pose.skinning()[own.joint as usize]) * (own.weight / total));
        let skinning = each.reduce(|sum, own| sum + own).unwrap_or(Mat4::IDENTITY);
        let share = life.map_or(1.0, |life| life.figure.head_shares[point]);
        let posed = pose.points[point] + added;
        let wanted = body_in_head.transform_point3(posed).lerp(posed, share);
        let theirs = Affine3A::from_mat4(skinning * share + body_in_head * (1.0 - share));
        let short = wanted - theirs.transform_point3(pose.unskinned()[point] + added);
        Some(theirs.matrix3.inverse() * short).filter(|own| own.is_finite()).unwrap_or_default()
    };
    face.rig().parts().skin.iter().enumerate().map(missing).collect()
}
