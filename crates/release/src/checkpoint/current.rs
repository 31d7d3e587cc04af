//! Records which release is current.
//!
//! `face/current.txt` names it. Where the system has symbolic links, `face/current` also points to
//! it, and `face/motion` and `face/rig` point into that. Copying a checkpoint can drop the links or
//! turn them into folders, so nothing depends on them.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use alive_files::{FileError, disk};

use super::{RELEASES, list, release_number};
use crate::Result;

pub const POINTER: &str = "current.txt";
const LINK: &str = "current";
const PARTS: [&str; 2] = ["motion", "rig"];

/// Finds the release, given a creator's checkpoint folder, its `face` subfolder or a release folder.
pub fn locate(folder: &Path) -> Option<PathBuf> {
    [folder.join("face"), folder.into()].iter().find_map(|folder| current_in(folder))
}

fn current_in(folder: &Path) -> Option<PathBuf> {
    let pointer =
        || disk::read_text(&Some(folder.join(POINTER)).filter(|path| path.is_file())?).ok();
    let pointed = || Some(pointer()?.trim().to_owned()).filter(|name| is_release(name));
    // The link comes first, because other programs see the switch when the link changes.
    let named =
        linked_release(folder).or_else(pointed).map(|name| folder.join(RELEASES).join(name));
    let copy = PARTS.iter().any(|part| folder.join(part).is_dir()).then(|| folder.to_owned());
    let only_release = || <[_; 1]>::try_from(list(folder)).ok().map(|[(_, release)]| release);
    named.filter(|release| release.exists() || copy.is_none()).or(copy).or_else(only_release)
}

fn is_release(name: &str) -> bool {
    release_number(name).is_some()
}

fn linked_release(face_dir: &Path) -> Option<String> {
    let target = fs::read_link(face_dir.join(LINK)).ok()?;
    let name = target.strip_prefix(RELEASES).ok()?.to_str()?;
    is_release(name).then(|| name.into())
}

/// Makes `release` current. Whatever stands in the place of a link is moved to a new folder, which
/// is returned.
pub fn make_current(face_dir: &Path, release: &Path) -> Result<Option<PathBuf>> {
    let name = release.file_name().unwrap_or_default();
    disk::write(&face_dir.join(POINTER), format!("{}\n", name.display()).as_bytes())?;
    let moved_to = move_others_aside(face_dir)?;
    let parts = PARTS.map(|part| (part, Path::new(LINK).join(part)));
    for (link, target) in parts.into_iter().chain([(LINK, Path::new(RELEASES).join(name))]) {
        let link = face_dir.join(link);
        if !fs::read_link(&link).is_ok_and(|existing| existing == target) {
            replace_link(&link, &target).map_err(FileError::io(&link))?;
        }
    }
    Ok(moved_to)
}

fn move_others_aside(face_dir: &Path) -> Result<Option<PathBuf>> {
    let is_our_link = |name: &str| match name {
        LINK => linked_release(face_dir).is_some(),
        _ => fs::read_link(face_dir.join(name)).is_ok_and(|to| to == Path::new(LINK).join(name)),
    };
    let exists = |path: &Path| path.symlink_metadata().is_ok();
    let names = PARTS.into_iter().chain([LINK]);
    let others = Vec::from_iter(names.filter(|n| exists(&face_dir.join(n)) && !is_our_link(n)));
    if others.is_empty() {
        return Ok(None);
    }
    let mut folders = (1..).map(|number| face_dir.join(format!("replaced{number}")));
    let folder = folders.find(|folder| !exists(folder)).expect("numbers do not run out");
    fs::create_dir(&folder).map_err(FileError::io(&folder))?;
    for name in others {
        let from = face_dir.join(name);
        fs::rename(&from, folder.join(name)).map_err(FileError::io(&from))?;
    }
    Ok(Some(folder))
}

/// The switch is atomic, because it is one rename. Where no link can be made, the old one goes.
fn replace_link(link: &Path, target: &Path) -> io::Result<()> {
    let partial = disk::temp_path(link, "partial");
    drop(fs::remove_file(&partial));
    match symlink(target, &partial).map_err(|error| (error.kind(), error)) {
        Ok(()) => fs::rename(&partial, link),
        // Given a link, this removes the link alone, on every system.
        Err((ErrorKind::Unsupported | ErrorKind::PermissionDenied, _)) if link.is_symlink() => {
            fs::remove_dir_all(link)
        }
        Err((ErrorKind::Unsupported | ErrorKind::PermissionDenied, _)) => Ok(()),
        Err((_, error)) => Err(error),
    }
}

fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    // Windows gives links only to privileged users.
    #[cfg(not(unix))]
    return Err(io::Error::new(ErrorKind::Unsupported, format!("{link:?} to {target:?}")));
}
