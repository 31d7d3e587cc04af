//! A mesh under construction, and the ways to join loops of points into surfaces.

use alive_rig::MeshPart;
use glam::Vec3;

/// What a point belongs to. Position alone cannot tell apart two lips or lids that touch.
///
/// A `level` is 1 above an opening, -1 below it and 0 in line with its corners.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Region {
    Face,
    /// `closeness` is 1 at the margin and 0 where the lid meets the face. `along` runs from -1
    /// at the inner corner to 1 at the outer.
    Lid {
        level: f32,
        closeness: f32,
        along: f32,
    },
    Lip {
        level: f32,
    },
    MouthLining {
        level: f32,
    },
    Eyeball,
    UpperTeeth,
    LowerTeeth,
    Tongue,
    Ear,
}

impl Region {
    pub fn is_skin(self) -> bool {
        matches!(self, Self::Face | Self::Lid { .. } | Self::Lip { .. } | Self::MouthLining { .. })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub position: Vec3,
    pub colour: Vec3,
    pub region: Region,
}

#[derive(Default)]
pub struct Mesh {
    pub points: Vec<Point>,
    pub triangles: Vec<[u32; 3]>,
    pub parts: Vec<MeshPart>,
}

impl Mesh {
    /// Names the points that `build` adds.
    pub fn part(&mut self, name: &str, build: impl FnOnce(&mut Self)) {
        let before = self.points.len();
        build(self);
        let points = (self.points.len() - before) as u32;
        self.parts.push(MeshPart { name: name.to_owned(), points });
    }

    pub fn add(&mut self, point: Point) -> u32 {
        self.points.push(point);
        self.points.len() as u32 - 1
    }

    pub fn position(&self, index: u32) -> Vec3 {
        self.points[index as usize].position
    }

    /// Splits along the shorter diagonal, which follows ridges and keeps the two sides alike.
    pub fn quad(&mut self, [a, b, c, d]: [u32; 4]) {
        let length = |from: u32, to: u32| self.position(from).distance(self.position(to));
        let halves = if length(a, c) < length(b, d) {
            [[a, b, c], [a, c, d]]
        } else {
            [[a, b, d], [b, c, d]]
        };
        self.triangles.extend(halves);
    }

    /// Joins a new loop to the inside of the counter-clockwise loop `edge`, and moves `edge` on.
    pub fn extend(&mut self, edge: &mut Vec<u32>, ring: impl IntoIterator<Item = Point>) {
        let inner: Vec<u32> = ring.into_iter().map(|point| self.add(point)).collect();
        for i in 0..edge.len() {
            let next = (i + 1) % edge.len();
            self.quad([edge[i], edge[next], inner[next], inner[i]]);
        }
        *edge = inner;
    }

    /// Closes a counter-clockwise loop with a fan.
    pub fn cap(&mut self, edge: &[u32], centre: Point) {
        let centre = self.add(centre);
        let count = edge.len();
        self.triangles.extend((0..count).map(|i| [edge[i], edge[(i + 1) % count], centre]));
    }

    /// A closed body through `rings`, which run counter-clockwise as seen from beyond `last`.
    pub fn loft(&mut self, first: Point, rings: &[Vec<Point>], last: Point) {
        let mut edge: Vec<u32> = rings[0].iter().map(|&point| self.add(point)).collect();
        let reversed: Vec<u32> = edge.iter().rev().copied().collect();
        self.cap(&reversed, first);
        for ring in &rings[1..] {
            self.extend(&mut edge, ring.iter().copied());
        }
        self.cap(&edge, last);
    }
}
