//! Tests that the review pages show what is being decided, and decide only what a person chose.

use serde_json::json;

use crate::browser::{MARKUP, REVIEWER, submit_review, unreviewed};
use crate::chromium::Chromium;
use crate::sandbox::{Json, LATE, Sandbox};
use crate::served::{Server, eventually};

const IDENTITY: &str = "look like this person";
const IMPORT: &str = "signoff me --from record.json";

fn open_studio(sandbox: &Sandbox, place: &str) -> (Server, Chromium) {
    let (server, browser) = (Server::start(sandbox), Chromium::start());
    browser.open(&format!("{}#{place}", server.address));
    (server, browser)
}

fn open_review_file(sandbox: &Sandbox) -> Chromium {
    sandbox.expect(0, "review me -o review.html");
    let browser = Chromium::start();
    browser.open_file(&sandbox.path("review.html"));
    browser
}

fn save_record(browser: &Chromium, sandbox: &Sandbox) {
    sandbox.write("record.json", browser.run("$('#record').textContent").string());
}

#[test]
#[ignore = "needs Chromium"]
fn browser_keeps_a_note_and_decides_nothing_until_a_button_is_chosen() {
    let sandbox = unreviewed();
    let (_server, browser) = open_studio(&sandbox, "review/me");
    browser.press("timing early");
    browser.fill("note", "half a thought");
    browser.fill("by", "Ann");
    browser.run("window.fetches = 0; const send = fetch; window.fetch = (...all) => (fetches++, send(...all)); null");
    browser.key("Enter");
    assert_eq!(browser.run("fetches"), 0);

    browser.press("progress");
    browser.wait_for("$('.steps')");
    browser.press("review");
    browser.wait_for("shows('In early') && $('[name=note]').value === 'half a thought' && $('[name=by]').value === 'Ann'");
    assert_eq!(sandbox.review_states(), ["unsigned"; 3]);

    // Unless the page cancels a drop, the browser opens the file and the note is lost.
    browser
        .run("addEventListener('drop', (event) => (window.wasCancelled = event.defaultPrevented))");
    browser.drop_files([5, 5], &[sandbox.path("footage/line.wav")]);
    browser.wait_for("window.wasCancelled");
}

#[test]
#[ignore = "needs Chromium"]
fn browser_overrules_only_the_very_rejection_that_it_showed() {
    let sandbox = unreviewed();
    let reject = |note: &str| {
        sandbox.expect(
            0,
            &format!("signoff me timing --recording early --reject --by Ann --note '{note}'"),
        );
    };
    reject("first doubt");
    let (_server, browser) = open_studio(&sandbox, "review/me");
    browser.press("timing early");
    browser.wait_for("shows('first doubt')");
    reject("second doubt");
    submit_review(&browser, "In early", "Sign off");
    browser.wait_for("$('.decision .warning')");
    browser.save_screenshots("stale");
    assert_eq!(sandbox.review_states()[2], "rejected");

    browser.press("Load the review again");
    browser.wait_for("shows('In early') && shows('second doubt')");
    assert_eq!(browser.run("$('[name=note]').value"), MARKUP);
    browser.press("Sign off");
    browser.wait_for(&format!("shows({})", json!(IDENTITY)));
    assert_eq!(sandbox.review_states()[2], "accepted");

    // The page knows its own decision, so the reviewer can change their mind without a reload.
    browser.press("timing early");
    submit_review(&browser, "In early", "Reject");
    browser.wait_for("$('nav .rejected')");
    assert_eq!(sandbox.review_states()[2], "rejected");
}

#[test]
#[ignore = "needs Chromium"]
fn browser_shows_a_rejection_and_what_to_do_first_on_every_tab() {
    let sandbox = Sandbox::promoted();
    std::fs::remove_dir_all(sandbox.path("checkpoints")).unwrap();
    let (_server, browser) = open_studio(&sandbox, "review/me");
    browser.press("timing early");
    submit_review(&browser, "In early", "Reject");
    let rejection = json!(format!("The timing early review was rejected by {REVIEWER}: {MARKUP}"));
    let is_shown = format!("shows({rejection}) && shows('First: ') && !shows('Next:')");
    browser.wait_for(&is_shown);
    browser.press("promote");
    browser.wait_for(&format!("shows('Mouth check') && {is_shown} && !$('form')"));
    browser.press("progress");
    browser.wait_for(&format!("$('.steps') && {is_shown}"));
    browser.save_screenshots("rejected");
    browser.press("Review it again");
    browser.wait_for("shows('In early')");
}

