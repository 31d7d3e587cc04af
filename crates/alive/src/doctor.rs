//! `alive doctor`: checks this machine's tools, and lists what to install.

use alive_footage::tracking::{Environment, Installer};
use alive_train::{ComputeDevice, DeviceChoice};
use serde_json::{Map, json};

use crate::context::Context;
use crate::table::table;

/// `Ok` describes what was found. `Err` says what is missing and how to install it.
type CheckResult = Result<String, String>;

pub fn run(context: &Context) {
    let checks = [("python", check_python()), ("ffmpeg", check_ffmpeg()), ("gpu", check_gpu())];
    let detail = |result: &CheckResult| result.clone().unwrap_or_else(|missing| missing);
    let rows = checks.iter().map(|(name, result)| {
        [name.to_string(), if result.is_ok() { "ok" } else { "missing" }.into(), detail(result)]
    });
    let json = checks.iter().map(|(name, result)| {
        (name.to_string(), json!({"ok": result.is_ok(), "detail": detail(result)}))
    });
    context.report(table(&["check", "state", "detail"], rows), Map::from_iter(json).into());
}

fn for_this_os<'a>(linux: &'a str, macos: &'a str, windows: &'a str) -> &'a str {
    match std::env::consts::OS {
        "macos" => macos,
        "windows" => windows,
        _ => linux,
    }
}

fn check_python() -> CheckResult {
    let environment = Environment::find();
    if environment.is_set_up() {
        let remedy = match &environment {
            Environment::Custom(_) => {
                "Install mediapipe 0.10.14 in it, or unset ALIVE_TRACKER_PYTHON".into()
            }
            Environment::Managed(folder) => {
                format!("Delete {}, so that alive sets it up again", folder.display())
            }
        };
        let python = environment.python();
        return match environment.self_test() {
            Err(alive_footage::tracking::TrackError::Stopped { cause, .. }) => {
                Err(format!("MediaPipe does not run in {} ({cause}). {remedy}.", python.display()))
            }
            _ => Ok(format!("MediaPipe runs in {}.", python.display())),
        };
    }
    let installer = match Installer::find() {
        Some(Installer::Python(python)) => python,
        Some(Installer::Uv) => "uv".into(),
        Some(Installer::PythonThroughUv(python)) => {
            format!("uv, as MediaPipe does not run on this {python}")
        }
        None => {
            let command = for_this_os(
                "sudo apt install python3-venv",
                "brew install uv",
                "winget install astral-sh.uv",
            );
            return Err(format!("Tracking a video needs Python 3.9 to 3.12, or uv: {command}"));
        }
    };
    Ok(format!("MediaPipe will be installed when you first track a video, using {installer}."))
}

fn check_ffmpeg() -> CheckResult {
    let command =
        for_this_os("sudo apt install ffmpeg", "brew install ffmpeg", "winget install ffmpeg");
    alive_media::ffmpeg_version()
        .map(|version| format!("Version {version}."))
        .ok_or(format!("Tracking a video and writing an MP4 need ffmpeg and ffprobe: {command}"))
}

fn check_gpu() -> CheckResult {
    match ComputeDevice::choose(DeviceChoice::Auto) {
        Ok(gpu) if !matches!(gpu, ComputeDevice::Cpu) => Ok(format!("Training runs on {gpu}.")),
        _ if !ComputeDevice::HAS_GPU_SUPPORT => Err(format!(
            "A GPU is optional: training runs on {}. This copy was compiled without GPU support. If \
             you have one, run `ALIVE_GPU=1 ./alive doctor`.",
            ComputeDevice::Cpu
        )),
        _ => Err(format!(
            "A GPU is optional: training runs on {}. If you have one, install {}.",
            ComputeDevice::Cpu,
            for_this_os("its Vulkan driver and libvulkan1", "the latest macOS", "its driver")
        )),
    }
}
