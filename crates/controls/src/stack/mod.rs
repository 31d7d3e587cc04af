//! A validated stack, with names resolved to indices and keys sorted for evaluation.

mod build;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alive_files::text::keys::suggestion;
use serde::Serialize;

use crate::path::{POSES, canonical, pose_weight_path};
use crate::poses::{Blend, GroupPoses};
use crate::program::Program;
use crate::{Clip, Leaves, StackError};

/// The index of a named value in one [`Stack`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(pub(crate) usize);

#[derive(Clone, Debug, Serialize)]
pub struct KeyInfo {
    pub path: String,
    pub min: f32,
    pub max: f32,
    pub default: f32,
    pub locked: bool,
    /// `speech` or `life` if only the speech model or only idle motion may write this key.
    pub source: Option<&'static str>,
}

/// A weighted link that adds the value of the key `from` to another key.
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
    /// For each track, the key of each component.
    pub keys: Vec<Vec<usize>>,
}

/// The keys start with one channel for each leaf, followed by one speech key for each morph.
#[derive(Clone)]
pub struct Stack {
    /// The optional prefix of any path: `rig/{faceId}/`.
    pub prefix: String,
    pub leaves: Leaves,
    pub(crate) keys: Vec<KeyInfo>,
    indices: BTreeMap<String, usize>,
    pub(crate) drives: Vec<Vec<Drive>>,
    pub(crate) groups: Vec<Vec<GroupPoses>>,
    pub(crate) across_groups: Blend,
    pub(crate) clips: Vec<BoundClip>,
    pub(crate) programs: Vec<Program>,
    /// The evaluation order of keys and programs. Program `i` is stored as `keys.len() + i`.
    pub(crate) order: Vec<usize>,
    pub(crate) dependencies: Vec<Vec<usize>>,
}

impl Stack {
    pub fn keys(&self) -> &[KeyInfo] {
        &self.keys
    }

    pub fn all_keys(&self) -> impl Iterator<Item = Key> + use<> {
        (0..self.keys.len()).map(Key)
    }

    pub fn clip_files(&self) -> impl Iterator<Item = &Path> {
        self.clips.iter().filter_map(|clip| clip.file.as_deref())
    }

    pub fn info(&self, key: Key) -> &KeyInfo {
        &self.keys[key.0]
    }

    /// Looks up a key. `caller` names the referrer for error messages, such as "the clip `wink`".
    pub fn key(&self, path: &str, caller: &str) -> Result<Key, StackError> {
        self.find(path, caller).map(Key)
    }

    /// Fails if the key is locked or if only speech or idle motion may write it.
    pub fn writable_key(&self, path: &str, caller: &str) -> Result<Key, StackError> {
        self.writable(path, caller).map(Key)
    }

    pub fn pose_weight(&self, pose: &str) -> Result<Key, StackError> {
        let paths = self.keys.iter().map(|key| &key.path);
        let known = paths.filter_map(|path| path.strip_prefix(POSES)?.strip_suffix("/weight"));
        self.indices
            .get(&pose_weight_path(pose))
            .map(|&key| Key(key))
            .ok_or_else(|| StackError::unknown("pose", pose, known))
    }

    pub fn channel(&self, leaf: usize) -> Key {
        Key(leaf)
    }

    pub fn clip_names(&self) -> impl Iterator<Item = &str> {
        self.clips.iter().map(|clip| clip.name.as_str())
    }

    pub fn program_names(&self) -> impl Iterator<Item = &str> {
        self.programs.iter().map(|program| program.name.as_str())
    }

    pub fn clip(&self, name: &str) -> Result<usize, StackError> {
        self.clip_names()
            .position(|known| known == name)
            .ok_or_else(|| StackError::unknown("clip", name, self.clip_names()))
    }

    /// Whether the clip loops by default.
    pub fn clip_loops(&self, clip: usize) -> bool {
        self.clips[clip].loops
    }

    pub fn program(&self, name: &str) -> Result<usize, StackError> {
        let index = self.program_names().position(|known| known == name);
        index.ok_or_else(|| StackError::unknown("program", name, self.program_names()))
    }

    /// Returns, for each key, whether it affects any leaf.
    pub fn affects_leaves(&self) -> Vec<bool> {
        let mut affects =
            Vec::from_iter((0..self.dependencies.len()).map(|key| key < self.leaves.items.len()));
        for &node in self.order.iter().rev() {
            if affects[node] {
                self.dependencies[node].iter().for_each(|&input| affects[input] = true);
            }
        }
        affects.truncate(self.keys.len());
        affects
    }

    fn find(&self, path: &str, caller: &str) -> Result<usize, StackError> {
        let path = canonical(path);
        let path = path.strip_prefix(&self.prefix).unwrap_or(&path);
        self.indices.get(path).copied().ok_or_else(|| {
            match self.leaves.items.iter().find(|leaf| leaf.path == path) {
                Some(leaf) => StackError::Leaf {
                    caller: caller.into(),
                    path: path.into(),
                    channel: leaf.channel.clone(),
                },
                None => {
                    let suffix = format!("/{path}");
                    let known = Vec::from_iter(self.keys.iter().map(|key| key.path.as_str()));
                    let remedy = match known.iter().find(|key| key.ends_with(&suffix)) {
                        Some(full_path) => format!("Did you mean `{full_path}`?"),
                        None => suggestion(path, &known),
                    };
                    StackError::UnknownPath { caller: caller.into(), path: path.into(), remedy }
                }
            }
        })
    }

    fn writable(&self, path: &str, caller: &str) -> Result<usize, StackError> {
        let key = self.find(path, caller)?;
        self.check_writable(key, caller).map(|()| key)
    }

    pub(crate) fn check_writable(&self, key: usize, caller: &str) -> Result<(), StackError> {
        match &self.keys[key] {
            KeyInfo { path, locked: true, .. } => {
                Err(StackError::Locked { caller: caller.into(), path: path.clone() })
            }
            KeyInfo { path, source: Some(owner), .. } => Err(StackError::Owned {
                caller: caller.into(),
                path: path.clone(),
                owner: (*owner).into(),
                remedy: "Write a key that it drives",
            }),
            _ => Ok(()),
        }
    }
}