#[test]
#[ignore = "needs Chromium"]
fn browser_record_cannot_erase_a_rejection_that_its_file_never_showed() {
    let sandbox = unreviewed();
    let browser = open_review_file(&sandbox);
    sandbox.expect(0, "signoff me identity --reject --note 'not her' --by owner");
    submit_review(&browser, IDENTITY, "Reject");
    browser.wait_for("shows('In late')");
    browser.press("identity");
    submit_review(&browser, IDENTITY, "Sign off");
    browser.wait_for("$('nav .accepted')");
    save_record(&browser, &sandbox);
    sandbox.refuses(IMPORT, &["identity"]);
    assert_eq!(sandbox.status()["reviews"][0]["note"], "not her");
}

#[test]
#[ignore = "needs Chromium"]
fn browser_record_keeps_each_name_and_cannot_replace_a_later_decision() {
    let sandbox = unreviewed();
    let browser = open_review_file(&sandbox);
    for (count, name) in [(1, "Ann"), (2, "Bo")] {
        browser.fill("note", "seen");
        browser.fill("by", name);
        browser.press("Sign off");
        browser.wait_for(&format!("shows('{count} of 3 decisions')"));
    }
    save_record(&browser, &sandbox);
    sandbox.expect(0, IMPORT);
    let names = || [0, 1].map(|index: usize| sandbox.status()["reviews"][index]["by"].take());
    assert_eq!(names(), ["Ann", "Bo"]);

    sandbox.expect(0, "signoff me identity --note 'looked again' --by Cy");
    sandbox.refuses(IMPORT, &["identity"]);
    assert_eq!(names(), ["Cy", "Bo"]);
}

#[test]
#[ignore = "needs Chromium"]
fn browser_plays_and_steps_by_key_whichever_of_the_players_controls_has_the_focus() {
    let sandbox = unreviewed();
    let browser = open_review_file(&sandbox);
    browser.press("timing late");
    browser.wait_for("shows('Space plays') && $('audio').readyState > 1 && $('.frame').value");
    let frame = || browser.run("parseInt($('.frame').value.slice(6))").as_u64().unwrap();
    let first = frame();
    for control in ["named('frame ›')", "$('[name=position]')", "$('[aria-label=excerpt]')"] {
        browser.run(&format!("{control}.focus()"));
        for (key, expected) in [("ArrowRight", first + 1), ("ArrowLeft", first)] {
            browser.key(key);
            eventually(key, || (frame() == expected).then_some(()));
        }
        for is_paused in [false, true] {
            browser.key(" ");
            assert_eq!(browser.run("$('audio').paused"), is_paused, "{control}");
        }
        browser.run("$('audio').currentTime = 0");
        eventually("the first frame", || (frame() == first).then_some(()));
    }
    browser.fill("note", "a");
    browser.key(" ");
    assert_eq!(browser.run("$('audio').paused && $('[name=note]').value"), "a ");
}

#[test]
#[ignore = "needs Chromium"]
fn browser_names_each_sections_lag_curve_and_plays_the_footage_that_is_left_out() {
    let sandbox = Sandbox::promoted();
    let start = sandbox.clips_in(&LATE, "test")[0] / 25;
    sandbox.add_setting(
        &LATE,
        &format!("sections = [0, 21]\nexclude = [[{}, {}]]", start + 1, start + 2),
    );
    sandbox.expect(3, "build me --trust-gates");
    let browser = open_review_file(&sandbox);
    browser.press("timing late");
    browser.wait_for("$('.key')?.children.length === 2 && $('.key').textContent.includes('0:21')");
    browser.save_screenshots("sections");
    browser.press("timing early");
    browser.wait_for("shows('In early') && shows('at each lag') && !$('.key')");

    browser.press("exclusion");
    browser.press("Play");
    browser.wait_for(
        "shows('be left out?') && $('audio').currentTime > 0.2 && $('[aria-label=tracker]')",
    );
    assert_eq!(browser.run("shows('at each lag') || shows('from the sound')"), false);
    browser.save_screenshots("exclusion");
}
