//! What a character decided, as JSON and as a plot.

use std::path::Path;

use alive_animation::character::Character;
use alive_animation::life::{Behaviour, Decision, Frame, Part, to_yaw_pitch};
use alive_files::disk;
use alive_render::{Colour, Lane, Series, Timeline};
use serde_json::{Value, json};

use crate::Result;
use crate::inference::{IdleAnimation, SpeechAnimation};
use crate::perform::options::PLOT;

const VERSION: u64 = 1;
/// Later ones would be too narrow to read.
const PLOTTED_SECONDS: f64 = 120.0;

type Curve = (&'static str, fn(&Frame) -> f32);
type Label = (String, Colour);

/// The plot goes beside `path`, as a PNG.
pub(super) fn write_trace(
    path: &Path,
    character: &Character,
    acted: &SpeechAnimation,
    lived: &IdleAnimation,
    fps: f64,
) -> Result<()> {
    let timed = |(at, decision): &(f64, Decision)| {
        let mut entry = json!(decision);
        entry["at"] = json!((at * 1e4).round() / 1e4);
        entry
    };
    let all = json!({
        "seed": character.seed,
        "missing": character.missing,
        "phrases": Value::from_iter(acted.phrases.iter().map(|own| json!([own.start, own.end]))),
        "decisions": Value::from_iter(lived.trace.iter().map(timed)),
    });
    disk::write_versioned(path, VERSION, &all)?;
    Ok(disk::write(
        &path.with_extension(PLOT),
        &alive_render::png(&plot(character.seed, acted, lived, fps).draw()?)?,
    )?)
}

fn plot(seed: u64, acted: &SpeechAnimation, lived: &IdleAnimation, fps: f64) -> Timeline {
    let frames = &lived.frames[..lived.frames.len().min((PLOTTED_SECONDS * fps) as usize + 1)];
    let end = (frames.len() as f64 / fps) as f32;
    let curves = |all: &[Curve]| {
        let series = all.iter().enumerate().map(|(number, (name, value))| Series {
            name: (*name).into(),
            colour: Colour::nth(number),
            points: (0u32..)
                .zip(frames)
                .map(|(frame, own)| ((f64::from(frame) / fps) as f32, value(own)))
                .collect(),
        });
        Lane::Curves(series.collect())
    };
    // `begins` gives the span that a decision starts, or `Some(None)` for one that only ends the last.
    let spans = |begins: &dyn Fn(&Decision) -> Option<Option<Label>>| {
        let starts = Vec::from_iter(
            lived
                .trace
                .iter()
                .filter_map(|(at, own)| Some((*at as f32, begins(own)?)))
                .filter(|own| own.0 < end),
        );
        let ends = starts.iter().skip(1).map(|own| own.0).chain([end]);
        Lane::Spans(
            starts
                .iter()
                .zip(ends)
                .filter_map(|((start, span), end)| {
                    span.clone().map(|(label, ink)| (*start..end, label, ink))
                })
                .collect(),
        )
    };
    let attention = spans(&|decision| {
        let Decision::Attention { state, target, .. } = decision else { return None };
        Some(target.as_ref().map(|target| {
            (format!("{}: {target}", state.name()), Colour::nth(*state as usize + 2))
        }))
    });
    let phrases = acted
        .phrases
        .iter()
        .map(|own| (own.start as f32..end.min(own.end as f32), String::new(), Colour::Grey));
    let mut lanes = vec![
        ("speech".into(), Lane::Spans(phrases.filter(|own| own.0.start < end).collect())),
        ("attention".into(), attention),
        (
            "yaw, degrees".into(),
            curves(&[
                ("gaze", |own| to_yaw_pitch(own.gaze).x),
                ("head", |own| own.head.x + own.body.x),
            ]),
        ),
        (
            "pitch, degrees".into(),
            curves(&[
                ("gaze", |own| to_yaw_pitch(own.gaze).y),
                ("head", |own| own.head.y + own.body.y),
            ]),
        ),
        ("lids".into(), curves(&[("shut", |own| own.lid)])),
        (
            "breath".into(),
            curves(&[
                ("belly", |own| own.belly),
                ("chest", |own| own.chest),
                ("exhale", |own| own.exhale),
            ]),
        ),
    ];
    lanes.extend(Part::ALL.map(|own| {
        let owners = spans(&|decision| match *decision {
            Decision::Owner { part, behaviour } if part == own => Some(
                (behaviour != Behaviour::Rest)
                    .then(|| (behaviour.name().into(), Colour::nth(behaviour as usize + 3))),
            ),
            _ => None,
        });
        (own.name().replace('_', " "), owners)
    }));
    Timeline {
        title: format!("Life with seed {seed}, and who owns each part (blank: rest)"),
        seconds: end,
        lanes,
    }
}
