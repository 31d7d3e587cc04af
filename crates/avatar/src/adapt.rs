//! Makes a rig of an avatar: its own controls, and then those that are solved from them.

use std::collections::BTreeSet;
use std::path::Path;

use alive_math::MM;
use alive_retarget::Lips;
use alive_rig::{BlendShape, Mapping, Rig, RigError, RigParts, arkit};
use alive_rig_import::gltf_file::{Avatar, Drive, Model};
use glam::{Quat, Vec3};
use rayon::prelude::*;

use crate::AvatarError;
use crate::bones::{bone_name, find_bones, jaw_bone};
use crate::eyes::{DIRECTIONS, SIDES, find_blinks, find_eye_bone, gaze_expressions, gaze_turns};
use crate::lips::{find_lips, jaw_drive, list};
use crate::mouth::{MouthSolver, undo_jaw};
use crate::own::{Wired, check_mapping, own_controls};
use crate::probe::MouthProbe;
use crate::teeth::follow_jaw;

pub struct Adapted {
    pub rig: Rig,
    pub avatar: Avatar,
    pub notes: Vec<(&'static str, String)>,
}

struct Adapter<'a> {
    avatar: Avatar,
    mapping: &'a Mapping,
    rest: Vec<Vec3>,
    lips: Lips,
    probe: MouthProbe,
    skin: Vec<u32>,
    /// The avatar's own controls come first.
    wired: Vec<Wired>,
    notes: Vec<(&'static str, String)>,
}

pub fn adapt(path: &Path, mapping: &Mapping) -> Result<Adapted, AvatarError> {
    let mut avatar = Avatar::new(Model::read(path)?);
    let mut wired = own_controls(&mut avatar, mapping);
    if wired.is_empty() && avatar.model.document.json["skins"][0].is_null() {
        return Err(AvatarError::NoControls { path: path.into() });
    }
    check_mapping(mapping, wired.iter().map(|wired| &wired.control))?;
    let missing = Vec::from_iter(avatar.model.missing_images().map(String::from));
    let mut notes = Vec::from_iter(
        (!missing.is_empty()).then(|| ("missing", format!("the textures {}", list(&missing)))),
    );
    let lips = find_lips(path, &mut avatar, &mut wired, mapping, &mut notes)?;
    let rest = avatar.rest();
    let probe = MouthProbe::new(&lips.mouth, &rest, &lips.skin);
    let skin = Vec::from_iter(BTreeSet::from_iter(lips.skin.as_flattened().iter().copied()));
    avatar.binding.bones = find_bones(&avatar, &rest, &probe, &skin);
    let mut adapter = Adapter { avatar, mapping, rest, lips, probe, skin, wired, notes };
    adapter.describe_placement();
    let own_count = adapter.wired.len();
    adapter.solve_mouth();
    adapter.move_teeth(own_count);
    adapter.solve_eyes();
    adapter.finish().map_err(|cause| {
        RigError::Unreadable { path: path.into(), cause: cause.to_string() }.into()
    })
}

impl Adapter<'_> {
    fn lacks(&self, name: &str) -> bool {
        !self.wired.iter().any(|wired| wired.means(name))
            && !self.mapping.keys().any(|curve| arkit::canonical_name(curve) == Some(name))
    }

    fn add(&mut self, mut wired: Wired) {
        if self
            .wired
            .iter()
            .any(|other| other.control.name.eq_ignore_ascii_case(&wired.control.name))
        {
            wired.control.name.insert_str(0, "solved.");
        }
        self.wired.push(wired);
    }

    fn describe_placement(&mut self) {
        let binding = &self.avatar.binding;
        let degrees =
            Quat::from_array(binding.rotation_xyzw).angle_between(Quat::IDENTITY).to_degrees();
        self.notes.extend(
            (degrees > 0.5).then(|| ("turned", format!("by {degrees:.0}°, to look along +z"))),
        );
        self.notes.extend(
            (binding.scale != 1.0)
                .then(|| ("scaled", format!("by {:.3}, to life size in metres", binding.scale))),
        );
        self.notes.extend(
            self.lips
                .is_drawn
                .then(|| ("mouth", "has no opening, so it stretches to speak".into())),
        );
        let bones = binding
            .bones
            .iter()
            .flat_map(|bones| [Some(bones.head), bones.neck, bones.body])
            .flatten();
        let names = Vec::from_iter(bones.map(|node| bone_name(&self.avatar, node)));
        let text = if names.is_empty() {
            "two bones that an export adds".into()
        } else {
            format!("its bones {}", list(&names))
        };
        self.notes.push(("head turns by", text));
    }

    fn solve_mouth(&mut self) {
        let has_jaw = !self.lacks("jawOpen");
        let bone = jaw_bone(&self.avatar, &self.probe).filter(|_| !has_jaw);
        let parts = Vec::from_iter(self.wired.iter().cloned().chain(bone));
        let solver = MouthSolver::new(&self.avatar, &self.rest, &self.probe, &parts);
        if let Some((closer, names)) = solver
            .closer(&self.rest, &self.probe)
            .filter(|(drive, _)| !has_jaw && drive.turns.is_empty())
        {
            self.avatar.binding.rest.extend(closer.morphs);
            self.rest = self.avatar.rest();
            self.notes.push(("lips shut by", format!("{}, as they rest apart", list(&names))));
        }
        for (wired, names) in solver.solve(|name| name == "jawOpen" && !has_jaw) {
            self.notes.push(("mouth opens by", list(&names)));
            self.add(wired);
        }
        let undo = undo_jaw(&jaw_drive(&self.wired, 1.0));
        let parts = Vec::from_iter(self.wired.iter().cloned().chain([undo]));
        let solver = MouthSolver::new(&self.avatar, &self.rest, &self.probe, &parts);
        for (wired, names) in solver.solve(|name| self.lacks(name)) {
            self.notes.extend(wired.means("mouthPucker").then(|| ("lips round by", list(&names))));
            self.add(wired);
        }
    }

