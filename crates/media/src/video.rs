use std::path::Path;

use image::RgbImage;

use crate::mp4::Movie;
use crate::{Fault, MediaError, ffmpeg};

/// A video's frames a second: from its own index for MP4 and MOV, otherwise from ffprobe.
pub fn frame_rate(path: &Path) -> Option<f64> {
    Movie::read(path).and_then(|movie| movie.frame_rate()).or_else(|| {
        let mut probe = ffmpeg::reading("ffprobe", &[], path);
        probe.args(["-select_streams", "v:0", "-show_entries", "stream=avg_frame_rate"]);
        let text =
            String::from_utf8(probe.args(["-of", "default=nw=1:nk=1"]).output().ok()?.stdout)
                .ok()?;
        let (frames, seconds) = text.lines().next()?.split_once('/')?;
        Some(frames.parse::<f64>().ok()? / seconds.parse::<f64>().ok()?)
            .filter(|rate| rate.is_normal())
    })
}

/// One frame of a video with `fps` frames a second, counted from 0. It needs ffmpeg.
pub fn video_frame(path: &Path, frame: u32, fps: f64) -> Result<RgbImage, MediaError> {
    // ffmpeg gives the first picture at or after the time, so aim between two.
    let time = format!("{:.6}", (f64::from(frame) - 0.5).max(0.0) / fps);
    let mut command = ffmpeg::reading("ffmpeg", &["-ss", &time], path);
    command.args(["-an", "-frames:v", "1", "-c:v", "png", "-f", "image2pipe", "-"]);
    let picture =
        command.output().ok().and_then(|output| image::load_from_memory(&output.stdout).ok());
    let missing = || MediaError { path: path.into(), fault: Fault::NoFrame(frame) };
    Ok(picture.ok_or_else(missing)?.into_rgb8())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_is_read_and_the_frame_asked_for_is_the_one_given() {
        if !ffmpeg::has_ffmpeg() {
            return eprintln!("skipped: reading video needs ffmpeg");
        }
        let folder = tempfile::tempdir().unwrap();
        for name in ["count.mp4", "count.mkv"] {
            let path = folder.path().join(name);
            let brighter_each_frame = "nullsrc=s=32x32:r=30000/1001:d=1,geq=16+6*N:128:128";
            let mut encode = std::process::Command::new("ffmpeg");
            encode.args([
                "-v",
                "error",
                "-f",
                "lavfi",
                "-i",
                brighter_each_frame,
                "-c:v",
                "mpeg4",
                "-q:v",
                "1",
            ]);
            assert!(encode.arg(&path).status().unwrap().success());
            let fps = frame_rate(&path).unwrap();
            assert!((fps - 29.97).abs() < 0.001, "{name}: {fps}");
            for frame in [0, 1, 17] {
                let grey = f64::from(video_frame(&path, frame, fps).unwrap()[(9, 9)][1]);
                assert_eq!((grey * 219.0 / 255.0 / 6.0).round() as u32, frame, "{name}");
            }
            assert!(video_frame(&path, 500, fps).is_err());
        }
    }
}
