use std::path::Path;

use image::RgbImage;

use crate::mp4::Movie;
use crate::parts::{Fault, find_parts};
use crate::{MediaError, MediaErrorKind, ffmpeg};

const EXTENSIONS: &str = "mp4 m4v mov 3gp mkv webm avi flv mpg mpeg mts ts wmv";

pub fn has_video_extension(path: &Path) -> bool {
    EXTENSIONS.split(' ').any(|extension| alive_files::has_extension(path, extension))
}

/// Reads a video's mean frame rate from the index of an MP4 or MOV file, or else from ffprobe.
pub fn frame_rate(path: &Path) -> Option<f64> {
    Movie::read(path)
        .and_then(|movie| movie.frame_rate())
        .or_else(|| probe_rate(path, "avg_frame_rate"))
}

/// Returns the rate that ffmpeg calls `r_frame_rate`. It differs from the mean if frames are missing.
pub fn nominal_frame_rate(path: &Path) -> Option<f64> {
    let constant = Movie::read(path).filter(Movie::has_constant_rate);
    constant.and_then(|movie| movie.frame_rate()).or_else(|| probe_rate(path, "r_frame_rate"))
}

fn probe_rate(path: &Path, entry: &str) -> Option<f64> {
    let text = ffmpeg::ffprobe(path, &format!("stream={entry}"))?;
    let (frames, seconds) = text.split_once('/')?;
    Some(frames.parse::<f64>().ok()? / seconds.parse::<f64>().ok()?).filter(|rate| rate.is_normal())
}

/// Returns each frame's time in seconds, in order. This needs ffprobe.
pub fn frame_times(path: &Path) -> Vec<f64> {
    let texts = ffmpeg::ffprobe_all(path, "V:0", "packet=pts_time");
    let mut times = Vec::from_iter(texts.iter().filter_map(|text| text.parse::<f64>().ok()));
    times.sort_by(f64::total_cmp);
    times
}

/// Fails if a video file is cut, damaged, or joined from several. ffmpeg reads past all three.
pub fn check_video(path: &Path) -> Result<(), MediaError> {
    let parts = find_parts(path)?;
    let fault =
        parts.iter().find_map(|part| part.fault).or((parts.len() > 1).then_some(Fault::Joined));
    let kind = |fault| match fault {
        Fault::Cut => "is cut short. Copy or download it again",
        Fault::Damaged => "is damaged. Copy it again from its source",
        Fault::Joined => "has a second file after its end. Give each video as its own recording",
    };
    fault.map_or(Ok(()), |fault| Err(MediaErrorKind::BrokenVideo(kind(fault)).in_file(path)))
}

/// Returns the duration that the file states. This needs ffprobe.
pub fn video_seconds(path: &Path) -> Option<f64> {
    ffmpeg::ffprobe(path, "format=duration")?.parse().ok()
}

/// Decodes one frame. [`VideoStills`] is faster for several.
pub fn video_frame(path: &Path, frame: u32, fps: f64) -> Result<RgbImage, MediaError> {
    VideoStills::open(path, fps).frame(frame)
}

/// Decodes single frames of a video. This needs ffmpeg.
pub struct VideoStills<'a> {
    path: &'a Path,
    fps: f64,
    /// The time of the first frame in the file. Finding it takes as long as decoding a frame.
    start_seconds: f64,
}

impl<'a> VideoStills<'a> {
    pub fn open(path: &'a Path, fps: f64) -> Self {
        let starts = ffmpeg::ffprobe_all(path, "V:0", "stream=start_time:format=start_time");
        let seconds = |text: Option<&String>| text?.parse::<f64>().ok();
        let start = || Some(seconds(starts.first())? - seconds(starts.last())?);
        Self { path, fps, start_seconds: start().unwrap_or(0.0) }
    }

    /// Returns a frame, counted from 0, upright and with square pixels.
    pub fn frame(&self, frame: u32) -> Result<RgbImage, MediaError> {
        let (time, _) = self.seek_time(frame);
        let mut command = ffmpeg::input_command("ffmpeg", &["-ss", &time], self.path);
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
        Ok(image.ok_or_else(|| kind().in_file(self.path))?.into_rgb8())
    }

    /// Returns the time to seek to for `frame`, and how long after that time the frame comes. It is
    /// half a frame early, because ffmpeg seeks to the first frame at or after the time that it is given.
    pub(crate) fn seek_time(&self, frame: u32) -> (String, f64) {
        let seconds = self.start_seconds + f64::from(frame) / self.fps;
        let early = seconds.min(0.5 / self.fps);
        (format!("{:.6}", seconds - early), early)
    }
}

/// Returns when the first frame comes in the decoded audio. Frames can be shown later than an
/// MP4's edit list says, and the audio is timed by that list.
pub(crate) fn first_frame_in_audio_seconds(path: &Path) -> f64 {
    let start = || ffmpeg::ffprobe(path, "stream=start_time")?.parse::<f64>().ok();
    let delay = || Some(Movie::read(path)?.video_start_seconds()? - start()?);
    delay().map_or(0.0, |delay| (-delay).max(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FrameReader;
    use crate::ffmpeg::testing::run;

    #[test]
    fn the_frame_rate_is_read_and_seeking_finds_the_exact_frame() {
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
                let mut reader = FrameReader::from_frame(&path, (16, 16), fps, frame).unwrap();
                for frame in frame..frame + 3 {
                    let grey = f64::from(reader.read().unwrap().unwrap().1[(9, 9)][1]);
                    assert_eq!((grey * 219.0 / 255.0 / 6.0).round() as u32, frame, "{name}");
                }
            }
            assert!(video_frame(&path, 500, fps).is_err());
        }
    }

    #[test]
    fn frames_are_found_when_the_picture_starts_late_with_no_edit_list() {
        let folder = tempfile::tempdir().unwrap();
        let inputs =
            "-f lavfi -i nullsrc=s=32x32:r=25:d=1,geq=16+6*N:128:128 -f lavfi -i sine=d=1:r=48000";
        run(
            folder.path(),
            &format!(
                "{inputs} -c:v libx264 -bf 2 -qp 1 -use_editlist 0 -avoid_negative_ts disabled a.mp4"
            ),
        );
        let path = folder.path().join("a.mp4");
        let number =
            |image: RgbImage| (f64::from(image[(9, 9)][1]) * 219.0 / 255.0 / 6.0).round() as u32;
        let numbers =
            |mut reader: FrameReader| [(); 5].map(|()| number(reader.read().unwrap().unwrap().1));
        assert_eq!(first_frame_in_audio_seconds(&path), 0.08);
        assert_eq!(number(video_frame(&path, 10, 25.0).unwrap()), 10);
        assert_eq!(
            numbers(FrameReader::from_frame(&path, (16, 16), 25.0, 10).unwrap()),
            [10, 11, 12, 13, 14]
        );
        assert_eq!(numbers(FrameReader::at_rate(&path, (16, 16), 25.0).unwrap()), [0, 0, 0, 1, 2]);
    }

    #[test]
    fn missing_frames_lower_the_mean_rate_but_not_the_nominal_one() {
        let folder = tempfile::tempdir().unwrap();
        run(
            folder.path(),
            "-f lavfi -i nullsrc=s=32x32:r=30:d=2,select=mod(n+1\\,6) -fps_mode vfr a.mp4",
        );
        let path = folder.path().join("a.mp4");
        assert!(frame_rate(&path).unwrap() < 26.0);
        assert_eq!((nominal_frame_rate(&path), frame_times(&path).len()), (Some(30.0), 50));
    }
}
