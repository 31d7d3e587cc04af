//! From a stack's file to the checked stack.

use std::collections::BTreeMap;
use std::path::Path;

use super::{BoundClip, Drive, KeyInfo, Stack};
use crate::file::{WrittenChannel, WrittenClip};
use crate::order::in_order;
use crate::path::{CHANNELS, LIFE, POSES, SPEECH, canonical, weight_of};
use crate::poses::{Blend, GroupShare};
use crate::program::Program;
use crate::{Clip, Leaves, StackError, StackFile};

const USUAL_GROUP: &str = "expression";
/// A pose that moves a key by less has no say in it, as in Vizij.
const MIN_OFFSET: f32 = 1e-6;

impl Stack {
    /// The files of clips are looked for from `folder`.
    pub fn new<Life>(
        face: &str,
        leaves: Leaves,
        file: &StackFile<Life>,
        folder: &Path,
    ) -> Result<Self, StackError> {
        let mut stack = Self {
            prefix: format!("rig/{}/", canonical(face)),
            leaves,
            keys: Vec::new(),
            numbers: BTreeMap::new(),
            drives: Vec::new(),
            groups: Vec::new(),
            across_groups: file.across_groups.unwrap_or(Blend::Additive),
            clips: Vec::new(),
            programs: Vec::new(),
            order: Vec::new(),
            needs: Vec::new(),
        };
        stack.add_channels(&file.channels)?;
        stack.add_controls(file)?;
        stack.add_poses(file)?;
        for (name, written) in &file.clips {
            stack.add_clip(name, written, folder)?;
        }
        for (name, written) in &file.programs {
            let by = format!("the program `{name}`");
            let inputs = written
                .inputs
                .iter()
                .map(|path| stack.find(path, &by))
                .collect::<Result<_, _>>()?;
            let outputs = written
                .outputs
                .iter()
                .map(|path| stack.writable(path, &by))
                .collect::<Result<_, _>>()?;
            stack.programs.push(Program::new(name, written, inputs, outputs)?);
        }
        stack.put_in_order()?;
        Ok(stack)
    }

    /// Adds a clip that the stack's file does not name, and returns its number.
    pub fn add_clip_file(&mut self, path: &Path) -> Result<usize, StackError> {
        let written = WrittenClip { file: Some(path.into()), ..Default::default() };
        self.add_clip(&path.to_string_lossy(), &written, Path::new(""))?;
        Ok(self.clips.len() - 1)
    }

    fn add_key(
        &mut self,
        path: String,
        [min, max]: [f32; 2],
        default: f32,
        locked: bool,
    ) -> Result<usize, StackError> {
        if !(min.is_finite() && max.is_finite() && (min..=max).contains(&default)) {
            let fault = format!(
                "has the default {default}, and runs from {min} to {max}. Give finite numbers with min <= default <= max"
            );
            return Err(StackError::invalid(format!("`{path}`"), fault));
        } else if self.numbers.insert(path.clone(), self.keys.len()).is_some() {
            return Err(StackError::invalid(
                format!("`{path}`"),
                "is defined twice. Rename one of them",
            ));
        }
        let source = [SPEECH, LIFE]
            .into_iter()
            .find(|own| path.starts_with(own))
            .map(|own| own.trim_end_matches('/'));
        self.keys.push(KeyInfo { path, min, max, default, locked, source });
        self.drives.push(Vec::new());
        self.groups.push(Vec::new());
        Ok(self.keys.len() - 1)
    }

    fn add_drive(&mut self, to: usize, drive: Drive) -> Result<(), StackError> {
        if !drive.weight.is_finite() {
            let what = format!(
                "the weight of `{}` in `{}`",
                self.keys[drive.from].path, self.keys[to].path
            );
            return Err(StackError::invalid(what, "is not finite. Give a number"));
        }
        self.drives[to].extend((drive.weight != 0.0).then_some(drive));
        Ok(())
    }

    fn add_channels(
        &mut self,
        written: &BTreeMap<String, WrittenChannel>,
    ) -> Result<(), StackError> {
        let leaves = self.leaves.clone();
        let of = |channel: &str| written.get(channel).copied().unwrap_or_default();
        for leaf in &leaves.all {
            let own = of(&leaf.channel);
            let range = [own.min.unwrap_or(leaf.range[0]), own.max.unwrap_or(leaf.range[1])];
            self.add_key(
                leaf.channel.clone(),
                range,
                own.default.unwrap_or(leaf.resting),
                own.locked.unwrap_or(leaf.is_fixed),
            )?;
        }
        for path in written.keys() {
            if self.keys[self.find(path, "[channels]")?].path != *path {
                return Err(StackError::invalid(
                    format!("`{path}` in [channels]"),
                    format!("has the face's prefix. Start it with {CHANNELS}"),
                ));
            }
        }
        for (to, leaf) in leaves.all[..leaves.morphs].iter().enumerate() {
            let from = self.add_key(
                leaf.channel.replacen(CHANNELS, SPEECH, 1),
                leaf.range,
                leaf.resting,
                false,
            )?;
            let weight = of(&leaf.channel).speech.unwrap_or(f32::from(!self.keys[to].locked));
            if weight != 0.0 {
                self.check_writable(to, "its own `speech`")?;
            }
            self.add_drive(to, Drive { from, weight, scaled_by: None })?;
        }
        Ok(())
    }

