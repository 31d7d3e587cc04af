//! The pages in a real browser.

use std::process::{Command, Stdio};

use alive_files::arrays::NpzReader;
use alive_synthetic::Take;
use image::RgbImage;
use serde_json::{Value, json};

use crate::chromium::Chromium;
use crate::exports::metahuman;
use crate::served::{Running, Served, eventually};
use crate::studio::{EARLY, LATE, LINE, PROFILE, Studio};

const MARKUP: &str = "<img src=x onerror=\"document.title='hacked'\"></script> & fine";
const BY: &str = "<b>a model</b>";
const TIMING: &str = "creators/me/build/motion/joins_acked.json";

fn share_of(
    picture: &RgbImage,
    [left, top, right, bottom]: [f32; 4],
    is_it: impl Fn([u8; 3]) -> bool,
) -> f32 {
    let (width, height) = (picture.width() as f32, picture.height() as f32);
    // In heights from the middle, as a canvas shows the same height at any width.
    let inside = picture.enumerate_pixels().filter(|&(x, y, _)| {
        (left..right).contains(&((x as f32 - width / 2.0) / height))
            && (top..bottom).contains(&(y as f32 / height - 0.5))
    });
    let all = Vec::from_iter(inside.map(|own| is_it(own.2.0)));
    all.iter().filter(|own| **own).count() as f32 / all.len() as f32
}

/// Skin in the middle, and none in a corner.
#[track_caller]
fn assert_shows_a_face(picture: &RgbImage) {
    let is_skin = |[red, green, blue]: [u8; 3]| red > 110 && red > green && green > blue;
    let shares = [[-0.15, -0.35, 0.15, 0.15], [-0.42, 0.3, -0.35, 0.5]]
        .map(|part| share_of(picture, part, is_skin));
    assert!(shares[0] > 0.8 && shares[1] == 0.0, "{shares:?}");
}

/// Of the mouth's surroundings, how much is the dark inside of it, or teeth.
fn openness(picture: &RgbImage) -> f32 {
    share_of(picture, [-0.08, 0.15, 0.08, 0.29], |[red, _, blue]| {
        red < 70 || blue > red.saturating_sub(25)
    })
}

fn decide(browser: &Chromium, question: &str, button: &str) {
    browser.wait_for(&format!("shows({})", json!(question)));
    browser.fill("note", MARKUP);
    browser.fill("by", BY);
    browser.press(button);
}

fn assert_text_stayed_text(browser: &Chromium) {
    browser.wait_for(&format!("shows({}) && shows({})", json!(MARKUP), json!(BY)));
    assert_eq!(browser.run("Boolean($('img[src=x], b')) || document.title === 'hacked'"), false);
}

fn unsigned() -> Studio {
    let studio = Studio::promoted();
    ["creators/me/build.json", TIMING]
        .iter()
        .for_each(|name| std::fs::remove_file(studio.path(name)).unwrap());
    std::fs::remove_dir_all(studio.path("checkpoints")).unwrap();
    studio
}

