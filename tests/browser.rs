//! Tests the pages in a real browser.

use std::process::Command;

use alive_synthetic::Take;
use image::RgbImage;
use serde_json::{Value, json};

use crate::chromium::Chromium;
use crate::exports::metahuman;
use crate::sandbox::{EARLY, Json, LATE, PROFILE, Sandbox};
use crate::served::{ChildGuard, Server, eventually};

pub const MARKUP: &str = "<img src=x onerror=\"document.title='hacked'\"></script> & fine";
pub const REVIEWER: &str = "<b>a model</b>";
const TIMING_SIGNOFFS: &str = "creators/me/build/motion/joins_acked.json";

fn pixel_fraction(
    image: &RgbImage,
    [left, top, right, bottom]: [f32; 4],
    matches: impl Fn([u8; 3]) -> bool,
) -> f32 {
    let (width, height) = (image.width() as f32, image.height() as f32);
    // The bounds are offsets from the centre in units of image height, which sets the view's scale.
    let inside = image.enumerate_pixels().filter(|&(x, y, _)| {
        (left..right).contains(&((x as f32 - width / 2.0) / height))
            && (top..bottom).contains(&(y as f32 / height - 0.5))
    });
    let hits = Vec::from_iter(inside.map(|(_, _, pixel)| matches(pixel.0)));
    hits.iter().filter(|hit| **hit).count() as f32 / hits.len() as f32
}

/// Expects skin in the centre and none in a corner.
#[track_caller]
fn assert_shows_a_face(image: &RgbImage) {
    let is_skin = |[red, green, blue]: [u8; 3]| red > 110 && red > green && green > blue;
    let skin_fractions = [[-0.15, -0.35, 0.15, 0.15], [-0.42, 0.3, -0.35, 0.5]]
        .map(|region| pixel_fraction(image, region, is_skin));
    assert!(skin_fractions[0] > 0.8 && skin_fractions[1] == 0.0, "{skin_fractions:?}");
}

/// The fraction of the mouth region that shows teeth or the dark interior.
fn openness(image: &RgbImage) -> f32 {
    pixel_fraction(image, [-0.08, 0.15, 0.08, 0.29], |[red, _, blue]| {
        red < 70 || blue > red.saturating_sub(25)
    })
}

pub fn submit_review(browser: &Chromium, question: &str, button: &str) {
    browser.wait_for(&format!("shows({})", json!(question)));
    browser.fill("note", MARKUP);
    browser.fill("by", REVIEWER);
    browser.press(button);
}

fn assert_markup_is_escaped(browser: &Chromium) {
    browser.wait_for(&format!("shows({}) && shows({})", json!(MARKUP), json!(REVIEWER)));
    assert_eq!(browser.run("Boolean($('img[src=x], b')) || document.title === 'hacked'"), false);
}

fn sign_off_with_markup(sandbox: &Sandbox, review: &str) {
    let note = shlex::try_quote(MARKUP).unwrap();
    sandbox.expect(0, &format!("signoff me {review} --by '{REVIEWER}' --note {note}"));
}

pub fn unreviewed() -> Sandbox {
    let sandbox = Sandbox::promoted();
    ["creators/me/build.json", TIMING_SIGNOFFS]
        .iter()
        .for_each(|name| std::fs::remove_file(sandbox.path(name)).unwrap());
    std::fs::remove_dir_all(sandbox.path("checkpoints")).unwrap();
    sandbox
}

