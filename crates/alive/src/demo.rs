//! `alive demo`: a made-up creator, taken through the same code as any other.

use alive_media::FrameRate;
use alive_recipe::{BuildOptions, Creator, Format, Line, LoadedModel, PerformOptions};
use alive_synthetic::{FACES_FILE, FPS, Person, Take, Tracker};
use anyhow::{Result, anyhow, bail};
use serde_json::json;

use crate::commands::Context;
use crate::progress::Progress;
use crate::{note, perform, status_json, status_text};

const NAME: &str = "demo";
const TAKE: Take = Take { name: "take1", seed: 1, clips: 30, clip_frames: 100, sound_late_ms: 120 };
const LINE: Take = Take { name: "line", seed: 2, clips: 1, clip_frames: 150, sound_late_ms: 0 };
const FILM_HEIGHT: u32 = 480;
/// Tells the demo's own profile from that of a creator whom a user named `demo`.
const MARK: &str = "# Written by `alive demo`, which writes it again each time.";
const ABOUT: &str = "The data is synthetic: a made-up head and voice. Nobody reviewed this model.";

pub fn run(context: &Context) -> Result<()> {
    let creator = context.root.creator(NAME.parse().map_err(|text: String| anyhow!(text))?);
    let footage = creator.folder().join("footage");
    make_up(&creator, &footage)?;

    let progress = Progress::default();
    let options = BuildOptions { trust_gates: true, ..Default::default() };
    alive_recipe::build(&creator, options, &|event| progress.show(event))?;
    alive_recipe::promote(&creator, ABOUT, None, &|_| ())?;
    let status = alive_recipe::status(&creator)?;
    let (performer, rate) =
        (LoadedModel::open(&context.root, NAME.as_ref())?, FrameRate::try_from(f64::from(FPS)));
    let (rate, mut wrote) = (rate.map_err(|text| anyhow!("{text}"))?, String::new());
    let out = |format: Format| creator.folder().join(LINE.name).with_extension(format.extension());
    // An MP4 has the sound too, but takes ffmpeg.
    let film = if alive_media::has_ffmpeg() { Format::Mp4 } else { Format::Gif };
    for format in [Format::Npz, film] {
        let line = Line { sound: footage.join(format!("{}.wav", LINE.name)), out: out(format) };
        wrote += &(perform::one(
            &performer,
            &line,
            &PerformOptions { height: Some(FILM_HEIGHT), ..PerformOptions::new(format, rate) },
        )?
        .0 + "\n");
    }
    let mut text = format!(
        "{}{wrote}{ABOUT} The planted lag was {:+} ms.\nFor your own footage, start with `{}`. To drive this face live, run `{}`.\n\n",
        status_text::findings(&status),
        TAKE.sound_late_ms,
        context.wording.command(&["new", "NAME", "--video", "FILE"]),
        context.wording.command(&["studio", NAME])
    );
    for (what, path) in [("picture", &status.mouth_picture), ("report", &status.report)] {
        text.extend(path.iter().map(|path| format!("Open the {what}: {}\n", path.display())));
    }
    text += &format!("Watch it speak: {}", out(film).display());
    let performance = json!({"performance": out(Format::Npz).to_string_lossy(), "animation": out(film).to_string_lossy()});
    context.report(text, status_json::with(&creator, &status, &context.wording, performance));
    Ok(())
}

fn make_up(creator: &Creator, footage: &std::path::Path) -> Result<()> {
    let lock = creator.lock()?;
    let path = creator.profile();
    if path.exists() && !std::fs::read(&path).is_ok_and(|text| text.starts_with(MARK.as_bytes())) {
        bail!(
            "{}: is a profile of your own, which the demo would replace. Rename it, or run the \
             demo in another folder with --root",
            path.display()
        );
    }
    note(format!("Making up two minutes of footage in {}", footage.display()));
    TAKE.write(&Person::new(Tracker::Dense), footage)?;
    LINE.write_sound(footage)?;
    Ok(creator.write_profile(&lock, &profile())?)
}

fn profile() -> String {
    let (folder, take) = (format!("../creators/{NAME}/footage"), TAKE.name);
    format!(
        r#"{MARK}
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