#[test]
#[ignore = "needs Chromium and ffmpeg"]
fn browser_follows_a_build_reviews_signs_off_promotes_and_speaks() {
    let studio = unsigned();
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args("-v error -f lavfi -i nullsrc=s=64x48:r=25:d=45,geq=16+4*mod(N\\,50):128:128 -c:v mpeg4 -q:v 1 footage/late.mp4".split(' '));
    assert!(ffmpeg.current_dir(studio.path("")).status().unwrap().success());
    studio.add_to(&LATE, "video = '../footage/late.mp4'");
    studio.edit(PROFILE, "faces =", &format!("about = {}\nfaces =", json!(MARKUP)));
    studio.edit(PROFILE, "steps = 200", "steps = 210");
    studio.expect(3, "build me");
    let (served, browser) = (Served::start(&studio), Chromium::start());
    browser.open(&served.address);
    browser.press("Or review here");

    browser.wait_for("$('.heads canvas')?.width > 300");
    [0, 1].into_iter().for_each(|number| assert_shows_a_face(&browser.canvas(number)));
    browser.keep_pictures("identity");
    let from_the_front = browser.canvas(1);
    browser.press("Profile");
    assert!(browser.canvas(1) != from_the_front);
    decide(&browser, "the tracked head's shape", "Sign off");

    browser.wait_for("$('.video canvas')?.width === 64");
    let frame = || browser.run("parseInt($('.frame').value.slice(6))").as_u64().unwrap();
    let first = frame();
    for step in 1..=3 {
        browser.press("frame ›");
        eventually("the next frame", || (frame() == first + step).then_some(()));
        // The video's pictures count up in brightness.
        assert_eq!(
            (f64::from(browser.canvas(0)[(30, 20)][1]) * 219.0 / 255.0 / 4.0).round() as u64,
            (first + step) % 50
        );
    }
    let before = [1, 2].map(|number| browser.canvas(number));
    browser.run("$('[aria-label=speed]').selectedIndex = 2; $('[aria-label=speed]').onchange()");
    browser.press("Play");
    browser.wait_for("$('audio').playbackRate === 0.25 && $('audio').currentTime > 0.3");
    eventually("both mouths moving", || {
        (browser.canvas(1) != before[0] && browser.canvas(2) != before[1]).then_some(())
    });
    browser.keep_pictures("timing");
    decide(&browser, "In late", "Sign off");
    decide(&browser, "In early", "Sign off");
    assert_text_stayed_text(&browser);

    let without_times = || {
        let mut all = [
            studio.json("creators/me/build.json")["motion"]["identity"].take(),
            studio.json(TIMING)["recordings"]["late"].take(),
        ];
        all.iter_mut().for_each(|own| assert!(own["when"].take().is_string()));
        all
    };
    let from_the_page = without_times();
    for review in ["identity", "timing"] {
        studio.expect(
            0,
            &format!(
                "signoff me {review} --by '{BY}' --note {}",
                shlex::try_quote(MARKUP).unwrap()
            ),
        );
    }
    assert_eq!(without_times(), from_the_page);

    browser.press("progress");
    browser.wait_for("shows('alive build me')");
    let mut build = Running(
        studio.command("build me").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
    );
    // Held in its training, which a fast machine would finish between two of the page's looks.
    let activity = studio.path("creators/me/build/cache/.activity");
    eventually("training", || {
        std::fs::read_to_string(&activity).ok().filter(|own| own.contains("train"))
    });
    let signal = |name: &str| {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", build.0.id())])
                .status()
                .unwrap()
                .success()
        )
    };
    signal("STOP");
    browser.wait_for("shows('Building: train')");
    browser.keep_pictures("progress");
    signal("CONT");
    assert_eq!(build.0.wait().unwrap().code(), Some(3));
    browser.press("Or promote here");
    browser.wait_for("$('.winner') && $('img').naturalWidth > 0 && shows('Mouth check')");
    browser.keep_pictures("promote");
    browser.fill("wrong", " ");
    browser.press("Promote seed");
    browser.wait_for("shows('Say what is still wrong')");
    browser.fill("wrong", MARKUP);
    browser.press("Promote seed");
    browser.press("Operate it");
    assert_eq!(studio.answer(0, "releases me")[0]["wrong"], MARKUP);

    operate(&studio, &served, &browser);
    browser.open_file(&studio.path(studio.status()["report"].as_str().unwrap()));
    browser.wait_for(&format!("document.readyState === 'complete' && shows({})", json!(MARKUP)));
    assert_eq!(browser.run("Boolean($('img[src=x], b, script'))"), false);
}

