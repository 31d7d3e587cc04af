//! `alive perform`: lip-syncs an audio file, a folder of them, or a creator's own clips.

use std::path::{Path, PathBuf};

use alive_motion::{ClipsRequest, CreatorModel, PerformedClips};
use alive_release::{
    BatchExporter, DriverPaths, ExportResult, Format, IdleOptions, Line, Origin, PerformOptions,
};
use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::arguments::{LifeArguments, Perform, SpeechArguments, usage_error};
use crate::context::Context;
use crate::output::note;
use crate::progress::Progress;

impl SpeechArguments {
    pub fn load_model(&self, context: &Context, path: &Path) -> Result<CreatorModel> {
        let mut model = CreatorModel::open(&context.root, path)?;
        model.model.driver_paths =
            DriverPaths { folder: self.driver.clone(), onnxruntime: self.onnxruntime.clone() };
        Ok(model)
    }

    pub fn options(&self, format: Format) -> PerformOptions {
        PerformOptions {
            curves: self.curves.clone(),
            all_speech: self.all_speech,
            ..PerformOptions::new(format, self.fps)
        }
    }
}

impl LifeArguments {
    pub fn options(&self, trace: Option<PathBuf>) -> IdleOptions {
        IdleOptions {
            stack: self.face.clone(),
            scene: self.scene.clone(),
            seed: self.seed,
            seed_offset: 0,
            trace,
        }
    }
}

pub fn run(context: &Context, arguments: Perform) -> Result<()> {
    let model = arguments.speech.load_model(context, &arguments.who)?;
    let release = match &model.model.origin {
        Origin::Release { name, .. } => Some(name),
        Origin::Unreleased { run, .. } => {
            note(format!(
                "This model is unreleased: {run} scored best, but has not been promoted."
            ));
            None
        }
    };
    let (out, recording) = (&arguments.out, arguments.recording.as_deref());
    let (text, mut json) = match (arguments.clips, arguments.sound.clone()) {
        (Some(part), _) => lip_sync_clips(&model, &ClipsRequest { subset: part, recording, out })?,
        (None, Some(folder)) if folder.is_dir() => {
            if arguments.speech.curves.is_some()
                || arguments.trace.is_some()
                || (Format::from_path(out).is_ok() && !out.is_dir())
            {
                usage_error(
                    "with a folder as input, -o must name a folder, and --curves and --trace cannot be used",
                );
            }
            let options = build_options(&arguments, arguments.format.unwrap_or(Format::Npz));
            lip_sync_files(
                &model,
                &Line::for_folder(&folder, out, options.format.extension())?,
                &options,
            )?
        }
        (None, audio) => {
            let line = Line::new(audio.expect("clap requires audio"), out.clone());
            let format = arguments.format.map_or_else(|| Format::from_path(out), Ok)?;
            lip_sync_file(&model, &line, &build_options(&arguments, format))?
        }
    };
    (json["out"], json["release"]) = (out.to_string_lossy().into(), json!(release));
    let failed = json["failed"].as_u64().unwrap_or(0);
    context.report(text, json);
    if failed > 0 {
        bail!("{}: {failed} of the inputs failed, for the reasons above", out.display());
    }
    Ok(())
}

fn build_options(arguments: &Perform, format: Format) -> PerformOptions {
    let is_video = matches!(format, Format::Mp4 | Format::Gif);
    let misplaced = [
        ("--controls-only", arguments.controls_only && format != Format::Npz),
        ("--timecode-base", arguments.timecode_base.is_some() && format != Format::LiveLink),
        ("--colour-tints", arguments.colour_tints && format.extension() != "glb"),
        ("--beside", !arguments.beside.is_empty() && !is_video),
        ("--height", arguments.height.is_some() && !is_video),
    ];
    if let Some((flag, _)) = misplaced.iter().find(|(_, is_misplaced)| *is_misplaced) {
        usage_error(&format!("{flag} does not apply to the format {}", format.name()));
    }
    let defaults = arguments.speech.options(format);
    let idle = arguments.life_arguments.options(arguments.trace.clone());
    let has_idle = arguments.life || (defaults.idle_motion.is_some() && !arguments.no_life);
    let files = [&idle.stack, &idle.scene, &idle.trace];
    if !has_idle && (idle.seed.is_some() || files.iter().any(|file| file.is_some())) {
        usage_error("for an .npz, --scene, --face, --seed and --trace need --life");
    }
    PerformOptions {
        idle_motion: has_idle.then_some(idle),
        controls_only: arguments.controls_only,
        timecode_base: arguments.timecode_base,
        colour_tints: arguments.colour_tints,
        side_panels: arguments.beside.clone(),
        height: arguments.height,
        ..defaults
    }
}

/// Lip-syncs one file, and returns the report as text and as JSON.
pub fn lip_sync_file(
    model: &CreatorModel,
    line: &Line,
    options: &PerformOptions,
) -> Result<(String, Value)> {
    model.check(line, options)?;
    let progress = Progress::default();
    let observer = |event: alive_release::Event| progress.show(event);
    let result = BatchExporter::new(&model.model, options, &observer)?.perform(line)?;
    progress.clear();
    Ok(describe_export(line, options, result))
}

