//! Decides how far each vertex takes the frames' colour, and what colour it has otherwise.

use alive_math::{fill_smoothly, smoothstep};
use alive_retarget::{Lip, PosedOutline};
use glam::{FloatExt, Vec3};

use crate::colour::luminance;
use crate::head::{Head, MOUTH};
use crate::layout::{Layout, towards_neck};
use crate::light::Light;
use crate::palette::Palette;
use crate::views::Views;

/// Below the eyes, the frames are not used this far past the tracked face, where shadows and collars lie.
const PAST_JAW: f32 = 5.0;
/// What was seen spreads about this far into what was not.
const SPREAD: f32 = 14.0;
const SURE: f32 = 0.6;
/// This near to the lips' line or an eye's opening, nothing may be brighter than skin, as teeth and
/// the whites of eyes are.
const EDGE: f32 = 3.0;
/// The lashes lie over the eye in a frame, so they are painted on the upper lid, at this share of the skin's luminance.
const LASHES: f32 = 0.15;
const LASH_WIDTH: f32 = 1.6;
/// The head shades its neck, and the jaw would not show against a neck as bright as itself.
pub(crate) const NECK_SHADE: f32 = 0.7;
const MAX_SCALP_GAIN: f32 = 1.2;
const RIM_FACING: f32 = 0.7;
const MOUTH_REACH: f32 = 75.0;
const DARKEST: f32 = 0.004;

#[derive(Clone, Copy, Default)]
pub(crate) struct Paint {
    /// Evens out the light in what the frames show.
    gain: f32,
    max_luminance: f32,
    /// How far the frames may be used, from 0 to 1.
    pub trust: f32,
    shade: f32,
    /// It is 1 where the face turns away, and the background could show in its place.
    at_rim: f32,
    /// The distance from the tracked face.
    beyond: f32,
    /// It is 1 inside the mouth, and at the edges of the lips.
    in_mouth: f32,
    /// The logarithm of how the colours that were seen nearby differ from the palette's.
    tint: Vec3,
}

