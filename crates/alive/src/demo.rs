//! `alive demo`: builds a synthetic creator with the same code as a real one.

use alive_media::FrameRate;
use alive_motion::{BuildOptions, CreatorModel};
use alive_project::Creator;
use alive_release::{Format, Line, PerformOptions};
use alive_synthetic::{FACES_FILE, FPS, Person, Take, Tracker};
use anyhow::{Result, anyhow, bail};
use serde_json::json;

use crate::context::Context;
use crate::output::note;
use crate::perform::Speaker;
use crate::progress::Progress;
use crate::{perform, status_json, status_text};

const NAME: &str = "demo";
const TAKE: Take = Take { name: "take1", seed: 1, clips: 30, clip_frames: 100, audio_lag_ms: 120 };
const LINE: Take = Take { name: "line", seed: 2, clips: 1, clip_frames: 150, audio_lag_ms: 0 };
const VIDEO_HEIGHT: u32 = 480;
/// The demo's profile starts with this line, so a user's own `demo` profile is never overwritten.
const MARKER: &str = "# Written by `alive demo`, which writes it again each time.";
const ABOUT: &str = "The data is synthetic: a made-up head and voice. Nobody reviewed this model.";

pub fn run(context: &Context) -> Result<()> {
    let creator = context.root.creator(NAME.parse().map_err(|text: String| anyhow!(text))?);
    let footage = creator.folder().join("footage");
    write_footage(&creator, &footage)?;

    let progress = Progress::default();
    let options = BuildOptions { trust_gates: true, ..Default::default() };
    alive_motion::build(&creator, options, &|event| progress.show(event))?;
    let promotion = alive_motion::Promotion { issues: ABOUT, run: None, anyway: false };
    alive_motion::promote(&creator, promotion, &|_| ())?;
    let status = alive_motion::status(&creator)?;
    let model = CreatorModel::open(&context.root, NAME.as_ref())?;
    let rate = FrameRate::try_from(f64::from(FPS)).map_err(|text| anyhow!("{text}"))?;
    let mut messages = String::new();
    let out = |format: Format| creator.folder().join(LINE.name).with_extension(format.extension());
    // An MP4 is preferred because it has audio, but it needs ffmpeg.
    let video_format = if alive_media::has_ffmpeg() { Format::Mp4 } else { Format::Gif };
    for format in [Format::Npz, video_format] {
        let line = Line::new(footage.join(format!("{}.wav", LINE.name)), out(format));
        let defaults = PerformOptions::new(format, rate);
        let options = PerformOptions { height: Some(VIDEO_HEIGHT), ..defaults };
        messages += &(perform::lip_sync_file(Speaker::Creator(&model), &line, &options)?.0 + "\n");
    }
    let mut text = format!(
        "{}{messages}{ABOUT} The audio's true lag is {:+} ms.\nFor your own footage, start with `{}`. To drive this face live, run `{}`.\n\n",
        status_text::findings(&status),
        TAKE.audio_lag_ms,
        context.hints.command(&["new", "NAME", "--video", "FILE"]),
        context.hints.command(&["studio", NAME])
    );
    for (label, path) in [("image", &status.mouth_picture), ("report", &status.report)] {
        text.extend(path.iter().map(|path| format!("Open the {label}: {}\n", path.display())));
    }
    text += &format!("Watch it speak: {}", out(video_format).display());
    let paths = json!({"performance": out(Format::Npz).to_string_lossy(), "animation": out(video_format).to_string_lossy()});
    context.report(text, status_json::extended(&creator, &status, &context.hints, paths));
    Ok(())
}

fn write_footage(creator: &Creator, footage: &std::path::Path) -> Result<()> {
    let is_demo =
        std::fs::read(creator.profile()).is_ok_and(|text| text.starts_with(MARKER.as_bytes()));
    let stored =
        [creator.profile(), creator.folder().join("build.json"), creator.checkpoint_folder()];
    if let Some(path) = stored.iter().find(|path| path.exists() && !is_demo) {
        bail!(
            "{}: belongs to a creator of your own, whom the demo would replace. Run the demo in \
             another folder with --root",
            path.display()
        );
    }
    let lock = creator.lock()?;
    note(format!("Generating two minutes of synthetic footage in {}", footage.display()));
    TAKE.write(&Person::new(Tracker::Dense), footage)?;
    LINE.write_audio(footage)?;
    Ok(creator.write_profile(&lock, &profile_text())?)
}

fn profile_text() -> String {
    let (folder, take) = (format!("../creators/{NAME}/footage"), TAKE.name);
    format!(
        r#"{MARKER}
format_version = 1
about = "{ABOUT}"
driver = "spectral"
faces = "{folder}/{FACES_FILE}"

[[recording]]
name = "{take}"
tracks = "{folder}/{take}"
sound = "{folder}/{take}.wav"
fps = {FPS}

# Smaller and shorter than the defaults, so that the demo is quick.
[rehearsal]
minutes = 5

[network]
width = 64

[train]
steps = 600
validate_every = 100
learning_rate = 0.003
"#
    )
}
