//! What a performance can be written as, and where.

use alive_files::is_same_file;
use std::path::{Path, PathBuf};

use alive_export::TimecodeBase;
use alive_files::arrays::NpzReader;
use alive_files::{FileError, has_extension, start_of};
use alive_media::{FrameRate, MAX_GIF_FPS, MediaErrorKind, has_ffmpeg, is_wav_copy};

use crate::{ReleaseError, Result};

/// The ending of the plot that goes beside a trace.
pub(super) const PLOT: &str = "plot.png";
/// A minute of sound takes 8 MB in a page.
const MAX_PAGE_MINUTES: f64 = 10.0;
const SOUND_EXTENSIONS: [&str; 20] = [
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

/// What a film shows beside the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panel {
    /// The pictures of the file that the sound is from.
    Video,
    Driver,
}

#[derive(Clone, Debug)]
pub struct PerformOptions {
    pub format: Format,
    pub rate: FrameRate,
    /// For a driver of curves that were computed elsewhere.
    pub curves: Option<PathBuf>,
    pub controls_only: bool,
    /// Look for no pauses.
    pub all_speech: bool,
    pub timecode_base: TimecodeBase,
    pub beside: Vec<Panel>,
    /// Of a film, in pixels.
    pub height: Option<u32>,
    /// Without it, the model alone.
    pub life: Option<LifeOptions>,
}

#[derive(Clone, Debug, Default)]
pub struct LifeOptions {
    /// Instead of the creator's own.
    pub stack: Option<PathBuf>,
    pub scene: Option<PathBuf>,
    pub seed: Option<u64>,
    /// Where to write the decisions. Their plot goes beside it.
    pub trace: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub sound: PathBuf,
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

    pub fn of(out: &Path) -> Result<Self> {
        if has_extension(out, "json") && has_extension(&out.with_extension(""), "vizij") {
            return Ok(Self::Vizij);
        }
        let known = Self::ALL.into_iter().find(|format| has_extension(out, format.extension()));
        let extension =
            "npz, .glb, .csv, .json, .vizij.json, .html, .mp4 or .gif, or give --format";
        known.ok_or_else(|| ReleaseError::UnknownFormat { path: out.into(), extension })
    }

    /// Refuses a name that says another format.
    pub fn check_name(self, out: &Path) -> Result<()> {
        let misnamed =
            Err(ReleaseError::UnknownFormat { path: out.into(), extension: self.extension() });
        // A script finds its file by the name.
        let has_a_script = matches!(self, Self::Glb | Self::GlbMorphs | Self::MetaHuman);
        match Self::of(out) {
            Ok(named) if named.extension() != self.extension() => misnamed,
            _ if has_a_script && out.extension().is_none_or(|own| own != self.extension()) => {
                misnamed
            }
            // Clips and caches have the same extension, and cannot be made again by a command.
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
            beside: Vec::new(),
            height: None,
            life: (format != Format::Npz).then(LifeOptions::default),
        }
    }

    pub(super) fn trace(&self) -> Option<&Path> {
        self.life.as_ref()?.trace.as_deref()
    }

    /// The files that performing `line` writes, apart from those that never replace a user's.
    pub fn outputs(&self, line: &Line) -> Vec<PathBuf> {
        let traces =
            self.trace().into_iter().flat_map(|path| [path.into(), path.with_extension(PLOT)]);
        [line.out.clone()].into_iter().chain(traces).collect()
    }

    /// Refuses at once a line that would overwrite an input, or would fail only after inference.
    pub fn check(&self, line @ Line { sound, out }: &Line) -> Result<()> {
        let life_files = self.life.iter().flat_map(|life| life.scene.iter().chain(&life.stack));
        let inputs = Vec::from_iter(self.curves.iter().chain(life_files).chain([sound]));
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
            && alive_media::stream_audio(sound, &mut |_| ())? > 60.0 * MAX_PAGE_MINUTES
        {
            return Err(ReleaseError::LongPage { path: sound.clone(), minutes: MAX_PAGE_MINUTES });
        } else if self.beside.contains(&Panel::Video) {
            alive_media::video_frame(sound, 0, 1.0)?;
        }
        Ok(())
    }
}

impl Line {
    /// One for each sound in a folder, with `c9` before `c10`, and named after it in `out`.
    pub fn each_in(folder: &Path, out: &Path, format: Format) -> Result<Vec<Self>> {
        let entries = folder.read_dir().map_err(FileError::io(folder))?;
        let mut sounds = Vec::new();
        for entry in entries {
            let entry = entry.map_err(FileError::io(folder))?;
            let (path, is_hidden) =
                (entry.path(), entry.file_name().to_string_lossy().starts_with('.'));
            let was_written_here = is_same_file(folder, out) && is_wav_copy(&path);
            if is_named_as_sound(&path) && path.is_file() && !is_hidden && !was_written_here {
                sounds.push(path);
            }
        }
        sounds.sort_by(|a, b| {
            natord::compare_ignore_case(&a.to_string_lossy(), &b.to_string_lossy())
        });
        let mut lines: Vec<Self> = Vec::new();
        for sound in sounds {
            let out =
                out.join(sound.file_name().unwrap_or_default()).with_extension(format.extension());
            // Some file systems ignore case.
            if let Some(other) = lines.iter().find(|l| l.out.as_os_str().eq_ignore_ascii_case(&out))
            {
                return Err(ReleaseError::SameOutput { path: sound, other: other.sound.clone() });
            }
            lines.push(Self { sound, out });
        }
        Some(lines)
            .filter(|lines| !lines.is_empty())
            .ok_or(ReleaseError::NoSounds { path: folder.into() })
    }

    /// Where the WAV file goes that lies beside `out`. It never takes the place of a user's own.
    pub(super) fn sound_beside(&self) -> PathBuf {
        let others = (2..).map(|number| format!("sound{number}.wav"));
        let names = ["wav", "sound.wav"].map(String::from).into_iter().chain(others);
        let is_free = |path: &PathBuf| match is_same_file(path, &self.sound) {
            true => start_of(path).is_ok_and(|start| start.starts_with(b"RIFF")),
            false => !path.exists() || is_wav_copy(path),
        };
        names
            .map(|name| self.out.with_extension(name))
            .find(is_free)
            .expect("numbers do not run out")
    }
}

pub fn is_named_as_sound(path: &Path) -> bool {
    SOUND_EXTENSIONS.into_iter().any(|known| has_extension(path, known))
}

/// Refuses an output that is one of `inputs`, or that lies in a folder which is one.
pub fn refuse_overwriting(outputs: &[PathBuf], inputs: &[impl AsRef<Path>]) -> Result<()> {
    let is_input = |path: &Path| inputs.iter().any(|input| is_same_file(input.as_ref(), path));
    match outputs.iter().find(|out| is_input(out) || is_input(&out.with_file_name("."))) {
        Some(out) => Err(ReleaseError::OverInput { path: out.clone() }),
        None => Ok(()),
    }
}
