//! Tests files that were joined, cut or damaged, and tracks with holes or a late start.

use tempfile::TempDir;

use super::*;
use crate::ffmpeg::testing::run;
use crate::{check_video, write_wav};

const RATE: usize = SAMPLE_RATE as usize;
const PICTURE: &str = "-f lavfi -i testsrc=s=32x32:d=6";

/// Holds `a.wav`, which is six seconds of changing tones with a click at 5 s.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let tone = |i: usize| 0.1 * ((i % 4000).pow(2) as f32 * 1e-4).sin();
        let click = |i: usize| 0.8 * (-(i.abs_diff(5 * RATE) as f32 / 3.0).powi(2)).exp();
        write_wav(
            &folder.path("a.wav"),
            &Vec::from_iter((0..6 * RATE).map(|i| tone(i) + click(i))),
        )
        .unwrap();
        folder
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    /// The last word of `arguments` names the output.
    fn encode(&self, arguments: &str) -> Vec<u8> {
        run(self.0.path(), arguments);
        std::fs::read(self.path(arguments.rsplit(' ').next().unwrap())).unwrap()
    }

    /// Returns the time of the last click and the length, or the error.
    fn read(&self, name: &str, bytes: &[u8]) -> Result<[f64; 2], MediaErrorKind> {
        let (path, mut samples) = (self.path(name.rsplit(' ').next().unwrap()), Vec::new());
        std::fs::write(&path, bytes).unwrap();
        let seconds = stream_audio(&path, &mut |chunk| samples.extend_from_slice(chunk))
            .map_err(|e| e.kind)?;
        Ok([
            samples.iter().rposition(|&sample| sample > 0.4).unwrap_or(0) as f64 / RATE as f64,
            seconds,
        ])
    }

    #[track_caller]
    fn assert_reads(&self, name: &str, bytes: &[u8], click: f64, within: f64) {
        let [at, seconds] =
            self.read(name, bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(
            (at - click).abs() < within && (seconds - click - 1.0).abs() < 0.2,
            "{name}: {at} of {seconds}"
        );
    }
}

#[test]
fn joined_files_are_all_read_or_refused() {
    let folder = Folder::new();
    let kinds = [
        "b.wav",
        "b.aiff",
        "b.mp3",
        "b.flac",
        "b.ogg",
        "b.opus",
        "b.webm",
        "-fflags +bitexact b.ogg",
    ];
    for kind in kinds {
        let [first, second] =
            [16_000, 48_000].map(|rate| folder.encode(&format!("-i a.wav -ar {rate} {kind}")));
        folder.assert_reads(kind, &[&first[..], &second].concat(), 11.0, 0.03);
        folder.assert_reads(kind, &first.repeat(3), 17.0, 0.05);
    }
    let [stated, bare] = ["b.mp3", "-write_xing 0 b.mp3"]
        .map(|kind| folder.encode(&format!("-i a.wav -ar 44100 {kind}")));
    folder.assert_reads("b.mp3", &[stated, bare].concat(), 11.0, 0.05);
    let m4a = folder.encode("-i a.wav b.m4a");
    assert!(matches!(folder.read("b.m4a", &m4a.repeat(2)), Err(Joined { .. })));
    let [wav, mp3] = ["b.wav", "b.mp3"].map(|name| folder.encode(&format!("-i a.wav {name}")));
    assert!(matches!(folder.read("b.wav", &[wav, mp3].concat()), Err(Joined { .. })));
}

#[test]
fn a_cut_file_is_refused_with_both_lengths() {
    let folder = Folder::new();
    for kind in [
        "b.wav",
        "b.aiff",
        "b.mp3",
        "b.flac",
        "-movflags +faststart b.m4a",
        "b.mka",
        "b.webm",
        "b.ogg",
        "b.opus",
    ] {
        let whole = folder.encode(&format!("-i a.wav {kind}"));
        let result = folder.read(kind, &whole[..whole.len() * 2 / 3]);
        let Err(Cut { stated, found }) = result else { panic!("{kind}: {result:?}") };
        // Ogg states no length.
        let is_stated =
            stated.is_some_and(|stated| (stated - 6.0).abs() < 0.15) || kind.starts_with("b.o");
        assert!(is_stated && (1.9..4.5).contains(&found), "{kind}: {stated:?} {found}");
    }
    let video = folder.encode(&format!("{PICTURE} b.mkv"));
    check_video(&folder.path("b.mkv")).unwrap();
    std::fs::write(folder.path("b.mkv"), &video[..video.len() / 2]).unwrap();
    assert!(check_video(&folder.path("b.mkv")).unwrap_err().to_string().contains("cut short"));
}

