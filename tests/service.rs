//! Tests the studio's HTTP and WebSocket interface, and its access checks.

use std::net::TcpStream;

use alive_synthetic::Take;
use serde_json::{Value, json};
use tungstenite::Message;

use crate::sandbox::{EARLY, Json, LINE, Sandbox};
use crate::served::{Server, Socket, eventually, exchange};

const SHORT: Take = Take { name: "short", clip_frames: 60, ..LINE };
const COMMANDS: &str = "POST /api/faces/me/commands";

fn control(frame: &Value, name: &str) -> f64 {
    let index = alive_rig::arkit::NAMES.iter().position(|control| *control == name).unwrap();
    frame["controls"][index].number()
}

/// Returns the reply to a command, and the next frame.
fn send_command(socket: &mut Socket, command: Value) -> (Value, Value) {
    socket.send(command);
    let reply = socket.until(|message| message["type"] != "frame");
    let frame = socket.until(|message| message["frame"].as_u64() >= reply["frame"].as_u64());
    (reply, frame)
}

/// Fetches the review pack, and returns its JSON and the binary arrays that the JSON refers to.
fn review(server: &Server) -> (Value, Vec<u8>) {
    let mut pack = server.send("GET /api/creators/me/review", b"").1;
    let arrays = pack.split_off(4 + u32::from_le_bytes(pack[..4].try_into().unwrap()) as usize);
    (serde_json::from_slice(&pack[4..]).unwrap(), arrays)
}

#[test]
fn a_reviews_audio_is_shifted_by_the_lag_onto_its_frames() {
    const FRAME_BYTES: usize = 2 * 640;
    let sandbox = Sandbox::promoted();
    let (page, arrays) = review(&Server::start(&sandbox));
    let excerpts =
        page["reviews"].items()[1..].iter().flat_map(|review| review["timing"]["excerpts"].items());
    let best_shifts = excerpts.map(|excerpt| {
        let [at, count] =
            ["at", "count"].map(|key| excerpt["sound"][key].as_u64().unwrap() as usize);
        let level = |frame: &[u8]| {
            let samples = frame.as_chunks().0.iter().map(|bytes| i16::from_le_bytes(*bytes));
            samples.map(|sample| f64::from(sample).abs()).sum::<f64>().sqrt()
        };
        let levels = Vec::from_iter(arrays[at..][..2 * count].chunks(FRAME_BYTES).map(level));
        let openings = Vec::from_iter(excerpt["opening"].items().iter().map(Value::number));
        let agreement = |shift: &isize| {
            (0..openings.len())
                .filter_map(|frame| {
                    Some(openings[frame] * levels.get(frame.checked_add_signed(*shift)?)?)
                })
                .sum::<f64>()
        };
        (-10..=10).max_by(|a, b| agreement(a).total_cmp(&agreement(b))).unwrap()
    });
    // Both lags exceed three frames, so unshifted audio would fail this check.
    assert_eq!(Vec::from_iter(best_shifts.map(|shift| shift.abs() <= 1)), [true; 6]);
}

/// A record that signs off every review as the studio now shows it.
pub fn record(server: &Server) -> Value {
    let page = review(server).0;
    let decide = |review: &Value| json!({"review": review["name"], "fingerprint": review["fingerprint"], "replaces": review["decision"], "by": "a model", "reject": false, "note": "seen"});
    json!({"format_version": 2, "creator": "me", "decisions": Value::from_iter(page["reviews"].items().iter().map(decide))})
}

