//! Colours in linear light.

use std::sync::LazyLock;

use alive_math::statistics::quantile;
use glam::Vec3;

const GAMMA: f32 = 2.2;

static TO_LINEAR: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|value| (value as f32 / 255.0).powf(GAMMA)));

pub(crate) fn to_linear(srgb: [u8; 3]) -> Vec3 {
    srgb.map(|value| TO_LINEAR[usize::from(value)]).into()
}

pub(crate) fn to_srgb(colour: Vec3) -> [u8; 3] {
    colour.to_array().map(|value| (255.0 * value.max(0.0).powf(GAMMA.recip())).round() as u8)
}

pub(crate) fn luminance(colour: Vec3) -> f32 {
    colour.dot(Vec3::new(0.2126, 0.7152, 0.0722)) + 1e-4
}

/// Roughly how different two colours look. Black and white are 1.7 apart.
pub(crate) fn difference(a: Vec3, b: Vec3) -> f32 {
    a.map(f32::sqrt).distance(b.map(f32::sqrt))
}

/// Returns the mean of the middle third by luminance, or `None` if there are no colours.
pub(crate) fn typical(colours: &[Vec3]) -> Option<Vec3> {
    let [low, high] =
        [1.0 / 3.0, 2.0 / 3.0].map(|share| quantile(colours.iter().copied().map(luminance), share));
    let middle =
        Vec::from_iter(colours.iter().filter(|&&colour| (low..=high).contains(&luminance(colour))));
    (!middle.is_empty()).then(|| middle.iter().copied().sum::<Vec3>() / middle.len() as f32)
}
