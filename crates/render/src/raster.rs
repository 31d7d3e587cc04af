//! An orthographic z-buffer rasteriser with smooth shading.

use alive_math::{Triangle, point_normals};
use glam::{Quat, Vec2, Vec3, Vec3Swizzles};
use image::{Rgb, RgbImage};

/// Samples along each side of a pixel.
const SUPERSAMPLING: u32 = 2;
const BACKGROUND: Vec3 = Vec3::new(0.028, 0.031, 0.04);
const GAMMA: f32 = 2.2;
/// Directions towards the key and fill lights, as the camera sees them, and their strengths.
const LIGHTS: [(Vec3, f32); 2] =
    [(Vec3::new(-0.45, 0.45, 0.77), 0.8), (Vec3::new(0.7, 0.05, 0.71), 0.22)];
const AMBIENT: f32 = 0.13;

#[derive(Clone, Copy)]
pub struct Mesh<'a> {
    pub points: &'a [Vec3],
    pub triangles: &'a [Triangle],
    /// One sRGB colour a point, or a single one for all.
    pub colours: &'a [[u8; 3]],
}

/// Looks along -z at `centre`, once the mesh has been turned about the vertical through it.
#[derive(Clone, Copy, Debug)]
pub struct Camera {
    pub centre: Vec3,
    pub turn_degrees: f32,
    /// How much of the world the picture's height spans, in metres.
    pub height: f32,
    pub pixels: (u32, u32),
}

pub fn render(mesh: Mesh, camera: &Camera) -> RgbImage {
    let (width, height) = (camera.pixels.0 * SUPERSAMPLING, camera.pixels.1 * SUPERSAMPLING);
    let (turn, per_metre) =
        (Quat::from_rotation_y(camera.turn_degrees.to_radians()), height as f32 / camera.height);
    let seen: Vec<Vec3> = mesh.points.iter().map(|&point| turn * (point - camera.centre)).collect();
    let middle = Vec2::new(width as f32, height as f32) / 2.0;
    let on_screen = |point: Vec3| middle + point.xy() * Vec2::new(per_metre, -per_metre);

    let mut depths = vec![f32::MIN; (width * height) as usize];
    let mut nearest: Vec<Option<(Triangle, Vec3)>> = vec![None; depths.len()];
    for &triangle in mesh.triangles {
        let corners = triangle.map(|corner| seen[corner as usize]);
        let [a, b, c] = corners.map(on_screen);
        let area = (b - a).perp_dot(c - a);
        let (low, high) = (a.min(b).min(c).as_uvec2(), a.max(b).max(c).ceil().as_uvec2());
        for y in low.y..high.y.min(height) {
            for x in low.x..high.x.min(width) {
                let at = Vec2::new(x as f32, y as f32) + 0.5;
                let weights = Vec3::from_array(
                    [(b, c), (c, a), (a, b)].map(|(p, q)| (p - at).perp_dot(q - at)),
                ) / area;
                let (depth, sample) =
                    (weights.dot(Vec3::from_array(corners.map(|p| p.z))), (y * width + x) as usize);
                if weights.cmpge(Vec3::splat(-1e-4)).all() && depth > depths[sample] {
                    (depths[sample], nearest[sample]) = (depth, Some((triangle, weights)));
                }
            }
        }
    }

    let normals = point_normals(&seen, mesh.triangles);
    let linear = |colour: &[u8; 3]| {
        Vec3::from_array(colour.map(|value| f32::from(value) / 255.0)).powf(GAMMA)
    };
    let colours: Vec<Vec3> = mesh.colours.iter().map(linear).collect();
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
        blend(&colours) * (AMBIENT + direct) * openness(&depths, width, (x, y), per_metre)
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

/// Less than 1 where there are nearer surfaces both above and below, so that a mouth looks hollow.
fn openness(depths: &[f32], width: u32, (x, y): (u32, u32), per_metre: f32) -> f32 {
    const REACH: f32 = 0.02;
    const HALF_DARK_DEPTH: f32 = 0.012;
    let depth =
        |y: f32| depths.get(y as usize * width as usize + x as usize).copied().unwrap_or(f32::MIN);
    let nearest = |sign: f32| {
        (1..=8)
            .map(|i| depth(y as f32 + sign * i as f32 / 8.0 * REACH * per_metre))
            .fold(f32::MIN, f32::max)
    };
    let sunk = (nearest(1.0).min(nearest(-1.0)) - depth(y as f32)).max(0.0);
    1.0 / (1.0 + (sunk / HALF_DARK_DEPTH).powi(2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn up_is_up_and_the_nearer_triangle_hides_the_farther() {
        let at_depth =
            |z: f32| [Vec3::new(-1.0, 0.0, z), Vec3::new(1.0, 0.0, z), Vec3::new(0.0, 1.0, z)];
        let points = [at_depth(0.1), at_depth(0.0)].concat();
        let colours = [[[255, 0, 0]; 3], [[0, 255, 0]; 3]].concat();
        let camera =
            Camera { centre: Vec3::ZERO, turn_degrees: 0.0, height: 2.0, pixels: (20, 20) };
        let picture = render(
            Mesh { points: &points, triangles: &[[0, 1, 2], [3, 4, 5]], colours: &colours },
            &camera,
        );
        assert!(matches!(picture[(10, 6)].0, [200..=255, 0, 0]));
        assert_eq!(picture[(10, 14)], picture[(0, 0)]);
    }
}
