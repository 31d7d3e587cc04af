//! One frame of video, with the face that was tracked in it.

use glam::{Mat4, Vec2, Vec3};
use image::RgbImage;

use crate::colour::to_linear;

pub struct Shot {
    pub image: RgbImage,
    /// The tracked points. Their x and y are in the image's pixels.
    pub points: Vec<Vec3>,
    /// The head's pose, from the rig's space to that of the points.
    pub to_pixels: Mat4,
    /// How well the frame shows a resting face, from 0 to 1.
    pub weight: f32,
}

impl Shot {
    /// The camera's right, up and backward directions, in the rig's space.
    pub fn axes(&self) -> [Vec3; 3] {
        let [right, down] = [0, 1].map(|row| self.to_pixels.row(row).truncate().normalize());
        [right, -down, down.cross(right)]
    }

    pub fn pixels_per_metre(&self) -> f32 {
        self.to_pixels.row(0).truncate().length()
    }

    /// Returns the colour at a position in pixels, unless that is outside the image.
    pub(crate) fn colour(&self, position: Vec2) -> Option<Vec3> {
        let place = position - 0.5;
        let (x, y) = (place.x as u32, place.y as u32);
        if !place.cmpge(Vec2::ZERO).all()
            || x >= self.image.width() - 1
            || y >= self.image.height() - 1
        {
            return None;
        }
        let (at, fraction) =
            (|x, y| to_linear(self.image[(x, y)].0), place - Vec2::new(x as f32, y as f32));
        let [top, bottom] = [y, y + 1].map(|y| at(x, y).lerp(at(x + 1, y), fraction.x));
        Some(top.lerp(bottom, fraction.y))
    }
}
