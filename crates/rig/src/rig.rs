use std::collections::{BTreeMap, BTreeSet};

use glam::{Affine3A, Vec3};
use rayon::prelude::*;

use crate::error::require;
use crate::{
    BlendShape, Control, InvalidRig, JOINT_CHANNELS, Mapping, MeshPart, RetargetMap, RigParts,
    names_given, skeleton,
};

/// A checked rig: products of controls, a joint matrix, a hierarchy, blend shapes and skinning.
#[derive(Clone, Debug)]
pub struct Rig {
    parts: RigParts,
    /// Each joint's resting place in the world, inverted.
    pub(crate) unbind: Vec<Affine3A>,
}

impl Rig {
    pub fn new(parts: RigParts) -> Result<Self, InvalidRig> {
        check(&parts)?;
        Ok(Self::from_checked(parts))
    }

    fn from_checked(parts: RigParts) -> Self {
        let unbind = skeleton::at_rest(&parts.joints).iter().map(Affine3A::inverse).collect();
        Self { parts, unbind }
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

    /// One value a control, from ARKit names. The others rest; names that the rig lacks are skipped.
    pub fn arkit_values(&self, values: &[(&str, f32)]) -> Vec<f32> {
        let (names, values): (Vec<&str>, Vec<f32>) = values.iter().copied().unzip();
        let wiring = RetargetMap::new(&names, self, &Mapping::new());
        let reached = BTreeMap::from_iter(wiring.controls().into_iter().zip(wiring.apply(&values)));
        self.controls()
            .iter()
            .map(|c| reached.get(c.name.as_str()).copied().unwrap_or(0.0))
            .collect()
    }

    /// The first control that an ARKit name moves.
    pub fn control_for(&self, arkit_name: &str) -> Option<usize> {
        self.arkit_values(&[(arkit_name, 1.0)]).iter().position(|&value| value != 0.0)
    }

    /// The rig with each control of unknown name standing for the ARKit name that is mapped to it.
    pub fn with_names_from(mut self, mapping: &Mapping) -> Self {
        let given = names_given(mapping);
        for control in &mut self.parts.controls {
            control.stands_for = given.get(control.name.as_str()).map(|&name| name.into());
        }
        self
    }

    /// Each joint's resting place in the world.
    pub fn joint_places(&self) -> Vec<Affine3A> {
        skeleton::at_rest(&self.parts.joints)
    }

    /// The same rig on distinct `points` alone, in that order and without triangles.
    pub fn subset(&self, points: &[u32]) -> Self {
        let whole = &self.parts;
        let mut new_number = vec![None; whole.positions.len()];
        for (new, &old) in (0..).zip(points) {
            new_number[old as usize] = Some(new);
        }
        let cut = |shape: &BlendShape| {
            let entries = shape.points.iter().zip(&shape.offsets);
            let (points, offsets) =
                entries.filter_map(|(&p, &offset)| Some((new_number[p as usize]?, offset))).unzip();
            BlendShape { input: shape.input, points, offsets }
        };
        Self::from_checked(RigParts {
            controls: whole.controls.clone(),
            gui: whole.gui.clone(),
            products: whole.products.clone(),
            joints: whole.joints.clone(),
            joint_groups: whole.joint_groups.clone(),
            meshes: vec![MeshPart { name: "subset".into(), points: points.len() as u32 }],
            positions: pick(&whole.positions, points),
            colours: pick(&whole.colours, points),
            triangles: Vec::new(),
            uvs: Default::default(),
            shapes: whole.shapes.iter().map(cut).collect(),
            skin: pick(&whole.skin, points),
        })
    }

    /// The rig with its resting points and its joints moved by a smooth map of space.
    ///
    /// The shapes of the controls that `conforms` picks are carried through the map too, so that
    /// they end where their surroundings went, as a lid must. The others keep their offsets.
    /// Joints that no control moves stay too: a MetaHuman shares them with its body.
    pub fn warped(
        &self,
        map: impl Fn(Vec3) -> Vec3 + Sync,
        conforms: impl Fn(&Control) -> bool,
    ) -> Self {
        let mut parts = self.parts.clone();
        parts.positions = self.rest().par_iter().map(|&point| map(point)).collect();
        for shape in &mut parts.shapes {
            if parts.controls.get(shape.input as usize).is_some_and(&conforms) {
                shape.points.par_iter().zip(&mut shape.offsets).for_each(|(&point, offset)| {
                    let (before, after) =
                        (self.rest()[point as usize], parts.positions[point as usize]);
                    *offset += (map(before + *offset) - (before + *offset)) - (after - before);
                });
            }
        }
        let (world, driven) = (self.joint_places(), self.driven_joints());
        let shift = |joint: usize| {
            let place = Vec3::from(world[joint].translation);
            if driven[joint] { map(place) - place } else { Vec3::ZERO }
        };
        for (number, joint) in parts.joints.iter_mut().enumerate() {
            joint.translation += match joint.parent.map(|parent| parent as usize) {
                Some(parent) => {
                    self.unbind[parent].transform_vector3(shift(number) - shift(parent))
                }
                None => shift(number),
            };
        }
        Self::from_checked(parts)
    }

    /// For each joint, whether a control moves it or one of its ancestors.
    fn driven_joints(&self) -> Vec<bool> {
        let mut driven = vec![false; self.parts.joints.len()];
        for (output, row) in self.parts.joint_groups.iter().flat_map(|group| group.rows()) {
            driven[output / JOINT_CHANNELS] |= row.iter().any(|&value| value != 0.0);
        }
        for (number, joint) in self.parts.joints.iter().enumerate() {
            driven[number] |= joint.parent.is_some_and(|parent| driven[parent as usize]);
        }
        driven
    }

    /// The rig with each resting point moved by `offset(its number)`, and all else as it is.
    pub fn nudged(mut self, offset: impl Fn(usize) -> Vec3) -> Self {
        for (number, position) in self.parts.positions.iter_mut().enumerate() {
            *position += offset(number);
        }
        self
    }
}

pub(crate) fn pick<T: Clone>(all: &[T], numbers: &[u32]) -> Vec<T> {
    numbers.iter().map(|&number| all[number as usize].clone()).collect()
}

fn check(parts: &RigParts) -> Result<(), InvalidRig> {
    let below = |numbers: &[u32], limit: usize| numbers.iter().all(|&n| (n as usize) < limit);
    let finite = |points: &[Vec3]| points.iter().all(|point| point.is_finite());
    let (points, joints) = (parts.positions.len(), parts.joints.len());
    let inputs = parts.controls.len() + parts.products.len();

    require(points > 0, "it has no points")?;
    require(finite(&parts.positions), "a point is not a finite number")?;
    let in_meshes: usize = parts.meshes.iter().map(|mesh| mesh.points as usize).sum();
    require(
        [in_meshes, parts.colours.len(), parts.skin.len()] == [points; 3],
        "its meshes, colours and skin weights are not for the same points",
    )?;
    require(below(parts.triangles.as_flattened(), points), "a triangle names a missing point")?;
    require(
        [0, parts.triangles.len()].contains(&parts.uvs.triangles.len())
            && below(parts.uvs.triangles.as_flattened(), parts.uvs.coordinates.len()),
        "its UVs are not for its triangles",
    )?;
    let mut names = BTreeSet::new();
    for control in &parts.controls {
        require(names.insert(&control.name), "two controls have the same name")?;
        require(control.min <= 0.0 && 0.0 <= control.max, "a control cannot rest at 0")?;
    }
    for curve in &parts.gui {
        let mut numbers = curve.pieces.iter().flat_map(|p| [p.from, p.to, p.slope, p.cut]);
        require(
            below(&[curve.control], parts.controls.len()) && numbers.all(f32::is_finite),
            "its GUI table does not fit the controls",
        )?;
    }
    for product in &parts.products {
        require(product.gain.is_finite(), "a product's weight is not a finite number")?;
        require(
            below(&product.controls, parts.controls.len()),
            "a product names a missing control",
        )?;
    }
    for (number, joint) in parts.joints.iter().enumerate() {
        require(below(joint.parent.as_slice(), number), "a joint comes before its parent")?;
        require(
            joint.translation.is_finite() && joint.rotation.is_normalized(),
            "a joint has no valid resting place",
        )?;
    }
    let mut driven = BTreeSet::new();
    for group in &parts.joint_groups {
        require(
            below(&group.inputs, inputs)
                && below(&group.outputs, JOINT_CHANNELS * joints)
                && group.values.len() == group.inputs.len() * group.outputs.len()
                && group.values.iter().all(|value| value.is_finite()),
            "a joint group does not fit the controls and joints",
        )?;
        require(group.outputs.iter().all(|&o| driven.insert(o)), "joint groups overlap")?;
    }
    for shape in &parts.shapes {
        require(
            (shape.input as usize) < inputs
                && below(&shape.points, points)
                && shape.points.len() == shape.offsets.len(),
            "a blend shape does not fit the controls and points",
        )?;
        require(finite(&shape.offsets), "a blend shape holds a number that is not finite")?;
    }
    for influences in parts.skin.iter().filter(|influences| !influences.is_empty()) {
        let total: f32 = influences.iter().map(|influence| influence.weight).sum();
        require((total - 1.0).abs() < 1e-2, "a point's skin weights do not sum to 1")?;
        let known = influences.iter().all(|influence| (influence.joint as usize) < joints);
        require(known, "a skin weight names a missing joint")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_rig::{CONTROLS, random_rig};

    #[test]
    fn broken_tables_are_refused() {
        let breaks: [fn(&mut RigParts); 6] = [
            |parts| parts.positions[0].x = f32::NAN,
            |parts| parts.triangles[0][0] = 999,
            |parts| parts.joints[1].parent = Some(2),
            |parts| parts.joint_groups[0].values.truncate(1),
            |parts| parts.shapes[0].input = 99,
            |parts| parts.skin[1][0].weight += 0.5,
        ];
        for (number, spoil) in breaks.into_iter().enumerate() {
            let mut parts = random_rig(1).parts().clone();
            spoil(&mut parts);
            assert!(Rig::new(parts).is_err(), "case {number}");
        }
    }

    #[test]
    fn a_subset_poses_like_the_whole() {
        let rig = random_rig(2);
        let whole = rig.pose(&CONTROLS);
        assert_eq!(rig.subset(&[7, 2]).pose(&CONTROLS), [whole[7], whole[2]]);
    }

    #[test]
    fn joints_follow_a_warp() {
        let (rig, shift) = (random_rig(3), Vec3::new(0.3, -0.2, 0.5));
        let moved = rig.warped(|point| point + shift, |_| true).pose(&CONTROLS);
        for (before, after) in rig.pose(&CONTROLS).iter().zip(moved) {
            assert!(after.distance(*before + shift) < 1e-4);
        }
    }
}
