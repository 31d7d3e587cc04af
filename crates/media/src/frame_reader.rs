//! Decodes a video's frames in order, upright and with their timestamps.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::mpsc::{Receiver, channel};

use image::RgbImage;

use crate::video::{VideoStills, first_frame_in_audio_seconds};
use crate::{MediaError, MediaErrorKind, ffmpeg};

const TICKS_PER_SECOND: f64 = 1e6;

pub struct FrameReader {
    path: PathBuf,
    size: (u32, u32),
    ffmpeg: Child,
    pixels: ChildStdout,
    ticks: Receiver<i64>,
}

impl FrameReader {
    /// Reads every frame from index `first` on, at the video's own rate, stretched to `size`.
    pub fn all_frames(path: &Path, size: (u32, u32), first: usize) -> Result<Self, MediaError> {
        Self::open(path, size, None, &format!("setpts=PTS-STARTPTS,trim=start_frame={first}"))
    }

    /// Repeats or drops frames so that there are `fps` per second, in time with the decoded audio.
    pub fn at_rate(path: &Path, size: (u32, u32), fps: f64) -> Result<Self, MediaError> {
        let delay = first_frame_in_audio_seconds(path);
        let filter = format!("setpts=PTS-STARTPTS+{delay}/TB,fps={fps}:start_time=0");
        Self::open(path, size, None, &filter)
    }

    /// Reads `fps` frames per second from frame `first` on, counting from the video's first frame.
    pub fn from_frame(
        path: &Path,
        size: (u32, u32),
        fps: f64,
        first: u32,
    ) -> Result<Self, MediaError> {
        let (time, early) = VideoStills::open(path, fps).seek_time(first);
        Self::open(
            path,
            size,
            Some(&time),
            &format!("setpts=PTS-{early}/TB,fps={fps}:start_time=0"),
        )
    }

    fn open(
        path: &Path,
        size: (u32, u32),
        start: Option<&str>,
        frame_filter: &str,
    ) -> Result<Self, MediaError> {
        // `showinfo` logs each frame's real time. The last `setpts` then spaces the frames at the
        // output rate of 25 fps, so that ffmpeg neither drops nor repeats any.
        let filters = format!(
            "{frame_filter},scale={}:{},settb=1/{TICKS_PER_SECOND},\
             showinfo=checksum=0,setpts=N/(25*TB)",
            size.0, size.1
        );
        // If the frame size changes midway, reinitialised filters would restart their timestamps.
        let mut options = vec!["-v", "info", "-nostats", "-reinit_filter", "0"];
        options.extend(start.into_iter().flat_map(|time| ["-ss", time]));
        let mut command = ffmpeg::input_command("ffmpeg", &options, path);
        command.env("AV_LOG_FORCE_NOCOLOR", "1");
        command.args(["-map", "0:V:0", "-vf", &filters, "-r", "25", "-pix_fmt", "rgb24"]);
        command.args(["-f", "rawvideo", "-"]).stderr(Stdio::piped());
        let mut ffmpeg = command.spawn().map_err(|_| MediaErrorKind::NoFfmpeg.in_file(path))?;
        let (pixels, log) = ffmpeg.stdout.take().zip(ffmpeg.stderr.take()).expect("both are piped");
        let (sender, ticks) = channel();
        std::thread::spawn(move || {
            let lines = BufReader::new(log).split(b'\n').map_while(Result::ok);
            lines.filter_map(|line| logged_ticks(&line)).try_for_each(|ticks| sender.send(ticks))
        });
        Ok(Self { path: path.into(), size, ffmpeg, pixels, ticks })
    }

    /// Returns the next frame, and its time in seconds since the video's first frame.
    pub fn read(&mut self) -> Result<Option<(f64, RgbImage)>, MediaError> {
        let mut image = RgbImage::new(self.size.0, self.size.1);
        match self.pixels.read_exact(&mut image).ok().and_then(|()| self.ticks.recv().ok()) {
            Some(ticks) => Ok(Some((ticks as f64 / TICKS_PER_SECOND, image))),
            None if self.ffmpeg.wait().is_ok_and(|status| status.success()) => Ok(None),
            None => Err(MediaErrorKind::NoVideo.in_file(&self.path)),
        }
    }
}

impl Drop for FrameReader {
    fn drop(&mut self) {
        drop(self.ffmpeg.kill().and_then(|()| self.ffmpeg.wait()));
    }
}

fn logged_ticks(line: &[u8]) -> Option<i64> {
    let line =
        std::str::from_utf8(line).ok().filter(|line| line.starts_with("[Parsed_showinfo"))?;
    line.split_once(" pts:")?.1.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ffmpeg::testing::run;
    use crate::video_frame;

    #[test]
    fn frames_are_upright_with_square_pixels_and_keep_their_timestamps() {
        let folder = tempfile::tempdir().unwrap();
        let filters = "nullsrc=s=32x48:r=25:d=1,geq=16+6*N:128:128,select=mod(n\\,3),setsar=2";
        run(folder.path(), &format!("-f lavfi -i {filters} -fps_mode vfr -c:v mpeg4 -q:v 1 a.mp4"));
        // A phone that was held upright writes this rotation matrix.
        let (path, fixed_point_one) = (folder.path().join("a.mp4"), 1i32 << 16);
        let mut bytes = std::fs::read(&path).unwrap();
        let matrix = bytes.windows(4).position(|kind| kind == b"tkhd").unwrap() + 44;
        bytes[matrix..][..20].copy_from_slice(
            &[0, fixed_point_one, 0, -fixed_point_one, 0].map(i32::to_be_bytes).concat(),
        );
        std::fs::write(&path, bytes).unwrap();
        let (width, height) = video_frame(&path, 0, 25.0).unwrap().dimensions();
        assert_eq!(4 * width, 3 * height);

        let mut reader = FrameReader::all_frames(&path, (6, 8), 2).unwrap();
        for frame in (4..25).filter(|frame| frame % 3 != 0) {
            let (seconds, image) = reader.read().unwrap().unwrap();
            assert!((seconds - f64::from(frame - 1) / 25.0).abs() < 1e-4, "{frame}: {seconds}");
            assert_eq!((f64::from(image[(3, 3)][1]) * 219.0 / 255.0 / 6.0).round() as i32, frame);
        }
        assert!(reader.read().unwrap().is_none());
    }
}
