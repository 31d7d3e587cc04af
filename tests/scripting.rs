//! Tests building many creators from a script or a job scheduler.

use std::process::Stdio;

use serde_json::json;

use crate::sandbox::{Sandbox, profile};

#[test]
fn creators_build_at_once_in_one_root_and_show_in_one_table() {
    let sandbox = Sandbox::promoted();
    let builds = ["ann", "bo"].map(|name| {
        sandbox.write(&format!("profiles/{name}.toml"), profile());
        let mut build = sandbox.command(&format!("build {name} --trust-gates --json"));
        build.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    });
    for build in builds {
        let report: serde_json::Value =
            serde_json::from_slice(&build.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(report["outcome"], "waiting");
        assert_eq!(report["scores"], sandbox.status()["scores"]);
    }

    sandbox.write("profiles/broken.toml", "rigg = 1");
    let table = sandbox.expect(0, "status").stdout;
    let rows = Vec::from_iter(
        table.lines().map(|line| Vec::from_iter(line.split_whitespace().take(2)).join(" ")),
    );
    assert_eq!(
        rows[..5],
        ["creator release", "ann unreleased", "bo unreleased", "broken -", "me r1"]
    );
    assert!(table.contains("Did you mean `rig`"), "{table}");
}

#[test]
fn clean_frees_only_the_cache_and_skips_a_running_build() {
    let sandbox = Sandbox::promoted();
    let mut hashes = [sandbox.hashes("creators"), sandbox.hashes("checkpoints")];
    let dry_run = sandbox.run_json(0, "clean --dry-run");
    assert!(dry_run[0]["bytes"].as_u64() > Some(1_000_000));

    let lock = std::fs::File::open(sandbox.path("creators/me/build/.lock")).unwrap();
    lock.lock().unwrap();
    sandbox.refuses("clean me", &["another alive command"]);
    assert_eq!(sandbox.run_json(0, "clean")[0]["skipped"], true);
    assert_eq!(sandbox.hashes("creators"), hashes[0]);
    lock.unlock().unwrap();

    assert_eq!(sandbox.run_json(0, "clean"), dry_run);
    hashes[0].retain(|name, _| !name.contains("/cache/"));
    assert_eq!([sandbox.hashes("creators"), sandbox.hashes("checkpoints")], hashes);
    sandbox.refuses("clean nobody", &["nobody.toml"]);
}

#[test]
fn every_command_that_reports_prints_json_alone() {
    let sandbox = Sandbox::promoted();
    for (line, key, value) in [
        ("new you", "/profile", json!("profiles/you.toml")),
        ("build me", "/outcome", json!("done")),
        ("build me --dry-run", "/would_run", json!([])),
        ("signoff me identity --note x", "/decided", json!(["identity"])),
        ("promote me --wrong other", "/release", json!("r2")),
        ("releases", "/1/current", json!(true)),
        ("compare me", "/shortcomings", json!([[], []])),
        ("rollback me me@r1", "/release", json!("r1")),
        ("perform me footage/line.wav -o a.npz --controls-only", "/frames", json!(360)),
        ("inspect a.npz", "/kind", json!("a performance")),
        ("status", "/1/creator", json!("you")),
    ] {
        assert_eq!(sandbox.run_json(0, line).pointer(key), Some(&value), "{line}");
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            sandbox.expect(0, &format!("completions {shell}")).stdout.contains("refit-identity")
        );
    }
}