/// Returns `None` if the frames show no face.
pub(crate) fn plan_paint(
    head: &Head,
    layout: &Layout,
    views: &Views,
) -> Option<(Vec<Paint>, Palette)> {
    let (rest, anatomy) = (head.subject.rig.rest(), head.subject.anatomy);
    let mut seen = Vec::from_iter((0..rest.len()).map(|vertex| views.at_vertex(vertex)));
    let on_face =
        head.skin_vertices().filter(|&v| seen[v].1 > SURE && head.nearest_scored[v].1 == 0.0);
    let light = Light::fit(&Vec::from_iter(on_face.map(|v| (head.normals[v], seen[v].0))));
    // The light was fitted to skin. Shining hair, or a bare crown, would glare with much gain.
    let gain = |vertex: usize| {
        let gain = light.gain(head.normals[vertex]);
        gain.lerp(gain.min(MAX_SCALP_GAIN), smoothstep(head.at(vertex).y / 40.0))
    };
    seen.iter_mut().enumerate().for_each(|(vertex, (colour, _))| *colour *= gain(vertex));
    let off_wall = |(vertex, &(colour, sureness)): (usize, &(Vec3, f32))| {
        (colour, sureness * smoothstep(1.0 - 2.0 * views.on_wall(head, vertex)))
    };
    let sure = Vec::from_iter(seen.iter().enumerate().map(off_wall));
    let palette = Palette::new(head, &sure, views.show_crown(head))?;

    let (eyes, mouth) =
        (Vec::from_iter(anatomy.eyes.iter().map(|eye| eye.at(rest))), anatomy.mouth.at(rest));
    let mut paints = vec![Paint::default(); rest.len()];
    let (mut known, mut ratios) = (Vec::new(), Vec::new());
    for vertex in head.skin_vertices() {
        let (position, (colour, sureness), beyond) =
            (head.at(vertex), seen[vertex], head.nearest_scored[vertex].1);
        let to_edge = |line: &PosedOutline| line.distance(rest[vertex]) / head.unit;
        let to_opening = eyes.iter().chain([&mouth]).map(to_edge).fold(f32::MAX, f32::min);
        let upper_lids = eyes.iter().filter(|eye| eye.lip(rest[vertex]) == Some(Lip::Upper));
        let to_lashes = upper_lids.map(to_edge).fold(f32::MAX, f32::min);
        let on_scalp = smoothstep(position.y / 15.0)
            * palette.off_ear(position)
            * palette.plausibility(colour, position);
        let at_rim =
            smoothstep((RIM_FACING - head.normals[vertex].z) / 0.2) * head.off_nose(vertex);
        let is_in_mouth = !layout.is_outer[vertex]
            && position.distance(MOUTH) < MOUTH_REACH
            && (-105.0..-48.0).contains(&position.y)
            && position.x.abs() < 45.0;
        let paint = Paint {
            gain: gain(vertex),
            max_luminance: luminance(palette.skin)
                * (0.8 + (to_opening / EDGE).powi(2))
                    .min(LASHES + (to_lashes / LASH_WIDTH).powi(2))
                    .min(100.0),
            trust: smoothstep(1.0 - beyond / PAST_JAW).max(on_scalp),
            shade: 1.0 - (1.0 - NECK_SHADE) * towards_neck(layout.uvs[vertex]),
            at_rim,
            beyond,
            in_mouth: smoothstep(2.0 - to_edge(&mouth) / EDGE).max(is_in_mouth.into()),
            tint: Vec3::ZERO,
        };
        if paint.trust_in(colour, &palette, position) * sureness > SURE && !is_in_mouth {
            known.push(vertex as u32);
            ratios.push(
                ((paint.limit(colour) + DARKEST) / (paint.fallback(&palette, position) + DARKEST))
                    .map(f32::ln),
            );
        } else if is_in_mouth {
            known.push(vertex as u32);
            ratios.push(Vec3::ZERO);
        }
        paints[vertex] = paint;
    }
    let ratios =
        fill_smoothly(rest, &head.triangles, &known, &[ratios], SPREAD * head.unit)?.remove(0);
    paints.iter_mut().zip(ratios).for_each(|(paint, ratio)| paint.tint = ratio);
    Some((paints, palette))
}

impl Paint {
    /// `seen` is what the frames show, and how sure that is.
    pub fn colour(&self, (seen, sureness): (Vec3, f32), palette: &Palette, position: Vec3) -> Vec3 {
        let seen = seen * self.gain;
        let share = sureness * self.trust_in(seen, palette, position);
        self.limit(self.fallback(palette, position).lerp(seen, share))
    }

    fn trust_in(&self, colour: Vec3, palette: &Palette, position: Vec3) -> f32 {
        self.trust * (1.0 - self.at_rim * (1.0 - palette.plausibility(colour, position)))
    }

    /// Returns the colour where the frames are not used.
    fn fallback(&self, palette: &Palette, position: Vec3) -> Vec3 {
        let colour = (palette.expected(position, self.beyond) * self.shade)
            .lerp(palette.inside_mouth(position), self.in_mouth);
        // A tint that turns expected hair into a high forehead would make the skin beside it glare.
        let brightest = 1.1 * colour.max(palette.skin);
        ((colour + DARKEST) * self.tint.exp() - DARKEST).max(Vec3::ZERO).min(brightest)
    }

    fn limit(&self, colour: Vec3) -> Vec3 {
        colour * (self.max_luminance / luminance(colour)).min(1.0)
    }

    pub fn add(self, other: &Self, share: f32) -> Self {
        Self {
            gain: self.gain + share * other.gain,
            max_luminance: self.max_luminance + share * other.max_luminance,
            trust: self.trust + share * other.trust,
            shade: self.shade + share * other.shade,
            at_rim: self.at_rim + share * other.at_rim,
            beyond: self.beyond + share * other.beyond,
            in_mouth: self.in_mouth + share * other.in_mouth,
            tint: self.tint + share * other.tint,
        }
    }
}