fn operate(studio: &Studio, served: &Served, browser: &Chromium) {
    browser.wait_for("shows('Drop a sound on the face') && $('[name=happy]')");
    let (frame, shut) =
        (|| served.expect(200, "GET /api/faces/me/frame", Value::Null), browser.canvas(0));
    assert_shows_a_face(&shut);
    let files =
        json!({"items": [], "files": [studio.path("footage/late.wav")], "dragOperationsMask": 1});
    for kind in ["dragEnter", "dragOver", "drop"] {
        browser.call(
            "Input.dispatchDragEvent",
            json!({"type": kind, "x": 300, "y": 300, "data": files}),
        );
    }
    browser.press("Nod");
    browser.wait_for("$('.stage output').value === 'Speaking'");
    eventually("an open mouth", || {
        (openness(&browser.canvas(0)) > openness(&shut) + 0.05).then_some(())
    });
    browser.press("Hush");
    eventually("a shut mouth", || {
        (openness(&browser.canvas(0)) < openness(&shut) + 0.02).then_some(())
    });

    eventually("the gaze on the pointer", || {
        browser.point([0.9, 0.2], &["mouseMoved"]);
        Some(frame()).filter(|own| {
            own["target"] == "pointer"
                && own["gaze"][0].as_f64() > Some(0.3)
                && own["gaze"][1].as_f64() > Some(0.1)
        })
    });
    eventually("the poke", || {
        browser.point([0.4, 0.6], &["mousePressed", "mouseReleased"]);
        (browser.run("Boolean($('dd.poke')) && $('.running').textContent === 'tracking'") == true)
            .then_some(())
    });
    browser.run("$('[name=happy]').value = 1; $('[name=happy]').oninput()");
    browser.run("$('[aria-label=clip]').value = 'tilt'; $('.desk [type=checkbox]').click()");
    browser.press("Play");
    eventually("the smile and the clip", || {
        Some(frame()).filter(|own| {
            own["controls"][23].as_f64() > Some(0.6) && own["clips"]["tilt"]["state"] == "playing"
        })
    });
    browser.keep_pictures("operate");
    studio.write("creators/me/face.toml", "poses.'<i>sly</i>'.values.'arkit/cheekPuff' = 1");
    browser.wait_for("shows('<i>sly</i>') && !$('i') && $('[name=happy]').value === '1'");
}

#[test]
#[ignore = "needs Chromium"]
fn browser_cannot_sign_from_a_stale_page_or_from_another_site() {
    let studio = unsigned();
    let (served, browser) = (Served::start(&studio), Chromium::start());
    let record = json!(crate::service::record(&served).to_string());
    browser.open(&format!("{}#review/me", served.address));
    browser.press("timing early");
    Take { audio_lag_ms: 40, ..EARLY }.write_audio(&studio.path("footage")).unwrap();
    studio.expect(3, "build me");
    decide(&browser, "In early", "Sign off");
    browser.wait_for("shows('as it no longer is')");

    // Even with the token.
    studio.write("other.html", "<p>another site");
    browser.open_file(&studio.path("other.html"));
    browser.wait_for("shows('another site')");
    let [read, sign, socket] = ["creators", "creators/me/signoff", "faces/me/socket"]
        .map(|path| format!("//{}/api/{path}?token={}", served.host, served.token));
    let identity = format!(
        "JSON.stringify({{...JSON.parse({record}), decisions: JSON.parse({record}).decisions.slice(0, 1)}})"
    );
    browser.run(&format!("fetch('http:{sign}', {{method: 'POST', mode: 'no-cors', body: {identity}}}).catch(() => {{}})"));
    assert_eq!(
        browser.run(&format!("fetch('http:{read}').then(() => 'read', () => 'refused')")),
        "refused"
    );
    assert_eq!(browser.run(&format!("new Promise((end) => Object.assign(new WebSocket('ws:{socket}'), {{onopen: () => end('open'), onerror: () => end('refused')}}))")), "refused");
    assert_eq!(studio.review_states(), ["unsigned"; 3]);
}