#[test]
fn it_listens_on_loopback_and_refuses_other_sites_wrong_tokens_and_path_traversal() {
    let sandbox = Sandbox::promoted();
    sandbox.write("secret.toml", "");
    let (server, before) = (Server::start(&sandbox), sandbox.hashes("creators"));
    let Server { host, token, .. } = &server;
    let port = host.strip_prefix("127.0.0.1:").unwrap();
    // On Linux all of 127.x is loopback, so a server bound to every address would answer there.
    assert!(TcpStream::connect(format!("127.0.0.2:{port}")).is_err());
    sandbox.refuses(&format!("studio --no-open --port {port}"), &[port, "--port"]);

    let signoff_body = record(&server).to_string();
    let routes = [
        "GET /api/creators",
        "GET /api/faces/me/socket",
        "GET /api/faces/me/mesh",
        "POST /api/creators/me/signoff",
        "OPTIONS /api/creators",
    ];
    let cases = [
        (token.as_str(), format!("Host: site.example:{port}"), 403),
        (token, format!("Host: localhost.site.example:{port}"), 403),
        (token, format!("Host: {host}\r\nOrigin: http://site.example"), 403),
        (token, format!("Host: {host}\r\nOrigin: http://127.0.0.1:1"), 403),
        (token, format!("Host: {host}\r\nOrigin: null"), 403),
        ("", format!("Host: {host}"), 401),
        (&token[1..], format!("Host: {host}\r\nOrigin: http://{host}"), 401),
    ];
    for (route, (token, headers, status)) in
        routes.iter().flat_map(|route| cases.iter().map(move |case| (route, case)))
    {
        let head = format!(
            "{route}?token={token} HTTP/1.1\r\n{headers}\r\nContent-Length: {}",
            signoff_body.len()
        );
        assert_eq!(exchange(host, &head, signoff_body.as_bytes()).0, *status, "{head}");
    }
    assert_eq!(sandbox.hashes("creators"), before);
    let (status, page) = exchange(host, &format!("GET / HTTP/1.1\r\nHost: localhost:{port}"), b"");
    assert!(status == 200 && !String::from_utf8(page).unwrap().contains(token));

    for path in [
        "/assets/../secret.toml",
        "/assets/..%2Fsecret.toml",
        "/api/creators/..%2Fsecret",
        "/api/faces/..%2Fcheckpoints%2Fme",
        "/api/creators/%2Ftmp/mouth.png",
        "/profiles/me.toml",
    ] {
        assert!(server.expect(404, &format!("GET {path}"), Value::Null)["error"].is_string());
    }
    for (route, bytes) in
        [("POST /api/faces/me/speech", 32 << 20), ("POST /api/creators/me/signoff", 1 << 20)]
    {
        let head = format!("{route}?token={token} HTTP/1.1\r\nHost: {host}");
        let head = format!("{head}\r\nContent-Length: {}", bytes + 1);
        let (status, body) = exchange(host, &head, b"");
        assert_eq!(status, 413);
        assert!(String::from_utf8(body).unwrap().contains(&format!("{} MiB", bytes >> 20)));
    }
}

#[test]
fn a_client_writes_keys_runs_clips_and_programs_and_gets_errors_for_invalid_commands() {
    let sandbox = Sandbox::promoted();
    let server = Server::start(&sandbox);
    let (mut stalled, mut socket) = (server.socket(), server.socket());
    let (reply, frame) = send_command(
        &mut socket,
        json!({"type": "write", "id": 7, "keys": {"rig/me/arkit/tongueOut": 0.5}}),
    );
    assert!(reply["type"] == "done" && reply["id"] == 7 && control(&frame, "tongueOut") == 0.5);
    let (_, frame) = send_command(
        &mut socket,
        json!({"type": "clip", "name": "wink", "seek": 0.3, "loop": true}),
    );
    assert!(control(&frame, "eyeBlinkLeft") == 1.0 && frame["clips"]["wink"]["state"] == "paused");
    let (_, frame) =
        send_command(&mut socket, json!({"type": "program", "name": "ponder", "action": "start"}));
    assert_eq!(frame["programs"], json!(["ponder"]));
    let refused = [
        (
            json!({"type": "write", "keys": {"arkit/tongueOut": 1, "poses/concerned/weight": 1}}),
            "running program `ponder`",
        ),
        (json!({"type": "write", "keys": {"morph/jawOpen": 1}}), "leaf"),
        (json!({"type": "write", "keys": {"head/yaw": 1e99}}), "too large"),
        (json!({"type": "clip", "name": "wonk"}), "`wink`"),
        (json!({"type": "stimulus", "name": "a", "place": [0, 0, 0]}), "not a valid gaze target"),
        (json!({"type": "dance"}), "not understood"),
    ];
    for (command, words) in refused {
        let response = server.expect(400, COMMANDS, command.clone());
        assert!(response["error"].string().contains(words), "{command}");
        let (reply, frame) = send_command(&mut socket, command);
        assert!(reply["type"] == "error" && control(&frame, "tongueOut") == 0.5);
    }
    let halt = json!({"type": "program", "name": "ponder", "action": "halt"});
    assert_eq!(send_command(&mut socket, halt).1["programs"], json!([]));
    let explain = json!({"type": "explain", "key": "propsrig/tongueOut"});
    assert_eq!(server.expect(200, COMMANDS, explain)["explanation"]["value"], 0.5);
    let (_, frame) = send_command(
        &mut socket,
        json!({"type": "stimulus", "name": "door", "place": [1, 0, 2], "urgent": true, "seconds": 3}),
    );
    assert!(frame["target"] == "door" && frame["owners"]["eyes"] == "attention");
    socket.until(|frame| frame["attention"] == "idle" && frame["frame"].as_u64() > Some(600));

    // The stalled client's buffers are full by now, but its commands must still apply.
    stalled.send(json!({"type": "write", "keys": {"arkit/tongueOut": 1}}));
    socket.until(|frame| control(frame, "tongueOut") == 1.0);
}

