//! `alive bench`: runs the chosen benchmarks, and reports their results as text or JSON.

use std::path::Path;

use alive_motion::{CeilingMetrics, time_ceiling};
use alive_synthetic::Tracker;
use alive_train::{ComputeDevice, DeviceChoice};
use anyhow::{Result, anyhow, bail};
use serde_json::{Value, json};

use crate::arguments::{Bench, BenchBuild, Benchmark};
use crate::bench::build::{BenchRoot, BuildTiming, time_build};
use crate::bench::device::{StackTiming, time_stack};
use crate::bench::film::{FilmTiming, time_film};
use crate::bench::rig::{RigTiming, time_rig};
use crate::bench::step::{StepTiming, time_step};
use crate::bench::stream::{StreamTiming, time_stream};
use crate::bench::studio::{StudioTiming, time_studio};
use crate::context::Context;
use crate::output::note;
use crate::progress::Progress;
use crate::table::section;

pub fn run(context: &Context, Bench { benchmark, device }: Bench) -> Result<()> {
    let choice = device.map_or(DeviceChoice::Auto, DeviceChoice::from);
    let (text, timing): (String, Value) = match benchmark {
        Some(Benchmark::Rig) => {
            let timing = bench_rig(choice)?;
            (rig_text(&timing), json!(timing))
        }
        Some(Benchmark::Step) => {
            let timing = time_step(&ComputeDevice::choose(choice)?)?;
            (step_text(&timing), json!(timing))
        }
        Some(Benchmark::Build(options)) => {
            let timing = time_builds(context, &options, &[choice])?.remove(0);
            (build_text(&timing), json!(timing))
        }
        Some(Benchmark::Film { rig }) => {
            let timing = time_film(rig.as_deref())?;
            let FilmTiming { pixels: (width, height), triangles, frames_per_s } = timing;
            (
                format!(
                    "Drew {triangles} triangles at {width} by {height}, {frames_per_s:.1} frames a second."
                ),
                json!(timing),
            )
        }
        Some(Benchmark::Device) => {
            let timing = time_stack();
            (stack_text(&timing), json!(timing))
        }
        Some(Benchmark::Studio { creator }) => {
            note("Timing the live face, which takes half a minute");
            let timing = time_studio(context.root.clone(), creator)?;
            (studio_text(&timing), json!(timing))
        }
        Some(Benchmark::Stream { face, minutes }) => {
            let (model, stand_in) = face.load(context)?;
            note(format!("Streaming {minutes} minutes of speech as fast as one core can"));
            let timing = time_stream(context.root.clone(), model, stand_in.as_ref(), minutes)?;
            (stream_text(&timing), json!(timing))
        }
        Some(Benchmark::Ceiling { creator }) => {
            let timing = time_ceiling(&context.root.creator(creator))?;
            (timing.iter().map(ceiling_text).collect(), json!(timing))
        }
        None => {
            let has_gpu = !matches!(ComputeDevice::choose(choice)?, ComputeDevice::Cpu);
            let devices = match device {
                None if has_gpu => vec![DeviceChoice::Cpu, DeviceChoice::Gpu],
                _ => vec![choice],
            };
            let rigs = devices.iter().copied().map(bench_rig).collect::<Result<Vec<_>>>()?;
            let builds = time_builds(context, &BenchBuild::default(), &devices)?;
            let text = rigs.iter().map(rig_text).chain(builds.iter().map(build_text)).collect();
            (text, json!({ "rig": rigs, "build": builds }))
        }
    };
    context.report(text, timing);
    Ok(())
}

fn bench_rig(device: DeviceChoice) -> Result<RigTiming> {
    let device = ComputeDevice::choose(device)?;
    note(format!("Timing the rig on {device}"));
    time_rig(&device)
}

fn time_builds(
    context: &Context,
    options: &BenchBuild,
    devices: &[DeviceChoice],
) -> Result<Vec<BuildTiming>> {
    // A missing GPU should fail now, before the slow work of generating footage.
    if devices.contains(&DeviceChoice::Gpu) {
        ComputeDevice::choose(DeviceChoice::Gpu)?;
    }
    let temporary;
    let folder: &Path = match &options.keep {
        Some(folder) if folder.read_dir().is_ok_and(|mut files| files.next().is_some()) => {
            bail!("{}: is not empty. Give --keep a new folder", folder.display())
        }
        Some(folder) => folder,
        None => {
            // This avoids the system's temporary folder, which is often held in memory.
            let root = context.root.folder();
            let remedy = "Give --root a folder that you can write to";
            let result = tempfile::Builder::new().prefix("bench-").tempdir_in(root);
            temporary = result.map_err(|cause| anyhow!("{}: {cause}. {remedy}", root.display()))?;
            temporary.path()
        }
    };
    note(format!("Generating {} minutes of footage in {}", options.minutes, folder.display()));
    let tracker = if options.sparse { Tracker::Mask } else { Tracker::Dense };
    let bench = BenchRoot::generate(folder, options.minutes, tracker, options.steps)?;
    let progress = Progress::default();
    let time = |&device| time_build(&bench, device, &|event| progress.show(event));
    devices.iter().map(time).collect()
}

