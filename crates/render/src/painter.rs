//! Draws a posed mesh with its textures and transparency. `view.js` lights it in the same way.

use alive_math::{Triangle, vertex_normals};
use alive_rig::{Alpha, Layer, Look, Tint};
use glam::{FloatExt, Vec3, Vec4};
use image::{Rgb, RgbImage, RgbaImage};
use rayon::prelude::*;

use crate::raster::{Camera, Projected, SUPERSAMPLING};
use crate::texture::{Texture, sample, to_linear, to_srgb};

const BACKGROUND: Vec3 = Vec3::new(0.028, 0.031, 0.04);
/// Directions towards the key and fill lights, in camera space, and their strengths.
const LIGHTS: [(Vec3, f32); 2] =
    [(Vec3::new(-0.45, 0.45, 0.77), 0.72), (Vec3::new(0.7, 0.05, 0.71), 0.26)];
const AMBIENT: f32 = 0.2;
/// Where a blended surface is this opaque, it hides what is behind it and needs no sorting.
const SOLID_ALPHA: f32 = 0.95;
/// A pixel's samples share one shading if they are in one layer, and this many metres apart at most.
const SAME_DEPTH: f32 = 0.001;
const SAMPLES: usize = SUPERSAMPLING * SUPERSAMPLING;
const NOTHING: u32 = u32::MAX;

pub struct Painter {
    look: Look,
    textures: Vec<Texture>,
    colours: Vec<Vec4>,
    /// The triangles, as the vertices whose normals they use.
    welded: Vec<Triangle>,
}

/// A triangle that is in view.
struct Facet<'a> {
    shape: Projected,
    corners: [usize; 3],
    layer: &'a Layer,
    image: Option<&'a RgbaImage>,
    tint: Tint,
}

struct Frame<'a> {
    painter: &'a Painter,
    camera: &'a Camera,
    normals: Vec<Vec3>,
    facets: Vec<Facet<'a>>,
    /// For each sample, the nearest solid surface's depth and the index of its facet.
    depths: Vec<f32>,
    nearest: Vec<u32>,
}

impl Painter {
    pub fn new(look: Look) -> Self {
        Self {
            textures: look.images.par_iter().map(|image| Texture::decode(&image.bytes)).collect(),
            colours: look.colours.iter().copied().map(to_linear).collect(),
            welded: look
                .triangles
                .iter()
                .map(|t| t.map(|corner| look.welded[corner as usize]))
                .collect(),
            look,
        }
    }

    pub fn draw(&self, vertices: &[Vec3], camera: &Camera) -> RgbImage {
        self.draw_tinted(vertices, &[], camera)
    }

    pub fn draw_tinted(&self, vertices: &[Vec3], tints: &[Tint], camera: &Camera) -> RgbImage {
        let (in_view, [width, height]) = (camera.view(vertices), camera.samples());
        let (facets, normals) =
            (self.facets(&in_view, tints, camera), vertex_normals(&in_view, &self.welded));
        let (mut depths, mut nearest) =
            (vec![f32::MIN; width * height], vec![NOTHING; width * height]);
        for (index, facet) in (0..).zip(&facets) {
            facet.shape.cover([width, height], |at, weights| {
                let depth = facet.shape.depth(weights);
                if depth > depths[at] && self.is_solid(facet, weights) {
                    (depths[at], nearest[at]) = (depth, index);
                }
            });
        }
        Frame { painter: self, camera, normals, facets, depths, nearest }.finish()
    }

