//! Motion over time, in both of Vizij's formats.

mod bundle;
mod stored;

use std::path::Path;

use glam::Quat;
use serde::Deserialize;

use crate::StackError;

pub use bundle::write_baked_clip;

/// A baked hour at 30 frames a second fits.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug)]
pub struct Clip {
    pub seconds: f64,
    pub tracks: Vec<Track>,
}

/// The way from one keyframe to the next.
#[derive(Clone, Copy, Debug)]
enum Segment {
    Step,
    /// The old value lasts through the very instant of the next keyframe, as Vizij has it for flags and texts.
    LateStep,
    Linear,
    /// With the slopes at both ends, in units a second.
    Cubic([f32; 2]),
    /// With the two inner points of a Bézier curve that retimes a straight line.
    Eased([[f32; 2]; 2]),
}

#[derive(Clone, Debug)]
pub struct Track {
    pub channel: String,
    /// The numbers in a value, such as `x` or `rotation/w`. A plain number has one, with no name.
    pub parts: Vec<String>,
    /// Rising seconds, at least one.
    times: Vec<f64>,
    /// The parts of each keyframe in turn.
    values: Vec<f32>,
    /// For each keyframe, the way to the next.
    segments: Vec<Segment>,
    /// The first part of a quaternion.
    rotation: Option<usize>,
    /// A track of texts has these and no parts.
    texts: Vec<String>,
}

impl Clip {
    pub fn read(path: &Path) -> Result<Self, StackError> {
        let refused = |fault: String| StackError::Clip { path: path.into(), fault };
        if path.metadata().is_ok_and(|own| own.len() > MAX_BYTES || !own.is_file()) {
            return Err(refused(format!(
                "is not a file of up to {} MiB. Name a shorter clip",
                MAX_BYTES >> 20
            )));
        }
        let bytes =
            std::fs::read(path).map_err(|cause| refused(format!("{cause}. Check the path")))?;
        let text = alive_files::text::decode(&bytes)
            .ok_or_else(|| refused("is not text. Save it as UTF-8".into()))?;
        Self::parse(&text).map_err(|cause| {
            refused(format!("is no clip of Vizij's ({cause}). Correct it, or export it again"))
        })
    }

    /// A bundle's clip, with or without its entry around it, or a StoredAnimation.
    pub fn parse(json: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Outline {
            clip: Option<bundle::WrittenClip>,
            #[serde(default)]
            tracks: Vec<TrackOutline>,
        }
        #[derive(Deserialize)]
        struct TrackOutline {
            points: Option<serde::de::IgnoredAny>,
        }
        fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, String> {
            serde_json::from_str(json).map_err(|error| error.to_string())
        }
        let outline: Outline = read(json)?;
        if outline.tracks.iter().any(|track| track.points.is_some()) {
            return read::<stored::Animation>(json)?.checked();
        }
        let written = outline.clip.map_or_else(|| read(json), Ok)?;
        Self::of_tracks(&written.tracks, written.duration)
    }
}

impl Track {
    /// The keyframe at or before a time, and the share of the way to the next. Ends hold.
    fn place(&self, seconds: f64) -> (usize, f32) {
        let is_late = matches!(self.segments[0], Segment::LateStep)
            && seconds < self.times[self.times.len() - 1];
        let passed = self
            .times
            .partition_point(|&time| if is_late { time < seconds } else { time <= seconds });
        match (passed.checked_sub(1), self.times.get(passed)) {
            (Some(from), Some(end)) => {
                (from, ((seconds - self.times[from]) / (end - self.times[from])) as f32)
            }
            (from, _) => (from.unwrap_or(0), 0.0),
        }
    }

    pub fn text_at(&self, seconds: f64) -> Option<&str> {
        self.texts.get(self.place(seconds).0).map(String::as_str)
    }

    /// Writes a number for each of [`Track::parts`].
    pub fn sample(&self, seconds: f64, into: &mut [f32]) {
        let ((key, share), width) = (self.place(seconds), self.parts.len());
        let from = &self.values[key * width..][..width];
        into.copy_from_slice(from);
        let Some(to) =
            self.values.get((key + 1) * width..(key + 2) * width).filter(|_| share > 0.0)
        else {
            return;
        };
        let (share, bulge) = match self.segments[key] {
            Segment::Step | Segment::LateStep => return,
            Segment::Linear => (share, 0.0),
            Segment::Eased(handles) => (eased(share, handles), 0.0),
            Segment::Cubic([leaving, arriving]) => {
                let (length, left) = ((self.times[key + 1] - self.times[key]) as f32, 1.0 - share);
                (
                    share * share * (3.0 - 2.0 * share),
                    length * share * left * (leaving * left - arriving * share),
                )
            }
        };
        into.iter_mut().zip(to).for_each(|(value, to)| *value += (to - *value) * share + bulge);
        if let Some(first) = self.rotation {
            let [from, to] = [from, to].map(|ends| Quat::from_slice(&ends[first..]));
            from.lerp(to, share).write_to_slice(&mut into[first..]);
        }
    }
}

fn eased(share: f32, [[x1, y1], [x2, y2]]: [[f32; 2]; 2]) -> f32 {
    let curve = |t: f32, first: f32, second: f32| {
        3.0 * t * (1.0 - t) * (first * (1.0 - t) + second * t) + t * t * t
    };
    // Each halving gains a bit, of the 24 that an f32 has.
    let t = (2..=25).fold(0.5, |t, bit| t + 0.5f32.powi(bit).copysign(share - curve(t, x1, x2)));
    curve(t, y1, y2)
}
