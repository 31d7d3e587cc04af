//! Decodes an image, and samples it at any scale without shimmer.

use std::sync::LazyLock;

use alive_rig::UNKNOWN_COLOUR;
use glam::{IVec2, Vec2, Vec3, Vec4};
use image::{Rgba, RgbaImage};

const GAMMA: f32 = 2.2;

static TO_LINEAR: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|value| (value as f32 / 255.0).powf(GAMMA)));

/// Indexed by the square root of the light, which has fine enough steps in the dark.
static TO_SRGB: LazyLock<[u8; 2048]> = LazyLock::new(|| {
    std::array::from_fn(|root| (255.0 * (root as f32 / 2047.0).powf(2.0 / GAMMA)).round() as u8)
});

pub(crate) fn to_srgb(light: Vec3) -> [u8; 3] {
    let table = &*TO_SRGB;
    light.to_array().map(|value| table[((2047.0 * value.sqrt() + 0.5) as usize).min(2047)])
}

pub(crate) fn to_linear([r, g, b, alpha]: [u8; 4]) -> Vec4 {
    let table = &*TO_LINEAR;
    Vec4::new(
        table[usize::from(r)],
        table[usize::from(g)],
        table[usize::from(b)],
        f32::from(alpha) / 255.0,
    )
}

pub(crate) struct Texture {
    /// Each level is half the size of the one before.
    levels: Vec<RgbaImage>,
}

impl Texture {
    /// An image that cannot be decoded is drawn in a plain colour.
    pub fn decode(bytes: &[u8]) -> Self {
        let [r, g, b] = UNKNOWN_COLOUR;
        let decoded = image::load_from_memory(bytes).map(|image| image.into_rgba8());
        let decoded = decoded.ok().filter(|image| !image.is_empty());
        let first =
            decoded.unwrap_or_else(|| RgbaImage::from_pixel(1, 1, Rgba([r, g, b, u8::MAX])));
        Self { levels: std::iter::successors(Some(first), halved).collect() }
    }

    /// Returns the level for a pixel that covers this share of the image's area.
    pub fn level(&self, share: f32) -> &RgbaImage {
        let texels = share * self.levels[0].width() as f32 * self.levels[0].height() as f32;
        &self.levels[((0.5 * texels.log2()) as usize).min(self.levels.len() - 1)]
    }
}

fn halved(image: &RgbaImage) -> Option<RgbaImage> {
    let (width, height) = (image.width() / 2, image.height() / 2);
    let mean =
        |x: u32, y: u32| {
            let block =
                [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(dx, dy)| image[(2 * x + dx, 2 * y + dy)].0);
            Rgba([0, 1, 2, 3].map(|c| {
                ((block.iter().map(|texel| u16::from(texel[c])).sum::<u16>() + 2) / 4) as u8
            }))
        };
    (width > 0 && height > 0).then(|| RgbaImage::from_fn(width, height, mean))
}

/// Returns the linear colour at `uv`, interpolated between the four nearest texels.
pub(crate) fn sample(image: &RgbaImage, uv: Vec2, clamps: [bool; 2]) -> Vec4 {
    let size = [image.width() as i32, image.height() as i32];
    let place = uv * Vec2::new(size[0] as f32, size[1] as f32) - 0.5;
    // `floor` is a slow library call on a CPU of which nothing is assumed.
    let floor = place.as_ivec2().wrapping_sub(IVec2::from(place.cmplt(place.as_ivec2().as_vec2())));
    let (first, fraction) = (floor, place - floor.as_vec2());
    let [xs, ys] = [0, 1].map(|axis| {
        let wrap = |n: i32| match (0..size[axis]).contains(&n) {
            true => n,
            false if clamps[axis] => n.clamp(0, size[axis] - 1),
            false => n.rem_euclid(size[axis]),
        };
        [first[axis], first[axis].wrapping_add(1)].map(|n| wrap(n) as u32)
    });
    let [top, bottom] =
        ys.map(|y| to_linear(image[(xs[0], y)].0).lerp(to_linear(image[(xs[1], y)].0), fraction.x));
    top.lerp(bottom, fraction.y)
}
