//! Which processor trains, and the benchmarks.

use serde_json::Value;

use crate::studio::{PROFILE, Studio};

#[test]
fn with_no_adapter_auto_takes_the_cpu_and_asking_for_one_is_refused_before_any_work() {
    let studio = Studio::promoted();
    studio.expect(0, "build me --device gpu");
    studio.edit(PROFILE, "rounds = 2", "rounds = 1");
    studio.edit(PROFILE, "steps = 200", "steps = 5");
    for line in ["build me --device gpu", "bench rig --device gpu", "bench build --device gpu"] {
        studio.refuses(line, &["no GPU", "--device cpu"]);
    }
    assert_eq!(studio.pending()[0], "ceiling");
    assert!(studio.expect(0, "build me --until train").stderr.contains("train: on the CPU"));
}

#[test]
#[ignore = "needs a GPU, or Mesa's software Vulkan driver"]
fn gpu_trains_as_the_cpu_does_and_its_checkpoint_performs_without_one() {
    let performed = |device: &str| {
        let mut studio = Studio::promoted();
        studio.sees_gpu = true;
        studio.edit(PROFILE, "steps = 200", "steps = 30\nwindows = 2");
        let said = studio.expect(3, &format!("build me --device {device}")).stderr;
        assert!(said.contains(&device.to_uppercase()), "{said}");
        studio.expect(0, "promote me --wrong 'it is a test'");
        studio.sees_gpu = false;
        studio.performed("checkpoints/me")
    };
    let [gpu, cpu, longer] =
        [performed("gpu"), performed("cpu"), Studio::promoted().performed("me")];
    let from_cpu = |other: &[f32]| other.iter().zip(&cpu).map(|(a, b)| (a - b).abs()).sum::<f32>();
    assert!(from_cpu(&gpu) < 0.01 * from_cpu(&longer), "{} {}", from_cpu(&gpu), from_cpu(&longer));
}

#[test]
fn a_build_of_a_metahumans_size_is_timed_and_leaves_nothing_behind() {
    let studio = Studio::empty();
    let said = studio.expect(0, "bench build --minutes 2 --sparse --steps 1 --json").stdout;
    let figures: Value = serde_json::from_str(&said).unwrap();
    let steps = figures["steps"].as_array().unwrap();
    assert!(steps.iter().any(|step| step["job"] == "train"), "{figures}");
    assert!(figures["peak_gb"].as_f64().unwrap() > 0.01, "{figures}");
    assert_eq!(std::fs::read_dir(studio.path("")).unwrap().count(), 0);
}

#[test]
fn the_benchmarks_give_their_figures_and_replace_nothing() {
    let studio = Studio::promoted();
    let json = |line: &str| serde_json::from_str::<Value>(&studio.expect(0, line).stdout).unwrap();
    let rig = json("bench rig --device cpu --json");
    assert!(rig["frames_per_s"].as_f64().unwrap() > 0.0);
    assert_eq!([&rig["points"], &rig["frames"]], [14_120, 120]);
    for ceiling in json("bench ceiling me --json").as_array().unwrap() {
        let [own, slow] = ["score", "gradient_score"].map(|key| ceiling[key].as_f64().unwrap());
        assert!(own > slow - 1.0 && slow > 30.0, "{ceiling}");
    }
    studio.refuses("bench build --keep footage", &["footage", "not empty"]);
    studio.expect(2, "bench build --minutes 0");
}
