//! Tests `alive stream` as it prints frames.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use alive_math::statistics::correlation;
use alive_rig::arkit;
use serde_json::Value;

use crate::sandbox::{Json, RunOutput, Sandbox};

pub const BASE: &str = "stream --driver spectral";
const WORDS: &str = "My father put a map by the palm, and Bob bought a bar";

/// A sandbox with `line.wav`, and that line's raw samples at `rate`.
pub fn with_speech(sandbox: Sandbox, rate: u32) -> (Sandbox, Vec<u8>) {
    sandbox.say("en-us", WORDS, "line.wav");
    sandbox.ffmpeg(&format!("-i line.wav -ar {rate} -f s16le line.raw"));
    let bytes = sandbox.bytes("line.raw");
    (sandbox, bytes)
}

pub fn spawn_piped(sandbox: &Sandbox, line: &str) -> Child {
    let mut command = sandbox.command(line);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn pipe(sandbox: &Sandbox, line: &str, bytes: &[u8]) -> RunOutput {
    let mut child = spawn_piped(sandbox, line);
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A refused stream is not read to its end.
        scope.spawn(move || drop(stdin.write_all(bytes)));
        child.wait_with_output().unwrap()
    });
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    RunOutput { code: output.status.code().unwrap(), stdout, stderr }
}

#[track_caller]
pub fn frames(sandbox: &Sandbox, line: &str, bytes: &[u8]) -> Vec<Value> {
    let output = pipe(sandbox, line, bytes);
    assert_eq!(output.code, 0, "{}", output.stderr);
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn curve(frames: &[Value], name: &str) -> Vec<f32> {
    frames.iter().map(|frame| frame["weights"][name].number() as f32).collect()
}

/// Returns how well the stream's jaw follows that of the same model's Live Link file.
pub fn agreement_with_file(sandbox: &Sandbox, stream: &str, file: &str, audio: &str) -> f32 {
    sandbox.expect(0, &format!("{file} {audio} --no-life -o whole.csv"));
    let (text, jaw) =
        (sandbox.text("whole.csv"), arkit::NAMES.iter().position(|&n| n == "jawOpen"));
    let cell = |row: &str| row.split(',').nth(2 + jaw.unwrap()).unwrap().parse::<f32>().unwrap();
    let whole = Vec::from_iter(text.lines().skip(1).map(cell));
    let live =
        curve(&frames(sandbox, &format!("{stream} --no-life"), &sandbox.bytes(audio)), "jawOpen");
    assert!((1..=5).contains(&(live.len() - whole.len())), "{} for {}", live.len(), whole.len());
    // A file eases in and out within its sound.
    correlation(&whole[4..whole.len() - 4], &live[4..whole.len() - 4])
}

#[test]
fn it_prints_arkit_frames_that_match_a_file_and_end_at_rest() {
    let (sandbox, bytes) = with_speech(Sandbox::empty(), 24_000);
    let printed = frames(&sandbox, &format!("{BASE} --rate 24000 --fps 25"), &bytes.repeat(3));
    assert_eq!(Vec::from_iter(printed[0]["weights"].as_object().unwrap().keys()), arkit::NAMES);
    assert_eq!(printed[1]["seconds"], 0.04);
    let [jaw, blink] = ["jawOpen", "eyeBlinkLeft"].map(|name| curve(&printed, name));
    assert!(jaw.iter().any(|&open| open > 0.15) && jaw[jaw.len() - 1] < 0.01);
    assert!(blink.iter().any(|&shut| shut > 0.5));
    let r = agreement_with_file(&sandbox, BASE, "lipsync --driver spectral", "line.wav");
    assert!(r > 0.85, "{r}");
}

#[test]
fn a_creator_streams_on_their_own_rig_and_on_another() {
    let sandbox = Sandbox::promoted().with_short_audio();
    crate::avatar_files::write_avatar(&sandbox);
    for rig in ["", "--rig avatar.gltf"] {
        let [stream, file] = ["stream", "perform"].map(|command| format!("{command} me {rig}"));
        let r = agreement_with_file(&sandbox, &stream, &file, "footage/short.wav");
        assert!(r > 0.9, "{rig}: {r}");
    }
}

#[test]
fn a_frame_is_printed_once_its_look_ahead_has_come_and_a_closed_pipe_ends_it_quietly() {
    let (sandbox, bytes) = with_speech(Sandbox::empty(), 16_000);
    let mut child = spawn_piped(&sandbox, &format!("{BASE} --rate 16000 --fps 25"));
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    // These 160 ms complete two frames.
    stdin.write_all(&bytes[..2 * 16 * 160]).unwrap();
    let second = BufReader::new(stdout).lines().nth(1).unwrap().unwrap();
    assert!(second.starts_with("{\"seconds\":0.04,"), "{second}");
    stdin.write_all(&bytes[..16_000]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8(output.stderr).unwrap().lines().count(), 1);
}

#[test]
fn a_header_and_a_stray_byte_change_nothing() {
    let (sandbox, bytes) = with_speech(Sandbox::empty(), 22_050);
    let (wav, clean) =
        (sandbox.bytes("line.wav"), pipe(&sandbox, &format!("{BASE} --rate 22050"), &bytes));
    let cases = [
        ("--rate 22050", [&bytes[..], &[9]].concat(), "middle of a sample"),
        ("--rate 22050", wav.clone(), "120 ms"),
        ("", wav.clone(), "120 ms"),
        ("--rate 16000", wav, "22050 Hz"),
    ];
    for (flags, bytes, words) in cases {
        let output = pipe(&sandbox, &format!("{BASE} {flags}"), &bytes);
        assert!(output.code == 0 && output.stderr.contains(words), "{}", output.stderr);
        assert!(output.stdout == clean.stdout && !clean.stdout.is_empty(), "{flags}");
    }
}

#[test]
fn what_cannot_be_streamed_gets_one_clear_message() {
    let (sandbox, bytes) = with_speech(Sandbox::empty(), 16_000);
    sandbox.ffmpeg("-i line.wav line.flac");
    let cases = [
        ("", bytes.clone(), 1, "--rate"),
        ("--rate 16000", sandbox.bytes("line.flac"), 1, "stdin: is FLAC"),
        ("--rate 16000", Vec::new(), 0, "without any sound"),
        ("--rate 16", bytes.clone(), 2, "8000 to 192000"),
        ("--rate 16000 --lookahead-ms 5", bytes.clone(), 2, "40 to 2000"),
        ("--rate 16000 --to osc://127.0.0.1:9", bytes, 2, "vmc://HOST:PORT"),
    ];
    for (flags, bytes, code, words) in cases {
        let output = pipe(&sandbox, &format!("{BASE} {flags}"), &bytes);
        assert!(output.code == code && output.stderr.contains(words), "{}", output.stderr);
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn silence_and_hiss_move_nothing() {
    let sandbox = Sandbox::empty();
    sandbox.ffmpeg(
        "-f lavfi -i anoisesrc=d=4:r=16000:a=0.05:seed=1 -af adelay=1000 -f s16le hiss.raw",
    );
    let printed =
        frames(&sandbox, &format!("{BASE} --rate 16000 --no-life"), &sandbox.bytes("hiss.raw"));
    assert!(printed.len() > 150 && curve(&printed, "jawOpen").iter().all(|&open| open == 0.0));
}

/// Runs a script in `tools` with the Python that this variable names, and parses what it prints.
pub fn run_tool(python: &str, script: &str, arguments: &[&str]) -> Value {
    let mut command = std::process::Command::new(std::env::var_os(python).unwrap());
    command.arg("-B").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tools").join(script));
    let output = command.args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}