/// Lip-syncs each file. If one fails, it is reported and skipped.
fn lip_sync_files(
    model: &CreatorModel,
    lines: &[Line],
    options: &PerformOptions,
) -> Result<(String, Value)> {
    let progress = Progress::default();
    let observer = |event: alive_release::Event| progress.show(event);
    let mut exporter = BatchExporter::new(&model.model, options, &observer)?;
    let (mut texts, mut entries) = (Vec::new(), Vec::new());
    for line in lines {
        let result = model.check(line, options).and_then(|()| Ok(exporter.perform(line)?));
        progress.clear();
        let mut json = match result.map(|result| describe_export(line, options, result)) {
            Ok((text, json)) => {
                texts.push(text);
                json
            }
            Err(error) => {
                note(format!("Skipped: {error}"));
                json!({"error": error.to_string()})
            }
        };
        json["sound"] = line.audio.to_string_lossy().into();
        entries.push(json);
    }
    Ok((texts.join("\n"), json!({"performances": entries, "failed": lines.len() - texts.len()})))
}

fn describe_export(line: &Line, options: &PerformOptions, result: ExportResult) -> (String, Value) {
    let (ExportResult { frames, resting_frames, report, character }, fps) = (result, options.rate);
    let (resting, audio) = (fps.seconds(resting_frames as u32), line.audio.display());
    if resting_frames == frames {
        let remedy = match alive_media::audio_track_count(&line.audio) {
            0 | 1 => "--all-speech moves it to any sound.".into(),
            count => format!(
                "The file has {count} sound tracks. To take the second, run `ffmpeg -i FILE -map 0:a:1 speech.wav`."
            ),
        };
        note(format!(
            "Warning: no speech was found in {audio}, so the mouth rests throughout. {remedy}"
        ));
    } else if resting >= 1.0 {
        note(format!(
            "The mouth rests for {resting:.1} s of {:.1} s, where no speech was found in {audio}.",
            fps.seconds(frames as u32)
        ));
    }
    let sidecars = Vec::from_iter(report.sidecars.iter().map(|path| path.to_string_lossy()));
    let mut text = format!("Wrote {}: {frames} frames at {fps} fps", line.out.display());
    let mut json = json!({
        "out": line.out.to_string_lossy(),
        "format": options.format.name(),
        "frames": frames,
        "fps": fps,
        "resting_frames": resting_frames,
        "beside": sidecars,
    });
    if let Some(character) = character {
        let (seed, missing) = (character.seed, &character.missing);
        if character.cues_left() > 0 {
            note(format!(
                "Warning: {} of the scene's cues come after the end of {audio}. `at` is in seconds.",
                character.cues_left()
            ));
        }
        // Few characters have a tail, so a missing one is not reported.
        let skipped =
            Vec::from_iter(missing.iter().map(String::as_str).filter(|key| *key != "life/tail"));
        if !skipped.is_empty() {
            note(format!("Idle motion skips what this face lacks: {}.", skipped.join(", ")));
        }
        json["life"] = json!({"seed": seed, "missing": missing});
    }
    if let Some(base) = report.timecode_base {
        text += &format!(", on a timecode of {} frames a second", base.name());
        json["timecode_base"] = (base as u32).into();
    }
    if let Some(script) = &report.kept_script {
        note(format!(
            "{} was edited, so it is kept. Delete it to get a new one.",
            script.display()
        ));
    }
    if report.has_lost_tints {
        note(
            "Changes of colour are left out, as Blender 4.2 to 5.1 cannot import them. --colour-tints keeps them.",
        );
    }
    if let Some((count, worst_mm)) = report.morph_targets {
        text += &format!(
            ", with {count} morph targets that leave no vertex more than {worst_mm:.2} mm off"
        );
        (json["morph_targets"], json["worst_mm"]) = (count.into(), worst_mm.into());
    }
    if let Some(error) = report.lip_error {
        text += &format!(
            ".\nThis format has no extra shapes. After solving without them, the lips are {:.2} mm \
             from the full face's ({:.2} mm before), and the lip gap is {:.2} mm off",
            error.mm, error.unsolved_mm, error.gap_mm
        );
        json["lip_error"] = json!(error);
    }
    if !sidecars.is_empty() {
        text += &format!(".\nAlso wrote {}", sidecars.join(" and "));
    }
    (text + ".", json)
}

fn lip_sync_clips(model: &CreatorModel, request: &ClipsRequest) -> Result<(String, Value)> {
    let progress = Progress::default();
    let PerformedClips { clips, frames } =
        model.perform_clips(request, &|event| progress.show(event))?;
    let (out, part) = (request.out.display(), request.subset.name());
    let text = format!("Wrote {out}: {frames} frames of {clips} {part} clips.");
    Ok((text, json!({"frames": frames, "clips": clips})))
}
