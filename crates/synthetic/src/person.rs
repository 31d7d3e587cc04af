//! The synthetic person's head, and the tracks that a face tracker would produce from it.

use std::collections::BTreeSet;
use std::ops::Range;

use alive_footage::Track;
use alive_math::{Similarity, Surface, Triangle};
use alive_rig::Rig;
use alive_rig_import::head::{Detail, Proportions, head};
use glam::{EulerRot, Quat, Vec3};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::phones::Viseme;
use crate::random_rig::random_vector;
use crate::script::{FPS, Script};

const PROPORTIONS: Proportions = Proportions {
    face_width: 1.07,
    face_length: 0.95,
    jaw_width: 1.1,
    nose_size: 1.22,
    mouth_width: 1.04,
    lip_fullness: 1.2,
    chin_forward: 0.8,
    cheek_fullness: 1.25,
    eye_spacing: 0.97,
};
const TRACKER_NOISE_METRES: f32 = 5e-5;
const PIXELS_PER_METRE: f32 = 2400.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tracker {
    /// The whole head with its eyeballs (5,023 vertices), like a FLAME tracker's output.
    Dense,
    /// Only the front of the face, with holes at the mouth and eyes, like MediaPipe's output.
    Mask,
}

pub struct Person {
    head: Rig,
    /// The rig, reduced to the tracked vertices.
    rig: Rig,
    faces: Vec<Triangle>,
    /// Vertex offsets that no control produces. One follows jaw opening, and one lip rounding.
    extra_shapes: [Vec<Vec3>; 2],
}

impl Person {
    pub fn new(tracker: Tracker) -> Self {
        let full_rig =
            Rig::new(head(&PROPORTIONS, Detail::Coarse)).expect("the built-in head is valid");
        let meshes = &full_rig.parts().meshes;
        let (skin_count, eye_count) = (meshes[0].vertices, meshes[1].vertices);
        let eyes_end = skin_count + 2 * eye_count;
        let faces_up_to = |limit: u32| {
            Vec::from_iter(full_rig.parts().triangles.iter().copied().filter(|t| t[0] < limit))
        };
        let (faces, loose) = match tracker {
            // Real trackers output some vertices that are in no triangle. Two teeth vertices imitate that.
            Tracker::Dense => (faces_up_to(eyes_end), eyes_end..eyes_end + 2),
            Tracker::Mask => (front_of_face(&full_rig, &faces_up_to(skin_count)), 0..0),
        };
        let vertices =
            Vec::from_iter(BTreeSet::from_iter(faces.as_flattened().iter().copied().chain(loose)));
        let faces = faces
            .iter()
            .map(|t| t.map(|corner| vertices.partition_point(|&p| p < corner) as u32))
            .collect();
        let rig = full_rig.subset(&vertices);

        let bump = |point: Vec3, centre: Vec3, radius: f32| {
            (-(point.distance(centre) / radius).powi(2)).exp()
        };
        let open_jaw = rig.pose(&rig.arkit_values(&[("jawOpen", 0.1)]));
        let lopsided = |(&point, open): (&Vec3, Vec3)| {
            let jaw_weight = (point.y - open.y) / 0.003;
            Vec3::new(0.002, -0.0035, 0.002)
                * jaw_weight
                * bump(point, Vec3::new(0.014, -0.07, 0.088), 0.014)
                + Vec3::new(0.0, -0.002, 0.0025)
                    * bump(point.with_x(point.x.abs()), Vec3::new(0.035, -0.03, 0.075), 0.022)
        };
        let hollow_cheeks = |&point: &Vec3| {
            Vec3::new(-0.005 * point.x.signum(), 0.001, -0.002)
                * bump(point.with_x(point.x.abs()), Vec3::new(0.05, -0.055, 0.055), 0.02)
        };
        let extra_shapes = [
            rig.rest().iter().zip(open_jaw).map(lopsided).collect(),
            rig.rest().iter().map(hollow_cheeks).collect(),
        ];
        Self { head: full_rig, rig, faces, extra_shapes }
    }

    pub fn faces(&self) -> &[Triangle] {
        &self.faces
    }

    /// Returns the whole head, of which a tracker may see only a part.
    pub fn head(&self) -> &Rig {
        &self.head
    }

    /// Returns the whole head's vertices in a frame, in the same space as [`Self::track`].
    pub fn filmed(&self, script: &Script, frame: u32) -> Vec<Vec3> {
        let time = f64::from(frame) / f64::from(FPS);
        camera(script, time).apply_all(&self.head.pose(&self.expression(script, time).0))
    }

    /// Returns the ground-truth resting face, in metres, without the camera's transform.
    pub fn rest(&self) -> &[Vec3] {
        self.rig.rest()
    }

