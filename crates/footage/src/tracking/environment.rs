//! A Python with MediaPipe in it, set up on first use in the user's cache folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sha2::{Digest, Sha256};

use crate::tracking::{Progress, Result, TrackError, io_error};

const REQUIREMENTS: &str = include_str!("../../python/requirements.txt");
/// The minor versions of Python 3 for which MediaPipe 0.10.14 has wheels.
const SUITABLE: std::ops::RangeInclusive<u32> = 9..=12;
const UV: &str = "uv==0.13.15";
/// Written last, so that half an installation is made again.
const WHOLE: &str = "installed";

pub enum Environment {
    /// Named by `ALIVE_TRACKER_PYTHON`, and never changed.
    Own(PathBuf),
    Managed(PathBuf),
}

/// What can make the environment.
pub enum Maker {
    Python(String),
    Uv,
    /// A Python that MediaPipe does not run on. It installs uv, which fetches one that will do.
    PythonThroughUv(String),
}

impl Environment {
    pub fn find() -> Self {
        let folder =
            |name: &str| std::env::var_os(name).filter(|v| !v.is_empty()).map(PathBuf::from);
        let home = || std::env::home_dir().unwrap_or_default().join(".cache");
        let caches = folder("XDG_CACHE_HOME").or(folder("LOCALAPPDATA")).unwrap_or_else(home);
        let name = format!("tracker-{:.8x}", Sha256::digest(REQUIREMENTS));
        folder("ALIVE_TRACKER_PYTHON")
            .map_or(Self::Managed(caches.join("alive").join(name)), Self::Own)
    }

    pub fn python(&self) -> PathBuf {
        match self {
            Self::Own(python) => python.clone(),
            Self::Managed(folder) => program_in(&folder.join("python"), "python"),
        }
    }

    /// An upgrade of the system's Python can take away the one that it links to.
    pub fn is_set_up(&self) -> bool {
        match self {
            Self::Own(_) => true,
            Self::Managed(folder) => folder.join(WHOLE).exists() && self.python().exists(),
        }
    }

    pub(crate) fn set_up(&self, progress: &dyn Fn(Progress)) -> Result<()> {
        let (Self::Managed(folder), false) = (self, self.is_set_up()) else { return Ok(()) };
        let maker = Maker::find().ok_or_else(|| TrackError::NoPython(folder.clone()))?;
        // Two creators may come here at once.
        let lock = fs::create_dir_all(folder).and_then(|()| File::create(folder.join("lock")));
        let _held = lock.and_then(|file| file.lock().map(|()| file)).map_err(io_error(folder))?;
        if self.is_set_up() {
            return Ok(());
        }
        progress(Progress::Installing { folder });
        let (list, whole) = (folder.join("requirements.txt"), folder.join(WHOLE));
        drop(fs::remove_file(&whole));
        fs::write(&list, REQUIREMENTS).map_err(io_error(&list))?;
        maker
            .make(folder, &list)
            .map_err(|cause| TrackError::Install { path: folder.clone(), cause })?;
        fs::write(&whole, "").map_err(io_error(&whole))
    }
}

impl Maker {
    pub fn find() -> Option<Self> {
        let exact = SUITABLE.rev().map(|minor| format!("python3.{minor}"));
        let names = ["python3", "python"].map(String::from).into_iter().chain(exact);
        let ask = "import ensurepip, sys, venv; print(sys.version_info[1])";
        let pythons = Vec::from_iter(names.filter_map(|name| {
            Some((
                run(Command::new(&name).args(["-I", "-c", ask])).ok()?.parse::<u32>().ok()?,
                name,
            ))
        }));
        match pythons.iter().find(|(minor, _)| SUITABLE.contains(minor)) {
            Some((_, name)) => Some(Self::Python(name.clone())),
            None if run(Command::new("uv").arg("--version")).is_ok() => Some(Self::Uv),
            None => pythons.into_iter().next().map(|(_, name)| Self::PythonThroughUv(name)),
        }
    }

    fn make(&self, folder: &Path, list: &Path) -> std::result::Result<(), String> {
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
        let versions = format!(">=3.{},<3.{}", SUITABLE.start(), SUITABLE.end() + 1);
        run(Command::new(&uv).args(["venv", "--no-project", "--python", &versions]).arg(&venv))?;
        run(Command::new(&uv).args(install).arg("--python").arg(&venv).arg("-r").arg(list))
            .map(drop)
    }
}

fn program_in(venv: &Path, name: &str) -> PathBuf {
    let folder = if cfg!(windows) { "Scripts" } else { "bin" };
    venv.join(folder).join(name).with_extension(std::env::consts::EXE_EXTENSION)
}

/// What it printed, or its complaint.
fn run(command: &mut Command) -> std::result::Result<String, String> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| error.to_string())?;
    let said = String::from_utf8_lossy(&output.stdout).trim().into();
    output.status.success().then_some(said).ok_or_else(|| complaint(&output.stderr))
}

/// The last line of a log that names an error.
pub(crate) fn complaint(log: &[u8]) -> String {
    let log = String::from_utf8_lossy(log);
    let line = log.lines().rfind(|line| line.to_lowercase().contains("error"));
    line.unwrap_or("it gave no reason").trim().into()
}
