//! Tests that a kill or a full disk leaves the current release intact, and that a retry succeeds.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::sandbox::{FACE, Json, PROFILE, Sandbox};

const PROMOTE: &str = "promote me --wrong second --anyway";

/// A root with one release, an empty cache, and changed settings that will train a new model.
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
    let mut files = sandbox.hashes("checkpoints");
    files.extend(sandbox.hashes("creators"));
    files.retain(|name, _| !name.ends_with("manifest.json") && !name.contains("/cache/"));
    (sandbox.status(), manifest, files)
}

/// Checks that every release loads, and that the public symlinks lead to the current one.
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
        // The first release is current before its links are made.
        assert!(
            (linked.is_none() && !has_a_release) || linked == path.map(|path| sandbox.bytes(&path)),
            "{part}"
        );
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

/// Timings are used only to choose when to kill. No assertion depends on speed.
#[test]
fn repeatedly_killed_builds_and_promotions_end_like_uninterrupted_ones() {
    let (baseline, killed, mut rng) =
        (about_to_build(), about_to_build(), ChaCha8Rng::seed_from_u64(6));
    let build = timed(|| drop(baseline.expect(3, "build me")));
    let promotion = timed(|| drop(baseline.expect(0, PROMOTE)));

    // The delay grows with each kill, so that even the longest job eventually finishes.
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
    let second_release = about_to_build();
    second_release.expect(3, "build me");
    let first_release = Sandbox::copy_of(&second_release.path(""));
    std::fs::remove_dir_all(first_release.path("checkpoints")).unwrap();

    for (start, has_a_release) in [(first_release, false), (second_release, true)] {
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
    let fails_with_limit = |blocks: u32, line: &str| {
        let limit = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"");
        let stored = || [sandbox.hashes("checkpoints"), sandbox.hashes("creators/me/build/motion")];
        let (before, record) = (stored(), sandbox.bytes("creators/me/build.json"));
        let output = sandbox.command_under(&["sh", "-c", &limit, "sh"], line).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        let message = Vec::from_iter(stderr.lines().filter(|line| !line.contains(": done in ")));
        assert!(output.status.code() == Some(1) && message.len() == 1, "{line} {blocks}: {stderr}");
        assert!(message[0].contains("too large") && message[0].contains("disk space"), "{stderr}");
        assert!(stored() == before && sandbox.bytes("creators/me/build.json") == record, "{line}");
    };
    [0, 100, 2000].into_iter().for_each(|blocks| fails_with_limit(blocks, "build me"));
    sandbox.expect(3, "build me");
    [0, 100, 2000].into_iter().for_each(|blocks| fails_with_limit(blocks, PROMOTE));
    fails_with_limit(0, "signoff me identity --note again");
    fails_with_limit(100, "perform me footage/line.wav -o line.npz");
    sandbox.expect(0, PROMOTE);
    fails_with_limit(0, "rollback me r1");

    baseline.expect(3, "build me");
    baseline.expect(0, PROMOTE);
    assert_eq!(stored_state(&sandbox), stored_state(&baseline));
}
