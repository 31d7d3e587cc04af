//! Tests the live face's page: its queue of sounds, and its sliders.

use alive_media::{SAMPLE_RATE, write_wav};
use serde_json::{Value, json};

use crate::chromium::Chromium;
use crate::sandbox::{Json, Sandbox};
use crate::served::{Server, eventually};

const COMMANDS: &str = "POST /api/faces/me/commands";
const ON_THE_FACE: [u32; 2] = [300, 300];
const ON_THE_HEADER: [u32; 2] = [5, 5];

fn operate(sandbox: &Sandbox) -> (Server, Chromium) {
    let (server, browser) = (Server::start(sandbox), Chromium::start());
    browser.open(&format!("{}#operate/me", server.address));
    browser.wait_for("shows('Drop a sound on the face') && $('[name=happy]')");
    (server, browser)
}

fn frame(server: &Server) -> Value {
    server.expect(200, "GET /api/faces/me/frame", Value::Null)
}

#[track_caller]
fn wait_for_queue(browser: &Chromium, lines: &str) {
    browser.wait_for(&format!(
        "[...$('.queue').children].map((line) => line.textContent).join(', ') === {}",
        json!(lines)
    ));
}

#[test]
#[ignore = "needs Chromium"]
fn browser_queues_sounds_in_order_and_a_bad_file_stops_none_of_them() {
    let sandbox = Sandbox::promoted().with_short_audio();
    sandbox.write("notes $&.txt", "These are words, and not a sound.");
    let (server, browser) = operate(&sandbox);
    browser.drop_files(ON_THE_FACE, &[sandbox.path("footage/late.wav")]);
    wait_for_queue(&browser, "late.wav (now)");
    let first = frame(&server)["speech"][0]["id"].take();

    let files = ["footage/line.wav", "notes $&.txt", "profiles", "footage/short.wav"];
    browser.drop_files(ON_THE_HEADER, &files.map(|name| sandbox.path(name)));
    wait_for_queue(&browser, "late.wav (now), line.wav (waiting), short.wav (waiting)");
    browser.wait_for(
        "shows('notes $&.txt') && shows('profiles is not a sound file') && !shows('the upload')",
    );
    assert_eq!(frame(&server)["speech"][0]["id"], first);
    browser.save_screenshots("queue");
    browser.press("Hush");
    wait_for_queue(&browser, "");
}

#[test]
#[ignore = "needs Chromium"]
fn browser_says_when_a_sound_has_no_speech() {
    let sandbox = Sandbox::promoted();
    write_wav(&sandbox.path("silence.wav"), &vec![0.0; 40 * SAMPLE_RATE as usize]).unwrap();
    let (_server, browser) = operate(&sandbox);
    browser.drop_files(ON_THE_FACE, &[sandbox.path("silence.wav")]);
    browser.wait_for(
        "shows('no speech in silence.wav') && $('.stage output').value.includes('no speech')",
    );
}

#[test]
#[ignore = "needs Chromium"]
fn browser_sliders_follow_the_server_unless_held_and_reset_rests_the_face() {
    let sandbox = Sandbox::promoted();
    let (server, browser) = operate(&sandbox);
    let write = |keys: Value| server.expect(200, COMMANDS, json!({"type": "write", "keys": keys}));
    write(json!({"poses/happy/weight": 0.75}));
    browser.wait_for("$('[name=happy]').value === '0.75'");

    browser.run("$('[name=happy]').closest('details').open = true; $('[name=happy]').scrollIntoView({block: 'center'})");
    browser.mouse_events_on("[name=happy]", [0.25, 0.5], &["mousePressed"]);
    eventually("the dragged value", || {
        frame(&server)["written"]["poses/happy/weight"].as_f64().filter(|value| *value < 0.5)
    });
    // The other slider shows when the page has seen this write.
    write(json!({"poses/happy/weight": 1, "poses/sad/weight": 0.5}));
    browser.wait_for("$('[name=sad]').value === '0.5'");
    assert!(browser.run("$('[name=happy]').valueAsNumber").number() < 0.5);
    browser.mouse_events_on("[name=happy]", [0.25, 0.5], &["mouseReleased"]);
    browser.wait_for("$('[name=happy]').value === '1'");

    server.expect(200, COMMANDS, json!({"type": "program", "name": "ponder", "action": "start"}));
    write(json!({"standard/vizij/conversation/thinking": 1}));
    browser.wait_for("$('[name=ponder]').checked");
    // The program owns this key, so the write is refused and the slider goes back.
    browser.run("$('[name=concerned]').value = 1; $('[name=concerned]').oninput()");
    browser.wait_for("shows('running program') && $('[name=concerned]').value === '0'");
    browser.press("Reset the face");
    browser.wait_for("!$('[name=ponder]').checked && ['happy', 'sad'].every((name) => $(`[name=${name}]`).value === '0')");
    assert_eq!(frame(&server)["written"], json!({}));
}

#[test]
#[ignore = "needs Chromium"]
fn browser_marks_a_slider_that_moves_nothing() {
    let sandbox = Sandbox::promoted();
    sandbox.write("creators/me/face.toml", "controls.loose = {}");
    let (_server, browser) = operate(&sandbox);
    let is_marked = |name: &str| {
        browser.run(&format!(
            "$('[name={name}]').closest('label').textContent.includes('moves nothing')"
        ))
    };
    assert_eq!(["loose", "happy"].map(is_marked), [true, false]);
    browser.save_screenshots("moves-nothing");
}
