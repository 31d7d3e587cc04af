//! Lists a creator's releases, finds one by name, and rolls back to one.

use std::path::{Path, PathBuf};

use alive_files::{Name, text::keys};
use alive_release::checkpoint::{self, Manifest};
use serde::Serialize;
use serde_json::Value;

use crate::decisions::{Decisions, Rollback, now};
use crate::{Creator, ProjectError, Result, Root};

#[derive(Serialize)]
pub struct Release {
    pub creator: Name,
    pub name: String,
    pub current: bool,
    pub folder: String,
    #[serde(flatten)]
    pub info: Option<ReleaseInfo>,
    /// The reason why the release cannot be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct ReleaseInfo {
    pub promoted: String,
    pub run: String,
    #[serde(rename = "wrong")]
    pub known_issues: String,
    pub recordings: Vec<String>,
    /// The scores on this release's test clips.
    pub scores: Value,
    pub warnings: Vec<String>,
}

/// Lists the releases, oldest first, and verifies each against its manifest.
pub fn releases(creator: &Creator) -> Result<Vec<Release>> {
    if !creator.checkpoint_folder().exists() {
        creator.require_profile()?;
    }
    let current = creator.current_release();
    let describe = |(name, folder): (String, PathBuf)| Release {
        creator: creator.name.clone(),
        current: current.as_ref() == Some(&name),
        name,
        folder: folder.display().to_string(),
        info: checkpoint::read_manifest(&folder).ok().map(|manifest| ReleaseInfo {
            recordings: (manifest.record.get("lag_ms").and_then(Value::as_object))
                .map_or(Vec::new(), |lags| lags.keys().cloned().collect()),
            scores: manifest.record.get("scores").cloned().unwrap_or_default(),
            promoted: manifest.promoted_at,
            run: manifest.run,
            known_issues: manifest.known_issues,
            warnings: manifest.warnings,
        }),
        error: checkpoint::verify(&folder).err().map(|error| error.to_string()),
    };
    Ok(checkpoint::list(&creator.checkpoint_folder()).into_iter().map(describe).collect())
}

pub struct RolledBack {
    pub release: String,
    pub previous: Option<String>,
    /// The folder that now holds whatever stood in the place of the checkpoint's links.
    pub moved_to: Option<PathBuf>,
}

/// Makes a release current.
pub fn roll_back(creator: &Creator, name: &str, user: &str) -> Result<RolledBack> {
    let folder =
        find_release(creator, name.strip_prefix(&format!("{}@", creator.name)).unwrap_or(name))?;
    let _lock = creator.lock()?;
    let (manifest, _) = checkpoint::load(&folder)?;
    let (previous, mut decisions) = (creator.current_release(), Decisions::read(creator)?);
    if previous.as_ref() != Some(&manifest.release) {
        // Record the rollback before switching. Otherwise, after a crash, a build would undo it.
        let (to, from) = (manifest.release.clone(), previous.clone());
        decisions.build.motion.rollback = Some(Rollback { to, from, by: user.into(), when: now() });
        decisions.save_build()?;
    }
    let moved_to = checkpoint::make_current(&creator.checkpoint_folder(), &folder)?;
    Ok(RolledBack { release: manifest.release, previous, moved_to })
}

impl Creator {
    pub fn current_release_folder(&self) -> Option<PathBuf> {
        checkpoint::locate(&self.checkpoint_folder()).or_else(|| self.last_chosen_release())
    }

    pub fn current_manifest(&self) -> Option<Manifest> {
        checkpoint::read_manifest(&self.current_release_folder()?).ok()
    }

    pub fn current_release(&self) -> Option<String> {
        // Copying a checkpoint can turn its symlinks into folders, so prefer the manifest's name.
        let name = self.current_manifest().map(|manifest| manifest.release);
        name.or_else(|| Some(self.current_release_folder()?.file_name()?.to_str()?.into()))
    }

    /// Returns the newest release of a run with these known issues.
    pub fn release_of(&self, run: &str, issues: &str) -> Option<(Manifest, PathBuf)> {
        checkpoint::list(&self.checkpoint_folder()).into_iter().rev().find_map(|(_, folder)| {
            let manifest = checkpoint::read_manifest(&folder).ok()?;
            (manifest.run == run && manifest.known_issues == issues).then_some((manifest, folder))
        })
    }

    /// Whether the release in `folder` is one of this creator's, or a copy of one.
    pub fn owns_release(&self, folder: &Path) -> bool {
        let manifest = |folder: &Path| std::fs::read(folder.join(checkpoint::MANIFEST)).ok();
        let releases = checkpoint::list(&self.checkpoint_folder()).into_iter();
        let mut own = releases.map(|(_, folder)| folder).chain(self.current_release_folder());
        manifest(folder).is_some_and(|other| own.any(|own| manifest(&own).as_ref() == Some(&other)))
    }

    /// Finds the current release from `build.json`, for a checkpoint that lost its links in a copy.
    fn last_chosen_release(&self) -> Option<PathBuf> {
        let motion = Decisions::read(self).ok()?.build.motion;
        match motion.rollback {
            Some(rollback) => find_release(self, &rollback.to).ok(),
            None => Some(self.release_of(&motion.run?, &motion.known_issues?)?.1),
        }
    }
}

fn find_release(creator: &Creator, name: &str) -> Result<PathBuf> {
    let path = creator.checkpoint_folder();
    let stored = checkpoint::list(&path);
    let names = Vec::from_iter(stored.iter().rev().map(|(name, _)| name));
    match stored.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)) {
        Some((_, folder)) => Ok(folder.clone()),
        None if stored.is_empty() => {
            Err(ProjectError::NoRelease { path, creator: creator.name.clone() })
        }
        None => {
            let known = keys::short_list(&names);
            Err(ProjectError::NoSuchRelease { path, name: name.into(), known })
        }
    }
}

/// The creator and release that `CREATOR`, `CREATOR@RELEASE` or a folder refers to.
pub struct ModelLocation {
    pub creator: Option<Creator>,
    /// This is `None` if the creator has no release, or if the folder is not a checkpoint.
    pub release: Option<PathBuf>,
}

impl ModelLocation {
    pub fn find(root: &Root, spec: &Path) -> Result<Self> {
        let find_creator =
            |name: &str| Some(root.creator(name.parse().ok()?)).filter(Creator::exists);
        let text = spec.to_str().unwrap_or_default();
        if let Some((name, release)) = text.split_once('@').filter(|_| !spec.exists())
            && let Some(creator) = find_creator(name)
        {
            return Ok(Self {
                release: Some(find_release(&creator, release)?),
                creator: Some(creator),
            });
        }
        let creator = find_creator(text);
        let release = creator
            .as_ref()
            .map_or_else(|| checkpoint::locate(spec), Creator::current_release_folder);
        Ok(Self { release, creator })
    }
}
