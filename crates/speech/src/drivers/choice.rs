//! Which driver a profile or a checkpoint asks for, and loading it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::drivers::curves::{CurveDriver, CurveFile};
use crate::drivers::open_encoder::OpenEncoder;
use crate::drivers::spectral::Spectral;
use crate::drivers::two_file::{self, TwoFile};
use crate::drivers::{Driver, DriverError, Observer, Progress, Result, nvidia};
use crate::hub::{Hub, is_plain_name};

pub const DRIVER_NAMES: [&str; 4] = ["spectral", "whisper", "wav2vec2", "curves"];

/// The models behind two of the names, each at one commit, so that a name always means the same weights.
const WHISPER: &str = "hf:openai/whisper-base@e37978b90ca9030d5170a5c07aadb050351a65bb";
const WAV2VEC2: &str = "hf:facebook/wav2vec2-base-960h@22aad52d435eb6dbaf354bdad9b0da84ce7d6156";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    #[default]
    Spectral,
    /// Computed elsewhere, and given as a file for each sound.
    Curves,
    Hub {
        repository: String,
        revision: String,
    },
    Folder(PathBuf),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// An open encoder's.
    pub layer: Option<usize>,
    /// The two-file model's.
    pub mood: Option<String>,
    pub mood_strength: Option<f32>,
    /// Which of the actors of NVIDIA's diffusion model.
    pub identity: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DriverChoice {
    pub model: Model,
    #[serde(flatten)]
    pub options: Options,
    /// The library that runs ONNX graphs in place of our own engine.
    pub onnxruntime: Option<PathBuf>,
}

enum Kind {
    TwoFile,
    Nvidia,
    Encoder,
}

impl Model {
    /// The one that a profile gets when it names none.
    pub fn usual() -> Self {
        Self::named(WHISPER).expect("a valid name")
    }

    /// One of [`DRIVER_NAMES`], or `hf:owner/name` with an optional `@revision`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "spectral" => Some(Self::Spectral),
            "curves" => Some(Self::Curves),
            "whisper" => Self::named(WHISPER),
            "wav2vec2" => Self::named(WAV2VEC2),
            _ => {
                let name = name.strip_prefix("hf:")?;
                let (repository, revision) = name.split_once('@').unwrap_or((name, "main"));
                let (owner, model) = repository.split_once('/')?;
                [owner, model, revision]
                    .into_iter()
                    .all(is_plain_name)
                    .then(|| Self::Hub { repository: repository.into(), revision: revision.into() })
            }
        }
    }

    /// The model in a folder, or in the folder of one of its files.
    pub fn at(path: &Path) -> Self {
        Self::Folder(if path.is_file() { path.with_file_name(".") } else { path.into() })
    }
}

fn kind(folder: &Path) -> Result<Kind> {
    let has = |names: &[&str]| names.iter().any(|name| folder.join(name).exists());
    let kinds = [
        (&two_file::FILES[..], Kind::TwoFile),
        (&[nvidia::INDEX], Kind::Nvidia),
        (&crate::encoder::FILES, Kind::Encoder),
    ];
    kinds
        .into_iter()
        .find(|kind| has(kind.0))
        .map(|kind| kind.1)
        .ok_or(DriverError::NoModel { path: folder.into() })
}

/// A graph, with the files beside it that may hold its weights.
pub(crate) fn graph_files(graph: &Path) -> Vec<PathBuf> {
    let beside = ["onnx.data", "onnx_data"].map(|extension| graph.with_extension(extension));
    [graph.into()].into_iter().chain(beside.into_iter().filter(|path| path.exists())).collect()
}

impl DriverChoice {
    /// The files on this machine that the model is read from, without loading it.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let Model::Folder(folder) = &self.model else { return Ok(Vec::new()) };
        let files = match kind(folder)? {
            Kind::TwoFile => two_file::files(folder),
            Kind::Nvidia => nvidia::Folder::read(folder, self.options.identity.as_deref())?.files(),
            Kind::Encoder => crate::encoder::FILES.map(|name| folder.join(name)).into(),
        };
        files
            .iter()
            .try_for_each(|path| path.metadata().map(drop).map_err(DriverError::io(path)))?;
        Ok(files)
    }

    /// Loads the model and tries it once. `curves` is the file for the sound that will be heard.
    ///
    /// A branch on the hub becomes the commit that it led to.
    pub fn open(&mut self, curves: Option<&Path>, observer: Observer) -> Result<Box<dyn Driver>> {
        let (options, library) = (&self.options, self.onnxruntime.as_deref());
        let folder = match (&mut self.model, curves) {
            (Model::Curves, Some(curves)) => {
                options.allow(&[])?;
                return Ok(Box::new(CurveDriver::new(CurveFile::read(curves)?)?));
            }
            (Model::Curves, None) => return Err(DriverError::Setting("its driver is `curves`, so each sound needs its file of curves. Give that with --curves".into())),
            (_, Some(_)) => return Err(DriverError::Setting("its driver makes its own curves. Leave out --curves".into())),
            (Model::Spectral, None) => {
                options.allow(&[])?;
                return Ok(Box::new(Spectral::new()?));
            }
            (Model::Hub { repository, revision }, None) => {
                options.allow(&["layer"])?;
                fetch(repository, revision, observer)?
            }
            (Model::Folder(folder), None) => folder.clone(),
        };
        Ok(match kind(&folder)? {
            Kind::TwoFile => {
                options.allow(&["mood", "mood_strength"])?;
                Box::new(TwoFile::load(&folder, options, library)?)
            }
            Kind::Nvidia => {
                options.allow(&["identity"])?;
                Box::new(nvidia::Audio2Face::load(&folder, options.identity.as_deref(), library)?)
            }
            Kind::Encoder => {
                options.allow(&["layer"])?;
                Box::new(OpenEncoder::load(&folder, options.layer)?)
            }
        })
    }
}

/// The folder that holds the model's files.
fn fetch(repository: &str, revision: &mut String, observer: Observer) -> Result<PathBuf> {
    let (hub, mut folder) = (Hub::from_environment(), PathBuf::new());
    for name in crate::encoder::FILES {
        let file = &format!("{repository}/{name}");
        let progress =
            |done_bytes, bytes| observer(Progress::Downloading { file, done_bytes, bytes });
        let fetched = hub.fetch(repository, revision, name, &progress)?;
        (folder, *revision) = (fetched.path.with_file_name("."), fetched.commit);
    }
    Ok(folder)
}

impl Options {
    /// Refuses a setting that would do nothing.
    fn allow(&self, allowed: &[&str]) -> Result<()> {
        let given = [
            ("layer", self.layer.is_some()),
            ("mood", self.mood.is_some()),
            ("mood_strength", self.mood_strength.is_some()),
            ("identity", self.identity.is_some()),
        ];
        given.into_iter().find(|(key, is_given)| *is_given && !allowed.contains(key)).map_or(
            Ok(()),
            |(key, _)| {
                Err(DriverError::Setting(format!(
                    "this driver has no `{key}`. Remove it from [driver]"
                )))
            },
        )
    }
}
