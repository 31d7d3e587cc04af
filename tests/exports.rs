//! Tests the exports, and checks that third-party tools read them correctly.

use std::process::Command;
use std::sync::LazyLock;

use alive_footage::LiveLinkTake;
use alive_retarget::{Correspondence, Region};
use alive_rig::{Retargeter, arkit};
use serde_json::{Value, json};

use crate::hand_off::{build_with_dna, build_with_rig, released_face};
use crate::sandbox::{Json, Sandbox};

/// One grey pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0:~\x9bU\0\0\0\nIDATx\x9cch\0\0\0\x82\0\x81w\xcdr\xb6\0\0\0\0IEND\xaeB`\x82";

pub fn write_textured_avatar(sandbox: &Sandbox) {
    crate::avatar_files::write_avatar(sandbox);
    sandbox.write("my skin.png", PNG);
    let mut file = sandbox.json("avatar.gltf");
    let surface = json!({"baseColorTexture": {"index": 0}});
    file["materials"] = json!([
        {"name": "skin", "pbrMetallicRoughness": surface, "occlusionTexture": {"index": 0, "texCoord": 1}},
        {"name": "other", "extensions": {"KHR_materials_unlit": {}}},
    ]);
    file["extensionsUsed"] = json!(["KHR_materials_unlit", "KHR_lights_punctual"]);
    (file["textures"], file["images"]) =
        (json!([{"source": 0}]), json!([{"uri": "my%20skin.png"}]));
    for (mesh, primitive, material) in [(0, 0, 1), (1, 0, 0), (1, 1, 0), (2, 0, 1)] {
        let primitive = &mut file["meshes"][mesh]["primitives"][primitive];
        primitive["material"] = material.into();
        primitive["attributes"]["TEXCOORD_1"] = primitive["attributes"]["TEXCOORD_0"].clone();
    }
    sandbox.write("avatar.gltf", file.to_string());
}

/// A creator on a textured glTF rig. The source texture is deleted after promotion.
pub fn avatar() -> Sandbox {
    let sandbox =
        build_with_rig("avatar.gltf", "[mapping]\njawOpen = 'Gape'", write_textured_avatar);
    std::fs::remove_file(sandbox.path("my skin.png")).unwrap();
    sandbox.with_short_audio()
}

pub fn metahuman() -> Sandbox {
    static ORIGINAL: LazyLock<std::path::PathBuf> =
        LazyLock::new(|| build_with_dna().with_short_audio().persist("metahuman"));
    Sandbox::copy_of(&ORIGINAL)
}

pub fn glb_json(glb: &[u8]) -> Value {
    let length = u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    serde_json::from_slice(&glb[20..20 + length]).unwrap()
}

fn last_json_line(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    let line = text.lines().rfind(|line| line.starts_with('{')).filter(|_| output.status.success());
    serde_json::from_str(line.unwrap_or_else(|| panic!("{text}"))).unwrap()
}

#[test]
fn a_glb_keeps_the_rigs_materials_and_never_replaces_a_users_file() {
    let sandbox = avatar();
    sandbox.write("a.wav", "mine");
    let report = sandbox.run_json(0, "perform me footage/short.wav -o a.glb");
    assert_eq!(report["beside"], json!(["a.sound.wav", "a.blender.py"]));
    assert_eq!(sandbox.run_json(0, "perform me footage/short.wav -o a.glb"), report);
    assert_eq!(sandbox.bytes("a.wav"), b"mine");
    let (bytes, source) = (sandbox.bytes("a.glb"), sandbox.json("avatar.gltf"));
    let file = glb_json(&bytes);
    assert!(file["materials"] == source["materials"]);
    assert!(bytes.windows(PNG.len()).any(|w| w == PNG));
    assert_eq!(file["extensionsUsed"], source["extensionsUsed"]);
    let names = file["meshes"][1]["extras"]["targetNames"].items();
    assert!(
        ["Gape", "skin.eyeBlinkLeft", "extra_00"].iter().all(|name| names.contains(&json!(name)))
    );

    let before = sandbox.bytes("footage/short.wav");
    let report = sandbox.run_json(0, "perform me footage/short.wav -o footage/short.glb");
    assert!(report["beside"][0] == "footage/short.wav");
    assert!(sandbox.bytes("footage/short.wav") == before);
    sandbox.refuses(
        "perform me footage/short.wav -o avatar.gltf --format glb",
        &["avatar.gltf", "would be lost"],
    );
    sandbox.refuses("perform me footage/short.wav -o a.csv --format glb", &["a.csv", ".glb"]);
    sandbox.expect(2, "perform me footage/short.wav -o a.glb --beside driver");
}

