//! A part of the built-in head, subdivided to an exact number of vertices.

use std::collections::BTreeMap;

use alive_math::Triangle;
use alive_rig::{Influence, RigParts};
use glam::Vec3;

pub(super) struct Submesh<'a> {
    pub head: &'a RigParts,
    pub positions: Vec<Vec3>,
    pub triangles: Vec<Triangle>,
    /// Each vertex is a weighted average of the built-in head's vertices. These are the weights.
    sources: Vec<Vec<(usize, f32)>>,
}

impl<'a> Submesh<'a> {
    /// Extracts the head's meshes that have these names.
    pub fn new(head: &'a RigParts, names: &[&str]) -> Self {
        let labels =
            head.meshes.iter().flat_map(|mesh| (0..mesh.vertices).map(|_| mesh.name.as_str()));
        let vertices = Vec::from_iter(
            (0..).zip(labels).filter(|(_, name)| names.contains(name)).map(|(vertex, _)| vertex),
        );
        let renumber = |triangle: &Triangle| {
            let [a, b, c] = triangle.map(|corner| vertices.binary_search(&(corner as usize)).ok());
            Some([a?, b?, c?].map(|corner| corner as u32))
        };
        Self {
            head,
            positions: vertices.iter().map(|&vertex| head.positions[vertex]).collect(),
            triangles: head.triangles.iter().filter_map(renumber).collect(),
            sources: vertices.iter().map(|&vertex| vec![(vertex, 1.0)]).collect(),
        }
    }

    /// Makes a small tetrahedron inside the skull, as a placeholder for a mesh that the head lacks.
    pub fn placeholder(head: &'a RigParts, index: usize) -> Self {
        let corners = [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z];
        let highest = (0..head.positions.len())
            .max_by(|&a, &b| head.positions[a].y.total_cmp(&head.positions[b].y));
        Self {
            head,
            positions: corners
                .map(|corner| 0.01 * corner + Vec3::new(0.006 * index as f32 - 0.035, 0.02, 0.0))
                .into(),
            triangles: vec![[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]],
            sources: vec![vec![(highest.expect("the head has vertices"), 1.0)]; 4],
        }
    }

    /// Splits the longest edges until there are `count` vertices.
    pub fn refined(mut self, count: usize) -> Self {
        while self.positions.len() < count {
            let mut edge_uses = BTreeMap::<(u32, u32), Vec<(usize, usize)>>::new();
            for (index, triangle) in self.triangles.iter().enumerate() {
                for corner in 0..3 {
                    let (a, b) = (triangle[corner], triangle[(corner + 1) % 3]);
                    edge_uses.entry((a.min(b), a.max(b))).or_default().push((index, corner));
                }
            }
            let mut edges = Vec::from_iter(edge_uses);
            let length = |(a, b): (u32, u32)| {
                self.positions[a as usize].distance(self.positions[b as usize])
            };
            edges.sort_by(|a, b| length(b.0).total_cmp(&length(a.0)));
            edges.truncate((count - self.positions.len()).min(edges.len().div_ceil(4)));
            let mut is_split = vec![false; self.triangles.len()];
            for ((a, b), edge_uses) in edges {
                if edge_uses.iter().all(|&(triangle, _)| !is_split[triangle]) {
                    edge_uses.iter().for_each(|&(triangle, _)| is_split[triangle] = true);
                    self.split([a as usize, b as usize], &edge_uses);
                }
            }
        }
        self
    }

    /// Splits edge `a`-`b`. `edge_uses` holds each adjacent triangle, and the corner where the edge starts.
    fn split(&mut self, [a, b]: [usize; 2], edge_uses: &[(usize, usize)]) {
        let middle = self.positions.len() as u32;
        self.positions.push(self.positions[a].midpoint(self.positions[b]));
        let halved = self.sources[a]
            .iter()
            .chain(&self.sources[b])
            .map(|&(vertex, weight)| (vertex, weight / 2.0));
        self.sources.push(halved.collect());
        for &(triangle, corner) in edge_uses {
            let mut half = self.triangles[triangle];
            (half[corner], self.triangles[triangle][(corner + 1) % 3]) = (middle, middle);
            self.triangles.push(half);
        }
    }

    /// Returns each vertex's offset for a weighted set of the head's inputs.
    pub fn offsets(&self, inputs: &[(u32, f32)]) -> Vec<Vec3> {
        if inputs.is_empty() {
            return vec![Vec3::ZERO; self.positions.len()];
        }
        let mut deltas = vec![Vec3::ZERO; self.head.positions.len()];
        for &(input, weight) in inputs {
            for shape in self.head.shapes.iter().filter(|shape| shape.input == input) {
                for (&vertex, offset) in shape.vertices.iter().zip(&shape.offsets) {
                    deltas[vertex as usize] += offset * weight;
                }
            }
        }
        self.sources
            .iter()
            .map(|blend| blend.iter().map(|&(vertex, weight)| deltas[vertex] * weight).sum())
            .collect()
    }

    pub fn influences(&self, vertex: usize) -> Vec<Influence> {
        let mut weights = BTreeMap::<u32, f32>::new();
        for &(vertex, weight) in &self.sources[vertex] {
            self.head.skin[vertex]
                .iter()
                .for_each(|i| *weights.entry(i.joint).or_default() += i.weight * weight);
        }
        weights.into_iter().map(|(joint, weight)| Influence { joint, weight }).collect()
    }
}
