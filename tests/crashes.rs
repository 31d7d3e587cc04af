//! A kill or a full disk at any point: the current release stays whole, and the next run ends well.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::studio::{FACE, PROFILE, Studio};

const PROMOTE: &str = "promote me --wrong second";

/// With a first release, an empty cache, and settings that lead to another model.
fn about_to_build() -> Studio {
    let studio = Studio::promoted();
    studio.edit(PROFILE, "steps = 200\nvalidate_every = 200", "steps = 60\nvalidate_every = 10");
    studio.expect(0, "clean me");
    studio
}

/// All that is stored, but for the time of promotion.
fn outcome(studio: &Studio) -> (Value, Value, BTreeMap<String, String>) {
    let mut manifest = studio.json(&format!("{FACE}/motion/manifest.json"));
    manifest["promoted"].take();
    let mut files = studio.files("checkpoints");
    files.extend(studio.files("creators"));
    files.retain(|name, _| !name.ends_with("manifest.json") && !name.contains("/cache/"));
    (studio.status(), manifest, files)
}

/// As alive reads it, and as a renderer does through the links.
#[track_caller]
fn assert_whole(studio: &Studio, has_a_release: bool) {
    let all = studio.answer(0, "releases me");
    let all = all.as_array().unwrap();
    assert!(all.iter().all(|release| release.get("error").is_none()), "{all:?}");
    let current = all.iter().find(|release| release["current"] == true);
    assert!(current.is_some() || !has_a_release);
    for part in ["motion/manifest.json", "rig/extra_shapes.npz"] {
        let linked = std::fs::read(studio.path(&format!("{FACE}/{part}"))).ok();
        let own =
            current.map(|own| studio.bytes(&format!("{}/{part}", own["folder"].as_str().unwrap())));
        assert!(linked == own, "{part}");
    }
}

/// False if it had ended by then.
fn kill_after(studio: &Studio, line: &str, delay: Duration) -> bool {
    let mut child =
        studio.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    std::thread::sleep(delay);
    child.kill().unwrap();
    let code = child.wait().unwrap().code();
    assert!(matches!(code, None | Some(0 | 3)), "{line}: {code:?}");
    code.is_none()
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// The clock only spreads the kills over the work; no assertion depends on it.
#[test]
fn builds_and_promotions_that_are_killed_again_and_again_end_like_unbroken_ones() {
    let (unbroken, killed, mut rng) =
        (about_to_build(), about_to_build(), ChaCha8Rng::seed_from_u64(6));
    let build = timed(|| drop(unbroken.expect(3, "build me")));
    let promotion = timed(|| drop(unbroken.expect(0, PROMOTE)));

    // Each may live a little longer than the last, so that even the longest job ends.
    let mut kills = 0;
    while kill_after(
        &killed,
        "build me",
        build.mul_f32(rng.random_range(0.0..0.01) * (kills + 1) as f32),
    ) {
        assert_whole(&killed, true);
        kills += 1;
    }
    let mut promotions = 0;
    for _ in 0..12 {
        let studio = Studio::copy_of(&killed.path(""));
        promotions += usize::from(kill_after(&studio, PROMOTE, promotion.mul_f32(rng.random())));
        assert_whole(&studio, true);
        studio.expect(0, PROMOTE);
        assert_eq!(outcome(&studio), outcome(&unbroken));
    }
    println!("{kills} builds and {promotions} promotions were killed");
}

#[test]
#[ignore = "needs strace"]
fn strace_kills_a_promotion_at_each_change_of_a_name_on_disk() {
    let second = about_to_build();
    second.expect(3, "build me");
    let first = Studio::copy_of(&second.path(""));
    std::fs::remove_dir_all(first.path("checkpoints")).unwrap();

    for (start, has_a_release) in [(first, false), (second, true)] {
        let (unbroken, mut kills) = (Studio::copy_of(&start.path("")), 0);
        unbroken.expect(0, PROMOTE);
        for calls in ["/^rename", "/^symlink", "/^mkdir", "fsync"] {
            for number in 1.. {
                let (studio, kill) = (
                    Studio::copy_of(&start.path("")),
                    format!("inject={calls}:signal=KILL:when={number}"),
                );
                let ran = studio
                    .command_under(&["strace", "-o", "/dev/null", "-e", &kill], PROMOTE)
                    .output();
                if ran.unwrap().status.success() {
                    break;
                }
                assert_whole(&studio, has_a_release);
                studio.expect(0, PROMOTE);
                assert_eq!(outcome(&studio), outcome(&unbroken), "{kill}");
                kills += 1;
            }
        }
        println!("{kills} kills");
        assert!(kills >= 25, "{kills}");
    }
}

/// A limit on the size of files fails a write partway, as a full disk does.
#[test]
fn writes_that_fail_give_one_message_and_lose_nothing() {
    let (unbroken, studio) = (about_to_build(), about_to_build());
    let fails_under = |blocks: u32, line: &str| {
        let limit = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"");
        let stored = || [studio.files("checkpoints"), studio.files("creators/me/build/motion")];
        let (before, decided) = (stored(), studio.bytes("creators/me/build.json"));
        let ran = studio.command_under(&["sh", "-c", &limit, "sh"], line).output().unwrap();
        let said = String::from_utf8(ran.stderr).unwrap();
        let message = Vec::from_iter(said.lines().filter(|line| !line.contains(": done in ")));
        assert!(ran.status.code() == Some(1) && message.len() == 1, "{line} {blocks}: {said}");
        assert!(message[0].contains("too large") && message[0].contains("disk space"), "{said}");
        assert!(stored() == before && studio.bytes("creators/me/build.json") == decided, "{line}");
    };
    [0, 100, 2000].into_iter().for_each(|blocks| fails_under(blocks, "build me"));
    studio.expect(3, "build me");
    [0, 100, 2000].into_iter().for_each(|blocks| fails_under(blocks, PROMOTE));
    fails_under(0, "signoff me identity --note again");
    fails_under(100, "perform me footage/line.wav -o line.npz");
    studio.expect(0, PROMOTE);
    fails_under(0, "rollback me r1");

    unbroken.expect(3, "build me");
    unbroken.expect(0, PROMOTE);
    assert_eq!(outcome(&studio), outcome(&unbroken));
}
