//! Turns a file's morph targets and VRM expressions into controls.

use alive_rig::{Control, Mapping, arkit_aliases};
use alive_rig_import::gltf_file::{Avatar, Drive, Morph, MorphWeight};
use glam::Vec3;

use crate::{AvatarError, hints};

/// Two shapes of one meaning that are more alike than this are duplicates, and not halves.
const DUPLICATE_COSINE: f32 = 0.5;

/// A control, and what it does to the file.
#[derive(Clone)]
pub struct Wired {
    pub control: Control,
    pub drive: Drive,
    /// Movement that the file lacks, which an export adds as a morph target.
    pub added: Vec<(u32, Vec3)>,
}

impl Wired {
    pub fn new(name: impl Into<String>, drive: Drive) -> Self {
        Self { control: Control::unit(name), drive, added: Vec::new() }
    }

    pub fn offsets(&self, avatar: &Avatar, rest: &[Vec3]) -> Vec<Vec3> {
        let mut offsets = avatar.offsets(&self.drive, rest);
        self.added.iter().for_each(|&(vertex, offset)| offsets[vertex as usize] += offset);
        offsets
    }

    pub fn means(&self, arkit_name: &str) -> bool {
        self.control.arkit_name() == Some(arkit_name)
    }

    /// Whether nothing says what the control is for.
    pub fn is_unclaimed(&self) -> bool {
        self.control.arkit_name().is_none() && self.control.arkit_alias.is_none()
    }

    pub fn supersede(&mut self) {
        self.control.arkit_alias = Some(String::new());
    }
}

pub fn check_mapping<'a>(
    mapping: &Mapping,
    controls: impl Iterator<Item = &'a Control>,
) -> Result<(), AvatarError> {
    let controls = Vec::from_iter(controls.map(|control| control.name.clone()));
    let unknown =
        mapping.values().flat_map(|targets| targets.keys()).find(|name| !controls.contains(name));
    unknown.cloned().map_or(Ok(()), |name| Err(AvatarError::UnknownControl { name, controls }))
}

/// Also makes the default weights of shapes that speech does not drive a part of the resting face.
pub fn own_controls(avatar: &mut Avatar, mapping: &Mapping) -> Vec<Wired> {
    let (mut own, mut earlier, mut last_node) = (Vec::<Wired>::new(), 0, None);
    let aliases = arkit_aliases(mapping);
    for morph in &avatar.model.morphs {
        if last_node.replace(morph.node) != Some(morph.node) {
            earlier = own.len();
        }
        let is_taken = |other: &&Morph| {
            other.node == morph.node && other.target < morph.target && other.name == morph.name
        };
        let suffix = avatar
            .model
            .morphs
            .iter()
            .find(is_taken)
            .map_or(String::new(), |_| format!("#{}", morph.target));
        let mut new = Wired::new(morph.name.clone() + &suffix, Drive::default());
        // The teeth's `blendShape2.jawOpen` follows the skin's `blendShape1.jawOpen`.
        let matches = Vec::from_iter(
            (0..earlier)
                .filter(|&n| new.control.arkit_name().is_some_and(|name| own[n].means(name))),
        );
        let same_name = own.iter().position(|other| other.control.name == new.control.name);
        let index = same_name.or((matches.len() == 1).then(|| matches[0])).unwrap_or_else(|| {
            new.control.arkit_alias = aliases.get(morph.name.as_str()).map(|&name| name.into());
            own.push(new);
            own.len() - 1
        });
        let (wired, entry) =
            (&mut own[index], MorphWeight { node: morph.node, target: morph.target, weight: 1.0 });
        if wired.drive.morphs.contains(&entry) {
            continue;
        }
        wired.drive.morphs.push(entry);
        let is_driven = !wired.is_unclaimed()
            || hints::is_blink(&morph.name)
            || hints::opener_rank(&morph.name).is_some();
        if !is_driven && morph.default_weight != 0.0 {
            let weight = morph.default_weight;
            avatar.binding.rest.push(MorphWeight { weight, ..entry });
            (wired.control.min, wired.control.max) = ((-weight).min(0.0), (1.0 - weight).max(0.0));
        }
    }
    for (name, drive) in avatar.model.vrm().iter().flat_map(|vrm| vrm.expressions()) {
        if own.iter().all(|other| other.control.name != name) {
            own.push(Wired::new(&name, drive));
            own.last_mut().expect("it was added").control.arkit_alias =
                aliases.get(name.as_str()).map(|&name| name.into());
        }
    }
    supersede_duplicates(avatar, &mut own, mapping);
    own
}

/// Some makers ship two full sets of shapes. Driving both would double every movement.
fn supersede_duplicates(avatar: &Avatar, own: &mut [Wired], mapping: &Mapping) {
    let rest = &avatar.model.parts.positions;
    let dot = |a: &[Vec3], b: &[Vec3]| a.iter().zip(b).map(|(a, b)| a.dot(*b)).sum::<f32>();
    let is_mapped =
        |wired: &Wired| mapping.values().any(|targets| targets.contains_key(&wired.control.name));
    for later in 0..own.len() {
        let Some(name) = own[later].control.arkit_name().filter(|_| !is_mapped(&own[later])) else {
            continue;
        };
        let is_duplicate = own[..later].iter().filter(|other| other.means(name)).any(|other| {
            let [a, b] = [other, &own[later]].map(|wired| wired.offsets(avatar, rest));
            dot(&a, &b) > DUPLICATE_COSINE * (dot(&a, &a) * dot(&b, &b)).sqrt()
        });
        if is_duplicate {
            own[later].supersede();
        }
    }
}
