//! A stack as its file has it, before any check.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::StackError;
use crate::path::{LIFE, STANDARD, canonical};
use crate::poses::Blend;
use crate::program::WrittenProgram;

/// `Life` is the table of that name, which is another crate's to understand.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StackFile<Life = serde::de::IgnoredAny> {
    pub format_version: Option<u64>,
    pub life: Life,
    pub(crate) across_groups: Option<Blend>,
    pub(crate) channels: BTreeMap<String, WrittenChannel>,
    pub(crate) controls: BTreeMap<String, WrittenControl>,
    pub(crate) groups: BTreeMap<String, WrittenGroup>,
    pub(crate) poses: BTreeMap<String, WrittenPose>,
    pub(crate) clips: BTreeMap<String, WrittenClip>,
    pub(crate) programs: BTreeMap<String, WrittenProgram>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenChannel {
    pub min: Option<f32>,
    pub max: Option<f32>,
    pub default: Option<f32>,
    /// How much of the speech model's value it takes.
    pub speech: Option<f32>,
    pub locked: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenControl {
    pub min: Option<f32>,
    pub max: Option<f32>,
    pub default: Option<f32>,
    pub drives: Option<BTreeMap<String, f32>>,
    /// A key whose value multiplies all that it drives.
    pub scaled_by: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenGroup {
    pub blend: Option<Blend>,
    pub yields_to_lips: Option<bool>,
    /// A key that fades the whole group out as it rises to 1.
    pub muted_by: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenPose {
    pub groups: Option<Vec<String>>,
    pub values: BTreeMap<String, f32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenClip {
    pub file: Option<PathBuf>,
    pub tracks: Vec<serde_json::Value>,
    pub duration: Option<f64>,
    #[serde(rename = "loop")]
    pub loops: bool,
}

impl<Life> StackFile<Life> {
    /// Takes from `below` all that this file does not state. What `below` would write to a channel
    /// that this file locks is left out, so that only this file's own writes are refused.
    pub fn over<Other>(mut self, mut below: StackFile<Other>) -> Result<Self, StackError> {
        self.channels =
            self.channels.into_iter().map(|(path, own)| (canonical(&path), own)).collect();
        self.controls =
            self.controls.into_iter().map(|(path, own)| (canonical(&path), own)).collect();
        // Nothing would ever write or read these, so they are slips of the pen.
        let is_fixed = |path: &&String| path.starts_with(LIFE) || path.starts_with(STANDARD);
        if let Some(path) =
            self.controls.keys().filter(is_fixed).find(|path| !below.controls.contains_key(*path))
        {
            return Err(StackError::unknown(
                "key",
                path,
                below.controls.keys().map(String::as_str),
            ));
        }
        let is_used = |name: &String| {
            below.groups.contains_key(name)
                || self
                    .poses
                    .values()
                    .any(|pose| pose.groups.iter().flatten().any(|own| own == name))
        };
        if let Some(name) = self.groups.keys().find(|name| !is_used(name)) {
            return Err(StackError::invalid(
                format!("the group `{name}`"),
                "has no pose. Put one in it, or correct its name",
            ));
        }
        let is_free =
            |path: &String| self.channels.get(path).is_none_or(|own| own.locked != Some(true));
        below
            .controls
            .values_mut()
            .flat_map(|own| &mut own.drives)
            .for_each(|all| all.retain(|path, _| is_free(path)));
        below
            .channels
            .iter_mut()
            .filter(|(path, _)| !is_free(path))
            .for_each(|(_, own)| own.speech = None);

        for (path, usual) in below.channels {
            let own = self.channels.entry(path).or_default();
            (own.speech, own.locked) = (own.speech.or(usual.speech), own.locked.or(usual.locked));
        }
        for (path, usual) in below.controls {
            let own = self.controls.entry(path).or_default();
            *own = WrittenControl {
                min: own.min.or(usual.min),
                max: own.max.or(usual.max),
                default: own.default.or(usual.default),
                drives: own.drives.take().or(usual.drives),
                scaled_by: own.scaled_by.take().or(usual.scaled_by),
            };
        }
        for (name, usual) in below.groups {
            let own = self.groups.entry(name).or_default();
            (own.blend, own.yields_to_lips) =
                (own.blend.or(usual.blend), own.yields_to_lips.or(usual.yields_to_lips));
            own.muted_by = own.muted_by.take().or(usual.muted_by);
        }
        for (name, usual) in below.poses {
            let groups = usual.groups.clone();
            let own = self.poses.entry(name).or_insert(usual);
            own.groups = own.groups.take().or(groups);
        }
        self.clips = below.clips.into_iter().chain(self.clips).collect();
        self.programs = below.programs.into_iter().chain(self.programs).collect();
        self.across_groups = self.across_groups.or(below.across_groups);
        Ok(self)
    }
}