#[test]
fn live_speech_matches_the_exported_file_plays_in_order_and_can_be_hushed() {
    let sandbox = Sandbox::promoted();
    SHORT.write_audio(&sandbox.path("footage")).unwrap();
    sandbox.expect(0, "perform me footage/short.wav -o a.npz --fps 60 --controls-only");
    let file_controls = sandbox.npz("a.npz").matrix("controls").unwrap();
    let server = Server::start(&sandbox);
    let (mut socket, mut widest) = (server.socket(), 0.0f64);
    socket.0.send(Message::binary(sandbox.bytes("footage/short.wav"))).unwrap();
    socket.0.send(Message::binary(sandbox.bytes("footage/line.wav"))).unwrap();
    socket.until(|frame| {
        let (line, seconds) =
            (&frame["speech"][0], frame["speech"][0]["seconds"].as_f64().unwrap_or(-1.0));
        if line["id"] == 1 && seconds >= 0.0 {
            let row = ((seconds * 60.0).round() as usize).min(file_controls.nrows() - 1);
            assert!((control(frame, "jawOpen") - f64::from(file_controls[[row, 17]])).abs() < 1e-4);
            widest = widest.max(control(frame, "jawOpen"));
        }
        line["id"] == 2
    });
    assert!(widest > 0.1 && server.send("GET /api/faces/me/speech/2", b"").1.starts_with(b"RIFF"));
    assert_eq!(send_command(&mut socket, json!({"type": "hush"})).1["speech"], json!([]));
    let (status, body) = server.send("POST /api/faces/me/speech", b"not a sound");
    assert_eq!(status, 400);
    assert!(String::from_utf8(body).unwrap().contains("the upload: holds no sound"));
}

#[test]
fn an_edit_to_face_toml_applies_without_a_restart_and_an_invalid_one_stops_nothing() {
    let sandbox = Sandbox::promoted();
    let server = Server::start(&sandbox);
    let (mut socket, info) =
        (server.socket(), || server.expect(200, "GET /api/faces/me", Value::Null));
    send_command(&mut socket, json!({"type": "write", "keys": {"arkit/tongueOut": 0.25}}));
    send_command(&mut socket, json!({"type": "program", "name": "ponder", "action": "start"}));
    sandbox.write("creators/me/face.toml", "channels.'propsrig/tongueOut'.default = 0.5");
    assert_eq!(
        socket.until(|frame| control(frame, "tongueOut") == 0.75)["programs"],
        json!(["ponder"])
    );
    sandbox.write("creators/me/face.toml", "controls = { a.drives.b = 1, b.drives.a = 1 }");
    eventually("the error", || {
        info()["error"].as_str().filter(|error| error.contains("a -> b -> a")).map(drop)
    });
    assert_eq!(control(&send_command(&mut socket, json!({"type": "hush"})).1, "tongueOut"), 0.75);

    sandbox.expect(0, "promote me --wrong 'other words'");
    std::fs::remove_file(sandbox.path("creators/me/face.toml")).unwrap();
    while socket.0.read().is_ok_and(|message| !message.is_close()) {}
    assert!(info()["release"] == "r2" && info()["error"].is_null());
}

