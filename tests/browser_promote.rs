//! Tests how the pages show a release, and how they make one.

use crate::chromium::Chromium;
use crate::sandbox::{PROFILE, Sandbox};
use crate::served::Server;

const SHOWS_THE_RELEASE: &str = "shows('Released as r1') && shows('Still wrong: it is a test')";

#[test]
#[ignore = "needs Chromium"]
fn browser_shows_the_release_and_its_faults_even_beside_an_error() {
    let sandbox = Sandbox::promoted();
    let (server, browser) = (Server::start(&sandbox), Chromium::start());
    browser.open(&format!("{}#promote/me", server.address));
    browser.wait_for(&format!("{SHOWS_THE_RELEASE} && shows('Mouth check') && !$('form')"));
    assert_eq!(browser.run("named('Read the report').target"), "_blank");
    let report = "fetch(named('Read the report').href).then((reply) => reply.ok && reply.headers.get('content-type').startsWith('text/html'))";
    assert_eq!(browser.run(report), true);

    sandbox.edit(PROFILE, "steps = 200", "stepz = 200");
    browser.reload();
    browser.wait_for(&format!("{SHOWS_THE_RELEASE} && shows('stepz')"));
    browser.press("progress");
    browser.wait_for(&format!(
        "$('h2 .badge')?.textContent === 'r1' && {SHOWS_THE_RELEASE} && shows('stepz')"
    ));
}

#[test]
#[ignore = "needs Chromium"]
fn browser_promotes_a_worse_model_only_by_a_second_choice() {
    let sandbox = Sandbox::promoted();
    sandbox.edit(PROFILE, "steps = 200", "steps = 20");
    sandbox.expect(3, "build me");
    let (server, browser) = (Server::start(&sandbox), Chromium::start());
    browser.open(&format!("{}#promote/me", server.address));
    browser.fill("wrong", "barely trained");
    browser.wait_for(&format!("{SHOWS_THE_RELEASE} && !named('Promote anyway')"));
    browser.press("Promote seed");
    browser.wait_for("$('form .warning') && named('Promote anyway')");
    browser.save_screenshots("promote-anyway");
    assert_eq!(sandbox.status()["release"], "r1");

    browser.press("Promote anyway");
    let is_released =
        "shows('Released as r2') && shows('barely trained') && $('.overridden') && !$('form')";
    browser.wait_for(is_released);
    browser.reload();
    browser.wait_for(is_released);
}
