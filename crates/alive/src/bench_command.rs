//! `alive bench`: what to measure, and its figures as text or JSON.

use std::path::Path;

use alive_recipe::{CeilingFigures, ComputeDevice, DeviceChoice, time_ceiling};
use alive_synthetic::Tracker;
use anyhow::{Result, anyhow, bail};
use serde_json::{Value, json};

use crate::arguments::{Bench, BenchBuild, Benchmark};
use crate::bench::{
    BuildFigures, Footage, RigFigures, StudioFigures, time_build, time_device, time_rig,
    time_studio,
};
use crate::commands::Context;
use crate::note;
use crate::progress::Progress;
use crate::status_text::section;

pub fn run(context: &Context, Bench { benchmark, device }: Bench) -> Result<()> {
    let one = device.map_or(DeviceChoice::Auto, DeviceChoice::from);
    let (text, figures): (String, Value) = match benchmark {
        Some(Benchmark::Rig) => {
            let figures = rig(one)?;
            (rig_text(&figures), json!(figures))
        }
        Some(Benchmark::Build(options)) => {
            let figures = builds(context, &options, &[one])?.remove(0);
            (build_text(&figures), json!(figures))
        }
        Some(Benchmark::Device) => {
            let figures = time_device();
            let row = |name: &str, [usual, slow]: [f64; 2]| {
                (name.into(), format!("{usual:.1} µs, and under {slow:.1} µs in 99 steps of 100"))
            };
            let rows = [
                row("the device", figures.step_us),
                row("with life and the lips' guard", figures.character_step_us),
            ];
            (
                section(
                    &format!("A step of {} controls and {} keys", figures.controls, figures.keys),
                    rows.into_iter(),
                ),
                json!(figures),
            )
        }
        Some(Benchmark::Studio { creator }) => {
            note("Timing the live face, which takes half a minute");
            let figures = time_studio(context.root.clone(), creator)?;
            (studio_text(&figures), json!(figures))
        }
        Some(Benchmark::Ceiling { creator }) => {
            let figures = time_ceiling(&context.root.creator(creator))?;
            (figures.iter().map(ceiling_text).collect(), json!(figures))
        }
        None => {
            let devices = match (device, ComputeDevice::choose(one)?) {
                (None, ComputeDevice::Gpu(_)) => vec![DeviceChoice::Cpu, DeviceChoice::Gpu],
                _ => vec![one],
            };
            let rigs = devices.iter().map(|&device| rig(device)).collect::<Result<Vec<_>>>()?;
            let builds = builds(context, &BenchBuild::default(), &devices)?;
            let text = rigs.iter().map(rig_text).chain(builds.iter().map(build_text)).collect();
            (text, json!({ "rig": rigs, "build": builds }))
        }
    };
    context.report(text, figures);
    Ok(())
}

fn rig(device: DeviceChoice) -> Result<RigFigures> {
    let processor = ComputeDevice::choose(device)?;
    note(format!("Timing the rig on {processor}"));
    Ok(time_rig(&processor)?)
}

fn builds(
    context: &Context,
    options: &BenchBuild,
    devices: &[DeviceChoice],
) -> Result<Vec<BuildFigures>> {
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
            // Under the root: the system's temporary folder is often held in memory.
            let root = context.root.folder();
            temporary =
                tempfile::Builder::new().prefix("bench-").tempdir_in(root).map_err(|cause| {
                    anyhow!(
                        "{}: {cause}. Give a folder that can be written to as --root",
                        root.display()
                    )
                })?;
            temporary.path()
        }
    };
    note(format!("Making up {} minutes of footage in {}", options.minutes, folder.display()));
    let tracker = if options.sparse { Tracker::Mask } else { Tracker::Dense };
    let footage = Footage::make_up(folder, options.minutes, tracker, options.steps)?;
    let progress = Progress::default();
    let time = |&device| Ok(time_build(&footage, device, &|event| progress.show(event))?);
    devices.iter().map(time).collect()
}

fn rig_text(RigFigures { device, points, frames, frames_per_s, .. }: &RigFigures) -> String {
    let row =
        (format!("{points} points, {frames} frames"), format!("{frames_per_s:.0} frames a second"));
    section(&format!("The rig, forward and gradient, on {device}"), [row].into_iter())
}

fn build_text(figures: &BuildFigures) -> String {
    let BuildFigures { device, minutes, tracked_points, .. } = figures;
    let used = |seconds: f64, peak_gb: f64| format!("{seconds:6.1} s  {peak_gb:5.2} GB");
    let steps =
        figures.steps.iter().map(|step| (step.job.clone(), used(step.seconds, step.peak_gb)));
    let scores = Vec::from_iter(figures.validation.iter().map(|score| format!("{score:.2}")));
    let others = [
        ("whole build", used(figures.seconds, figures.peak_gb)),
        ("validation scores", scores.join(", ")),
        ("status", format!("{:.2} s", figures.status_seconds)),
        ("build with nothing to do", format!("{:.2} s", figures.idle_build_seconds)),
        (
            "perform, controls only",
            format!("{:.0} times real time", figures.perform_times_real_time),
        ),
    ];
    section(
        &format!("{minutes} minutes of {tracked_points} tracked points, trained on {device}"),
        steps.chain(others.map(|(name, value)| (name.into(), value))),
    )
}

fn ceiling_text(figures: &CeilingFigures) -> String {
    let CeilingFigures {
        frames,
        score,
        gradient_steps,
        gradient_score,
        cost_in_gradient_steps,
        ..
    } = figures;
    let rows = [
        (
            "the solver".into(),
            format!("{score:.2}, at the cost of {cost_in_gradient_steps:.1} gradient steps"),
        ),
        (format!("{gradient_steps} gradient steps"), format!("{gradient_score:.2}")),
    ];
    let shapes = if figures.with_shapes { "with" } else { "without" };
    section(
        &format!("The ceiling {shapes} extra shapes, on {frames} validation frames"),
        rows.into_iter(),
    )
}

fn studio_text(figures: &StudioFigures) -> String {
    let StudioFigures { writes, in_the_next_frame, write_ms: [usual, worst], .. } = figures;
    let starts =
        Vec::from_iter(figures.speech_start_s.iter().map(|seconds| format!("{seconds:.2}")));
    let rows = [
        (
            "writes in the next frame",
            format!(
                "{in_the_next_frame} of {writes}, after {usual:.1} ms and at worst {worst:.1} ms"
            ),
        ),
        (
            "frames a second",
            format!(
                "{:.1}, while the stalled client skipped {}",
                figures.frames_per_s, figures.frames_skipped
            ),
        ),
        ("five seconds of speech", format!("start after {} s", starts.join(", "))),
    ];
    section(
        "The live face, with five clients",
        rows.into_iter().map(|(name, value)| (name.into(), value)),
    )
}
