//! An orthographic z-buffer rasteriser with smooth shading.

use alive_math::{Triangle, vertex_normals};
use glam::{Quat, Vec2, Vec3, Vec3Swizzles};
use image::{Rgb, RgbImage};

/// The number of samples along each side of a pixel.
const SUPERSAMPLING: u32 = 2;
const BACKGROUND: Vec3 = Vec3::new(0.028, 0.031, 0.04);
const GAMMA: f32 = 2.2;
/// Directions towards the key and fill lights, in camera space, and their strengths.
const LIGHTS: [(Vec3, f32); 2] =
    [(Vec3::new(-0.45, 0.45, 0.77), 0.8), (Vec3::new(0.7, 0.05, 0.71), 0.22)];
const AMBIENT: f32 = 0.13;

#[derive(Clone, Copy)]
pub struct Mesh<'a> {
    pub vertices: &'a [Vec3],
    pub triangles: &'a [Triangle],
    /// One sRGB colour for each vertex, or a single colour for all.
    pub colours: &'a [[u8; 3]],
}

/// The camera looks along -z at `centre`. The yaw rotates the mesh about `centre`.
#[derive(Clone, Copy, Debug)]
pub struct Camera {
    pub centre: Vec3,
    pub yaw_degrees: f32,
    /// The height of the view, in metres.
    pub height: f32,
    pub pixels: (u32, u32),
}

pub fn render(mesh: Mesh, camera: &Camera) -> RgbImage {
    let (width, height) = (camera.pixels.0 * SUPERSAMPLING, camera.pixels.1 * SUPERSAMPLING);
    let yaw = Quat::from_rotation_y(camera.yaw_degrees.to_radians());
    let px_per_m = height as f32 / camera.height;
    let view_vertices = Vec::from_iter(mesh.vertices.iter().map(|&p| yaw * (p - camera.centre)));
    let middle = Vec2::new(width as f32, height as f32) / 2.0;
    let to_screen = |vertex: Vec3| middle + vertex.xy() * Vec2::new(px_per_m, -px_per_m);

    let mut depths = vec![f32::MIN; (width * height) as usize];
    let mut nearest: Vec<Option<(Triangle, Vec3)>> = vec![None; depths.len()];
    for &triangle in mesh.triangles {
        let corners = triangle.map(|corner| view_vertices[corner as usize]);
        let [a, b, c] = corners.map(to_screen);
        let area = (b - a).perp_dot(c - a);
        let (low, high) = (a.min(b).min(c).as_uvec2(), a.max(b).max(c).ceil().as_uvec2());
        for y in low.y..high.y.min(height) {
            for x in low.x..high.x.min(width) {
                let point = Vec2::new(x as f32, y as f32) + 0.5;
                let areas = [(b, c), (c, a), (a, b)].map(|(p, q)| (p - point).perp_dot(q - point));
                let weights = Vec3::from_array(areas) / area;
                let depth = weights.dot(Vec3::from_array(corners.map(|p| p.z)));
                let sample = (y * width + x) as usize;
                if weights.cmpge(Vec3::splat(-1e-4)).all() && depth > depths[sample] {
                    (depths[sample], nearest[sample]) = (depth, Some((triangle, weights)));
                }
            }
        }
    }

    let normals = vertex_normals(&view_vertices, mesh.triangles);
    let to_linear = |colour: &[u8; 3]| {
        Vec3::from_array(colour.map(|value| f32::from(value) / 255.0)).powf(GAMMA)
    };
    let colours: Vec<Vec3> = mesh.colours.iter().map(to_linear).collect();
    let shade = |x: u32, y: u32| {
        let Some((triangle, weights)) = nearest[(y * width + x) as usize] else {
            return BACKGROUND;
        };
        let blend = |values: &[Vec3]| -> Vec3 {
            (0..3).map(|i| values[(triangle[i] as usize).min(values.len() - 1)] * weights[i]).sum()
        };
        let normal = blend(&normals).normalize_or_zero();
        let direct: f32 =
            LIGHTS.iter().map(|&(light, strength)| strength * normal.dot(light).max(0.0)).sum();
        blend(&colours) * (AMBIENT + direct) * ambient_occlusion(&depths, width, (x, y), px_per_m)
    };
    RgbImage::from_fn(camera.pixels.0, camera.pixels.1, |x, y| {
        let sample = |i: u32| {
            shade(x * SUPERSAMPLING + i % SUPERSAMPLING, y * SUPERSAMPLING + i / SUPERSAMPLING)
        };
        let light =
            (0..SUPERSAMPLING.pow(2)).map(sample).sum::<Vec3>() / SUPERSAMPLING.pow(2) as f32;
        Rgb(light.powf(1.0 / GAMMA).to_array().map(|value| (255.0 * value).round() as u8))
    })
}

/// Returns a brightness factor that darkens recesses, such as the inside of the mouth. A sample is in
/// a recess if there are nearer surfaces both above and below it.
fn ambient_occlusion(depths: &[f32], width: u32, (x, y): (u32, u32), px_per_m: f32) -> f32 {
    const RADIUS: f32 = 0.02;
    const HALF_DARK_DEPTH: f32 = 0.012;
    let depth =
        |y: f32| depths.get(y as usize * width as usize + x as usize).copied().unwrap_or(f32::MIN);
    let nearest = |sign: f32| {
        (1..=8)
            .map(|i| depth(y as f32 + sign * i as f32 / 8.0 * RADIUS * px_per_m))
            .fold(f32::MIN, f32::max)
    };
    let recess = (nearest(1.0).min(nearest(-1.0)) - depth(y as f32)).max(0.0);
    1.0 / (1.0 + (recess / HALF_DARK_DEPTH).powi(2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn up_is_up_and_the_nearer_triangle_hides_the_farther() {
        let at_depth =
            |z: f32| [Vec3::new(-1.0, 0.0, z), Vec3::new(1.0, 0.0, z), Vec3::new(0.0, 1.0, z)];
        let vertices = [at_depth(0.1), at_depth(0.0)].concat();
        let colours = [[[255, 0, 0]; 3], [[0, 255, 0]; 3]].concat();
        let camera = Camera { centre: Vec3::ZERO, yaw_degrees: 0.0, height: 2.0, pixels: (20, 20) };
        let triangles = &[[0, 1, 2], [3, 4, 5]];
        let image = render(Mesh { vertices: &vertices, triangles, colours: &colours }, &camera);
        assert!(matches!(image[(10, 6)].0, [200..=255, 0, 0]));
        assert_eq!(image[(10, 14)], image[(0, 0)]);
    }
}
