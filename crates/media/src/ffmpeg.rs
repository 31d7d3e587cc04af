//! Running ffmpeg and ffprobe from PATH.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

/// Whether ffmpeg is on PATH.
pub fn has_ffmpeg() -> bool {
    let name = format!("ffmpeg{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(&name).is_file())
}

/// `program` reading one local file, with `before` among its input options.
pub(crate) fn reading(program: &str, before: &[&str], path: &Path) -> Command {
    // The prefix keeps a name with a colon from being taken as a network address.
    let mut input = OsString::from("file:");
    input.push(path);
    let mut command = Command::new(program);
    command.args(["-v", "error", "-protocol_whitelist", "file"]).args(before).arg("-i").arg(input);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}
