//! The blend shapes. Each is a function from a place on the neutral skin to an offset.
//!
//! Shapes that come in pairs are written for the left side and mirrored for the right.

mod lids;
mod mouth;
mod upper_face;

use alive_rig::arkit::NAMES;
use alive_rig::{BlendShape, Product};
use glam::Vec3;

use crate::head::math::{blob, ease, mirrored};
use crate::head::mesh::{Point, Region};
use crate::head::{METRES_PER_MM, Proportions, SIDES, control, jaw, tongue};

/// Offsets shorter than this, in millimetres, are dropped.
const SMALLEST_OFFSET: f32 = 0.01;

/// The name of a control, without `Left` or `Right` if it is one of a pair, and its shape.
type Shape = (&'static str, fn(&Site) -> Vec3);

/// A point of the skin, as the shapes see it.
#[derive(Clone, Copy)]
struct Site {
    p: Vec3,
    region: Region,
    /// See [`jaw::parting`].
    parting: f32,
}

impl Site {
    fn near(&self, centre: [f32; 3], radii: [f32; 3]) -> f32 {
        blob(self.p, Vec3::from_array(centre), Vec3::from_array(radii))
    }

    /// 0 inside the mouth, and 1 elsewhere.
    fn outside(&self) -> f32 {
        if matches!(self.region, Region::MouthLining { .. }) { 0.0 } else { 1.0 }
    }

    /// 0 at the margins of the lids, which nothing may pull off the eyeball, and 1 elsewhere.
    fn off_lids(&self) -> f32 {
        match self.region {
            Region::Lid { closeness, .. } => ease(1.0, 0.45, closeness),
            _ => 1.0,
        }
    }
}

struct Builder<'a> {
    /// The index of each point of the skin, and its site.
    sites: Vec<(u32, Site)>,
    proportions: &'a Proportions,
    shapes: Vec<BlendShape>,
    products: Vec<Product>,
}

impl Builder<'_> {
    /// Adds offsets that are already on the warped head.
    fn add(&mut self, input: u32, offsets: Vec<(u32, Vec3)>) {
        let (points, offsets): (Vec<u32>, Vec<Vec3>) = offsets
            .into_iter()
            .filter(|(_, offset)| offset.length() >= SMALLEST_OFFSET)
            .map(|(index, offset)| (index, offset * METRES_PER_MM))
            .unzip();
        self.shapes.push(BlendShape { input, points, offsets });
    }

    /// Warping both ends of an offset keeps together whatever it brings together.
    fn warped(&self, p: Vec3, offset: Vec3) -> Vec3 {
        if offset.length() < 0.5 * SMALLEST_OFFSET {
            return Vec3::ZERO;
        }
        self.proportions.warp(p + offset) - self.proportions.warp(p)
    }

    /// Adds a shape of the skin, mirrored if `sign` is -1.
    fn add_skin(&mut self, input: u32, sign: f32, shape: impl Fn(&Site) -> Vec3) {
        let mut offsets = Vec::new();
        for &(index, site) in &self.sites {
            let offset = shape(&Site { p: mirrored(site.p, sign), ..site });
            offsets.push((index, self.warped(site.p, mirrored(offset, sign))));
        }
        self.add(input, offsets);
    }

    /// Adds the product of two controls, and returns its input.
    fn add_product(&mut self, first: &str, second: &str) -> u32 {
        self.products.push(Product { controls: vec![control(first), control(second)], gain: 1.0 });
        (NAMES.len() + self.products.len() - 1) as u32
    }
}

pub fn shapes_and_products(
    points: &[Point],
    proportions: &Proportions,
) -> (Vec<BlendShape>, Vec<Product>) {
    let numbered = || (0_u32..).zip(points);
    let skin = || numbered().filter(|(_, point)| point.region.is_skin());
    let site = |point: &Point| Site {
        p: point.position,
        region: point.region,
        parting: jaw::parting(point),
    };
    let sites = skin().map(|(index, point)| (index, site(point))).collect();
    let mut builder = Builder { sites, proportions, shapes: Vec::new(), products: Vec::new() };

    for &(name, shape) in mouth::CENTRAL.iter().chain(upper_face::CENTRAL) {
        builder.add_skin(control(name), 1.0, shape);
    }
    for (side, sign) in SIDES {
        for &(stem, shape) in mouth::PAIRED.iter().chain(upper_face::PAIRED).chain(lids::PAIRED) {
            builder.add_skin(control(&format!("{stem}{side}")), sign, shape);
        }
        for &(stem, shape) in lids::UNDONE_BY_BLINK {
            let input = builder.add_product(&format!("eyeBlink{side}"), &format!("{stem}{side}"));
            builder.add_skin(input, sign, |site| -shape(site));
        }
    }

    let (mut alone, mut with_jaw) = (Vec::new(), Vec::new());
    for (index, point) in skin() {
        let (linear, quadratic) = jaw::shutting_offsets(point, proportions);
        alone.push((index, linear));
        with_jaw.push((index, quadratic));
    }
    builder.add(control("mouthClose"), alone);
    let input = builder.add_product("jawOpen", "mouthClose");
    builder.add(input, with_jaw);

    let tongue_out = numbered()
        .filter(|(_, point)| point.region == Region::Tongue)
        .map(|(index, point)| {
            (index, builder.warped(point.position, tongue::stick_out(point.position)))
        })
        .collect();
    builder.add(control("tongueOut"), tongue_out);

    builder.shapes.sort_by_key(|shape| shape.input);
    (builder.shapes, builder.products)
}
