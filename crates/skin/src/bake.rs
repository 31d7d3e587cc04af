//! Paints the texture, one texel at a time.

use alive_math::{SurfacePoint, Triangle};
use alive_rig::SkinTexture;
use glam::{UVec2, Vec2, Vec3};
use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use rayon::prelude::*;

use crate::colour::to_srgb;
use crate::eyes::{Eyes, are_in_place};
use crate::fill::{NECK_SHADE, Paint, plan_paint};
use crate::head::Head;
use crate::layout::{EYE_MM, EYE_RADIUS, EYE_UV, Layout};
use crate::views::Views;
use crate::{Shot, Subject};

/// The smaller image holds this many texels to a millimetre of the face.
const SIZES: [u32; 2] = [1024, 2048];
const TEXELS_PER_MM: f32 = 1.7;
const WHITE_RADIUS: f32 = 0.06;
const QUALITY: u8 = 92;

/// Returns `None` if the shots show no face.
pub fn bake(subject: Subject, shots: &[Shot]) -> Option<SkinTexture> {
    let head = Some(Head::new(subject)).filter(|head| are_in_place(head, shots))?;
    let (layout, views) = (Layout::new(&head)?, Views::new(&head, shots)?);
    let ((paints, palette), eyes) = (plan_paint(&head, &layout, &views)?, Eyes::find(&head, shots));
    let is_detailed = shots.first()?.pixels_per_metre() * head.unit > TEXELS_PER_MM;
    let size = SIZES[usize::from(is_detailed)];
    let colour = |(index, point): (usize, Option<SurfacePoint>)| {
        let uv = uv_of(index, size);
        match point {
            Some(point) => {
                let paint = point
                    .terms()
                    .fold(Paint::default(), |sum, (v, share)| sum.add(&paints[v], share));
                let seen = if paint.trust > 0.0 { views.blend(point) } else { (Vec3::ZERO, 0.0) };
                paint.colour(seen, &palette, head.local(point.at(subject.rig.rest())))
            }
            None if uv.distance(EYE_UV) < 1.4 * EYE_RADIUS => eyes
                .as_ref()
                .map_or(Vec3::ONE, |eyes| eyes.colour((uv - EYE_UV) * EYE_MM / EYE_RADIUS)),
            None if uv.distance(SkinTexture::UNPAINTED) < WHITE_RADIUS => Vec3::ONE,
            None => palette.skin * NECK_SHADE,
        }
    };
    let texels = points_of_texels(&head, &layout, size).into_par_iter().enumerate();
    let image = RgbImage::from_vec(
        size,
        size,
        texels.flat_map_iter(|texel| to_srgb(colour(texel))).collect(),
    )?;
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, QUALITY)
        .encode_image(&image)
        .expect("it is written to memory");
    Some(SkinTexture::new(jpeg, layout.uvs))
}

fn uv_of(texel: usize, size: u32) -> Vec2 {
    (UVec2::new(texel as u32 % size, texel as u32 / size).as_vec2() + 0.5) / size as f32
}

/// Returns the point of the skin that each texel shows. Where layers overlap, the outermost wins.
fn points_of_texels(head: &Head, layout: &Layout, size: u32) -> Vec<Option<SurfacePoint>> {
    let (mut triangles, mut points) = (head.triangles.clone(), vec![None; (size * size) as usize]);
    triangles
        .sort_by_key(|t: &Triangle| t.iter().filter(|&&v| layout.is_outer[v as usize]).count());
    for corners in triangles {
        let [a, b, c] = corners.map(|vertex| layout.uvs[vertex as usize] * size as f32 - 0.5);
        let (low, high) = (a.min(b).min(c).ceil().as_uvec2(), a.max(b).max(c).as_uvec2());
        for (x, y) in (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| (x, y))) {
            let [p, q, r] = [a, b, c].map(|corner| corner - Vec2::new(x as f32, y as f32));
            let weights =
                Vec3::new(q.perp_dot(r), r.perp_dot(p), p.perp_dot(q)) / (b - a).perp_dot(c - a);
            if weights.cmpge(Vec3::ZERO).all() && weights.is_finite() {
                points[(y * size + x) as usize] =
                    Some(SurfacePoint { corners, weights: weights.into() });
            }
        }
    }
    // Hidden layers are squeezed to nothing, and leave gaps between the lips and between the lids.
    for index in size as usize..points.len() {
        if points[index].is_none() && uv_of(index, size).distance(Vec2::splat(0.5)) < 0.5 {
            points[index] = points[index - size as usize];
        }
    }
    points
}
