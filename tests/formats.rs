//! Files that any released version of alive wrote must still load in full.
//!
//! `formats/` has an archive for each version. It holds three small roots that the version wrote:
//! - `dna`: a reshaped DNA rig, Whisper, sections, an exclusion, two releases and a rollback.
//! - `gltf`: a textured glTF rig that keeps its shape, and the offline driver.
//! - `video`: clips that were tracked from a video.

use std::path::{Path, PathBuf};
use std::process::Command;

use alive_rig::Rig;
use alive_rig_import::dna::Dna;
use alive_rig_import::dna::layers::{self, Layers, LodMap};
use alive_rig_import::head::{Detail, head};
use alive_synthetic::Take;
use glam::Vec3;

use crate::sandbox::{EARLY, LATE, LINE, OFFLINE_DRIVER, PROFILE, Sandbox, copy, profile};

const VERSIONS: [&str; 1] = ["b1c3a1e"];
const STORED_FILES: [&str; 4] = [
    PROFILE,
    "creators/me/build.json",
    "creators/me/build/motion/joins_acked.json",
    "creators/me/split.json",
];
const SPEECH: Take = Take { name: "speech", clip_frames: 40, ..LINE };
const PERFORM: &str = "perform me footage/speech.wav --life --fps 3 -o";

fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests")
}

/// A sandbox with the footage and speech model, which the archives leave out.
fn inputs() -> Sandbox {
    let sandbox = Sandbox::with_footage();
    SPEECH.write_audio(&sandbox.path("footage")).unwrap();
    copy(&tests_folder().join("models/whisper"), &sandbox.path("whisper"));
    sandbox
}

fn unpack(root: &str) -> [Sandbox; VERSIONS.len()] {
    VERSIONS.map(|version| {
        let (sandbox, mut tar) = (inputs(), Command::new("tar"));
        tar.arg("-xJf").arg(tests_folder().join(format!("formats/{version}.tar.xz")));
        tar.args(["--strip-components=1", root]).current_dir(sandbox.path(""));
        assert!(tar.status().unwrap().success());
        sandbox
    })
}

#[test]
fn a_stored_release_performs_as_it_did_and_knows_its_clips() {
    for sandbox in ["dna", "gltf"].into_iter().flat_map(unpack) {
        sandbox.expect(0, &format!("{PERFORM} now.npz"));
        // Legs and feet stay put, whatever the release.
        let shares = sandbox.npz("now.npz").list::<f32>("body_share").unwrap();
        let [now, before] = ["now.npz", "performed.npz"].map(|name| {
            let frames = sandbox.npz(name).point_sets("verts").unwrap();
            // The first and last frames are at rest, whatever the release.
            frames[1..frames.len() - 1].concat()
        });
        assert_eq!(now.len(), before.len());
        // CPUs differ in how they round sums.
        let pairs =
            now.iter().zip(before).zip(shares.iter().cycle()).filter(|(_, share)| **share == 1.0);
        let worst = pairs.map(|((now, before), _)| now.distance(before)).fold(0.0, f32::max);
        assert!(shares.iter().filter(|&&share| share < 1.0).count() <= 2);
        assert!(worst < 1e-5, "{worst}");
        let report = sandbox.run_json(0, "perform me --clips val -o val.npz");
        assert!(report["clips"].as_u64() > Some(2));
    }
    for sandbox in unpack("gltf") {
        sandbox.expect(0, "perform me footage/speech.wav -o a.glb");
        let glb = crate::exports::glb_json(&sandbox.bytes("a.glb"));
        assert!(glb["materials"] == sandbox.json("avatar.gltf")["materials"]);
    }
}

#[test]
fn a_stored_release_streams_with_the_look_ahead_that_it_needs() {
    for sandbox in ["dna", "gltf"].into_iter().flat_map(unpack) {
        let output =
            crate::stream::pipe(&sandbox, "stream me", &sandbox.bytes("footage/speech.wav"));
        assert!(output.stderr.contains("680 ms"), "{}", output.stderr);
        let r = crate::stream::agreement_with_file(
            &sandbox,
            "stream me",
            "perform me",
            "footage/line.wav",
        );
        assert!(r > 0.9, "{r}");
    }
}

