//! Tests the pages that stream: Operate's microphone, and the example page.

use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::chromium::Chromium;
use crate::sandbox::{Json, Sandbox};
use crate::served::{ChildGuard, Server, eventually};
use crate::stream::with_speech;
use crate::stream_service::serve_base;

const JAW: usize = 17;

fn frame(server: &Server) -> Value {
    server.expect(200, "GET /api/faces/base/frame", Value::Null)
}

#[test]
#[ignore = "needs Chromium"]
fn browser_speaks_from_the_microphone_until_it_is_stopped() {
    let (sandbox, _) = with_speech(Sandbox::empty(), 16_000);
    let sound = format!("--use-file-for-fake-audio-capture={}", sandbox.path("line.wav").display());
    let browser = Chromium::with_flags(&[
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        &sound,
    ]);
    let server = serve_base(&sandbox, "");
    browser.open(&server.address);
    browser.press("Microphone");
    browser.wait_for("shows('Speak, and the face follows') && !named('review')");
    eventually("an open mouth", || (frame(&server)["controls"][JAW].number() > 0.15).then_some(()));
    browser.save_screenshots("microphone");
    browser.press("Stop the microphone");
    eventually("the stream's end", || (frame(&server)["speech"] == json!([])).then_some(()));

    browser.press("Microphone");
    browser.wait_for("shows('Speak, and the face follows')");
    // Hush ends only a stream that has reached the service.
    eventually("a second stream", || (frame(&server)["speech"] != json!([])).then_some(()));
    browser.press("Hush");
    browser.wait_for("named('Microphone')");
}

#[test]
#[ignore = "needs Chromium"]
fn browser_says_why_there_is_no_microphone() {
    let (server, browser) =
        (serve_base(&Sandbox::empty(), ""), Chromium::with_flags(&["--deny-permission-prompts"]));
    browser.open(&server.address);
    browser.press("Microphone");
    browser.wait_for("shows('The microphone cannot be used') && named('Microphone')");
}

#[test]
#[ignore = "needs Chromium"]
fn browser_example_page_speaks_only_where_its_origin_is_allowed() {
    let (sandbox, _) = with_speech(Sandbox::empty(), 16_000);
    sandbox.ffmpeg("-stream_loop 20 -i line.wav long.wav");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let mut python = Command::new("python3");
    python.args(["-m", "http.server", &port, "--bind", "127.0.0.1", "--directory"]);
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/web"));
    let _site = ChildGuard(python.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    eventually("the site", || std::net::TcpStream::connect(format!("127.0.0.1:{port}")).ok());
    let (origin, browser) = (format!("http://127.0.0.1:{port}"), Chromium::start());
    browser.open(&origin);
    browser.wait_for("document.forms[0]?.onsubmit");
    let input = browser.call("Runtime.evaluate", json!({"expression": "$('[name=sound]')"}));
    let files =
        json!({"objectId": input["result"]["objectId"], "files": [sandbox.path("long.wav")]});
    browser.call("DOM.setFileInputFiles", files);

    let [closed, open] =
        ["", &format!("--allow-origin {origin}")].map(|flags| serve_base(&sandbox, flags));
    browser.fill("address", &closed.address);
    browser.press("Speak");
    browser.wait_for("shows('No connection')");
    browser.fill("address", &open.address);
    browser.press("Speak");
    browser.wait_for("shows('Speaking')");
    eventually("an open mouth", || {
        (browser.canvas(0).get_pixel(150, 222).0 == [128, 0, 0]).then_some(())
    });
    browser.save_screenshots("example");
    browser.press("Interrupt");
    browser.wait_for("shows('Interrupted after')");
}
