//! Varies the head's proportions by smoothly warping the space around the neutral head.

use glam::{Vec3, vec3};

use crate::head::lips::MOUTH_Y;
use crate::head::math::{ease, gaussian_3d, mirrored, smooth_min, to_left};
use crate::head::sdf::{EYE_CENTRE, LID_RADIUS};

/// The nose is scaled about this point, which lies behind its base.
const NOSE_ANCHOR: Vec3 = vec3(0.0, -26.0, 82.0);

/// Scale factors for the features of the head. All are 1 by default, and their effects add up.
///
/// The usable range is 0.88 to 1.12 for widths, length and eye spacing, and 0.7 to 1.3 otherwise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Proportions {
    pub face_width: f32,
    pub face_length: f32,
    pub jaw_width: f32,
    pub nose_size: f32,
    pub mouth_width: f32,
    pub lip_fullness: f32,
    pub chin_forward: f32,
    pub cheek_fullness: f32,
    pub eye_spacing: f32,
}

impl Default for Proportions {
    fn default() -> Self {
        Self {
            face_width: 1.0,
            face_length: 1.0,
            jaw_width: 1.0,
            nose_size: 1.0,
            mouth_width: 1.0,
            lip_fullness: 1.0,
            chin_forward: 1.0,
            cheek_fullness: 1.0,
            eye_spacing: 1.0,
        }
    }
}

impl Proportions {
    /// Maps a position on the neutral head to this head.
    pub(crate) fn warp(&self, p: Vec3) -> Vec3 {
        // An eye and its lids move as one piece: the eyeball must stay round to turn in its socket.
        let eye = mirrored(EYE_CENTRE, p.x.signum());
        let eye_weight = ease(31.0, LID_RADIUS + 1.0, p.distance(eye));
        let shift = self.shift(p);
        if eye_weight > 0.0 { p + shift.lerp(self.shift(eye), eye_weight) } else { p + shift }
    }

    fn shift(&self, p: Vec3) -> Vec3 {
        let [x, y, z] = p.to_array();
        let jaw = ease(-25.0, -85.0, y) * ease(-10.0, 60.0, x.abs());
        let nose = gaussian_3d(p, vec3(0.0, -30.0, 104.0), vec3(24.0, 22.0, 26.0));
        let mouth = gaussian_3d(p, vec3(0.0, MOUTH_Y, 85.0), vec3(50.0, 26.0, 50.0));
        let lips = gaussian_3d(p, vec3(0.0, MOUTH_Y, 100.0), vec3(34.0, 15.0, 17.0));
        let chin = gaussian_3d(p, vec3(0.0, -102.0, 88.0), vec3(32.0, 20.0, 40.0));
        let cheeks = gaussian_3d(to_left(p), vec3(48.0, -46.0, 66.0), vec3(22.0, 26.0, 34.0));
        let eyes = ease(45.0, 10.0, y.abs()) * ease(20.0, 55.0, z) * ease(85.0, 40.0, x.abs());
        // Each factor is paired with the displacement that it would cause at a value of 2.
        let changes = [
            (self.face_width, Vec3::X * x),
            (self.face_length, Vec3::Y * smooth_min(y, 0.4 * y, 10.0)),
            (self.jaw_width, Vec3::X * (0.8 * x * jaw)),
            (self.nose_size, (p - NOSE_ANCHOR) * (0.7 * nose)),
            (self.mouth_width, Vec3::X * (1.2 * x * mouth)),
            (self.lip_fullness, vec3(0.0, 1.2 * (y - MOUTH_Y), 5.0) * lips),
            (self.chin_forward, vec3(0.0, -2.0, 17.0) * chin),
            (self.cheek_fullness, vec3(9.0 * (x / 25.0).tanh(), 0.0, 8.0) * cheeks),
            (self.eye_spacing, Vec3::X * (x * eyes)),
        ];
        changes.into_iter().map(|(factor, change)| change * (factor - 1.0)).sum()
    }
}
