//! A mesh builder that joins loops of vertices into surfaces.

use alive_rig::MeshPart;
use glam::Vec3;

/// How densely the head is meshed. The two meshes have different topologies.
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

/// The anatomical region of a vertex. Position alone cannot tell apart lips or lids that touch.
///
/// `y_sign` is 1 on an upper lip or lid, -1 on a lower one, and 0 in line with the corners.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Region {
    Face,
    /// `closeness` is 1 at the lid's edge and 0 where the lid meets the face. `along` is -1 at the
    /// inner corner of the eye and 1 at the outer.
    Lid {
        y_sign: f32,
        closeness: f32,
        along: f32,
    },
    Lip {
        y_sign: f32,
    },
    MouthLining {
        y_sign: f32,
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

/// A radial line of vertices, from the rim of a hole in the skin's grid in to the eye or the mouth.
pub struct Spoke {
    /// The spoke's outer end, on the rim of the hole.
    pub outer: Vec3,
    /// The position along the opening, from -1 at the -x corner to 1 at the +x corner.
    pub along: f32,
    /// This is 1 on the upper lip or lid, -1 on the lower one, and 0 at a corner.
    pub y_sign: f32,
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

    /// Bridges the counter-clockwise loop `rim` inwards to `ring`, which becomes the new `rim`.
    pub fn extend(&mut self, rim: &mut Vec<u32>, ring: impl IntoIterator<Item = Vertex>) {
        let new_rim: Vec<u32> = ring.into_iter().map(|vertex| self.add(vertex)).collect();
        for i in 0..rim.len() {
            let next = (i + 1) % rim.len();
            self.quad([rim[i], rim[next], new_rim[next], new_rim[i]]);
        }
        *rim = new_rim;
    }

    /// Closes a counter-clockwise loop with a fan.
    pub fn cap(&mut self, rim: &[u32], centre: Vertex) {
        let centre = self.add(centre);
        let count = rim.len();
        self.triangles.extend((0..count).map(|i| [rim[i], rim[(i + 1) % count], centre]));
    }

    /// Adds a tube through `rings`, capped at `first` and `last`. Each ring must run
    /// counter-clockwise when viewed from the `last` end.
    pub fn loft(&mut self, first: Vertex, rings: &[Vec<Vertex>], last: Vertex) {
        let mut rim: Vec<u32> = rings[0].iter().map(|&vertex| self.add(vertex)).collect();
        let reversed: Vec<u32> = rim.iter().rev().copied().collect();
        self.cap(&reversed, first);
        for ring in &rings[1..] {
            self.extend(&mut rim, ring.iter().copied());
        }
        self.cap(&rim, last);
    }
}
