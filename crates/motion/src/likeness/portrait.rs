//! Draws the rig in the pose and expression of a frame of video, beside that frame.

use alive_fit::Identity;
use alive_footage::Track;
use alive_render::{Camera, Painter};
use alive_retarget::{CeilingSettings, Floor, JawFloor, RigAnatomy, SampledFace, Solver};
use alive_rig::{Face, Look};
use alive_skin::Shot;
use glam::{Mat3, Vec2, Vec3, Vec3Swizzles};
use image::codecs::jpeg::JpegEncoder;
use image::imageops::{interpolate_bilinear, replace};
use image::{Rgb, RgbImage};

const SOLVER: CeilingSettings =
    CeilingSettings { vertices: 800, steps: 20, pull_to_rest_mm: 0.15, pull_to_previous_mm: 0.0 };
const INK: Rgb<u8> = Rgb([80, 255, 120]);
const OFF_FRAME: Rgb<u8> = Rgb([50, 53, 59]);

/// The pictures that [`Self::CAPTIONS`] names.
pub struct Portrait(pub [RgbImage; 4]);

pub(crate) struct Sitter<'a> {
    identity: &'a Identity,
    face: Face,
    anatomy: &'a RigAnatomy,
    /// They draw the rig with its skin, and without.
    painters: &'a [Painter; 2],
    shadow: Painter,
    sampled: SampledFace,
    solver: Solver,
}

impl Portrait {
    pub const CAPTIONS: [&str; 4] =
        ["the video", "their rig", "its outline on the video", "its bare shape"];
    pub const SIZE: (u32, u32) = (340, 390);

    pub(crate) fn strip_as_jpeg(&self) -> Vec<u8> {
        let ((width, height), mut jpeg) = (self.0[0].dimensions(), Vec::new());
        let mut strip = RgbImage::new(width * self.0.len() as u32, height);
        (0..)
            .zip(&self.0)
            .for_each(|(n, picture)| replace(&mut strip, picture, n * i64::from(width), 0));
        JpegEncoder::new_with_quality(&mut jpeg, 90)
            .encode_image(&strip)
            .expect("it is written to memory");
        jpeg
    }
}

/// Frames a whole head, as seen from the front.
pub(crate) fn head_camera(anatomy: &RigAnatomy, rest: &[Vec3], pixels: (u32, u32)) -> Camera {
    let mouth = anatomy.mouth.centre(rest);
    let mouth_to_eyes = anatomy.eye_level(rest) - mouth.y;
    Camera {
        centre: mouth + Vec3::new(0.0, 0.85, -1.15) * mouth_to_eyes,
        yaw_degrees: 0.0,
        height: 3.9 * mouth_to_eyes,
        pixels,
    }
}

impl<'a> Sitter<'a> {
    /// `face` is the identity's rig, with its extra shapes if those have been fitted.
    pub fn new(
        identity: &'a Identity,
        face: Face,
        anatomy: &'a RigAnatomy,
        painters: &'a [Painter; 2],
    ) -> Self {
        let rig = &identity.rig;
        let sampled = identity.correspondence.sample(&face, SOLVER.vertices);
        let solver = Solver::new(&sampled.face, sampled.scored_count(), &SOLVER);
        let shadow = Painter::new(Look::plain(&rig.parts().triangles, rig.rest().len(), [0; 3]));
        Self { identity, face, anatomy, painters, shadow, sampled, solver }
    }

    /// Solves for the shot's expression, as the ceiling does.
    fn controls(&self, shot: &Shot) -> Vec<f32> {
        let Identity { tracked, correspondence, .. } = self.identity;
        let track = Track { frames: vec![shot.points.clone()], ..Default::default() };
        let displacement = correspondence.displacement(&tracked.stabilise(&track)[0]);
        let gap = correspondence.tracked_mouth(&displacement).opening().max(0.0);
        let jaw = JawFloor::new(&self.sampled);
        let values = &[Vec::from_iter(jaw.map(|jaw| jaw.at(gap)))];
        let floor = jaw.map(|jaw| Floor { control: jaw.control, values });
        let targets = [self.sampled.target(&displacement)];
        self.solver.refine_runs(&[&targets], None, floor).concat().concat()
    }

    pub fn portrait(&self, shot: &Shot, pixels: (u32, u32)) -> Portrait {
        let rig = &self.identity.rig;
        let [right, up, back] = shot.axes();
        let (to_view, front) = (
            Mat3::from_cols(right, up, back).transpose(),
            head_camera(self.anatomy, rig.rest(), pixels),
        );
        let posed = self.face.pose(&self.controls(shot));
        let posed =
            Vec::from_iter(posed.into_iter().map(|vertex| to_view * (vertex - front.centre)));
        let camera = Camera { centre: Vec3::ZERO, ..front };

        let (middle, per_metre) =
            (Vec2::new(pixels.0 as f32, pixels.1 as f32) / 2.0, pixels.1 as f32 / camera.height);
        let centre = shot.to_pixels.transform_point3(front.centre).xy();
        let video = RgbImage::from_fn(pixels.0, pixels.1, |x, y| {
            let at = centre
                + (Vec2::new(x as f32, y as f32) + 0.5 - middle) * shot.pixels_per_metre()
                    / per_metre
                - 0.5;
            interpolate_bilinear(&shot.image, at.x, at.y).unwrap_or(OFF_FRAME)
        });
        let mut outlined = video.clone();
        trace_silhouette(&self.shadow.draw(&posed, &camera), &mut outlined);
        for opening in
            self.anatomy.eyes.iter().chain([&self.anatomy.mouth]).map(|outline| outline.at(&posed))
        {
            for edge in [opening.upper, opening.lower] {
                trace_line(
                    &edge.map(|point| middle + point.xy() * Vec2::new(per_metre, -per_metre)),
                    &mut outlined,
                );
            }
        }
        let [skinned, bare] = self.painters.each_ref().map(|painter| painter.draw(&posed, &camera));
        Portrait([video, skinned, outlined, bare])
    }
}

/// `shadow` shows the rig in black.
fn trace_silhouette(shadow: &RgbImage, picture: &mut RgbImage) {
    let is_rig = |x: u32, y: u32| shadow[(x, y)][2] < OFF_FRAME[2] / 2;
    for (x, y, pixel) in picture.enumerate_pixels_mut().filter(|&(x, y, _)| x > 0 && y > 0) {
        if is_rig(x, y) != is_rig(x - 1, y) || is_rig(x, y) != is_rig(x, y - 1) {
            *pixel = INK;
        }
    }
}

fn trace_line(points: &[Vec2], picture: &mut RgbImage) {
    for ends in points.windows(2) {
        let steps = ends[0].distance(ends[1]).ceil().min(1e3);
        for point in
            (0..=steps as u16).map(|step| ends[0].lerp(ends[1], f32::from(step) / steps.max(1.0)))
        {
            picture
                .get_pixel_mut_checked(point.x as u32, point.y as u32)
                .into_iter()
                .for_each(|pixel| *pixel = INK);
        }
    }
}
