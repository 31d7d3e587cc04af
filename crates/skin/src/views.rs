//! Finds where each shot shows each vertex, and blends what the shots show.

use alive_math::statistics::{mean, quantile};
use alive_math::{Surface, SurfacePoint, smoothstep};
use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use crate::Shot;
use crate::colour::{difference, luminance};
use crate::head::Head;

/// A surface is trusted from this cosine of its angle to the camera. At a grazing angle, a small
/// error would put the background on it. That cannot happen around the nose, and hair stands
/// between the scalp and the background.
const MIN_FACING: f32 = 0.3;
const FACING_FADE: f32 = 0.3;
/// A sample this different from the median, as when a hand passes, has half its weight.
const OUTLIER: f32 = 0.12;
/// This share of all the shots' weight is enough to be sure of a colour.
const SURE_SHARE: f32 = 0.3;
/// Weights are raised to this power, because an average of many shots is blurred.
const CHOOSINESS: i32 = 3;
const SCALP_EDGE: f32 = 0.85;
/// Hair seldom stands further than this from the sides and the top of a skull.
const HAIR_REACH_MM: Vec2 = Vec2::new(50.0, 25.0);
const SAME_WALL: f32 = 0.12;
const CLEARANCE_MM: f32 = 1.0;
const SHARPNESS_STEP_MM: f32 = 1.5;

struct View<'a> {
    shot: &'a Shot,
    /// Each vertex's position in the image, and how well it is seen there.
    pixels: Vec<Vec2>,
    trust: Vec<f32>,
    weight: f32,
    exposure: f32,
}

pub(crate) struct Views<'a>(Vec<View<'a>>);

/// Returns how surely a vertex of the scalp shows the wall, as it does where the rig's skull is larger
/// than a bald person's. The wall's colour goes on further out than hair does.
fn backdrop(head: &Head, shot: &Shot, vertex: usize, pixel: Vec2) -> f32 {
    let (position, facing) = (head.at(vertex), head.normals[vertex].dot(shot.axes()[2]));
    let at_edge = smoothstep((SCALP_EDGE - facing) / 0.15) * smoothstep(position.y / 20.0);
    let Some(colour) = shot.colour(pixel).filter(|_| at_edge > 0.0) else { return 0.0 };
    let outward = position.with_z(0.0).normalize_or_zero();
    let step = shot.to_pixels.transform_vector3(outward * head.unit).xy();
    let reach = HAIR_REACH_MM.dot(outward.xy() * outward.xy());
    let further = [1.0, 1.3, 1.6].into_iter().filter_map(|n| shot.colour(pixel + step * reach * n));
    let nearest = further.map(|other| difference(colour, other)).fold(f32::MAX, f32::min);
    at_edge * smoothstep(2.5 - 1.5 * nearest / SAME_WALL)
}

impl<'a> View<'a> {
    /// A vertex follows the nearest tracked point, so a slight expression does not blur the features.
    fn new(head: &Head, surface: &Surface, shot: &'a Shot) -> Self {
        let (rest, pairs, towards) =
            (head.subject.rig.rest(), head.subject.correspondence, shot.axes()[2]);
        let tracked = Vec::from_iter(pairs.tracked_points.iter().map(|&p| shot.points[p as usize]));
        let pixel = |(position, &(scored, _)): (&Vec3, &(usize, f32))| {
            let point = pairs.surface_points[scored];
            let anchor = match head.subject.is_reshaped {
                true => point.at(&pairs.tracked_rest),
                false => rest[pairs.rig_vertices[scored] as usize],
            };
            (point.at(&tracked) + shot.to_pixels.transform_vector3(position - anchor)).xy()
        };
        let trust = |vertex: usize| {
            let (position, normal) = (rest[vertex], head.normals[vertex]);
            let on_scalp = smoothstep(head.at(vertex).y / 30.0);
            let least = MIN_FACING * head.off_nose(vertex) * (1.0 - on_scalp / 2.0);
            let facing = smoothstep((normal.dot(towards) - least) / FACING_FADE);
            let is_seen = facing > 0.0
                && surface.cast(position + towards * CLEARANCE_MM * head.unit, towards).is_none();
            facing * f32::from(is_seen)
        };
        let pixels = Vec::from_iter(rest.iter().zip(&head.nearest_scored).map(pixel));
        let trust = (0..rest.len()).map(trust).collect();
        Self { shot, pixels, trust, weight: shot.weight, exposure: 1.0 }
    }

