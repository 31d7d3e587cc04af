//! Runs ffmpeg and ffprobe from PATH.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

pub fn has_ffmpeg() -> bool {
    let name = format!("ffmpeg{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(&name).is_file())
}

/// Returns ffmpeg's version, or `None` if ffmpeg or ffprobe cannot be run.
pub fn ffmpeg_version() -> Option<String> {
    let version = |program: &str| {
        let stdout = Command::new(program).arg("-version").output().ok()?.stdout;
        Some(String::from_utf8_lossy(&stdout).split_whitespace().nth(2)?.into())
    };
    version("ffprobe").and(version("ffmpeg"))
}

/// Builds a command in which `program` reads one local file.
pub(crate) fn input_command(program: &str, input_options: &[&str], path: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(["-v", "error", "-protocol_whitelist", "file"]);
    command.args(input_options).arg("-i").arg(file_url(path));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// The prefix keeps a name with a colon from being taken as a network address.
pub(crate) fn file_url(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}

/// Returns the first value that ffprobe prints for `entries`.
pub(crate) fn ffprobe(path: &Path, entries: &str) -> Option<String> {
    let mut query = input_command("ffprobe", &[], path);
    query.args(["-select_streams", "V:0", "-show_entries", entries, "-of", "default=nw=1:nk=1"]);
    Some(String::from_utf8(query.output().ok()?.stdout).ok()?.lines().next()?.into())
}

#[cfg(test)]
pub(crate) mod testing {
    use super::*;

    /// Whether ffmpeg is installed. In CI its absence panics, so that no test is skipped unseen.
    pub fn can_run() -> bool {
        assert!(has_ffmpeg() || std::env::var_os("CI").is_none(), "this test needs ffmpeg");
        has_ffmpeg()
    }

    pub fn run(folder: &Path, arguments: &str) {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-v", "error", "-y"]).args(arguments.split(' ')).current_dir(folder);
        assert!(ffmpeg.status().unwrap().success(), "{arguments}");
    }
}
