//! Tests the choice of training device, and the benchmarks.

use crate::sandbox::{Json, PROFILE, Sandbox};

#[test]
fn without_a_gpu_auto_uses_the_cpu_and_device_gpu_is_refused_before_any_work() {
    let sandbox = Sandbox::promoted();
    sandbox.expect(0, "build me --device gpu");
    sandbox.edit(PROFILE, "rounds = 2", "rounds = 1");
    sandbox.edit(PROFILE, "steps = 200", "steps = 5");
    let cause = if cfg!(feature = "gpu") { "no GPU was found" } else { "no GPU support" };
    for line in ["build me --device gpu", "bench rig --device gpu", "bench build --device gpu"] {
        sandbox.refuses(line, &[cause, "--device cpu"]);
    }
    assert_eq!(sandbox.pending()[0], "ceiling");
    assert!(sandbox.expect(0, "build me --until train").stderr.contains("train: on the CPU"));
}

#[test]
#[cfg(feature = "gpu")]
#[ignore = "needs a GPU, or Mesa's software Vulkan driver"]
fn gpu_trains_as_the_cpu_does_and_its_checkpoint_performs_without_one() {
    let train_on = |device: &str| {
        let mut sandbox = Sandbox::promoted();
        sandbox.allow_gpu = true;
        sandbox.edit(PROFILE, "steps = 200", "steps = 30\nwindows = 2");
        let stderr = sandbox.expect(3, &format!("build me --device {device}")).stderr;
        assert!(stderr.contains(&device.to_uppercase()), "{stderr}");
        sandbox.expect(0, "promote me --wrong 'it is a test' --anyway");
        sandbox.allow_gpu = false;
        sandbox.perform_line("checkpoints/me")
    };
    let [gpu, cpu, longer] =
        [train_on("gpu"), train_on("cpu"), Sandbox::promoted().perform_line("me")];
    let from_cpu = |other: &[f32]| other.iter().zip(&cpu).map(|(a, b)| (a - b).abs()).sum::<f32>();
    assert!(from_cpu(&gpu) < 0.01 * from_cpu(&longer), "{} {}", from_cpu(&gpu), from_cpu(&longer));
}

#[test]
fn a_build_of_a_metahumans_size_is_timed_and_leaves_nothing_behind() {
    let sandbox = Sandbox::empty();
    let metrics = sandbox.run_json(0, "bench build --minutes 2 --sparse --steps 1");
    let steps = metrics["steps"].items();
    assert!(steps.iter().any(|step| step["job"] == "train"), "{metrics}");
    assert!(metrics["peak_gb"].number() > 0.01, "{metrics}");
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 0);
}

#[test]
fn the_benchmarks_report_their_metrics_and_replace_nothing() {
    let sandbox = Sandbox::promoted();
    let rig = sandbox.run_json(0, "bench rig --device cpu");
    assert!(rig["frames_per_s"].number() > 0.0);
    assert_eq!([&rig["points"], &rig["frames"]], [14_120, 120]);
    let step = sandbox.run_json(0, "bench step --device cpu");
    assert!(step["step_ms"].number() > 0.0 && step["peak_gflops"].number() > 0.0, "{step}");
    assert!(step["launches"].is_null(), "{step}");
    for ceiling in sandbox.run_json(0, "bench ceiling me").items() {
        let [solver, gradient] = ["score", "gradient_score"].map(|key| ceiling[key].number());
        assert!(solver > gradient - 1.0 && gradient > 30.0, "{ceiling}");
    }
    sandbox.refuses("bench build --keep footage", &["footage", "not empty"]);
    sandbox.expect(2, "bench build --minutes 0");
}
