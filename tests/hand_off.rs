//! Tests what a renderer gets: lip sync for the creator's clips, and a release that NumPy can pose.

use std::process::Command;

use alive_files::arrays::NpzWriter;
use alive_rig::{Face, Rig};
use alive_synthetic::Take;
use glam::{Mat4, Vec3};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::avatar_files::write_avatar;
use crate::sandbox::{EARLY, FACE, LATE, PERSON, PROFILE, Sandbox, profile, recording};

pub fn released_face(sandbox: &Sandbox) -> Face {
    let folder = sandbox.path(&format!("{FACE}/rig"));
    Face::load_shapes(Rig::load(&folder).unwrap(), &folder).unwrap()
}

#[test]
fn performed_clips_match_their_tracks_frame_for_frame() {
    const TRACKER_PIXELS_PER_MM: f32 = 2.4;
    let sandbox = Sandbox::promoted();
    sandbox.expect(0, "clean me");
    let clips = [LATE, EARLY].map(|take| sandbox.clips_in(&take, "test"));
    let report = sandbox.run_json(0, "perform me --clips test -o test.npz");
    assert_eq!(report["clips"], clips.concat().len());
    assert!(sandbox.expect(0, "inspect test.npz").stdout.contains("own clips"));
    let mut file = sandbox.npz("test.npz");
    let [takes, frames] = ["recording", "frames"].map(|name| file.list::<u32>(name).unwrap());
    let expected = clips.concat().into_iter().flat_map(|first| first..first + 75);
    assert_eq!(frames, Vec::from_iter(expected));
    assert_eq!(file.texts("recording_names").unwrap(), ["late", "early"]);
    let (controls, heads) =
        (file.matrix("controls").unwrap(), file.flat("head", &[None; 3]).unwrap());

    // Each tracked point of the lips and chin is paired with the nearest vertex of the rig.
    let face = released_face(&sandbox);
    let tracked = |row: usize| {
        let (take, frame) = ([LATE, EARLY][takes[row] as usize], frames[row]);
        PERSON.track(&take.script(), frame..frame + 1).frames.remove(0)
    };
    let predicted = |row: usize, controls_row: usize| {
        let head = Mat4::from_cols_slice(&heads[16 * row..]).transpose();
        let posed = face.pose(&controls.row(controls_row).to_vec());
        Vec::from_iter(posed.into_iter().map(|vertex| head.transform_point3(vertex)))
    };
    let chin = (0..PERSON.rest().len())
        .filter(|&p| PERSON.rest()[p].y < -0.07 && PERSON.rest()[p].z > 0.07);
    let (tracked_0, predicted_0) = (tracked(0), predicted(0, 0));
    let nearest = |at: Vec3| {
        (0..predicted_0.len())
            .min_by(|&a, &b| at.distance(predicted_0[a]).total_cmp(&at.distance(predicted_0[b])))
    };
    let pairs =
        Vec::from_iter(chin.step_by(5).map(|point| (point, nearest(tracked_0[point]).unwrap())));
    let error_mm = |offset: isize| {
        let rows = Vec::from_iter(
            (0..frames.len()).filter(|row| (5..70).contains(&(row % 75))).step_by(3),
        );
        let distances = rows.iter().map(|&row| {
            let (tracked, predicted) =
                (tracked(row), predicted(row, row.wrapping_add_signed(offset)));
            pairs
                .iter()
                .map(|&(point, vertex)| tracked[point].distance(predicted[vertex]))
                .sum::<f32>()
        });
        distances.sum::<f32>() / (rows.len() * pairs.len()) as f32 / TRACKER_PIXELS_PER_MM
    };
    let errors = [-2, 0, 2].map(error_mm);
    assert!(errors[1] < 2.0 && 1.2 * errors[1] < errors[0].min(errors[2]), "{errors:?}");
}

#[test]
fn a_release_performs_its_clips_only_from_the_audio_that_it_was_built_on() {
    let sandbox = Sandbox::promoted();
    sandbox.expect(0, "perform me --clips val -o released.npz");
    let unreleased = Sandbox::copy_of(&sandbox.path(""));
    std::fs::remove_dir_all(unreleased.path("checkpoints")).unwrap();
    unreleased.expect(0, "perform me --clips val -o winner.npz");
    assert!(unreleased.bytes("winner.npz") == sandbox.bytes("released.npz"));

    Take { audio_lag_ms: 0, ..EARLY }.write_audio(&sandbox.path("footage")).unwrap();
    sandbox.refuses("perform me --clips val -o a.npz", &["early.wav", "lag no longer applies"]);
    sandbox.edit(PROFILE, &recording(&EARLY), "");
    sandbox.refuses("perform me --clips val -o a.npz", &["me.toml", "`early`", "--recording"]);
    sandbox.refuses("perform me --clips val --recording x -o a.npz", &["no val clips", "\"x\""]);
    sandbox.expect(0, "perform me@r1 --clips val --recording late -o a.npz");
    sandbox.expect(2, "perform me footage/line.wav --clips val -o a.npz");
}

