//! Finds each vertex's world transform, from its node or, if it is skinned, from its joints.

use glam::Mat4;
use gltf::accessor::{DataType, Dimensions};
use gltf::{Document, Node, Primitive, Semantic};

use super::accessors::{FLOAT_TYPES, TRUNCATED, check_accessor};

/// Returns each node's world transform, or `None` for a node outside the file's scene.
pub fn world_transforms(file: &Document) -> Vec<Option<Mat4>> {
    let mut world = vec![None; file.nodes().len()];
    let mut is_child = vec![false; world.len()];
    file.nodes().flat_map(|node| node.children()).for_each(|child| is_child[child.index()] = true);
    let roots: Vec<Node> = match file.default_scene().or(file.scenes().next()) {
        Some(scene) => scene.nodes().collect(),
        None => file.nodes().filter(|node| !is_child[node.index()]).collect(),
    };
    let mut stack = Vec::from_iter(roots.into_iter().map(|root| (root, Mat4::IDENTITY)));
    while let Some((node, parent)) = stack.pop() {
        // Each node is visited only once, in case the file's nodes form a cycle.
        if world[node.index()].is_none() {
            let transform = parent * Mat4::from_cols_array_2d(&node.transform().matrix());
            world[node.index()] = Some(transform);
            stack.extend(node.children().map(|child| (child, transform)));
        }
    }
    world
}

/// Returns each vertex's transform. In glTF, a skinned mesh ignores the transform of its node.
pub fn vertex_transforms(
    primitive: &Primitive,
    count: usize,
    node: Option<&Node>,
    world: &[Option<Mat4>],
    buffers: &[Vec<u8>],
) -> Result<Vec<Mat4>, String> {
    let data = |buffer: gltf::Buffer| buffers.get(buffer.index()).map(Vec::as_slice);
    let skin = node.and_then(Node::skin).filter(|_| primitive.get(&Semantic::Joints(0)).is_some());
    let Some(skin) = skin else {
        let transform = node.and_then(|node| world[node.index()]).unwrap_or(Mat4::IDENTITY);
        return Ok(vec![transform; count]);
    };
    let joints = skin.joints().map(|joint| world[joint.index()]).collect::<Option<Vec<_>>>();
    let mut joints = joints.ok_or("a skin's joint is not in the scene")?;
    if let Some(accessor) = skin.inverse_bind_matrices() {
        check_accessor(&accessor, &[DataType::F32], Dimensions::Mat4)?;
        let inverse_binds = skin.reader(data).read_inverse_bind_matrices().ok_or(TRUNCATED)?;
        for (joint, inverse_bind) in joints.iter_mut().zip(inverse_binds) {
            *joint *= Mat4::from_cols_array_2d(&inverse_bind);
        }
    }

    let (mut sums, reader) = (vec![(Mat4::ZERO, 0.0); count], primitive.reader(data));
    let sets = (0..).map_while(|set| {
        Some((set, primitive.get(&Semantic::Joints(set))?, primitive.get(&Semantic::Weights(set))?))
    });
    for (set, indices, weights) in sets {
        check_accessor(&indices, &[DataType::U8, DataType::U16], Dimensions::Vec4)?;
        check_accessor(&weights, FLOAT_TYPES, Dimensions::Vec4)?;
        let indices = reader.read_joints(set).ok_or(TRUNCATED)?.into_u16();
        let weights = reader.read_weights(set).ok_or(TRUNCATED)?.into_f32();
        for ((sum, total), (indices, weights)) in sums.iter_mut().zip(indices.zip(weights)) {
            for (index, weight) in indices.into_iter().zip(weights).filter(|pair| pair.1 > 0.0) {
                let joint = joints.get(usize::from(index));
                *sum += *joint.ok_or("a skin weight names a missing joint")? * weight;
                *total += weight;
            }
        }
    }
    let fallback = joints.first().copied().unwrap_or(Mat4::IDENTITY);
    let average = |(sum, total): (Mat4, f32)| if total > 0.0 { sum / total } else { fallback };
    Ok(sums.into_iter().map(average).collect())
}
