//! The contents of a stack file, before validation.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::StackError;
use crate::path::{LIFE, STANDARD, canonical};
use crate::poses::Blend;
use crate::program::RawProgram;

/// `IdleTable` is the type of the `[life]` table, which another crate interprets.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StackFile<IdleTable = serde::de::IgnoredAny> {
    pub format_version: Option<u64>,
    pub life: IdleTable,
    pub(crate) across_groups: Option<Blend>,
    pub(crate) channels: BTreeMap<String, RawChannel>,
    pub(crate) controls: BTreeMap<String, RawControl>,
    pub(crate) groups: BTreeMap<String, RawGroup>,
    pub(crate) poses: BTreeMap<String, RawPose>,
    pub(crate) clips: BTreeMap<String, RawClip>,
    pub(crate) programs: BTreeMap<String, RawProgram>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RawChannel {
    pub min: Option<f32>,
    pub max: Option<f32>,
    pub default: Option<f32>,
    /// The weight of the speech model's value.
    pub speech: Option<f32>,
    pub locked: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RawControl {
    pub min: Option<f32>,
    pub max: Option<f32>,
    pub default: Option<f32>,
    pub drives: Option<BTreeMap<String, f32>>,
    /// A key whose value multiplies everything that this control drives.
    pub scaled_by: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RawGroup {
    pub blend: Option<Blend>,
    /// Whether the lip guard stops this group from reopening lips that speech has shut.
    pub yields_to_lips: Option<bool>,
    /// A key that fades the whole group out as it rises to 1.
    pub muted_by: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RawPose {
    pub groups: Option<Vec<String>>,
    pub values: BTreeMap<String, f32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RawClip {
    pub file: Option<PathBuf>,
    pub tracks: Vec<serde_json::Value>,
    pub duration: Option<f64>,
    #[serde(rename = "loop")]
    pub loops: bool,
}

impl<IdleTable> StackFile<IdleTable> {
    /// Fills in from `defaults` whatever this file omits. Driving a locked channel is an error, so
    /// any default drive of a channel that this file locks is dropped.
    pub fn merge_over<Other>(mut self, mut defaults: StackFile<Other>) -> Result<Self, StackError> {
        self.channels =
            self.channels.into_iter().map(|(path, entry)| (canonical(&path), entry)).collect();
        self.controls =
            self.controls.into_iter().map(|(path, entry)| (canonical(&path), entry)).collect();
        // Nothing would write or read an unknown key under these prefixes, so it is a typo.
        let is_built_in = |path: &&String| path.starts_with(LIFE) || path.starts_with(STANDARD);
        let mut built_in = self.controls.keys().filter(is_built_in);
        if let Some(path) = built_in.find(|path| !defaults.controls.contains_key(*path)) {
            let known = defaults.controls.keys().map(String::as_str);
            return Err(StackError::unknown("key", path, known));
        }
        let is_used = |name: &String| {
            defaults.groups.contains_key(name)
                || self
                    .poses
                    .values()
                    .any(|pose| pose.groups.iter().flatten().any(|group| group == name))
        };
        if let Some(name) = self.groups.keys().find(|name| !is_used(name)) {
            let cause = "has no pose. Put one in it, or correct its name";
            return Err(StackError::invalid(format!("the group `{name}`"), cause));
        }
        let is_unlocked = |path: &String| {
            self.channels.get(path).is_none_or(|channel| channel.locked != Some(true))
        };
        defaults
            .controls
            .values_mut()
            .flat_map(|control| &mut control.drives)
            .for_each(|drives| drives.retain(|path, _| is_unlocked(path)));
        defaults
            .channels
            .iter_mut()
            .filter(|(path, _)| !is_unlocked(path))
            .for_each(|(_, channel)| channel.speech = None);

        for (path, base) in defaults.channels {
            let channel = self.channels.entry(path).or_default();
            (channel.speech, channel.locked) =
                (channel.speech.or(base.speech), channel.locked.or(base.locked));
        }
        for (path, base) in defaults.controls {
            let control = self.controls.entry(path).or_default();
            *control = RawControl {
                min: control.min.or(base.min),
                max: control.max.or(base.max),
                default: control.default.or(base.default),
                drives: control.drives.take().or(base.drives),
                scaled_by: control.scaled_by.take().or(base.scaled_by),
            };
        }
        for (name, base) in defaults.groups {
            let group = self.groups.entry(name).or_default();
            (group.blend, group.yields_to_lips) =
                (group.blend.or(base.blend), group.yields_to_lips.or(base.yields_to_lips));
            group.muted_by = group.muted_by.take().or(base.muted_by);
        }
        for (name, base) in defaults.poses {
            let groups = base.groups.clone();
            let pose = self.poses.entry(name).or_insert(base);
            pose.groups = pose.groups.take().or(groups);
        }
        self.clips = defaults.clips.into_iter().chain(self.clips).collect();
        self.programs = defaults.programs.into_iter().chain(self.programs).collect();
        self.across_groups = self.across_groups.or(defaults.across_groups);
        Ok(self)
    }
}
