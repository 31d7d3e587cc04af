//! Vizij's older StoredAnimation: milliseconds, stamps from 0 to 1, values of many kinds, and easing.

use serde::Deserialize;
use serde_json::Value;

use super::{Clip, Segment, Track};

/// A segment that states no handles is eased, and not linear.
const USUAL_OUT: [f32; 2] = [0.42, 0.0];
const USUAL_IN: [f32; 2] = [0.58, 1.0];
/// The parts of vectors, quaternions, colours, Euler angles and transforms, each in their order.
const PART_ORDER: [&str; 16] = [
    "translation",
    "rotation",
    "scale",
    "x",
    "r",
    "g",
    "b",
    "a",
    "p",
    "y",
    "z",
    "w",
    "h",
    "s",
    "l",
    "v",
];

#[derive(Deserialize)]
pub(super) struct Animation {
    duration: f64,
    tracks: Vec<WrittenTrack>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WrittenTrack {
    animatable_id: String,
    points: Vec<Point>,
}

#[derive(Deserialize)]
struct Point {
    stamp: f64,
    value: Value,
    #[serde(default)]
    transitions: Transitions,
}

#[derive(Default, Deserialize)]
struct Transitions {
    r#in: Option<Handle>,
    out: Option<Handle>,
}

#[derive(Clone, Copy, Deserialize)]
struct Handle {
    x: f32,
    y: f32,
}

impl Animation {
    pub fn checked(self) -> Result<Clip, String> {
        if self.duration <= 0.0 {
            return Err("its duration is not a positive number of milliseconds".into());
        }
        let seconds = self.duration / 1000.0;
        let with_points = self.tracks.into_iter().filter(|track| !track.points.is_empty());
        Ok(Clip {
            seconds,
            tracks: with_points.map(|track| track.checked(seconds)).collect::<Result<_, _>>()?,
        })
    }
}

impl WrittenTrack {
    fn checked(self, seconds: f64) -> Result<Track, String> {
        let Self { animatable_id: channel, points } = self;
        if !points.iter().map(|point| point.stamp).is_sorted()
            || points.iter().any(|point| !(0.0..=1.0).contains(&point.stamp))
        {
            return Err(format!("the stamps of `{channel}` do not rise from 0 to 1"));
        }
        let each = Vec::from_iter(points.iter().map(|point| numbers(&point.value)));
        let parts = Vec::from_iter(each[0].iter().map(|own| own.0.clone()));
        let texts = Vec::from_iter(
            points.iter().filter_map(|point| point.value.as_str().map(String::from)),
        );
        let is_like_the_first = |own: &Vec<(String, f32)>| {
            own.iter().map(|own| &own.0).eq(&parts) && own.iter().all(|own| own.1.is_finite())
        };
        if !each.iter().all(is_like_the_first)
            || texts.len() != if parts.is_empty() { points.len() } else { 0 }
        {
            return Err(format!("the values of `{channel}` are not all of one kind"));
        }
        let handle = |own: Option<Handle>, usual| {
            own.map_or(usual, |Handle { x, y }| [x.clamp(0.0, 1.0), y])
        };
        let segment = |(number, point): (usize, &Point)| match point.value {
            Value::Bool(_) | Value::String(_) => Segment::LateStep,
            _ => {
                let arriving = points.get(number + 1).and_then(|next| next.transitions.r#in);
                Segment::Eased([
                    handle(point.transitions.out, USUAL_OUT),
                    handle(arriving, USUAL_IN),
                ])
            }
        };
        Ok(Track {
            times: points.iter().map(|point| point.stamp * seconds).collect(),
            values: each.iter().flatten().map(|own| own.1).collect(),
            segments: points.iter().enumerate().map(segment).collect(),
            rotation: parts
                .iter()
                .position(|part| part == "w" || part == "rotation/w")
                .and_then(|last| last.checked_sub(3)),
            channel,
            parts,
            texts,
        })
    }
}

/// Each number in a value, with its path there.
fn numbers(value: &Value) -> Vec<(String, f32)> {
    let under =
        |name: &str, own: &Value| {
            Vec::from_iter(numbers(own).into_iter().map(|(path, number)| {
                (format!("{name}/{path}").trim_end_matches('/').into(), number)
            }))
        };
    match value {
        Value::Number(number) => vec![(String::new(), number.as_f64().unwrap_or(f64::NAN) as f32)],
        Value::Bool(flag) => vec![(String::new(), f32::from(*flag))],
        Value::Object(all) => PART_ORDER
            .iter()
            .filter_map(|name| Some(under(name, all.get(*name)?)))
            .flatten()
            .collect(),
        Value::Array(all) => {
            all.iter().enumerate().flat_map(|(place, own)| under(&place.to_string(), own)).collect()
        }
        Value::String(_) | Value::Null => Vec::new(),
    }
}
