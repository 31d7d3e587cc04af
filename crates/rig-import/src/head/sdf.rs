//! The head without its lips and ears, as approximate signed distance fields (negative inside).

use glam::{Vec3, vec3};

use crate::head::math::{curve, ease, lerp, smooth_max, smooth_min, to_left};

/// The centre of the left eyeball.
pub const EYE_CENTRE: Vec3 = vec3(31.5, 0.0, 66.5);
/// The eyeball is larger than a real one, so that it fills the corners of the opening.
pub const EYEBALL_RADIUS: f32 = 14.5;
/// A blend shape moves a lid in a straight line, so lids need this margin to clear the eyeball.
pub const LID_RADIUS: f32 = EYEBALL_RADIUS + 1.5;

// The skull is a stack of horizontal superellipses. The next five tables hold (y, value) knots.

/// The z of the front of the face: chin, the fold above it, mouth, cheeks, brow ridge and forehead.
const FRONT_Z: [(f32, f32); 11] = [
    (-120.0, 86.0),
    (-98.0, 93.5),
    (-83.0, 89.5),
    (-68.0, 93.5),
    (-54.0, 94.0),
    (-35.0, 89.0),
    (-12.0, 86.0),
    (2.0, 87.0),
    (18.0, 92.0),
    (40.0, 91.0),
    (110.0, 86.0),
];
/// The z of the back of the head.
const BACK_Z: [(f32, f32); 7] = [
    (-120.0, -8.0),
    (-85.0, -24.0),
    (-62.0, -46.0),
    (-40.0, -72.0),
    (-10.0, -89.0),
    (25.0, -96.0),
    (110.0, -96.0),
];
const HALF_WIDTH: [(f32, f32); 8] = [
    (-120.0, 32.0),
    (-92.0, 48.5),
    (-72.0, 57.5),
    (-45.0, 64.5),
    (-15.0, 69.5),
    (8.0, 69.5),
    (40.0, 75.0),
    (110.0, 75.0),
];
/// The z at which a horizontal section is widest.
const WIDEST_Z: [(f32, f32); 5] =
    [(-120.0, 25.0), (-75.0, 14.0), (-20.0, 8.0), (35.0, -12.0), (110.0, -15.0)];
/// The exponent of the front half: 2 is an ellipse, and more is a flatter face.
const FRONT_EXPONENT: [(f32, f32); 7] = [
    (-120.0, 2.0),
    (-68.0, 2.0),
    (-45.0, 2.2),
    (-20.0, 2.75),
    (15.0, 2.75),
    (50.0, 2.5),
    (110.0, 2.3),
];
const BACK_EXPONENT: f32 = 2.15;
/// The tables are clamped below this y, because extrapolating would turn the sections inside out.
const LOWEST_SECTION: f32 = -125.0;

const DOME_BASE_Y: f32 = 22.0;
const DOME_HEIGHT: f32 = 88.0;
const DOME_EXPONENT: f32 = 2.35;
/// Turns the skull's unitless field into rough millimetres, so that it blends with the others.
const SKULL_RADIUS: f32 = 75.0;

/// The centre line of the underside of the jaw, as (z, y).
const UNDERSIDE: [(f32, f32); 5] =
    [(-40.0, -60.0), (5.0, -93.0), (45.0, -107.0), (80.0, -111.5), (110.0, -113.0)];

/// Bumps and hollows, mirrored on both sides: x, y, radius in x, radius in y, slope and height.
const RELIEF: [[f32; 6]; 11] = [
    [27.0, 0.0, 17.0, 11.0, 0.0, -8.5],  // eye socket
    [18.0, 1.0, 7.0, 9.0, 0.0, -2.5],    // inner corner of the eye
    [48.0, -1.0, 10.0, 10.0, 0.0, -2.5], // outer corner of the eye
    [30.0, 17.0, 20.0, 7.0, 0.0, 1.8],   // brow ridge
    [42.0, -25.0, 18.0, 15.0, 0.3, 3.0], // cheekbone
    [34.0, -44.0, 14.0, 16.0, 0.0, 3.0], // cheek
    [28.0, -67.0, 5.0, 6.0, 0.0, -1.4],  // corner of the mouth
    [9.0, -98.0, 13.0, 10.0, 0.0, 1.8],  // chin
    [0.0, -83.0, 15.0, 4.5, 0.0, -0.8],  // fold under the lip
    [0.0, -54.0, 2.8, 6.0, 0.0, -0.55],  // philtrum
    [5.2, -54.0, 2.6, 6.0, 0.0, 0.6],    // ridge of the philtrum
];

const NECK_HALF_WIDTH: f32 = 49.0;
const NECK_HALF_DEPTH: f32 = 50.0;

pub const NOSTRIL: Ellipsoid = Ellipsoid::new([7.3, -44.6, 98.0], [3.2, 3.0, 4.6]);
const NOSE_BODY: Ellipsoid = Ellipsoid::new([0.0, -27.0, 86.0], [11.0, 17.0, 13.0]);
const NOSE_TIP: Ellipsoid = Ellipsoid::new([0.0, -33.5, 101.5], [8.8, 7.6, 9.0]);
const NOSE_WING: Ellipsoid = Ellipsoid::new([10.2, -37.8, 92.3], [6.0, 5.8, 9.2]);
/// The two ends of a tapered capsule, each with its radius.
type Capsule = [(Vec3, f32); 2];
const NOSE_BRIDGE: Capsule = [(vec3(0.0, 4.0, 81.5), 5.4), (vec3(0.0, -29.0, 99.5), 6.0)];
const COLUMELLA: Capsule = [(vec3(0.0, -37.0, 102.0), 3.0), (vec3(0.0, -42.0, 93.0), 3.2)];

