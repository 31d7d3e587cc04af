//! A creator's profile, parsed once into checked values.

mod driver;
pub(crate) mod rig;
mod template;
pub(crate) mod times;

use std::ops::Range;
use std::path::{Path, PathBuf};

use alive_files::text::{describe_toml_error, keys};
use alive_files::{Name, disk};
use alive_fit::Shaping;
use alive_footage::{Axes, FirstFrames};
use alive_lipsync::Base;
use alive_media::FrameRate;
use alive_rig::Mapping;
use alive_speech::drivers::{DriverChoice, Model};
use serde::Deserialize;
use toml::{Table, Value};

use crate::settings::{LAG_IS_MEASURED, Settings};
use crate::{ProjectError, Result};

const VERSION: u64 = 1;
const KEYS: [&str; 13] = [
    disk::VERSION_KEY,
    "about",
    "rig",
    "reshape",
    "skin",
    "driver",
    "base",
    "mapping",
    "faces",
    "axes",
    "flame",
    "flame_edition",
    "recording",
];
const RECORDING_KEYS: [&str; 10] = [
    "name",
    "tracks",
    "sound",
    "video",
    "curves",
    "fps",
    "first_frames",
    "sequences",
    "exclude",
    "sections",
];

pub struct Profile {
    pub path: PathBuf,
    pub description: Option<String>,
    pub rig: Option<PathBuf>,
    pub shaping: Shaping,
    /// Whether the creator's skin is baked onto a rig that has no texture.
    pub bakes_skin: bool,
    pub driver: DriverChoice,
    /// A base model to use in place of the shipped one.
    pub base: Option<PathBuf>,
    pub mapping: Mapping,
    pub faces: Option<PathBuf>,
    pub axes: Option<Axes>,
    pub flame: Option<PathBuf>,
    pub flame_edition: Option<String>,
    pub recordings: Vec<RecordingFiles>,
    pub settings: Settings,
}

#[derive(Clone, Debug)]
pub struct RecordingFiles {
    pub name: Name,
    /// The tracker's output, or the video if the profile has no `tracks`.
    pub tracks: PathBuf,
    pub needs_tracking: bool,
    pub sequences: Option<PathBuf>,
    /// The audio file, or the video if the profile has no `sound`.
    pub audio: PathBuf,
    pub video: Option<PathBuf>,
    pub curves: Option<PathBuf>,
    pub fps: Option<FrameRate>,
    pub first_frames: FirstFrames,
    /// The excluded ranges of the video, in seconds.
    pub exclude: Vec<Range<f64>>,
    /// The start in seconds of each section (a span with one audio lag), ascending from 0.
    pub sections: Vec<f64>,
}

#[derive(Deserialize)]
struct RawProfile {
    about: Option<String>,
    rig: Option<String>,
    reshape: Option<bool>,
    skin: Option<bool>,
    base: Option<String>,
    faces: Option<String>,
    axes: Option<Axes>,
    flame: Option<String>,
    flame_edition: Option<String>,
    #[serde(default)]
    recording: Vec<RawRecording>,
}

#[derive(Deserialize)]
struct RawRecording {
    name: Name,
    tracks: Option<String>,
    sequences: Option<String>,
    #[serde(rename = "sound")]
    audio: Option<String>,
    video: Option<String>,
    curves: Option<String>,
    fps: Option<Value>,
    #[serde(default)]
    first_frames: FirstFrames,
    exclude: Option<Value>,
    sections: Option<Value>,
}

impl RawRecording {
    fn parse(self, resolve: impl Fn(String) -> PathBuf) -> Result<RecordingFiles, String> {
        let (name, needs_tracking) = (self.name, self.tracks.is_none());
        let audio = self.audio.or(self.video.clone()).ok_or_else(|| {
            format!("the recording `{name}` has no sound. Give it `sound` or `video`")
        })?;
        let tracks = self.tracks.or(self.video.clone()).ok_or_else(|| {
            format!("the recording `{name}` has no face. Give it `tracks`, or a `video` to track")
        })?;
        let fps = self.fps.map(|fps| {
            let text = fps.as_str().map_or_else(|| fps.to_string(), String::from);
            text.parse()
                .map_err(|advice| format!("the recording `{name}` has fps = {fps}; {advice}"))
        });
        let in_recording = |problem| format!("in the recording `{name}`, {problem}");
        Ok(RecordingFiles {
            exclude: times::parse_ranges(self.exclude.as_ref()).map_err(in_recording)?,
            sections: times::parse_section_starts(self.sections.as_ref()).map_err(in_recording)?,
            fps: fps.transpose()?,
            name,
            tracks: resolve(tracks),
            needs_tracking,
            sequences: self.sequences.map(&resolve),
            audio: resolve(audio),
            video: self.video.map(&resolve),
            curves: self.curves.map(&resolve),
            first_frames: self.first_frames,
        })
    }
}

