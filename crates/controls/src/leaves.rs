//! What a renderer can move in an asset: its morphs, the head and body, and its materials.

use alive_rig::{BodyPose, Movement, Rig, Role, Tint};
use glam::Vec3;

use crate::path::{CHANNELS, canonical};

const PER_NODE: usize = 6;
const NODES: [&str; 2] = ["head", "body"];
const MATERIAL_VALUES: [&str; 4] = ["red", "green", "blue", "glow"];

#[derive(Clone, Debug)]
pub struct Leaf {
    pub path: String,
    /// The one key that writes it.
    pub channel: String,
    pub range: [f32; 2],
    pub resting: f32,
    /// A rig does not work with any other value.
    pub is_fixed: bool,
}

/// The rig's controls in their order, then the transforms, then the materials' values.
#[derive(Clone, Debug)]
pub struct Leaves {
    pub all: Vec<Leaf>,
    pub morphs: usize,
}

impl Leaves {
    pub fn discover(rig: &Rig, materials: &[String]) -> Self {
        let mut all = Vec::<Leaf>::new();
        let mut add = |kind: &str, name: &str, range: [f32; 2], resting: f32, is_fixed: bool| {
            let numbered =
                (1..).map(|n| canonical(&if n == 1 { name.into() } else { format!("{name}_{n}") }));
            let is_free = |name: &String| {
                !name.is_empty() && all.iter().all(|own| own.channel[CHANNELS.len()..] != *name)
            };
            let name = numbered.into_iter().find(is_free).expect("numbers do not run out");
            all.push(Leaf {
                path: format!("{kind}{name}"),
                channel: format!("{CHANNELS}{name}"),
                range,
                resting,
                is_fixed,
            });
        };
        for control in rig.controls() {
            let (resting, is_held) =
                (control.resting_value(), matches!(control.role(), Role::Held(_)));
            let range = [control.min.min(resting), control.max.max(resting)];
            add("morph/", &control.name, range, resting, is_held && !control.moves_eyes());
        }
        for node in NODES {
            for (part, most) in [("rotation", 90.0), ("translation", 1.0)] {
                for axis in ["x", "y", "z"] {
                    add("transform/", &format!("{node}/{part}/{axis}"), [-most, most], 0.0, false);
                }
            }
        }
        for material in materials {
            for value in MATERIAL_VALUES {
                add(
                    "",
                    &format!("material/{material}/{value}"),
                    [0.0, 1.0],
                    f32::from(value != "glow"),
                    false,
                );
            }
        }
        Self { all, morphs: rig.controls().len() }
    }

    /// The leaves of each material, whose last is its glow.
    pub(crate) fn materials(&self) -> impl Iterator<Item = &[Leaf]> {
        self.all[self.morphs + NODES.len() * PER_NODE..].chunks(MATERIAL_VALUES.len())
    }

    /// Reads all but the morphs from one value a leaf.
    pub fn read_bearing(&self, values: &[f32], bearing: &mut BodyPose) {
        let (nodes, materials) = values[self.morphs..].split_at(NODES.len() * PER_NODE);
        let movement = |own: &[f32]| Movement {
            degrees: Vec3::from_slice(own),
            metres: Vec3::from_slice(&own[3..]),
        };
        (bearing.head, bearing.body) = (movement(nodes), movement(&nodes[PER_NODE..]));
        bearing.tints.clear();
        let tint = |own: &[f32]| Tint { colour: Vec3::from_slice(own), glow: own[3] };
        bearing.tints.extend(materials.chunks(MATERIAL_VALUES.len()).map(tint));
    }
}