/// This many steps find the surface to about a ten-thousandth of a millimetre.
const BISECTIONS: usize = 20;

pub struct Ellipsoid {
    centre: Vec3,
    radii: Vec3,
}

impl Ellipsoid {
    const fn new(centre: [f32; 3], radii: [f32; 3]) -> Self {
        Self { centre: Vec3::from_array(centre), radii: Vec3::from_array(radii) }
    }

    /// Returns 0 at the centre and 1 on the surface.
    pub fn relative_distance(&self, p: Vec3) -> f32 {
        ((p - self.centre) / self.radii).length()
    }

    fn field(&self, p: Vec3) -> f32 {
        (self.relative_distance(p) - 1.0) * self.radii.min_element()
    }
}

fn capsule(p: Vec3, ends: Capsule) -> f32 {
    let [(start, start_radius), (end, end_radius)] = ends;
    let axis = end - start;
    let t = ((p - start).dot(axis) / axis.length_squared()).clamp(0.0, 1.0);
    p.distance(start + axis * t) - lerp(start_radius, end_radius, t)
}

fn relief(x: f32, y: f32) -> f32 {
    let mut total = 0.0;
    for [centre_x, centre_y, radius_x, radius_y, slope, height] in RELIEF {
        for across in [x - centre_x, -x - centre_x] {
            let up = y - centre_y - slope * across;
            total += height * (-(across / radius_x).powi(2) - (up / radius_y).powi(2)).exp();
        }
    }
    total
}

/// Returns how far `p` is below the underside of the jaw, which rises towards the sides.
pub fn below_jaw(p: Vec3) -> f32 {
    curve(&UNDERSIDE, p.z, 20.0) + 0.004 * p.x * p.x - p.y
}

fn superellipse(a: f32, b: f32, exponent: f32) -> f32 {
    (a.abs().powf(exponent) + b.abs().powf(exponent)).powf(exponent.recip())
}

fn skull(p: Vec3) -> f32 {
    let front_mask = ease(20.0, 60.0, p.z);
    let z = if front_mask > 0.0 { p.z - front_mask * relief(p.x, p.y) } else { p.z };
    let y = p.y.max(LOWEST_SECTION);
    let widest = curve(&WIDEST_Z, y, 25.0);
    let end = if z > widest { curve(&FRONT_Z, y, 12.0) } else { curve(&BACK_Z, y, 22.0) };
    let exponent =
        lerp(BACK_EXPONENT, curve(&FRONT_EXPONENT, y, 20.0), ease(-30.0, 30.0, z - widest));
    let section =
        superellipse(p.x / curve(&HALF_WIDTH, y, 22.0), (z - widest) / (end - widest), exponent);
    let domed = superellipse(section, (y - DOME_BASE_Y).max(0.0) / DOME_HEIGHT, DOME_EXPONENT);
    smooth_max((domed - 1.0) * SKULL_RADIUS, 0.9 * below_jaw(vec3(p.x, p.y, z)), 22.0)
}

/// The neck is a column that leans forward, flares towards the shoulders and ends inside the skull.
fn neck(p: Vec3) -> f32 {
    let centre = -6.0 + 0.1 * p.y;
    let flare = 0.22 * ease(-115.0, -200.0, p.y);
    let across = p.x / (NECK_HALF_WIDTH * (1.0 + flare));
    let along = (p.z - centre) / (NECK_HALF_DEPTH * (1.0 + 0.4 * flare));
    smooth_max((across.hypot(along) - 1.0) * NECK_HALF_WIDTH, p.y + 20.0, 20.0)
}

fn nose(p: Vec3) -> f32 {
    let p = to_left(p);
    let mut field = smooth_min(capsule(p, NOSE_BRIDGE), NOSE_BODY.field(p), 8.0);
    field = smooth_min(field, NOSE_TIP.field(p), 6.0);
    field = smooth_min(field, capsule(p, COLUMELLA), 5.0);
    field = smooth_min(field, NOSE_WING.field(p), 5.5);
    smooth_max(field, -NOSTRIL.field(p), 4.0)
}

/// Returns the combined field of the skull, the neck and the closed eyelids.
pub fn without_nose(p: Vec3) -> f32 {
    // The nape blends more softly than the jaw line.
    let blend = lerp(24.0, 36.0, ease(10.0, -50.0, p.z));
    let lids = to_left(p).distance(EYE_CENTRE) - LID_RADIUS;
    smooth_min(smooth_min(skull(p), neck(p), blend), lids, 5.0)
}

pub fn with_nose(p: Vec3) -> f32 {
    // The wings of the nose meet the cheeks in a crease, while the bridge blends in more softly.
    let blend = lerp(5.0, 12.0, ease(-40.0, -15.0, p.y));
    smooth_min(without_nose(p), nose(p), blend)
}

/// Finds where a ray that starts inside the shape crosses its surface, within `max_distance`.
pub fn cast_ray(field: fn(Vec3) -> f32, origin: Vec3, direction: Vec3, max_distance: f32) -> Vec3 {
    let (mut inside, mut outside) = (0.0, max_distance);
    for _ in 0..BISECTIONS {
        let middle = 0.5 * (inside + outside);
        if field(origin + direction * middle) < 0.0 {
            inside = middle;
        } else {
            outside = middle;
        }
    }
    origin + direction * (0.5 * (inside + outside))
}

/// Projects `x`, `y` onto the face from the front.
pub fn face_point(x: f32, y: f32) -> Vec3 {
    cast_ray(with_nose, vec3(x, y, 30.0), Vec3::Z, 90.0)
}