/// Prints the validator's errors, and how far three.js puts the vertices from the expected positions.
const NODE_SCRIPT: &str = "
import { readFileSync } from 'node:fs';
import validator from 'gltf-validator';
import { AnimationMixer, Vector3 } from 'three';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
const [glb, points, seconds] = process.argv.slice(1);
const bytes = new Uint8Array(readFileSync(glb));
const { issues } = await validator.validateBytes(bytes);
let worst = 0;
if (points) {
  const { scene, animations } = await new GLTFLoader().parseAsync(bytes.buffer, '');
  const mixer = new AnimationMixer(scene), at = new Vector3();
  mixer.clipAction(animations[0]).play();
  mixer.setTime(Number(seconds));
  scene.updateMatrixWorld();
  const ours = JSON.parse(readFileSync(points)).map(pair => pair.map(p => new Vector3(...p)));
  const key = p => p.toArray().map(Math.fround).join();
  const byRest = new Map();
  for (const [rest, posed] of ours) byRest.set(key(rest), [...(byRest.get(key(rest)) ?? []), posed]);
  scene.traverse(mesh => {
    for (let n = 0; n < (mesh.geometry?.attributes.position.count ?? 0); n++) {
      const twins = byRest.get(key(at.fromBufferAttribute(mesh.geometry.attributes.position, n)));
      worst = Math.max(worst, Math.min(...twins.map(p => p.distanceTo(mesh.getVertexPosition(n, at)))));
    }
  });
}
console.log(JSON.stringify({ errors: issues.messages.filter(m => m.severity === 0), worst_mm: 1000 * worst }));
";

#[test]
#[ignore = "needs Blender, and Node.js with .ci/package.json installed in ALIVE_TEST_NODE"]
fn outside_tools_find_no_error_in_a_glb_and_pose_it_as_we_do() {
    let blender_script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/check_in_blender.py");
    for (rig, sandbox) in [
        ("built-in", Sandbox::promoted().with_short_audio()),
        ("glTF", avatar()),
        ("DNA", metahuman()),
    ] {
        let perform = |flags: &str| {
            sandbox.run_json(0, &format!("perform me footage/short.wav --fps 30000/1001 {flags}"))
        };
        perform("-o a.npz --life");
        let mut npz = sandbox.npz("a.npz");
        let (rest, posed) = (npz.points("neutral").unwrap(), npz.point_sets("verts").unwrap());
        let pairs =
            rest.iter().zip(&posed[60]).map(|(rest, posed)| [rest.to_array(), posed.to_array()]);
        sandbox.write("points.json", json!(Vec::from_iter(pairs)).to_string());
        for format in ["glb", "glb-morphs"] {
            let report = perform(&format!("-o a.glb --format {format}"));
            let mut node = Command::new("node");
            node.current_dir(std::env::var_os("ALIVE_TEST_NODE").unwrap());
            node.args(["--input-type=module", "-e", NODE_SCRIPT]).arg(sandbox.path("a.glb"));
            // Without a browser, three.js cannot load a texture.
            if format == "glb-morphs" && rig != "glTF" {
                node.arg(sandbox.path("points.json")).arg("2.002");
            }
            let mut blender = Command::new("blender");
            // Debian's Blender takes the first python3 on PATH as its interpreter.
            blender.env("PATH", "/usr/bin:/bin").current_dir(sandbox.path(""));
            blender.args(["-b", "--factory-startup", "--python-exit-code", "1"]);
            blender.args(["--python", blender_script, "--", "a.glb", "a.npz"]);
            let [in_node, in_blender] =
                [node, blender].map(|mut command| last_json_line(&mut command));
            println!("{rig}, {format}: {report} {in_node} {in_blender}");

            let metric = |key: &str| in_blender[key].number();
            assert!(in_node["errors"] == json!([]) && in_node["worst_mm"].number() < 0.2);
            assert!(metric("worst_mm") < 0.2 && metric("moved_mm") > 3.0);
            assert!(metric("vertices") >= 0.99 * rest.len() as f64);
            assert!((metric("fps") - 29.97).abs() < 1e-3);
            assert_eq!([metric("frames"), metric("sound_frames")], [120.0; 2]);
            assert_eq!(metric("images"), f64::from(rig == "glTF"));
        }
    }
}

/// The mean error of the lip vertices when `frames` poses the rig without extra shapes, relative
/// to the performance with them.
fn lip_error_mm(sandbox: &Sandbox, frames: &[Vec<f32>]) -> f64 {
    sandbox.expect(0, "perform me footage/short.wav -o full.npz --life --controls-only");
    let full = sandbox.npz("full.npz").matrix("controls").unwrap();
    let path = sandbox.path("checkpoints/me/face/rig/cover.npz");
    let correspondence = Correspondence::load(&path).unwrap();
    let face = released_face(sandbox);
    let full = Vec::from_iter(full.outer_iter().map(|row| face.pose(&row.to_vec())));
    let sampled = correspondence.sample(&face, usize::MAX);
    let regions = correspondence.rig_vertices().iter().zip(&sampled.regions);
    let lips = regions.filter(|(_, region)| **region == Region::Lips);
    let lips = Vec::from_iter(lips.map(|(vertex, _)| *vertex as usize));
    assert_eq!(frames.len(), full.len());
    let distances = frames.iter().zip(&full).map(|(controls, full)| {
        let posed = face.rig().pose(controls);
        lips.iter().map(|&vertex| f64::from(posed[vertex].distance(full[vertex]))).sum::<f64>()
    });
    1000.0 * distances.sum::<f64>() / (frames.len() * lips.len()) as f64
}

