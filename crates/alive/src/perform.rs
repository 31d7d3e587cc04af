//! `alive perform`: from a sound, or for a creator's own clips.

use alive_recipe::{
    ClipsRequest, DriverPlace, Origin, PerformRequest, Performed, PerformedClips, Performer,
};
use anyhow::Result;
use serde_json::{Value, json};

use crate::arguments::Perform;
use crate::commands::Context;
use crate::note;
use crate::progress::Progress;

const ALL_SPEECH: &str = "If speech was missed, add --all-speech.";

pub fn run(context: &Context, arguments: Perform) -> Result<()> {
    let mut performer = Performer::open(&context.root, &arguments.who)?;
    performer.driver_place =
        DriverPlace { folder: arguments.driver, onnxruntime: arguments.onnxruntime };
    let release = match &performer.origin {
        Origin::Release(name) => Some(name),
        Origin::Unreleased { run } => {
            note(format!(
                "This model is unreleased: {run} won on validation, and is not promoted."
            ));
            None
        }
    };
    let out = &arguments.out;
    let (text, mut json) = match (arguments.clips, &arguments.sound) {
        (Some(part), _) => clips(
            &performer,
            &ClipsRequest { part, recording: arguments.recording.as_deref(), out },
        )?,
        (None, path) => {
            let request = PerformRequest {
                sound: path.as_deref().expect("clap asks for a sound or --clips"),
                curves: arguments.curves.as_deref(),
                out,
                rate: arguments.fps,
                controls_only: arguments.controls_only,
                all_speech: arguments.all_speech,
            };
            sound(&performer, &request)?
        }
    };
    (json["out"], json["release"]) = (out.to_string_lossy().into(), json!(release));
    context.report(text, json);
    Ok(())
}

/// Returns what to report, as text and as JSON.
pub fn sound(performer: &Performer, request: &PerformRequest) -> Result<(String, Value)> {
    let (progress, fps) = (Progress::default(), request.rate);
    let Performed { frames, resting_frames } =
        performer.perform(request, &|event| progress.show(event))?;
    drop(progress);
    let resting = fps.seconds(resting_frames as u32);
    if resting_frames == frames {
        note(format!(
            "Warning: no speech was found in {}, so the mouth rests throughout. {ALL_SPEECH}",
            request.sound.display()
        ));
    } else if resting >= 1.0 {
        note(format!(
            "The mouth rests for {resting:.1} s of {:.1} s, where no speech was found. {ALL_SPEECH}",
            fps.seconds(frames as u32)
        ));
    }
    Ok((
        format!("Wrote {}: {frames} frames at {fps} fps.", request.out.display()),
        json!({"frames": frames, "fps": fps, "resting_frames": resting_frames}),
    ))
}

fn clips(performer: &Performer, request: &ClipsRequest) -> Result<(String, Value)> {
    let progress = Progress::default();
    let PerformedClips { clips, frames } =
        performer.perform_clips(request, &|event| progress.show(event))?;
    let (out, part) = (request.out.display(), request.part.name());
    Ok((
        format!("Wrote {out}: {frames} frames of {clips} {part} clips."),
        json!({"frames": frames, "clips": clips}),
    ))
}