    fn facets(&self, in_view: &[Vec3], tints: &[Tint], camera: &Camera) -> Vec<Facet<'_>> {
        let (look, mut facets) = (&self.look, Vec::new());
        let layers =
            look.layers.iter().flat_map(|layer| std::iter::repeat_n(layer, layer.triangles));
        for (triangle, layer) in look.triangles.iter().zip(layers) {
            let corners = triangle.map(|corner| corner as usize);
            let shape = Projected::new(
                camera,
                corners.map(|corner| in_view[look.vertices[corner] as usize]),
            );
            let Some(shape) = shape.filter(|shape| shape.area < 0.0 || !layer.hides_back) else {
                continue;
            };
            let [a, b, c] = corners.map(|corner| look.uvs[corner]);
            let share = ((b - a).perp_dot(c - a) / shape.area).abs() * SAMPLES as f32;
            let image = layer.image.map(|image| self.textures[image].level(share));
            let tint = layer.material.and_then(|material| tints.get(material)).copied();
            facets.push(Facet { shape, corners, layer, image, tint: tint.unwrap_or(Tint::NONE) });
        }
        facets
    }

    fn colour(
        &self,
        Facet { corners: [a, b, c], image, layer, .. }: &Facet,
        weights: Vec3,
    ) -> Vec4 {
        let (colours, uvs) = (&self.colours, &self.look.uvs);
        let colour = colours[*a] * weights.x + colours[*b] * weights.y + colours[*c] * weights.z;
        let uv = || uvs[*a] * weights.x + uvs[*b] * weights.y + uvs[*c] * weights.z;
        image.map_or(colour, |image| colour * sample(image, uv(), layer.clamps))
    }

    fn is_solid(&self, facet: &Facet, weights: Vec3) -> bool {
        match facet.layer.alpha {
            Alpha::Opaque => true,
            Alpha::Mask(cutoff) => self.colour(facet, weights).w >= cutoff,
            Alpha::Blend => self.colour(facet, weights).w >= SOLID_ALPHA,
        }
    }
}

impl Frame<'_> {
    fn finish(&self) -> RgbImage {
        let ((columns, rows), width) = (self.camera.pixels, self.camera.samples()[0]);
        let veils = self.veils();
        RgbImage::from_fn(columns, rows, |column, row| {
            let (mut sum, mut previous) = (Vec3::ZERO, None::<(&Facet, f32, Vec3)>);
            for n in 0..SAMPLES {
                let (x, y) = (
                    SUPERSAMPLING * column as usize + n % SUPERSAMPLING,
                    SUPERSAMPLING * row as usize + n / SUPERSAMPLING,
                );
                let (at, mut light) = (y * width + x, BACKGROUND);
                if let Some(facet) = self.facets.get(self.nearest[at] as usize) {
                    let alike = previous.filter(|(other, depth, _)| {
                        std::ptr::eq(facet.layer, other.layer)
                            && (self.depths[at] - depth).abs() < SAME_DEPTH
                    });
                    light = alike.map_or_else(
                        || self.shade(facet, facet.shape.weights(x, y), at).truncate(),
                        |(.., light)| light,
                    );
                    previous = Some((facet, self.depths[at], light));
                }
                sum += veils.get(at).map_or(light, |veil| light * (1.0 - veil.w) + veil.truncate());
            }
            Rgb(to_srgb(sum / SAMPLES as f32))
        })
    }

    /// Returns the see-through surfaces over each sample, with premultiplied alpha, if there are any.
    fn veils(&self) -> Vec<Vec4> {
        let mut facets =
            Vec::from_iter(self.facets.iter().filter(|facet| facet.layer.alpha == Alpha::Blend));
        facets.sort_by(|a, b| a.shape.depth(Vec3::ONE).total_cmp(&b.shape.depth(Vec3::ONE)));
        let mut veils = vec![Vec4::ZERO; if facets.is_empty() { 0 } else { self.depths.len() }];
        for facet in facets {
            facet.shape.cover(self.camera.samples(), |at, weights| {
                if facet.shape.depth(weights) > self.depths[at] {
                    let colour = self.shade(facet, weights, at);
                    veils[at] = veils[at].lerp(colour.with_w(1.0), colour.w);
                }
            });
        }
        veils
    }

    /// Returns the light that leaves a point, and the surface's alpha there.
    fn shade(&self, facet: &Facet, weights: Vec3, at: usize) -> Vec4 {
        let (colour, welded) = (self.painter.colour(facet, weights), &self.painter.look.welded);
        let normal: Vec3 =
            (0..3).map(|n| self.normals[welded[facet.corners[n]] as usize] * weights[n]).sum();
        let normal = normal.try_normalize().unwrap_or(Vec3::Z * -facet.shape.area.signum())
            * -facet.shape.area.signum();
        let direct = LIGHTS.iter().map(|&(light, strength)| strength * normal.dot(light).max(0.0));
        let brightness = (AMBIENT + direct.sum::<f32>()).lerp(1.0, facet.layer.flatness);
        let is_low = self.painter.look.is_low[facet.corners[0]];
        let openness = if is_low { self.openness(at, facet.shape.depth(weights)) } else { 1.0 };
        let lit = colour.truncate() * facet.tint.colour * brightness * openness;
        (lit + facet.tint.glow).extend(colour.w)
    }

    /// Darkens recesses, such as the inside of the mouth, which have nearer surfaces above and below.
    fn openness(&self, at: usize, depth: f32) -> f32 {
        const RADIUS: f32 = 0.02;
        const TAPS: isize = 6;
        const SHALLOW: f32 = 0.003;
        const HALF_DARK_DEPTH: f32 = 0.011;
        let rows = (RADIUS * self.camera.samples_per_metre() / TAPS as f32).max(1.0) as isize;
        let nearest = |sign: isize| {
            let step = sign * rows * self.camera.samples()[0] as isize;
            let taps =
                (1..=TAPS).filter_map(|tap| self.depths.get(at.checked_add_signed(tap * step)?));
            taps.fold(f32::MIN, |nearest, &depth| if depth > nearest { depth } else { nearest })
        };
        let recess = (nearest(1).min(nearest(-1)) - depth - SHALLOW).max(0.0);
        1.0 / (1.0 + (recess / HALF_DARK_DEPTH).powi(2))
    }
}

