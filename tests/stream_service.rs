//! Tests streams on the service's socket, faces with no creator, and other sites' pages.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::Message;

use crate::sandbox::{Json, Sandbox};
use crate::served::{Server, Socket};
use crate::stream::{run_tool, with_speech};

pub fn serve_base(sandbox: &Sandbox, flags: &str) -> Server {
    Server::from_command(
        &mut sandbox.command(&format!("studio --port 0 --no-open --driver spectral {flags}")),
    )
}

fn url(server: &Server) -> String {
    format!("ws://{}/api/faces/base/socket?token={}", server.host, server.token)
}

fn ask(socket: &mut Socket, mut command: Value) -> Value {
    command["id"] = "asked".into();
    socket.send(command);
    socket.until(|message| message["id"] == "asked")
}

fn begin(socket: &mut Socket, rate: u32, bytes: &[u8], chunk: usize) -> Value {
    let reply = ask(socket, json!({"type": "begin", "rate": rate}));
    assert_eq!(reply["lookahead_ms"], 120, "{reply}");
    bytes.chunks(chunk).for_each(|chunk| socket.0.send(Message::binary(chunk.to_vec())).unwrap());
    reply["speech"].clone()
}

fn jaw(frame: &Value) -> Option<f64> {
    frame["weights"]["jawOpen"].as_f64()
}

#[test]
fn a_burst_of_odd_chunks_is_all_spoken_and_an_interruption_says_how_much_was() {
    let (sandbox, bytes) = with_speech(Sandbox::empty(), 24_000);
    let server = serve_base(&sandbox, "");
    let mut socket = Socket::open(&format!("{}&weights=arkit", url(&server)));
    let first = begin(&mut socket, 24_000, &bytes, 101);
    let second = begin(&mut socket, 24_000, &bytes.repeat(20), 9600);
    socket.until(|frame| jaw(frame) > Some(0.15) && frame["speech"][0]["id"] == first);
    let finished = socket.until(|message| message["type"] == "finished");
    let played = bytes.len() as f64 / 48_000.0;
    assert_eq!(
        finished,
        json!({"type": "finished", "speech": first, "played": played, "interrupted": false})
    );

    let frame = socket.until(|frame| {
        frame["speech"][0]["seconds"].as_f64() > Some(0.5) && jaw(frame) > Some(0.15)
    });
    let reply = ask(&mut socket, json!({"type": "interrupt"}));
    let frames_since = reply["frame"].number() - 1.0 - frame["frame"].number();
    let expected = frame["speech"][0]["seconds"].number() + frames_since / 60.0;
    assert!(
        reply["speech"] == second && (reply["played"].number() - expected).abs() < 1e-3,
        "{reply}"
    );
    let later = socket.until(|frame| {
        frame["type"] == "frame" && frame["frame"].number() >= reply["frame"].number() + 8.0
    });
    assert!(jaw(&later) < Some(0.02) && later["speech"] == json!([]));
    assert_eq!(ask(&mut socket, json!({"type": "hush"}))["played"], reply["played"]);

    // A chunk that was on its way is ignored, and a file is not.
    socket.0.send(Message::binary(bytes)).unwrap();
    socket.0.send(Message::binary(sandbox.bytes("line.wav"))).unwrap();
    assert_eq!(
        socket.until(|message| message["type"] == "error" || message["type"] == "done")["phrases"],
        1
    );
}

#[test]
fn a_stalled_stream_rests_makes_way_and_then_goes_on() {
    let (sandbox, bytes) = with_speech(Sandbox::empty(), 16_000);
    let server = serve_base(&sandbox, "");
    let [mut stalled, mut other] =
        [""; 2].map(|_| Socket::open(&format!("{}&weights=arkit", url(&server))));
    let id = begin(&mut stalled, 16_000, &bytes[..32_000], 640);
    other.until(|frame| frame["speech"][0]["id"] == id);
    other.until(|frame| frame["speech"] == json!([]) && jaw(frame) < Some(0.02));

    let (status, _) = server.send("POST /api/faces/base/speech", &sandbox.bytes("line.wav"));
    assert_eq!(status, 200);
    stalled.0.send(Message::binary(bytes.repeat(20))).unwrap();
    let frame = other.until(|frame| frame["speech"][0]["id"] == id);
    assert!(frame["speech"][0]["seconds"].number() >= 0.9, "{frame}");
    let (status, body) = server.send("POST /api/faces/base/speech", &sandbox.bytes("line.wav"));
    assert!(status == 409 && String::from_utf8(body).unwrap().contains("a stream is speaking"));
    ask(&mut other, json!({"type": "interrupt"}));
    assert_eq!(stalled.until(|message| message["type"] == "finished")["interrupted"], true);
}

