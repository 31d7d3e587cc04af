//! Shapes of the lips and lower cheeks. Each is an offset in millimetres times a falloff.

use glam::{Vec3, vec3};

use super::skin_vertex::{NamedShape, SkinVertex};
use crate::head::jaw::above_lip_line;
use crate::head::lips::MOUTH_Y;
use crate::head::math::{ease, gaussian, gaussian_3d, lerp, to_left};

pub(super) const UNPAIRED: &[NamedShape] = &[
    ("mouthPucker", pucker),
    ("mouthFunnel", funnel),
    ("mouthRollUpper", roll_upper),
    ("mouthRollLower", roll_lower),
    ("mouthShrugUpper", shrug_upper),
    ("mouthShrugLower", shrug_lower),
    ("cheekPuff", cheek_puff),
];

pub(super) const PAIRED: &[NamedShape] = &[
    ("mouth", sideways),
    ("mouthSmile", smile),
    ("mouthFrown", frown),
    ("mouthDimple", dimple),
    ("mouthStretch", stretch),
    ("mouthPress", press),
    ("mouthUpperUp", upper_up),
    ("mouthLowerDown", lower_down),
];

/// Masks from 0 to 1 that these shapes share. Only `above_mouth` is a distance.
impl SkinVertex {
    fn above_mouth(&self) -> f32 {
        self.p.y - MOUTH_Y
    }

    /// Returns a vertical Gaussian that reaches `up` above the mouth and `down` below it.
    fn band(&self, up: f32, down: f32) -> f32 {
        let height = self.above_mouth();
        gaussian(height / if height > 0.0 { up } else { down })
    }

    fn front(&self) -> f32 {
        ease(25.0, 60.0, self.p.z)
    }

    /// This mask is flat across the width of the mouth, and drops quickly beyond it.
    fn across_mouth(&self) -> f32 {
        gaussian((self.p.x / 30.0).powi(2)) * self.front() * ease(45.0, 75.0, self.p.z)
    }

    fn lips(&self) -> f32 {
        self.across_mouth() * self.band(15.0, 18.0)
    }

    fn vermilion(&self) -> f32 {
        self.across_mouth() * self.band(10.0, 10.0) * ease(30.0, 16.0, self.p.x.abs())
    }

    /// This mask covers the ring of muscle that purses the lips.
    fn around_lips(&self) -> f32 {
        gaussian(self.p.x / 44.0)
            * self.band(19.0, 22.0)
            * ease(35.0, 75.0, self.p.z)
            * lerp(0.1, 1.0, self.below_nose())
    }

    fn below_nose(&self) -> f32 {
        ease(-36.0, -52.0, self.p.y)
    }

    fn upper_lip(&self) -> f32 {
        ease(0.0, 0.8, self.lip_side)
    }

    fn lower_lip(&self) -> f32 {
        ease(0.0, -0.8, self.lip_side)
    }

    /// This mask and its mirror image sum to 1, so equal left and right values leave no dent.
    fn left_half(&self) -> f32 {
        ease(-14.0, 14.0, self.p.x)
    }

    /// This mask covers the part of a lip's left half that can be pulled off the teeth.
    fn left_lip(&self) -> f32 {
        self.left_half() * gaussian((self.p.x - 8.0).max(0.0) / 26.0) * ease(50.0, 78.0, self.p.z)
    }

    fn left_corner(&self) -> f32 {
        self.falloff([27.0, MOUTH_Y, 82.0], [22.0, 17.0, 30.0])
            * ease(-10.0, 16.0, self.p.x)
            * lerp(0.35, 1.0, ease(-36.0, -54.0, self.p.y))
    }
}

fn sideways(vertex: &SkinVertex) -> Vec3 {
    let x = vertex.p.x;
    let slide =
        8.0 * gaussian(x / 42.0) * vertex.band(22.0, 22.0) * lerp(0.2, 1.0, vertex.below_nose());
    // The lips slide around the arch of the teeth.
    let wrap = -0.13 * x * gaussian(x / 36.0) * vertex.band(20.0, 20.0);
    vec3(slide, 0.0, wrap) * vertex.front()
}

fn smile(vertex: &SkinVertex) -> Vec3 {
    let curl = vertex.falloff([28.0, MOUTH_Y, 82.0], [11.0, 13.0, 30.0]);
    let near_cheek = vertex.falloff([40.0, -34.0, 78.0], [20.0, 20.0, 28.0]);
    let cheek = near_cheek * vertex.outer_mask() * vertex.lid_mask();
    let flatten = vertex.lips() * vertex.left_half() * vertex.below_nose();
    vec3(6.5, 5.2, -4.5) * vertex.left_corner()
        + vec3(0.0, 2.2, 0.0) * curl
        + vec3(1.5, 3.0, 2.6) * cheek
        + vec3(0.0, 0.0, -1.2) * flatten
}

