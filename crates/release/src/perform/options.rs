//! Output formats, export options, and the checks on output paths.

use std::path::{Path, PathBuf};

use alive_export::TimecodeBase;
use alive_files::{has_extension, is_same_file};
use alive_media::{FrameRate, MAX_GIF_FPS, MediaErrorKind, has_ffmpeg};

use crate::perform::existing::describe_users_file;
use crate::perform::line::Line;
use crate::{ReleaseError, Result};

/// The extension of the plot that is written next to a trace.
pub(super) const PLOT_EXTENSION: &str = "plot.png";
/// A minute of audio takes 8 MB in an HTML page.
const MAX_PAGE_MINUTES: f64 = 10.0;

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
    /// If this is `None`, the base is chosen from the length.
    pub timecode_base: Option<TimecodeBase>,
    /// Animates base colours in a GLB, which Blender 4.2 to 5.1 cannot import.
    pub colour_tints: bool,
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
    pub seed_offset: u32,
    /// The JSON file for a log of idle motion's decisions. A plot is written next to it.
    pub trace: Option<PathBuf>,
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
        } else if has_extension(out, "vrm") {
            return Ok(Self::Glb);
        }
        let format = Self::ALL.into_iter().find(|format| has_extension(out, format.extension()));
        let extension =
            "npz, .glb, .vrm, .csv, .json, .vizij.json, .html, .mp4 or .gif, or give --format";
        format.ok_or_else(|| ReleaseError::UnknownFormat { path: out.into(), extension })
    }

    /// Fails if `out` has the wrong extension, or is a file that alive did not export.
    pub fn check_name(self, out: &Path) -> Result<()> {
        let name_error =
            Err(ReleaseError::UnknownFormat { path: out.into(), extension: self.extension() });
        // The import script that goes with these formats finds the file by its extension.
        let has_script = matches!(self, Self::Glb | Self::GlbMorphs | Self::MetaHuman);
        let is_exact =
            out.extension().is_some_and(|actual| actual == self.extension() || actual == "vrm");
        match Self::from_path(out) {
            Ok(implied) if implied.extension() != self.extension() => name_error,
            _ if has_script && !is_exact => name_error,
            _ => describe_users_file(out).map_or(Ok(()), |what| {
                Err(ReleaseError::NotAPerformance { path: out.into(), what })
            }),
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
            timecode_base: None,
            colour_tints: false,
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
    pub fn check(&self, line @ Line { audio, out, .. }: &Line) -> Result<()> {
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

/// Fails if any output, or its parent folder, is one of `inputs`.
pub fn refuse_overwriting(outputs: &[PathBuf], inputs: &[impl AsRef<Path>]) -> Result<()> {
    let is_input = |path: &Path| inputs.iter().any(|input| is_same_file(input.as_ref(), path));
    match outputs.iter().find(|out| is_input(out) || is_input(&out.with_file_name("."))) {
        Some(out) => Err(ReleaseError::OverwritesInput { path: out.clone() }),
        None => Ok(()),
    }
}
