//! The studio's HTTP and WebSocket interface, and its guards.

use std::net::TcpStream;

use alive_files::arrays::NpzReader;
use alive_synthetic::Take;
use serde_json::{Value, json};
use tungstenite::Message;

use crate::served::{Served, Socket, eventually, exchange};
use crate::studio::{EARLY, LINE, Studio};

const SHORT: Take = Take { name: "short", clip_frames: 60, ..LINE };
const COMMANDS: &str = "POST /api/faces/me/commands";

fn control(frame: &Value, name: &str) -> f64 {
    frame["controls"][alive_rig::arkit::NAMES.iter().position(|own| *own == name).unwrap()]
        .as_f64()
        .unwrap()
}

/// The answer to a command, and the next frame.
fn obeyed(socket: &mut Socket, command: Value) -> (Value, Value) {
    socket.send(command);
    let answer = socket.until(|message| message["type"] != "frame");
    let frame = socket.until(|message| message["frame"].as_u64() >= answer["frame"].as_u64());
    (answer, frame)
}

/// The review's JSON, and the arrays that it points into.
fn review(served: &Served) -> (Value, Vec<u8>) {
    let mut pack = served.send("GET /api/creators/me/review", b"").1;
    let arrays = pack.split_off(4 + u32::from_le_bytes(pack[..4].try_into().unwrap()) as usize);
    (serde_json::from_slice(&pack[4..]).unwrap(), arrays)
}

#[test]
fn a_reviews_sound_is_moved_by_the_lag_onto_its_frames() {
    const FRAME_BYTES: usize = 2 * 640;
    let studio = Studio::promoted();
    let (shown, arrays) = review(&Served::start(&studio));
    let excerpts = shown["reviews"].as_array().unwrap()[1..]
        .iter()
        .flat_map(|own| own["timing"]["excerpts"].as_array().unwrap());
    let best_shifts = excerpts.map(|excerpt| {
        let [at, count] =
            ["at", "count"].map(|key| excerpt["sound"][key].as_u64().unwrap() as usize);
        let level = |frame: &[u8]| {
            frame
                .as_chunks()
                .0
                .iter()
                .map(|own| f64::from(i16::from_le_bytes(*own)).abs())
                .sum::<f64>()
                .sqrt()
        };
        let levels = Vec::from_iter(arrays[at..][..2 * count].chunks(FRAME_BYTES).map(level));
        let openings = Vec::from_iter(
            excerpt["opening"].as_array().unwrap().iter().map(|own| own.as_f64().unwrap()),
        );
        let agreement = |shift: &isize| {
            (0..openings.len())
                .filter_map(|frame| {
                    Some(openings[frame] * levels.get(frame.checked_add_signed(*shift)?)?)
                })
                .sum::<f64>()
        };
        (-10..=10).max_by(|a, b| agreement(a).total_cmp(&agreement(b))).unwrap()
    });
    // Both lags are over three frames.
    assert_eq!(Vec::from_iter(best_shifts.map(|shift| shift.abs() <= 1)), [true; 6]);
}

/// A record that signs off every review as the studio now shows it.
pub fn record(served: &Served) -> Value {
    let shown = review(served).0;
    let decide = |own: &Value| json!({"review": own["name"], "fingerprint": own["fingerprint"], "was": own["state"], "reject": false, "note": "seen"});
    json!({"format_version": 1, "creator": "me", "by": "a model", "decisions": Value::from_iter(shown["reviews"].as_array().unwrap().iter().map(decide))})
}

#[test]
fn it_listens_on_loopback_and_lets_in_no_other_site_no_wrong_token_and_no_path() {
    let studio = Studio::promoted();
    studio.write("secret.toml", "");
    let (served, before) = (Served::start(&studio), studio.files("creators"));
    let Served { host, token, .. } = &served;
    let port = host.strip_prefix("127.0.0.1:").unwrap();
    // Linux takes all of 127.x for itself, and a server on every address would answer there.
    assert!(TcpStream::connect(format!("127.0.0.2:{port}")).is_err());
    studio.refuses(&format!("studio --no-open --port {port}"), &[port, "--port"]);

    let signing = record(&served).to_string();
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
            signing.len()
        );
        assert_eq!(exchange(host, &head, signing.as_bytes()).0, *status, "{head}");
    }
    assert_eq!(studio.files("creators"), before);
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
        assert!(served.expect(404, &format!("GET {path}"), Value::Null)["error"].is_string());
    }
    for (route, bytes) in
        [("POST /api/faces/me/speech", 32 << 20), ("POST /api/creators/me/signoff", 1 << 20)]
    {
        let (status, said) = exchange(
            host,
            &format!(
                "{route}?token={token} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {}",
                bytes + 1
            ),
            b"",
        );
        assert!(
            status == 413
                && String::from_utf8(said).unwrap().contains(&format!("{} MiB", bytes >> 20))
        );
    }
}