fn frown(vertex: &SkinVertex) -> Vec3 {
    let corner = vertex.falloff([27.0, MOUTH_Y - 3.0, 82.0], [17.0, 18.0, 30.0]);
    vec3(1.0, -6.0, -0.5) * (corner * ease(-6.0, 14.0, vertex.p.x))
}

fn dimple(vertex: &SkinVertex) -> Vec3 {
    vec3(3.5, 0.8, -4.0) * vertex.falloff([28.0, MOUTH_Y, 82.0], [15.0, 13.0, 26.0])
}

fn stretch(vertex: &SkinVertex) -> Vec3 {
    let corner = vertex.falloff([28.0, MOUTH_Y - 5.0, 80.0], [22.0, 19.0, 30.0]);
    let lower_lip = vertex.lips() * vertex.left_half() * vertex.lower_lip();
    vec3(6.5, -3.5, -3.5) * (corner * ease(-8.0, 18.0, vertex.p.x)) + Vec3::NEG_Y * lower_lip
}

fn press(vertex: &SkinVertex) -> Vec3 {
    let thin = vec3(0.0, -0.3 * vertex.above_mouth(), -1.8);
    thin * (vertex.vermilion() * vertex.left_half()) + vec3(1.5, 0.4, 0.0) * vertex.left_corner()
}

fn upper_up(vertex: &SkinVertex) -> Vec3 {
    let height = gaussian((vertex.above_mouth() - 5.0).max(0.0) / 17.0);
    let nose = ease(-52.0, -40.0, vertex.p.y) * ease(22.0, 12.0, vertex.p.x.abs());
    vec3(0.0, 6.2, 1.0) * (vertex.upper_lip() * vertex.left_lip() * height * lerp(1.0, 0.25, nose))
}

fn lower_down(vertex: &SkinVertex) -> Vec3 {
    let height = gaussian((vertex.above_mouth() + 7.0).min(0.0) / 17.0);
    vec3(0.6, -6.5, 1.0) * (vertex.lower_lip() * vertex.left_lip() * height)
}

fn pucker(vertex: &SkinVertex) -> Vec3 {
    let x = vertex.p.x;
    let swell = 0.1 * vertex.above_mouth() * vertex.vermilion();
    vec3(-0.5 * x, swell, 8.0 + 0.004 * x * x) * vertex.around_lips()
}

fn funnel(vertex: &SkinVertex) -> Vec3 {
    let x = vertex.p.x;
    let parting = if vertex.lip_side > 0.0 { 3.2 } else { -4.0 };
    let flare = 2.2 * ease(0.0, 7.0, vertex.above_mouth().abs()) * vertex.outer_mask();
    let middle = vertex.lip_side.abs() * vertex.lips() * vertex.below_nose() * gaussian(x / 22.0);
    vec3(-0.3 * x, 0.0, 6.5 + 0.003 * x * x) * vertex.around_lips()
        + vec3(0.0, parting, flare) * middle
}

/// Rolls a lip in. It moves back by `at_seam` where the lips meet, and by an extra `at_border` at
/// its outer edge.
fn roll(vertex: &SkinVertex, at_seam: f32, at_border: f32) -> Vec3 {
    let height = above_lip_line(vertex.p);
    let back = at_seam + at_border * ease(0.0, 6.0, height.abs()) * vertex.outer_mask();
    // The lining has the teeth behind it, so it moves less.
    let against_teeth = (1.0 - vertex.outer_mask()) * ease(1.0, 5.0, vertex.above_mouth().abs());
    let falloff = vertex.across_mouth() * vertex.band(13.0, 13.0) * (1.0 - 0.65 * against_teeth);
    vec3(0.0, -0.42 * height, -back) * falloff
}

fn roll_upper(vertex: &SkinVertex) -> Vec3 {
    roll(vertex, 2.4, 2.4) * (vertex.upper_lip() * vertex.below_nose())
}

fn roll_lower(vertex: &SkinVertex) -> Vec3 {
    roll(vertex, 2.6, 3.2) * vertex.lower_lip()
}

fn shrug_upper(vertex: &SkinVertex) -> Vec3 {
    vec3(0.0, 3.0, 2.0) * (vertex.lips() * vertex.upper_lip() * lerp(0.2, 1.0, vertex.below_nose()))
}

fn shrug_lower(vertex: &SkinVertex) -> Vec3 {
    let chin = vertex.falloff([0.0, -96.0, 90.0], [20.0, 13.0, 22.0]);
    (vec3(0.0, 3.0, 2.6) * vertex.lips() + vec3(0.0, 3.5, 2.0) * chin) * vertex.lower_lip()
}

fn cheek_puff(vertex: &SkinVertex) -> Vec3 {
    let cheek = gaussian_3d(to_left(vertex.p), vec3(42.0, -60.0, 66.0), vec3(19.0, 22.0, 30.0));
    let lips = vertex.lips() * vertex.below_nose();
    vec3(7.0 * (vertex.p.x / 25.0).tanh(), 0.0, 5.0) * cheek + vec3(0.0, 0.0, 2.0) * lips
}
