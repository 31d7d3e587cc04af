//! Shared mathematics: mesh geometry, statistics and easing. It knows nothing of faces or files.

mod easing;
mod fill;
mod measure;
mod ridge;
mod similarity;
pub mod spring;
pub mod statistics;
mod surface;
mod surface_point;
mod topology;
mod triangulate;
mod warp;

pub use easing::smoothstep;
pub use fill::fill_smoothly;
pub use measure::{
    centroid, farthest_point_sample, flipped_triangles, mean_dihedral_angle, mean_frame,
    triangle_normal, vertex_areas, vertex_normals,
};
pub use ridge::Ridge;
pub use similarity::Similarity;
pub use surface::{Hit, Surface};
pub use surface_point::SurfacePoint;
pub use topology::{boundary_edges, components, weld};
pub use triangulate::triangulate_with_holes;
pub use warp::{SoftConstraint, Warp, WarpLevel};

/// Three vertex indices, counter-clockwise when seen from outside.
pub type Triangle = [u32; 3];

/// One millimetre, in metres.
pub const MM: f32 = 0.001;

#[cfg(test)]
pub(crate) mod test_grid {
    use glam::Vec3;

    /// A flat unit square of `n` by `n` vertices in the plane z = 0, facing +z.
    pub fn grid(n: u32) -> (Vec<Vec3>, Vec<super::Triangle>) {
        let step = 1.0 / (n - 1) as f32;
        let vertices =
            (0..n * n).map(|i| Vec3::new((i % n) as f32 * step, (i / n) as f32 * step, 0.0));
        let cells = (0..n - 1).flat_map(|row| (0..n - 1).map(move |column| row * n + column));
        let triangles = cells.flat_map(|i| [[i, i + 1, i + n + 1], [i, i + n + 1, i + n]]);
        (vertices.collect(), triangles.collect())
    }
}
