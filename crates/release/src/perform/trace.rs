//! Writes the decisions of a character's idle motion as JSON and as a plot.

use std::path::Path;

use alive_animation::character::Character;
use alive_animation::life::{Behaviour, Decision, Frame, Part, to_yaw_pitch};
use alive_files::disk;
use alive_render::{Colour, Lane, Series, Timeline};
use serde_json::{Value, json};

use crate::Result;
use crate::inference::{IdleAnimation, SpeechAnimation};
use crate::perform::options::PLOT_EXTENSION;

const VERSION: u64 = 1;
/// A longer plot would be too dense to read.
const PLOTTED_SECONDS: f64 = 120.0;

type Curve = (&'static str, fn(&Frame) -> f32);
type Label = (String, Colour);

/// Writes the JSON to `path`, and the plot next to it as a PNG.
pub(super) fn write_trace(
    path: &Path,
    character: &Character,
    speech: &SpeechAnimation,
    idle: &IdleAnimation,
    fps: f64,
) -> Result<()> {
    let to_entry = |(at, decision): &(f64, Decision)| {
        let mut entry = json!(decision);
        entry["at"] = json!((at * 1e4).round() / 1e4);
        entry
    };
    let contents = json!({
        "seed": character.seed,
        "missing": character.missing,
        "phrases": Value::from_iter(speech.utterance_times.iter().map(|span| json!([span.start, span.end]))),
        "decisions": Value::from_iter(idle.trace.iter().map(to_entry)),
    });
    disk::write_versioned(path, VERSION, &contents)?;
    let png = alive_render::png(&plot(character.seed, speech, idle, fps).draw()?)?;
    Ok(disk::write(&path.with_extension(PLOT_EXTENSION), &png)?)
}

fn plot(seed: u64, speech: &SpeechAnimation, idle: &IdleAnimation, fps: f64) -> Timeline {
    let frames = &idle.frames[..idle.frames.len().min((PLOTTED_SECONDS * fps) as usize + 1)];
    let end = (frames.len() as f64 / fps) as f32;
    let times = (0u32..).map(|frame| (f64::from(frame) / fps) as f32);
    let curves = |specs: &[Curve]| {
        let series = specs.iter().enumerate().map(|(index, (name, value))| Series {
            name: (*name).into(),
            colour: Colour::nth(index),
            points: times.clone().zip(frames.iter().map(value)).collect(),
        });
        Lane::Curves(series.collect())
    };
    // `label_of` returns `None` to ignore a decision, `Some(None)` to end the current span,
    // or `Some(Some(label))` to start a new one.
    let span_lane = |label_of: &dyn Fn(&Decision) -> Option<Option<Label>>| {
        let starts = idle.trace.iter().filter_map(|(at, step)| Some((*at as f32, label_of(step)?)));
        let starts = Vec::from_iter(starts.filter(|(start, _)| *start < end));
        let ends = starts.iter().skip(1).map(|(start, _)| *start).chain([end]);
        let labelled = starts.iter().zip(ends).filter_map(|((start, span), end)| {
            span.clone().map(|(label, colour)| (*start..end, label, colour))
        });
        Lane::Spans(labelled.collect())
    };
    let attention = span_lane(&|decision| {
        let Decision::Attention { state, target, .. } = decision else { return None };
        Some(target.as_ref().map(|target| {
            (format!("{}: {target}", state.name()), Colour::nth(*state as usize + 2))
        }))
    });
    let utterances = speech
        .utterance_times
        .iter()
        .filter(|span| (span.start as f32) < end)
        .map(|span| (span.start as f32..end.min(span.end as f32), String::new(), Colour::Grey));
    let yaw = curves(&[("gaze", |f| to_yaw_pitch(f.gaze).x), ("head", |f| f.head.x + f.body.x)]);
    let pitch = curves(&[("gaze", |f| to_yaw_pitch(f.gaze).y), ("head", |f| f.head.y + f.body.y)]);
    let breath =
        curves(&[("belly", |f| f.belly), ("chest", |f| f.chest), ("exhale", |f| f.exhale)]);
    let mut lanes = vec![
        ("speech".into(), Lane::Spans(utterances.collect())),
        ("attention".into(), attention),
        ("yaw, degrees".into(), yaw),
        ("pitch, degrees".into(), pitch),
        ("lids".into(), curves(&[("shut", |f| f.lid)])),
        ("breath".into(), breath),
    ];
    lanes.extend(Part::ALL.map(|lane_part| {
        let owners = span_lane(&|decision| match *decision {
            Decision::Owner { part, behaviour } if part == lane_part => Some(
                (behaviour != Behaviour::Rest)
                    .then(|| (behaviour.name().into(), Colour::nth(behaviour as usize + 3))),
            ),
            _ => None,
        });
        (lane_part.name().replace('_', " "), owners)
    }));
    let title = format!("Life with seed {seed}, and what moves each part (blank: rest)");
    Timeline { title, seconds: end, lanes }
}
