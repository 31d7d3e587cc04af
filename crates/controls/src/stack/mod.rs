//! A checked stack: every name resolved to a number, and everything in the order of evaluation.

mod build;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alive_files::text::keys::suggestion;
use serde::Serialize;

use crate::path::{POSES, canonical, weight_of};
use crate::poses::{Blend, GroupShare};
use crate::program::Program;
use crate::{Clip, Leaves, StackError};

/// A key of one [`Stack`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(pub(crate) usize);

#[derive(Clone, Debug, Serialize)]
pub struct KeyInfo {
    pub path: String,
    pub min: f32,
    pub max: f32,
    pub default: f32,
    pub locked: bool,
    /// `speech` or `life`, which alone write it.
    pub source: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Drive {
    pub from: usize,
    pub weight: f32,
    pub scaled_by: Option<usize>,
}

#[derive(Clone)]
pub(crate) struct BoundClip {
    pub name: String,
    pub file: Option<PathBuf>,
    pub clip: Clip,
    pub loops: bool,
    /// For each track, the key of each part.
    pub keys: Vec<Vec<usize>>,
}

/// The first keys are the channels, in the order of their leaves, and then come the morphs' speech keys.
#[derive(Clone)]
pub struct Stack {
    /// `rig/{faceId}/`, with which any path may start.
    pub prefix: String,
    pub leaves: Leaves,
    pub(crate) keys: Vec<KeyInfo>,
    numbers: BTreeMap<String, usize>,
    pub(crate) drives: Vec<Vec<Drive>>,
    pub(crate) groups: Vec<Vec<GroupShare>>,
    pub(crate) across_groups: Blend,
    pub(crate) clips: Vec<BoundClip>,
    pub(crate) programs: Vec<Program>,
    /// Keys by their numbers, and programs by theirs after the last key's.
    pub(crate) order: Vec<usize>,
    pub(crate) needs: Vec<Vec<usize>>,
}

impl Stack {
    pub fn keys(&self) -> &[KeyInfo] {
        &self.keys
    }

    pub fn all_keys(&self) -> impl Iterator<Item = Key> + use<> {
        (0..self.keys.len()).map(Key)
    }

    pub fn clip_files(&self) -> impl Iterator<Item = &Path> {
        self.clips.iter().filter_map(|own| own.file.as_deref())
    }

    pub fn info(&self, key: Key) -> &KeyInfo {
        &self.keys[key.0]
    }

    /// `by` is who asks, for the error.
    pub fn key(&self, path: &str, by: &str) -> Result<Key, StackError> {
        self.find(path, by).map(Key)
    }

    /// Refuses a key that is locked, or a source's.
    pub fn writable_key(&self, path: &str, by: &str) -> Result<Key, StackError> {
        self.writable(path, by).map(Key)
    }

    pub fn pose_weight(&self, pose: &str) -> Result<Key, StackError> {
        let known = self
            .keys
            .iter()
            .filter_map(|key| key.path.strip_prefix(POSES)?.strip_suffix("/weight"));
        self.numbers
            .get(&weight_of(pose))
            .map(|&key| Key(key))
            .ok_or_else(|| StackError::unknown("pose", pose, known))
    }

    pub fn channel(&self, leaf: usize) -> Key {
        Key(leaf)
    }

    pub fn clip_names(&self) -> impl Iterator<Item = &str> {
        self.clips.iter().map(|own| own.name.as_str())
    }

    pub fn program_names(&self) -> impl Iterator<Item = &str> {
        self.programs.iter().map(|own| own.name.as_str())
    }

    pub fn clip(&self, name: &str) -> Result<usize, StackError> {
        self.clip_names()
            .position(|own| own == name)
            .ok_or_else(|| StackError::unknown("clip", name, self.clip_names()))
    }

    /// Whether it loops unless it is told otherwise.
    pub fn clip_loops(&self, clip: usize) -> bool {
        self.clips[clip].loops
    }

    pub fn program(&self, name: &str) -> Result<usize, StackError> {
        let found = self.program_names().position(|own| own == name);
        found.ok_or_else(|| StackError::unknown("program", name, self.program_names()))
    }

    /// For each key, whether anything that it drives ends in a leaf.
    pub fn reaching_leaves(&self) -> Vec<bool> {
        let mut reaches =
            Vec::from_iter((0..self.needs.len()).map(|key| key < self.leaves.all.len()));
        for &one in self.order.iter().rev() {
            if reaches[one] {
                self.needs[one].iter().for_each(|&needed| reaches[needed] = true);
            }
        }
        reaches.truncate(self.keys.len());
        reaches
    }

    fn find(&self, path: &str, by: &str) -> Result<usize, StackError> {
        let path = canonical(path);
        let path = path.strip_prefix(&self.prefix).unwrap_or(&path);
        self.numbers.get(path).copied().ok_or_else(|| {
            match self.leaves.all.iter().find(|leaf| leaf.path == path) {
                Some(leaf) => StackError::Leaf {
                    by: by.into(),
                    path: path.into(),
                    channel: leaf.channel.clone(),
                },
                None => {
                    let ending = format!("/{path}");
                    let known = Vec::from_iter(self.keys.iter().map(|key| key.path.as_str()));
                    let remedy = match known.iter().find(|own| own.ends_with(&ending)) {
                        Some(whole) => format!("Did you mean `{whole}`?"),
                        None => suggestion(path, &known),
                    };
                    StackError::UnknownPath { by: by.into(), path: path.into(), remedy }
                }
            }
        })
    }

    fn writable(&self, path: &str, by: &str) -> Result<usize, StackError> {
        let key = self.find(path, by)?;
        self.check_writable(key, by).map(|()| key)
    }

    pub(crate) fn check_writable(&self, key: usize, by: &str) -> Result<(), StackError> {
        match &self.keys[key] {
            KeyInfo { path, locked: true, .. } => {
                Err(StackError::Locked { by: by.into(), path: path.clone() })
            }
            KeyInfo { path, source: Some(owner), .. } => Err(StackError::Owned {
                by: by.into(),
                path: path.clone(),
                owner: (*owner).into(),
                remedy: "Write a key that it drives",
            }),
            _ => Ok(()),
        }
    }
}
