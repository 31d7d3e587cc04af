//! A picture of a person's skin, hair and irises, for a rig that has no texture of its own.

use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_files::{FileError, disk};
use glam::Vec2;

use crate::Image;

/// The files that [`SkinTexture::save`] writes: the image, then its coordinates.
pub const SKIN_FILES: [&str; 2] = ["skin.jpg", "skin.npz"];

#[derive(Clone)]
pub struct SkinTexture {
    pub image: Image,
    /// One for each of the rig's vertices, so no seam needs a vertex to be split.
    pub uvs: Vec<Vec2>,
}

impl SkinTexture {
    /// The image is white here. A vertex with these coordinates, such as a tooth's, keeps its own colour.
    pub const UNPAINTED: Vec2 = Vec2::splat(0.9375);

    /// A photograph keeps the shading of small features, so we draw it in a softer light.
    pub const FLATNESS: f32 = 0.35;

    pub fn new(jpeg: Vec<u8>, uvs: Vec<Vec2>) -> Self {
        Self {
            image: Image { name: Some("skin".into()), mime_type: "image/jpeg".into(), bytes: jpeg },
            uvs,
        }
    }

    pub fn paints(&self, vertex: usize) -> bool {
        self.uvs[vertex] != Self::UNPAINTED
    }

    pub fn save(&self, folder: &Path) -> Result<(), FileError> {
        let [image, uvs] = SKIN_FILES.map(|name| folder.join(name));
        disk::write(&image, &self.image.bytes)?;
        let mut file = NpzWriter::create(&uvs)?;
        file.array("uvs", &[self.uvs.len(), 2], self.uvs.iter().flat_map(Vec2::to_array))?;
        Ok(file.finish()?)
    }

    pub fn load(folder: &Path, vertices: usize) -> Result<Self, FileError> {
        let [image, uvs] = SKIN_FILES.map(|name| folder.join(name));
        let uvs: Vec<f32> = NpzReader::open(&uvs)?.flat("uvs", &[Some(vertices), Some(2)])?;
        let jpeg = std::fs::read(&image).map_err(FileError::io(&image))?;
        Ok(Self::new(jpeg, uvs.chunks(2).map(Vec2::from_slice).collect()))
    }
}
