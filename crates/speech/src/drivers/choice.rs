//! Describes and loads the driver that a profile or a checkpoint asks for.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::drivers::curves::{CurveDriver, CurveFile};
use crate::drivers::open_encoder::OpenEncoder;
use crate::drivers::spectral::Spectral;
use crate::drivers::two_file::{self, TwoFile};
use crate::drivers::{Driver, DriverError, Observer, Progress, Result, nvidia};
use crate::encoder::{Layers, best_layers, check_family};
use crate::hub::{Hub, is_safe_name};

pub const DRIVER_NAMES: [&str; 4] = ["spectral", "whisper", "wav2vec2", "curves"];

/// Each named model is pinned to a commit, so that its name always means the same weights.
const WHISPER: &str = "hf:openai/whisper-base@e37978b90ca9030d5170a5c07aadb050351a65bb";
const WAV2VEC2: &str = "hf:facebook/wav2vec2-base-960h@22aad52d435eb6dbaf354bdad9b0da84ce7d6156";

const NEEDS_CURVES: &str =
    "its driver is `curves`, so each audio file needs a file of curves. Give that with --curves";
const TAKES_NO_CURVES: &str = "its driver makes its own curves. Leave out --curves";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    #[default]
    Spectral,
    /// Another tool computes the curves, and the user supplies a curve file for each audio file.
    Curves,
    Hub {
        repository: String,
        revision: String,
    },
    Folder(PathBuf),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// The layers of a Whisper or wav2vec 2.0 encoder whose outputs are used.
    pub layer: Option<Layers>,
    /// The mood of Epic's two-file MetaHuman model.
    pub mood: Option<String>,
    pub mood_strength: Option<f32>,
    /// The actor whom NVIDIA's diffusion model imitates.
    pub identity: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DriverChoice {
    pub model: Model,
    #[serde(flatten)]
    pub options: Options,
    /// The ONNX Runtime library to use in place of the built-in engine. It is native code, so it is
    /// never stored in a checkpoint or read from one.
    #[serde(skip)]
    pub onnxruntime: Option<PathBuf>,
}

enum Kind {
    TwoFile,
    Nvidia,
    Encoder,
}

impl Model {
    /// The model for a profile that names none.
    pub fn recommended() -> Self {
        Self::from_name(WHISPER).expect("a valid name")
    }

    /// Parses one of [`DRIVER_NAMES`], or `hf:owner/name` with an optional `@revision`.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "spectral" => Some(Self::Spectral),
            "curves" => Some(Self::Curves),
            "whisper" => Self::from_name(WHISPER),
            "wav2vec2" => Self::from_name(WAV2VEC2),
            _ => {
                let name = name.strip_prefix("hf:")?;
                let (repository, revision) = name.split_once('@').unwrap_or((name, "main"));
                let (owner, model) = repository.split_once('/')?;
                [owner, model, revision]
                    .into_iter()
                    .all(is_safe_name)
                    .then(|| Self::Hub { repository: repository.into(), revision: revision.into() })
            }
        }
    }

    /// Accepts a model's folder, or any file in that folder.
    pub fn from_path(path: &Path) -> Self {
        Self::Folder(if path.is_file() { path.with_file_name(".") } else { path.into() })
    }
}

fn detect_kind(folder: &Path) -> Result<Kind> {
    let has = |names: &[&str]| names.iter().any(|name| folder.join(name).exists());
    let kinds = [
        (&two_file::FILES[..], Kind::TwoFile),
        (&[nvidia::INDEX], Kind::Nvidia),
        (&crate::encoder::FILES, Kind::Encoder),
    ];
    let kind = kinds.into_iter().find_map(|(names, kind)| has(names).then_some(kind));
    kind.ok_or(DriverError::NoModel { path: folder.into() })
}

