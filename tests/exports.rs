//! A performance in the users' own tools.

use std::process::Command;
use std::sync::LazyLock;

use alive_files::arrays::NpzReader;
use alive_footage::LiveLinkTake;
use alive_rig::{Retargeter, arkit};
use alive_synthetic::Take;
use serde_json::{Value, json};

use crate::hand_off::{promoted_on, released_face};
use crate::studio::{LINE, Studio};

const SHORT: Take = Take { name: "short", clip_frames: 100, ..LINE };
/// One grey pixel.
const PICTURE: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0:~\x9bU\0\0\0\nIDATx\x9cch\0\0\0\x82\0\x81w\xcdr\xb6\0\0\0\0IEND\xaeB`\x82";

fn speaking(studio: Studio) -> Studio {
    SHORT.write_audio(&studio.path("footage")).unwrap();
    studio
}

/// Its textures are deleted once it is promoted.
fn avatar() -> Studio {
    let studio = promoted_on("avatar.gltf", "[mapping]\njawOpen = 'Gape'", |studio| {
        crate::rigs::write_avatar(studio);
        std::fs::write(studio.path("my skin.png"), PICTURE).unwrap();
        let mut file = studio.json("avatar.gltf");
        let surface = json!({"baseColorTexture": {"index": 0}});
        file["materials"] = json!([
            {"name": "skin", "pbrMetallicRoughness": surface, "occlusionTexture": {"index": 0, "texCoord": 1}},
            {"name": "rest", "extensions": {"KHR_materials_unlit": {}}},
        ]);
        file["extensionsUsed"] = json!(["KHR_materials_unlit", "KHR_lights_punctual"]);
        (file["textures"], file["images"]) =
            (json!([{"source": 0}]), json!([{"uri": "my%20skin.png"}]));
        for (mesh, primitive, material) in [(0, 0, 1), (1, 0, 0), (1, 1, 0), (2, 0, 1)] {
            let own = &mut file["meshes"][mesh]["primitives"][primitive];
            own["material"] = material.into();
            own["attributes"]["TEXCOORD_1"] = own["attributes"]["TEXCOORD_0"].clone();
        }
        studio.write("avatar.gltf", &file.to_string());
    });
    std::fs::remove_file(studio.path("my skin.png")).unwrap();
    speaking(studio)
}

pub fn metahuman() -> Studio {
    static ORIGINAL: LazyLock<std::path::PathBuf> = LazyLock::new(|| {
        let write = |studio: &Studio| {
            std::fs::write(studio.path("face.dna"), alive_synthetic::stand_in_metahuman()).unwrap();
        };
        speaking(promoted_on("face.dna", "", write)).keep("metahuman")
    });
    Studio::copy_of(&ORIGINAL)
}

pub fn document(glb: &[u8]) -> Value {
    let length = u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    serde_json::from_slice(&glb[20..20 + length]).unwrap()
}

/// The last line of JSON that a program prints.
fn answer_of(command: &mut Command) -> Value {
    let ran = command.output().unwrap();
    let said = String::from_utf8_lossy(&ran.stdout) + String::from_utf8_lossy(&ran.stderr);
    let line = said.lines().rfind(|line| line.starts_with('{')).filter(|_| ran.status.success());
    serde_json::from_str(line.unwrap_or_else(|| panic!("{said}"))).unwrap()
}

#[test]
fn a_glb_keeps_the_rigs_materials_and_never_replaces_a_users_file() {
    let studio = avatar();
    studio.write("a.wav", "mine");
    let said = studio.answer(0, "perform me footage/short.wav -o a.glb");
    assert_eq!(said["beside"], json!(["a.sound.wav", "a.blender.py"]));
    assert_eq!(studio.answer(0, "perform me footage/short.wav -o a.glb"), said);
    assert_eq!(studio.bytes("a.wav"), b"mine");
    let (bytes, source) = (studio.bytes("a.glb"), studio.json("avatar.gltf"));
    let file = document(&bytes);
    assert!(
        file["materials"] == source["materials"]
            && bytes.windows(PICTURE.len()).any(|w| w == PICTURE)
    );
    assert_eq!(file["extensionsUsed"], json!(["KHR_materials_unlit"]));
    let names = file["meshes"][1]["extras"]["targetNames"].as_array().unwrap();
    assert!(
        ["Gape", "skin.eyeBlinkLeft", "extra_15"].iter().all(|name| names.contains(&json!(name)))
    );

    let before = studio.bytes("footage/short.wav");
    let said = studio.answer(0, "perform me footage/short.wav -o footage/short.glb");
    assert!(
        said["beside"][0] == "footage/short.wav" && studio.bytes("footage/short.wav") == before
    );
    studio.refuses(
        "perform me footage/short.wav -o avatar.gltf --format glb",
        &["avatar.gltf", "would be lost"],
    );
    studio.refuses("perform me footage/short.wav -o a.csv --format glb", &["a.csv", ".glb"]);
    studio.expect(2, "perform me footage/short.wav -o a.glb --beside driver");
}

/// Prints the validator's errors, and how far three.js puts the vertices from some resting and posed points.
const IN_NODE: &str = "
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
    let check = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/check_in_blender.py");
    for (rig, studio) in
        [("built-in", speaking(Studio::promoted())), ("glTF", avatar()), ("DNA", metahuman())]
    {
        let perform = |more: &str| {
            studio.answer(0, &format!("perform me footage/short.wav --fps 30000/1001 {more}"))
        };
        perform("-o a.npz --life");
        let mut ours = NpzReader::open(&studio.path("a.npz")).unwrap();
        let (rest, posed) = (ours.points("neutral").unwrap(), ours.point_sets("verts").unwrap());
        let pairs =
            rest.iter().zip(&posed[60]).map(|(rest, posed)| [rest.to_array(), posed.to_array()]);
        studio.write("points.json", &json!(Vec::from_iter(pairs)).to_string());
        for format in ["glb", "glb-morphs"] {
            let said = perform(&format!("-o a.glb --format {format}"));
            let mut node = Command::new("node");
            node.current_dir(std::env::var_os("ALIVE_TEST_NODE").unwrap());
            node.args(["--input-type=module", "-e", IN_NODE]).arg(studio.path("a.glb"));
            // Without a browser, three.js cannot load a texture.
            if format == "glb-morphs" && rig != "glTF" {
                node.arg(studio.path("points.json")).arg("2.002");
            }
            let mut blender = Command::new("blender");
            // Debian's Blender takes the first python3 on PATH for its own.
            blender.env("PATH", "/usr/bin:/bin").current_dir(studio.path(""));
            blender.args([
                "-b",
                "--factory-startup",
                "--python-exit-code",
                "1",
                "--python",
                check,
                "--",
                "a.glb",
                "a.npz",
            ]);
            let [in_node, in_blender] = [node, blender].map(|mut command| answer_of(&mut command));
            println!("{rig}, {format}: {said} {in_node} {in_blender}");

            let figure = |key: &str| in_blender[key].as_f64().unwrap();
            assert!(in_node["errors"] == json!([]) && in_node["worst_mm"].as_f64().unwrap() < 0.2);
            assert!(figure("worst_mm") < 0.2 && figure("moved_mm") > 3.0);
            assert!(
                figure("vertices") >= 0.99 * rest.len() as f64
                    && (figure("fps") - 29.97).abs() < 1e-3
            );
            assert_eq!([figure("frames"), figure("sound_frames")], [120.0; 2]);
            assert_eq!(figure("images"), f64::from(rig == "glTF"));
        }
    }
}

/// The mean distance in mm from the full face, over the lips, of the rig alone under some controls.
fn lip_error_mm(studio: &Studio, frames: &[Vec<f32>]) -> f64 {
    studio.expect(0, "perform me footage/short.wav -o full.npz --life --controls-only");
    let full = NpzReader::open(&studio.path("full.npz")).unwrap().matrix("controls").unwrap();
    let cover =
        alive_retarget::Correspondence::load(&studio.path("checkpoints/me/face/rig/cover.npz"))
            .unwrap();
    let face = released_face(studio);
    let full = Vec::from_iter(full.outer_iter().map(|row| face.pose(&row.to_vec())));
    let probe = cover.sample(&face, usize::MAX);
    let lips = cover.rig_points().iter().zip(&probe.regions);
    let lips = Vec::from_iter(
        lips.filter(|own| *own.1 == alive_retarget::Region::Lips).map(|own| *own.0 as usize),
    );
    assert_eq!(frames.len(), full.len());
    let each = frames.iter().zip(&full).map(|(controls, full)| {
        let posed = face.rig().pose(controls);
        lips.iter().map(|&point| f64::from(posed[point].distance(full[point]))).sum::<f64>()
    });
    1000.0 * each.sum::<f64>() / (frames.len() * lips.len()) as f64
}

#[test]
fn curves_without_the_extra_shapes_are_solved_again_and_leave_the_error_that_is_printed() {
    for studio in [speaking(Studio::promoted()), metahuman()] {
        let rig = released_face(&studio).rig().clone();
        let said = studio.answer(0, "perform me footage/short.wav -o a.csv");
        let take =
            LiveLinkTake::read(&studio.path("a.csv"), |name| arkit::canonical_name(name).is_some())
                .unwrap();
        let poser = Retargeter::new(&Vec::from_iter(take.names.iter().map(String::as_str)), &rig);
        let mut found =
            vec![(said, Vec::from_iter(take.rows.iter().map(|row| poser.controls(row))))];
        assert!(found[0].0["timecode_base"] == 60 && take.rate.per_second() == 30.0);

        let (said, file) =
            (studio.answer(0, "perform me footage/short.wav -o a.json"), studio.json("a.json"));
        let curves = file["curves"].as_object().unwrap();
        assert!(
            curves.len() == 251 && file["sound"] == "a.wav" && studio.path("a.unreal.py").exists()
        );
        let jaw = curves["CTRL_expressions_jawOpen"].as_array().unwrap();
        assert!(jaw.iter().any(|value| value.as_f64() > Some(0.1)));
        if rig.controls().len() > 52 {
            let value = |name: &str, frame: usize| match curves.get(&name.replace('.', "_")) {
                Some(curve) => curve[frame].as_f64().unwrap() as f32,
                None => name.ends_with(".qw").into(),
            };
            let frame =
                |frame| rig.controls().iter().map(|control| value(&control.name, frame)).collect();
            found.push((said, (0..jaw.len()).map(frame).collect()));
        }
        for (said, frames) in found {
            let (measured, error) = (lip_error_mm(&studio, &frames), &said["lip_error"]);
            let [solved, unsolved] = ["mm", "unsolved_mm"].map(|key| error[key].as_f64().unwrap());
            println!(
                "{} controls, {}: {error}; measured {measured}",
                rig.controls().len(),
                said["format"]
            );
            assert!(
                (measured / solved - 1.0).abs() < 0.15 && solved < unsolved,
                "{measured} {error}"
            );
        }
    }
}

#[test]
fn a_film_has_the_sounds_length_and_clock_and_a_gif_needs_no_ffmpeg() {
    let studio = speaking(Studio::promoted());
    let without = |line: &str| studio.command(line).env("PATH", "").output().unwrap();
    assert!(
        without("perform me footage/short.wav -o a.gif --height 64 --beside driver")
            .status
            .success()
    );
    assert!(studio.bytes("a.gif").starts_with(b"GIF89a\x68\0\x40\0"));
    let refused =
        String::from_utf8(without("perform me footage/short.wav -o a.mp4").stderr).unwrap();
    assert!(refused.contains("a.mp4: needs ffmpeg"), "{refused}");
    studio.refuses("perform me footage/short.wav -o a.gif --fps 60", &["a.gif", "--fps"]);
    if !alive_media::has_ffmpeg() {
        return;
    }
    studio.expect(0, "perform me footage/short.wav -o 'é: a.mp4' --height 101 --fps 24000/1001");
    studio.expect(0, "perform me 'é: a.mp4' -o b.mp4 --height 100 --beside video,driver");
    studio.refuses("perform me b.mp4 -o b.mp4", &["b.mp4", "would be lost"]);
    studio.refuses(
        "perform me footage/short.wav -o c.mp4 --beside video",
        &["short.wav", "no video"],
    );
    assert!((alive_media::frame_rate(&studio.path("é: a.mp4")).unwrap() - 23.976).abs() < 1e-3);
    let path = studio.path("b.mp4");
    assert_eq!(alive_media::video_frame(&path, 119, 30.0).unwrap().dimensions(), (240, 100));
    let [own, filmed] = [studio.path("footage/short.wav"), path].map(|path| {
        let mut all = Vec::new();
        alive_media::stream_audio(&path, &mut |piece| all.extend_from_slice(piece)).unwrap();
        all
    });
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    assert!(dot(&own, &filmed) > 0.9 * (dot(&own, &own) * dot(&filmed, &filmed)).sqrt());
}

#[test]
fn a_folder_of_sounds_is_performed_in_order_and_one_bad_file_stops_no_other() {
    let studio = speaking(Studio::promoted());
    for name in ["c10.wav", "c9.é.WAV"] {
        studio.write(&format!("my lines/{name}"), "");
        std::fs::copy(studio.path("footage/short.wav"), studio.path(&format!("my lines/{name}")))
            .unwrap();
    }
    ["c1.wav", "notes.txt", "._c9.wav"]
        .iter()
        .for_each(|name| studio.write(&format!("my lines/{name}"), "no sound"));
    let said = studio.answer(1, "perform me 'my lines' -o out --format livelink");
    let all = said["performances"].as_array().unwrap();
    assert!(
        all[0]["error"].as_str().unwrap().contains("c1.wav: holds no sound") && said["failed"] == 1
    );
    assert_eq!(
        Vec::from_iter(all[1..].iter().map(|own| &own["out"])),
        ["out/c9.é.csv", "out/c10.csv"]
    );
    studio.expect(0, "perform me footage/short.wav -o one.csv");
    assert!(studio.bytes("one.csv") == studio.bytes("out/c10.csv"));

    studio.write("my lines/c10.mp3", "");
    studio.refuses("perform me 'my lines' -o out", &["c10.mp3", "c10.wav", "same name"]);
    studio.refuses("perform me profiles -o out", &["profiles", "no file"]);
}
