//! Output formats, export options, and the checks on output paths.

use std::path::{Path, PathBuf};

use alive_export::TimecodeBase;
use alive_files::arrays::NpzReader;
use alive_files::{FileError, has_extension, is_same_file, read_start};
use alive_media::{FrameRate, MAX_GIF_FPS, MediaErrorKind, has_ffmpeg, is_wav_copy};

use crate::{ReleaseError, Result};

/// The extension of the plot that is written next to a trace.
pub(super) const PLOT_EXTENSION: &str = "plot.png";
/// A minute of audio takes 8 MB in an HTML page.
const MAX_PAGE_MINUTES: f64 = 10.0;
const AUDIO_EXTENSIONS: [&str; 20] = [
    "wav", "flac", "mp3", "ogg", "oga", "opus", "m4a", "aac", "aif", "aiff", "caf", "wma", "wv",
    "mp2", "ac3", "mp4", "mov", "mkv", "webm", "avi",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Npz,
    Glb,
    GlbMorphs,
    LiveLink,
    MetaHuman,
    Mp4,
    Gif,
    Vizij,
    Html,
}

/// An extra panel that a rendered video shows next to the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panel {
    /// The frames of the input video.
    Video,
    /// The driver's output, before correction.
    Driver,
}

#[derive(Clone, Debug)]
pub struct PerformOptions {
    pub format: Format,
    pub rate: FrameRate,
    /// The input for a model that was trained on precomputed curves.
    pub curves: Option<PathBuf>,
    pub controls_only: bool,
    /// Treats all the audio as speech instead of detecting pauses.
    pub all_speech: bool,
    pub timecode_base: TimecodeBase,
    pub side_panels: Vec<Panel>,
    /// The height of a rendered video, in pixels.
    pub height: Option<u32>,
    /// If this is `None`, only speech moves the face.
    pub idle_motion: Option<IdleOptions>,
}

#[derive(Clone, Debug, Default)]
pub struct IdleOptions {
    /// A control stack to use instead of the creator's `face.toml`.
    pub stack: Option<PathBuf>,
    pub scene: Option<PathBuf>,
    pub seed: Option<u64>,
    /// The JSON file for a log of idle motion's decisions. A plot is written next to it.
    pub trace: Option<PathBuf>,
}

/// One line of dialogue: an audio file, and where its animation is written.
#[derive(Clone, Debug)]
pub struct Line {
    pub audio: PathBuf,
    pub out: PathBuf,
}

impl Format {
    pub const ALL: [Self; 9] = [
        Self::Npz,
        Self::Glb,
        Self::GlbMorphs,
        Self::LiveLink,
        Self::MetaHuman,
        Self::Mp4,
        Self::Gif,
        Self::Vizij,
        Self::Html,
    ];

    pub fn name(self) -> &'static str {
        ["npz", "glb", "glb-morphs", "livelink", "metahuman", "mp4", "gif", "vizij", "html"]
            [self as usize]
    }

    pub fn extension(self) -> &'static str {
        ["npz", "glb", "glb", "csv", "json", "mp4", "gif", "json", "html"][self as usize]
    }

    pub fn from_path(out: &Path) -> Result<Self> {
        if has_extension(out, "json") && has_extension(&out.with_extension(""), "vizij") {
            return Ok(Self::Vizij);
        }
        let format = Self::ALL.into_iter().find(|format| has_extension(out, format.extension()));
        let extension =
            "npz, .glb, .csv, .json, .vizij.json, .html, .mp4 or .gif, or give --format";
        format.ok_or_else(|| ReleaseError::UnknownFormat { path: out.into(), extension })
    }

    /// Fails if `out` has the wrong extension, or is an existing NPZ file that alive did not export.
    pub fn check_name(self, out: &Path) -> Result<()> {
        let name_error =
            Err(ReleaseError::UnknownFormat { path: out.into(), extension: self.extension() });
        // The import script that goes with these formats finds the file by its extension.
        let has_script = matches!(self, Self::Glb | Self::GlbMorphs | Self::MetaHuman);
        let is_exact = out.extension().is_some_and(|actual| actual == self.extension());
        match Self::from_path(out) {
            Ok(implied) if implied.extension() != self.extension() => name_error,
            _ if has_script && !is_exact => name_error,
            // Tracked clips are .npz files too, and overwriting one could lose it for good.
            _ if NpzReader::open(out).is_ok_and(|file| !file.has("control_names")) => {
                Err(ReleaseError::NotAPerformance { path: out.into() })
            }
            _ => Ok(()),
        }
    }
}

impl Panel {
    pub const ALL: [Self; 2] = [Self::Video, Self::Driver];

    pub fn name(self) -> &'static str {
        ["video", "driver"][self as usize]
    }
}

impl PerformOptions {
    pub fn new(format: Format, rate: FrameRate) -> Self {
        Self {
            format,
            rate,
            curves: None,
            controls_only: false,
            all_speech: false,
            timecode_base: TimecodeBase::Sixty,
            side_panels: Vec::new(),
            height: None,
            idle_motion: (format != Format::Npz).then(IdleOptions::default),
        }
    }

