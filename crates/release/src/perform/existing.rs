//! Tells earlier exports from a user's own files, which can have the same extensions.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use alive_files::arrays::NpzReader;
use alive_files::text::decode_lossy;
use serde_json::Value;

/// This holds a capture's header and first row.
const START_BYTES: u64 = 4096;

fn read_start(path: &Path, bytes: u64) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        drop(File::open(path).and_then(|file| file.take(bytes).read_to_end(&mut start)));
    }
    start
}

/// Returns the name of the audio file that an exported GLB or file of MetaHuman curves plays.
pub(super) fn exported_sound(path: &Path) -> Option<String> {
    let start = read_start(path, START_BYTES);
    let fields: Value = if start.starts_with(b"glTF") {
        let length = u32::from_le_bytes(start.get(12..16)?.try_into().ok()?);
        let chunk = read_start(path, 20 + u64::from(length));
        serde_json::from_slice::<Value>(chunk.get(20..)?).ok()?.pointer("/asset/extras")?.clone()
    } else {
        serde_json::from_str(&format!(
            "{}}}",
            decode_lossy(&start).split_once(r#", "curves": {"#)?.0
        ))
        .ok()?
    };
    Some(fields.get("sound")?.as_str()?.into())
}

/// Says what the file is, if it is something that `perform` did not write.
pub(super) fn describe_users_file(path: &Path) -> Option<&'static str> {
    let start = read_start(path, START_BYTES);
    let text = decode_lossy(&start);
    if start.starts_with(b"PK") {
        let is_export = NpzReader::open(path).is_ok_and(|file| file.has("control_names"));
        (!is_export).then_some("a file of arrays")
    } else if start.starts_with(b"glTF") {
        exported_sound(path).is_none().then_some("a model")
    } else if start.get(4..8) == Some(b"ftyp") {
        (!alive_media::is_our_mp4(path)).then_some("a video")
    } else if text.to_lowercase().contains("blendshapecount") {
        (!text.lines().nth(1)?.starts_with("00:00:00:00.000,61,")).then_some("a captured take")
    } else if text.trim_start().starts_with(['{', '[']) && alive_files::has_extension(path, "json")
    {
        let is_clip = text.starts_with(r#"{"id": "#) && text.contains(r#""tracks": ["#);
        (!is_clip && exported_sound(path).is_none()).then_some("a JSON file")
    } else if text.trim_start().starts_with('<') {
        (!alive_export::web::is_our_page(&text)).then_some("a web page")
    } else {
        (alive_files::has_extension(path, "csv") && text.lines().nth(1).is_some())
            .then_some("a table")
    }
}