#[test]
fn a_damaged_file_is_refused_with_the_place() {
    let folder = Folder::new();
    for kind in [
        "b.mp3",
        "-write_xing 0 b.mp3",
        "b.aac",
        "b.flac",
        "b.m4a",
        "b.ogg",
        "b.opus",
        "b.mka",
        "b.webm",
    ] {
        let mut bytes = folder.encode(&format!("-i a.wav {kind}"));
        let length = bytes.len();
        bytes[length / 2..length * 7 / 10].fill(0);
        let result = folder.read(kind, &bytes);
        assert!(matches!(result, Err(Damaged { seconds: 0.9..3.4 })), "{kind}: {result:?}");
    }
}

#[test]
fn tags_and_streamed_headers_are_no_faults() {
    let folder = Folder::new();
    let tag = [&b"TAG"[..], &[b' '; 125]].concat();
    for kind in ["b.wav", "b.mp3", "-write_xing 0 -q:a 5 b.mp3", "b.flac", "b.ogg", "b.aac"] {
        let bytes = folder.encode(&format!("-i a.wav -ar 44100 {kind}"));
        folder.assert_reads(kind, &[bytes, tag.clone()].concat(), 5.0, 0.002);
    }
    let wav = std::fs::read(folder.path("a.wav")).unwrap();
    for (riff, data) in [(36, 0), (0, 0), (u32::MAX, u32::MAX), (0x7fff_f024, 0x7fff_f000)] {
        let streamed =
            [&wav[..4], &u32::to_le_bytes(riff), &wav[8..40], &u32::to_le_bytes(data), &wav[44..]]
                .concat();
        folder.assert_reads("b.wav", &streamed, 5.0, 0.002);
        folder.assert_reads("b.wav", &streamed.repeat(2), 11.0, 0.002);
    }
    assert!(matches!(folder.read("b.wav", &wav[44..]), Err(NoWavHeader)));
    assert!(matches!(
        folder.read("b.wav", b"version https://git-lfs.github.com/spec/v1\n"),
        Err(LfsPointer)
    ));
}

#[test]
fn sound_keeps_its_time_after_a_hole_or_a_late_start() {
    let folder = Folder::new();
    for kind in
        ["b.mp4", "-c:a aac b.mkv", "b.mkv", "-c:a libopus b.mp4", "-c:a libopus b.mkv", "b.ts"]
    {
        let hole = "-af aselect=not(between(t\\,2\\,3))";
        let bytes = folder.encode(&format!("{PICTURE} -i a.wav -ar 48000 {hole} {kind}"));
        folder.assert_reads(kind, &bytes, 5.0, 0.025);
        let bytes = folder.encode(&format!("{PICTURE} -itsoffset 1 -i a.wav -ar 48000 {kind}"));
        folder.assert_reads(kind, &bytes, 6.0, 0.025);
    }
}

#[test]
fn a_silent_first_track_is_passed_over() {
    let folder = Folder::new();
    for kind in ["b.mp4", "b.mkv", "-c:a libopus b.mkv"] {
        let inputs = format!("{PICTURE} -f lavfi -i anullsrc=d=6:r=48000 -i a.wav -ar 48000");
        let bytes = folder.encode(&format!("{inputs} -map 0 -map 1 -map 2 {kind}"));
        folder.assert_reads(kind, &bytes, 5.0, 0.025);
    }
}

#[test]
fn tags_a_late_start_and_a_lossless_trim_are_not_faults() {
    let folder = Folder::new();
    let length = |name: &str, bytes: &[u8]| folder.read(name, bytes).unwrap()[1];
    let flac = folder.encode("-i a.wav -frame_size 4096 a.flac");
    assert_eq!(length("b.flac", &[&flac, &b"TAG"[..], &[b' '; 125]].concat()), 6.0);
    let late = folder.encode("-i a.wav -output_ts_offset 30 a.ogg");
    assert!((length("b.ogg", &late) - 6.0).abs() < 0.05);

    let mut trimmed = folder.encode("-i a.wav a.m4a");
    let edits = trimmed.windows(4).rposition(|name| name == b"elst").unwrap();
    trimmed[edits + 12..][..4].copy_from_slice(&2000u32.to_be_bytes());
    assert!((length("b.m4a", &trimmed) - 2.0).abs() < 0.07);
}
