//! Stores a checkpoint: the correction, the rig, its extra shapes and the driver's identity.
//!
//! `face/releases/<name>/` holds a complete release. It may come from anyone, so its manifest can
//! name only files inside it.

mod current;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use alive_files::{FileError, Name, disk, hashes, refuse_lfs_pointer};
use alive_lipsync::{BASE_FILE, Base, CORRECTION_FILES, Correction};
use alive_rig::{Face, RIG_FILES, RetargetMap, Rig, SHAPES_FILE, SKIN_FILES};
use alive_speech::drivers::{DriverChoice, DriverIdentity};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::habits::HABITS;
use crate::{ReleaseError, Result};

pub use current::{POINTER, locate, make_current};

/// Version 2 has no base model and no skin, and is otherwise the same.
const VERSION: u64 = 3;
const RELEASES: &str = "releases";
pub const MANIFEST: &str = "motion/manifest.json";
const RETARGET_MAP: &str = "motion/wiring.json";
pub const SPLIT: &str = "motion/split.json";
pub const CLIPS: &str = "motion/clips.json";
pub const FRAMES: &str = "motion/frames.npz";
pub const PYTHON_MODULE: &str = "alive_face.py";
/// The identity step writes the next three files, and a release keeps them in its `rig` folder.
pub const CORRESPONDENCE: &str = "cover.npz";
pub const TRACKED_FACE: &str = "tracked.npz";
/// The reshaped rig as a DNA file. It exists only if the stock rig was a DNA file.
pub const RESHAPED_DNA: &str = "face.dna";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub creator: Name,
    pub release: String,
    #[serde(rename = "promoted")]
    pub promoted_at: String,
    pub run: String,
    #[serde(rename = "wrong")]
    pub known_issues: String,
    #[serde(rename = "compared", default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<ScoreChange>,
    pub warnings: Vec<String>,
    /// The reasons against promoting it that a person overrode.
    #[serde(rename = "anyway", default, skip_serializing_if = "Vec::is_empty")]
    pub overridden: Vec<String>,
    pub driver: DriverIdentity,
    pub driver_choice: DriverChoice,
    /// The SHA-256 of each of the release's files, except this manifest.
    pub files: BTreeMap<String, String>,
    /// Scores, reviews and settings. These are for people and scripts, and inference reads none.
    #[serde(flatten)]
    pub record: serde_json::Map<String, Value>,
}

/// The whole-face scores of a release and its predecessor, on their shared validation clips.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScoreChange {
    #[serde(rename = "with")]
    pub previous_release: String,
    #[serde(rename = "its_score")]
    pub previous_score: f32,
    pub score: f32,
}

/// The parts of a model that inference needs.
pub struct Parts {
    pub face: Face,
    pub correction: Correction,
    pub retarget_map: RetargetMap,
    pub driver: DriverIdentity,
    pub driver_choice: DriverChoice,
    /// The model that gives the driver its curves, unless the driver has its own.
    pub base: Option<Base>,
}

impl Manifest {
    /// Returns the hash of the picture of the creator's face, if the release holds one.
    pub fn skin_hash(&self) -> Option<&String> {
        let [image, uvs] = SKIN_FILES.map(|name| self.files.get(&format!("rig/{name}")));
        uvs.and(image)
    }

    /// Returns what someone should know before they share the release.
    pub fn privacy_note(&self) -> Option<&'static str> {
        self.skin_hash().map(|_| {
            "This release holds a picture of the person's face, as do its GLB files, pages and videos. \
             Share it only with their consent. `skin = false` in the profile leaves it out of the next one."
        })
    }
}

pub fn release_number(release: &str) -> Option<u32> {
    release.strip_prefix('r')?.parse().ok()
}

/// Returns the name and folder of each release, oldest first.
pub fn list(face_dir: &Path) -> Vec<(String, PathBuf)> {
    let entries = face_dir.join(RELEASES).read_dir().into_iter().flatten().flatten();
    let mut releases = Vec::from_iter(entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        Some((release_number(&name)?, name, entry.path()))
    }));
    releases.sort();
    releases.into_iter().map(|(_, name, folder)| (name, folder)).collect()
}

