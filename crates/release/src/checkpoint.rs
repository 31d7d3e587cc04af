//! Stores a checkpoint: the correction, the rig, its extra shapes and the driver's identity.
//!
//! `face/releases/<name>/` holds a complete release. The symlink `face/current` points to one.
//! `face/motion` and `face/rig` are symlinks to `current/motion` and `current/rig`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use alive_files::{FileError, Name, disk, hashes};
use alive_lipsync::{CORRECTION_FILES, Correction};
use alive_rig::{Face, RIG_FILES, RetargetMap, Rig, SHAPES_FILE};
use alive_speech::drivers::{DriverChoice, DriverIdentity};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ReleaseError, Result};

const VERSION: u64 = 2;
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
}

/// Finds the release, given a creator's checkpoint folder, its `face` subfolder or a release folder.
pub fn locate(folder: &Path) -> Option<PathBuf> {
    let has = |folder: &Path, name: &str| folder.join(name).symlink_metadata().is_ok();
    let folders = [folder.join("face"), folder.into()];
    let folder = folders.into_iter().find(|folder| has(folder, "motion") || has(folder, "rig"))?;
    // The link is resolved only once, so a promotion cannot switch releases in the middle of a load.
    match fs::read_link(folder.join("current")) {
        Ok(release) => Some(folder.join(release)),
        // The first promotion has not finished.
        Err(_) if folder.join("motion").is_symlink() && !has(&folder, "current") => None,
        Err(_) => Some(folder),
    }
}

pub fn release_number(release: &str) -> Option<u32> {
    release.strip_prefix('r')?.parse().ok()
}

/// Returns the name and folder of each release, oldest first.
pub fn list(face_dir: &Path) -> Vec<(String, PathBuf)> {
    let entries = face_dir.join("releases").read_dir().into_iter().flatten().flatten();
    let mut releases = Vec::from_iter(entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        Some((release_number(&name)?, name, entry.path()))
    }));
    releases.sort();
    releases.into_iter().map(|(_, name, folder)| (name, folder)).collect()
}

pub fn read_manifest(release: &Path) -> Result<Manifest> {
    let path = release.join(MANIFEST);
    if !path.exists() {
        return Err(ReleaseError::BrokenPart { path, fault: "is missing" });
    }
    Ok(disk::read_versioned(&path, VERSION)?)
}

/// Checks that every file exists and has the hash that the manifest records.
pub fn verify(release: &Path) -> Result<Manifest> {
    let manifest = read_manifest(release)?;
    let rig_parts = RIG_FILES.into_iter().chain([SHAPES_FILE]).map(|name| format!("rig/{name}"));
    let required = rig_parts
        .chain(CORRECTION_FILES.map(|name| format!("motion/{name}")))
        .chain([RETARGET_MAP, SPLIT].map(String::from));
    for name in BTreeSet::from_iter(required.chain(manifest.files.keys().cloned())) {
        let path = release.join(&name);
        if !path.exists() && name == PYTHON_MODULE {
            // Inference does not need this file, so users may copy only `motion` and `rig`.
            continue;
        } else if !path.exists() {
            return Err(ReleaseError::BrokenPart { path, fault: "is missing" });
        } else if manifest.files.get(&name) != Some(&hashes::hash_file(&path)?) {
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
    Ok((manifest, Parts { face, correction, retarget_map, driver, driver_choice }))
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
    let folder = face_dir.join("releases").join(&manifest.release);

    let partial = disk::temp_path(&folder, "partial");
    disk::fill_folder(&partial, || {
        let [motion, rig] = ["motion", "rig"].map(|name| partial.join(name));
        for folder in [&motion, &rig] {
            fs::create_dir(folder).map_err(FileError::io(folder))?;
        }
        parts.face.rig().save(&rig)?;
        parts.face.save_shapes(&rig)?;
        parts.correction.save(&motion)?;
        disk::write_json(&partial.join(RETARGET_MAP), &parts.retarget_map)?;
        disk::write(&partial.join(PYTHON_MODULE), include_bytes!("../assets/alive_face.py"))?;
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

/// Makes `release` current. The switch is atomic, because it is one rename of a symlink.
pub fn make_current(face_dir: &Path, release: &Path) -> Result<()> {
    let release = release.strip_prefix(face_dir).unwrap_or(release);
    let [motion, rig] = ["current/motion", "current/rig"].map(Path::new);
    for (name, target) in [("motion", motion), ("rig", rig), ("current", release)] {
        let link = face_dir.join(name);
        if fs::read_link(&link).is_ok_and(|existing| existing == target) {
            continue;
        }
        let [partial, old] = ["partial", "old"].map(|suffix| disk::temp_path(&link, suffix));
        [&partial, &old].into_iter().try_for_each(|leftover| disk::remove(leftover))?;
        #[cfg(unix)]
        let result = std::os::unix::fs::symlink(target, &partial);
        #[cfg(windows)]
        let result = std::os::windows::fs::symlink_dir(target, &partial);
        result.map_err(FileError::io(&link))?;
        // Copying a checkpoint can turn a symlink into a real folder. That folder is safe to
        // delete, because its files are also in `releases`.
        if link.exists() && !link.is_symlink() {
            fs::rename(&link, &old).map_err(FileError::io(&link))?;
        }
        fs::rename(&partial, &link).map_err(FileError::io(&link))?;
        disk::remove(&old)?;
    }
    Ok(())
}
