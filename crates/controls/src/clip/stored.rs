//! Reads StoredAnimation, Vizij's older clip format. Its duration is in milliseconds, and a
//! keyframe's `stamp` is a fraction of that duration.

use serde::Deserialize;
use serde_json::Value;

use super::track::{Clip, Segment, Track};

/// The default Bézier handles. A segment without handles is eased, not linear.
const DEFAULT_OUT: [f32; 2] = [0.42, 0.0];
const DEFAULT_IN: [f32; 2] = [0.58, 1.0];
/// The order of the components of vectors, quaternions, colours, Euler angles and transforms.
const PART_ORDER: &str = "translation rotation scale x r g b a p y z w h s l v";

#[derive(Deserialize)]
pub(super) struct Animation {
    duration: f64,
    tracks: Vec<RawTrack>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawTrack {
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
    pub fn validate(self) -> Result<Clip, String> {
        if self.duration <= 0.0 {
            return Err("its duration is not a positive number of milliseconds".into());
        }
        let seconds = self.duration / 1000.0;
        let non_empty = self.tracks.into_iter().filter(|track| !track.points.is_empty());
        let tracks = non_empty.map(|track| track.validate(seconds)).collect::<Result<_, _>>()?;
        Ok(Clip { seconds, tracks })
    }
}

impl RawTrack {
    fn validate(self, seconds: f64) -> Result<Track, String> {
        let Self { animatable_id: channel, points } = self;
        if !points.iter().map(|point| point.stamp).is_sorted()
            || points.iter().any(|point| !(0.0..=1.0).contains(&point.stamp))
        {
            return Err(format!("the stamps of `{channel}` do not rise from 0 to 1"));
        }
        let keyframes = Vec::from_iter(points.iter().map(|point| flatten(&point.value)));
        let parts = Vec::from_iter(keyframes[0].iter().map(|part| part.0.clone()));
        let texts = Vec::from_iter(
            points.iter().filter_map(|point| point.value.as_str().map(String::from)),
        );
        let matches_first = |value: &Vec<(String, f32)>| {
            value.iter().map(|part| &part.0).eq(&parts)
                && value.iter().all(|part| part.1.is_finite())
        };
        if !keyframes.iter().all(matches_first)
            || texts.len() != if parts.is_empty() { points.len() } else { 0 }
        {
            return Err(format!("the values of `{channel}` are not all of one kind"));
        }
        let handle = |handle: Option<Handle>, default| {
            handle.map_or(default, |Handle { x, y }| [x.clamp(0.0, 1.0), y])
        };
        let segment = |(index, point): (usize, &Point)| match point.value {
            Value::Bool(_) | Value::String(_) => Segment::LateStep,
            _ => {
                let arriving = points.get(index + 1).and_then(|next| next.transitions.r#in);
                let leaving = handle(point.transitions.out, DEFAULT_OUT);
                Segment::Eased([leaving, handle(arriving, DEFAULT_IN)])
            }
        };
        Ok(Track {
            times: points.iter().map(|point| point.stamp * seconds).collect(),
            values: keyframes.iter().flatten().map(|part| part.1).collect(),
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

/// Lists each number in a value, with its path inside the value.
fn flatten(value: &Value) -> Vec<(String, f32)> {
    let with_prefix =
        |name: &str, child: &Value| {
            Vec::from_iter(flatten(child).into_iter().map(|(path, number)| {
                (format!("{name}/{path}").trim_end_matches('/').into(), number)
            }))
        };
    match value {
        Value::Number(number) => vec![(String::new(), number.as_f64().unwrap_or(f64::NAN) as f32)],
        Value::Bool(flag) => vec![(String::new(), f32::from(*flag))],
        Value::Object(children) => PART_ORDER
            .split(' ')
            .filter_map(|name| Some(with_prefix(name, children.get(name)?)))
            .flatten()
            .collect(),
        Value::Array(children) => children
            .iter()
            .enumerate()
            .flat_map(|(index, child)| with_prefix(&index.to_string(), child))
            .collect(),
        Value::String(_) | Value::Null => Vec::new(),
    }
}
