//! JSON with large arrays beside it, as `pack.js` reads it.

use std::sync::Mutex;

use serde_json::{Value, json};

/// Each method that adds an array returns what stands for it in the JSON.
#[derive(Default)]
pub struct Pack {
    arrays: Mutex<Vec<u8>>,
}

impl Pack {
    pub fn bytes(&self, all: impl IntoIterator<Item = u8>) -> Value {
        self.add("u8", 1, all)
    }

    pub fn wholes(&self, all: impl IntoIterator<Item = u32>) -> Value {
        self.add("u32", 4, all.into_iter().flat_map(u32::to_le_bytes))
    }

    pub fn floats(&self, all: impl IntoIterator<Item = f32>) -> Value {
        self.add("f32", 4, all.into_iter().flat_map(f32::to_le_bytes))
    }

    /// In half the space, each to within 1 / 65,000 of the largest.
    pub fn rounded(&self, all: impl IntoIterator<Item = f32>) -> Value {
        let all = Vec::from_iter(all);
        let scale = all.iter().fold(1e-20, |most, own| own.abs().max(most)) / f32::from(i16::MAX);
        let mut entry = self.add(
            "i16",
            2,
            all.iter().flat_map(|own| ((own / scale).round() as i16).to_le_bytes()),
        );
        entry["scale"] = scale.into();
        entry
    }

    fn add(&self, kind: &str, width: usize, bytes: impl IntoIterator<Item = u8>) -> Value {
        let mut arrays = self.arrays.lock().expect("no panic while adding");
        let at = arrays.len();
        arrays.extend(bytes);
        let count = (arrays.len() - at) / width;
        arrays.resize((at + count * width).next_multiple_of(4), 0);
        json!({"array": kind, "at": at, "count": count})
    }

    pub fn finish(self, contents: &Value) -> Vec<u8> {
        let mut text = contents.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        [
            &(text.len() as u32).to_le_bytes(),
            &text[..],
            &self.arrays.into_inner().expect("no panic while adding"),
        ]
        .concat()
    }
}
