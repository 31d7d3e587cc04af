//! Fits the built-in head to a synthetic person with another mesh, shape, unit and axes.

use std::sync::LazyLock;

use alive_fit::{
    Footage, Identity, IdentitySettings, Prediction, ShapeSettings, Shaping, TrackedFace,
    displacements, face_score, fit_shapes, reshape, score,
};
use alive_footage::Track;
use alive_math::MM;
use alive_retarget::{CeilingSettings, Motion, RigAnatomy, Solver};
use alive_rig::{Face, Rig};
use alive_synthetic::{Person, Script, Tracker};
use glam::Vec3;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const IDENTITY: IdentitySettings = IdentitySettings { tolerance_mm: 0.12, roughness_budget: 1.1 };
const CEILING: CeilingSettings =
    CeilingSettings { vertices: 600, steps: 3, pull_to_rest_mm: 0.1, pull_to_previous_mm: 0.05 };

static STOCK: LazyLock<Rig> =
    LazyLock::new(|| Rig::new(alive_rig_import::head::built_in_head()).unwrap());
static ANATOMY: LazyLock<RigAnatomy> = LazyLock::new(|| RigAnatomy::new(&STOCK).unwrap());
static FITS: LazyLock<[Fit; 2]> = LazyLock::new(|| {
    [Tracker::Dense, Tracker::Mask].map(|tracker| {
        let person = Person::new(tracker);
        Fit::new(person.track(&Script::new(1, 16.0), 0..400), person.faces())
    })
});

struct Fit {
    identity: Identity,
    displacements: Motion,
}

impl Fit {
    fn new(track: Track, faces: &[[u32; 3]]) -> Self {
        let footage =
            Footage { rates: vec![25.0], read: &|_| Ok(track.clone()), faces: Some(faces) };
        let tracked = TrackedFace::from_footage(&footage).unwrap();
        let identity =
            reshape(&STOCK, &ANATOMY, &tracked, Shaping::Reshape, &IDENTITY, &|_, _| ()).unwrap();
        let displacements = displacements(&identity.correspondence, &identity.tracked, &track);
        Self { identity, displacements }
    }

    /// Fits extra shapes on the first 300 frames.
    fn with_shapes(&self) -> Face {
        let runs = Vec::from_iter(self.displacements[..300].chunks(50).map(Vec::from));
        let settings = ShapeSettings {
            count: 16,
            rounds: 3,
            frames: 0,
            min_control_std: 0.02,
            pull_to_rest_mm: 0.05,
            pull_to_previous_mm: 0.03,
        };
        let Identity { rig, correspondence, .. } = &self.identity;
        fit_shapes(rig, &ANATOMY, correspondence, &runs, &settings, &CEILING, &|_, _| ())
            .unwrap()
            .face
    }
}

#[test]
fn reshaping_closes_the_gap_smoothly_and_the_lips_still_part_and_meet() {
    for Fit { identity: Identity { report, .. }, .. } in &*FITS {
        assert!(report.gap_closed_percent > 85.0, "{report:?}");
        assert!(report.roughness_ratio <= 1.1 && report.flipped_triangles == 0, "{report:?}");
        assert!(report.lip_gap_at_rest_mm.abs() < 1.0, "{report:?}");
        assert!(report.lip_gap_open_mm > 10.0, "{report:?}");
        assert_eq!(report.warnings, [""; 0]);
    }
}

#[test]
fn a_tracked_head_with_the_stock_shape_is_flagged() {
    let weights = |frame: usize| [("jawOpen", 0.4 * (frame as f32 / 5.0).sin().max(0.0))];
    let frames = (0..60).map(|frame| STOCK.pose(&STOCK.arkit_values(&weights(frame)))).collect();
    let report =
        Fit::new(Track { frames, ..Default::default() }, &STOCK.parts().triangles).identity.report;
    assert!(report.warnings[0].contains("still the stock face"), "{report:?}");
}

