//! Reads and writes clips in Vizij's bundle format, which has scalar values and times in seconds.

use std::io::{self, Write};

use alive_files::text::keys;
use serde::Deserialize;
use serde_json::{Value, json};

use super::track::{Clip, Segment, Track};

#[derive(Deserialize)]
pub(super) struct RawClip {
    /// This is set if the JSON is a bundle entry, which wraps the clip in an outer object.
    pub clip: Option<Box<RawClip>>,
    pub duration: Option<f64>,
    #[serde(default)]
    pub tracks: Vec<RawTrack>,
}

#[derive(Deserialize)]
pub(super) struct RawTrack {
    channel: String,
    interpolation: Option<Interpolation>,
    keyframes: Vec<Keyframe>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Interpolation {
    Step,
    Linear,
    Cubic,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Keyframe {
    time: f64,
    value: f32,
    interpolation: Option<Interpolation>,
    in_tangent: Option<f32>,
    out_tangent: Option<f32>,
}

impl Clip {
    /// Reads tracks written in a stack file. Unknown fields are errors here, but not in a clip file.
    pub(crate) fn from_inline_tracks(
        raw_tracks: &[Value],
        duration: Option<f64>,
    ) -> Result<Self, String> {
        let check = |value: &Value, known: &[&str]| {
            keys::check(value.as_object().into_iter().flat_map(|object| object.keys()), known, "")
        };
        let track = |value: &Value| {
            check(value, &["channel", "interpolation", "keyframes"])?;
            let mut keyframes = value["keyframes"].as_array().into_iter().flatten();
            keyframes.try_for_each(|frame| {
                check(frame, &["time", "value", "interpolation", "inTangent", "outTangent"])
            })?;
            RawTrack::deserialize(value).map_err(|error| format!("{error}. Correct it"))
        };
        Self::from_tracks(&raw_tracks.iter().map(track).collect::<Result<Vec<_>, _>>()?, duration)
            .map_err(|cause| format!("{cause}. Correct it"))
    }

    pub(super) fn from_tracks(raw: &[RawTrack], duration: Option<f64>) -> Result<Self, String> {
        let non_empty = raw.iter().filter(|track| !track.keyframes.is_empty());
        let tracks = non_empty.map(RawTrack::validate).collect::<Result<Vec<_>, _>>()?;
        let seconds = duration.unwrap_or(
            tracks.iter().flat_map(|track| track.times.last().copied()).fold(0.0, f64::max),
        );
        match tracks.is_empty() {
            true => Err("it has no keyframe".into()),
            false if !(0.0..f64::MAX).contains(&seconds) => {
                Err(format!("its duration is {seconds}"))
            }
            false => Ok(Self { seconds, tracks }),
        }
    }
}

impl RawTrack {
    fn validate(&self) -> Result<Track, String> {
        let mut keyframes = self.keyframes.clone();
        let numbers = |k: &Keyframe| {
            [k.time as f32, k.value].into_iter().chain(k.in_tangent).chain(k.out_tangent)
        };
        if !keyframes.iter().flat_map(numbers).all(f32::is_finite) {
            return Err(format!("a keyframe of `{}` is not a finite number", self.channel));
        }
        keyframes.sort_by(|a, b| a.time.total_cmp(&b.time));
        let segment =
            |(index, frame): (usize, &Keyframe)| match frame.interpolation.or(self.interpolation) {
                Some(Interpolation::Step) => Segment::Step,
                None | Some(Interpolation::Linear) => Segment::Linear,
                Some(Interpolation::Cubic) => Segment::Cubic(
                    [frame.out_tangent, keyframes.get(index + 1).and_then(|next| next.in_tangent)]
                        .map(Option::unwrap_or_default),
                ),
            };
        Ok(Track {
            channel: self.channel.clone(),
            parts: vec![String::new()],
            times: keyframes.iter().map(|frame| frame.time).collect(),
            values: keyframes.iter().map(|frame| frame.value).collect(),
            segments: keyframes.iter().enumerate().map(segment).collect(),
            rotation: None,
            texts: Vec::new(),
        })
    }
}

/// Writes per-frame values as a bundle entry. A constant stretch keeps only its first and last frame.
pub fn write_baked_clip(
    mut writer: impl Write,
    name: &str,
    fps: f64,
    channels: &[(String, Vec<f32>)],
) -> io::Result<()> {
    let (name, frames) = (json!(name), channels.first().map_or(0, |channel| channel.1.len()));
    let duration = frames as f64 / fps;
    write!(
        writer,
        r#"{{"id": {name}, "clip": {{"id": {name}, "name": {name}, "duration": {duration}, "tracks": ["#
    )?;
    for (index, (channel, values)) in channels.iter().enumerate() {
        let comma = if index > 0 { "," } else { "" };
        write!(
            writer,
            "{comma}\n{{\"channel\": {}, \"interpolation\": \"linear\", \"keyframes\": [",
            json!(channel)
        )?;
        let values = Vec::from_iter(values.iter().map(|value| (value * 1e5).round() / 1e5 + 0.0));
        let is_needed = |&frame: &usize| {
            frame == 0
                || values[frame - 1] != values[frame]
                || values.get(frame + 1) != Some(&values[frame])
        };
        for frame in (0..values.len()).filter(is_needed) {
            let (comma, time) =
                (if frame > 0 { "," } else { "" }, (frame as f64 / fps * 1e6).round() / 1e6);
            write!(writer, r#"{comma}{{"time":{time},"value":{}}}"#, values[frame])?;
        }
        write!(writer, "]}}")?;
    }
    writeln!(writer, "\n]}}}}")
}
