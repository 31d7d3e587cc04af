//! Tests `alive stream --to`, with receivers on loopback.

use std::io::Write;
use std::net::UdpSocket;
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{Json, Sandbox};
use crate::served::{ChildGuard, TIMEOUT};
use crate::stream::{BASE, curve, frames, pipe, run_tool, spawn_piped, with_speech};

const JAW: usize = 17;
const HEAD: usize = 52;

fn receiver() -> (UdpSocket, String) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

fn receive(socket: &UdpSocket) -> Option<Vec<u8>> {
    let mut bytes = [0; 1472];
    socket.recv(&mut bytes).ok().map(|count| bytes[..count].into())
}

/// Returns a Live Link packet's frame number and its 61 values.
fn unpack(packet: &[u8]) -> (usize, Vec<f32>) {
    let (head, values) = packet.split_at(packet.len() - 4 * 61);
    let number = u32::from_be_bytes(head[head.len() - 17..][..4].try_into().unwrap());
    (number as usize, values.as_chunks().0.iter().map(|&raw| f32::from_be_bytes(raw)).collect())
}

/// Streams `bytes` to the targets, whose `{}` stands for an address, and returns each one's packets.
fn capture<const N: usize>(
    sandbox: &Sandbox,
    flags: &str,
    targets: [&str; N],
    bytes: &[u8],
) -> [Vec<Vec<u8>>; N] {
    let receivers = targets.map(|_| receiver());
    let flag = |(target, (_, address)): (&&str, &(_, String))| {
        format!(" --to {}", target.replace("{}", address))
    };
    let line = format!(
        "{BASE} --rate 16000 {flags}{}",
        String::from_iter(targets.iter().zip(&receivers).map(flag))
    );
    std::thread::scope(|scope| {
        // An empty datagram marks the end.
        let read = |socket| {
            Vec::from_iter(std::iter::from_fn(|| {
                receive(socket).filter(|packet| !packet.is_empty())
            }))
        };
        let readers = receivers.each_ref().map(|(socket, _)| scope.spawn(move || read(socket)));
        let output = pipe(sandbox, &line, bytes);
        receivers
            .iter()
            .for_each(|(socket, address)| assert_eq!(socket.send_to(&[], address).unwrap(), 0));
        assert!(output.code == 0 && output.stdout.is_empty(), "{}", output.stderr);
        readers.map(|reader| reader.join().unwrap())
    })
}

#[test]
fn life_goes_on_before_any_sound_and_after_it() {
    let ((sandbox, bytes), (socket, address)) = (with_speech(Sandbox::empty(), 16_000), receiver());
    let line = format!("{BASE} --rate 16000 --to livelink://{address}");
    let mut child = ChildGuard(spawn_piped(&sandbox, &line));
    let mut values = std::iter::from_fn(|| receive(&socket)).map(|packet| unpack(&packet).1);
    assert!(values.any(|values| values[0] > 0.5 && values[HEAD] != 0.0));
    child.0.stdin.as_mut().unwrap().write_all(&bytes[..32_000]).unwrap();
    assert!(values.any(|values| values[JAW] > 0.15));
    // The sound stopped in the middle of a word, and stdin is still open.
    let mut resting_frames = 0;
    assert!(values.any(|values| {
        resting_frames = if values[JAW] < 0.02 { resting_frames + 1 } else { 0 };
        resting_frames > 60 && values[0] > 0.5
    }));
    drop(child.0.stdin.take());
    assert!(child.0.wait().unwrap().success());
}

#[test]
fn a_target_where_nobody_listens_is_reported_once_and_the_rest_go_on() {
    let (sandbox, bytes) = with_speech(Sandbox::empty(), 16_000);
    // A socket that is connected to another peer keeps its port, and refuses our packets.
    let [(deaf, nobody), (socket, address)] = [receiver(), receiver()];
    deaf.connect(&address).unwrap();
    let line = format!("{BASE} --rate 16000 --to vmc://{nobody} --to livelink://{address}");
    let output = pipe(&sandbox, &line, &bytes[..16_000]);
    assert_eq!((output.code, output.stderr.matches("nobody is listening").count()), (0, 1));
    assert!(output.stderr.contains(&format!("vmc://{nobody}")));
    socket.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
    let (last, values) = unpack(&std::iter::from_fn(|| receive(&socket)).last().unwrap());
    assert!(last >= 30 && values[JAW] < 0.02);
}