    pub(super) fn trace(&self) -> Option<&Path> {
        self.idle_motion.as_ref()?.trace.as_deref()
    }

    /// Returns the output paths for `line` that the user chose, and so might clash with an input.
    pub fn outputs(&self, line: &Line) -> Vec<PathBuf> {
        let traces = self
            .trace()
            .into_iter()
            .flat_map(|path| [path.into(), path.with_extension(PLOT_EXTENSION)]);
        [line.out.clone()].into_iter().chain(traces).collect()
    }

    /// Checks before inference that the line can be written, and that it overwrites no input.
    pub fn check(&self, line @ Line { audio, out }: &Line) -> Result<()> {
        let files = self.idle_motion.iter().flat_map(|idle| idle.scene.iter().chain(&idle.stack));
        let inputs = Vec::from_iter(self.curves.iter().chain(files).chain([audio]));
        refuse_overwriting(&self.outputs(line), &inputs)?;
        self.format.check_name(out)?;
        let is_out = |path: &Path| std::path::absolute(path).ok() == std::path::absolute(out).ok();
        if let Some(path) = self.trace().filter(|path| !has_extension(path, "json") || is_out(path))
        {
            return Err(ReleaseError::UnknownFormat { path: path.into(), extension: "trace.json" });
        } else if self.format == Format::Gif && self.rate.per_second() > MAX_GIF_FPS {
            return Err(ReleaseError::FastGif { path: out.clone() });
        } else if self.format == Format::Mp4 && !has_ffmpeg() {
            return Err(MediaErrorKind::NoFfmpeg.in_file(out).into());
        } else if self.format == Format::Html
            && alive_media::stream_audio(audio, &mut |_| ())? > 60.0 * MAX_PAGE_MINUTES
        {
            return Err(ReleaseError::LongPage { path: audio.clone(), minutes: MAX_PAGE_MINUTES });
        } else if self.side_panels.contains(&Panel::Video) {
            // This fails if the input has no video stream.
            alive_media::video_frame(audio, 0, 1.0)?;
        }
        Ok(())
    }
}

impl Line {
    /// Makes a line for each audio file in `folder`, in natural order (`c9` before `c10`).
    pub fn for_folder(folder: &Path, out: &Path, format: Format) -> Result<Vec<Self>> {
        let mut inputs = Vec::new();
        for entry in folder.read_dir().map_err(FileError::io(folder))? {
            let entry = entry.map_err(FileError::io(folder))?;
            let path = entry.path();
            let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
            let is_our_copy = is_same_file(folder, out) && is_wav_copy(&path);
            if has_audio_extension(&path) && path.is_file() && !is_hidden && !is_our_copy {
                inputs.push(path);
            }
        }
        inputs.sort_by(|a, b| {
            natord::compare_ignore_case(&a.to_string_lossy(), &b.to_string_lossy())
        });
        let mut lines: Vec<Self> = Vec::new();
        for audio in inputs {
            let out =
                out.join(audio.file_name().unwrap_or_default()).with_extension(format.extension());
            // Some file systems ignore case.
            if let Some(other) = lines.iter().find(|l| l.out.as_os_str().eq_ignore_ascii_case(&out))
            {
                return Err(ReleaseError::SameOutput { path: audio, other: other.audio.clone() });
            }
            lines.push(Self { audio, out });
        }
        if lines.is_empty() {
            return Err(ReleaseError::NoAudioFiles { path: folder.into() });
        }
        Ok(lines)
    }

    /// Chooses a path next to `out` for a WAV copy of the audio, never overwriting a user's file.
    /// If the input is already a WAV at such a path, that path is returned.
    pub(super) fn wav_path(&self) -> PathBuf {
        let numbered = (2..).map(|number| format!("sound{number}.wav"));
        let names = ["wav", "sound.wav"].map(String::from).into_iter().chain(numbered);
        let is_usable = |path: &PathBuf| match is_same_file(path, &self.audio) {
            true => read_start(path).is_ok_and(|start| start.starts_with(b"RIFF")),
            false => !path.exists() || is_wav_copy(path),
        };
        let mut paths = names.map(|name| self.out.with_extension(name));
        paths.find(is_usable).expect("numbers do not run out")
    }
}

pub fn has_audio_extension(path: &Path) -> bool {
    AUDIO_EXTENSIONS.into_iter().any(|extension| has_extension(path, extension))
}

/// Fails if any output, or its parent folder, is one of `inputs`.
pub fn refuse_overwriting(outputs: &[PathBuf], inputs: &[impl AsRef<Path>]) -> Result<()> {
    let is_input = |path: &Path| inputs.iter().any(|input| is_same_file(input.as_ref(), path));
    match outputs.iter().find(|out| is_input(out) || is_input(&out.with_file_name("."))) {
        Some(out) => Err(ReleaseError::OverwritesInput { path: out.clone() }),
        None => Ok(()),
    }
}
