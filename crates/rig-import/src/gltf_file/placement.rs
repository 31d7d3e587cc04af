//! Where a file's scene puts each point: by its node, or by its skin in the pose that was saved.

use glam::Mat4;
use gltf::accessor::{DataType, Dimensions};
use gltf::{Document, Node, Primitive, Semantic};

use super::arrays::{CUT_SHORT, check_array};

/// Each node's place in the world; `None` for one that is not in the file's scene.
pub(super) fn node_places(file: &Document) -> Vec<Option<Mat4>> {
    let mut places = vec![None; file.nodes().len()];
    let mut is_child = vec![false; places.len()];
    file.nodes().flat_map(|node| node.children()).for_each(|child| is_child[child.index()] = true);
    let roots: Vec<Node> = match file.default_scene().or(file.scenes().next()) {
        Some(scene) => scene.nodes().collect(),
        None => file.nodes().filter(|node| !is_child[node.index()]).collect(),
    };
    let mut waiting = Vec::from_iter(roots.into_iter().map(|root| (root, Mat4::IDENTITY)));
    while let Some((node, above)) = waiting.pop() {
        // Visiting each node once ends the walk in a file whose nodes form a loop.
        if places[node.index()].is_none() {
            let place = above * Mat4::from_cols_array_2d(&node.transform().matrix());
            places[node.index()] = Some(place);
            waiting.extend(node.children().map(|child| (child, place)));
        }
    }
    places
}

/// One transform for each of a primitive's points. glTF has a skinned mesh ignore its own node.
pub(super) fn point_transforms(
    primitive: &Primitive,
    points: usize,
    node: Option<&Node>,
    places: &[Option<Mat4>],
    buffers: &[Vec<u8>],
) -> Result<Vec<Mat4>, String> {
    let data = |buffer: gltf::Buffer| buffers.get(buffer.index()).map(Vec::as_slice);
    let skin = node.and_then(Node::skin).filter(|_| primitive.get(&Semantic::Joints(0)).is_some());
    let Some(skin) = skin else {
        return Ok(vec![
            node.and_then(|node| places[node.index()]).unwrap_or(Mat4::IDENTITY);
            points
        ]);
    };
    let joints = skin.joints().map(|joint| places[joint.index()]).collect::<Option<Vec<_>>>();
    let mut joints = joints.ok_or("a skin's joint is not in the scene")?;
    if let Some(accessor) = skin.inverse_bind_matrices() {
        check_array(&accessor, &[DataType::F32], Dimensions::Mat4)?;
        let unbinds = skin.reader(data).read_inverse_bind_matrices().ok_or(CUT_SHORT)?;
        joints
            .iter_mut()
            .zip(unbinds)
            .for_each(|(joint, unbind)| *joint *= Mat4::from_cols_array_2d(&unbind));
    }

    let (mut sums, reader) = (vec![(Mat4::ZERO, 0.0); points], primitive.reader(data));
    let sets = (0..).map_while(|set| {
        Some((set, primitive.get(&Semantic::Joints(set))?, primitive.get(&Semantic::Weights(set))?))
    });
    for (set, numbers, weights) in sets {
        check_array(&numbers, &[DataType::U8, DataType::U16], Dimensions::Vec4)?;
        check_array(&weights, &[DataType::U8, DataType::U16, DataType::F32], Dimensions::Vec4)?;
        let numbers = reader.read_joints(set).ok_or(CUT_SHORT)?.into_u16();
        let weights = reader.read_weights(set).ok_or(CUT_SHORT)?.into_f32();
        for ((sum, total), (numbers, weights)) in sums.iter_mut().zip(numbers.zip(weights)) {
            for (number, weight) in numbers.into_iter().zip(weights).filter(|pair| pair.1 > 0.0) {
                *sum += *joints
                    .get(usize::from(number))
                    .ok_or("a skin weight names a missing joint")?
                    * weight;
                *total += weight;
            }
        }
    }
    let unweighted = joints.first().copied().unwrap_or(Mat4::IDENTITY);
    Ok(sums
        .into_iter()
        .map(|(sum, total)| if total > 0.0 { sum / total } else { unweighted })
        .collect())
}
