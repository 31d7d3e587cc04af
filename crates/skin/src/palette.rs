//! The person's skin, lip and hair colours, and where on a head each belongs.

use alive_math::{centroid, smoothstep};
use glam::{Vec2, Vec3, Vec3Swizzles, vec3};

use crate::colour::{difference, luminance, typical};
use crate::head::{Head, MOUTH};
use crate::polyline::interpolate;

/// The hairline's height at some angles from the front, in degrees. The ear lies at about 90.
const HAIRLINE: [(f32, f32); 7] = [
    (0.0, 66.0),
    (35.0, 60.0),
    (52.0, 36.0),
    (68.0, 4.0),
    (95.0, -4.0),
    (130.0, -48.0),
    (180.0, -62.0),
];
const BARE_MARGIN: f32 = 24.0;
const HAIRLINE_BLUR: f32 = 18.0;
/// An ear's radii, from front to back and from top to bottom, with the bare skin around it.
const EAR_RADII: Vec2 = Vec2::new(21.0, 33.0);
const MOUTH_INSIDE: Vec3 = vec3(0.16, 0.025, 0.025);
const DEEPEST_SHADE: f32 = 0.3;
const MIN_HAIR_SAMPLES: usize = 4;
/// Off the face, a colour this unlike both skin and hair is the background or a collar.
const STRANGE: [f32; 2] = [0.1, 0.2];

pub(crate) struct Palette {
    pub skin: Vec3,
    lips: Vec3,
    /// The chin's colour, which may be a beard's.
    chin: Vec3,
    /// These differ on a balding or greying head.
    top_hair: Vec3,
    side_hair: Vec3,
    /// The middle of an ear, as seen from the side.
    ear: Vec2,
}

fn degrees_from_front(position: Vec3) -> f32 {
    position.x.abs().atan2(position.z).to_degrees()
}

/// The ears are what sticks out furthest, at about the height of the nose.
fn find_ear(head: &Head) -> Vec2 {
    let level =
        head.skin_vertices().map(|vertex| head.at(vertex)).filter(|p| (-55.0..20.0).contains(&p.y));
    let widest = level.clone().map(|p| p.x.abs()).fold(0.0, f32::max);
    centroid(level.map(|p| (p, f32::from(p.x.abs() > widest - 15.0)))).zy()
}

impl Palette {
    /// `seen` has each vertex's colour and how sure that is. Returns `None` if no cheek was seen.
    pub fn new(head: &Head, seen: &[(Vec3, f32)], shows_crown: bool) -> Option<Self> {
        let (rest, lip_line) =
            (head.subject.rig.rest(), head.subject.anatomy.mouth.at(head.subject.rig.rest()));
        let colours = |min_trust: f32, is_wanted: &dyn Fn(usize, Vec3, f32) -> bool| {
            let vertices = head.skin_vertices().filter(|&v| seen[v].1 > min_trust);
            let wanted = vertices.filter(|&v| is_wanted(v, head.at(v), head.nearest_scored[v].1));
            Vec::from_iter(wanted.map(|vertex| seen[vertex].0))
        };
        let skin =
            typical(&colours(0.5, &|_, p, beyond| beyond == 0.0 && (-60.0..-12.0).contains(&p.y)))?;
        let lips =
            colours(0.5, &|v, _, _| (2.0..5.0).contains(&(lip_line.distance(rest[v]) / head.unit)));
        // A forehead can be high, so the half that is least like skin stands for the hair.
        let hair = |mut colours: Vec<Vec3>| {
            colours.sort_by(|a, b| difference(*b, skin).total_cmp(&difference(*a, skin)));
            typical(&colours[..colours.len() / 2]).filter(|_| colours.len() >= MIN_HAIR_SAMPLES)
        };
        let top =
            hair(colours(0.3, &|_, p, beyond| beyond > 15.0 && p.y > 60.0 && p.x.abs() < 40.0));
        let side = hair(colours(0.15, &|_, p, beyond| {
            beyond > 3.0 && (20.0..65.0).contains(&p.y) && p.x.abs() > 50.0
        }));
        // Bare temples, or a forehead that the frame cuts off, are only a hairline out of sight.
        let in_shade =
            |side: Vec3| skin * (luminance(side) / luminance(skin)).clamp(DEEPEST_SHADE, 1.0);
        let is_hair = |colour: &Vec3| difference(*colour, in_shade(*colour)) > STRANGE[0];
        let (side, top) = (side.filter(is_hair), top.filter(|top| shows_crown || is_hair(top)));
        let top_hair = top.or(side).unwrap_or(skin);
        Some(Self {
            skin,
            lips: typical(&lips).unwrap_or(skin),
            chin: typical(&colours(0.5, &|_, p, beyond| beyond == 0.0 && p.y < -85.0))
                .unwrap_or(skin),
            top_hair,
            side_hair: side.unwrap_or(top_hair),
            ear: find_ear(head),
        })
    }

    fn hair(&self, position: Vec3) -> Vec3 {
        self.side_hair.lerp(self.top_hair, smoothstep((position.y - 35.0) / 40.0))
    }

    /// Returns the colour that this part of the head would have, if no frame showed it.
    /// `beyond` is its distance from the tracked face, on which no hair is expected.
    pub fn expected(&self, position: Vec3, beyond: f32) -> Vec3 {
        let hairline = interpolate(&HAIRLINE, degrees_from_front(position));
        let above = (position.y - hairline) / HAIRLINE_BLUR + 0.5;
        // Mixing in this space keeps dark hair from looking thin at its edge.
        let [skin, hair] = [self.skin, self.hair(position)].map(|colour| colour.powf(0.5));
        skin.lerp(
            hair,
            smoothstep(above) * smoothstep(beyond / BARE_MARGIN) * self.off_ear(position),
        )
        .powf(2.0)
    }

    pub fn off_ear(&self, position: Vec3) -> f32 {
        smoothstep((((position.zy() - self.ear) / EAR_RADII).length() - 0.85) / 0.35)
    }

    pub fn inside_mouth(&self, position: Vec3) -> Vec3 {
        let depth = MOUTH.z - position.z - position.x.powi(2) / 50.0;
        self.lips.lerp(MOUTH_INSIDE, smoothstep((depth - 3.0) / 10.0))
    }

    /// Returns how surely a colour that was seen off the face is skin, shadow, hair or a mix of them.
    pub fn plausibility(&self, colour: Vec3, position: Vec3) -> f32 {
        let in_shadow = self.chin.min(0.55 * self.skin);
        let other = in_shadow.lerp(self.hair(position), smoothstep(position.y / 20.0));
        let mixes = (0..=4u8).map(|step| self.skin.lerp(other, (f32::from(step) / 4.0).sqrt()));
        let nearest = mixes.map(|mix| difference(colour, mix)).fold(f32::MAX, f32::min);
        smoothstep((STRANGE[1] - nearest) / (STRANGE[1] - STRANGE[0]))
    }
}