#[test]
fn a_client_writes_keys_runs_clips_and_programs_and_is_told_what_it_may_not() {
    let studio = Studio::promoted();
    let served = Served::start(&studio);
    let (mut stalled, mut socket) = (served.socket(), served.socket());
    let (answer, frame) = obeyed(
        &mut socket,
        json!({"type": "write", "id": 7, "keys": {"rig/me/arkit/tongueOut": 0.5}}),
    );
    assert!(answer["type"] == "done" && answer["id"] == 7 && control(&frame, "tongueOut") == 0.5);
    let (_, frame) =
        obeyed(&mut socket, json!({"type": "clip", "name": "wink", "seek": 0.3, "loop": true}));
    assert!(control(&frame, "eyeBlinkLeft") == 1.0 && frame["clips"]["wink"]["state"] == "paused");
    let (_, frame) =
        obeyed(&mut socket, json!({"type": "program", "name": "ponder", "action": "start"}));
    assert_eq!(frame["programs"], json!(["ponder"]));
    let refused = [
        (
            json!({"type": "write", "keys": {"arkit/tongueOut": 1, "poses/concerned/weight": 1}}),
            "running program `ponder`",
        ),
        (json!({"type": "write", "keys": {"morph/jawOpen": 1}}), "leaf"),
        (json!({"type": "write", "keys": {"head/yaw": 1e99}}), "too large"),
        (json!({"type": "clip", "name": "wonk"}), "`wink`"),
        (json!({"type": "stimulus", "name": "a", "place": [0, 0, 0]}), "no place"),
        (json!({"type": "dance"}), "not understood"),
    ];
    for (command, words) in refused {
        assert!(
            served.expect(400, COMMANDS, command.clone())["error"]
                .as_str()
                .unwrap()
                .contains(words),
            "{command}"
        );
        let (answer, frame) = obeyed(&mut socket, command);
        assert!(answer["type"] == "error" && control(&frame, "tongueOut") == 0.5);
    }
    assert_eq!(
        obeyed(&mut socket, json!({"type": "program", "name": "ponder", "action": "halt"})).1["programs"],
        json!([])
    );
    assert_eq!(
        served.expect(200, COMMANDS, json!({"type": "explain", "key": "propsrig/tongueOut"}))["explanation"]
            ["value"],
        0.5
    );
    let (_, frame) = obeyed(
        &mut socket,
        json!({"type": "stimulus", "name": "door", "place": [1, 0, 2], "urgent": true, "seconds": 3}),
    );
    assert!(frame["target"] == "door" && frame["owners"]["eyes"] == "attention");
    socket.until(|frame| frame["attention"] == "idle" && frame["frame"].as_u64() > Some(600));

    // By now its buffers are full, and it is still heard.
    stalled.send(json!({"type": "write", "keys": {"arkit/tongueOut": 1}}));
    socket.until(|frame| control(frame, "tongueOut") == 1.0);
}

#[test]
fn speech_is_performed_as_in_a_file_in_order_and_can_be_hushed() {
    let studio = Studio::promoted();
    SHORT.write_audio(&studio.path("footage")).unwrap();
    studio.expect(0, "perform me footage/short.wav -o a.npz --fps 60 --controls-only");
    let filed = NpzReader::open(&studio.path("a.npz")).unwrap().matrix("controls").unwrap();
    let served = Served::start(&studio);
    let (mut socket, mut widest) = (served.socket(), 0.0f64);
    socket.0.send(Message::binary(studio.bytes("footage/short.wav"))).unwrap();
    socket.0.send(Message::binary(studio.bytes("footage/line.wav"))).unwrap();
    socket.until(|frame| {
        let (line, seconds) =
            (&frame["speech"][0], frame["speech"][0]["seconds"].as_f64().unwrap_or(-1.0));
        if line["id"] == 1 && seconds >= 0.0 {
            assert!(
                (control(frame, "jawOpen")
                    - f64::from(
                        filed[[((seconds * 60.0).round() as usize).min(filed.nrows() - 1), 17]]
                    ))
                .abs()
                    < 1e-4
            );
            widest = widest.max(control(frame, "jawOpen"));
        }
        line["id"] == 2
    });
    assert!(widest > 0.1 && served.send("GET /api/faces/me/speech/2", b"").1.starts_with(b"RIFF"));
    assert_eq!(obeyed(&mut socket, json!({"type": "hush"})).1["speech"], json!([]));
    let (status, said) = served.send("POST /api/faces/me/speech", b"not a sound");
    assert!(
        status == 400 && String::from_utf8(said).unwrap().contains("the upload: holds no sound")
    );
}

