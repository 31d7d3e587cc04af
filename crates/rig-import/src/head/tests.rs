use std::collections::HashSet;
use std::sync::LazyLock;

use alive_rig::Rig;
use alive_rig::arkit::NAMES;
use glam::Vec3;

use crate::head::conventions::{METRES_PER_MM, control_index};
use crate::head::mesh::{Detail, Region, Vertex};
use crate::head::sdf::{EYE_CENTRE, EYEBALL_RADIUS, LID_RADIUS};
use crate::head::{Proportions, build_mesh, head};

const OTHER_PROPORTIONS: Proportions = Proportions {
    face_width: 1.08,
    face_length: 0.92,
    jaw_width: 1.1,
    nose_size: 1.25,
    mouth_width: 0.92,
    lip_fullness: 1.3,
    chin_forward: 0.75,
    cheek_fullness: 1.2,
    eye_spacing: 0.95,
};

/// A rig, with the neutral head's vertices to identify its regions.
struct TestHead {
    rig: Rig,
    vertices: Vec<Vertex>,
}

static FINE: LazyLock<TestHead> =
    LazyLock::new(|| TestHead::new(&Proportions::default(), Detail::Fine));
static COARSE: LazyLock<TestHead> =
    LazyLock::new(|| TestHead::new(&OTHER_PROPORTIONS, Detail::Coarse));

impl TestHead {
    fn new(proportions: &Proportions, detail: Detail) -> Self {
        Self {
            rig: Rig::new(head(proportions, detail)).unwrap(),
            vertices: build_mesh(detail).vertices,
        }
    }

    /// Returns the posed positions in millimetres.
    fn pose(&self, controls: &[(&str, f32)]) -> Vec<Vec3> {
        let mut values = vec![0.0_f32; NAMES.len()];
        for &(name, value) in controls {
            values[control_index(name) as usize] = value;
        }
        self.rig.pose(&values).into_iter().map(|p| p / METRES_PER_MM).collect()
    }

    /// Returns the middle vertex of the upper lip and of the lower lip, where the two meet.
    fn lip_middles(&self) -> [usize; 2] {
        [1.0_f32, -1.0].map(|y_sign| {
            let height = |i: usize| y_sign * self.vertices[i].position.y;
            (0..self.vertices.len())
                .filter(|&i| self.vertices[i].region == Region::Lip { y_sign })
                .filter(|&i| self.vertices[i].position.x.abs() < 0.1)
                .min_by(|&a, &b| height(a).total_cmp(&height(b)))
                .unwrap()
        })
    }
}

fn both_heads() -> [&'static TestHead; 2] {
    [&*FINE, &*COARSE]
}

fn normal([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a)
}

#[test]
fn meshes_have_their_names_and_sizes() {
    for (test_head, skin_vertices) in
        both_heads().into_iter().zip([9_000..12_000_u32, 4_000..4_500])
    {
        let meshes = &test_head.rig.parts().meshes;
        let names: Vec<&str> = meshes.iter().map(|mesh| mesh.name.as_str()).collect();
        assert_eq!(names, ["skin", "eye_left", "eye_right", "teeth", "tongue", "ears"]);
        assert!(skin_vertices.contains(&meshes[0].vertices), "{} vertices", meshes[0].vertices);
    }
}

#[test]
fn surfaces_are_wound_one_way_and_open_only_at_the_eyes_and_neck() {
    for test_head in both_heads() {
        let rest = test_head.pose(&[]);
        let mut edges = HashSet::new();
        for &[a, b, c] in &test_head.rig.parts().triangles {
            assert!(normal([a, b, c].map(|i| rest[i as usize])).length() > 1e-3);
            for edge in [(a, b), (b, c), (c, a)] {
                assert!(edges.insert(edge), "two triangles run along {edge:?} the same way");
            }
        }
        for &(from, to) in &edges {
            let vertex = test_head.vertices[from as usize];
            let may_be_open =
                matches!(vertex.region, Region::Lid { .. }) || vertex.position.y < -140.0;
            assert!(may_be_open || edges.contains(&(to, from)), "a hole at {vertex:?}");
        }
    }
}

