use std::path::Path;

use image::RgbImage;

use crate::mp4::Movie;
use crate::{MediaError, MediaErrorKind, ffmpeg};

/// Reads a video's frame rate from the index of an MP4 or MOV file, or else from ffprobe.
pub fn frame_rate(path: &Path) -> Option<f64> {
    Movie::read(path).and_then(|movie| movie.frame_rate()).or_else(|| {
        let text = ffmpeg::ffprobe(path, "stream=avg_frame_rate")?;
        let (frames, seconds) = text.split_once('/')?;
        Some(frames.parse::<f64>().ok()? / seconds.parse::<f64>().ok()?)
            .filter(|rate| rate.is_normal())
    })
}

/// Returns the duration that the file states. This needs ffprobe.
pub fn video_seconds(path: &Path) -> Option<f64> {
    ffmpeg::ffprobe(path, "format=duration")?.parse().ok()
}

/// Decodes one frame, counted from 0, upright and with square pixels. This needs ffmpeg.
pub fn video_frame(path: &Path, frame: u32, fps: f64) -> Result<RgbImage, MediaError> {
    let time = time_just_before(path, frame, fps);
    let mut command = ffmpeg::input_command("ffmpeg", &["-ss", &time], path);
    command.args(["-map", "0:V:0", "-vf", "scale=iw*sar:ih", "-pix_fmt", "rgb24"]);
    command.args(["-frames:v", "1", "-c:v", "png", "-compression_level", "1"]);
    command.args(["-f", "image2pipe", "-"]);
    let image =
        command.output().ok().and_then(|output| image::load_from_memory(&output.stdout).ok());
    let kind = || match frame {
        _ if !ffmpeg::has_ffmpeg() => MediaErrorKind::NoFfmpeg,
        0 => MediaErrorKind::NoVideo,
        _ => MediaErrorKind::NoFrame(frame),
    };
    Ok(image.ok_or_else(|| kind().in_file(path))?.into_rgb8())
}

/// Returns the time half a frame before `frame`, because ffmpeg seeks to the first frame at or
/// after the time that it is given.
pub(crate) fn time_just_before(path: &Path, frame: u32, fps: f64) -> String {
    let start = first_frame_seconds(path).unwrap_or(0.0);
    format!("{:.6}", (start + (f64::from(frame) - 0.5) / fps).max(0.0))
}

/// Returns the time of the first frame, which is above 0 if the audio starts before the video.
fn first_frame_seconds(path: &Path) -> Option<f64> {
    let start = |entry: &str| ffmpeg::ffprobe(path, entry)?.parse::<f64>().ok();
    match Movie::read(path) {
        Some(movie) => Some((-movie.audio_delay_seconds()).max(0.0)),
        None => Some(start("stream=start_time")? - start("format=start_time")?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ffmpeg::testing::{can_run, run};

    #[test]
    fn the_frame_rate_is_read_and_seeking_finds_the_exact_frame() {
        if !can_run() {
            return;
        }
        let folder = tempfile::tempdir().unwrap();
        for name in ["count.mp4", "count.mkv"] {
            let path = folder.path().join(name);
            let brighter_each_frame = "nullsrc=s=32x32:r=30000/1001:d=1,geq=16+6*N:128:128";
            run(
                folder.path(),
                &format!(
                    "-f lavfi -i {brighter_each_frame} -c:v mpeg4 -q:v 1 -output_ts_offset 0.4 {name}"
                ),
            );
            let fps = frame_rate(&path).unwrap();
            assert!((fps - 29.97).abs() < 0.001, "{name}: {fps}");
            for frame in [0, 1, 17] {
                let grey = f64::from(video_frame(&path, frame, fps).unwrap()[(9, 9)][1]);
                assert_eq!((grey * 219.0 / 255.0 / 6.0).round() as u32, frame, "{name}");
                let mut reader =
                    crate::FrameReader::from_frame(&path, (16, 16), fps, frame).unwrap();
                for frame in frame..frame + 3 {
                    let grey = f64::from(reader.read().unwrap().unwrap().1[(9, 9)][1]);
                    assert_eq!((grey * 219.0 / 255.0 / 6.0).round() as u32, frame, "{name}");
                }
            }
            assert!(video_frame(&path, 500, fps).is_err());
        }
    }
}