#[test]
fn a_change_to_the_faces_file_shows_without_a_restart_and_a_wrong_one_stops_nothing() {
    let studio = Studio::promoted();
    let served = Served::start(&studio);
    let (mut socket, facts) =
        (served.socket(), || served.expect(200, "GET /api/faces/me", Value::Null));
    obeyed(&mut socket, json!({"type": "write", "keys": {"arkit/tongueOut": 0.25}}));
    obeyed(&mut socket, json!({"type": "program", "name": "ponder", "action": "start"}));
    studio.write("creators/me/face.toml", "channels.'propsrig/tongueOut'.default = 0.5");
    assert_eq!(
        socket.until(|frame| control(frame, "tongueOut") == 0.75)["programs"],
        json!(["ponder"])
    );
    studio.write("creators/me/face.toml", "controls = { a.drives.b = 1, b.drives.a = 1 }");
    eventually("the error", || {
        facts()["error"].as_str().filter(|own| own.contains("a -> b -> a")).map(drop)
    });
    assert_eq!(control(&obeyed(&mut socket, json!({"type": "hush"})).1, "tongueOut"), 0.75);

    studio.expect(0, "promote me --wrong 'other words'");
    std::fs::remove_file(studio.path("creators/me/face.toml")).unwrap();
    while socket.0.read().is_ok_and(|message| !message.is_close()) {}
    assert!(facts()["release"] == "r2" && facts()["error"].is_null());
}

#[test]
fn a_record_signs_all_that_it_saw_or_nothing() {
    let studio = Studio::promoted();
    let served = Served::start(&studio);
    let (mut seen, before) = (record(&served), studio.bytes("creators/me/build.json"));
    let promotion = served.expect(
        409,
        "POST /api/creators/me/promote",
        json!({"wrong": "little", "run": "seed1"}),
    );
    assert!(promotion["error"].as_str().unwrap().contains("did not win"));
    studio.write("stale.json", &seen.to_string());
    Take { audio_lag_ms: 40, ..EARLY }.write_audio(&studio.path("footage")).unwrap();
    studio.expect(0, "build me --until lag");
    studio.refuses("signoff me --from stale.json", &["stale.json", "timing early", "look again"]);
    served.expect(409, "POST /api/creators/me/signoff", seen.clone());
    studio.refuses("signoff you --from stale.json", &["stale.json", "is about me"]);
    studio.expect(2, "signoff me identity --from stale.json");
    seen["by"] = " ".into();
    served.expect(400, "POST /api/creators/me/signoff", seen);
    assert!(studio.bytes("creators/me/build.json") == before);

    studio.write("before.json", &record(&served).to_string());
    // The kept record of version 1, with the fingerprint of today's review.
    let kept = include_str!("formats/record-1.json")
        .replace("FINGERPRINT", record(&served)["decisions"][2]["fingerprint"].as_str().unwrap());
    studio.write("kept.json", &kept);
    assert_eq!(studio.answer(0, "signoff me --from kept.json")["decided"], json!(["timing early"]));
    let review = &studio.status()["reviews"][2];
    assert!(
        review["state"] == "rejected"
            && review["by"] == "a model"
            && review["note"] == "The lips come late."
    );
    studio.refuses("signoff me --from before.json", &["timing early", "look again"]);
}

#[test]
#[ignore = "needs Python with websockets, as ALIVE_TEST_PYTHON"]
fn websockets_example_client_makes_the_face_speak() {
    let studio = Studio::promoted();
    SHORT.write_audio(&studio.path("footage")).unwrap();
    let (served, mut python) = (
        Served::start(&studio),
        std::process::Command::new(std::env::var_os("ALIVE_TEST_PYTHON").unwrap()),
    );
    python
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/voice_agent.py"))
        .args([&served.address, "me"]);
    let ran = python.arg(studio.path("footage/short.wav")).output().unwrap();
    let said = String::from_utf8_lossy(&ran.stdout);
    assert!(
        ran.status.success() && said.contains("#####"),
        "{said}{}",
        String::from_utf8_lossy(&ran.stderr)
    );
}