impl Profile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_with(path, &Table::new())
    }

    /// Reads the profile, with the settings and driver in `changes` overriding those in the file.
    pub fn read_with(path: &Path, changes: &Table) -> Result<Self> {
        let text = disk::read_text(path)?;
        let invalid = |cause| ProjectError::Profile { path: path.into(), cause };
        let mut table: Table =
            text.parse().map_err(|error| invalid(describe_toml_error(&text, &error)))?;
        let version =
            table.get(disk::VERSION_KEY).map_or(Some(1), |v| v.as_integer()?.try_into().ok());
        disk::check_version_number(path, version, VERSION)?;
        changes.iter().for_each(|(key, change)| apply_override(&mut table, key, change));
        Self::parse(path, &text, &table).map_err(invalid)
    }

    fn parse(path: &Path, text: &str, table: &Table) -> Result<Self, String> {
        check_keys(table)?;
        let raw: RawProfile =
            toml::from_str(text).map_err(|error| describe_toml_error(text, &error))?;
        let resolve = |name: String| match (name.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => path.parent().unwrap_or(path).join(name),
        };
        let mut recordings: Vec<RecordingFiles> = Vec::new();
        for recording in raw.recording {
            let name = &recording.name;
            // Some file systems ignore case, and each recording gets a folder.
            let lowercase = name.as_str().to_lowercase();
            if recordings.iter().any(|other| other.name.as_str().to_lowercase() == lowercase) {
                return Err(format!("two recordings are named `{name}`. Give each its own name"));
            }
            recordings.push(recording.parse(resolve)?);
        }
        let has_curves = recordings.iter().any(|recording| recording.curves.is_some());
        let default = if has_curves { Model::Curves } else { Model::recommended() };
        let base = raw.base.map(resolve);
        // A base that cannot be read is reported by the build, and must not hide the releases.
        let own_driver = base.as_deref().filter(|_| !has_curves && !table.contains_key("driver"));
        let driver = match own_driver.and_then(|path| Base::read(path).ok()) {
            Some(base) => base.card().driver_choice.clone(),
            None => driver::parse_driver(table.get("driver"), default, resolve)?,
        };
        let needs_curves = driver.model == Model::Curves;
        if let Some(recording) = recordings.iter().find(|r| r.curves.is_some() != needs_curves) {
            let problem = match needs_curves {
                true => "has no `curves`. Give every recording a curves file",
                false => "has `curves`, but the driver makes its own. Remove `curves` or `driver`",
            };
            return Err(format!("the recording `{}` {problem}", recording.name));
        }
        Ok(Self {
            path: path.into(),
            bakes_skin: raw.skin != Some(false),
            shaping: if raw.reshape == Some(false) { Shaping::Keep } else { Shaping::Reshape },
            driver,
            base,
            mapping: driver::parse_mapping(table.get("mapping"))?,
            description: raw.about,
            rig: raw.rig.map(resolve),
            faces: raw.faces.map(resolve),
            axes: raw.axes,
            flame: raw.flame.map(resolve),
            flame_edition: raw.flame_edition,
            recordings,
            settings: Settings::from_profile(table)?,
        })
    }

    /// Fails if any file that the profile names does not exist.
    pub fn check_files(&self) -> Result<()> {
        if let Some((key, path)) = self.files().find(|(_, path)| !path.exists()) {
            return Err(ProjectError::MissingInput {
                path: path.clone(),
                key,
                profile: self.path.clone(),
            });
        }
        Ok(self.files().try_for_each(|(_, path)| alive_files::refuse_lfs_pointer(path))?)
    }

    /// Lists every file that the profile names, with its key.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, &PathBuf)> {
        let recording_files = self.recordings.iter().flat_map(|recording| {
            [
                ("video", recording.video.as_ref()),
                ("tracks", Some(&recording.tracks)),
                ("sequences", recording.sequences.as_ref()),
                ("sound", Some(&recording.audio)),
                ("curves", recording.curves.as_ref()),
            ]
        });
        let driver_folder =
            if let Model::Folder(folder) = &self.driver.model { Some(folder) } else { None };
        let shared_files = [
            ("rig", self.rig.as_ref()),
            ("faces", self.faces.as_ref()),
            ("flame", self.flame.as_ref()),
            ("base", self.base.as_ref()),
            ("driver", driver_folder),
            ("onnxruntime", self.driver.onnxruntime.as_ref()),
        ];
        shared_files.into_iter().chain(recording_files).filter_map(|(key, path)| Some((key, path?)))
    }
}

fn apply_override(profile: &mut Table, key: &str, change: &Value) {
    let mut section = match profile.remove(key) {
        Some(Value::Table(section)) => section,
        // `driver = "name"` is the short form of `driver.model = "name"`.
        driver => Table::from_iter(driver.map(|name| ("model".into(), name))),
    };
    let merged = change.as_table().map(|values| {
        section.extend(values.clone());
        Value::Table(section)
    });
    profile.insert(key.into(), merged.unwrap_or(change.clone()));
}