#[test]
fn streams_play_in_order_and_an_interruption_names_the_one_that_plays() {
    let (sandbox, bytes) = with_speech(Sandbox::empty(), 16_000);
    let server = serve_base(&sandbox, "");
    let [mut dry, mut socket] = [""; 2].map(|_| Socket::open(&url(&server)));
    let id = begin(&mut dry, 16_000, &bytes[..16_000], 6400);
    socket.until(|frame| frame["speech"][0]["id"] == id);
    socket.until(|frame| frame["speech"] == json!([]));
    // The silent stream's first frames are ready sooner.
    for (sound, lookahead_ms) in [(bytes.repeat(10), 2000), (vec![0; 32_000], 40)] {
        socket.send(json!({"type": "begin", "rate": 16_000, "lookahead_ms": lookahead_ms}));
        socket.0.send(Message::binary(sound)).unwrap();
    }
    let frame = socket.until(|frame| frame["speech"][0]["seconds"].as_f64() > Some(0.1));
    assert_eq!(frame["speech"][0]["id"].number(), id.number() + 1.0);
    assert_eq!(ask(&mut dry, json!({"type": "interrupt"}))["speech"], frame["speech"][0]["id"]);
}

#[test]
fn a_client_that_leaves_ends_its_stream() {
    let (sandbox, bytes) = with_speech(Sandbox::empty(), 16_000);
    let server = serve_base(&sandbox, "");
    let [mut leaver, mut other] = [""; 2].map(|_| Socket::open(&url(&server)));
    let id = begin(&mut leaver, 16_000, &bytes.repeat(10), 6400);
    other.until(|frame| frame["speech"][0]["received"] == 10.0 * bytes.len() as f64 / 32_000.0);
    drop(leaver);
    let next = begin(&mut other, 16_000, &bytes, 6400);
    other.until(|frame| frame["speech"][0]["id"] == id && frame["speech"][1]["id"] == next);
}

#[test]
fn a_flood_is_held_up_and_none_of_it_is_lost() {
    let server = serve_base(&Sandbox::empty(), "");
    let [mut flood, mut watcher] = [""; 2].map(|_| Socket::open(&url(&server)));
    begin(&mut flood, 8000, &[], 1);
    flood.0.get_ref().set_write_timeout(Some(Duration::from_secs(2))).unwrap();
    // Each chunk lasts a second. Those that the server does not take wait in the system's buffers.
    let sent =
        (0..20_000).take_while(|_| flood.0.send(Message::binary(vec![0; 16_000])).is_ok()).count();
    assert!((300..20_000).contains(&sent), "{sent}");
    let frame = watcher.until(|frame| frame["speech"][0]["received"].as_f64() > Some(304.0));
    let ahead = frame["speech"][0]["received"].number() - frame["speech"][0]["seconds"].number();
    assert!(ahead < 301.1, "{frame}");
}

#[test]
fn a_bad_stream_is_refused_once_and_the_socket_lives_on() {
    let (sandbox, _) = with_speech(Sandbox::empty(), 16_000);
    let server = serve_base(&sandbox, "");
    let mut socket = Socket::open(&url(&server));
    let cases = [
        (json!({"type": "begin"}), "rate"),
        (json!({"type": "begin", "rate": 5}), "8000 to 192000"),
        (json!({"type": "begin", "rate": 16_000, "lookahead_ms": 1}), "40 to 2000"),
    ];
    for (command, words) in cases {
        assert!(ask(&mut socket, command)["error"].string().contains(words));
    }
    begin(&mut socket, 16_000, &sandbox.bytes("line.wav"), 1000);
    assert!(
        socket.until(|message| message["type"] == "error")["error"].string().contains("22050 Hz")
    );
    socket.send(json!({"type": "begin", "rate": 22_050}));
    assert_eq!(
        socket.until(|message| message["type"] == "error" || message["type"] == "done")["type"],
        "done"
    );
    socket.0.send(Message::binary(sandbox.bytes("line.wav"))).unwrap();
    socket.until(|frame| frame["speech"][0]["received"].as_f64() > Some(2.0));
}

