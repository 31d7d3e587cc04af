//! Runs ffmpeg and ffprobe from PATH.

use std::ffi::OsString;
use std::ops::Range;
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
    url_command(program, input_options, file_url(path))
}

/// Builds a command in which ffmpeg reads a range of a local file's bytes.
pub(crate) fn part_command(input_options: &[&str], path: &Path, bytes: &Range<u64>) -> Command {
    let prefix = format!("subfile,,start,{},end,{},,:", bytes.start, bytes.end);
    url_command("ffmpeg", input_options, OsString::from_iter([prefix.into(), file_url(path)]))
}

fn url_command(program: &str, input_options: &[&str], url: OsString) -> Command {
    let mut command = Command::new(program);
    command.args(["-v", "error", "-protocol_whitelist", "file,subfile"]);
    command.args(input_options).arg("-i").arg(url);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

/// The prefix keeps a name with a colon from being taken as a network address.
pub(crate) fn file_url(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}

/// Returns the first value that ffprobe prints for `entries` of the video stream.
pub(crate) fn ffprobe(path: &Path, entries: &str) -> Option<String> {
    ffprobe_all(path, "V:0", entries).into_iter().next()
}

pub(crate) fn ffprobe_all(path: &Path, streams: &str, entries: &str) -> Vec<String> {
    let mut query = input_command("ffprobe", &[], path);
    query.args(["-select_streams", streams, "-show_entries", entries, "-of", "default=nw=1:nk=1"]);
    let stdout = query.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&stdout).lines().map(String::from).collect()
}

#[cfg(test)]
pub(crate) mod testing {
    use super::*;

    pub fn run(folder: &Path, arguments: &str) {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-v", "error", "-y"]).args(arguments.split(' ')).current_dir(folder);
        assert!(ffmpeg.status().expect("the tests need ffmpeg").success(), "{arguments}");
    }
}
