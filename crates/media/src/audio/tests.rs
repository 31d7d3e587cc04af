use super::*;
use crate::ffmpeg::testing::run;
use crate::{copy_as_wav, is_wav_copy, write_wav};

const CLICK_AT: usize = 8_000;

fn find_click(path: &Path) -> (usize, f64) {
    let mut samples = Vec::new();
    let seconds = stream_audio(path, &mut |chunk| samples.extend_from_slice(chunk)).unwrap();
    let loudest = (0..samples.len()).max_by(|&a, &b| samples[a].total_cmp(&samples[b]));
    (loudest.unwrap(), seconds)
}

/// Writes one second of 24-bit stereo with a click in the middle, at one amplitude per channel.
fn write_stereo(path: &Path, sample_rate: u32, amplitudes: [i32; 2]) {
    let sample_format = hound::SampleFormat::Int;
    let spec = hound::WavSpec { channels: 2, sample_rate, bits_per_sample: 24, sample_format };
    let mut file = hound::WavWriter::create(path, spec).unwrap();
    for (sample, amplitude) in (0..sample_rate).flat_map(|sample| amplitudes.map(|a| (sample, a))) {
        file.write_sample(if sample == sample_rate / 2 { amplitude << 16 } else { 0 }).unwrap();
    }
    file.finalize().unwrap();
}

fn folder_with_click() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let click = |i: usize| 0.8 * (-(i.abs_diff(CLICK_AT) as f32 / 3.0).powi(2)).exp();
    write_wav(&folder.path().join("click.wav"), &Vec::from_iter((0..16_000).map(click))).unwrap();
    folder
}

#[test]
fn a_click_keeps_its_time_at_any_rate_and_in_a_copy() {
    let folder = tempfile::tempdir().unwrap();
    let [path, copy] = ["named-wrongly.mp3", "copy.wav"].map(|name| folder.path().join(name));
    for sample_rate in [8_000, 16_000, 22_050, 44_100, 48_000, 192_000] {
        write_stereo(&path, sample_rate, [64, 64]);
        copy_as_wav(&path, &copy).unwrap();
        assert_eq!(
            [find_click(&path), find_click(&copy)],
            [(CLICK_AT, 1.0); 2],
            "{sample_rate} Hz"
        );
        assert!(is_wav_copy(&copy) && !is_wav_copy(&path));
    }
}

#[test]
fn a_click_lands_within_a_millisecond_in_every_format() {
    let formats = [
        "-c:a pcm_u8 -ar 8000 -f wav",
        "-c:a pcm_s32le -ar 96000 -ac 6 -f wav",
        "-c:a pcm_f32le -ar 44100 -ac 2 -f wav",
        "-c:a pcm_f64le -f wav",
        "-c:a pcm_mulaw -ar 8000 -f wav",
        "-c:a adpcm_ima_wav -ar 22050 -f wav",
        "-c:a pcm_s24le -rf64 always -f wav",
        "-c:a pcm_s16le -f w64",
        "-c:a pcm_s24be -ar 48000 -f aiff",
        "-c:a pcm_s16be -f au",
        "-c:a pcm_s16le -ar 44100 -f mov",
        "-c:a alac -ar 44100 -f caf",
        "-c:a alac -ar 48000 -ac 2 -f ipod",
        "-c:a flac -ar 88200 -f flac",
        "-c:a wavpack -f wv",
        "-c:a aac -ar 48000 -f ipod",
        "-c:a aac -ar 44100 -ac 2 -f mov",
        "-c:a aac -ar 48000 -ac 6 -f mp4",
        "-c:a aac -ar 48000 -movflags frag_keyframe+empty_moov -f mp4",
        "-c:a aac -ar 48000 -f matroska",
        "-c:a aac -ar 22050 -f adts",
        "-c:a libmp3lame -ar 44100 -ac 2 -f mp3",
        "-c:a libmp3lame -ar 22050 -write_xing 0 -f mp3",
        "-c:a libmp3lame -ar 48000 -f mp4",
        "-c:a mp2 -ar 48000 -b:a 128k -f mp2",
        "-c:a libvorbis -ar 44100 -f ogg",
        "-c:a libopus -ar 48000 -ac 2 -f ogg",
        "-c:a libopus -ar 48000 -f webm",
        "-c:a libopus -ar 48000 -f mp4",
        "-c:a ac3 -ar 48000 -f mp4",
    ];
    let folder = folder_with_click();
    let offsets = formats.map(|format| {
        run(folder.path(), &format!("-i click.wav {format} sound"));
        (format, find_click(&folder.path().join("sound")).0.abs_diff(CLICK_AT))
    });
    println!("samples off: {offsets:?}");
    assert!(offsets.iter().all(|(_, samples)| *samples <= 16), "{offsets:#?}");
}

#[test]
fn a_videos_audio_is_timed_from_its_first_frame() {
    let folder = folder_with_click();
    run(folder.path(), "-f lavfi -i nullsrc=s=32x32:d=1 -i click.wav -c:v mpeg4 -ar 48000 a.mp4");
    for (streams, click) in
        [("-map 0:v -map 1:a", CLICK_AT + 1280), ("-map 1:v -map 0:a", CLICK_AT - 1280)]
    {
        run(folder.path(), &format!("-i a.mp4 -itsoffset 0.08 -i a.mp4 {streams} -c copy b.mp4"));
        let sample = find_click(&folder.path().join("b.mp4")).0;
        assert!(sample.abs_diff(click) <= 16, "{streams}: {sample}");
    }
}

#[test]
fn unusable_audio_is_refused_with_the_file_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.wav");
    let error = || stream_audio(&path, &mut |_| ()).err().map(|error| error.to_string());
    std::fs::write(&path, "not sound").unwrap();
    assert!(error().unwrap().contains("a.wav: holds no sound"));
    write_wav(&path, &[]).unwrap();
    assert!(error().unwrap().contains("a.wav: holds no sound"));
    write_stereo(&path, 44_100, [64, -55]);
    assert!(error().unwrap().contains("a.wav: its channels cancel"));
    write_stereo(&path, 44_100, [0, -55]);
    assert_eq!(error(), None);

    // A WAV file that was written to a pipe has 0xFFFFFFFF in both of its length fields.
    let mut bytes = std::fs::read(&path).unwrap();
    let length_at = bytes.windows(4).position(|kind| kind == b"data").unwrap() + 4;
    [4, length_at].into_iter().for_each(|at| bytes[at..at + 4].fill(255));
    std::fs::write(&path, bytes).unwrap();
    assert_eq!(error(), None);
}
