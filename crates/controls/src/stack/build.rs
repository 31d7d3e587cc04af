//! Validates a stack file and builds the stack.

use std::collections::BTreeMap;
use std::path::Path;

use super::{BoundClip, Drive, KeyInfo, Stack};
use crate::file::{RawChannel, RawClip};
use crate::order::topological_order;
use crate::path::{CHANNELS, LIFE, POSES, SPEECH, canonical, pose_weight_path};
use crate::poses::{Blend, GroupPoses};
use crate::program::Program;
use crate::{Clip, Leaves, StackError, StackFile};

const DEFAULT_GROUP: &str = "expression";
/// A pose that moves a key by less than this does not affect it, as in Vizij.
const MIN_OFFSET: f32 = 1e-6;

impl Stack {
    /// The paths of clip files are relative to `folder`.
    pub fn new<IdleTable>(
        face: &str,
        leaves: Leaves,
        file: &StackFile<IdleTable>,
        folder: &Path,
    ) -> Result<Self, StackError> {
        let mut stack = Self {
            prefix: format!("rig/{}/", canonical(face)),
            leaves,
            keys: Vec::new(),
            indices: BTreeMap::new(),
            drives: Vec::new(),
            groups: Vec::new(),
            across_groups: file.across_groups.unwrap_or(Blend::Additive),
            clips: Vec::new(),
            programs: Vec::new(),
            order: Vec::new(),
            dependencies: Vec::new(),
        };
        stack.add_channels(&file.channels)?;
        stack.add_controls(file)?;
        stack.add_poses(file)?;
        for (name, raw) in &file.clips {
            stack.add_clip(name, raw, folder)?;
        }
        for (name, raw) in &file.programs {
            let caller = format!("the program `{name}`");
            let inputs = raw.inputs.iter().map(|path| stack.find(path, &caller));
            let inputs = inputs.collect::<Result<_, _>>()?;
            let outputs = raw.outputs.iter().map(|path| stack.writable(path, &caller));
            let outputs = outputs.collect::<Result<_, _>>()?;
            stack.programs.push(Program::new(name, raw, inputs, outputs)?);
        }
        stack.sort_keys()?;
        Ok(stack)
    }

    /// Adds a clip that the stack file does not name, and returns its index.
    pub fn add_clip_file(&mut self, path: &Path) -> Result<usize, StackError> {
        let raw = RawClip { file: Some(path.into()), ..Default::default() };
        self.add_clip(&path.to_string_lossy(), &raw, Path::new(""))?;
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
            let cause = format!(
                "has the default {default}, and runs from {min} to {max}. Give finite numbers with min <= default <= max"
            );
            return Err(StackError::invalid(format!("`{path}`"), cause));
        } else if self.indices.insert(path.clone(), self.keys.len()).is_some() {
            let cause = "is defined twice. Rename one of them";
            return Err(StackError::invalid(format!("`{path}`"), cause));
        }
        let source = [SPEECH, LIFE]
            .into_iter()
            .find(|prefix| path.starts_with(prefix))
            .map(|prefix| prefix.trim_end_matches('/'));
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

    fn add_channels(&mut self, raw: &BTreeMap<String, RawChannel>) -> Result<(), StackError> {
        let leaves = self.leaves.clone();
        let raw_channel = |channel: &str| raw.get(channel).copied().unwrap_or_default();
        for leaf in &leaves.items {
            let channel = raw_channel(&leaf.channel);
            let range =
                [channel.min.unwrap_or(leaf.range[0]), channel.max.unwrap_or(leaf.range[1])];
            let default = channel.default.unwrap_or(leaf.resting);
            let locked = channel.locked.unwrap_or(leaf.is_fixed);
            self.add_key(leaf.channel.clone(), range, default, locked)?;
        }
        for path in raw.keys() {
            if self.keys[self.find(path, "[channels]")?].path != *path {
                let cause = format!("has the face's prefix. Start it with {CHANNELS}");
                return Err(StackError::invalid(format!("`{path}` in [channels]"), cause));
            }
        }
        for (to, leaf) in leaves.items[..leaves.morph_count].iter().enumerate() {
            let path = leaf.channel.replacen(CHANNELS, SPEECH, 1);
            let from = self.add_key(path, leaf.range, leaf.resting, false)?;
            let weight =
                raw_channel(&leaf.channel).speech.unwrap_or(f32::from(!self.keys[to].locked));
            if weight != 0.0 {
                self.check_writable(to, "the channel's `speech` setting")?;
            }
            self.add_drive(to, Drive { from, weight, scaled_by: None })?;
        }
        Ok(())
    }