    /// Returns the face's median luminance, and the strength of its fine detail.
    fn brightness_and_sharpness(&self, head: &Head) -> [f32; 2] {
        let step = (SHARPNESS_STEP_MM * head.unit * self.shot.pixels_per_metre()).max(1.0);
        let vertices =
            head.subject.correspondence.rig_vertices.iter().map(|&vertex| vertex as usize);
        let sample = |vertex: usize| {
            let at = |dy: f32| self.shot.colour(self.pixels[vertex] + Vec2::Y * dy).map(luminance);
            Some((at(0.0)?, (at(-step)? + at(step)? - 2.0 * at(0.0)?).abs()))
        };
        let (levels, details): (Vec<_>, Vec<_>) =
            vertices.filter(|&v| self.trust[v] > 0.5).filter_map(sample).unzip();
        let brightness = quantile(levels, 0.5).max(1e-4);
        [brightness, mean(details) / brightness + 1e-6]
    }
}

impl<'a> Views<'a> {
    pub fn new(head: &Head, shots: &'a [Shot]) -> Option<Self> {
        let surface = Surface::new(head.subject.rig.rest(), &head.triangles)?;
        let mut views: Vec<_> =
            shots.par_iter().map(|shot| View::new(head, &surface, shot)).collect();
        let figures = Vec::from_iter(views.iter().map(|view| view.brightness_and_sharpness(head)));
        let [usual, sharp] =
            [(0, 0.5), (1, 0.8)].map(|(n, share)| quantile(figures.iter().map(|f| f[n]), share));
        for (view, [brightness, sharpness]) in views.iter_mut().zip(figures) {
            view.exposure = (usual / brightness).clamp(0.5, 2.0);
            view.weight = (view.weight * (sharpness / sharp).min(1.0).powi(4)).powi(CHOOSINESS);
        }
        let total: f32 = views.iter().map(|view| view.weight).sum();
        views.iter_mut().for_each(|view| view.weight /= total);
        total.is_normal().then_some(Self(views))
    }

    /// Returns the colour at a point of the rig, and how sure that is, from 0 to 1.
    pub fn blend(&self, point: SurfacePoint) -> (Vec3, f32) {
        let sample = |view: &View| {
            let trust: f32 = point.terms().map(|(vertex, share)| share * view.trust[vertex]).sum();
            let pixel = (trust > 0.0)
                .then(|| point.terms().map(|(vertex, share)| share * view.pixels[vertex]).sum())?;
            Some((view.shot.colour(pixel)? * view.exposure, trust * view.weight))
        };
        let mut samples = Vec::from_iter(self.0.iter().filter_map(sample));
        samples.sort_by(|a, b| luminance(a.0).total_cmp(&luminance(b.0)));
        let (total, mut below) = (samples.iter().map(|sample| sample.1).sum::<f32>(), 0.0);
        let is_median = |sample: &&(Vec3, f32)| {
            below += sample.1;
            below > total / 2.0
        };
        let Some(&(median, _)) = samples.iter().find(is_median) else { return (Vec3::ZERO, 0.0) };
        let weighted = samples.iter().map(|&(colour, weight)| {
            colour.extend(1.0) * weight / (1.0 + (difference(colour, median) / OUTLIER).powi(4))
        });
        let sum: glam::Vec4 = weighted.sum();
        (sum.truncate() / sum.w, smoothstep(total / SURE_SHARE))
    }

    /// Returns the share of the shots in which a vertex seems to show the wall.
    pub fn on_wall(&self, head: &Head, vertex: usize) -> f32 {
        let share =
            |view: &View| view.weight * backdrop(head, view.shot, vertex, view.pixels[vertex]);
        self.0.iter().map(share).sum()
    }

    /// Whether the best shot's frame reaches the top of the head.
    pub fn show_crown(&self, head: &Head) -> bool {
        let crown = head.skin_vertices().max_by(|&a, &b| head.at(a).y.total_cmp(&head.at(b).y));
        crown.is_some_and(|vertex| {
            self.0[0].pixels[vertex].y > -15.0 * head.unit * self.0[0].shot.pixels_per_metre()
        })
    }

    pub fn at_vertex(&self, vertex: usize) -> (Vec3, f32) {
        self.blend(SurfacePoint { corners: [vertex as u32; 3], weights: [1.0, 0.0, 0.0] })
    }
}
