//! A mesh builder that joins loops of vertices into surfaces.

use alive_rig::MeshPart;
use glam::Vec3;

/// How densely the head is meshed. The two levels share no topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The skin has about 11,700 vertices.
    Fine,
    /// The skin has about 4,400 vertices.
    Coarse,
}

impl Detail {
    pub(super) fn pick<T>(self, fine: T, coarse: T) -> T {
        match self {
            Self::Fine => fine,
            Self::Coarse => coarse,
        }
    }
}

/// The part that a vertex belongs to. Position alone cannot tell apart lips or lids that touch.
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
pub struct Vertex {
    pub position: Vec3,
    pub colour: Vec3,
    pub region: Region,
}

/// A line of vertices from the rim of a hole in the skin's grid to the eye or the mouth.
pub struct Spoke {
    /// The position at which the spoke leaves the grid.
    pub outer: Vec3,
    /// The position along the opening, from -1 at the -x corner to 1 at the +x corner.
    pub along: f32,
    /// The side of the opening: 1 above it, -1 below it and 0 at a corner.
    pub level: f32,
}

#[derive(Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[u32; 3]>,
    pub parts: Vec<MeshPart>,
}

impl Mesh {
    /// Records the vertices that `build` adds as a named part.
    pub fn add_part(&mut self, name: &str, build: impl FnOnce(&mut Self)) {
        let start = self.vertices.len();
        build(self);
        let count = (self.vertices.len() - start) as u32;
        self.parts.push(MeshPart { name: name.to_owned(), vertices: count });
    }

    pub fn add(&mut self, vertex: Vertex) -> u32 {
        self.vertices.push(vertex);
        self.vertices.len() as u32 - 1
    }

    pub fn position(&self, index: u32) -> Vec3 {
        self.vertices[index as usize].position
    }

    /// Adds a quad, split on its shorter diagonal to follow ridges and keep the head symmetric.
    pub fn quad(&mut self, [a, b, c, d]: [u32; 4]) {
        let length = |from: u32, to: u32| self.position(from).distance(self.position(to));
        let halves = if length(a, c) < length(b, d) {
            [[a, b, c], [a, c, d]]
        } else {
            [[a, b, d], [b, c, d]]
        };
        self.triangles.extend(halves);
    }

    /// Joins `ring` to the inside of the counter-clockwise loop `edge`, and makes it the new edge.
    pub fn extend(&mut self, edge: &mut Vec<u32>, ring: impl IntoIterator<Item = Vertex>) {
        let new_edge: Vec<u32> = ring.into_iter().map(|vertex| self.add(vertex)).collect();
        for i in 0..edge.len() {
            let next = (i + 1) % edge.len();
            self.quad([edge[i], edge[next], new_edge[next], new_edge[i]]);
        }
        *edge = new_edge;
    }

    /// Closes a counter-clockwise loop with a fan.
    pub fn cap(&mut self, edge: &[u32], centre: Vertex) {
        let centre = self.add(centre);
        let count = edge.len();
        self.triangles.extend((0..count).map(|i| [edge[i], edge[(i + 1) % count], centre]));
    }

    /// Adds a closed surface through `rings`, which run counter-clockwise seen from beyond `last`.
    pub fn loft(&mut self, first: Vertex, rings: &[Vec<Vertex>], last: Vertex) {
        let mut edge: Vec<u32> = rings[0].iter().map(|&vertex| self.add(vertex)).collect();
        let reversed: Vec<u32> = edge.iter().rev().copied().collect();
        self.cap(&reversed, first);
        for ring in &rings[1..] {
            self.extend(&mut edge, ring.iter().copied());
        }
        self.cap(&edge, last);
    }
}
