//! Reads a take from Epic's Live Link Face app, which holds ARKit weights with timecodes.

use std::path::Path;

use alive_files::text::Table;
use alive_media::FrameRate;

use crate::input::read_text;
use crate::{FileErrorKind, FootageError, Resampler, typical_rate};

/// The app counts 30 or 60 frames a second. An external clock may use the other rates.
const BASES: [f64; 5] = [24.0, 25.0, 30.0, 50.0, 60.0];
const DAY_SECONDS: f64 = 86_400.0;
/// Rows more than this many row intervals apart have a gap between them, such as a dropped row.
const MAX_GAP_ROWS: f64 = 1.5;
/// Calibration can push a weight a little past 1, but only a file of percentages exceeds this.
const MAX_WEIGHT: f64 = 5.0;

pub struct LiveLinkTake {
    /// The names of the weights, as the header spells them but with two pairs put right.
    pub names: Vec<String>,
    /// Each row's time in seconds. The first row is at 0, as is the first frame of the video.
    pub times: Vec<f64>,
    pub rows: Vec<Vec<f32>>,
    /// The number of frames that the timecode counts in a second.
    pub base: f64,
    /// The number of rows a second, which can be less than `base`.
    pub rate: FrameRate,
}

impl LiveLinkTake {
    /// Reads the columns that `is_weight` picks by name.
    pub fn read(path: &Path, is_weight: impl Fn(&str) -> bool) -> Result<Self, FootageError> {
        Self::parse(&read_text(path)?, is_weight)
            .map_err(|reason| FileErrorKind::NotLiveLink(reason).in_file(path))
    }

    fn parse(text: &str, is_weight: impl Fn(&str) -> bool) -> Result<Self, String> {
        let table = Table::parse(text, "Timecode").map_err(|cause| cause.to_string())?;
        let code = |(line, text): (u64, &str)| {
            parse_timecode(text)
                .ok_or(format!("line {line} has the timecode {text:?}, not HH:MM:SS:FF.fff"))
        };
        let mut codes = table.texts(table.key_index).map(code).collect::<Result<Vec<_>, _>>()?;
        let (mut names, mut columns) = (Vec::<String>::new(), Vec::new());
        for (column, name) in table.header.iter().enumerate().filter(|(_, name)| is_weight(name)) {
            let values = table.numbers(column).map_err(|cause| cause.to_string())?;
            if values.iter().any(|value| value.abs() > MAX_WEIGHT) {
                let text = format!("{name:?} goes past {MAX_WEIGHT}, and weights run from 0 to 1");
                return Err(text);
            } else if names.iter().any(|other| other.eq_ignore_ascii_case(name)) {
                return Err(format!("two columns are named {name:?}"));
            }
            names.push(name.clone());
            columns.push(values);
        }
        if !names.iter().any(|name| plain(name) == "jawopen") {
            return Err("it has no `JawOpen` column".into());
        }
        let base = infer_base(&codes).ok_or("its timecodes count more than 60 frames a second")?;
        if has_running_count(&codes, base) {
            codes.iter_mut().for_each(|code| code.1 = code.1.floor());
        }
        unswap_sideways_names(&mut names);
        let elapsed = |code: &(f64, f64)| {
            (code.0 - codes[0].0 + (code.1 - codes[0].1) / base).rem_euclid(DAY_SECONDS)
        };
        let times = Vec::from_iter(codes.iter().map(elapsed));
        if let Some(row) = times.windows(2).position(|pair| pair[1] < pair[0]) {
            let line = table.texts(table.key_index).nth(row + 1).map_or(0, |(line, _)| line);
            return Err(format!("its timecode goes back near line {line}"));
        }
        let rate = typical_rate(&times)
            .ok_or("its timecodes do not advance at 1 to 1000 rows a second")?;
        let row = |row: usize| columns.iter().map(|column| column[row] as f32).collect();
        Ok(Self { names, rows: (0..times.len()).map(row).collect(), times, base, rate })
    }

    /// Returns the weights at each frame of the take's rate. Dropped rows remain gaps.
    pub fn frames(&self) -> impl Iterator<Item = (u32, Vec<f32>)> {
        let mut resampler = Resampler::new(self.rate, self.rate.seconds(MAX_GAP_ROWS));
        self.times.iter().zip(&self.rows).flat_map(move |(&time, row)| resampler.push(time, row))
    }
}

/// The app's header puts `Right` first in these two pairs, but its values always have `Left` first.
fn unswap_sideways_names(names: &mut [String]) {
    for part in ["jaw", "mouth"] {
        let columns = ["left", "right"]
            .map(|side| names.iter().position(|name| plain(name) == part.to_owned() + side));
        if let [Some(left), Some(right)] = columns
            && right + 1 == left
        {
            names.swap(left, right);
        }
    }
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace([' ', '_'], "")
}

/// Some converters write a running count of frames where the fraction of a frame belongs.
///
/// A true 29.97 fps gains a thousandth each frame too, but it carries a frame after 999. With no
/// such row to go by, a take that starts at exactly zero is taken at its word.
fn has_running_count(codes: &[(f64, f64)], base: f64) -> bool {
    let count = |code: &(f64, f64)| (1e3 * code.1.fract()).round();
    let frame = |code: &(f64, f64)| code.0 * base + code.1.floor();
    let pairs = || codes.iter().zip(codes.iter().skip(1));
    let counts_frames =
        pairs().all(|(a, b)| (count(b) - count(a)).rem_euclid(1e3) == frame(b) - frame(a));
    counts_frames
        && (codes.first() != Some(&(0.0, 0.0)) || pairs().any(|(a, b)| count(b) < count(a)))
}