fn check_keys(table: &Table) -> Result<(), String> {
    let is_lag = |key: &String| ["lag_ms", "offset_ms", "delay_ms"].contains(&key.as_str());
    if table.keys().any(is_lag) {
        return Err(LAG_IS_MEASURED.into());
    }
    let defaults = Settings::defaults();
    let known_keys = Vec::from_iter(KEYS.into_iter().chain(defaults.keys().map(String::as_str)));
    keys::check(table.keys(), &known_keys, "")?;
    if table.get("recording").is_some_and(Value::is_table) {
        return Err("[recording] needs double brackets. Write [[recording]]".into());
    }
    let recordings = table.get("recording").and_then(Value::as_array).into_iter().flatten();
    recordings.filter_map(Value::as_table).try_for_each(|recording| {
        if recording.keys().any(|key| key == "lag" || is_lag(key)) {
            return Err(LAG_IS_MEASURED.into());
        }
        if let Some(key) = recording.keys().find(|key| KEYS.contains(&key.as_str())) {
            return Err(format!("`{key}` is inside a [[recording]]. Move it above the first one"));
        }
        keys::check(recording.keys(), &RECORDING_KEYS, " in a [[recording]]")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORDING: &str = "[[recording]]\nname = 'a'\ntracks = 'a'\nvideo = 'a.mp4'\n";

    fn read(text: &str) -> Result<Profile> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("me.toml"), text).unwrap();
        Profile::read(&folder.path().join("me.toml"))
    }

    #[test]
    fn paths_are_relative_to_the_profile_and_settings_can_be_overridden() {
        let text = format!("{RECORDING}fps = '30000/1001'\r\n[train]\nsteps = 7\ndropout = 0");
        let profile = read(&text).unwrap();
        let recording = &profile.recordings[0];
        assert_eq!(recording.audio, profile.path.with_file_name("a.mp4"));
        assert_eq!(recording.fps.unwrap().to_string(), "29.97");
        assert_eq!((profile.settings.train.steps, profile.settings.shapes.count), (7, 16));
    }

    #[test]
    fn the_template_is_a_valid_profile_with_every_example_switched_on() {
        let examples = template::TEMPLATE.lines().map(|line| {
            line.strip_prefix("# ")
                .filter(|rest| rest.starts_with('[') || rest.split(' ').nth(1) == Some("="))
                .unwrap_or(line)
        });
        let profile = read(&Vec::from_iter(examples).join("\n")).unwrap();
        assert_eq!(profile.recordings[0].first_frames.len(), 2);
    }

    #[test]
    fn mistakes_are_named_with_their_remedy() {
        let cases = [
            ("rigg = 'a'".into(), "unknown key `rigg`. Did you mean `rig`?"),
            ("driver = 'spectrl'".into(), "Did you mean `spectral`?"),
            (format!("{RECORDING}sond = 'a'"), "Did you mean `sound`?"),
            (format!("{RECORDING}rig = 'a'"), "Move it above"),
            (format!("{RECORDING}lag_ms = 110"), "cannot be set"),
            (format!("{RECORDING}exclude = [80, 105]"), "`a`, `exclude` holds 80. Give a list"),
            (format!("{RECORDING}sections = ['2:00', 60]"), "`sections` is out of order"),
            (format!("{RECORDING}fps = 0"), "from 1 to 1000"),
            (format!("{RECORDING}{RECORDING}"), "two recordings are named `a`"),
            (RECORDING.replace("'a'", "'a/b'"), "line 2: \"a/b\" cannot be a name"),
            (RECORDING.replace("video = 'a.mp4'", ""), "has no sound"),
            ("\nrig = \"C:\\Users\\me\"".into(), "single quotes"),
            ("[driver]\nlayers = 2".into(), "in [driver]. Did you mean `layer`?"),
            ("[driver]\nlayer = -1".into(), "[driver]: invalid value"),
            ("driver = 'hf:whisper'".into(), "hf:owner/name"),
            (format!("driver = 'curves'\n{RECORDING}"), "`a` has no `curves`"),
            (format!("driver = 'whisper'\n{RECORDING}curves = 'a.csv'"), "makes its own"),
            ("[mapping]\nCTRL_C_jaw.ty = 'Gape'".into(), "a name with a dot in quotes"),
            ("[train]\nstep = 5".into(), "in [train]. Did you mean `steps`?"),
            ("[train]\nsteps = 0".into(), "train.steps is 0"),
            ("[train]\nseeds = [1]".into(), "two different seeds"),
            ("format_version = 2\nnew_key = 1".into(), "Update alive"),
        ];
        for (text, expected) in cases {
            let message = read(&text).err().map(|error| error.to_string()).unwrap_or_default();
            assert!(message.contains(expected) && message.contains("me.toml"), "{text}: {message}");
        }
    }
}