/// For each file, prints the largest distance in metres between NumPy's vertices and alive's.
/// Then prints whether the rig has UVs.
const SCRIPT: &str = "
import sys, numpy as np
sys.dont_write_bytecode = True
sys.path.insert(0, 'checkpoints/me/face/current')
import alive_face
face = alive_face.load('checkpoints/me')
for name in ['line.npz', 'random.npz']:
    file = np.load(name)
    print(np.linalg.norm(alive_face.pose(file['controls']) - file['verts'], axis=-1).max())
by_name = face.pose(dict(zip(face.control_names, file['controls'][0])))
assert np.allclose(by_name, file['verts'][0], atol=1e-5)
if face.uvs is not None:
    corners = face.neutral[face.faces].reshape(-1, 3)
    uvs = face.uvs[face.uv_faces].reshape(-1, 2)
    assert np.corrcoef(corners[:, 0], uvs[:, 0])[0, 1] > 0.98 and np.corrcoef(corners[:, 1], uvs[:, 1])[0, 1] < -0.98
print(face.uvs is not None)
";

/// Checks that NumPy and alive give the same vertices, both for a performance and for random
/// poses that go beyond speech.
fn assert_numpy_agrees(sandbox: &Sandbox, has_uvs: bool) {
    sandbox.expect(0, "perform me footage/line.wav -o line.npz --fps 4");
    let (face, mut rng) = (released_face(sandbox), ChaCha8Rng::seed_from_u64(1));
    let controls = face.rig().controls();
    let frames = [0.1, 0.3, 0.6]
        .map(|max| Vec::from_iter(controls.iter().map(|_| rng.random_range(-0.05..max))));
    let mut file = NpzWriter::create(&sandbox.path("random.npz")).unwrap();
    file.array("controls", &[3, controls.len()], frames.concat()).unwrap();
    file.point_sets("verts", &frames.each_ref().map(|frame| face.pose(frame))).unwrap();
    file.finish().unwrap();

    let python = std::env::var("ALIVE_TEST_PYTHON").unwrap_or("python3".into());
    let output =
        Command::new(python).args(["-c", SCRIPT]).current_dir(sandbox.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let stdout = String::from_utf8(output.stdout).unwrap();
    let lines = Vec::from_iter(stdout.lines());
    println!("{lines:?}");
    assert!(lines[..2].iter().all(|metres| metres.parse::<f32>().unwrap() < 1e-5), "{stdout}");
    assert_eq!(lines[2] == "True", has_uvs);
}

pub fn build_with_rig(rig: &str, settings: &str, write_rig: impl FnOnce(&Sandbox)) -> Sandbox {
    let sandbox = Sandbox::with_footage();
    write_rig(&sandbox);
    let quick = profile().replace("steps = 200", "steps = 20").replace("rounds = 2", "rounds = 1");
    sandbox.write(PROFILE, format!("rig = '../{rig}'\n{quick}{settings}"));
    sandbox.expect(3, "build me --trust-gates");
    sandbox.expect(0, "promote me --wrong untrained");
    sandbox
}

pub fn build_with_dna() -> Sandbox {
    let dna = alive_synthetic::stand_in_metahuman();
    build_with_rig("face.dna", "", |sandbox| sandbox.write("face.dna", dna))
}

#[test]
#[ignore = "needs Python with NumPy, as python3 or ALIVE_TEST_PYTHON"]
fn numpy_poses_the_built_in_head_and_a_gltf_rig_as_alive_does() {
    assert_numpy_agrees(&Sandbox::promoted(), false);
    let avatar = build_with_rig("avatar.gltf", "[mapping]\njawOpen = 'Gape'", write_avatar);
    assert_numpy_agrees(&avatar, true);
}

#[test]
#[ignore = "needs Python with NumPy, as python3 or ALIVE_TEST_PYTHON"]
fn numpy_poses_a_dna_rig_as_alive_does() {
    assert_numpy_agrees(&build_with_dna(), true);
}