#[test]
fn a_record_signs_off_all_of_its_reviews_or_none() {
    let sandbox = Sandbox::promoted();
    let server = Server::start(&sandbox);
    let (mut signoff, before) = (record(&server), sandbox.bytes("creators/me/build.json"));
    let request = json!({"wrong": "little", "run": "seed1"});
    let promotion = server.expect(409, "POST /api/creators/me/promote", request);
    assert!(promotion["error"].string().contains("did not win"));
    sandbox.write("stale.json", signoff.to_string());
    Take { audio_lag_ms: 40, ..EARLY }.write_audio(&sandbox.path("footage")).unwrap();
    sandbox.expect(0, "build me --until lag");
    sandbox.refuses("signoff me --from stale.json", &["stale.json", "timing early", "look again"]);
    server.expect(409, "POST /api/creators/me/signoff", signoff.clone());
    sandbox.refuses("signoff you --from stale.json", &["stale.json", "is about me"]);
    sandbox.expect(2, "signoff me identity --from stale.json");
    signoff["decisions"][0]["by"] = " ".into();
    server.expect(400, "POST /api/creators/me/signoff", signoff);
    assert!(sandbox.bytes("creators/me/build.json") == before);

    sandbox.write("before.json", record(&server).to_string());
    // The fixture is a version 1 record. It needs the current review's fingerprint to be accepted.
    let fixture = include_str!("formats/record-1.json")
        .replace("FINGERPRINT", record(&server)["decisions"][2]["fingerprint"].string());
    sandbox.write("kept.json", &fixture);
    assert_eq!(
        sandbox.run_json(0, "signoff me --from kept.json")["decided"],
        json!(["timing early"])
    );
    let review = &sandbox.status()["reviews"][2];
    assert!(review["state"] == "rejected");
    assert!(review["by"] == "a model");
    assert!(review["note"] == "The lips come late.");
    sandbox.refuses("signoff me --from before.json", &["timing early", "look again"]);
    sandbox.expect(0, "signoff me timing --recording early --note fixed");
    sandbox.refuses("signoff me --from kept.json", &["timing early", "did not show"]);
}

#[test]
fn a_record_replaces_only_the_very_decision_that_its_page_showed() {
    let sandbox = Sandbox::promoted();
    let server = Server::start(&sandbox);
    sandbox.expect(0, "signoff me identity --reject --note nose");
    let stale = record(&server);
    sandbox.expect(0, "signoff me identity --reject --note ears");
    server.expect(409, "POST /api/creators/me/signoff", stale);
    assert_eq!(sandbox.status()["reviews"][0]["note"], "ears");

    let mut fresh = record(&server);
    fresh["decisions"][1]["by"] = "another model".into();
    let status = server.expect(200, "POST /api/creators/me/signoff", fresh.clone());
    assert!(status["reviews"][0]["by"] != status["reviews"][1]["by"]);
    server.expect(409, "POST /api/creators/me/signoff", fresh);
}

#[test]
fn the_browser_gets_a_code_that_works_once_and_never_the_token() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::empty();
    for opener in ["bin/xdg-open", "bin/open"] {
        sandbox.write(opener, "#!/bin/sh\necho \"$@\" > opened");
        std::fs::set_permissions(sandbox.path(opener), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let server =
        Server::from_command(sandbox.command("studio --port 0").env("PATH", sandbox.path("bin")));
    let read =
        || std::fs::read_to_string(sandbox.path("opened")).ok().filter(|text| text.ends_with('\n'));
    let address = eventually("the browser", read);
    assert!(!address.contains(&server.token));
    let log_in = |code: &str| {
        let body = json!({"code": code}).to_string();
        let head = format!(
            "POST /api/login HTTP/1.1\r\nHost: {}\r\nContent-Length: {}",
            server.host,
            body.len()
        );
        let (status, reply) = exchange(&server.host, &head, body.as_bytes());
        (status, String::from_utf8(reply).unwrap().contains(&server.token))
    };
    let code = address.trim().split_once("?code=").unwrap().1;
    assert_eq!(
        ["", code, code, ""].map(log_in),
        [(401, false), (200, true), (401, false), (401, false)]
    );
}

#[test]
#[ignore = "needs Python with websockets, as ALIVE_TEST_PYTHON"]
fn websockets_example_client_makes_the_face_speak() {
    let sandbox = Sandbox::promoted();
    SHORT.write_audio(&sandbox.path("footage")).unwrap();
    let server = Server::start(&sandbox);
    let mut python = std::process::Command::new(std::env::var_os("ALIVE_TEST_PYTHON").unwrap());
    python
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/voice_agent.py"))
        .args([&server.address, "me"]);
    let output = python.arg(sandbox.path("footage/short.wav")).output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
    assert!(output.status.success() && stdout.contains("#####"), "{stdout}{stderr}");
}