pub fn read_manifest(release: &Path) -> Result<Manifest> {
    let path = release.join(MANIFEST);
    if !path.is_file() {
        return Err(ReleaseError::BrokenPart { path, fault: "is missing" });
    }
    let manifest: Manifest = disk::read_versioned(&path, VERSION)?;
    let is_inside = |name: &String| {
        Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
    };
    if !manifest.files.keys().all(is_inside) {
        return Err(ReleaseError::BrokenPart { path, fault: "names a file outside the release" });
    } else if release_number(&manifest.release).is_none() {
        return Err(ReleaseError::BrokenPart { path, fault: "has no valid release name" });
    }
    Ok(manifest)
}

/// Checks that every file exists and has the hash that the manifest records.
pub fn verify(release: &Path) -> Result<Manifest> {
    let manifest = read_manifest(release)?;
    let rig_parts = RIG_FILES.into_iter().chain([SHAPES_FILE, CORRESPONDENCE, TRACKED_FACE]);
    let required = (rig_parts.map(|name| format!("rig/{name}")))
        .chain(CORRECTION_FILES.into_iter().chain([HABITS]).map(|name| format!("motion/{name}")))
        .chain([RETARGET_MAP, SPLIT, CLIPS, FRAMES].map(String::from));
    for name in BTreeSet::from_iter(required.chain(manifest.files.keys().cloned())) {
        let path = release.join(&name);
        if !path.exists() && name == PYTHON_MODULE {
            // Inference does not need this file, so users may copy only `motion` and `rig`.
            continue;
        } else if !path.is_file() {
            return Err(ReleaseError::BrokenPart { path, fault: "is missing" });
        } else if manifest.files.get(&name) != Some(&hashes::hash_file(&path)?) {
            refuse_lfs_pointer(&path)?;
            return Err(ReleaseError::BrokenPart { path, fault: "is not the one in its manifest" });
        }
    }
    Ok(manifest)
}

pub fn load(release: &Path) -> Result<(Manifest, Parts)> {
    let manifest = verify(release)?;
    let face = Face::load_shapes(Rig::load(&release.join("rig"))?, &release.join("rig"))?;
    let correction = Correction::load(&release.join("motion"), face.rig().controls())?;
    let (driver, driver_choice) = (manifest.driver.clone(), manifest.driver_choice.clone());
    let retarget_map = disk::read_json(&release.join(RETARGET_MAP))?;
    let name = format!("motion/{BASE_FILE}");
    let base =
        manifest.files.contains_key(&name).then(|| Base::read(&release.join(name))).transpose()?;
    Ok((manifest, Parts { face, correction, retarget_map, driver, driver_choice, base }))
}

/// Writes a new release and returns its folder. The manifest's `release` and `files` are set here.
pub fn write(
    face_dir: &Path,
    parts: &Parts,
    mut manifest: Manifest,
    add_files: impl FnOnce(&Path) -> std::result::Result<(), FileError>,
) -> Result<PathBuf> {
    let last = list(face_dir).pop().and_then(|(name, _)| release_number(&name));
    manifest.release = format!("r{}", u64::from(last.unwrap_or(0)) + 1);
    let folder = face_dir.join(RELEASES).join(&manifest.release);

    let partial = disk::temp_path(&folder, "partial");
    disk::fill_folder(&partial, || {
        let [motion, rig] = ["motion", "rig"].map(|name| partial.join(name));
        for folder in [&motion, &rig] {
            fs::create_dir(folder).map_err(FileError::io(folder))?;
        }
        parts.face.rig().save(&rig)?;
        parts.face.save_shapes(&rig)?;
        parts.correction.save(&motion)?;
        parts
            .base
            .iter()
            .try_for_each(|base| disk::write(&motion.join(BASE_FILE), base.bytes()))?;
        disk::write_json(&partial.join(RETARGET_MAP), &parts.retarget_map)?;
        disk::write(&partial.join(PYTHON_MODULE), include_bytes!("../../assets/alive_face.py"))?;
        add_files(&partial)?;
        for name in disk::files_under(&partial)? {
            disk::sync(&partial.join(&name))?;
            manifest.files.insert(name.clone(), hashes::hash_file(&partial.join(name))?);
        }
        disk::write_versioned(&partial.join(MANIFEST), VERSION, &manifest)?;
        load(&partial).map(drop)
    })?;
    fs::rename(&partial, &folder).map_err(FileError::io(&folder))?;
    Ok(folder)
}