impl DriverChoice {
    /// Lists the local files that the model is read from, without loading it.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let Model::Folder(folder) = &self.model else { return Ok(Vec::new()) };
        let files = match detect_kind(folder)? {
            Kind::TwoFile => two_file::files(folder),
            Kind::Nvidia => nvidia::Folder::read(folder, self.options.identity.as_deref())?.files(),
            Kind::Encoder => crate::encoder::FILES.map(|name| folder.join(name)).into(),
        };
        for path in &files {
            path.metadata().map_err(DriverError::io(path))?;
            alive_files::refuse_lfs_pointer(path)?;
        }
        Ok(files)
    }

    /// Like [`Self::open`], for a model that has yet to be trained on. It refuses an unknown family
    /// before any weights are downloaded, and settles which layers are used.
    pub fn open_for_training(
        &mut self,
        curves: Option<&Path>,
        observer: Observer,
    ) -> Result<Box<dyn Driver>> {
        let config = crate::encoder::FILES[0];
        let folder = match &mut self.model {
            Model::Hub { repository, revision } => {
                Some(fetch(repository, revision, &[config], observer)?)
            }
            Model::Folder(folder) => {
                matches!(detect_kind(folder)?, Kind::Encoder).then(|| folder.clone())
            }
            _ => None,
        };
        if let Some(path) = folder.map(|folder| folder.join(config)) {
            check_family(&path)?;
            self.options.layer = self.options.layer.take().or(best_layers(&path)?);
        }
        self.open(curves, observer)
    }

    /// Loads the model and runs it once. `curves` is the curve file for the audio to be encoded.
    ///
    /// If `self` names a Hugging Face branch, this replaces the branch with its current commit.
    pub fn open(&mut self, curves: Option<&Path>, observer: Observer) -> Result<Box<dyn Driver>> {
        let (options, library) = (&self.options, self.onnxruntime.as_deref());
        let folder = match (&mut self.model, curves) {
            (Model::Curves, Some(curves)) => {
                options.allow_only(&[])?;
                return Ok(Box::new(CurveDriver::new(CurveFile::read(curves)?)?));
            }
            (Model::Curves, None) => return Err(DriverError::Setting(NEEDS_CURVES.into())),
            (_, Some(_)) => return Err(DriverError::Setting(TAKES_NO_CURVES.into())),
            (Model::Spectral, None) => {
                options.allow_only(&[])?;
                return Ok(Box::new(Spectral::new()?));
            }
            (Model::Hub { repository, revision }, None) => {
                options.allow_only(&["layer"])?;
                // These become paths and addresses, and may come from someone else's checkpoint.
                let name = format!("hf:{repository}@{revision}");
                if Model::from_name(&name).is_none() {
                    let cause = format!("{name:?} names no model. Give its folder with --driver");
                    return Err(DriverError::Setting(cause));
                }
                fetch(repository, revision, &crate::encoder::FILES, observer)?
            }
            (Model::Folder(folder), None) => folder.clone(),
        };
        Ok(match detect_kind(&folder)? {
            Kind::TwoFile => {
                options.allow_only(&["mood", "mood_strength"])?;
                let mood = options.mood.as_deref();
                Box::new(TwoFile::load(&folder, mood, options.mood_strength, library)?)
            }
            Kind::Nvidia => {
                options.allow_only(&["identity"])?;
                Box::new(nvidia::Audio2Face::load(&folder, options.identity.as_deref(), library)?)
            }
            Kind::Encoder => {
                options.allow_only(&["layer"])?;
                Box::new(OpenEncoder::load(&folder, options.layer.clone())?)
            }
        })
    }
}

/// Downloads the model's files if they are not cached, and returns their folder.
fn fetch(
    repository: &str,
    revision: &mut String,
    names: &[&str],
    observer: Observer,
) -> Result<PathBuf> {
    let (hub, mut folder) = (Hub::from_environment(), PathBuf::new());
    for name in names {
        let file = &format!("{repository}/{name}");
        let progress =
            |done_bytes, bytes| observer(Progress::Downloading { file, done_bytes, bytes });
        let fetched = hub.fetch(repository, revision, name, &progress)?;
        (folder, *revision) = (fetched.path.with_file_name("."), fetched.commit);
    }
    Ok(folder)
}

impl Options {
    /// Rejects a setting that this driver would ignore.
    fn allow_only(&self, allowed: &[&str]) -> Result<()> {
        let settings = [
            ("layer", self.layer.is_some()),
            ("mood", self.mood.is_some()),
            ("mood_strength", self.mood_strength.is_some()),
            ("identity", self.identity.is_some()),
        ];
        let ignored = settings.into_iter().find(|(key, is_set)| *is_set && !allowed.contains(key));
        let Some((key, _)) = ignored else { return Ok(()) };
        Err(DriverError::Setting(format!("this driver has no `{key}`. Remove it from [driver]")))
    }
}