#[test]
#[ignore = "needs Python with pylivelinkface and python-osc, as ALIVE_TEST_PYTHON"]
fn decoders_read_the_values_that_are_printed() {
    let (sandbox, bytes) = with_speech(Sandbox::empty(), 16_000);
    let targets = ["livelink://{}/Ada", "vmc://{}/perfect-sync", "vmc://{}"];
    let decode = |protocol: &str, packets: &[Vec<u8>]| {
        sandbox.write("packets.json", json!(packets).to_string());
        let path = sandbox.path("packets.json");
        run_tool("ALIVE_TEST_PYTHON", "decode_packets.py", &[protocol, path.to_str().unwrap()])
    };
    let [live_link, perfect, presets] = capture(&sandbox, "", targets, &bytes);
    let decoded = [("livelink", &live_link), ("vmc", &perfect), ("vmc", &presets)]
        .map(|(protocol, packets)| decode(protocol, packets));
    assert!(decoded.iter().all(|frames| frames.items().len() == live_link.len()));
    let mut widest = 0.0f64;
    for (index, packet) in live_link.iter().enumerate() {
        let [face, perfect, presets] = decoded.each_ref().map(|frames| &frames[index]);
        assert_eq!(
            [&face["subject"], &face["fps"], &face["has_face"]],
            [&json!("Ada"), &json!(60), &json!(true)]
        );
        let value = |name: &str| face["values"][name].number();
        for name in alive_rig::arkit::NAMES.map(|name| name[..1].to_uppercase() + &name[1..]) {
            assert_eq!(value(&name), perfect[&name][0].number(), "{name}");
        }
        assert_eq!(presets["Blink_L"][0].number(), value("EyeBlinkLeft"));
        assert!(presets["JawOpen"].is_null() && perfect["A"].is_null());
        assert!((perfect["/VMC/Ext/T"][0].number() - unpack(packet).0 as f64 / 60.0).abs() < 1e-5);
        // In Unity, a turn to the face's own right and a look down are positive.
        let turn = |bone: &str, axis: usize| 2.0 * perfect[bone][3 + axis].number();
        let pairs = [
            (turn("Head", 1), -value("HeadYaw")),
            (turn("Head", 0), -value("HeadPitch")),
            (turn("LeftEye", 1), value("LeftEyeYaw")),
            (turn("RightEye", 0), value("RightEyePitch")),
        ];
        assert!(pairs.iter().all(|(a, b)| (a - b).abs() < 0.01), "{pairs:?}");
        assert!(value("LeftEyeYaw") * (value("EyeLookInLeft") - value("EyeLookOutLeft")) >= 0.0);
        widest = widest
            .max(["A", "I", "U", "E", "O"].iter().map(|name| presets[name][0].number()).sum());
    }
    assert!(widest > 0.5, "{widest}");

    // With the longest look-ahead, the frames that are sent are the ones that are printed.
    let flags = "--no-life --fps 60 --lookahead-ms 680";
    let [packets] = capture(&sandbox, flags, ["livelink://{}"], &bytes);
    let printed =
        curve(&frames(&sandbox, &format!("{BASE} --rate 16000 {flags}"), &bytes), "jawOpen");
    let is_printed = |face: &&Value| {
        let jaw = face["values"]["JawOpen"].number() as f32;
        jaw > 0.05 && printed.iter().any(|other| (other - jaw).abs() < 6e-6)
    };
    let open_frames = printed.iter().filter(|&&jaw| jaw > 0.05).count();
    assert!(
        2 * decode("livelink", &packets).items().iter().filter(is_printed).count() > open_frames
    );
}