#[test]
#[ignore = "needs Chromium"]
fn browser_reviews_from_one_file_and_gives_back_a_record() {
    let (studio, elsewhere, browser) = (unsigned(), Studio::empty(), Chromium::start());
    studio.expect(
        0,
        &format!(
            "signoff me timing --recording early --by '{BY}' --note {}",
            shlex::try_quote(MARKUP).unwrap()
        ),
    );
    studio.refuses("review me -o review.png", &["review.png", ".html"]);
    studio.expect(0, &format!("review me -o {}", elsewhere.path("review.html").display()));
    browser.call(
        "Page.setDownloadBehavior",
        json!({"behavior": "allow", "downloadPath": elsewhere.path("")}),
    );
    browser.open_file(&elsewhere.path("review.html"));
    browser.press("timing early");
    assert_text_stayed_text(&browser);
    browser.press("Play");
    browser.wait_for("$('audio').currentTime > 0.2 && shows('names no video')");
    browser.press("identity");
    decide(&browser, "the tracked head's shape", "Sign off");
    decide(&browser, "In late", "Reject");
    browser.wait_for("shows('2 of 3 decisions')");
    browser.keep_pictures("review-file");
    browser.press("Save the record");
    let record = eventually("the download", || {
        Some(elsewhere.path("me.signoff.json"))
            .filter(|path| path.metadata().is_ok_and(|own| own.len() > 0))
    });
    studio.expect(0, &format!("signoff me --from {}", record.display()));
    assert_eq!(studio.review_states(), ["accepted", "rejected", "accepted"]);
}

#[test]
#[ignore = "needs Chromium"]
fn browser_plays_a_performance_from_one_file_and_poses_it_as_we_do() {
    let browser = Chromium::start();
    for (name, studio) in [("player", Studio::promoted()), ("player-metahuman", metahuman())] {
        Take { name: "short", clip_frames: 100, ..LINE }
            .write_audio(&studio.path("footage"))
            .unwrap();
        ["a.html", "a.npz --life"].iter().for_each(|out| {
            drop(studio.expect(0, &format!("perform me footage/short.wav --fps 10 -o {out}")))
        });
        let mut ours = NpzReader::open(&studio.path("a.npz")).unwrap();
        let column = ours
            .texts("control_names")
            .unwrap()
            .iter()
            .position(|own| own.ends_with("jawOpen"))
            .unwrap();
        let jaw = ours.matrix("controls").unwrap().column(column).to_vec();
        let widest = (0..jaw.len()).max_by(|&a, &b| jaw[a].total_cmp(&jaw[b])).unwrap();

        browser.open_file(&studio.path("a.html"));
        browser.wait_for(&format!(
            "location.pathname === {} && $('audio')?.duration > 3.9 && $('canvas').width > 300",
            json!(studio.path("a.html"))
        ));
        let shut = browser.canvas(0);
        assert_shows_a_face(&shut);
        // The first of each pair of arrays that go to WebGL is the points.
        browser.run("const gl = WebGL2RenderingContext.prototype, send = gl.bufferSubData; window.sent = [];
            gl.bufferSubData = function (kind, at, values) { sent.push(values); send.call(this, kind, at, values); }");
        browser.run(&format!("$('audio').currentTime = {}", widest as f64 / 10.0));
        browser.wait_for("sent.length > 1");
        let theirs: Vec<f32> = serde_json::from_value(browser.run("[...sent[0]]")).unwrap();
        let expected = ours.point_sets("verts").unwrap().remove(widest);
        let worst = expected
            .iter()
            .zip(theirs.chunks(3))
            .map(|(ours, theirs)| ours.distance(glam::Vec3::from_slice(theirs)))
            .fold(0.0, f32::max);
        println!(
            "{name}: {} MB, at most {} mm off",
            studio.bytes("a.html").len() / 1_000_000,
            1000.0 * worst
        );
        assert!(
            theirs.len() == 3 * expected.len()
                && worst < 2e-5
                && openness(&browser.canvas(0)) > openness(&shut) + 0.05
        );
        browser.keep_pictures(name);
        browser.run("$('audio').play()");
        browser.wait_for("$('audio').ended && sent.length > 2");
    }
}
