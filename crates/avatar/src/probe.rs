//! Describes any face's movement by the same points around its mouth, so that faces can be compared.

use alive_math::{Surface, SurfacePoint, Triangle};
use alive_retarget::Outline;
use glam::{Vec2, Vec3};

const STATIONS: [usize; 5] = [0, 2, 4, 6, 8];
/// Points of skin, in mouth widths from the mouth's centre: the chin, the lips and the cheeks.
const AROUND: [[f32; 2]; 9] = [
    [0.0, -0.65],
    [0.0, -0.2],
    [-0.25, -0.17],
    [0.25, -0.17],
    [0.0, 0.17],
    [-0.25, 0.15],
    [0.25, 0.15],
    [-0.7, 0.05],
    [0.7, 0.05],
];
/// Depth shows less than the other directions do, and differs more between faces.
const AXIS_WEIGHTS: Vec3 = Vec3::new(1.0, 1.0, 0.5);

pub struct MouthProbe {
    pub mouth: Outline,
    pub centre: Vec3,
    pub width: f32,
    around: [SurfacePoint; AROUND.len()],
}

impl MouthProbe {
    pub fn new(mouth: &Outline, rest: &[Vec3], skin: &[Triangle]) -> Self {
        let (centre, width) = (mouth.centre(rest), mouth.shape(rest).width);
        let skin = Surface::new(rest, skin);
        let around = AROUND.map(|place| {
            let Some(skin) = &skin else { return mouth.lower[STATIONS[2]] };
            let point = centre + Vec2::from(place).extend(0.0) * width;
            let hit = skin.cast(point + Vec3::Z * width, -Vec3::Z);
            hit.filter(|hit| hit.point.distance(point) < 0.8 * width)
                .unwrap_or_else(|| skin.nearest(point))
                .surface_point
        });
        Self { mouth: mouth.clone(), centre, width, around }
    }

    /// Returns a point's place, in mouth widths from the mouth's centre.
    pub fn place(&self, point: Vec3) -> Vec3 {
        (point - self.centre) / self.width
    }

    pub fn chin(&self) -> SurfacePoint {
        self.around[0]
    }

    /// Takes each vertex's offset. The lip gaps come first, and count `gap_weight` times.
    pub fn describe(&self, offsets: &[Vec3], gap_weight: f32) -> Vec<f32> {
        // A cartoon's mouth opens about its middle, so the margins count from their mean height.
        let margins =
            STATIONS.map(|s| [self.mouth.upper[s].at(offsets), self.mouth.lower[s].at(offsets)]);
        let middle =
            margins.as_flattened().iter().sum::<Vec3>() * Vec3::Y / (2 * STATIONS.len()) as f32;
        let points = margins
            .into_iter()
            .flatten()
            .map(|point| point - middle)
            .chain(self.around.map(|point| point.at(offsets)));
        let points = points.flat_map(|point| (point * AXIS_WEIGHTS).to_array());
        // The middle gap matters most, as it shows whether the lips are shut.
        let gaps = self.mouth.shape(offsets).gaps.into_iter().zip([1.0, gap_weight, 1.0]);
        gaps.map(|(gap, weight)| gap * weight)
            .chain(points)
            .map(|length| length / self.width)
            .collect()
    }
}