    fn add_controls<IdleTable>(&mut self, file: &StackFile<IdleTable>) -> Result<(), StackError> {
        for (path, control) in &file.controls {
            let is_reserved =
                [CHANNELS, SPEECH, POSES, "morph/", "transform/", "material/", "rig/"]
                    .iter()
                    .any(|prefix| path.starts_with(prefix));
            if is_reserved || path.is_empty() {
                let cause = "has a name that is reserved for other keys. Rename it";
                return Err(StackError::invalid(format!("the control `{path}`"), cause));
            }
            let range = [control.min.unwrap_or(0.0), control.max.unwrap_or(1.0)];
            self.add_key(canonical(path), range, control.default.unwrap_or(0.0), false)?;
        }
        for name in file.poses.keys() {
            self.add_key(pose_weight_path(name), [0.0, 1.0], 0.0, false)?;
        }
        for (path, control) in &file.controls {
            let caller = format!("the control `{path}`");
            let from = self.find(path, &caller)?;
            let scaled_by =
                control.scaled_by.as_ref().map(|path| self.find(path, &caller)).transpose()?;
            for (target, &weight) in control.drives.iter().flatten() {
                self.add_drive(self.writable(target, &caller)?, Drive { from, weight, scaled_by })?;
            }
        }
        Ok(())
    }

    fn add_poses<IdleTable>(&mut self, file: &StackFile<IdleTable>) -> Result<(), StackError> {
        for (name, pose) in &file.poses {
            let (caller, weight) = (format!("the pose `{name}`"), self.pose_weight(name)?.0);
            let names = pose.groups.clone().filter(|names| !names.is_empty());
            for group in names.unwrap_or(vec![DEFAULT_GROUP.into()]) {
                let raw = file.groups.get(&group).ok_or_else(|| {
                    StackError::unknown("group", &group, file.groups.keys().map(String::as_str))
                })?;
                let muted_by = raw
                    .muted_by
                    .as_ref()
                    .map(|path| self.find(path, &format!("the group `{group}`")))
                    .transpose()?;
                for (target, value) in &pose.values {
                    let key = self.writable(target, &caller)?;
                    let (KeyInfo { min, max, default, .. }, groups) =
                        (&self.keys[key], &mut self.groups[key]);
                    let offset = value.clamp(*min, *max) - default;
                    if offset.is_nan() {
                        let cause = format!("has no number for `{target}`. Give one");
                        return Err(StackError::invalid(caller, cause));
                    } else if offset.abs() < MIN_OFFSET {
                        continue;
                    }
                    match groups.iter_mut().find(|entry| entry.group == group) {
                        Some(entry) => entry.poses.push((weight, offset)),
                        None => groups.push(GroupPoses {
                            group: group.clone(),
                            blend: raw.blend.unwrap_or(Blend::Average),
                            yields_to_lips: raw.yields_to_lips.unwrap_or(true),
                            muted_by,
                            poses: vec![(weight, offset)],
                        }),
                    }
                }
            }
        }
        Ok(())
    }

    fn add_clip(&mut self, name: &str, raw: &RawClip, folder: &Path) -> Result<(), StackError> {
        let caller = format!("the clip `{name}`");
        let clip = match &raw.file {
            Some(file) if raw.tracks.is_empty() && raw.duration.is_none() => {
                Clip::read(&folder.join(file))?
            }
            Some(_) => {
                let cause = "has a `file`, and `tracks` or a `duration`. Keep one or the other";
                return Err(StackError::invalid(caller, cause));
            }
            None => Clip::from_inline_tracks(&raw.tracks, raw.duration).map_err(|cause| {
                StackError::invalid(&caller, format!("cannot be played: {cause}"))
            })?,
        };
        let bind_track = |track: &crate::Track| match track.parts.as_slice() {
            [] => Err(StackError::invalid(
                &caller,
                format!(
                    "has text values for `{}`, but keys hold numbers. Remove that track",
                    track.channel
                ),
            )),
            parts => parts
                .iter()
                .map(|part| self.writable(&format!("{}/{part}", track.channel), &caller))
                .collect(),
        };
        let keys = clip.tracks.iter().map(bind_track).collect::<Result<_, _>>()?;
        self.clips.push(BoundClip {
            name: name.into(),
            file: raw.file.as_ref().map(|file| folder.join(file)),
            clip,
            loops: raw.loops,
            keys,
        });
        Ok(())
    }

    fn sort_keys(&mut self) -> Result<(), StackError> {
        let key_dependencies = |(drives, groups): (&Vec<Drive>, &Vec<GroupPoses>)| {
            let mute_keys = groups.iter().filter_map(|group| group.muted_by);
            let inputs =
                drives.iter().flat_map(|drive| drive.scaled_by.into_iter().chain([drive.from]));
            Vec::from_iter(
                inputs
                    .chain(mute_keys)
                    .chain(groups.iter().flat_map(|entry| &entry.poses).map(|entry| entry.0)),
            )
        };
        self.dependencies = self.drives.iter().zip(&self.groups).map(key_dependencies).collect();
        for program in &self.programs {
            let node = self.dependencies.len();
            program.outputs.iter().for_each(|&key| self.dependencies[key].push(node));
            self.dependencies.push(program.inputs.clone());
        }
        let name = |node: usize| match self.keys.get(node) {
            Some(key) => key.path.clone(),
            None => format!("the program `{}`", self.programs[node - self.keys.len()].name),
        };
        self.order = topological_order(&self.dependencies)
            .map_err(|cycle| StackError::Cycle(cycle.into_iter().map(name).collect()))?;
        Ok(())
    }
}
