//! Reads a glTF or GLB file, and the files that it refers to, into one document.

use std::path::{Component, Path, PathBuf};

use alive_rig::RigError;
use base64::Engine;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::compression;
use super::document::{Document, MAX_BYTES, entries, index, slice};

pub(super) fn unreadable(path: &Path, cause: impl ToString) -> RigError {
    RigError::Unreadable { path: path.into(), cause: cause.to_string() }
}

/// Whether the files that a document refers to are read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Links {
    Follow,
    Ignore,
}

impl Document {
    pub(super) fn read(path: &Path, links: Links) -> Result<Self, RigError> {
        let (json, mut blob) = parse(path)?;
        let read_buffer = |buffer: &Value| match buffer["uri"].as_str() {
            _ if compression::is_fallback(buffer) => Ok(Vec::new()),
            Some(uri) if links == Links::Ignore || !may_hold_geometry(uri) => {
                Err(unreadable(path, format!("its buffer {uri:?} is outside its folder")))
            }
            Some(uri) => read_uri(path, uri),
            None => blob.take().ok_or_else(|| unreadable(path, "its data is missing")),
        };
        let buffers: Vec<_> =
            entries(&json["buffers"]).iter().map(read_buffer).collect::<Result<_, _>>()?;
        let mut document = Self { json, bin: Vec::new() };
        document.join(&buffers).map_err(|cause| unreadable(path, cause))?;
        compression::decode_draco(&mut document).map_err(|cause| unreadable(path, cause))?;
        if links == Links::Follow {
            document.embed_images(path);
        }
        for key in ["extensionsUsed", "extensionsRequired"] {
            if let Some(names) = document.json.get_mut(key).and_then(Value::as_array_mut) {
                names.retain(|name| !compression::EXTENSIONS.iter().any(|other| name == other));
            }
        }
        document.json["buffers"] = json!([{"byteLength": document.bin.len()}]);
        Ok(document)
    }

    fn join(&mut self, buffers: &[Vec<u8>]) -> Result<(), String> {
        let mut views = entries(&self.json["bufferViews"]).to_vec();
        for view in &mut views {
            let bytes = match compression::decode_meshopt(view, buffers)? {
                Some(bytes) => bytes,
                None => {
                    let buffer = index(&view["buffer"]).and_then(|buffer| buffers.get(buffer));
                    buffer
                        .and_then(|buffer| slice(view, buffer))
                        .ok_or("its data is cut short")?
                        .into()
                }
            };
            if self.bin.len() + bytes.len() > MAX_BYTES {
                return Err(format!("it unpacks to more than {} GiB", MAX_BYTES >> 30));
            }
            self.place(view, &bytes);
        }
        self.json["bufferViews"] = views.into();
        Ok(())
    }

    /// A URI may name any file, so only images are copied. Any other stays a link.
    fn embed_images(&mut self, path: &Path) {
        for number in 0..entries(&self.json["images"]).len() {
            let uri = self.json["images"][number]["uri"].as_str();
            let Some(bytes) = uri.and_then(|uri| read_uri(path, uri).ok()) else { continue };
            let Some(kind) = image_format(&bytes) else { continue };
            let view = self.add_view(json!({}), &bytes);
            let image = self.json["images"][number].as_object_mut().expect("it has a URI");
            image.shift_remove("uri");
            image.insert("bufferView".into(), view.into());
            image.insert("mimeType".into(), format!("image/{kind}").into());
        }
    }
}

/// Lists the external files that hold a glTF file's geometry.
pub fn gltf_buffer_files(path: &Path) -> Result<Vec<PathBuf>, RigError> {
    let (json, _) = parse(path)?;
    let buffers = entries(&json["buffers"]).iter().filter(|b| !compression::is_fallback(b));
    let uris = buffers.filter_map(|buffer| buffer["uri"].as_str());
    Ok(uris.filter(|uri| !uri.starts_with("data:")).map(|uri| resolve_uri(path, uri)).collect())
}

fn read(path: &Path) -> Result<Vec<u8>, RigError> {
    let io_error = |cause| RigError::Io { path: path.into(), cause };
    let file = path.metadata().map_err(io_error)?;
    if !file.is_file() || file.len() > MAX_BYTES as u64 {
        return Err(unreadable(path, format!("it is not a file of up to {} GiB", MAX_BYTES >> 30)));
    }
    std::fs::read(path).map_err(io_error)
}

/// Returns the JSON, and the binary chunk if the file is a GLB.
fn parse(path: &Path) -> Result<(Value, Option<Vec<u8>>), RigError> {
    let bytes = read(path)?;
    let (text, blob) = if bytes.starts_with(b"glTF") {
        // The `gltf` crate subtracts the header's size from this length without a check.
        let length = bytes.get(8..12).and_then(|length| length.try_into().ok());
        if length.is_none_or(|length| {
            !(20..=bytes.len()).contains(&(u32::from_le_bytes(length) as usize))
        }) {
            return Err(unreadable(path, "it is cut short"));
        }
        let glb = gltf::Glb::from_slice(&bytes).map_err(|cause| unreadable(path, cause))?;
        (glb.json, glb.bin.map(Vec::from))
    } else {
        (bytes[..].into(), None)
    };
    let mut json: Value = serde_json::from_str(&alive_files::text::decode_lossy(&text))
        .map_err(|cause| unreadable(path, cause))?;
    if !json["asset"]["version"].as_str().is_some_and(|version| version.starts_with('2')) {
        return Err(unreadable(path, "it is not glTF 2"));
    }
    restore_integers(&mut json);
    Ok((json, blob))
}

/// glTF lets an index or a count be written as `3.0`. The user's `extras` keep their types.
fn restore_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(key, _)| *key != "extras")
            .for_each(|(_, field)| restore_integers(field)),
        _ => {
            if let Some(number) = value.as_f64().filter(|&n| f64::from(n as u32) == n) {
                *value = (number as u32).into();
            }
        }
    }
}

/// Buffers are copied into exports, so they must not be just any file on the machine.
fn may_hold_geometry(uri: &str) -> bool {
    let path = PathBuf::from(&*percent_decode_str(uri).decode_utf8_lossy());
    uri.starts_with("data:")
        || alive_files::has_extension(&path, "bin")
        || path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Resolves a relative URI, undoing escapes such as `%20`.
fn resolve_uri(path: &Path, uri: &str) -> PathBuf {
    path.with_file_name(&*percent_decode_str(uri).decode_utf8_lossy())
}

fn read_uri(path: &Path, uri: &str) -> Result<Vec<u8>, RigError> {
    match uri.strip_prefix("data:").and_then(|uri| uri.split_once(',')) {
        Some((_, data)) => {
            base64::prelude::BASE64_STANDARD.decode(data).map_err(|e| unreadable(path, e))
        }
        None => read(&resolve_uri(path, uri)),
    }
}

pub(super) fn image_format(bytes: &[u8]) -> Option<&'static str> {
    let signatures: [(usize, &[u8], &str); 5] = [
        (1, b"PNG", "png"),
        (0, b"\xff\xd8", "jpeg"),
        (8, b"WEBP", "webp"),
        (1, b"KTX", "ktx2"),
        (4, b"ftypavif", "avif"),
    ];
    let matching = signatures
        .into_iter()
        .find(|(at, signature, _)| bytes.get(*at..at + signature.len()) == Some(signature));
    matching.map(|(.., kind)| kind)
}