#[cfg(test)]
mod tests {
    use alive_rig::Image;
    use glam::Vec2;

    use super::*;

    /// Draws a red triangle in front of a green one. Returns the pixels at its left and right.
    fn draw(edit: impl Fn(&mut Look)) -> [[u8; 3]; 2] {
        let at_depth =
            |z: f32| [Vec3::new(-1.0, 0.0, z), Vec3::new(1.0, 0.0, z), Vec3::new(0.0, 1.0, z)];
        let mut look = Look::plain(&[[0, 1, 2], [3, 4, 5]], 6, [0, 255, 0]);
        look.colours[..3].fill([255, 0, 0, 255]);
        look.uvs[..3].copy_from_slice(&[Vec2::ZERO, Vec2::X, Vec2::splat(0.5)]);
        look.layers =
            vec![Layer { triangles: 1, flatness: 1.0, clamps: [true; 2], ..Default::default() }; 2];
        edit(&mut look);
        let camera = Camera { centre: Vec3::ZERO, yaw_degrees: 0.0, height: 2.0, pixels: (20, 20) };
        let image = Painter::new(look).draw(&[at_depth(1e-3), at_depth(0.0)].concat(), &camera);
        assert_eq!(image[(10, 14)], image[(0, 0)]);
        [image[(3, 9)].0, image[(16, 9)].0]
    }

    /// The image is white on the left, and black and clear on the right.
    fn textured(look: &mut Look) {
        let (image, mut bytes) =
            (RgbaImage::from_fn(2, 1, |x, _| [255 * (1 - x as u8); 4].into()), Vec::new());
        image.write_to(&mut std::io::Cursor::new(&mut bytes), image::ImageFormat::WebP).unwrap();
        look.images.push(Image { name: None, mime_type: String::new(), bytes });
        look.layers[0].image = Some(0);
    }

    #[test]
    fn textures_alpha_and_sides_decide_what_is_seen() {
        const RED: [u8; 3] = [255, 0, 0];
        const GREEN: [u8; 3] = [0, 255, 0];
        type Case = (fn(&mut Look), [[u8; 3]; 2]);
        let cases: [Case; 7] = [
            (|_| (), [RED; 2]),
            (textured, [RED, [0; 3]]),
            (|look| (textured(look), look.layers[0].alpha = Alpha::Mask(0.5)).0, [RED, GREEN]),
            (|look| (textured(look), look.images[0].bytes.truncate(9)).0, [[205, 0, 0]; 2]),
            (
                |look| {
                    (look.colours[..3].fill([255, 0, 0, 128]), look.layers[0].alpha = Alpha::Blend)
                        .0
                },
                [[186, 186, 0]; 2],
            ),
            (|look| look.triangles[0] = [0, 2, 1], [RED; 2]),
            (|look| (look.triangles[0], look.layers[0].hides_back) = ([0, 2, 1], true), [GREEN; 2]),
        ];
        for (index, (edit, expected)) in cases.into_iter().enumerate() {
            assert_eq!(draw(edit), expected, "case {index}");
        }
    }
}