#[test]
fn stored_sign_offs_split_and_rollback_outlast_a_build() {
    for (root, reviews) in [("dna", 4), ("gltf", 3)] {
        for sandbox in unpack(root) {
            // Another seed would split the clips differently if the stored split were not read.
            sandbox.edit(PROFILE, "[ceiling]", "[split]\nseed = 5\n[ceiling]");
            let before = STORED_FILES.map(|name| sandbox.bytes(name));
            sandbox.expect(0, "build me --until targets");
            assert_eq!(sandbox.review_states(), vec!["accepted"; reviews]);
            assert_eq!(STORED_FILES.map(|name| sandbox.bytes(name)), before);
            assert_eq!(sandbox.status()["release"], "r1");
        }
    }
}

#[test]
fn a_stored_signed_face_keeps_the_identity_signed_when_footage_is_left_out() {
    for sandbox in unpack("gltf") {
        let start = sandbox.clips_in(&LATE, "train")[0] / 25;
        sandbox.add_setting(&LATE, &format!("exclude = [[{start}, {start}.5]]"));
        sandbox.expect(0, "build me --until identity");
        assert_eq!(sandbox.review_states(), ["accepted", "stale", "accepted"]);
        assert_eq!(sandbox.status()["since_signing"]["clips_gone"], 1);
    }
}

#[test]
fn a_stored_sign_off_takes_its_rig_from_the_release_or_else_asks_for_a_new_review() {
    const FITTED: &str = "creators/me/build/cache/identity/rig.npz";
    for [kept, lost] in unpack("dna").into_iter().zip(unpack("dna")).map(<[_; 2]>::from) {
        let released = kept.bytes("checkpoints/me/face/releases/r1/rig/rig.npz");
        kept.expect(0, "build me --until identity");
        for sandbox in [&kept, &lost] {
            std::fs::remove_dir_all(sandbox.path("checkpoints")).unwrap();
            sandbox.expect(0, "clean me");
            sandbox.expect(0, "build me --until identity");
        }
        assert!(kept.bytes(FITTED) == released && lost.bytes(FITTED) != released);
        assert_eq!([&kept, &lost].map(|s| s.review_states().remove(0)), ["accepted", "stale"]);
    }
}

#[test]
fn stored_clips_are_read_and_not_tracked_again() {
    for sandbox in unpack("video") {
        let before = sandbox.hashes("creators/me/build/clips");
        let mut build = sandbox.command("build me --stage clips");
        assert!(build.env("ALIVE_TRACKER_PYTHON", "missing").output().unwrap().status.success());
        assert_eq!(sandbox.hashes("creators/me/build/clips"), before);
        let stdout = sandbox.expect(0, "inspect creators/me/build/clips/talk").stdout;
        assert!(stdout.contains("478"), "{stdout}");
    }
}

#[test]
fn a_later_version_is_refused_by_name() {
    let sandbox = Sandbox::promoted();
    for name in &STORED_FILES[1..] {
        sandbox.edit(name, "\"format_version\": 1", "\"format_version\": 99");
        sandbox.refuses("build me", &[name, "Update alive"]);
        sandbox.edit(name, "\"format_version\": 99", "\"format_version\": 1");
    }
    let manifest = "checkpoints/me/face/motion/manifest.json";
    sandbox.edit(manifest, "\"format_version\": 3", "\"format_version\": 99");
    sandbox.refuses("perform me footage/line.wav -o a.npz", &["manifest.json", "Update alive"]);
}