/// Shut lips almost touch, so a plain nearest-point search would match some to the wrong lip.
#[test]
fn each_lip_follows_the_matching_tracked_lip() {
    for Fit { identity: Identity { rig, correspondence, .. }, displacements } in &*FITS {
        let opening = |frame: &&Vec<Vec3>| correspondence.tracked_mouth(frame).opening();
        let widest = displacements.iter().max_by(|a, b| opening(a).total_cmp(&opening(b))).unwrap();
        let target = correspondence.sample(&Face::plain(rig.clone()), usize::MAX).target(widest);
        let open = rig.pose(&rig.arkit_values(&[("jawOpen", 0.5)]));
        let (centre, mut counts) = (correspondence.rig_mouth().centre(rig.rest()), [0, 0]);
        for (&point, target) in correspondence.rig_vertices().iter().zip(target) {
            let rest = rig.rest()[point as usize];
            if (rest.x - centre.x).abs() < 12.0 * MM && (rest.y - centre.y).abs() < 2.0 * MM {
                let is_lower = rest.y - open[point as usize].y > 6.0 * MM;
                assert_eq!(rest.y - target.y > 4.0 * MM, is_lower, "{rest} goes to {target}");
                counts[usize::from(is_lower)] += 1;
            }
        }
        assert!(counts.iter().all(|&count| count > 10), "{counts:?}");
    }
}

#[test]
fn extra_shapes_raise_the_ceiling_on_other_frames_and_tear_nothing_at_extreme_controls() {
    for fit in &*FITS {
        let (face, held_out) = (fit.with_shapes(), &fit.displacements[300..]);
        let ceiling = |face: &Face| {
            let sampled = fit.identity.correspondence.sample(face, CEILING.vertices);
            let solver = Solver::new(&sampled.face, sampled.scored_count(), &CEILING);
            let targets = [Vec::from_iter(held_out.iter().map(|frame| sampled.target(frame)))];
            let controls = vec![solver.solve_clip(&targets[0])];
            let full =
                score(&sampled, Prediction::Posed(&controls), 1, |_| Ok::<_, ()>(held_out.into()));
            let quick = face_score(&sampled, &controls, &targets);
            assert!((full.unwrap().face - quick).abs() < 0.01);
            quick
        };
        let (plain, shaped) = (ceiling(&Face::plain(face.rig().clone())), ceiling(&face));
        assert!(plain > 50.0 && shaped > plain + 5.0, "{plain} {shaped}");

        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for fraction in [0.0, 0.2, 0.5, 0.8, 1.0] {
            let controls = Vec::from_iter((0..52).map(|_| f32::from(rng.random_bool(fraction))));
            let (full, bare) = (face.pose(&controls), face.rig().pose(&controls));
            let (added, rest) = (|p: usize| full[p] - bare[p], face.rig().rest());
            for [a, b, _] in face.rig().parts().triangles.iter().map(|t| t.map(|p| p as usize)) {
                let (growth, length) = (added(a).distance(added(b)), rest[a].distance(rest[b]));
                let at = rest[a];
                assert!(growth < length + 1.5 * MM, "{growth} over {length} at {at} ({fraction})");
            }
        }
    }
}

#[test]
fn a_rig_that_faces_another_way_is_refused() {
    for degrees in [180f32, 90.0] {
        let (mut parts, turn) =
            (STOCK.parts().clone(), glam::Quat::from_rotation_y(degrees.to_radians()));
        let offsets = parts.shapes.iter_mut().flat_map(|shape| &mut shape.offsets);
        parts.positions.iter_mut().chain(offsets).for_each(|vector| *vector = turn * *vector);
        (parts.joints[0].translation, parts.joints[0].rotation) =
            (turn * parts.joints[0].translation, turn);
        let error = RigAnatomy::new(&Rig::new(parts).unwrap()).err().unwrap().to_string();
        assert!(error.contains("does not look along +z"), "{error}");
    }
}
