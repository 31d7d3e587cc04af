//! Reads accessors of any component type, dense or sparse.

use glam::Vec3;
use serde_json::Value;

use super::document::{Document, index};

pub const MAX_VERTICES: usize = 2_000_000;

pub fn too_large() -> String {
    format!("it has more than {MAX_VERTICES} vertices; export the head alone")
}

#[derive(Clone, Copy)]
pub enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    pub fn of(accessor: &Value) -> Option<Self> {
        Some(match accessor["componentType"].as_u64()? {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            _ => return None,
        })
    }

    pub fn size(self) -> usize {
        [1, 1, 2, 2, 4, 4][self as usize]
    }

    /// The stored number that a normalised accessor reads as 1.
    fn unit(self) -> f32 {
        [127.0, 255.0, 32767.0, 65535.0, 1.0, 1.0][self as usize]
    }

    /// Every index of a file within the limits is exact as a float.
    fn read(self, bytes: &[u8]) -> f32 {
        match self {
            Self::I8 => (bytes[0] as i8).into(),
            Self::U8 => bytes[0].into(),
            Self::I16 => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U32 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) as f32,
            Self::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        }
    }

    pub fn write(self, value: f32, bytes: &mut Vec<u8>) {
        match self {
            Self::F32 => bytes.extend(value.to_le_bytes()),
            _ => bytes.extend(&(value as i64).to_le_bytes()[..self.size()]),
        }
    }
}

/// Returns the number of components in each of an accessor's elements.
pub fn width(accessor: &Value) -> Option<usize> {
    let widths = [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("VEC4", 4), ("MAT4", 16)];
    widths.into_iter().find(|(name, _)| accessor["type"] == *name).map(|(_, width)| width)
}

impl Document {
    /// Returns the elements one after another, and their width, which must be one of `widths`.
    pub fn read_floats(
        &self,
        number: &Value,
        widths: &[usize],
    ) -> Result<(Vec<f32>, usize), String> {
        let accessor = index(number).and_then(|number| self.json["accessors"].get(number));
        let accessor = accessor.ok_or("a mesh names a missing array")?;
        let layout = Component::of(accessor).zip(width(accessor).filter(|w| widths.contains(w)));
        let ((component, width), count) = layout
            .zip(index(&accessor["count"]).filter(|&count| count > 0))
            .ok_or_else(|| format!("array {number} has the wrong type or size"))?;
        if count > MAX_VERTICES * if width == 1 { 6 } else { 1 } {
            return Err(too_large());
        }
        let mut values =
            self.read_all(accessor, component, [count, width]).ok_or("its data is cut short")?;
        if accessor["normalized"] == true {
            values.iter_mut().for_each(|value| *value = (*value / component.unit()).max(-1.0));
        }
        Ok((values, width))
    }

    pub(super) fn read_vectors(&self, number: &Value) -> Result<Vec<Vec3>, String> {
        Ok(self.read_floats(number, &[3])?.0.chunks(3).map(Vec3::from_slice).collect())
    }

    fn read_all(
        &self,
        accessor: &Value,
        component: Component,
        [count, width]: [usize; 2],
    ) -> Option<Vec<f32>> {
        // glTF reads an accessor without a view as zeros.
        let mut values = match accessor.get("bufferView") {
            Some(_) => self.read_dense(accessor, component, [count, width])?,
            None => vec![0.0; count * width],
        };
        if let Some(sparse) = accessor.get("sparse") {
            let (changed, indices) =
                (index(&sparse["count"]).filter(|&n| n <= count)?, &sparse["indices"]);
            let rows = self.read_dense(indices, Component::of(indices)?, [changed, 1])?;
            let changes = self.read_dense(&sparse["values"], component, [changed, width])?;
            for (row, change) in rows.into_iter().zip(changes.chunks(width)) {
                values.chunks_mut(width).nth(row as usize)?.copy_from_slice(change);
            }
        }
        Some(values)
    }

    fn read_dense(
        &self,
        place: &Value,
        component: Component,
        [count, width]: [usize; 2],
    ) -> Option<Vec<f32>> {
        let (view, size) = (&place["bufferView"], width * component.size());
        let bytes = self.view(view)?.get(index(&place["byteOffset"]).unwrap_or(0)..)?;
        let stride =
            index(&self.json["bufferViews"][index(view)?]["byteStride"]).filter(|&n| n > 0);
        let (mut rows, mut values) =
            (bytes.chunks(stride.unwrap_or(size)), Vec::with_capacity(count * width));
        for _ in 0..count {
            values.extend(
                rows.next()?.get(..size)?.chunks(component.size()).map(|c| component.read(c)),
            );
        }
        Some(values)
    }
}
