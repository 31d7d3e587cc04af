//! Traces the margins (upper and lower edges) of a mouth or an eye, as seen from the front.

use alive_math::{Hit, MM, Surface, SurfacePoint};
use glam::{Vec2, Vec3};

/// The number of stations: evenly spaced positions along each margin, from corner to corner.
pub const STATIONS: usize = 9;
const CENTRE_STATION: usize = STATIONS / 2;

const ROW_STEP: f32 = 0.1 * MM;
const COLUMN_STEP: f32 = 0.5 * MM;
/// A ray can slip between two triangles, as on a rig's midline. So rays are cast in pairs.
const RAY_OFFSET: f32 = 0.01 * MM;
/// A depth jump of this size between two rows marks the edge of an opening.
const EDGE_DEPTH: f32 = 2.0 * MM;

/// The two margins of an opening, fixed to a mesh. Stations run towards +x.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    pub upper: [SurfacePoint; STATIONS],
    pub lower: [SurfacePoint; STATIONS],
}

/// The positions of an [`Outline`] on a posed mesh.
pub struct PosedOutline {
    pub upper: [Vec3; STATIONS],
    pub lower: [Vec3; STATIONS],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MouthShape {
    /// The vertical lip gap at each of [`Outline::GAP_STATIONS`]. It is negative where lips
    /// overlap.
    pub gaps: [f32; 3],
    pub width: f32,
}

impl MouthShape {
    /// Returns the gap in the middle of the mouth.
    pub fn opening(&self) -> f32 {
        self.gaps[1]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lip {
    Upper,
    Lower,
}

impl Outline {
    /// The stations at the middle of the mouth, and halfway from there to each corner.
    pub const GAP_STATIONS: [usize; 3] =
        [CENTRE_STATION / 2, CENTRE_STATION, CENTRE_STATION + CENTRE_STATION / 2];

    /// Traces the opening in `skin` that lies within `reach` above or below `seed`.
    ///
    /// Where `occluder` (such as an eyeball) hides the skin, that area is part of the opening.
    pub fn trace(
        skin: &Surface,
        occluder: Option<&Surface>,
        seed: Vec3,
        reach: f32,
    ) -> Option<Self> {
        let cast = |at: Vec2| {
            let origin = at.extend(seed.z + 0.08);
            let hits =
                [-RAY_OFFSET, RAY_OFFSET].map(|dx| skin.cast(origin + Vec3::X * dx, -Vec3::Z));
            let hit = hits.into_iter().flatten().max_by(|a, b| a.point.z.total_cmp(&b.point.z))?;
            let occluder_hit = occluder.and_then(|other| other.cast(origin, -Vec3::Z));
            occluder_hit.is_none_or(|other| other.point.z < hit.point.z).then_some(hit)
        };
        let first = scan_column(&cast, seed.x, seed.y + reach, seed.y - reach)?;
        let follow = |step: f32| {
            let next = move |[upper, lower]: &[Hit; 2]| {
                let (top, bottom) = (upper.point.y + 2.5 * MM, lower.point.y - 2.5 * MM);
                scan_column(&cast, upper.point.x + step, top, bottom)
            };
            std::iter::successors(next(&first), next).take(120).collect::<Vec<_>>()
        };
        let left = follow(-COLUMN_STEP).into_iter().rev();
        let columns: Vec<[Hit; 2]> = left.chain([first]).chain(follow(COLUMN_STEP)).collect();
        let sample_margin = |upper_or_lower: usize| {
            std::array::from_fn(|s| {
                let column = (s * (columns.len() - 1) + CENTRE_STATION) / (STATIONS - 1);
                columns[column][upper_or_lower].surface_point
            })
        };
        (columns.len() as f32 * COLUMN_STEP > 10.0 * MM)
            .then(|| Self { upper: sample_margin(0), lower: sample_margin(1) })
    }

    pub fn at(&self, mesh: &[Vec3]) -> PosedOutline {
        let [upper, lower] = [&self.upper, &self.lower].map(|margin| margin.map(|p| p.at(mesh)));
        PosedOutline { upper, lower }
    }

    pub fn centre(&self, mesh: &[Vec3]) -> Vec3 {
        self.at(mesh).midpoint(CENTRE_STATION)
    }

    pub fn shape(&self, mesh: &[Vec3]) -> MouthShape {
        let posed = self.at(mesh);
        MouthShape {
            gaps: Self::GAP_STATIONS.map(|station| posed.gap(station)),
            width: posed.width(),
        }
    }

    pub fn vertices(&self) -> impl Iterator<Item = u32> {
        self.upper.iter().chain(&self.lower).flat_map(|point| point.corners)
    }

    pub fn renumbered(&self, new_index: impl Fn(u32) -> u32) -> Self {
        let [upper, lower] = [self.upper, self.lower].map(|m| m.map(|a| a.renumbered(&new_index)));
        Self { upper, lower }
    }
}

/// Returns the upper and lower edge of the tallest opening that a column of rays finds at `x`.
fn scan_column(
    cast: &impl Fn(Vec2) -> Option<Hit>,
    x: f32,
    top: f32,
    bottom: f32,
) -> Option<[Hit; 2]> {
    let rows = ((top - bottom) / ROW_STEP) as usize;
    let hits: Vec<_> =
        (0..=rows).map(|row| cast(Vec2::new(x, top - row as f32 * ROW_STEP))).collect();
    let depth = |row: usize| hits[row].map_or(f32::MIN, |hit| hit.point.z);
    let uppers = (0..rows).filter(|&row| depth(row) - depth(row + 1) > EDGE_DEPTH);
    let openings = uppers.flat_map(|upper| {
        let lowers = (upper + 2..=rows).filter(|&row| depth(row) - depth(row - 1) > EDGE_DEPTH);
        lowers.map(move |lower| (upper, lower))
    });
    let is_recessed = |&(upper, lower): &(usize, usize)| {
        (upper + 1..lower).all(|row| depth(row) < depth(upper).min(depth(lower)))
    };
    let (upper, lower) = openings.filter(is_recessed).max_by_key(|(upper, lower)| lower - upper)?;
    Some([hits[upper]?, hits[lower]?])
}

impl PosedOutline {
    pub fn midpoint(&self, station: usize) -> Vec3 {
        self.upper[station].midpoint(self.lower[station])
    }

    pub fn gap(&self, station: usize) -> f32 {
        self.upper[station].y - self.lower[station].y
    }

    pub fn width(&self) -> f32 {
        self.midpoint(STATIONS - 1).x - self.midpoint(0).x
    }

    /// Interpolates a value given at the stations. Returns `None` if `x` is beyond the corners.
    pub fn interpolate<T>(&self, x: f32, value: impl Fn(usize) -> T) -> Option<T>
    where
        T: std::ops::Mul<f32, Output = T> + std::ops::Add<Output = T>,
    {
        (0..STATIONS - 1).find_map(|station| {
            let (from, to) = (self.midpoint(station).x, self.midpoint(station + 1).x);
            let t = (x - from) / (to - from);
            (0.0..=1.0).contains(&t).then(|| value(station) * (1.0 - t) + value(station + 1) * t)
        })
    }

    /// Returns the lip that `point` belongs to, or `None` beyond the corners. Lips must be parted.
    pub fn lip(&self, point: Vec3) -> Option<Lip> {
        let midline = self.interpolate(point.x, |station| self.midpoint(station).y)?;
        Some(if point.y > midline { Lip::Upper } else { Lip::Lower })
    }

    /// Returns the distance to the nearer margin.
    pub fn distance(&self, point: Vec3) -> f32 {
        let to_segment = |ends: &[Vec3]| {
            let edge = ends[1] - ends[0];
            let t = (point - ends[0]).dot(edge) / edge.length_squared().max(f32::MIN_POSITIVE);
            point.distance(ends[0] + edge * t.clamp(0.0, 1.0))
        };
        self.upper.windows(2).chain(self.lower.windows(2)).map(to_segment).fold(f32::MAX, f32::min)
    }
}
