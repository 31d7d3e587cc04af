//! Finds the colours of the person's eyes, and paints an eyeball with them.

use alive_math::smoothstep;
use alive_math::statistics::quantile;
use alive_retarget::STATIONS;
use glam::{Vec2, Vec3, Vec3Swizzles, vec3};

use crate::Shot;
use crate::colour::{luminance, typical};
use crate::head::{Head, IRIS_MM};

const PUPIL_MM: f32 = 1.8;
/// MediaPipe's layout with irises has this many points, and these are their centres.
const MEDIAPIPE_POINTS: usize = 478;
const IRIS_CENTRES: [usize; 2] = [468, 473];
const MIN_CONTRAST: f32 = 1.3;
const WHITE: Vec3 = vec3(1.1, 0.98, 0.92);
/// The upper lid and its lashes shade this much of the eyeball below them, to this brightness.
const SHADOW_MM: f32 = 3.5;
const SHADOW: f32 = 0.25;
/// The upper lid's edge is about an arc with this radius.
const LID_RADIUS_MM: f32 = 20.0;

pub(crate) struct Eyes {
    iris: Vec3,
    white: Vec3,
    /// The height of the upper lid above the pupil.
    lid_mm: f32,
}

/// Samples the shots around each pupil, at offsets in millimetres with y down.
fn around_pupils(head: &Head, shots: &[Shot], offsets: &[Vec2]) -> Vec<Vec3> {
    let (rest, mut colours) = (head.subject.rig.rest(), Vec::new());
    for shot in shots {
        let openings = head.subject.anatomy.eyes.iter().map(|eye| eye.centre(rest));
        let centres = match shot.points.len() {
            MEDIAPIPE_POINTS => IRIS_CENTRES.map(|point| shot.points[point]).to_vec(),
            _ => openings.map(|centre| shot.to_pixels.transform_point3(centre)).collect(),
        };
        let scale = head.unit * shot.pixels_per_metre();
        for centre in centres {
            colours.extend(
                offsets.iter().filter_map(|offset| shot.colour(centre.xy() + offset * scale)),
            );
        }
    }
    colours
}

/// Whether the shots show something like eyes where the tracks have them, as another video would not.
pub(crate) fn are_in_place(head: &Head, shots: &[Shot]) -> bool {
    let across = Vec::from_iter((-8..=8i8).map(|step| Vec2::X * 2.0 * f32::from(step)));
    let contrast = |shot| {
        let levels =
            around_pupils(head, std::slice::from_ref(shot), &across).into_iter().map(luminance);
        let [dark, bright] = [0.1, 0.9].map(|share| quantile(levels.clone(), share) + 0.002);
        bright / dark
    };
    head.subject.anatomy.eyes.is_empty() || quantile(shots.iter().map(contrast), 0.5) > MIN_CONTRAST
}

impl Eyes {
    /// Returns `None` if the rig has no eyes, or the shots do not show them.
    pub fn find(head: &Head, shots: &[Shot]) -> Option<Self> {
        // The lid shades the upper half of an iris.
        let lower_half = [0.0, 30.0, 60.0, 90.0, 120.0, 150.0, 180.0]
            .map(|degrees: f32| Vec2::from_angle(degrees.to_radians()) * 0.6 * IRIS_MM);
        let sides = [-9.0, -7.5, 7.5, 9.0].map(|x| Vec2::new(x, 1.5));
        let mut whites = around_pupils(head, shots, &sides);
        whites.sort_by(|a, b| luminance(*a).total_cmp(&luminance(*b)));
        let white = typical(&whites[whites.len() / 2..])?;
        let eye = head.subject.anatomy.eyes.first()?;
        let lid = head.local(eye.at(head.subject.rig.rest()).upper[STATIONS / 2]);
        Some(Self {
            iris: typical(&around_pupils(head, shots, &lower_half))?,
            // Blur mixes skin into so small a patch.
            white: white.lerp(WHITE * luminance(white), 0.5) * 1.15,
            lid_mm: lid.y - head.resting_pupil(eye).y,
        })
    }

    /// Returns an eyeball's colour at an offset from the pupil, in millimetres with y down.
    pub fn colour(&self, offset: Vec2) -> Vec3 {
        let past = |edge: f32, blur: f32| smoothstep((offset.length() - edge) / blur + 0.5);
        let below_lid = offset.y + self.lid_mm - offset.x.powi(2) / (2.0 * LID_RADIUS_MM);
        let iris = self.iris * (1.1 - 0.5 * past(IRIS_MM - 0.7, 1.5));
        let white = self.white * (1.0 - 0.35 * past(11.0, 5.0));
        (0.08 * self.iris).lerp(iris, past(PUPIL_MM, 1.0)).lerp(white, past(IRIS_MM, 1.0))
            * (SHADOW + (1.0 - SHADOW) * smoothstep(below_lid / SHADOW_MM))
    }
}
