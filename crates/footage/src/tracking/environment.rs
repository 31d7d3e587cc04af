//! Sets up a Python with MediaPipe in the user's cache folder, on first use.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use etcetera::{BaseStrategy, choose_base_strategy};
use sha2::{Digest, Sha256};

use super::Progress;
use super::error::{Result, TrackError, io_error};

const REQUIREMENTS: &str = include_str!("../../python/requirements.txt");
/// The minor versions of Python 3 for which MediaPipe 0.10.14 has wheels.
const SUPPORTED: std::ops::RangeInclusive<u32> = 9..=12;
const UV: &str = "uv==0.13.15";
/// This file is written last, so that an unfinished installation is redone.
const MARKER: &str = "installed";

pub enum Environment {
    /// The Python that `ALIVE_TRACKER_PYTHON` names. It is never modified.
    Custom(PathBuf),
    Managed(PathBuf),
}

pub enum Installer {
    Python(String),
    Uv,
    /// A Python that MediaPipe does not support. It installs uv, which fetches a supported Python.
    PythonThroughUv(String),
}

impl Environment {
    pub fn find() -> Self {
        if let Some(python) = std::env::var_os("ALIVE_TRACKER_PYTHON").filter(|v| !v.is_empty()) {
            return Self::Custom(python.into());
        }
        let caches =
            choose_base_strategy().map_or(PathBuf::from(".cache"), |base| base.cache_dir());
        let name = format!("tracker-{:.8x}", Sha256::digest(REQUIREMENTS));
        let shared = std::env::var_os("ProgramData").filter(|_| cfg!(windows));
        Self::Managed(install_root(&caches, shared.as_deref().map(Path::new)).join(name))
    }

    pub fn python(&self) -> PathBuf {
        match self {
            Self::Custom(python) => python.clone(),
            Self::Managed(folder) => program_in(&folder.join("python"), "python"),
        }
    }

    /// The marker is not enough, because a system upgrade can break the link to the interpreter.
    pub fn is_set_up(&self) -> bool {
        match self {
            Self::Custom(_) => true,
            Self::Managed(folder) => folder.join(MARKER).exists() && self.python().exists(),
        }
    }

    pub(crate) fn set_up(&self, progress: &dyn Fn(Progress)) -> Result<()> {
        let (Self::Managed(folder), false) = (self, self.is_set_up()) else { return Ok(()) };
        let installer = Installer::find().ok_or_else(|| TrackError::NoPython(folder.clone()))?;
        // The lock is needed because two builds may get here at once.
        let lock = fs::create_dir_all(folder).and_then(|()| File::create(folder.join("lock")));
        let _guard = lock.and_then(|file| file.lock().map(|()| file)).map_err(io_error(folder))?;
        if self.is_set_up() {
            return Ok(());
        }
        progress(Progress::Installing { folder });
        let (list, marker) = (folder.join("requirements.txt"), folder.join(MARKER));
        drop(fs::remove_file(&marker));
        fs::write(&list, REQUIREMENTS).map_err(io_error(&list))?;
        let to_error = |cause| TrackError::Install { path: folder.clone(), cause };
        installer.install(folder, &list).map_err(to_error)?;
        fs::write(&marker, "").map_err(io_error(&marker))
    }
}

impl Installer {
    pub fn find() -> Option<Self> {
        let versioned = SUPPORTED.rev().map(|minor| format!("python3.{minor}"));
        let names = ["python3", "python"].map(String::from).into_iter().chain(versioned);
        let script = "import ensurepip, sys, venv; print(sys.version_info[1])";
        let pythons = Vec::from_iter(names.filter_map(|name| {
            let minor = run(Command::new(&name).args(["-I", "-c", script])).ok()?;
            Some((minor.parse::<u32>().ok()?, name))
        }));
        match pythons.iter().find(|(minor, _)| SUPPORTED.contains(minor)) {
            Some((_, name)) => Some(Self::Python(name.clone())),
            None if run(Command::new("uv").arg("--version")).is_ok() => Some(Self::Uv),
            None => pythons.into_iter().next().map(|(_, name)| Self::PythonThroughUv(name)),
        }
    }

    fn install(&self, folder: &Path, list: &Path) -> std::result::Result<(), String> {
        let venv = folder.join("python");
        let install = ["pip", "install", "--no-deps", "--only-binary", ":all:"];
        let with_pip = |python: &str, venv: &Path| {
            run(Command::new(python).args(["-I", "-m", "venv", "--clear"]).arg(venv))?;
            let mut pip = Command::new(program_in(venv, "python"));
            pip.args(["-I", "-m"]).args(install);
            Ok::<_, String>(pip)
        };
        let uv = match self {
            Self::Python(python) => {
                return run(with_pip(python, &venv)?.arg("-r").arg(list)).map(drop);
            }
            Self::Uv => "uv".into(),
            Self::PythonThroughUv(python) => {
                run(with_pip(python, &folder.join("uv"))?.arg(UV))?;
                program_in(&folder.join("uv"), "uv")
            }
        };
        drop(fs::remove_dir_all(&venv));
        let versions = format!(">=3.{},<3.{}", SUPPORTED.start(), SUPPORTED.end() + 1);
        run(Command::new(&uv).args(["venv", "--no-project", "--python", &versions]).arg(&venv))?;
        run(Command::new(&uv).args(install).arg("--python").arg(&venv).arg("-r").arg(list))
            .map(drop)
    }
}

/// On Windows, MediaPipe cannot find its own files under a path that is not ASCII.
fn install_root(caches: &Path, program_data: Option<&Path>) -> PathBuf {
    match program_data.filter(|_| !caches.as_os_str().is_ascii()) {
        Some(folder) => folder
            .join(format!("alive-{:.8x}", Sha256::digest(caches.as_os_str().as_encoded_bytes()))),
        None => caches.join("alive"),
    }
}

fn program_in(venv: &Path, name: &str) -> PathBuf {
    let folder = if cfg!(windows) { "Scripts" } else { "bin" };
    venv.join(folder).join(name).with_extension(std::env::consts::EXE_EXTENSION)
}

/// Returns what the command printed, or its error message.
fn run(command: &mut Command) -> std::result::Result<String, String> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| error.to_string())?;
    let stdout = String::from_utf8_lossy(&output.stdout).trim().into();
    output.status.success().then_some(stdout).ok_or_else(|| last_error(&output.stderr))
}

/// Returns the last line of a log that mentions an error.
pub(crate) fn last_error(log: &[u8]) -> String {
    let log = String::from_utf8_lossy(log);
    let line = log.lines().rfind(|line| line.to_lowercase().contains("error"));
    line.unwrap_or("it gave no reason").trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_windows_each_user_gets_an_ascii_folder() {
        let root = |user: &str| install_root(Path::new(user), Some(Path::new("ProgramData")));
        assert_eq!(root("Zoe"), Path::new("Zoe/alive"));
        assert!(root("Zoë").as_os_str().is_ascii() && root("Zoë") != root("Zoé"));
    }
}
