//! A GLB file's arrays, and the container around them.

use std::io::{self, Write};

use glam::Vec3;
use serde_json::{Value, json};

const FLOAT: u32 = 5126;
const WHOLE: u32 = 5125;
const SHORT: u32 = 5123;

/// What the GPU does with an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Vertices = 34962,
    Corners = 34963,
    Other,
}

/// The methods that add an array return its accessor's number.
#[derive(Default)]
pub(super) struct Arrays {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Arrays {
    pub fn view(&mut self, bytes: impl IntoIterator<Item = u8>, purpose: Use) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(bytes);
        let mut view =
            json!({"buffer": 0, "byteOffset": start, "byteLength": self.bytes.len() - start});
        if purpose != Use::Other {
            view["target"] = (purpose as u32).into();
        }
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        push(&mut self.views, view)
    }

    /// `width` values make one element.
    pub fn floats(
        &mut self,
        values: impl IntoIterator<Item = f32>,
        width: usize,
        purpose: Use,
    ) -> usize {
        self.plain(values.into_iter().flat_map(f32::to_le_bytes), (FLOAT, 4), width, purpose)
    }

    pub fn corners(&mut self, corners: impl IntoIterator<Item = u32>) -> usize {
        self.plain(corners.into_iter().flat_map(u32::to_le_bytes), (WHOLE, 4), 1, Use::Corners)
    }

    pub fn joints(&mut self, joints: impl IntoIterator<Item = u16>) -> usize {
        self.plain(joints.into_iter().flat_map(u16::to_le_bytes), (SHORT, 2), 4, Use::Vertices)
    }

    /// Rising seconds, at least one.
    pub fn times(&mut self, times: &[f32]) -> usize {
        let number = self.floats(times.iter().copied(), 1, Use::Other);
        self.bound(number, &times[..1], &times[times.len() - 1..])
    }

    /// Points or offsets. Where most are zero, only the others are stored.
    pub fn vectors(&mut self, all: &[Vec3]) -> usize {
        // The first is always listed, as a sparse array may not be empty.
        let listed = Vec::from_iter((0..all.len()).filter(|&n| n == 0 || all[n] != Vec3::ZERO));
        let number = if 2 * listed.len() > all.len() {
            self.floats(all.iter().flat_map(Vec3::to_array), 3, Use::Vertices)
        } else {
            let places =
                self.view(listed.iter().flat_map(|&n| (n as u32).to_le_bytes()), Use::Other);
            let values = listed.iter().flat_map(|&n| all[n].to_array()).flat_map(f32::to_le_bytes);
            let sparse = json!({
                "count": listed.len(),
                "indices": {"bufferView": places, "componentType": WHOLE},
                "values": {"bufferView": self.view(values, Use::Other)},
            });
            let accessor = json!({"componentType": FLOAT, "type": "VEC3", "count": all.len(), "sparse": sparse});
            push(&mut self.accessors, accessor)
        };
        let [low, high] = [Vec3::min, Vec3::max].map(|end| all.iter().copied().fold(all[0], end));
        self.bound(number, &low.to_array(), &high.to_array())
    }

    fn bound(&mut self, number: usize, low: &[f32], high: &[f32]) -> usize {
        (self.accessors[number]["min"], self.accessors[number]["max"]) = (low.into(), high.into());
        number
    }

    fn plain(
        &mut self,
        bytes: impl Iterator<Item = u8>,
        (kind, kind_bytes): (u32, usize),
        width: usize,
        purpose: Use,
    ) -> usize {
        let (start, view) = (self.bytes.len(), self.view(bytes, purpose));
        let shape = match width {
            1 => "SCALAR".into(),
            16 => "MAT4".into(),
            _ => format!("VEC{width}"),
        };
        let count = (self.bytes.len() - start) / (width * kind_bytes);
        let accessor =
            json!({"bufferView": view, "componentType": kind, "type": shape, "count": count});
        push(&mut self.accessors, accessor)
    }

    pub fn write(&self, mut document: Value, mut to: impl Write) -> io::Result<()> {
        document["buffers"] = json!([{"byteLength": self.bytes.len()}]);
        (document["bufferViews"], document["accessors"]) =
            (json!(self.views), json!(self.accessors));
        // glTF allows no empty list.
        document.as_object_mut().expect("an object").retain(|_, value| *value != json!([]));
        let mut text = serde_json::to_vec(&document)?;
        text.resize(text.len().next_multiple_of(4), b' ');
        let word =
            |number: usize| u32::try_from(number).map(u32::to_le_bytes).map_err(io::Error::other);
        let length = word(28 + text.len() + self.bytes.len())?;
        to.write_all(&[*b"glTF", word(2)?, length, word(text.len())?, *b"JSON"].concat())?;
        to.write_all(&text)?;
        to.write_all(&[word(self.bytes.len())?, *b"BIN\0"].concat())?;
        to.write_all(&self.bytes)
    }
}

/// Returns its place.
pub(super) fn push(list: &mut Vec<Value>, entry: Value) -> usize {
    list.push(entry);
    list.len() - 1
}