#[test]
fn formats_without_extra_shapes_refit_the_controls_and_report_the_remaining_lip_error() {
    for sandbox in [Sandbox::promoted().with_short_audio(), metahuman()] {
        let rig = released_face(&sandbox).rig().clone();
        let report = sandbox.run_json(0, "perform me footage/short.wav -o a.csv");
        let take = LiveLinkTake::read(&sandbox.path("a.csv"), |name| {
            arkit::canonical_name(name).is_some()
        })
        .unwrap();
        let retargeter =
            Retargeter::new(&Vec::from_iter(take.names.iter().map(String::as_str)), &rig);
        let mut exports =
            vec![(report, Vec::from_iter(take.rows.iter().map(|row| retargeter.controls(row))))];
        assert!(exports[0].0["timecode_base"] == 60 && take.rate.per_second() == 30.0);

        let (report, file) =
            (sandbox.run_json(0, "perform me footage/short.wav -o a.json"), sandbox.json("a.json"));
        let curves = file["curves"].as_object().unwrap();
        assert!(curves.len() == 251);
        assert!(file["sound"] == "a.wav");
        assert!(sandbox.path("a.unreal.py").exists());
        let jaw = curves["CTRL_expressions_jawOpen"].items();
        assert!(jaw.iter().any(|value| value.as_f64() > Some(0.1)));
        if rig.controls().len() > 52 {
            let value = |name: &str, frame: usize| match curves.get(&name.replace('.', "_")) {
                Some(curve) => curve[frame].number() as f32,
                None => name.ends_with(".qw").into(),
            };
            let frame =
                |frame| rig.controls().iter().map(|control| value(&control.name, frame)).collect();
            exports.push((report, (0..jaw.len()).map(frame).collect()));
        }
        for (report, frames) in exports {
            let (measured, error) = (lip_error_mm(&sandbox, &frames), &report["lip_error"]);
            let [after_refit, before_refit] = ["mm", "unsolved_mm"].map(|key| error[key].number());
            let (controls, format) = (rig.controls().len(), &report["format"]);
            println!("{controls} controls, {format}: {error}; measured {measured}");
            assert!((measured / after_refit - 1.0).abs() < 0.15, "{measured} {error}");
            assert!(after_refit < before_refit, "{error}");
        }
    }
}

#[test]
fn a_video_has_the_audios_length_and_timing_and_a_gif_needs_no_ffmpeg() {
    let sandbox = Sandbox::promoted().with_short_audio();
    let without_ffmpeg = |line: &str| sandbox.command(line).env("PATH", "").output().unwrap();
    let gif = without_ffmpeg("perform me footage/short.wav -o a.gif --height 64 --beside driver");
    assert!(gif.status.success());
    assert!(sandbox.bytes("a.gif").starts_with(b"GIF89a\x68\0\x40\0"));
    let stderr =
        String::from_utf8(without_ffmpeg("perform me footage/short.wav -o a.mp4").stderr).unwrap();
    assert!(stderr.contains("a.mp4: needs ffmpeg"), "{stderr}");
    sandbox.refuses("perform me footage/short.wav -o a.gif --fps 60", &["a.gif", "--fps"]);
    sandbox.expect(0, "perform me footage/short.wav -o 'é: a.mp4' --height 101 --fps 24000/1001");
    sandbox.expect(0, "perform me 'é: a.mp4' -o b.mp4 --height 100 --beside video,driver");
    sandbox.refuses("perform me b.mp4 -o b.mp4", &["b.mp4", "would be lost"]);
    sandbox.refuses(
        "perform me footage/short.wav -o c.mp4 --beside video",
        &["short.wav", "no video"],
    );
    assert!((alive_media::frame_rate(&sandbox.path("é: a.mp4")).unwrap() - 23.976).abs() < 1e-3);
    let path = sandbox.path("b.mp4");
    assert_eq!(alive_media::video_frame(&path, 119, 30.0).unwrap().dimensions(), (240, 100));
    let [source, muxed] = [sandbox.path("footage/short.wav"), path].map(|path| {
        let mut samples = Vec::new();
        alive_media::stream_audio(&path, &mut |piece| samples.extend_from_slice(piece)).unwrap();
        samples
    });
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    assert!(dot(&source, &muxed) > 0.9 * (dot(&source, &source) * dot(&muxed, &muxed)).sqrt());
}
