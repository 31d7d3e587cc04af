//! Builds a GLB file's binary buffer with its views and accessors, and writes the container.

use std::io::{self, Write};

use alive_rig_import::gltf_file::{Document, entries};
use glam::Vec3;
use gltf::json::accessor::ComponentType::{self, F32, U16, U32};
use gltf::json::buffer::Target::{self, ArrayBuffer, ElementArrayBuffer};
use serde_json::{Value, json};

/// Each method that adds an array returns the index of its accessor.
#[derive(Default)]
pub(super) struct Buffer {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Buffer {
    /// Starts after the data of an existing file.
    pub fn continuing(bytes: Vec<u8>, document: &Value) -> Self {
        let [views, accessors] =
            ["bufferViews", "accessors"].map(|key| entries(&document[key]).into());
        Self { bytes, views, accessors }
    }

    /// Returns the number of elements in an existing accessor.
    pub fn count(&self, accessor: &Value) -> usize {
        let accessor = accessor.as_u64().and_then(|index| self.accessors.get(index as usize));
        let count = accessor.and_then(|accessor| accessor["count"].as_u64()).unwrap_or(1);
        (count as usize).clamp(1, self.bytes.len().max(1))
    }

    /// Adds as many zero vectors as another accessor has elements.
    pub fn zeros_like(&mut self, accessor: &Value) -> usize {
        self.vectors(&vec![Vec3::ZERO; self.count(accessor)])
    }

    /// Appends the bytes as a buffer view, and returns the view's index.
    pub fn view(&mut self, bytes: impl IntoIterator<Item = u8>, target: Option<Target>) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(bytes);
        let mut view =
            json!({"buffer": 0, "byteOffset": start, "byteLength": self.bytes.len() - start});
        if let Some(target) = target {
            view["target"] = json!(target);
        }
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        push(&mut self.views, view)
    }

    /// Adds animation or skin data, with `width` values in each element.
    pub fn floats(&mut self, values: impl IntoIterator<Item = f32>, width: usize) -> usize {
        self.accessor(values.into_iter().flat_map(f32::to_le_bytes), F32, width, None)
    }

    pub fn attribute(&mut self, values: impl IntoIterator<Item = f32>, width: usize) -> usize {
        self.accessor(values.into_iter().flat_map(f32::to_le_bytes), F32, width, Some(ArrayBuffer))
    }

    pub fn indices(&mut self, indices: impl Iterator<Item = u32>) -> usize {
        self.accessor(indices.flat_map(u32::to_le_bytes), U32, 1, Some(ElementArrayBuffer))
    }

    pub fn joints(&mut self, joints: impl IntoIterator<Item = u16>) -> usize {
        self.accessor(joints.into_iter().flat_map(u16::to_le_bytes), U16, 4, Some(ArrayBuffer))
    }

    /// Adds keyframe times in seconds. There must be at least one, and they must increase.
    pub fn times(&mut self, times: &[f32]) -> usize {
        let index = self.floats(times.iter().copied(), 1);
        self.set_bounds(index, &times[..1], &times[times.len() - 1..])
    }

    /// Adds positions, normals or offsets. The accessor is sparse if most of them are zero.
    pub fn vectors(&mut self, xyz: &[Vec3]) -> usize {
        // The first vector is always stored, because a sparse accessor may not be empty.
        let stored = Vec::from_iter((0..xyz.len()).filter(|&n| n == 0 || xyz[n] != Vec3::ZERO));
        let index = if 2 * stored.len() > xyz.len() {
            self.attribute(xyz.iter().flat_map(Vec3::to_array), 3)
        } else {
            let indices = self.view(stored.iter().flat_map(|&n| (n as u32).to_le_bytes()), None);
            let values = stored.iter().flat_map(|&n| xyz[n].to_array()).flat_map(f32::to_le_bytes);
            let sparse = json!({
                "count": stored.len(),
                "indices": {"bufferView": indices, "componentType": U32},
                "values": {"bufferView": self.view(values, None)},
            });
            let accessor =
                json!({"componentType": F32, "type": "VEC3", "count": xyz.len(), "sparse": sparse});
            push(&mut self.accessors, accessor)
        };
        let [min, max] = [Vec3::min, Vec3::max].map(|pick| xyz.iter().copied().fold(xyz[0], pick));
        self.set_bounds(index, &min.to_array(), &max.to_array())
    }

    fn set_bounds(&mut self, index: usize, min: &[f32], max: &[f32]) -> usize {
        (self.accessors[index]["min"], self.accessors[index]["max"]) = (min.into(), max.into());
        index
    }

    fn accessor(
        &mut self,
        bytes: impl Iterator<Item = u8>,
        component: ComponentType,
        width: usize,
        target: Option<Target>,
    ) -> usize {
        let (start, view) = (self.bytes.len(), self.view(bytes, target));
        let kind = match width {
            1 => "SCALAR".into(),
            16 => "MAT4".into(),
            _ => format!("VEC{width}"),
        };
        let count = (self.bytes.len() - start) / (width * component.size());
        let accessor =
            json!({"bufferView": view, "componentType": component, "type": kind, "count": count});
        push(&mut self.accessors, accessor)
    }

    pub fn write(&self, mut json: Value, mut out: impl Write) -> io::Result<()> {
        (json["bufferViews"], json["accessors"]) = (json!(self.views), json!(self.accessors));
        let glb = Document { json, bin: self.bytes.clone() }.to_glb();
        out.write_all(&glb.ok_or(io::Error::other("a GLB file cannot be larger than 4 GB"))?)
    }
}

/// Appends an entry, and returns its index.
pub(super) fn push(list: &mut Vec<Value>, entry: Value) -> usize {
    list.push(entry);
    list.len() - 1
}