#[test]
#[ignore = "needs Chromium and ffmpeg"]
fn browser_follows_a_build_reviews_signs_off_promotes_and_speaks() {
    let sandbox = unreviewed();
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args("-v error -f lavfi -i nullsrc=s=64x48:r=25:d=45,geq=16+4*mod(N\\,50):128:128 -c:v mpeg4 -q:v 1 footage/late.mp4".split(' '));
    assert!(ffmpeg.current_dir(sandbox.path("")).status().unwrap().success());
    sandbox.add_setting(&LATE, "video = '../footage/late.mp4'");
    sandbox.edit(PROFILE, "faces =", &format!("about = {}\nfaces =", json!(MARKUP)));
    sandbox.edit(PROFILE, "steps = 200", "steps = 210");
    sandbox.expect(3, "build me");
    let (server, browser) = (Server::start(&sandbox), Chromium::start());
    browser.open(&server.address);
    browser.press("Or review here");

    browser.wait_for("$('.heads canvas')?.width > 300");
    [0, 1].into_iter().for_each(|index| assert_shows_a_face(&browser.canvas(index)));
    browser.save_screenshots("identity");
    let from_the_front = browser.canvas(1);
    browser.press("Profile");
    assert!(browser.canvas(1) != from_the_front);
    submit_review(&browser, "look like this person", "Sign off");

    browser.wait_for("$('.video canvas')?.width === 64");
    let frame = || browser.run("parseInt($('.frame').value.slice(6))").as_u64().unwrap();
    let first = frame();
    for step in 1..=3 {
        browser.press("frame ›");
        eventually("the next frame", || (frame() == first + step).then_some(()));
        // The video's brightness encodes its frame number.
        let brightness = f64::from(browser.canvas(0)[(30, 20)][1]);
        assert_eq!((brightness * 219.0 / 255.0 / 4.0).round() as u64, (first + step) % 50);
    }
    let before = [1, 2].map(|index| browser.canvas(index));
    browser.run("$('[aria-label=speed]').selectedIndex = 2; $('[aria-label=speed]').onchange()");
    browser.press("Play");
    browser.wait_for("$('audio').playbackRate === 0.25 && $('audio').currentTime > 0.3");
    eventually("both mouths moving", || {
        (browser.canvas(1) != before[0] && browser.canvas(2) != before[1]).then_some(())
    });
    browser.save_screenshots("timing");
    submit_review(&browser, "In late", "Sign off");
    submit_review(&browser, "In early", "Sign off");
    assert_markup_is_escaped(&browser);

    let without_times = || {
        let mut records = [
            sandbox.json("creators/me/build.json")["motion"]["identity"].take(),
            sandbox.json(TIMING_SIGNOFFS)["recordings"]["late"].take(),
        ];
        records.iter_mut().for_each(|decision| assert!(decision["when"].take().is_string()));
        records
    };
    let from_the_page = without_times();
    sign_off_with_markup(&sandbox, "identity");
    sign_off_with_markup(&sandbox, "timing");
    assert_eq!(without_times(), from_the_page);

    browser.press("progress");
    browser.wait_for("shows('alive build me')");
    let mut build = ChildGuard(sandbox.spawn("build me"));
    // The build is paused, as a fast machine could finish training between two of the page's polls.
    let activity = sandbox.path("creators/me/build/cache/.activity");
    eventually("training", || {
        std::fs::read_to_string(&activity).ok().filter(|text| text.contains("train"))
    });
    let signal = |name: &str| {
        let kill = format!("kill -{name} {}", build.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    };
    signal("STOP");
    browser.wait_for("shows('Building: train')");
    browser.save_screenshots("progress");
    signal("CONT");
    assert_eq!(build.0.wait().unwrap().code(), Some(3));
    browser.press("Or promote here");
    browser.wait_for("$('.winner') && $('img').naturalWidth > 0 && shows('Mouth check')");
    browser.save_screenshots("promote");
    browser.fill("wrong", " ");
    browser.press("Promote seed");
    browser.wait_for("shows('Say what is still wrong')");
    browser.fill("wrong", MARKUP);
    browser.press("Promote seed");
    browser.press("Operate it");
    assert_eq!(sandbox.run_json(0, "releases me")[0]["wrong"], MARKUP);

    check_live_controls(&sandbox, &server, &browser);
    browser.open_file(&sandbox.path(sandbox.status()["report"].string()));
    browser.wait_for(&format!("document.readyState === 'complete' && shows({})", json!(MARKUP)));
    assert_eq!(browser.run("Boolean($('img[src=x], b, script'))"), false);
}

fn check_live_controls(sandbox: &Sandbox, server: &Server, browser: &Chromium) {
    browser.wait_for("shows('Drop a sound on the face') && $('[name=happy]')");
    let (frame, at_rest) =
        (|| server.expect(200, "GET /api/faces/me/frame", Value::Null), browser.canvas(0));
    assert_shows_a_face(&at_rest);
    browser.drop_files([300, 300], &[sandbox.path("footage/late.wav")]);
    browser.press("Nod");
    browser.wait_for("$('.stage output').value === 'Speaking'");
    eventually("an open mouth", || {
        (openness(&browser.canvas(0)) > openness(&at_rest) + 0.05).then_some(())
    });
    browser.press("Hush");
    eventually("a closed mouth", || {
        (openness(&browser.canvas(0)) < openness(&at_rest) + 0.02).then_some(())
    });

    eventually("the gaze on the pointer", || {
        browser.mouse_events([0.9, 0.2], &["mouseMoved"]);
        Some(frame()).filter(|frame| {
            frame["target"] == "pointer"
                && frame["gaze"][0].as_f64() > Some(0.3)
                && frame["gaze"][1].as_f64() > Some(0.1)
        })
    });
    eventually("the poke", || {
        browser.mouse_events([0.4, 0.6], &["mousePressed", "mouseReleased"]);
        (browser.run("Boolean($('dd.poke')) && $('.running').textContent === 'tracking'") == true)
            .then_some(())
    });
    browser.run("$('[name=happy]').value = 1; $('[name=happy]').oninput()");
    browser.run("$('[aria-label=clip]').value = 'tilt'; $('.desk [type=checkbox]').click()");
    browser.press("Play");
    eventually("the smile and the clip", || {
        Some(frame()).filter(|frame| {
            frame["controls"][23].as_f64() > Some(0.6)
                && frame["clips"]["tilt"]["state"] == "playing"
        })
    });
    browser.save_screenshots("operate");
    sandbox.write("creators/me/face.toml", "poses.'<i>sly</i>'.values.'arkit/cheekPuff' = 1");
    browser.wait_for("shows('<i>sly</i>') && !$('i') && $('[name=happy]').value === '1'");
}

#[test]
#[ignore = "needs Chromium"]
fn browser_cannot_sign_from_a_stale_page_or_from_another_site() {
    let sandbox = unreviewed();
    let (server, browser) = (Server::start(&sandbox), Chromium::start());
    let record = json!(crate::service::record(&server).to_string());
    browser.open(&format!("{}#review/me", server.address));
    browser.press("timing early");
    Take { audio_lag_ms: 40, ..EARLY }.write_audio(&sandbox.path("footage")).unwrap();
    sandbox.expect(3, "build me");
    submit_review(&browser, "In early", "Sign off");
    browser.wait_for("$('.decision .warning') && named('Load the review again')");

    // Another site is refused even if it has the token.
    sandbox.write("other.html", "<p>another site");
    browser.open_file(&sandbox.path("other.html"));
    browser.wait_for("shows('another site')");
    let [read_url, sign_url, socket_url] = ["creators", "creators/me/signoff", "faces/me/socket"]
        .map(|path| format!("//{}/api/{path}?token={}", server.host, server.token));
    let body = format!(
        "JSON.stringify({{...JSON.parse({record}), decisions: JSON.parse({record}).decisions.slice(0, 1)}})"
    );
    browser.run(&format!("fetch('http:{sign_url}', {{method: 'POST', mode: 'no-cors', body: {body}}}).catch(() => {{}})"));
    let fetch = format!("fetch('http:{read_url}').then(() => 'read', () => 'refused')");
    assert_eq!(browser.run(&fetch), "refused");
    assert_eq!(browser.run(&format!("new Promise((end) => Object.assign(new WebSocket('ws:{socket_url}'), {{onopen: () => end('open'), onerror: () => end('refused')}}))")), "refused");
    assert_eq!(sandbox.review_states(), ["unsigned"; 3]);
}

#[test]
#[ignore = "needs Chromium"]
fn browser_reviews_from_one_file_and_gives_back_a_record() {
    let (sandbox, elsewhere, browser) = (unreviewed(), Sandbox::empty(), Chromium::start());
    sign_off_with_markup(&sandbox, "timing --recording early");
    sandbox.refuses("review me -o review.png", &["review.png", ".html"]);
    sandbox.expect(0, &format!("review me -o {}", elsewhere.path("review.html").display()));
    let downloads = json!({"behavior": "allow", "downloadPath": elsewhere.path("")});
    browser.call("Page.setDownloadBehavior", downloads);
    browser.open_file(&elsewhere.path("review.html"));
    browser.press("timing early");
    assert_markup_is_escaped(&browser);
    browser.press("Play");
    browser.wait_for("$('audio').currentTime > 0.2 && shows('names no video')");
    browser.press("identity");
    submit_review(&browser, "look like this person", "Sign off");
    submit_review(&browser, "In late", "Reject");
    browser.wait_for("shows('2 of 3 decisions')");
    browser.save_screenshots("review-file");
    browser.press("Save the record");
    let record = eventually("the download", || {
        Some(elsewhere.path("me.signoff.json"))
            .filter(|path| path.metadata().is_ok_and(|file| file.len() > 0))
    });
    sandbox.expect(0, &format!("signoff me --from {}", record.display()));
    assert_eq!(sandbox.review_states(), ["accepted", "rejected", "accepted"]);
}

#[test]
#[ignore = "needs Chromium"]
fn browser_plays_a_performance_from_one_file_and_poses_it_as_we_do() {
    let browser = Chromium::start();
    for (name, sandbox) in [("player", Sandbox::promoted()), ("player-metahuman", metahuman())] {
        let sandbox = sandbox.with_short_audio();
        for out in ["a.html", "a.npz --life"] {
            sandbox.expect(0, &format!("perform me footage/short.wav --fps 10 -o {out}"));
        }
        let mut npz = sandbox.npz("a.npz");
        let names = npz.texts("control_names").unwrap();
        let column = names.iter().position(|name| name.ends_with("jawOpen")).unwrap();
        let jaw = npz.matrix("controls").unwrap().column(column).to_vec();
        let widest = (0..jaw.len()).max_by(|&a, &b| jaw[a].total_cmp(&jaw[b])).unwrap();

        browser.open_file(&sandbox.path("a.html"));
        browser.wait_for(&format!(
            "location.pathname === {} && $('audio')?.duration > 3.9 && $('canvas').width > 300",
            json!(sandbox.path("a.html"))
        ));
        let at_rest = browser.canvas(0);
        assert_shows_a_face(&at_rest);
        // The page uploads two arrays to WebGL per frame, and the first holds the vertices.
        browser.run("const gl = WebGL2RenderingContext.prototype, send = gl.bufferSubData; window.sent = [];
            gl.bufferSubData = function (kind, at, values) { sent.push(values); send.call(this, kind, at, values); }");
        browser.run(&format!("$('audio').currentTime = {}", widest as f64 / 10.0));
        browser.wait_for("sent.length > 1");
        let uploaded: Vec<f32> = serde_json::from_value(browser.run("[...sent[0]]")).unwrap();
        let expected = npz.point_sets("verts").unwrap().remove(widest);
        // A vertex on a texture's seam is uploaded more than once, and the page's pack says which.
        let sources = browser.run("{
            const { buffer } = Uint8Array.from(atob($('#pack').textContent), (c) => c.charCodeAt(0));
            const [length] = new Uint32Array(buffer, 0, 1);
            const { at, count } = JSON.parse(new TextDecoder().decode(buffer.slice(4, 4 + length))).face.vertices;
            [...new Uint32Array(buffer, 4 + length + at, count)] }");
        let sources: Vec<usize> = serde_json::from_value(sources).unwrap();
        let drawn = std::collections::BTreeSet::from_iter(&sources).len();
        assert_eq!((drawn, uploaded.len()), (expected.len(), 3 * sources.len()));
        let pairs = sources.iter().map(|&vertex| expected[vertex]).zip(uploaded.chunks(3));
        let worst = pairs.map(|(a, b)| a.distance(glam::Vec3::from_slice(b))).fold(0.0, f32::max);
        let megabytes = sandbox.bytes("a.html").len() / 1_000_000;
        println!("{name}: {megabytes} MB, at most {} mm off", 1000.0 * worst);
        assert!(worst < 2e-5);
        assert!(openness(&browser.canvas(0)) > openness(&at_rest) + 0.05);
        browser.save_screenshots(name);
        browser.run("$('audio').play()");
        browser.wait_for("$('audio').ended && sent.length > 2");
    }
}

#[test]
#[ignore = "needs Chromium"]
#[cfg(target_os = "linux")]
fn browser_trades_its_login_code_for_a_token_that_survives_a_reload() {
    use std::os::unix::fs::PermissionsExt;

    let (sandbox, browser) = (Sandbox::empty(), Chromium::start());
    // This script stands in for the desktop's browser, and notes the address that it is given.
    sandbox.write("bin/xdg-open", "#!/bin/sh\necho \"$1\" > opened\n");
    std::fs::set_permissions(sandbox.path("bin/xdg-open"), PermissionsExt::from_mode(0o755))
        .unwrap();
    let mut studio = sandbox.command("studio --port 0");
    studio.env("PATH", sandbox.path("bin")).stdout(std::process::Stdio::null());
    let _studio = ChildGuard(studio.stderr(std::process::Stdio::null()).spawn().unwrap());
    let address = eventually("the address", || {
        std::fs::read_to_string(sandbox.path("opened")).ok().filter(|text| text.ends_with('\n'))
    });
    assert!(address.contains("/?code="), "{address}");

    browser.open(address.trim());
    browser.wait_for("shows('no creator here yet') && location.search.startsWith('?token=')");
    browser.reload();
    browser.wait_for("shows('no creator here yet')");
    browser.open(address.trim());
    browser.wait_for("location.search.startsWith('?code=') && $('.warning')");
}

#[test]
#[ignore = "needs Chromium"]
fn browser_offers_the_creators_when_the_address_names_an_unknown_one() {
    let sandbox = Sandbox::promoted();
    let (server, browser) = (Server::start(&sandbox), Chromium::start());
    browser.open(&format!("{}#promote/nobody", server.address));
    browser.wait_for("$('.warning')?.textContent.includes('nobody') && !shows('/api/')");
    assert_eq!(browser.run("$('[aria-label=creator]').value"), "nobody");
    browser.press("me");
    browser.wait_for("shows('Mouth check') && $('[aria-label=creator]').value === 'me'");
}
