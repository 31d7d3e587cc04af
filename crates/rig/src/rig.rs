use std::collections::{BTreeMap, BTreeSet};

use glam::{Affine3A, Vec3};
use rayon::prelude::*;

use crate::error::require;
use crate::{
    BlendShape, Control, InvalidRig, JOINT_CHANNELS, Mapping, MeshPart, Pose, RetargetMap,
    RigParts, arkit_aliases, skeleton,
};

/// A validated rig: corrective products, a joint matrix, a skeleton, blend shapes and skinning.
#[derive(Clone, Debug)]
pub struct Rig {
    parts: RigParts,
    pub(crate) inverse_bind: Vec<Affine3A>,
}

impl Rig {
    pub fn new(parts: RigParts) -> Result<Self, InvalidRig> {
        validate(&parts)?;
        Ok(Self::from_validated(parts))
    }

    fn from_validated(parts: RigParts) -> Self {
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

    /// The rig with its rest vertices and joints moved by a smooth warp of space.
    ///
    /// If `warps_shapes_of` is true for a control, its blend shapes are warped too, so that an
    /// eyelid still closes. Other shapes keep their offsets.
    /// Joints that no control moves stay in place, because a MetaHuman shares them with its body.
    pub fn warped(
        &self,
        warp: impl Fn(Vec3) -> Vec3 + Sync,
        warps_shapes_of: impl Fn(&Control) -> bool,
    ) -> Self {
        let mut parts = self.parts.clone();
        parts.positions = self.rest().par_iter().map(|&vertex| warp(vertex)).collect();
        for shape in &mut parts.shapes {
            if parts.controls.get(shape.input as usize).is_some_and(&warps_shapes_of) {
                shape.vertices.par_iter().zip(&mut shape.offsets).for_each(|(&vertex, offset)| {
                    let (before, after) =
                        (self.rest()[vertex as usize], parts.positions[vertex as usize]);
                    *offset += (warp(before + *offset) - (before + *offset)) - (after - before);
                });
            }
        }
        let (world, driven) = (self.joint_rest_transforms(), self.driven_joints());
        let shift = |joint: usize| {
            let position = Vec3::from(world[joint].translation);
            if driven[joint] { warp(position) - position } else { Vec3::ZERO }
        };
        for (index, joint) in parts.joints.iter_mut().enumerate() {
            joint.translation += match joint.parent.map(|parent| parent as usize) {
                Some(parent) => {
                    self.inverse_bind[parent].transform_vector3(shift(index) - shift(parent))
                }
                None => shift(index),
            };
        }
        let mut warped = Self::from_validated(parts);
        let blinks = ["eyeBlinkLeft", "eyeBlinkRight"].map(|name| self.control_for(name));
        for control in
            blinks.into_iter().flatten().filter(|&c| warps_shapes_of(&self.controls()[c]))
        {
            let shape = self.joint_correction(&warped, control, &warp);
            warped.parts.shapes.extend(shape);
        }
        warped
    }

    /// A joint turns as far after a warp as before. This shape takes the vertices that a control's
    /// joints move to where the warp puts their old pose.
    fn joint_correction(
        &self,
        warped: &Self,
        control: usize,
        warp: impl Fn(Vec3) -> Vec3,
    ) -> Option<BlendShape> {
        let resting = Vec::from_iter(self.controls().iter().map(Control::resting_value));
        let mut values = resting.clone();
        values[control] = 1.0;
        if self.joint_changes(&values) == self.joint_changes(&resting) {
            return None;
        }
        let (open, shut, mut pose) = (self.pose(&resting), self.pose(&values), Pose::default());
        warped.forward(&values, &mut pose);
        let correction = |vertex: usize| {
            let influences = self.parts.skin[vertex].iter();
            let skinning = influences.map(|i| pose.skinning()[i.joint as usize].matrix3 * i.weight);
            let offset = skinning.reduce(|a, b| a + b)?.inverse()
                * (warp(shut[vertex]) - pose.vertices[vertex]);
            offset.is_finite().then_some((vertex as u32, offset))
        };
        let moved = (0..shut.len()).filter(|&vertex| shut[vertex].distance(open[vertex]) > 1e-5);
        let (vertices, offsets) = moved.filter_map(correction).unzip();
        Some(BlendShape { input: control as u32, vertices, offsets })
    }

    /// For each joint, whether a control moves it or one of its ancestors.
    fn driven_joints(&self) -> Vec<bool> {
        let mut driven = vec![false; self.parts.joints.len()];
        for (output, row) in self.parts.joint_groups.iter().flat_map(|group| group.rows()) {
            driven[output / JOINT_CHANNELS] |= row.iter().any(|&value| value != 0.0);
        }
        for (index, joint) in self.parts.joints.iter().enumerate() {
            driven[index] |= joint.parent.is_some_and(|parent| driven[parent as usize]);
        }
        driven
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

    #[test]
    fn a_lid_that_a_joint_moves_still_reaches_its_place_after_a_warp() {
        let mut parts = random_rig(3).parts().clone();
        let lid = *parts.joint_groups[0].inputs.iter().min().unwrap() as usize;
        parts.controls[lid] = Control::unit("eyeBlinkLeft");
        let (rig, stretch) = (Rig::new(parts).unwrap(), Vec3::new(1.0, 1.4, 0.8));
        let shut = |rig: &Rig| rig.pose(&rig.arkit_values(&[("eyeBlinkLeft", 1.0)]));
        let worst = |warps_shapes: bool| {
            let pairs =
                shut(&rig).into_iter().zip(shut(&rig.warped(|v| v * stretch, |_| warps_shapes)));
            pairs.map(|(before, after)| after.distance(before * stretch)).fold(0.0, f32::max)
        };
        assert!(worst(true) < 1e-4 && worst(false) > 1e-2, "{} {}", worst(true), worst(false));
    }

    #[test]
    fn joints_follow_a_warp() {
        let (rig, shift) = (random_rig(3), Vec3::new(0.3, -0.2, 0.5));
        let moved = rig.warped(|vertex| vertex + shift, |_| true).pose(&CONTROLS);
        for (before, after) in rig.pose(&CONTROLS).iter().zip(moved) {
            assert!(after.distance(*before + shift) < 1e-4);
        }
    }
}
