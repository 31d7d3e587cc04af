//! Finds an avatar's head, neck, chest and jaw bones, from which vertices they move.

use alive_rig_import::gltf_file::{Avatar, Bones, Drive, Turn, entries};
use glam::Vec3;

use crate::own::Wired;
use crate::probe::MouthProbe;

// Places are in mouth widths from the mouth's centre.
const FOREHEAD: Vec3 = Vec3::new(0.0, 2.2, 0.0);
/// A model that reaches further down than this has legs, which no bone that we turn may move.
const BUST_DEPTH: f32 = 12.0;
const NECK_HALF_WIDTH: f32 = 2.5;
const JAW_RADIANS: f32 = 0.35;

pub fn bone_name(avatar: &Avatar, node: usize) -> String {
    avatar.model.document.json["nodes"][node]["name"]
        .as_str()
        .map_or_else(|| format!("node{node}"), String::from)
}

fn main_node(avatar: &Avatar, vertex: usize) -> usize {
    avatar.model.node_weights[vertex]
        .iter()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map_or(0, |pair| pair.0)
}

fn is_joint(avatar: &Avatar, node: usize) -> bool {
    let skins = entries(&avatar.model.document.json["skins"]);
    skins.iter().flat_map(|skin| entries(&skin["joints"])).any(|joint| *joint == node)
}

/// Returns `None` unless some bone moves the head and leaves the feet.
pub fn find_bones(
    avatar: &Avatar,
    rest: &[Vec3],
    probe: &MouthProbe,
    skin: &[u32],
) -> Option<Bones> {
    let (nodes, place) = (&avatar.model.nodes, |vertex: usize| probe.place(rest[vertex]));
    let from_forehead = |vertex: &usize| place(*vertex).distance(FOREHEAD);
    let forehead = skin
        .iter()
        .map(|&v| v as usize)
        .min_by(|a, b| from_forehead(a).total_cmp(&from_forehead(b)))?;
    let lowest = (0..rest.len()).min_by(|&a, &b| rest[a].y.total_cmp(&rest[b].y))?;
    let spares_feet =
        |&node: &usize| place(lowest).y > -BUST_DEPTH || avatar.shares(node)[lowest] < 0.01;
    let lip = probe.mouth.lower[4].corners[0] as usize;
    let holds_face = |&node: &usize| {
        let shares = avatar.shares(node);
        is_joint(avatar, node) && shares[forehead] > 0.6 && shares[lip] > 0.6
    };
    let declared = |name: &str| avatar.model.vrm()?.bone(name);
    let head = declared("head")
        .or_else(|| nodes.lineage(main_node(avatar, forehead)).find(holds_face))
        .filter(spares_feet)?;

    let head_shares = avatar.shares(head);
    let is_narrow = |&node: &usize| {
        let shares = avatar.shares(node);
        (0..rest.len())
            .all(|v| shares[v] - head_shares[v] < 0.5 || place(v).x.abs() < NECK_HALF_WIDTH)
    };
    let mut above = nodes
        .lineage(head)
        .skip(1)
        .take_while(|node| spares_feet(node) && is_joint(avatar, *node))
        .peekable();
    let neck = above.next_if(|node| declared("neck") == Some(*node) || is_narrow(node));
    let body = above.find(|node| !is_narrow(node));
    Some(Bones { head, neck, body })
}

/// Returns a control for the bone that holds the lower lip and not the upper.
pub fn jaw_bone(avatar: &Avatar, probe: &MouthProbe) -> Option<Wired> {
    let [upper, lower] =
        [probe.mouth.upper, probe.mouth.lower].map(|margin| margin[4].corners[0] as usize);
    let is_jaw = |&node: &usize| {
        let shares = avatar.shares(node);
        shares[lower] - shares[upper] > 0.3
    };
    let lineages =
        avatar.model.node_weights[lower].iter().map(|&(node, _)| avatar.model.nodes.lineage(node));
    // Lip bones hang from the jaw, which is hinged furthest back.
    let depth = |node: &usize| avatar.pivot(*node).z;
    let node = lineages.flatten().filter(is_jaw).min_by(|a, b| depth(a).total_cmp(&depth(b)))?;
    let turns = vec![Turn { node, radians: [JAW_RADIANS, 0.0, 0.0] }];
    Some(Wired::new(
        format!("the bone {}", bone_name(avatar, node)),
        Drive { morphs: Vec::new(), turns },
    ))
}