    fn add_controls<Life>(&mut self, file: &StackFile<Life>) -> Result<(), StackError> {
        for (path, own) in &file.controls {
            let is_taken = [CHANNELS, SPEECH, POSES, "morph/", "transform/", "material/", "rig/"]
                .iter()
                .any(|own| path.starts_with(own));
            if is_taken || path.is_empty() {
                return Err(StackError::invalid(
                    format!("the control `{path}`"),
                    "has a name that is kept for other keys. Rename it",
                ));
            }
            self.add_key(
                canonical(path),
                [own.min.unwrap_or(0.0), own.max.unwrap_or(1.0)],
                own.default.unwrap_or(0.0),
                false,
            )?;
        }
        for name in file.poses.keys() {
            self.add_key(weight_of(name), [0.0, 1.0], 0.0, false)?;
        }
        for (path, own) in &file.controls {
            let by = format!("the control `{path}`");
            let (from, scaled_by) = (
                self.find(path, &by)?,
                own.scaled_by.as_ref().map(|path| self.find(path, &by)).transpose()?,
            );
            for (target, &weight) in own.drives.iter().flatten() {
                self.add_drive(self.writable(target, &by)?, Drive { from, weight, scaled_by })?;
            }
        }
        Ok(())
    }

    fn add_poses<Life>(&mut self, file: &StackFile<Life>) -> Result<(), StackError> {
        for (name, pose) in &file.poses {
            let (by, weight) = (format!("the pose `{name}`"), self.pose_weight(name)?.0);
            for group in pose
                .groups
                .clone()
                .filter(|all| !all.is_empty())
                .unwrap_or(vec![USUAL_GROUP.into()])
            {
                let written = file.groups.get(&group).ok_or_else(|| {
                    StackError::unknown("group", &group, file.groups.keys().map(String::as_str))
                })?;
                let muted_by = written
                    .muted_by
                    .as_ref()
                    .map(|path| self.find(path, &format!("the group `{group}`")))
                    .transpose()?;
                for (target, value) in &pose.values {
                    let key = self.writable(target, &by)?;
                    let (KeyInfo { min, max, default, .. }, shares) =
                        (&self.keys[key], &mut self.groups[key]);
                    let offset = value.clamp(*min, *max) - default;
                    if offset.is_nan() {
                        return Err(StackError::invalid(
                            by,
                            format!("has no number for `{target}`. Give one"),
                        ));
                    } else if offset.abs() < MIN_OFFSET {
                        continue;
                    }
                    match shares.iter_mut().find(|own| own.group == group) {
                        Some(share) => share.poses.push((weight, offset)),
                        None => shares.push(GroupShare {
                            group: group.clone(),
                            blend: written.blend.unwrap_or(Blend::Average),
                            yields_to_lips: written.yields_to_lips.unwrap_or(true),
                            muted_by,
                            poses: vec![(weight, offset)],
                        }),
                    }
                }
            }
        }
        Ok(())
    }

    fn add_clip(
        &mut self,
        name: &str,
        written: &WrittenClip,
        folder: &Path,
    ) -> Result<(), StackError> {
        let by = format!("the clip `{name}`");
        let clip = match &written.file {
            Some(file) if written.tracks.is_empty() && written.duration.is_none() => {
                Clip::read(&folder.join(file))?
            }
            Some(_) => {
                return Err(StackError::invalid(
                    by,
                    "has a `file`, and `tracks` or a `duration`. Keep one or the other",
                ));
            }
            None => Clip::of_typed_tracks(&written.tracks, written.duration)
                .map_err(|cause| StackError::invalid(&by, format!("cannot be played: {cause}")))?,
        };
        let keys_of = |track: &crate::Track| match track.parts.as_slice() {
            [] => Err(StackError::invalid(
                &by,
                format!(
                    "has texts for `{}`, and keys hold numbers. Take that track out",
                    track.channel
                ),
            )),
            parts => parts
                .iter()
                .map(|part| self.writable(&format!("{}/{part}", track.channel), &by))
                .collect(),
        };
        let keys = clip.tracks.iter().map(keys_of).collect::<Result<_, _>>()?;
        self.clips.push(BoundClip {
            name: name.into(),
            file: written.file.as_ref().map(|file| folder.join(file)),
            clip,
            loops: written.loops,
            keys,
        });
        Ok(())
    }

    fn put_in_order(&mut self) -> Result<(), StackError> {
        let of_key = |(drives, groups): (&Vec<Drive>, &Vec<GroupShare>)| {
            let muters = groups.iter().filter_map(|own| own.muted_by);
            let drivers =
                drives.iter().flat_map(|drive| drive.scaled_by.into_iter().chain([drive.from]));
            Vec::from_iter(
                drivers
                    .chain(muters)
                    .chain(groups.iter().flat_map(|own| &own.poses).map(|own| own.0)),
            )
        };
        self.needs = self.drives.iter().zip(&self.groups).map(of_key).collect();
        for program in &self.programs {
            let number = self.needs.len();
            program.outputs.iter().for_each(|&key| self.needs[key].push(number));
            self.needs.push(program.inputs.clone());
        }
        let name = |one: usize| match self.keys.get(one) {
            Some(key) => key.path.clone(),
            None => format!("the program `{}`", self.programs[one - self.keys.len()].name),
        };
        self.order = in_order(&self.needs)
            .map_err(|circle| StackError::Cycle(circle.into_iter().map(name).collect()))?;
        Ok(())
    }
}
