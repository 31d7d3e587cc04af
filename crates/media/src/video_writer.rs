//! Writes frames as an MP4 file with audio, or as a GIF.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::Stdio;

use color_quant::NeuQuant;
use image::RgbImage;

use crate::{MediaError, MediaErrorKind, ffmpeg, write_error};

/// Browsers slow down a GIF whose frames are shorter than two hundredths of a second.
pub const MAX_GIF_FPS: f64 = 50.0;
/// The transparent palette index, which leaves the previous frame's pixel showing.
const UNCHANGED: u8 = 255;
/// An MP4 ends in this box. Players skip it, and any program that edits the film drops it.
const SIGNATURE: &[u8; 25] = b"\0\0\0\x19freeRendered by alive";

/// Tells whether [`write_mp4`] wrote the file.
pub fn is_our_mp4(path: &Path) -> bool {
    let mut end = [0; SIGNATURE.len()];
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::End(-(end.len() as i64)))?;
        file.read_exact(&mut end)
    });
    read.is_ok() && &end == SIGNATURE
}

/// All images must have the same even width and height. `audio` is a WAV file.
pub fn write_mp4(
    path: &Path,
    fps: f64,
    audio: &Path,
    images: impl Iterator<Item = Result<RgbImage, MediaError>>,
) -> Result<(), MediaError> {
    let mut images = images.peekable();
    let size = images.peek().and_then(|first| first.as_ref().ok()).map(RgbImage::dimensions);
    let size = size.map_or("2x2".into(), |(width, height)| format!("{width}x{height}"));
    let mut command = ffmpeg::input_command("ffmpeg", &[], audio);
    command.args(["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", &size, "-r", &fps.to_string()]);
    command.args(["-i", "pipe:0", "-map", "1:v", "-map", "0:a", "-pix_fmt", "yuv420p"]);
    command.args(["-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709"]);
    // An ffmpeg without x264 ignores `-crf` and uses `-q:v`.
    command.args(["-crf", "19", "-preset", "veryfast", "-q:v", "3", "-c:a", "aac", "-b:a", "128k"]);
    command.args(["-movflags", "+faststart", "-f", "mp4", "-y"]).arg(ffmpeg::file_url(path));
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|_| MediaErrorKind::NoFfmpeg.in_file(path))?;
    let (mut input, mut read_result) = (child.stdin.take().expect("stdin is piped"), Ok(()));
    let frames = images.map_while(|image| image.map_err(|error| read_result = Err(error)).ok());
    let write_result = { frames }.try_for_each(|image| input.write_all(&image));
    drop(input);
    let output = child.wait_with_output().map_err(|error| write_error(path, error))?;
    // Some versions report a full disk and still exit with status 0.
    let log = String::from_utf8_lossy(&output.stderr);
    if write_result.is_err() || !output.status.success() || log.contains("Error writing") {
        let cause = log.lines().next().unwrap_or("stopped");
        return Err(write_error(path, format!("ffmpeg: {cause}")));
    }
    read_result?;
    let signed =
        File::options().append(true).open(path).and_then(|mut file| file.write_all(SIGNATURE));
    signed.map_err(|error| write_error(path, error))
}

/// All frames share one palette, which is computed from `palette_images`.
pub fn write_gif(
    path: &Path,
    fps: f64,
    palette_images: &[RgbImage],
    images: impl Iterator<Item = Result<RgbImage, MediaError>>,
) -> Result<(), MediaError> {
    let pixels =
        palette_images.iter().flat_map(RgbImage::pixels).flat_map(|p| [p[0], p[1], p[2], 255]);
    let palette = NeuQuant::new(3, UNCHANGED.into(), &Vec::from_iter(pixels));
    let (width, height) = (palette_images[0].width() as u16, palette_images[0].height() as u16);
    let file = BufWriter::new(File::create(path).map_err(|error| write_error(path, error))?);
    let mut gif = gif::Encoder::new(file, width, height, &palette.color_map_rgb())
        .and_then(|mut gif| gif.set_repeat(gif::Repeat::Infinite).map(|()| gif))
        .map_err(|error| write_error(path, error))?;

    let mut previous = vec![(None, UNCHANGED); usize::from(width) * usize::from(height)];
    let hundredths = |frame: u32| (100.0 * f64::from(frame) / fps).round();
    for (frame_index, image) in (0..).zip(images) {
        let encode = |(&[r, g, b], (colour, index)): (&[u8; 3], &mut (Option<[u8; 3]>, u8))| {
            let old_index = *index;
            if colour.replace([r, g, b]) != Some([r, g, b]) {
                *index = palette.index_of(&[r, g, b, 255]) as u8;
            }
            if *index == old_index { UNCHANGED } else { *index }
        };
        let frame = gif::Frame {
            width,
            height,
            delay: (hundredths(frame_index + 1) - hundredths(frame_index)) as u16,
            transparent: Some(UNCHANGED),
            buffer: image?.as_chunks().0.iter().zip(&mut previous).map(encode).collect(),
            ..Default::default()
        };
        gif.write_frame(&frame).map_err(|error| write_error(path, error))?;
    }
    let mut file = gif.into_inner().map_err(|error| write_error(path, error))?;
    file.flush().map_err(|error| write_error(path, error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gif_shows_each_frame_and_keeps_time() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let bar =
            |at: u32| RgbImage::from_fn(30, 40, |x, _| [200 * u8::from(x <= at), 90, 9].into());
        write_gif(file.path(), 30.0, &[bar(15)], (0..30).map(|at| Ok(bar(at)))).unwrap();

        let mut gif = gif::DecodeOptions::new().read_info(file.reopen().unwrap()).unwrap();
        let palette = gif.global_palette().unwrap().to_vec();
        let (mut row, mut hundredths) = ([0; 30], 0);
        for at in 0..30 {
            let frame = gif.read_next_frame().unwrap().unwrap();
            hundredths += frame.delay;
            let changed = row.iter_mut().zip(&*frame.buffer).filter(|(_, new)| **new != UNCHANGED);
            changed.for_each(|(red, &new)| *red = palette[3 * usize::from(new)]);
            assert_eq!(row.iter().filter(|&&red| red > 100).count(), at + 1);
        }
        assert_eq!(hundredths, 100);
    }
}
