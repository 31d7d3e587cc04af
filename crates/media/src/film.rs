//! Pictures into an MP4 with sound, or into a GIF.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Stdio;

use color_quant::NeuQuant;
use image::RgbImage;

use crate::{Fault, MediaError, ffmpeg};

/// Browsers slow down a GIF whose frames are shorter than two hundredths of a second.
pub const MAX_GIF_FPS: f64 = 50.0;
/// The last entry of a GIF's palette, which keeps the pixel of the frame before.
const UNCHANGED: u8 = 255;

/// The pictures are of one even size. `sound` is a WAV file.
pub fn write_mp4(
    path: &Path,
    fps: f64,
    sound: &Path,
    pictures: impl Iterator<Item = Result<RgbImage, MediaError>>,
) -> Result<(), MediaError> {
    let mut pictures = pictures.peekable();
    let size = pictures.peek().and_then(|first| first.as_ref().ok()).map(RgbImage::dimensions);
    let size = size.map_or("2x2".into(), |(width, height)| format!("{width}x{height}"));
    let mut command = ffmpeg::reading("ffmpeg", &[], sound);
    command.args(["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", &size, "-r", &fps.to_string()]);
    command.args(["-i", "pipe:0", "-map", "1:v", "-map", "0:a", "-pix_fmt", "yuv420p"]);
    command.args(["-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709"]);
    // An ffmpeg that lacks x264 takes the second quality.
    command.args(["-crf", "19", "-preset", "veryfast", "-q:v", "3", "-c:a", "aac", "-b:a", "128k"]);
    command.args(["-movflags", "+faststart", "-f", "mp4", "-y"]).arg(ffmpeg::local(path));
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|_| Fault::NoFfmpeg.in_file(path))?;
    let (mut input, mut unread) = (child.stdin.take().expect("it is piped"), Ok(()));
    let readable = pictures.map_while(|picture| picture.map_err(|error| unread = Err(error)).ok());
    let sent = { readable }.try_for_each(|picture| input.write_all(&picture));
    drop(input);
    let ended = child.wait_with_output().map_err(|error| unwritten(path, error))?;
    // Some versions report a full disk and still end with 0.
    let said = String::from_utf8_lossy(&ended.stderr);
    if sent.is_err() || !ended.status.success() || said.contains("Error writing") {
        return Err(unwritten(
            path,
            format!("ffmpeg: {}", said.lines().next().unwrap_or("stopped")),
        ));
    }
    unread
}

/// The palette is made from `typical` pictures.
pub fn write_gif(
    path: &Path,
    fps: f64,
    typical: &[RgbImage],
    pictures: impl Iterator<Item = Result<RgbImage, MediaError>>,
) -> Result<(), MediaError> {
    let pixels = typical.iter().flat_map(RgbImage::pixels).flat_map(|p| [p[0], p[1], p[2], 255]);
    let palette = NeuQuant::new(3, UNCHANGED.into(), &Vec::from_iter(pixels));
    let (width, height) = (typical[0].width() as u16, typical[0].height() as u16);
    let file = BufWriter::new(File::create(path).map_err(|error| unwritten(path, error))?);
    let mut gif = gif::Encoder::new(file, width, height, &palette.color_map_rgb())
        .and_then(|mut gif| gif.set_repeat(gif::Repeat::Infinite).map(|()| gif))
        .map_err(|error| unwritten(path, error))?;

    let mut shown = vec![(None, UNCHANGED); usize::from(width) * usize::from(height)];
    let hundredths = |frame: u32| (100.0 * f64::from(frame) / fps).round();
    for (number, picture) in (0..).zip(pictures) {
        let change = |(&[r, g, b], (colour, index)): (&[u8; 3], &mut (Option<[u8; 3]>, u8))| {
            let before = *index;
            if colour.replace([r, g, b]) != Some([r, g, b]) {
                *index = palette.index_of(&[r, g, b, 255]) as u8;
            }
            if *index == before { UNCHANGED } else { *index }
        };
        let frame = gif::Frame {
            width,
            height,
            delay: (hundredths(number + 1) - hundredths(number)) as u16,
            transparent: Some(UNCHANGED),
            buffer: picture?.as_chunks().0.iter().zip(&mut shown).map(change).collect(),
            ..Default::default()
        };
        gif.write_frame(&frame).map_err(|error| unwritten(path, error))?;
    }
    let mut file = gif.into_inner().map_err(|error| unwritten(path, error))?;
    file.flush().map_err(|error| unwritten(path, error))
}

fn unwritten(path: &Path, cause: impl ToString) -> MediaError {
    Fault::Write(cause.to_string()).in_file(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gif_shows_each_picture_and_keeps_time() {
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
