//! Projects triangles with an orthographic camera, and finds the samples that each one covers.

use glam::{Quat, Vec2, Vec3, Vec3Swizzles};

/// The number of samples along each side of a pixel.
pub(crate) const SUPERSAMPLING: usize = 2;

/// The camera looks along -z at `centre`. The yaw rotates the mesh about `centre`.
#[derive(Clone, Copy, Debug)]
pub struct Camera {
    pub centre: Vec3,
    pub yaw_degrees: f32,
    /// The height of the view, in metres.
    pub height: f32,
    pub pixels: (u32, u32),
}

impl Camera {
    /// The number of samples across and down.
    pub(crate) fn samples(&self) -> [usize; 2] {
        [self.pixels.0, self.pixels.1].map(|pixels| pixels as usize * SUPERSAMPLING)
    }

    pub(crate) fn samples_per_metre(&self) -> f32 {
        self.samples()[1] as f32 / self.height
    }

    pub(crate) fn view(&self, vertices: &[Vec3]) -> Vec<Vec3> {
        let yaw = Quat::from_rotation_y(self.yaw_degrees.to_radians());
        vertices.iter().map(|&vertex| yaw * (vertex - self.centre)).collect()
    }
}

/// A triangle on the screen. Its corners are in samples, and its depths in metres towards the camera.
pub(crate) struct Projected {
    corners: [Vec2; 3],
    depths: Vec3,
    /// Twice the area, which is negative for a triangle that faces the camera.
    pub area: f32,
}

impl Projected {
    /// Returns `None` for a triangle that is out of view, or has no area.
    pub fn new(camera: &Camera, in_view: [Vec3; 3]) -> Option<Self> {
        let (size, scale) =
            (Vec2::from(camera.samples().map(|n| n as f32)), camera.samples_per_metre());
        let corners @ [a, b, c] =
            in_view.map(|vertex| size / 2.0 + vertex.xy() * Vec2::new(scale, -scale));
        let (area, depths) = ((b - a).perp_dot(c - a), Vec3::from(in_view.map(|vertex| vertex.z)));
        let is_in_view =
            a.min(b).min(c).cmplt(size).all() && a.max(b).max(c).cmpgt(Vec2::ZERO).all();
        (is_in_view && area.is_normal()).then_some(Self { corners, depths, area })
    }

    pub fn depth(&self, weights: Vec3) -> f32 {
        weights.dot(self.depths)
    }

    /// Neighbours compute a shared edge's term with opposite signs exactly, so they leave no crack.
    pub fn weights(&self, x: usize, y: usize) -> Vec3 {
        let [a, b, c] =
            self.corners.map(|corner| corner - Vec2::new(x as f32 + 0.5, y as f32 + 0.5));
        Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b)) * self.area.recip()
    }

    /// Calls `visit` with the index of each covered sample, and the corners' weights there.
    pub fn cover(&self, [width, height]: [usize; 2], mut visit: impl FnMut(usize, Vec3)) {
        let [a, b, c] = self.corners;
        let (low, high) =
            ((a.min(b).min(c) - 0.5).ceil().as_uvec2(), (a.max(b).max(c) + 0.5).as_uvec2());
        for y in low.y as usize..height.min(high.y as usize) {
            let mut has_entered = false;
            for x in low.x as usize..width.min(high.x as usize) {
                let weights = self.weights(x, y);
                if weights.min_element() >= 0.0 {
                    has_entered = true;
                    visit(y * width + x, weights);
                } else if has_entered {
                    break;
                }
            }
        }
    }
}
