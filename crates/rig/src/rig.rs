use std::collections::{BTreeMap, BTreeSet};

use glam::{Affine3A, Vec3};

use crate::error::require;
use crate::{
    BlendShape, Control, InvalidRig, JOINT_CHANNELS, Mapping, MeshPart, RetargetMap, RigParts,
    arkit_aliases, skeleton,
};

/// A validated rig: corrective products, a joint matrix, a skeleton, blend shapes and skinning.
#[derive(Clone, Debug)]
pub struct Rig {
    pub(crate) parts: RigParts,
    pub(crate) inverse_bind: Vec<Affine3A>,
}

impl Rig {
    pub fn new(parts: RigParts) -> Result<Self, InvalidRig> {
        validate(&parts)?;
        Ok(Self::from_validated(parts))
    }

    pub(crate) fn from_validated(parts: RigParts) -> Self {
        let rest = skeleton::rest_world(&parts.joints);
        Self { inverse_bind: rest.iter().map(Affine3A::inverse).collect(), parts }
    }

    pub fn parts(&self) -> &RigParts {
        &self.parts
    }

    pub fn controls(&self) -> &[Control] {
        &self.parts.controls
    }

    pub fn rest(&self) -> &[Vec3] {
        &self.parts.positions
    }

    /// Converts ARKit weights to one value per control. Unknown names are skipped.
    pub fn arkit_values(&self, values: &[(&str, f32)]) -> Vec<f32> {
        let (names, values): (Vec<&str>, Vec<f32>) = values.iter().copied().unzip();
        let map = RetargetMap::new(&names, self, &Mapping::new());
        let mapped = BTreeMap::from_iter(map.controls().into_iter().zip(map.apply(&values)));
        let value = |control: &Control| mapped.get(control.name.as_str()).copied().unwrap_or(0.0);
        self.controls().iter().map(value).collect()
    }

    /// The index of the first control that an ARKit name moves.
    pub fn control_for(&self, arkit_name: &str) -> Option<usize> {
        self.arkit_values(&[(arkit_name, 1.0)]).iter().position(|&value| value != 0.0)
    }

    /// Sets `arkit_alias` on each control that `mapping` targets and whose name is not standard.
    pub fn with_names_from(mut self, mapping: &Mapping) -> Self {
        let aliases = arkit_aliases(mapping);
        for control in &mut self.parts.controls {
            if let Some(&name) = aliases.get(control.name.as_str()) {
                control.arkit_alias = Some(name.into());
            }
        }
        self
    }

    pub fn joint_rest_transforms(&self) -> Vec<Affine3A> {
        skeleton::rest_world(&self.parts.joints)
    }

    /// The rig reduced to the given distinct vertices, in that order and without triangles.
    pub fn subset(&self, vertices: &[u32]) -> Self {
        let full = &self.parts;
        let mut new_index = vec![None; full.positions.len()];
        for (new, &old) in (0..).zip(vertices) {
            new_index[old as usize] = Some(new);
        }
        let restrict = |shape: &BlendShape| {
            let entries = shape.vertices.iter().zip(&shape.offsets);
            let (vertices, offsets) =
                entries.filter_map(|(&p, &offset)| Some((new_index[p as usize]?, offset))).unzip();
            BlendShape { input: shape.input, vertices, offsets }
        };
        Self::from_validated(RigParts {
            controls: full.controls.clone(),
            gui: full.gui.clone(),
            products: full.products.clone(),
            joints: full.joints.clone(),
            joint_groups: full.joint_groups.clone(),
            meshes: vec![MeshPart { name: "subset".into(), vertices: vertices.len() as u32 }],
            positions: pick(&full.positions, vertices),
            colours: pick(&full.colours, vertices),
            triangles: Vec::new(),
            uvs: Default::default(),
            shapes: full.shapes.iter().map(restrict).collect(),
            skin: pick(&full.skin, vertices),
        })
    }

    /// Moves each rest vertex by `offset(index)`, and changes nothing else.
    pub fn displaced(mut self, offset: impl Fn(usize) -> Vec3) -> Self {
        for (index, position) in self.parts.positions.iter_mut().enumerate() {
            *position += offset(index);
        }
        self
    }
}

pub(crate) fn pick<T: Clone>(items: &[T], indices: &[u32]) -> Vec<T> {
    indices.iter().map(|&index| items[index as usize].clone()).collect()
}

