//! The head that a base model is trained on: the built-in one, with a few symmetric controls.

use std::collections::BTreeMap;

use alive_fit::Identity;
use alive_lipsync::{BaseOutput, Correction, Layout, NetworkSettings, Output};
use alive_math::statistics::evenly_spaced;
use alive_retarget::{Correspondence, Outline, Region, RigAnatomy, SampledFace};
use alive_rig::{BlendShape, Face, MeshPart, Rig, arkit};
use alive_rig_import::head::{Detail, head};
use glam::Vec3;

/// The curves that a base gives, with their largest values. They mean much the same on every rig.
/// `mouthClose` does not, so the lips shut only when the jaw does.
const OUTPUTS: [(&[&str], f32); 10] = [
    (&["jawOpen"], 0.6),
    (&["mouthFunnel"], 0.5),
    (&["mouthPucker"], 0.7),
    (&["mouthRollLower"], 0.5),
    (&["mouthRollUpper"], 0.3),
    (&["mouthSmileLeft", "mouthSmileRight"], 0.3),
    (&["mouthStretchLeft", "mouthStretchRight"], 0.4),
    (&["mouthPressLeft", "mouthPressRight"], 0.4),
    (&["mouthLowerDownLeft", "mouthLowerDownRight"], 0.5),
    (&["mouthUpperUpLeft", "mouthUpperUpRight"], 0.4),
];
/// An untrained output starts at this share of its largest value, and varies by about as much.
const TYPICAL_SHARE: f32 = 0.2;
pub(super) const SCORED_VERTICES: usize = 60;
/// A gauge moves this many times as far as the lip gap, or as the mouth's width.
const GAUGE_GAINS: [f32; 2] = [60.0, 30.0];
/// The head is nearly linear up to this weight.
const TYPICAL_WEIGHT: f32 = 0.3;

pub(super) struct BaseHead {
    pub stock: Rig,
    pub anatomy: RigAnatomy,
    /// The scored vertices of `stock`, on its lips and jaw.
    pub vertices: Vec<u32>,
    /// The scored vertices and then the gauges, where each left control also moves the right side.
    pub sampled: SampledFace,
}

fn control_index(name: &str) -> usize {
    arkit::NAMES.iter().position(|&other| other == name).expect("an ARKit name")
}

impl BaseHead {
    pub fn new() -> Self {
        let stock = Rig::new(head(&Default::default(), Detail::Coarse)).expect("the head is valid");
        let anatomy = RigAnatomy::new(&stock).expect("the head has a mouth");
        let whole = Identity::from_posed_rig(stock.clone(), &anatomy).correspondence;
        let lower_face = (0..whole.regions.len())
            .filter(|&index| matches!(whole.regions[index], Region::Lips | Region::Jaw));
        let lower_face = Vec::from_iter(lower_face);
        let picks =
            Vec::from_iter(evenly_spaced(lower_face.len(), SCORED_VERTICES).map(|n| lower_face[n]));
        let mut scored = Correspondence {
            rig_vertices: picks.iter().map(|&index| whole.rig_vertices[index]).collect(),
            regions: picks.iter().map(|&index| whole.regions[index]).collect(),
            surface_points: picks.iter().map(|&index| whole.surface_points[index]).collect(),
            ..whole
        };
        let (vertices, count) = (scored.rig_vertices.clone(), stock.rest().len() as u32);
        scored.rig_vertices.extend([count, count + 1]);
        scored.regions.extend([Region::Lips; 2]);
        scored.surface_points.extend([scored.surface_points[0]; 2]);
        let rig = with_gauges(&symmetric(&stock), &anatomy.mouth);
        Self { sampled: scored.sample(&Face::plain(rig), usize::MAX), stock, anatomy, vertices }
    }

    /// Returns the scored vertices when the jaw alone parts the lips by this much.
    pub fn with_jaw_open(&self, gap_metres: f32) -> Vec<Vec3> {
        let (rig, weight) =
            (self.sampled.face.rig(), gap_metres / self.sampled.gap_per_unit(&["jawOpen"]));
        rig.pose(&rig.arkit_values(&[("jawOpen", weight)]))
    }

    pub fn mouth_width_metres(&self) -> f32 {
        self.anatomy.mouth.shape(self.stock.rest()).width
    }

