//! Decodes the audio that symphonia cannot.

use std::io::Read;
use std::path::Path;

use super::limits::MAX_TIMING_ERROR_SECONDS;
use super::output::{Output, Shift};
use crate::ffmpeg;
use crate::mp4::Movie;
use crate::parts::Part;

/// Opus starts this much early, with samples that its decoder drops.
const MAX_PRE_SKIP_SECONDS: f64 = 0.01;

pub(super) fn track_count(path: &Path) -> usize {
    let mut indices = ffmpeg::ffprobe_all(path, "a", "stream=index");
    // A transport stream lists each track twice.
    indices.sort();
    indices.dedup();
    indices.len()
}

/// Returns the time from the first frame to the start of the audio.
fn delay_seconds(path: &Path, track: usize) -> Option<f64> {
    if let Some(movie) = Movie::read(path) {
        return Some(movie.audio_delay_seconds(track));
    }
    let start = |stream: &str| {
        ffmpeg::ffprobe_all(path, stream, "stream=start_time").first()?.parse::<f64>().ok()
    };
    let first_frame = start("V:0")?;
    Some(start(&format!("a:{track}"))? - first_frame)
        .filter(|delay| delay.abs() > MAX_PRE_SKIP_SECONDS)
}

/// Converts the part to Sun's AU format, whose fixed header gives the channel count.
/// Returns `None` if ffmpeg failed.
pub(super) fn decode(path: &Path, part: &Part, track: usize, output: &mut Output) -> Option<()> {
    let mut command = ffmpeg::part_command(&["-xerror"], path, &part.bytes);
    let fill_holes = format!("aresample=async=1:min_hard_comp={MAX_TIMING_ERROR_SECONDS}");
    command.args(["-map", &format!("0:a:{track}"), "-af", &fill_holes]);
    command.args(["-ar", &output.rate.to_string(), "-c:a", "pcm_f32be", "-f", "au", "-"]);
    let mut child = command.spawn().ok()?;
    let mut shift = Shift::default();
    shift.delay(delay_seconds(path, track).unwrap_or(0.0), output.rate);
    let result = child.stdout.take().and_then(|mut pipe| {
        let (mut header, mut bytes, mut mono) = ([0; 24], Vec::new(), Vec::new());
        pipe.read_exact(&mut header).ok()?;
        let [offset, channels] = [1, 5].map(|word| u32::from_be_bytes(header.as_chunks().0[word]));
        let mut read_bytes = |count: u32, bytes: &mut Vec<u8>| {
            bytes.clear();
            (&mut pipe).take(count.into()).read_to_end(bytes).is_ok_and(|count| count > 0)
        };
        read_bytes(offset.checked_sub(24)?, &mut bytes);
        while !output.has_enough() && read_bytes(channels << 16, &mut bytes) {
            let samples =
                Vec::from_iter(bytes.as_chunks().0.iter().map(|&s| f32::from_be_bytes(s)));
            output.mixer.mix(&samples, channels as usize, &mut mono);
            shift.apply(&mono, |chunk| output.push(chunk));
        }
        Some(())
    });
    let succeeded = child.wait().ok()?.success();
    result.filter(|()| succeeded || output.has_enough())
}
