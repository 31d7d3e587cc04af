use std::path::Path;

use image::RgbImage;

use crate::mp4::Movie;
use crate::{Fault, MediaError, ffmpeg};

/// A video's frames a second: from its own index for MP4 and MOV, otherwise from ffprobe.
pub fn frame_rate(path: &Path) -> Option<f64> {
    Movie::read(path).and_then(|movie| movie.frame_rate()).or_else(|| {
        let text = ffmpeg::probe(path, "stream=avg_frame_rate")?;
        let (frames, seconds) = text.split_once('/')?;
        Some(frames.parse::<f64>().ok()? / seconds.parse::<f64>().ok()?)
            .filter(|rate| rate.is_normal())
    })
}

/// How long the file says that it is. It needs ffprobe.
pub fn video_seconds(path: &Path) -> Option<f64> {
    ffmpeg::probe(path, "format=duration")?.parse().ok()
}

/// One frame of a video with `fps` frames a second, counted from 0, upright and with square
/// pixels. It needs ffmpeg.
pub fn video_frame(path: &Path, frame: u32, fps: f64) -> Result<RgbImage, MediaError> {
    let time = time_just_before(path, frame, fps);
    let mut command = ffmpeg::reading("ffmpeg", &["-ss", &time], path);
    command.args([
        "-map",
        "0:V:0",
        "-vf",
        "scale=iw*sar:ih",
        "-frames:v",
        "1",
        "-pix_fmt",
        "rgb24",
    ]);
    command.args(["-c:v", "png", "-compression_level", "1", "-f", "image2pipe", "-"]);
    let picture =
        command.output().ok().and_then(|output| image::load_from_memory(&output.stdout).ok());
    let fault = || match frame {
        _ if !ffmpeg::has_ffmpeg() => Fault::NoFfmpeg,
        0 => Fault::NoVideo,
        _ => Fault::NoFrame(frame),
    };
    Ok(picture.ok_or_else(|| fault().in_file(path))?.into_rgb8())
}

/// ffmpeg gives the first picture at or after a time, so this lies between two.
pub(crate) fn time_just_before(path: &Path, frame: u32, fps: f64) -> String {
    let start = first_picture_seconds(path).unwrap_or(0.0);
    format!("{:.6}", (start + (f64::from(frame) - 0.5) / fps).max(0.0))
}

/// From the start of the file, which the sound may have to itself.
fn first_picture_seconds(path: &Path) -> Option<f64> {
    let start = |entry: &str| ffmpeg::probe(path, entry)?.parse::<f64>().ok();
    match Movie::read(path) {
        Some(movie) => Some((-movie.sound_delay_seconds()).max(0.0)),
        None => Some(start("stream=start_time")? - start("format=start_time")?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ffmpeg::for_tests::{can_run, run};

    #[test]
    fn the_rate_is_read_and_the_frame_asked_for_is_the_one_given() {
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
                let mut run = crate::Pictures::from_frame(&path, (16, 16), fps, frame).unwrap();
                for frame in frame..frame + 3 {
                    let grey = f64::from(run.read().unwrap().unwrap().1[(9, 9)][1]);
                    assert_eq!((grey * 219.0 / 255.0 / 6.0).round() as u32, frame, "{name}");
                }
            }
            assert!(video_frame(&path, 500, fps).is_err());
        }
    }
}