#[test]
fn every_control_moves_something_on_the_side_that_it_names() {
    let rest = FINE.pose(&[]);
    for name in NAMES {
        let posed = FINE.pose(&[(name, 1.0)]);
        let (position, motion) = rest
            .iter()
            .zip(&posed)
            .map(|(&from, &to)| (from, to - from))
            .max_by(|a, b| a.1.length().total_cmp(&b.1.length()))
            .unwrap();
        assert!(motion.length() > 1.5, "{name} moves only {motion}");
        let slides = ["jawLeft", "jawRight", "mouthLeft", "mouthRight"].contains(&name);
        let leftward = if slides { motion.x } else { position.x };
        assert!(!name.ends_with("Left") || leftward > 0.0, "{name}");
        assert!(!name.ends_with("Right") || leftward < 0.0, "{name}");
    }
}

#[test]
fn lips_part_with_the_jaw_and_meet_again_with_mouth_close() {
    for test_head in both_heads() {
        let [upper, lower] = test_head.lip_middles();
        let open = test_head.pose(&[("jawOpen", 1.0)]);
        assert!(open[upper].y - open[lower].y > 20.0);
        for value in [0.0, 0.25, 0.6, 1.0] {
            let shut = test_head.pose(&[("jawOpen", value), ("mouthClose", value)]);
            let gap = shut[upper] - shut[lower];
            assert!(gap.y > 0.0 && gap.length() < 0.6, "a gap of {gap} at {value}");
        }
    }
}

#[test]
fn controls_of_one_lip_leave_the_other_alone() {
    let rest = FINE.pose(&[]);
    let [upper, lower] = FINE.lip_middles();
    for name in NAMES {
        let (moved, other) = match (name.contains("Upper"), name.contains("Lower")) {
            (true, _) => (upper, lower),
            (_, true) => (lower, upper),
            _ => continue,
        };
        let posed = FINE.pose(&[(name, 1.0)]);
        assert!(posed[moved].distance(rest[moved]) > 1.5, "{name}");
        assert!(posed[other].distance(rest[other]) < 0.01, "{name}");
    }
}

#[test]
fn a_blink_shuts_the_lids_without_cutting_the_eyeball() {
    // These are the visible loops of the left lids, without the one tucked into the eyeball.
    let lid: Vec<usize> = (0..FINE.vertices.len())
        .filter(|&i| matches!(FINE.vertices[i].region, Region::Lid { .. }))
        .filter(|&i| FINE.vertices[i].position.x > 0.0)
        .filter(|&i| FINE.vertices[i].position.distance(EYE_CENTRE) > EYEBALL_RADIUS)
        .collect();
    for value in [0.5, 1.0] {
        let posed = FINE.pose(&[("eyeBlinkLeft", value)]);
        assert!(lid.iter().all(|&i| posed[i].distance(EYE_CENTRE) > EYEBALL_RADIUS + 0.3));
    }

    let shut = FINE.pose(&[("eyeBlinkLeft", 1.0), ("eyeSquintLeft", 0.7), ("eyeLookUpLeft", 1.0)]);
    let margin = |side: f32| -> Vec<Vec3> {
        let on_margin = |i: usize| matches!(FINE.vertices[i].region, Region::Lid { y_sign, closeness, .. } if y_sign == side && closeness == 1.0);
        lid.iter().filter(|&&i| on_margin(i)).map(|&i| shut[i]).collect()
    };
    let (upper, lower) = (margin(1.0), margin(-1.0));
    assert!(!upper.is_empty());
    for (above, below) in upper.iter().zip(lower.iter().rev()) {
        assert!(above.distance(*below) < 0.3, "{above} and {below} do not meet");
        assert!(above.distance(EYE_CENTRE) < LID_RADIUS + 0.1);
    }
}

#[test]
fn no_control_tears_or_folds_the_outer_skin() {
    let rest = FINE.pose(&[]);
    let is_outer =
        |i: u32| matches!(FINE.vertices[i as usize].region, Region::Face | Region::Lip { .. });
    for name in NAMES {
        let posed = FINE.pose(&[(name, 1.0)]);
        for &triangle in &FINE.rig.parts().triangles {
            if !triangle.into_iter().all(is_outer) {
                continue;
            }
            let before = triangle.map(|i| rest[i as usize]);
            let after = triangle.map(|i| posed[i as usize]);
            assert!(normal(before).dot(normal(after)) > 0.0, "{name} folds {before:?}");
            for (from, to) in [(0_usize, 1_usize), (1, 2), (2, 0)] {
                let stretch = after[from].distance(after[to]) / before[from].distance(before[to]);
                assert!(stretch < 3.0, "{name} stretches {before:?} {stretch} times");
            }
        }
    }
}
