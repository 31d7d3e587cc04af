//! Keyframed tracks, and how they are sampled.

use alive_math::smoothstep;
use glam::Quat;

#[derive(Clone, Debug)]
pub struct Clip {
    pub seconds: f64,
    pub tracks: Vec<Track>,
}

/// The interpolation from one keyframe to the next.
#[derive(Clone, Copy, Debug)]
pub(super) enum Segment {
    Step,
    /// Like `Step`, but switches just after the next keyframe. Vizij uses it for booleans and text.
    LateStep,
    Linear,
    /// A Hermite curve, with the slopes at both ends in units per second.
    Cubic([f32; 2]),
    /// A linear segment retimed by a Bézier curve with these two control points.
    Eased([[f32; 2]; 2]),
}

#[derive(Clone, Debug)]
pub struct Track {
    pub channel: String,
    /// The value's components, such as `x` or `rotation/w`. A scalar has one, with an empty name.
    pub parts: Vec<String>,
    /// The keyframes' times in seconds, ascending. There is at least one.
    pub(super) times: Vec<f64>,
    /// The values, flattened keyframe by keyframe.
    pub(super) values: Vec<f32>,
    /// The segment that starts at each keyframe.
    pub(super) segments: Vec<Segment>,
    /// If the value holds a quaternion, the index in `parts` of its first component.
    pub(super) rotation: Option<usize>,
    /// The values of a text track, which has no components.
    pub(super) texts: Vec<String>,
}

impl Track {
    /// Returns the index of the keyframe at or before a time, and the progress towards the next.
    fn locate(&self, seconds: f64) -> (usize, f32) {
        let is_late = matches!(self.segments[0], Segment::LateStep)
            && seconds < self.times[self.times.len() - 1];
        let next = self
            .times
            .partition_point(|&time| if is_late { time < seconds } else { time <= seconds });
        match (next.checked_sub(1), self.times.get(next)) {
            (Some(from), Some(end)) => {
                (from, ((seconds - self.times[from]) / (end - self.times[from])) as f32)
            }
            (from, _) => (from.unwrap_or(0), 0.0),
        }
    }

    pub fn text_at(&self, seconds: f64) -> Option<&str> {
        self.texts.get(self.locate(seconds).0).map(String::as_str)
    }

    /// Writes one number for each of [`Track::parts`].
    pub fn sample(&self, seconds: f64, out: &mut [f32]) {
        let ((index, fraction), width) = (self.locate(seconds), self.parts.len());
        let from = &self.values[index * width..][..width];
        out.copy_from_slice(from);
        let Some(to) =
            self.values.get((index + 1) * width..(index + 2) * width).filter(|_| fraction > 0.0)
        else {
            return;
        };
        let (fraction, tangent_term) = match self.segments[index] {
            Segment::Step | Segment::LateStep => return,
            Segment::Linear => (fraction, 0.0),
            Segment::Eased(handles) => (ease(fraction, handles), 0.0),
            Segment::Cubic([leaving, arriving]) => {
                let (length, remaining) =
                    ((self.times[index + 1] - self.times[index]) as f32, 1.0 - fraction);
                let tangent_term =
                    length * fraction * remaining * (leaving * remaining - arriving * fraction);
                (smoothstep(fraction), tangent_term)
            }
        };
        out.iter_mut()
            .zip(to)
            .for_each(|(value, to)| *value += (to - *value) * fraction + tangent_term);
        if let Some(first) = self.rotation {
            let [from, to] = [from, to].map(|ends| Quat::from_slice(&ends[first..]));
            from.lerp(to, fraction).write_to_slice(&mut out[first..]);
        }
    }
}

fn ease(fraction: f32, [[x1, y1], [x2, y2]]: [[f32; 2]; 2]) -> f32 {
    let curve = |t: f32, first: f32, second: f32| {
        3.0 * t * (1.0 - t) * (first * (1.0 - t) + second * t) + t * t * t
    };
    // Each bisection gains one of the 24 bits of an f32.
    let t = (2..=25).fold(0.5, |t, bit| t + 0.5f32.powi(bit).copysign(fraction - curve(t, x1, x2)));
    curve(t, y1, y2)
}