fn rig_text(RigTiming { device, vertices, frames, frames_per_s, .. }: &RigTiming) -> String {
    let row = (
        format!("{vertices} vertices, {frames} frames"),
        format!("{frames_per_s:.0} frames a second"),
    );
    section(&format!("The rig's forward and backward passes on {device}"), [row])
}

fn step_text(timing: &StepTiming) -> String {
    let gflops = 1000.0 * timing.step_gflop / timing.step_ms;
    let share = |peak: f64| format!("{:.0}% of {peak:.0} GFLOP/s", 100.0 * gflops / peak);
    let rows = [
        ("time", Some(format!("{:.1} ms", timing.step_ms))),
        ("the network's arithmetic", Some(format!("{gflops:.0} GFLOP/s"))),
        ("share of the cores' peak", timing.peak_gflops.map(share)),
        ("kernels launched", timing.launches.map(|count| count.to_string())),
        ("uploaded", timing.uploaded_bytes.map(|bytes| format!("{:.1} MB", bytes as f64 / 1e6))),
    ];
    let rows = rows.into_iter().filter_map(|(label, value)| Some((label, value?)));
    section(&format!("A training step on {}", timing.device), rows)
}

fn build_text(timing: &BuildTiming) -> String {
    let BuildTiming { device, minutes, vertices, .. } = timing;
    let usage = |seconds: f64, peak_gb: f64| format!("{seconds:6.1} s  {peak_gb:5.2} GB");
    let steps =
        timing.steps.iter().map(|step| (step.job.as_str(), usage(step.seconds, step.peak_gb)));
    let scores = Vec::from_iter(timing.validation.iter().map(|score| format!("{score:.2}")));
    let totals = [
        ("whole build", usage(timing.seconds, timing.peak_gb)),
        ("validation scores", scores.join(", ")),
        ("status", format!("{:.2} s", timing.status_seconds)),
        ("build with nothing to do", format!("{:.2} s", timing.no_op_build_seconds)),
        ("perform, controls only", format!("{:.0}x real time", timing.perform_times_real_time)),
    ];
    let title = format!("{minutes} minutes of {vertices} vertices, trained on {device}");
    section(&title, steps.chain(totals))
}

fn stack_text(timing: &StackTiming) -> String {
    let times = |[median, p99]: [f64; 2]| format!("median {median:.1} µs, 99% under {p99:.1} µs");
    let rows = [
        ("control stack alone", times(timing.step_us)),
        ("with idle motion and the lip guard", times(timing.character_step_us)),
    ];
    section(&format!("One step of {} controls and {} keys", timing.controls, timing.keys), rows)
}

fn ceiling_text(timing: &CeilingMetrics) -> String {
    let (score, cost) = (timing.score, timing.cost_in_gradient_steps);
    let baseline = format!("{} gradient steps", timing.gradient_steps);
    let rows = [
        ("the solver", format!("{score:.2}, at the cost of {cost:.1} gradient steps")),
        (baseline.as_str(), format!("{:.2}", timing.gradient_score)),
    ];
    let (shapes, frames) = (if timing.with_shapes { "with" } else { "without" }, timing.frames);
    section(&format!("The ceiling {shapes} extra shapes, on {frames} validation frames"), rows)
}

fn studio_text(timing: &StudioTiming) -> String {
    let StudioTiming { writes, shown_next_frame, write_ms: [median, worst], .. } = timing;
    let starts = Vec::from_iter(timing.speech_start_s.iter().map(|start| format!("{start:.2}")));
    let rows = [
        ("writes shown in the next frame", format!("{shown_next_frame} of {writes}")),
        ("write latency", format!("median {median:.1} ms, worst {worst:.1} ms")),
        ("frames a second", format!("{:.1}", timing.frames_per_s)),
        ("frames that the stalled client skipped", timing.frames_skipped.to_string()),
        ("delay before a 5 s line starts", format!("{} s", starts.join(", "))),
    ];
    section("The live face, with five clients", rows)
}

fn stream_text(timing: &StreamTiming) -> String {
    let StreamTiming { minutes, memory_mb: [first, last], .. } = timing;
    let rows = [
        ("share of one core", format!("{:.2}", timing.cores)),
        ("first frame, after its sound", format!("{:.0} ms", timing.first_frame_ms)),
        ("slowest frame, after its sound", format!("{:.0} ms", timing.slowest_frame_ms)),
        ("memory", format!("{first:.1} MB after 1 minute, {last:.1} MB after {minutes}")),
        ("service: first frame, at worst", format!("{:.0} ms", timing.service_start_ms)),
        ("service: at rest after an interruption", format!("{:.0} ms", timing.service_rest_ms)),
    ];
    section(&format!("A stream with a look-ahead of {} ms", timing.lookahead_ms), rows)
}
