//! The scene's tree of nodes, and how it places each vertex.

use glam::{Mat4, Quat, Vec3};
use serde_json::{Value, json};

use super::document::{Document, append, entries, index};

/// The nodes that a vertex follows, with weights that sum to 1.
pub type NodeWeights = Vec<(usize, f32)>;

pub struct Nodes {
    /// A node outside the scene has no transform.
    pub world: Vec<Option<Mat4>>,
    pub parents: Vec<Option<usize>>,
}

pub(super) fn numbers<const N: usize>(value: &Value) -> Option<[f32; N]> {
    Vec::from_iter(entries(value).iter().filter_map(|n| Some(n.as_f64()? as f32))).try_into().ok()
}

/// Returns a node's scale, rotation and translation.
pub fn local_transform(node: &Value) -> (Vec3, Quat, Vec3) {
    match numbers(&node["matrix"]) {
        Some(matrix) => Mat4::from_cols_array(&matrix).to_scale_rotation_translation(),
        None => (
            numbers(&node["scale"]).map_or(Vec3::ONE, Vec3::from),
            numbers(&node["rotation"]).map_or(Quat::IDENTITY, Quat::from_array),
            numbers(&node["translation"]).map_or(Vec3::ZERO, Vec3::from),
        ),
    }
}

/// Gives a file that lacks them a node for each mesh, and a scene.
pub(super) fn complete_scene(json: &mut Value) {
    if entries(&json["nodes"]).iter().all(|node| node["mesh"].is_null()) {
        for mesh in 0..entries(&json["meshes"]).len() {
            append(json, "nodes", json!({"mesh": mesh}));
        }
        (json["scenes"], json["scene"]) = (json!([]), 0.into());
    }
    if entries(&json["scenes"]).is_empty() {
        let mut is_root = vec![true; entries(&json["nodes"]).len()];
        for child in entries(&json["nodes"]).iter().flat_map(|node| entries(&node["children"])) {
            index(child)
                .and_then(|child| is_root.get_mut(child))
                .into_iter()
                .for_each(|is| *is = false);
        }
        let roots = Vec::from_iter((0..is_root.len()).filter(|&node| is_root[node]));
        (json["scenes"], json["scene"]) = (json!([{"nodes": roots}]), 0.into());
    }
}

impl Nodes {
    pub(super) fn new(json: &Value) -> Result<Self, String> {
        let (nodes, scene) = (entries(&json["nodes"]), index(&json["scene"]).unwrap_or(0));
        let (mut world, mut parents) = (vec![None; nodes.len()], vec![None; nodes.len()]);
        let roots = entries(&json["scenes"][scene]["nodes"]);
        let mut stack = Vec::from_iter(roots.iter().map(|root| (root, None, Mat4::IDENTITY)));
        while let Some((number, parent, to_world)) = stack.pop() {
            let number = index(number).filter(|&n| nodes.get(n).is_some_and(Value::is_object));
            let number = number.ok_or("its scene names a missing node")?;
            // Each node is visited only once, in case the file's nodes form a cycle.
            if world[number].is_none() {
                let (scale, rotation, translation) = local_transform(&nodes[number]);
                let local = numbers(&nodes[number]["matrix"]).as_ref().map_or(
                    Mat4::from_scale_rotation_translation(scale, rotation, translation),
                    Mat4::from_cols_array,
                );
                (world[number], parents[number]) = (Some(to_world * local), parent);
                let children = entries(&nodes[number]["children"]).iter();
                stack.extend(children.map(|child| (child, Some(number), to_world * local)));
            }
        }
        Ok(Self { world, parents })
    }

    /// Yields a node, and then each of its ancestors.
    pub fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.parents[node])
    }

    /// Returns each vertex's transform, and the nodes that it follows. In glTF, a skinned mesh
    /// ignores the transform of its own node.
    pub(super) fn place_vertices(
        &self,
        document: &Document,
        node: usize,
        attributes: &Value,
        count: usize,
    ) -> Result<Vec<(Mat4, NodeWeights)>, String> {
        let skin = index(&document.json["nodes"][node]["skin"]);
        let Some(skin) = skin.filter(|_| !attributes["JOINTS_0"].is_null()) else {
            return Ok(vec![(self.world[node].unwrap_or_default(), vec![(node, 1.0)]); count]);
        };
        let skin = &document.json["skins"][skin];
        let joint = |joint: &Value| Some((index(joint)?, (*self.world.get(index(joint)?)?)?));
        let joints: Option<Vec<_>> = entries(&skin["joints"]).iter().map(joint).collect();
        let mut joints =
            joints.filter(|j| !j.is_empty()).ok_or("a skin's joint is not in the scene")?;
        if let Some(accessor) = skin.get("inverseBindMatrices") {
            let (values, width) = document.read_floats(accessor, &[16])?;
            for ((_, joint), inverse_bind) in joints.iter_mut().zip(values.chunks(width)) {
                *joint *= Mat4::from_cols_slice(inverse_bind);
            }
        }

        let mut sums = vec![(Mat4::ZERO, NodeWeights::new()); count];
        let set = |set| {
            attributes.get(format!("JOINTS_{set}")).zip(attributes.get(format!("WEIGHTS_{set}")))
        };
        for (indices, weights) in (0..).map_while(set) {
            let (indices, weights) =
                (document.read_floats(indices, &[4])?.0, document.read_floats(weights, &[4])?.0);
            for ((sum, nodes), (indices, weights)) in
                sums.iter_mut().zip(indices.chunks(4).zip(weights.chunks(4)))
            {
                for (&index, &weight) in indices.iter().zip(weights).filter(|pair| *pair.1 > 0.0) {
                    let joint =
                        joints.get(index as usize).ok_or("a skin weight names a missing joint")?;
                    *sum += joint.1 * weight;
                    nodes.push((joint.0, weight));
                }
            }
        }
        let average = |(sum, mut nodes): (Mat4, NodeWeights)| {
            let total: f32 = nodes.iter().map(|(_, weight)| weight).sum();
            nodes.iter_mut().for_each(|(_, weight)| *weight /= total);
            if total > 0.0 { (sum / total, nodes) } else { (joints[0].1, vec![(joints[0].0, 1.0)]) }
        };
        Ok(sums.into_iter().map(average).collect())
    }
}
