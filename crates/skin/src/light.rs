//! Takes the room's light out of the colours, since whatever draws the rig adds its own.

use alive_math::statistics::{mean, quantile};
use glam::{Mat4, Vec3, Vec4};

use crate::colour::luminance;

/// A well exposed face shows this share of its own colour, on average.
const MEAN_BRIGHTNESS: f32 = 0.82;
const GAIN_RANGE: [f32; 2] = [0.5, 2.0];
/// The fit takes some of the skin's own variation for light, so only this much of it is undone.
const STRENGTH: f32 = 0.7;
const ROUNDS: usize = 6;
/// Brows, lips and beards are not shadows. A sample this far from the fit, as a share, has half its weight.
const OUTLIER: f32 = 0.2;

/// The luminance of plain skin, as a linear function of its normal.
pub(crate) struct Light {
    terms: Vec4,
    mean: f32,
}

impl Light {
    /// Each sample is a normal and the colour that was seen there.
    pub fn fit(samples: &[(Vec3, Vec3)]) -> Self {
        let mut terms = Vec4::W * quantile(samples.iter().map(|sample| luminance(sample.1)), 0.6);
        for _ in 0..ROUNDS {
            let (mut squares, mut sums) = (Mat4::IDENTITY * 1e-2, terms * 1e-2);
            for &(normal, colour) in samples {
                let (row, seen) = (normal.extend(1.0), luminance(colour));
                let weight =
                    (1.0 + ((seen / terms.dot(row).max(1e-4) - 1.0) / OUTLIER).powi(2)).recip();
                squares += Mat4::from_cols(row * row.x, row * row.y, row * row.z, row) * weight;
                sums += row * seen * weight;
            }
            terms = squares.inverse() * sums;
        }
        Self { terms, mean: mean(samples.iter().map(|sample| terms.dot(sample.0.extend(1.0)))) }
    }

    /// Returns the factor that turns what was seen into the skin's own colour.
    pub fn gain(&self, normal: Vec3) -> f32 {
        let here = self.terms.dot(normal.extend(1.0)).max(1e-4);
        (self.mean / here).powf(STRENGTH).clamp(GAIN_RANGE[0], GAIN_RANGE[1]) / MEAN_BRIGHTNESS
    }
}
