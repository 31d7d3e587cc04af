//! The blend shapes. Each is a function from a vertex of the neutral skin to an offset.
//!
//! Shapes that come in pairs are written for the left side and mirrored for the right.

mod lids;
mod mouth;
mod skin_vertex;
mod upper_face;

use alive_rig::arkit::NAMES;
use alive_rig::{BlendShape, Product};
use glam::Vec3;

use self::skin_vertex::SkinVertex;
use crate::head::conventions::{METRES_PER_MM, SIDES, control_index};
use crate::head::math::mirrored;
use crate::head::mesh::{Region, Vertex};
use crate::head::{Proportions, jaw, tongue};

/// Offsets shorter than this are dropped.
const MIN_OFFSET: f32 = 0.01;

struct Builder<'a> {
    /// The skin's vertices, each with its index in the mesh.
    skin_vertices: Vec<(u32, SkinVertex)>,
    proportions: &'a Proportions,
    shapes: Vec<BlendShape>,
    products: Vec<Product>,
}

impl Builder<'_> {
    /// Adds a blend shape whose offsets have already been warped to these proportions.
    fn add(&mut self, input: u32, offsets: Vec<(u32, Vec3)>) {
        let (vertices, offsets): (Vec<u32>, Vec<Vec3>) = offsets
            .into_iter()
            .filter(|(_, offset)| offset.length() >= MIN_OFFSET)
            .map(|(index, offset)| (index, offset * METRES_PER_MM))
            .unzip();
        self.shapes.push(BlendShape { input, vertices, offsets });
    }

    /// Warps both ends of an offset, so that vertices that meet on the neutral head still meet.
    fn warped(&self, p: Vec3, offset: Vec3) -> Vec3 {
        if offset.length() < 0.5 * MIN_OFFSET {
            return Vec3::ZERO;
        }
        self.proportions.warp(p + offset) - self.proportions.warp(p)
    }

    /// Adds a shape of the skin, mirrored if `sign` is -1.
    fn add_skin(&mut self, input: u32, sign: f32, shape: impl Fn(&SkinVertex) -> Vec3) {
        let mut offsets = Vec::new();
        for &(index, vertex) in &self.skin_vertices {
            let offset = shape(&SkinVertex { p: mirrored(vertex.p, sign), ..vertex });
            offsets.push((index, self.warped(vertex.p, mirrored(offset, sign))));
        }
        self.add(input, offsets);
    }

    /// Adds the product of two controls, and returns its input index.
    fn add_product(&mut self, first: &str, second: &str) -> u32 {
        let controls = vec![control_index(first), control_index(second)];
        self.products.push(Product { controls, gain: 1.0 });
        (NAMES.len() + self.products.len() - 1) as u32
    }
}

pub fn shapes_and_products(
    vertices: &[Vertex],
    proportions: &Proportions,
) -> (Vec<BlendShape>, Vec<Product>) {
    let indexed = || (0_u32..).zip(vertices);
    let skin = || indexed().filter(|(_, vertex)| vertex.region.is_skin());
    let to_skin_vertex = |vertex: &Vertex| SkinVertex {
        p: vertex.position,
        region: vertex.region,
        lip_side: jaw::lip_side(vertex),
    };
    let skin_vertices = skin().map(|(index, vertex)| (index, to_skin_vertex(vertex))).collect();
    let mut builder =
        Builder { skin_vertices, proportions, shapes: Vec::new(), products: Vec::new() };

    for &(name, shape) in mouth::UNPAIRED.iter().chain(upper_face::UNPAIRED) {
        builder.add_skin(control_index(name), 1.0, shape);
    }
    for (side, sign) in SIDES {
        for &(stem, shape) in mouth::PAIRED.iter().chain(upper_face::PAIRED).chain(lids::PAIRED) {
            builder.add_skin(control_index(&format!("{stem}{side}")), sign, shape);
        }
        for &(stem, shape) in lids::UNDONE_BY_BLINK {
            let input = builder.add_product(&format!("eyeBlink{side}"), &format!("{stem}{side}"));
            builder.add_skin(input, sign, |vertex| -shape(vertex));
        }
    }

    let (mut linear_offsets, mut product_offsets) = (Vec::new(), Vec::new());
    for (index, vertex) in skin() {
        let (linear, quadratic) = jaw::closing_offsets(vertex, proportions);
        linear_offsets.push((index, linear));
        product_offsets.push((index, quadratic));
    }
    builder.add(control_index("mouthClose"), linear_offsets);
    let input = builder.add_product("jawOpen", "mouthClose");
    builder.add(input, product_offsets);

    let tongue_out = indexed()
        .filter(|(_, vertex)| vertex.region == Region::Tongue)
        .map(|(i, v)| (i, builder.warped(v.position, tongue::stick_out(v.position))))
        .collect();
    builder.add(control_index("tongueOut"), tongue_out);

    builder.shapes.sort_by_key(|shape| shape.input);
    (builder.shapes, builder.products)
}
