//! `alive perform` and `alive lipsync`: lip-sync an audio file, a folder of them, or a creator's clips.

use std::path::{Path, PathBuf};

use alive_motion::{ClipsRequest, CreatorModel, PerformedClips, StockRequest, stand_in};
use alive_release::{
    BatchExporter, ExportResult, Format, IdleOptions, Line, LoadedModel, Observer, PerformOptions,
    StandIn, refuse_overwriting,
};
use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::arguments::{
    ExportArguments, LifeArguments, Lipsync, Perform, SpeechArguments, usage_error,
};
use crate::context::Context;
use crate::models::{load_stock, note_if_unreleased};
use crate::output::note;
use crate::progress::Progress;

#[derive(Clone, Copy)]
pub enum Speaker<'a> {
    Creator(&'a CreatorModel),
    /// A creator's performance on another rig, and that rig's file.
    StandIn(&'a CreatorModel, &'a StandIn, &'a Path),
    /// The base model, and the files that it and its rig were read from.
    Stock(&'a LoadedModel, &'a [&'a PathBuf]),
}

impl<'a> Speaker<'a> {
    fn check(self, line: &Line, options: &PerformOptions) -> Result<()> {
        match self {
            Self::Creator(creator) => Ok(creator.check(line, options)?),
            Self::StandIn(creator, _, rig) => {
                refuse_overwriting(&options.outputs(line), &[rig])?;
                Ok(creator.check(line, options)?)
            }
            Self::Stock(_, inputs) => {
                refuse_overwriting(&options.outputs(line), inputs)?;
                Ok(options.check(line)?)
            }
        }
    }

    fn exporter(
        self,
        options: &'a PerformOptions,
        observer: Observer<'a>,
    ) -> Result<BatchExporter<'a>> {
        let (model, stand_in) = match self {
            Self::Creator(creator) => (&creator.model, None),
            Self::StandIn(creator, stand_in, _) => (&creator.model, Some(stand_in)),
            Self::Stock(model, _) => (model, None),
        };
        Ok(BatchExporter::new(model, stand_in, options, observer)?)
    }

    fn progress(self) -> Progress {
        match self {
            Self::Creator(_) | Self::StandIn(..) => Progress::default(),
            Self::Stock(..) => Progress::for_base(),
        }
    }
}

impl SpeechArguments {
    pub fn options(&self, format: Format) -> PerformOptions {
        PerformOptions { all_speech: self.all_speech, ..PerformOptions::new(format, self.fps) }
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
    let Perform { who, sound, clips, recording, rig, export, driver } = arguments;
    let model = driver.load_model(context, &who)?;
    note_if_unreleased(&model.model);
    let (out, recording) = (&export.out, recording.as_deref());
    let (text, mut json) = match (clips, sound) {
        (Some(subset), _) => lip_sync_clips(&model, &ClipsRequest { subset, recording, out })?,
        (None, sound) => {
            let sound = sound.expect("clap requires audio");
            let stand_in = rig.as_ref().map(|rig| stand_in(&model.model, rig)).transpose()?;
            let speaker = match stand_in.as_ref().zip(rig.as_deref()) {
                Some((stand_in, rig)) => Speaker::StandIn(&model, stand_in, rig),
                None => Speaker::Creator(&model),
            };
            lip_sync(speaker, sound, &export, driver.curves)?
        }
    };
    json["release"] = json!(model.model.release().map(|_| model.model.name()));
    finish(context, out, text, json)
}

pub fn run_base(context: &Context, arguments: Lipsync) -> Result<()> {
    let Lipsync { sound, rig, base, driver, export } = arguments;
    let model = load_stock(StockRequest { rig: rig.as_deref(), base: base.as_deref(), driver })?;
    let inputs = Vec::from_iter(rig.iter().chain(&base));
    let (text, json) = lip_sync(Speaker::Stock(&model, &inputs), sound, &export, None)?;
    finish(context, &export.out, text, json)
}

fn lip_sync(
    speaker: Speaker,
    sound: PathBuf,
    export: &ExportArguments,
    curves: Option<PathBuf>,
) -> Result<(String, Value)> {
    let out = &export.out;
    if !sound.is_dir() {
        let format = export.format.map_or_else(|| Format::from_path(out), Ok)?;
        let options = PerformOptions { curves, ..build_options(export, format) };
        return lip_sync_file(speaker, &Line::new(sound, out.clone()), &options);
    } else if curves.is_some()
        || export.trace.is_some()
        || (Format::from_path(out).is_ok() && !out.is_dir())
    {
        usage_error(
            "with a folder as input, -o must name a folder, and --curves and --trace cannot be used",
        );
    }
    let options = build_options(export, export.format.unwrap_or(Format::Npz));
    lip_sync_files(speaker, &Line::for_folder(&sound, out, options.format.extension())?, &options)
}

fn finish(context: &Context, out: &Path, text: String, mut json: Value) -> Result<()> {
    json["out"] = out.to_string_lossy().into();
    let failed = json["failed"].as_u64().unwrap_or(0);
    context.report(text, json);
    if failed > 0 {
        bail!("{}: {failed} of the inputs failed, for the reasons above", out.display());
    }
    Ok(())
}

fn build_options(arguments: &ExportArguments, format: Format) -> PerformOptions {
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
    speaker: Speaker,
    line: &Line,
    options: &PerformOptions,
) -> Result<(String, Value)> {
    speaker.check(line, options)?;
    let progress = speaker.progress();
    let observer = |event: alive_release::Event| progress.show(event);
    let result = speaker.exporter(options, &observer)?.perform(line)?;
    progress.clear();
    Ok(describe_export(line, options, result))
}

/// Lip-syncs each file. If one fails, it is reported and skipped.
fn lip_sync_files(
    speaker: Speaker,
    lines: &[Line],
    options: &PerformOptions,
) -> Result<(String, Value)> {
    let progress = speaker.progress();
    let observer = |event: alive_release::Event| progress.show(event);
    let mut exporter = speaker.exporter(options, &observer)?;
    let (mut texts, mut entries) = (Vec::new(), Vec::new());
    for line in lines {
        let result = speaker.check(line, options).and_then(|()| Ok(exporter.perform(line)?));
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
            ", with {count} morph targets that leave vertices up to about {worst_mm:.2} mm off"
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