/// Parses whole seconds since midnight, and fractional frames. Drop-frame codes are refused.
fn parse_timecode(text: &str) -> Option<(f64, f64)> {
    let number =
        |part: &str| part.replace(',', ".").parse().ok().filter(|n| (0.0..1e3).contains(n));
    let parts = text.split(':').map(number).collect::<Option<Vec<f64>>>()?;
    let [hours, minutes, seconds, frames] = parts[..] else { return None };
    Some(((hours * 60.0 + minutes) * 60.0 + seconds, frames))
}

/// Infers the timecode base: the one at which rows stay evenly spaced when the second rolls over.
fn infer_base(codes: &[(f64, f64)]) -> Option<f64> {
    let median_step = |seconds: f64| {
        let pairs = codes.windows(2).filter(|pair| pair[1].0 - pair[0].0 == seconds);
        let mut steps = Vec::from_iter(pairs.map(|pair| pair[1].1 - pair[0].1));
        steps.sort_by(f64::total_cmp);
        steps.get(steps.len() / 2).copied()
    };
    let implied =
        median_step(0.0).zip(median_step(1.0)).map_or(60.0, |(inside, across)| inside - across);
    // A frame number may equal the base, because rounding can carry it up at the end of a second.
    let possible = BASES.into_iter().filter(|base| codes.iter().all(|code| code.1 <= *base));
    possible.min_by(|a, b| (a - implied).abs().total_cmp(&(b - implied).abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns a 3 s take that spans midnight and lacks row 40. `JawOpen` is the row index / 200.
    fn take(base: u32, step: u32) -> String {
        let row = |row: u32| {
            let (second, frame) = (86_399 + (7 + row * step) / base, (7 + row * step) % base);
            let (hour, minute) = (second / 3600 % 24, second / 60 % 60);
            let jaw = row as f32 / 200.0;
            format!("{hour:02}:{minute:02}:{:02}:{frame:02}.652,61,{jaw},9\n", second % 60)
        };
        let rows = (0..3 * base / step).filter(|&row| row != 40).map(row);
        format!("Timecode,BlendShapeCount,JawOpen,HeadYaw\n{}", String::from_iter(rows))
    }

    fn read(text: &str) -> Result<LiveLinkTake, String> {
        LiveLinkTake::parse(text, |name| name.to_lowercase().starts_with("jaw"))
    }

    #[test]
    fn time_comes_from_the_timecodes_and_a_dropped_row_stays_a_gap() {
        for (base, step) in [(60, 1), (60, 2), (30, 1), (25, 1)] {
            let text = take(base, step);
            let as_saved = text.replace(',', ";").replace('.', ",").replace('\n', "\r\n\r\n");
            for text in [text, format!("My take\n{}", as_saved.to_uppercase())] {
                let take = read(&text).unwrap();
                assert_eq!(take.base, f64::from(base));
                assert_eq!(take.rate.per_second(), f64::from(base / step));
                let expected = (0..3 * base / step).filter(|&row| row != 40);
                assert!(take.frames().eq(expected.map(|row| (row, vec![row as f32 / 200.0]))));
            }
        }
    }

    #[test]
    fn a_running_count_is_not_a_fraction_of_a_frame() {
        let rate = |frames: std::ops::Range<u32>, thousandths: fn(u32) -> u32| {
            let row = |frame: u32| {
                let (whole, fraction) = (thousandths(frame) / 1000, thousandths(frame) % 1000);
                format!("00:00:{:02}:{:02}.{fraction:03},0\n", whole / 30, whole % 30)
            };
            read(&format!("Timecode,JawOpen\n{}", String::from_iter(frames.map(row))))
                .unwrap()
                .rate
                .to_string()
        };
        for frames in [1..300, 0..1200] {
            assert_eq!(rate(frames, |frame| 1000 * frame + frame % 1000), "30");
        }
        for frames in [0..300, 1..1200] {
            assert_eq!(rate(frames, |frame| 1001 * frame), "29.97");
        }
    }

    #[test]
    fn the_first_of_a_sideways_pair_is_left_whatever_the_header_says() {
        for pair in ["JawRight,JawLeft", "JawLeft,JawRight"] {
            let take =
                read(&take(30, 1).replace("HeadYaw", pair).replace(",9\n", ",1,0\n")).unwrap();
            assert_eq!(take.names, ["JawOpen", "JawLeft", "JawRight"]);
            assert_eq!(take.rows[0][1..], [1.0, 0.0]);
        }
    }

    #[test]
    fn errors_name_their_cause() {
        let text = take(60, 1);
        let cases = [
            (text.replace("00:00:00:10.652", "00:00:10.652"), "line 64 has the timecode"),
            (text.replace("00:00:01:10.652", "00:00:00:10.652"), "goes back near line 124"),
            (text.replace(",0.5,", ",50,"), "goes past 5"),
            (text.replace("JawOpen", "JawLeft"), "no `JawOpen`"),
            (text.replace(":59.652", ":99.652"), "more than 60"),
            ("Timecode,JawOpen".into(), "do not advance"),
        ];
        for (text, words) in cases {
            let error = read(&text).err().unwrap();
            assert!(error.contains(words), "{error}");
        }
    }
}