/// The coarse built-in head as one DNA mesh, with a blend shape for each control.
pub fn small_dna() -> Vec<u8> {
    let rig = Rig::new(head(&Default::default(), Detail::Coarse)).unwrap();
    let (rest, count) = (rig.rest(), rig.controls().len() as u16);
    let cm = |xyz: &[Vec3]| [0, 1, 2].map(|axis| xyz.iter().map(|v| 100.0 * v[axis]).collect());
    let target = |channel: u16| {
        let values = Vec::from_iter((0..count).map(|other| f32::from(other == channel)));
        let offsets = rig.pose(&values).into_iter().zip(rest).map(|(posed, rest)| posed - rest);
        let (positions, offsets): (_, Vec<_>) =
            (0..).zip(offsets).filter(|(_, offset)| offset.length() > 1e-4).unzip();
        layers::Target { deltas: cm(&offsets), positions, channel }
    };
    let names = Vec::from_iter(rig.controls().iter().map(|control| control.name.clone().into()));
    let single_lod = |count| LodMap { list_of_lod: vec![0], lists: vec![(0..count).collect()] };
    let mut file = Layers::default();
    (file.descriptor.axes, file.descriptor.lods) = ([0, 2, 4], 1);
    (file.definition.raw_names, file.definition.channel_names) = (names.clone(), names);
    (file.definition.lod_meshes, file.definition.lod_channels) = (single_lod(1), single_lod(count));
    file.definition.mesh_names = vec!["head".into()];
    file.behavior.routes_of_lod = vec![count];
    (file.behavior.route_inputs, file.behavior.route_channels) = (0..count).zip(0..count).unzip();
    let mesh = layers::Mesh {
        positions: cm(rest),
        corners: [(); 3].map(|()| (0..rest.len() as u32).collect()),
        faces: rig.parts().triangles.iter().map(|&triangle| triangle.into()).collect(),
        targets: (0..count).map(target).collect(),
        ..Default::default()
    };
    file.meshes = vec![mesh.into()];
    Dna::encode(&file)
}

fn sign_off_and_promote(sandbox: &Sandbox, reviews: &[&str]) {
    sandbox.expect(3, "build me");
    for review in reviews {
        sandbox.expect(0, &format!("signoff me {review} --note fine --by test"));
    }
    sandbox.expect(3, "build me");
    sandbox.expect(0, "promote me --wrong 'it is a test'");
}

/// Writes `formats/new.tar.xz` with this build, or with the one that `ALIVE_TEST_BINARY` names.
#[test]
#[ignore = "needs ffmpeg and MediaPipe; run it once for a release, and rename the archive"]
fn keep_the_current_formats() {
    let [dna, gltf, video] = [(); 3].map(|()| inputs());
    dna.write("face.dna", small_dna());
    dna.write(PROFILE, format!("rig = '../face.dna'\n{}", profile()));
    dna.edit(PROFILE, OFFLINE_DRIVER, "driver = '../whisper'");
    dna.add_setting(&LATE, "sections = ['0:00', '0:21']");
    sign_off_and_promote(&dna, &["identity", "timing"]);
    let start = dna.clips_in(&EARLY, "val")[0] / 25;
    dna.add_setting(&EARLY, &format!("exclude = [[{start}, {start}.5]]"));
    sign_off_and_promote(&dna, &["timing", "exclusion"]);
    dna.expect(0, "rollback me r1 --by test");

    crate::exports::write_textured_avatar(&gltf);
    let top = "rig = '../avatar.gltf'\nreshape = false";
    gltf.write(PROFILE, format!("{top}\n{}[mapping]\njawOpen = 'Gape'", profile()));
    sign_off_and_promote(&gltf, &["identity", "timing"]);

    let source = Sandbox::promoted();
    SPEECH.write_audio(&source.path("")).unwrap();
    source.expect(0, "perform me speech.wav -o talk.mp4 --height 300 --fps 15");
    video.write("talk.mp4", source.bytes("talk.mp4"));
    video.write(
        PROFILE,
        format!("{OFFLINE_DRIVER}\n[[recording]]\nname = 'talk'\nvideo = '../talk.mp4'"),
    );
    video.expect(0, "build me --stage clips");

    for sandbox in [&dna, &gltf] {
        sandbox.expect(0, "face me");
        sandbox.expect(0, &format!("{PERFORM} performed.npz"));
    }
    let roots = Sandbox::empty();
    for (name, sandbox) in [("dna", dna), ("gltf", gltf), ("video", video)] {
        sandbox.expect(0, "clean me");
        copy(&sandbox.path(""), &roots.path(name));
    }
    let mut tar = Command::new("tar");
    tar.arg("-cJf").arg(tests_folder().join("formats/new.tar.xz")).env("XZ_OPT", "-9");
    tar.args(["--exclude=footage", "--exclude=whisper", "dna", "gltf", "video"]);
    assert!(tar.current_dir(roots.path("")).status().unwrap().success());
}
