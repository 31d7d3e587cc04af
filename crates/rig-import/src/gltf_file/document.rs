//! A glTF file as its JSON and one uncompressed buffer, so that it can be written back whole.

use serde_json::{Value, json};

/// A file whose geometry would unpack to more than this is refused.
pub(super) const MAX_BYTES: usize = 2 << 30;

#[derive(Clone)]
pub struct Document {
    pub json: Value,
    /// The only buffer. It also holds every image that could be read.
    pub bin: Vec<u8>,
}

/// Returns the entries of a JSON array. Anything else has none.
pub fn entries(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn index(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

/// Appends to the array at `key`, which need not exist yet, and returns the new entry's index.
pub fn append(owner: &mut Value, key: &str, entry: Value) -> usize {
    if !owner[key].is_array() {
        owner[key] = json!([]);
    }
    let list = owner[key].as_array_mut().expect("it is an array");
    list.push(entry);
    list.len() - 1
}

/// Returns the bytes that a buffer view, or its compressed form, names.
pub(super) fn slice<'a>(view: &Value, buffer: &'a [u8]) -> Option<&'a [u8]> {
    buffer.get(index(&view["byteOffset"]).unwrap_or(0)..)?.get(..index(&view["byteLength"])?)
}

impl Document {
    pub(super) fn place(&mut self, view: &mut Value, bytes: &[u8]) {
        (view["buffer"], view["byteOffset"]) = (0.into(), self.bin.len().into());
        view["byteLength"] = bytes.len().into();
        self.bin.extend(bytes);
        self.bin.resize(self.bin.len().next_multiple_of(4), 0);
    }

    /// `view` holds the new view's other keys. Returns its index.
    pub(super) fn add_view(&mut self, mut view: Value, bytes: &[u8]) -> usize {
        self.place(&mut view, bytes);
        append(&mut self.json, "bufferViews", view)
    }

    pub(super) fn view(&self, view: &Value) -> Option<&[u8]> {
        slice(&self.json["bufferViews"][index(view)?], &self.bin)
    }

    /// Returns the bytes of a GLB file, or `None` if it would be over 4 GB.
    pub fn to_glb(&self) -> Option<Vec<u8>> {
        let mut json = self.json.clone();
        json["buffers"] = json!([{"byteLength": self.bin.len()}]);
        // glTF does not allow empty arrays.
        json.as_object_mut()?.retain(|_, value| *value != json!([]));
        let text = json.to_string().into_bytes();
        let length = u32::try_from(28 + text.len().next_multiple_of(4) + self.bin.len()).ok()?;
        let header = gltf::binary::Header { magic: *b"glTF", version: 2, length };
        gltf::Glb { header, json: text.into(), bin: Some(self.bin[..].into()) }.to_vec().ok()
    }
}
