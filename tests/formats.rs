//! What users stored with any release must open whole. `formats/` keeps a small root of each version.

use std::path::{Path, PathBuf};

use alive_files::arrays::NpzReader;
use alive_fit::TrackedFace;
use alive_retarget::Correspondence;
use alive_rig::{Face, Rig};
use sha2::{Digest, Sha256};

use crate::sandbox::{LATE, OFFLINE_DRIVER, PROFILE, Sandbox, copy};

const STORED: [&str; 4] = [
    PROFILE,
    "creators/me/build.json",
    "creators/me/build/motion/joins_acked.json",
    "creators/me/split.json",
];

fn kept(version: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats").join(version)
}

#[test]
fn a_checkpoint_of_each_version_performs_as_it_did() {
    ["1", "2"].into_iter().for_each(performs_as_it_did);
}

fn performs_as_it_did(version: &str) {
    let sandbox = Sandbox::copy_of(&kept(version));
    sandbox.expect(0, "perform release speech.wav -o now.npz --fps 10");
    let verts = |name: &str| {
        NpzReader::open(&sandbox.path(name)).unwrap().point_sets("verts").unwrap().concat()
    };
    let (now, then) = (verts("now.npz"), verts("performed.npz"));
    assert_eq!(now.len(), then.len());
    // Processors differ in how they round sums.
    assert!(now.iter().zip(then).all(|(now, then)| now.distance(then) < 1e-5), "{version}");
}

#[test]
fn a_version_1_profile_split_and_decisions_open_whole() {
    let sandbox = Sandbox::filmed();
    copy(&kept("1"), &sandbox.path(""));
    let before = STORED.map(|name| sandbox.bytes(name));
    for review in sandbox.status()["reviews"].as_array().unwrap() {
        assert!(review["by"] == "test" && review["note"] == "fine", "{review}");
    }
    assert_eq!(sandbox.review_states()[1..], ["accepted"; 2]);
    sandbox.expect(0, "build me --until inputs");
    assert_eq!(STORED.map(|name| sandbox.bytes(name)), before);

    // Another seed would place the clips anew, if the stored split were not read.
    sandbox.edit(PROFILE, "[ceiling]", "[split]\nseed = 5\n[ceiling]");
    sandbox.edit(PROFILE, "faces =", &format!("{OFFLINE_DRIVER}\nfaces ="));
    sandbox.expect(0, "build me --trust-gates --until targets");
    assert_eq!(sandbox.bytes(STORED[3]), before[3]);
    assert_eq!(sandbox.json(STORED[1])["motion"]["wrong"], "it is a test");
}

#[test]
fn a_stored_signed_face_makes_the_rig_again_and_a_release_tells_its_clips() {
    let sandbox = Sandbox::filmed();
    copy(&kept("2"), &sandbox.path(""));
    assert_eq!(sandbox.answer(0, "perform release --clips val -o val.npz")["clips"], 4);
    TrackedFace::load(&sandbox.path("release/rig/tracked.npz")).unwrap();
    Correspondence::load(&sandbox.path("release/rig/cover.npz")).unwrap();

    sandbox.add_to(
        &LATE,
        &format!("exclude = [[{0}, {0}.5]]", sandbox.clips_in(&LATE, "train")[0] / 25),
    );
    sandbox.expect(0, "build me --until identity");
    assert_eq!(sandbox.review_states(), ["accepted", "stale", "accepted"]);
    assert_eq!(sandbox.status()["since_signing"]["clips_gone"], 1);
}

#[test]
fn a_later_version_is_refused_by_name() {
    let sandbox = Sandbox::promoted();
    for name in &STORED[1..] {
        sandbox.edit(name, "\"format_version\": 1", "\"format_version\": 99");
        sandbox.refuses("build me", &[name, "Update alive"]);
        sandbox.edit(name, "\"format_version\": 99", "\"format_version\": 1");
    }
    sandbox.edit(
        "checkpoints/me/face/motion/manifest.json",
        "\"format_version\": 2",
        "\"format_version\": 99",
    );
    sandbox.refuses("perform me footage/line.wav -o a.npz", &["manifest.json", "Update alive"]);
}

/// Writes `formats/new` from today's build, with the rig cut down to a few points of the lower face.
#[test]
#[ignore = "run it once when a format gets a new version, and rename the folder it writes"]
fn keep_the_current_formats() {
    let (sandbox, small) = (Sandbox::promoted(), Sandbox::empty());
    sandbox.expect(0, "clean me");
    ["profiles", "creators"].iter().for_each(|name| copy(&sandbox.path(name), &small.path(name)));
    copy(&sandbox.path("checkpoints/me/face/releases/r1"), &small.path("release"));
    let folder = small.path("release/rig");
    let face = Face::load_shapes(Rig::load(&folder).unwrap(), &folder).unwrap();
    let low = (0..).zip(face.rig().rest()).filter(|(_, at)| at.y < -0.05 && at.z > 0.07);
    let face = face.subset(&Vec::from_iter(low.map(|(point, _)| point).step_by(150)));
    face.rig().save(&folder).unwrap();
    face.save_shapes(&folder).unwrap();
    let mut manifest = small.json("release/motion/manifest.json");
    manifest["files"].as_object_mut().unwrap().remove("alive_face.py");
    for name in ["release/alive_face.py", "creators/me/build/.lock", "creators/me/build/.gitignore"]
    {
        std::fs::remove_file(small.path(name)).unwrap();
    }
    for (name, hash) in manifest["files"].as_object_mut().unwrap() {
        *hash = format!("{:x}", Sha256::digest(small.bytes(&format!("release/{name}")))).into();
    }
    small.write("release/motion/manifest.json", &format!("{manifest:#}\n"));

    let speech = alive_synthetic::Take { name: "speech", clip_frames: 40, ..crate::sandbox::LINE };
    speech.write_audio(&small.path("")).unwrap();
    small.expect(0, "perform release speech.wav -o performed.npz --fps 10");
    copy(&small.path(""), &kept("new"));
}
