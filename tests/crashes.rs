//! After a kill or a full disk at any point, the current release is intact and the next run succeeds.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::sandbox::{FACE, Json, PROFILE, Sandbox};

const PROMOTE: &str = "promote me --wrong second";

/// A root with one release, an empty cache, and settings that lead to another model.
fn about_to_build() -> Sandbox {
    let sandbox = Sandbox::promoted();
    sandbox.edit(PROFILE, "steps = 200\nvalidate_every = 200", "steps = 60\nvalidate_every = 10");
    sandbox.expect(0, "clean me");
    sandbox
}

/// Everything that is stored, except the time of promotion.
fn stored_state(sandbox: &Sandbox) -> (Value, Value, BTreeMap<String, String>) {
    let mut manifest = sandbox.json(&format!("{FACE}/motion/manifest.json"));
    manifest["promoted"].take();
    let mut files = sandbox.files("checkpoints");
    files.extend(sandbox.files("creators"));
    files.retain(|name, _| !name.ends_with("manifest.json") && !name.contains("/cache/"));
    (sandbox.status(), manifest, files)
}

/// Checks the releases as alive reads them, and through the links as a renderer does.
#[track_caller]
fn assert_intact(sandbox: &Sandbox, has_a_release: bool) {
    let releases = sandbox.run_json(0, "releases me");
    let releases = releases.items();
    assert!(releases.iter().all(|release| release.get("error").is_none()), "{releases:?}");
    let current = releases.iter().find(|release| release["current"] == true);
    assert!(current.is_some() || !has_a_release);
    for part in ["motion/manifest.json", "rig/extra_shapes.npz"] {
        let linked = std::fs::read(sandbox.path(&format!("{FACE}/{part}"))).ok();
        let path = current.map(|release| format!("{}/{part}", release["folder"].string()));
        assert!(linked == path.map(|path| sandbox.bytes(&path)), "{part}");
    }
}

/// Returns false if the command had already ended.
fn kill_after(sandbox: &Sandbox, line: &str, delay: Duration) -> bool {
    let mut child = sandbox.spawn(line);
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
fn repeatedly_killed_builds_and_promotions_end_like_uninterrupted_ones() {
    let (baseline, killed, mut rng) =
        (about_to_build(), about_to_build(), ChaCha8Rng::seed_from_u64(6));
    let build = timed(|| drop(baseline.expect(3, "build me")));
    let promotion = timed(|| drop(baseline.expect(0, PROMOTE)));

    // Each build may run a little longer than the last, so that even the longest job ends.
    let mut kills = 0;
    let mut delay = |kills: i32| build.mul_f32(rng.random_range(0.0..0.01) * (kills + 1) as f32);
    while kill_after(&killed, "build me", delay(kills)) {
        assert_intact(&killed, true);
        kills += 1;
    }
    let mut promotions = 0;
    for _ in 0..12 {
        let sandbox = Sandbox::copy_of(&killed.path(""));
        promotions += usize::from(kill_after(&sandbox, PROMOTE, promotion.mul_f32(rng.random())));
        assert_intact(&sandbox, true);
        sandbox.expect(0, PROMOTE);
        assert_eq!(stored_state(&sandbox), stored_state(&baseline));
    }
    println!("{kills} builds and {promotions} promotions were killed");
}

#[test]
#[ignore = "needs strace"]
fn strace_kills_a_promotion_at_each_rename_link_mkdir_and_fsync() {
    let second = about_to_build();
    second.expect(3, "build me");
    let first = Sandbox::copy_of(&second.path(""));
    std::fs::remove_dir_all(first.path("checkpoints")).unwrap();

    for (start, has_a_release) in [(first, false), (second, true)] {
        let (baseline, mut kills) = (Sandbox::copy_of(&start.path("")), 0);
        baseline.expect(0, PROMOTE);
        for calls in ["/^rename", "/^symlink", "/^mkdir", "fsync"] {
            for nth in 1.. {
                let sandbox = Sandbox::copy_of(&start.path(""));
                let kill = format!("inject={calls}:signal=KILL:when={nth}");
                let strace = ["strace", "-o", "/dev/null", "-e", &kill];
                if sandbox.command_under(&strace, PROMOTE).output().unwrap().status.success() {
                    break;
                }
                assert_intact(&sandbox, has_a_release);
                sandbox.expect(0, PROMOTE);
                assert_eq!(stored_state(&sandbox), stored_state(&baseline), "{kill}");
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
    let (baseline, sandbox) = (about_to_build(), about_to_build());
    let fails_under = |blocks: u32, line: &str| {
        let limit = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"");
        let stored = || [sandbox.files("checkpoints"), sandbox.files("creators/me/build/motion")];
        let (before, record) = (stored(), sandbox.bytes("creators/me/build.json"));
        let output = sandbox.command_under(&["sh", "-c", &limit, "sh"], line).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        let message = Vec::from_iter(stderr.lines().filter(|line| !line.contains(": done in ")));
        assert!(output.status.code() == Some(1) && message.len() == 1, "{line} {blocks}: {stderr}");
        assert!(message[0].contains("too large") && message[0].contains("disk space"), "{stderr}");
        assert!(stored() == before && sandbox.bytes("creators/me/build.json") == record, "{line}");
    };
    [0, 100, 2000].into_iter().for_each(|blocks| fails_under(blocks, "build me"));
    sandbox.expect(3, "build me");
    [0, 100, 2000].into_iter().for_each(|blocks| fails_under(blocks, PROMOTE));
    fails_under(0, "signoff me identity --note again");
    fails_under(100, "perform me footage/line.wav -o line.npz");
    sandbox.expect(0, PROMOTE);
    fails_under(0, "rollback me r1");

    baseline.expect(3, "build me");
    baseline.expect(0, PROMOTE);
    assert_eq!(stored_state(&sandbox), stored_state(&baseline));
}
