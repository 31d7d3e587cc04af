//! Bundles JSON with large binary arrays, in the format that `pack.js` reads.

use std::sync::Mutex;

use serde_json::{Value, json};

/// Each method that adds an array returns the JSON value that refers to it.
#[derive(Default)]
pub struct Pack {
    arrays: Mutex<Vec<u8>>,
}

impl Pack {
    pub fn bytes(&self, values: impl IntoIterator<Item = u8>) -> Value {
        self.add("u8", 1, values)
    }

    pub fn integers(&self, values: impl IntoIterator<Item = u32>) -> Value {
        self.add("u32", 4, values.into_iter().flat_map(u32::to_le_bytes))
    }

    pub fn floats(&self, values: impl IntoIterator<Item = f32>) -> Value {
        self.add("f32", 4, values.into_iter().flat_map(f32::to_le_bytes))
    }

    /// Stores floats as 16-bit integers. The error is at most 1/65,000 of the largest magnitude.
    pub fn quantised(&self, values: impl IntoIterator<Item = f32>) -> Value {
        let values = Vec::from_iter(values);
        let scale = values.iter().fold(1e-20, |max, v| v.abs().max(max)) / f32::from(i16::MAX);
        let bytes = values.iter().flat_map(|value| ((value / scale).round() as i16).to_le_bytes());
        let mut entry = self.add("i16", 2, bytes);
        entry["scale"] = scale.into();
        entry
    }

    fn add(&self, kind: &str, item_bytes: usize, bytes: impl IntoIterator<Item = u8>) -> Value {
        let mut arrays = self.arrays.lock().expect("the lock is not poisoned");
        let offset = arrays.len();
        arrays.extend(bytes);
        let count = (arrays.len() - offset) / item_bytes;
        arrays.resize((offset + count * item_bytes).next_multiple_of(4), 0);
        json!({"array": kind, "at": offset, "count": count})
    }

    pub fn finish(self, contents: &Value) -> Vec<u8> {
        let mut text = contents.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let arrays = self.arrays.into_inner().expect("the lock is not poisoned");
        [&(text.len() as u32).to_le_bytes(), &text[..], &arrays].concat()
    }
}
