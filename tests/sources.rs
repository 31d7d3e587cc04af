//! Tests footage that must be cut into clips: a plain video, a Live Link take, and other systems' tracks.

use alive_files::arrays::{NpzWriter, write_npy};
use alive_rig::arkit;
use alive_synthetic::Take;
use serde_json::{Value, json};

use crate::sandbox::{Json, LATE, OFFLINE_DRIVER, PERSON, PROFILE, SMALL_SETTINGS, Sandbox};

const FRAMES: u32 = LATE.clips * LATE.clip_frames;

/// Writes a profile with one recording, which uses [`LATE`]'s audio.
fn write_profile(sandbox: &Sandbox, settings: &str, lines: &str) {
    let recording = format!("[[recording]]\nname = 'talk'\nsound = '../footage/late.wav'\n{lines}");
    sandbox.write(PROFILE, format!("{OFFLINE_DRIVER}\n{settings}\n{recording}\n{SMALL_SETTINGS}"));
}

#[track_caller]
fn assert_lag(status: &Value, true_lag_ms: i32, within_ms: i64) {
    let lag = status["lag_ms"]["talk"].as_i64().unwrap();
    assert!((lag - i64::from(true_lag_ms)).abs() <= within_ms, "{status:#}");
    assert!(!status["warnings"].to_string().contains("lag"), "{status:#}");
}

#[test]
fn one_long_track_in_any_array_is_cut_into_the_same_clips() {
    let (sandbox, points) = (Sandbox::with_footage(), PERSON.rest().len());
    let frames = PERSON.track(&LATE.script(), 0..FRAMES).frames;
    let values = || frames.iter().flatten().flat_map(|point| point.to_array().map(f64::from));
    write_npy(&sandbox.path("mon visage é.npy"), &[frames.len(), points, 3], values()).unwrap();
    write_npy(&sandbox.path("flat.dat"), &[frames.len(), 3 * points], values()).unwrap();
    let mut file = NpzWriter::create(&sandbox.path("whole.npz")).unwrap();
    file.point_sets("verts", &frames).and_then(|()| file.finish()).unwrap();

    let clips = ["mon visage é.npy", "flat.dat", "whole.npz"].map(|name| {
        let tracks = format!("tracks = '../{name}'\nfps = 25");
        write_profile(&sandbox, "faces = '../footage/faces.npy'", &tracks);
        assert_eq!(sandbox.pending(), ["clips talk"]);
        assert_eq!(sandbox.run_json(0, "build me --stage clips")["clips"]["talk"]["seconds"], 42.0);
        let mut clips = sandbox.hashes("creators/me/build/cache/clips");
        clips.retain(|name, _| name.ends_with(".npz"));
        clips
    });
    assert!(clips[0].len() >= 6 && clips[0] == clips[1] && clips[0] == clips[2], "{clips:#?}");
    let status = sandbox.run_json(0, "build me --trust-gates --until targets");
    assert_lag(&status, LATE.audio_lag_ms, 15);

    sandbox.expect(0, "clean me");
    assert_eq!(sandbox.status()["next"], "alive build me");
    sandbox.expect(0, "build me --stage clips");
    assert_eq!(sandbox.review_states(), ["nobody_looked"; 2]);

    write_npy(&sandbox.path("odd.npy"), &[9, 7], [0f32; 63]).unwrap();
    write_profile(&sandbox, "", "tracks = '../odd.npy'\nfps = 25");
    sandbox.refuses("build me", &["odd.npy", "[9, 7]", "points × 3"]);
}

#[test]
fn existing_clips_take_their_frame_ranges_from_sequences_json() {
    let (sandbox, folder) = (Sandbox::with_footage(), "face/rigfit/cache/flame_shared");
    sandbox.write(&format!("{folder}/index.json"), "[]");
    let chunk = |(index, first): (usize, u32)| {
        let (name, track) =
            (format!("talk__c{index}"), PERSON.track(&LATE.script(), first..first + 91));
        for name in [&name, &name.replace("talk", "other")] {
            let mut file =
                NpzWriter::create(&sandbox.path(&format!("{folder}/{name}.npz"))).unwrap();
            file.point_sets("verts", &Vec::from_iter(track.frames.iter().step_by(2).cloned()))
                .unwrap();
            file.list("frames", &Vec::from_iter((0..91i64).step_by(2))).unwrap();
            file.triples("faces", PERSON.faces()).and_then(|()| file.finish()).unwrap();
        }
        json!({"chunk": index, "name": name, "frames": 91, "src_range": [first, first + 90]})
    };
    let sequences = json!(Vec::from_iter((3..FRAMES - 91).step_by(95).enumerate().map(chunk)));
    write_profile(&sandbox, "", &format!("tracks = '../{folder}'\nfps = 25"));
    sandbox.refuses("build me", &["overlaps", "`sequences`"]);

    sandbox.write("face/corpus/chunks/talk/sequences.json", format!("\u{feff}{sequences}"));
    let status = sandbox.run_json(0, "build me --until lag");
    assert_eq!(status["clips"]["talk"]["clips"], 11);
    assert_lag(&status, LATE.audio_lag_ms, 15);
}

