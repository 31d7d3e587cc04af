//! Carries the face's width and height into the skull, the jaw and the neck, which no tracker sees.

use alive_math::{MM, farthest_point_sample, smoothstep};
use glam::{Mat2, Vec2, Vec3, vec3};

/// The proportions take over from the warp between these distances from the tracked face.
const HANDOVER: [f32; 2] = [8.0 * MM, 70.0 * MM];
const SAMPLE_SPACING: f32 = 5.0 * MM;
const MAX_STRETCH: f32 = 0.25;

pub(super) struct Proportions {
    face: Vec<Vec3>,
    centre: Vec3,
    half_height: f32,
    shift: Vec3,
    /// The stretch in width at the face's middle, and its change from there to the brow.
    widening: Vec2,
    lengthening: f32,
}

impl Proportions {
    /// `face` has the tracked part of the stock face, and `warp` gives the displacement there.
    pub fn fit(face: &[Vec3], warp: impl Fn(Vec3) -> Vec3) -> Self {
        let face = Vec::from_iter(
            farthest_point_sample(face, SAMPLE_SPACING).into_iter().map(|i| face[i]),
        );
        let offsets = Vec::from_iter(face.iter().map(|&point| warp(point)));
        let [centre, shift] = [&face, &offsets]
            .map(|points| points.iter().sum::<Vec3>() / points.len().max(1) as f32);
        let half_height = face.iter().map(|point| (point.y - centre.y).abs()).fold(MM, f32::max);
        let (mut squares, mut sums, mut height) =
            (Mat2::IDENTITY * 1e-6, Vec2::ZERO, Vec2::new(0.0, 1e-6));
        for (point, offset) in face.iter().zip(offsets) {
            let (from_centre, offset) = (point - centre, offset - shift);
            let row = from_centre.x * Vec2::new(1.0, from_centre.y / half_height);
            squares += Mat2::from_cols(row * row.x, row * row.y);
            sums += row * offset.x;
            height += from_centre.y * Vec2::new(offset.y, from_centre.y);
        }
        Self {
            face,
            centre,
            half_height,
            shift,
            widening: squares.inverse() * sums,
            lengthening: height.x / height.y,
        }
    }

    /// Returns the displacement at a point, which is `warped` on the face itself.
    pub fn blend(&self, point: Vec3, warped: Vec3) -> Vec3 {
        let from_centre = point - self.centre;
        // Above and below the face, the stretch stays as it is at the brow and at the jaw.
        let level = (from_centre.y / self.half_height).tanh();
        let stretch = vec3(self.widening.dot(Vec2::new(1.0, level)), self.lengthening, 0.0);
        let stretch = stretch.clamp(Vec3::splat(-MAX_STRETCH), Vec3::splat(MAX_STRETCH));
        let distance =
            self.face.iter().map(|other| other.distance_squared(point)).fold(1.0, f32::min).sqrt();
        warped.lerp(
            self.shift + stretch * from_centre,
            smoothstep((distance - HANDOVER[0]) / (HANDOVER[1] - HANDOVER[0])),
        )
    }
}