    /// Returns frames in camera space (pixels, y down, z into the image), with head motion and noise.
    pub fn track(&self, script: &Script, frames: Range<u32>) -> Track {
        let frame = |frame: u32| {
            let time = f64::from(frame) / f64::from(FPS);
            let mut rng = ChaCha8Rng::seed_from_u64(script.seed << 32 | u64::from(frame));
            let camera = camera(script, time);
            let mut noise = || random_vector(&mut rng, 1.0) * TRACKER_NOISE_METRES;
            self.pose(script, time).into_iter().map(|point| camera.apply(point + noise())).collect()
        };
        Track { frames: frames.map(frame).collect(), ..Default::default() }
    }

    /// Returns the controls, and the jaw's opening, the lips' parting and their rounding.
    fn expression(&self, script: &Script, time: f64) -> (Vec<f32>, [f32; 3]) {
        let blend = |radius: f64, property: fn(&Viseme) -> f32| {
            script.average(time, radius, |phone| property(&phone.viseme))
        };
        let (jaw, round) = (blend(0.07, |viseme| viseme.jaw), blend(0.1, |viseme| viseme.round));
        let (spread, parting) =
            (blend(0.09, |viseme| viseme.spread), 1.0 - blend(0.045, |viseme| viseme.shut));
        let teeth = blend(0.06, |viseme| viseme.teeth) * parting;
        let blink =
            (1.0 - ((time + 1.3 * (0.37 * time).sin()) % 3.7 - 1.0).abs() / 0.12).max(0.0) as f32;
        let paired = [
            ("mouthStretch", 0.25 * spread),
            ("mouthSmile", 0.25 * spread),
            ("mouthUpperUp", 0.3 * teeth),
            ("mouthLowerDown", 0.4 * teeth),
            ("eyeBlink", blink),
        ];
        let sides = |&(name, value): &(&str, f32)| {
            ["Left", "Right"].map(|side| (format!("{name}{side}"), value))
        };
        let paired = Vec::from_iter(paired.iter().flat_map(sides));
        let mut values = Vec::from_iter(paired.iter().map(|(name, value)| (name.as_str(), *value)));
        values.extend([
            ("jawOpen", 0.5 * jaw),
            ("mouthClose", 0.5 * jaw * (1.0 - parting)),
            ("mouthPucker", 0.55 * round),
            ("mouthFunnel", 0.35 * round * parting),
            ("browInnerUp", 0.25 * (0.8 * time).sin().max(0.0).powi(4) as f32),
        ]);
        (self.rig.arkit_values(&values), [jaw, parting, round])
    }

    fn pose(&self, script: &Script, time: f64) -> Vec<Vec3> {
        let (controls, [jaw, parting, round]) = self.expression(script, time);
        let posed = self.rig.pose(&controls).into_iter().enumerate();
        let [lopsided, hollow] = &self.extra_shapes;
        posed.map(|(i, point)| point + lopsided[i] * jaw * parting + hollow[i] * round).collect()
    }
}

fn camera(script: &Script, time: f64) -> Similarity {
    let sway = |rate: f64| (rate * time + script.seed as f64).sin() as f32;
    let turn = Quat::from_euler(EulerRot::YXZ, 0.2 * sway(0.7), 0.1 * sway(1.3), 0.06 * sway(0.9));
    let position = Vec3::new(640.0 + 40.0 * sway(0.4), 330.0 + 15.0 * sway(1.1), 0.0);
    let scale = PIXELS_PER_METRE * (1.0 + 0.04 * sway(0.5));
    let rotation = Quat::from_rotation_x(std::f32::consts::PI) * turn;
    Similarity::from_pivot(Vec3::ZERO, rotation, scale, position)
}

/// Returns the skin's triangles between the hairline and the chin that are visible from the front.
fn front_of_face(rig: &Rig, skin: &[Triangle]) -> Vec<Triangle> {
    let open = rig.pose(&rig.arkit_values(&[("jawOpen", 0.2)]));
    let surface = Surface::new(&open, &rig.parts().triangles).expect("the head has area");
    let is_visible = |triangle: &Triangle| {
        let centre = triangle.iter().map(|&corner| open[corner as usize]).sum::<Vec3>() / 3.0;
        let on_nose = centre.z > 0.085 && centre.y > -0.052;
        let in_mouth =
            centre.x.abs() < 0.03 && (-0.09..-0.05).contains(&centre.y) && centre.z < 0.07;
        let in_view = surface.cast(centre + Vec3::Z * 2e-4, Vec3::Z).is_none();
        centre.z > 0.035 && centre.y < 0.06 && !in_mouth && (on_nose || in_view)
    };
    skin.iter().copied().filter(is_visible).collect()
}