#[test]
fn mirrored_tracks_are_refused_until_their_axes_are_declared() {
    let sandbox = Sandbox::promoted();
    let rig = || sandbox.npz("creators/me/build/cache/identity/rig.npz").points("neutral").unwrap();
    let expected = rig();
    for name in sandbox.hashes("footage").keys().filter(|name| name.ends_with(".npz")) {
        sandbox.edit_clip(name, |frames| frames.iter_mut().flatten().for_each(|p| p.z = -p.z));
    }
    sandbox.refuses("build me", &["footage/late", "axes = \"left-handed\""]);
    sandbox.edit(PROFILE, "faces =", "axes = 'left-handed'\nfaces =");
    sandbox.expect(0, "build me --until identity");
    assert!(rig() == expected);
}

#[test]
fn inspect_gives_the_rate_at_which_a_video_is_tracked_and_names_what_it_cannot_read() {
    let sandbox = Sandbox::with_footage();
    let picture = "nullsrc=s=32x32:r=30:d=4,select=mod(n+1\\,6)";
    sandbox.ffmpeg(&format!("-f lavfi -i {picture} -i footage/line.wav -fps_mode vfr a.mp4"));
    assert!(sandbox.expect(0, "inspect a.mp4").stdout.contains("30 frames a second"));
    sandbox.write("a.glb", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n");
    sandbox.refuses("inspect a.glb", &["a.glb", "git lfs pull"]);
    sandbox.write("a.json", r#"{"name": "my-app"}"#);
    sandbox.refuses("inspect a.json", &["a.json", "nothing that alive can inspect"]);
    for (config, words) in
        [("\"hubert\"", "HuBERT"), ("\"wav2vec2\", \"adapter_attn_dim\": 16", "MMS")]
    {
        sandbox.write("model/config.json", format!("{{\"model_type\": {config}}}"));
        sandbox.write("model/model.safetensors", "");
        sandbox.refuses("inspect model", &["config.json", words]);
    }
    sandbox.write("nvidia/model.json", r#"{"networkPath": "a.onnx", "blendshapePaths": {}}"#);
    sandbox.refuses("inspect nvidia", &["model.json", "without blend shapes"]);
}

#[test]
fn vhap_parameters_need_their_rate_and_the_users_model() {
    let (sandbox, flame) =
        (Sandbox::with_footage(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/flame"));
    let tracks = format!("tracks = '{flame}/parameters.npz'");
    write_profile(&sandbox, "", &tracks);
    sandbox.refuses("build me", &["me.toml", "VHAP", "fps = 25"]);
    write_profile(&sandbox, "", &format!("{tracks}\nfps = 4"));
    sandbox.refuses("build me", &["parameters.npz", "flame = "]);
    write_profile(
        &sandbox,
        &format!("flame = '{flame}/python2.pkl'"),
        &format!("{tracks}\nfps = 4"),
    );
    sandbox.refuses("build me", &["python2.pkl", "not named `flame2023`", "flame_edition"]);
    sandbox.edit(PROFILE, "flame =", "flame_edition = 'python2'\nflame =");
    assert_eq!(sandbox.run_json(0, "build me --stage clips")["clips"]["talk"]["clips"], 2);
    let stdout = sandbox.expect(0, &format!("inspect {flame}/python2.pkl")).stdout;
    assert!(stdout.contains("a FLAME model"));
}

#[test]
fn a_live_link_take_is_posed_through_the_rig_and_trains_a_model() {
    let (source, sandbox) = (Sandbox::promoted(), Sandbox::with_footage());
    sandbox.write("take/take.json", "{}");
    sandbox.write("take/a_raw.csv", "not the calibrated one");
    source.expect(0, "perform me footage/late.wav -o a.csv");
    let text = source.text("a.csv");
    // The capture starts three rows after its audio, and drops some.
    let rows = text
        .lines()
        .enumerate()
        .filter(|(line, _)| !(1..=3).contains(line) && !(500..505).contains(line));
    sandbox.write("take/a_cal.csv", String::from_iter(rows.map(|(_, line)| format!("{line}\r\n"))));
    let stdout = sandbox.expect(0, "inspect take/a_cal.csv").stdout;
    assert!(stdout.contains("30 a second, on a timecode of 60"));
    sandbox.write("no json/a.csv", sandbox.bytes("take/a_cal.csv"));
    assert!(sandbox.expect(0, "inspect 'no json'").stdout.contains("30 a second"));

    write_profile(&sandbox, "", "tracks = '../take'");
    let status = sandbox.run_json(3, "build me --trust-gates");
    assert_lag(&status, 100, 15);
    assert_eq!(status["clips"]["talk"]["seconds"], f64::from(42 * 30 - 8) / 30.0);
    assert!(status["identity"]["reshaped"] == false);
    assert!(status["warnings"].to_string().contains("ceiling means nothing"));
    let score = |name: &str| status["scores"][name].number();
    assert!(score("ceiling") > 90.0 && score("model") > score("average") + 15.0, "{status:#}");
    sandbox.expect(0, "promote me --wrong x");
    assert_eq!(sandbox.perform_line("me").len(), 360 * arkit::NAMES.len());

    sandbox.edit(PROFILE, "[ceiling]", &(crate::sandbox::recording(&LATE) + "[ceiling]"));
    sandbox.refuses("build me", &["me.toml", "mixes Live Link"]);
}

#[test]
fn a_video_is_named_in_a_new_profile_and_tracking_failures_are_explained() {
    let sandbox = Sandbox::promoted();
    sandbox.refuses("new you --video gone.mp4", &["gone.mp4"]);
    assert!(!sandbox.path("profiles/you.toml").exists());
    sandbox.expect(0, "new you --video footage/line.wav --video footage/line.wav");
    let stdout = sandbox.expect(0, "build you --dry-run").stdout;
    assert_eq!(stdout.matches("would run clips").count(), 2);
    let doctor = sandbox
        .command("doctor --json")
        .env("PATH", "")
        .env("XDG_CACHE_HOME", sandbox.path("none"))
        .output();
    let doctor: Value = serde_json::from_slice(&doctor.unwrap().stdout).unwrap();
    assert!(
        ["python", "ffmpeg", "gpu"].iter().all(|check| doctor[check]["ok"] == false),
        "{doctor}"
    );
    sandbox.edit("profiles/you.toml", "# driver =", "driver =");
    sandbox.refuses("build you", &["line.wav", "no video"]);
    sandbox.expect(0, "perform me footage/line.wav -o 'l\"a prise\\ 1.mp4' --height 64 --fps 5");
    sandbox.expect(0, "new them --video 'l\"a prise\\ 1.mp4'");
    let error = |line: &str| {
        let output = sandbox.command(line).env("ALIVE_TRACKER_PYTHON", "false").output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    assert!(error("build them --stage clips").contains("error: false: the tracker stopped"));

    // What a later step would refuse is refused before the tracker starts.
    assert!(error("build them --device gpu").contains("GPU"));
    assert!(error("build them").contains("whisper"));
    sandbox.write("profiles/head.glb", "not a rig");
    sandbox.edit("profiles/them.toml", "# rig = \"head.dna\"", "rig = 'head.glb'");
    assert!(error("build them").contains("head.glb"));
    sandbox.expect(2, "build them --stage clips --until lag");
}

#[test]
#[ignore = "needs ffmpeg and Python, and installs MediaPipe"]
fn mediapipe_tracks_a_video_of_the_built_in_head_and_resumes_to_the_same_clips() {
    let source = Sandbox::promoted();
    Take { clips: 16, ..LATE }.write_audio(&source.path("footage")).unwrap();
    source.expect(0, "perform me footage/late.wav -o plain.mp4 --height 300 --fps 30000/1001");
    // Two seconds are black, every seventh frame is left out, and the audio is 80 ms late.
    let filters = "pad=400:400:80:50,drawbox=t=fill:enable='between(t,20,22)',select='mod(n+1,7)'";
    let mut ffmpeg = std::process::Command::new("ffmpeg");
    ffmpeg.args(
        "-v error -i plain.mp4 -itsoffset 0.08 -i plain.mp4 -map 0:v -map 1:a -c:a copy".split(' '),
    );
    ffmpeg.args(["-vf", filters, "-fps_mode", "vfr", "talk.mp4"]);
    assert!(ffmpeg.current_dir(source.path("")).status().unwrap().success());

    let [whole, killed] = [(); 2].map(|()| {
        let sandbox = Sandbox::empty();
        std::fs::copy(source.path("talk.mp4"), sandbox.path("talk.mp4")).unwrap();
        sandbox.expect(0, "new me --video talk.mp4");
        sandbox.edit(PROFILE, "# driver =", "driver =");
        sandbox
    });
    let status = whole.run_json(0, "build me --until lag");
    println!("{} {}", status["clips"], status["lag_ms"]);
    assert_lag(&status, 80, 15);
    let clips = &status["clips"]["talk"];
    assert!((45.0..46.1).contains(&clips["seconds"].number()), "{clips}");
    assert!(clips["fps"] == 30e3 / 1001.0);
    assert!(whole.path(clips["contact_sheet"].string()).exists());
    assert_eq!(whole.run_json(0, "doctor")["python"]["ok"], true);

    let mut build = killed.spawn("build me");
    let saved_block = || {
        let mut runs = killed.path("creators/me/build/clips/.talk.scratch").read_dir().ok()?;
        runs.next()?.ok()?.path().join("block4.npz").metadata().ok()
    };
    while saved_block().is_none() {
        assert!(build.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    build.kill().and_then(|()| build.wait()).unwrap();
    // The clips do not depend on the number of cores, either.
    let mut resume = killed.command("build me --stage clips");
    let resumed = resume.env("RAYON_NUM_THREADS", "1").output().unwrap();
    assert!(
        resumed.status.success() && String::from_utf8_lossy(&resumed.stderr).contains("resumes")
    );
    killed.expect(0, "clean me");
    assert_eq!(killed.hashes("creators/me/build/clips"), whole.hashes("creators/me/build/clips"));
}