fn validate(parts: &RigParts) -> Result<(), InvalidRig> {
    let in_range = |indices: &[u32], limit: usize| indices.iter().all(|&n| (n as usize) < limit);
    let all_finite = |vertices: &[Vec3]| vertices.iter().all(|vertex| vertex.is_finite());
    let (vertices, joints) = (parts.positions.len(), parts.joints.len());
    let controls = parts.controls.len();
    let inputs = controls + parts.products.len();

    require(vertices > 0, "it has no vertices")?;
    require(all_finite(&parts.positions), "a vertex position is not finite")?;
    let mesh_total: usize = parts.meshes.iter().map(|mesh| mesh.vertices as usize).sum();
    require(
        [mesh_total, parts.colours.len(), parts.skin.len()] == [vertices; 3],
        "its meshes, colours and skin weights have different vertex counts",
    )?;
    require(
        in_range(parts.triangles.as_flattened(), vertices),
        "a triangle names a missing vertex",
    )?;
    require(
        [0, parts.triangles.len()].contains(&parts.uvs.triangles.len())
            && in_range(parts.uvs.triangles.as_flattened(), parts.uvs.coordinates.len()),
        "its UVs do not match its triangles",
    )?;
    let mut names = BTreeSet::new();
    for control in &parts.controls {
        require(names.insert(&control.name), "two controls have the same name")?;
        require(control.min <= 0.0 && 0.0 <= control.max, "a control's range does not include 0")?;
    }
    for curve in &parts.gui {
        let mut values = curve.pieces.iter().flat_map(|p| [p.from, p.to, p.slope, p.intercept]);
        require(
            in_range(&[curve.control], controls) && values.all(f32::is_finite),
            "its GUI table does not fit the controls",
        )?;
    }
    for product in &parts.products {
        require(product.gain.is_finite(), "a product's weight is not a finite number")?;
        require(in_range(&product.controls, controls), "a product names a missing control")?;
    }
    for (index, joint) in parts.joints.iter().enumerate() {
        require(in_range(joint.parent.as_slice(), index), "a joint comes before its parent")?;
        require(
            joint.translation.is_finite() && joint.rotation.is_normalized(),
            "a joint has an invalid rest transform",
        )?;
    }
    let mut driven = BTreeSet::new();
    for group in &parts.joint_groups {
        require(
            in_range(&group.inputs, inputs)
                && in_range(&group.outputs, JOINT_CHANNELS * joints)
                && group.values.len() == group.inputs.len() * group.outputs.len()
                && group.values.iter().all(|value| value.is_finite()),
            "a joint group does not fit the controls and joints",
        )?;
        require(group.outputs.iter().all(|&o| driven.insert(o)), "joint groups overlap")?;
    }
    for shape in &parts.shapes {
        require(
            (shape.input as usize) < inputs
                && in_range(&shape.vertices, vertices)
                && shape.vertices.len() == shape.offsets.len(),
            "a blend shape does not fit the controls and vertices",
        )?;
        require(all_finite(&shape.offsets), "a blend shape holds a number that is not finite")?;
    }
    for influences in parts.skin.iter().filter(|influences| !influences.is_empty()) {
        let total: f32 = influences.iter().map(|influence| influence.weight).sum();
        require((total - 1.0).abs() < 1e-2, "a vertex's skin weights do not sum to 1")?;
        let joints_exist = influences.iter().all(|influence| (influence.joint as usize) < joints);
        require(joints_exist, "a skin weight names a missing joint")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_rig::{CONTROLS, random_rig};

    #[test]
    fn broken_tables_are_refused() {
        let corruptions: [fn(&mut RigParts); 6] = [
            |parts| parts.positions[0].x = f32::NAN,
            |parts| parts.triangles[0][0] = 999,
            |parts| parts.joints[1].parent = Some(2),
            |parts| parts.joint_groups[0].values.truncate(1),
            |parts| parts.shapes[0].input = 99,
            |parts| parts.skin[1][0].weight += 0.5,
        ];
        for (index, corrupt) in corruptions.into_iter().enumerate() {
            let mut parts = random_rig(1).parts().clone();
            corrupt(&mut parts);
            assert!(Rig::new(parts).is_err(), "case {index}");
        }
    }

    #[test]
    fn a_subset_poses_like_the_full_rig() {
        let rig = random_rig(2);
        let full = rig.pose(&CONTROLS);
        assert_eq!(rig.subset(&[7, 2]).pose(&CONTROLS), [full[7], full[2]]);
    }
}
