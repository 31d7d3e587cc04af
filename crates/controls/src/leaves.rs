//! Leaves are what a renderer can move: morphs, the head and body transforms, and materials.

use alive_rig::{BodyPose, Movement, Rig, Role, Tint};
use glam::Vec3;

use crate::path::{CHANNELS, canonical};

const LEAVES_PER_NODE: usize = 6;
const NODES: [&str; 2] = ["head", "body"];
const MATERIAL_VALUES: [&str; 4] = ["red", "green", "blue", "glow"];

#[derive(Clone, Debug)]
pub struct Leaf {
    pub path: String,
    /// The only key that writes this leaf.
    pub channel: String,
    pub range: [f32; 2],
    pub resting: f32,
    /// Whether the leaf must stay at its resting value for the rig to work.
    pub is_fixed: bool,
}

/// The leaves in order: the rig's controls (morphs), the head and body transforms, and the materials.
#[derive(Clone, Debug)]
pub struct Leaves {
    pub items: Vec<Leaf>,
    pub morph_count: usize,
}

impl Leaves {
    pub fn discover(rig: &Rig, materials: &[String]) -> Self {
        let mut items = Vec::<Leaf>::new();
        let mut add = |prefix: &str, name: &str, range: [f32; 2], resting: f32, is_fixed: bool| {
            let candidates =
                (1..).map(|n| canonical(&if n == 1 { name.into() } else { format!("{name}_{n}") }));
            let is_free = |name: &String| {
                !name.is_empty() && items.iter().all(|leaf| leaf.channel[CHANNELS.len()..] != *name)
            };
            let name = candidates.into_iter().find(is_free).expect("numbers do not run out");
            let (path, channel) = (format!("{prefix}{name}"), format!("{CHANNELS}{name}"));
            items.push(Leaf { path, channel, range, resting, is_fixed });
        };
        for control in rig.controls() {
            let (resting, is_held) =
                (control.resting_value(), matches!(control.role(), Role::Held(_)));
            let range = [control.min.min(resting), control.max.max(resting)];
            add("morph/", &control.name, range, resting, is_held && !control.moves_eyes());
        }
        for node in NODES {
            for (part, limit) in [("rotation", 90.0), ("translation", 1.0)] {
                for axis in ["x", "y", "z"] {
                    let name = format!("{node}/{part}/{axis}");
                    add("transform/", &name, [-limit, limit], 0.0, false);
                }
            }
        }
        for material in materials {
            for value in MATERIAL_VALUES {
                let name = format!("material/{material}/{value}");
                add("", &name, [0.0, 1.0], f32::from(value != "glow"), false);
            }
        }
        Self { items, morph_count: rig.controls().len() }
    }

    /// Returns the leaves of each material. A material's last leaf is its glow.
    pub(crate) fn materials(&self) -> impl Iterator<Item = &[Leaf]> {
        self.items[self.morph_count + NODES.len() * LEAVES_PER_NODE..].chunks(MATERIAL_VALUES.len())
    }

    /// Reads the transforms and the tints from `values`, which has one value for each leaf.
    pub fn read_body_pose(&self, values: &[f32], body_pose: &mut BodyPose) {
        let (nodes, materials) = values[self.morph_count..].split_at(NODES.len() * LEAVES_PER_NODE);
        let movement = |values: &[f32]| Movement {
            degrees: Vec3::from_slice(values),
            metres: Vec3::from_slice(&values[3..]),
        };
        (body_pose.head, body_pose.body) = (movement(nodes), movement(&nodes[LEAVES_PER_NODE..]));
        body_pose.tints.clear();
        let tint = |values: &[f32]| Tint { colour: Vec3::from_slice(values), glow: values[3] };
        body_pose.tints.extend(materials.chunks(MATERIAL_VALUES.len()).map(tint));
    }
}