#[test]
fn the_studio_serves_a_checkpoint_folder_or_a_rig_with_no_creator() {
    let (promoted, sandbox) = (Sandbox::promoted(), Sandbox::empty());
    crate::sandbox::copy(&promoted.path("checkpoints/me"), &sandbox.path("given"));
    crate::avatar_files::write_avatar(&sandbox);
    for (flags, name, release) in
        [("given", "me", json!("r1")), ("--rig avatar.gltf --driver spectral", "base", Value::Null)]
    {
        let server = Server::from_command(
            &mut sandbox.command(&format!("studio --port 0 --no-open {flags}")),
        );
        let studio = server.expect(200, "GET /api/studio", Value::Null);
        assert_eq!([&studio["guest"], &studio["creator"]], [name; 2]);
        assert_eq!(
            server.expect(200, &format!("GET /api/faces/{name}"), Value::Null)["release"],
            release
        );
        let (status, _) = server
            .send(&format!("POST /api/faces/{name}/speech"), &promoted.bytes("footage/line.wav"));
        assert_eq!(status, 200);
    }
    sandbox.expect(2, "studio given --rig avatar.gltf");
}

#[test]
fn only_an_allowed_origin_gets_in_and_it_still_needs_the_token() {
    let sandbox = Sandbox::empty();
    let server = serve_base(&sandbox, "--allow-origin http://localhost:8000/");
    let cases = [
        ("GET", "http://localhost:8000", server.token.as_str(), "200", true),
        ("GET", "http://localhost:8000", "", "401", true),
        ("OPTIONS", "http://localhost:8000", "", "204", true),
        ("GET", "http://localhost:8001", &server.token, "403", false),
        ("OPTIONS", "http://localhost:8001", "", "403", false),
    ];
    for (method, origin, token, status, is_readable) in cases {
        let (mut stream, mut reply) = (TcpStream::connect(&server.host).unwrap(), String::new());
        let head = format!(
            "{method} /api/faces/base?token={token} HTTP/1.1\r\nHost: {}\r\nOrigin: {origin}",
            server.host
        );
        write!(stream, "{head}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        assert_eq!(
            (&reply[9..12], reply.contains("access-control-allow-origin")),
            (status, is_readable),
            "{head}"
        );
    }
    sandbox.expect(2, "studio --allow-origin '*'");
}

#[test]
#[ignore = "needs Python with Pipecat, as ALIVE_TEST_PIPECAT"]
fn pipecat_example_speaks_bursts_in_step_and_stops_when_interrupted() {
    let (sandbox, _) = with_speech(Sandbox::empty(), 16_000);
    let (server, wav) = (serve_base(&sandbox, ""), sandbox.path("line.wav"));
    let report =
        run_tool("ALIVE_TEST_PIPECAT", "check_pipecat.py", &[&url(&server), wav.to_str().unwrap()]);
    let [heard, played, rest, copies] =
        ["heard", "played", "rest", "copies"].map(|key| report[key].number());
    assert!(heard < 3.0 && (heard - played).abs() < 0.2 && rest < 0.02, "{heard} {played} {rest}");
    assert!(report["is_intact"] == true && (copies - 2.0).abs() < 0.05, "{copies}");

    let line = "stream --driver spectral --no-life --fps 60 --lookahead-ms 680";
    let printed = crate::stream::curve(
        &crate::stream::frames(&sandbox, line, &sandbox.bytes("line.wav")),
        "jawOpen",
    );
    let pair = |entry: &Value| {
        Some((*printed.get((60.0 * entry[0].number()).round() as usize)?, entry[1].number() as f32))
    };
    let (meant, shown): (Vec<_>, Vec<_>) = report["jaw"].items().iter().filter_map(pair).unzip();
    let r = alive_math::statistics::correlation(&meant, &shown);
    assert!(r > 0.7, "{r}");
}