    pub fn outputs(&self) -> Vec<BaseOutput> {
        let output = |&(curves, max): &(&[&str], f32)| BaseOutput {
            curves: curves.iter().map(|&name| name.into()).collect(),
            offset: TYPICAL_SHARE * max,
            scale: TYPICAL_SHARE * max,
            max,
            gap_metres: self.sampled.gap_per_unit(&curves[..1]),
        };
        OUTPUTS.iter().map(output).collect()
    }

    /// Returns a network with no weights, in the form that the trainer takes.
    pub fn untrained(
        &self,
        network: NetworkSettings,
        [input_means, input_stds]: [Vec<f32>; 2],
    ) -> Correction {
        let mut controls = self.stock.controls().to_vec();
        let (mut driven, mut outputs) = (Vec::new(), Vec::new());
        for BaseOutput { mut curves, offset, scale, max, .. } in self.outputs() {
            let control = curves.swap_remove(0);
            driven.push(control_index(&control));
            controls[control_index(&control)].max = max;
            outputs.push(Output { control, curve: None, gain: 0.0, offset, scale });
        }
        let layout = Layout {
            network,
            rest: vec![0.0; outputs.len()],
            outputs,
            input_means,
            input_stds,
            mouth: None,
        };
        Correction { layout, weights: Vec::new(), controls, driven }
    }
}

/// Adds each right shape to its left one. The shapes lose their depth, which a tracker only guesses.
fn symmetric(stock: &Rig) -> Rig {
    let mut parts = stock.parts().clone();
    parts.shapes.iter_mut().flat_map(|shape| &mut shape.offsets).for_each(|offset| offset.z = 0.0);
    for (curves, _) in OUTPUTS.iter().filter(|(curves, _)| curves.len() == 2) {
        let inputs = [0, 1].map(|side| control_index(curves[side]) as u32);
        let mut offsets = BTreeMap::<u32, Vec3>::new();
        for shape in parts.shapes.iter().filter(|shape| inputs.contains(&shape.input)) {
            for (&vertex, &offset) in shape.vertices.iter().zip(&shape.offsets) {
                *offsets.entry(vertex).or_default() += offset;
            }
        }
        let left =
            parts.shapes.iter_mut().find(|shape| shape.input == inputs[0]).expect("it has a shape");
        (left.vertices, left.offsets) = offsets.into_iter().unzip();
    }
    Rig::new(parts).expect("the parts come from a valid rig")
}

/// Returns where the gauges are when the lip gap and the width are this far from rest, in metres.
pub(super) fn gauges(gap: f32, width: f32) -> [Vec3; 2] {
    [Vec3::Y * GAUGE_GAINS[0] * gap, Vec3::X * GAUGE_GAINS[1] * width]
}

/// Adds two vertices that follow the lip gap and the mouth's width. A tracker measures those far
/// better than it does single points, so the loss should rest mostly on them.
fn with_gauges(rig: &Rig, mouth: &Outline) -> Rig {
    let (mut parts, count) = (rig.parts().clone(), rig.rest().len() as u32);
    let rest = mouth.shape(rig.rest());
    for (curves, _) in OUTPUTS {
        let posed = mouth.shape(&rig.pose(&rig.arkit_values(&[(curves[0], TYPICAL_WEIGHT)])));
        let offsets = gauges(posed.opening() - rest.opening(), posed.width - rest.width);
        let input = control_index(curves[0]) as u32;
        if !parts.shapes.iter().any(|shape| shape.input == input) {
            parts.shapes.push(BlendShape { input, vertices: Vec::new(), offsets: Vec::new() });
        }
        let shape = parts.shapes.iter_mut().find(|shape| shape.input == input).expect("it has one");
        shape.vertices.extend([count, count + 1]);
        shape.offsets.extend(offsets.map(|offset| offset / TYPICAL_WEIGHT));
    }
    parts.meshes.push(MeshPart { name: "gauges".into(), vertices: 2 });
    parts.positions.extend([Vec3::ZERO; 2]);
    parts.colours.extend([[0; 3]; 2]);
    parts.skin.extend([Vec::new(), Vec::new()]);
    Rig::new(parts).expect("the parts come from a valid rig")
}