    /// The controls from `own_count` on are solved ones, which may drop the chin too.
    fn move_teeth(&mut self, own_count: usize) {
        let (avatar, rest, probe) = (&self.avatar, &self.rest, &self.probe);
        let jaw = avatar.offsets(&jaw_drive(&self.wired, 1.0), rest);
        let Some((teeth, names)) = follow_jaw(avatar, rest, (&self.lips, probe), &jaw, &self.wired)
        else {
            return;
        };
        for (index, wired) in self.wired.iter_mut().enumerate() {
            let share = probe.chin().at(&wired.offsets(avatar, rest)).y / probe.chin().at(&jaw).y;
            if (index >= own_count || wired.means("jawOpen")) && share.abs() > 0.02 {
                wired.drive.add(&teeth.drive, share);
                wired
                    .added
                    .extend(teeth.added.iter().map(|&(vertex, offset)| (vertex, offset * share)));
            }
        }
        let source =
            if names.is_empty() { "a shape that an export adds".into() } else { list(&names) };
        self.notes.push(("lower teeth follow by", source));
    }

    fn solve_eyes(&mut self) {
        let (mut blink_names, mut bone_names) = (Vec::new(), Vec::new());
        let needs_blink = SIDES.iter().any(|(side, _)| self.lacks(&format!("eyeBlink{side}")));
        let candidates = if needs_blink { &self.wired[..] } else { &[] };
        let blinks = find_blinks(&self.avatar, &self.rest, &self.probe, &self.skin, candidates);
        for ((side, sign), blink) in SIDES.into_iter().zip(blinks) {
            let name = format!("eyeBlink{side}");
            if let Some((drive, shape)) = blink.filter(|_| self.lacks(&name)) {
                self.add(Wired::new(&name, drive));
                blink_names.push(shape);
            }
            let bone =
                find_eye_bone(&self.avatar, &self.rest, &self.probe, &self.skin, (side, sign));
            bone_names.extend(bone.map(|node| bone_name(&self.avatar, node)));
            let drives = bone.map_or_else(
                || gaze_expressions(&self.wired, sign),
                |node| gaze_turns(&self.avatar, node, sign),
            );
            let has_lids = !self.lacks(&name);
            for (direction, drive) in DIRECTIONS.into_iter().zip(drives) {
                self.add_gaze(&format!("eyeLook{direction}{side}"), drive, bone, has_lids);
            }
        }
        blink_names.dedup();
        self.notes.extend((!blink_names.is_empty()).then(|| ("eyes shut by", list(&blink_names))));
        self.notes.extend(
            (!bone_names.is_empty())
                .then(|| ("eyes turn by", format!("its bones {}", list(&bone_names)))),
        );
    }

    /// An empty control is added too, as idle motion can turn the eyeballs that it finds under lids.
    fn add_gaze(&mut self, name: &str, drive: Drive, bone: Option<usize>, has_lids: bool) {
        if self.lacks(name) && (has_lids || drive != Drive::default()) {
            return self.add(Wired::new(name, drive));
        }
        let Some((wired, bone)) = self.wired.iter_mut().find(|wired| wired.means(name)).zip(bone)
        else {
            return;
        };
        // The bone replaces a target that moves only the eyeball, so that the eye is not turned twice.
        let (shares, morphs) = (self.avatar.shares(bone), &self.avatar.model.morphs);
        let moved = |node: usize, target: usize| {
            let offsets = morphs
                .iter()
                .filter(move |m| (m.node, m.target) == (node, target))
                .flat_map(|m| &m.offsets);
            let placement = self.avatar.placement();
            offsets
                .filter(move |(_, offset)| placement.transform_vector3(*offset).length() > 0.5 * MM)
                .map(|(v, _)| shares[*v as usize] > 0.5)
        };
        let mut kept = wired.drive.clone();
        kept.morphs.retain(|m| {
            moved(m.node, m.target).any(|is_eyeball| !is_eyeball)
                || moved(m.node, m.target).next().is_none()
        });
        if !kept.morphs.iter().any(|m| moved(m.node, m.target).any(|is_eyeball| is_eyeball)) {
            kept.add(&drive, 1.0);
            wired.drive = kept;
        }
    }

    fn finish(self) -> Result<Adapted, alive_rig::InvalidRig> {
        let Self { mut avatar, rest, wired, notes, .. } = self;
        let shape = |(input, wired): (usize, &Wired)| {
            let moved = (0..)
                .zip(wired.offsets(&avatar, &rest))
                .filter(|(_, offset)| *offset != Vec3::ZERO);
            let (vertices, offsets) = moved.unzip();
            BlendShape { input: input as u32, vertices, offsets }
        };
        let shapes = wired.par_iter().enumerate().map(shape).collect();
        let controls = wired.iter().map(|wired| wired.control.clone()).collect();
        let rig =
            Rig::new(RigParts { controls, shapes, positions: rest, ..avatar.model.parts.clone() })?;
        avatar.binding.controls =
            wired.into_iter().map(|wired| (wired.control.name, wired.drive)).collect();
        Ok(Adapted { rig, avatar, notes })
    }
}
