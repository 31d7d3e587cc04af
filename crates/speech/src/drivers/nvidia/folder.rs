//! Reads a model folder's JSON files and arrays, and locates its other files.

use std::path::{Path, PathBuf};

use alive_files::arrays::NpzReader;
use ndarray::Array1;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::drivers::{DriverError, Result, read_json};
use crate::onnx::graph_files;

pub(crate) const INDEX: &str = "model.json";

/// A regression model lists one file. A diffusion model lists one for each identity (actor).
#[derive(Deserialize)]
#[serde(untagged)]
enum PerIdentity<T> {
    Each(Vec<T>),
    One(T),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Index {
    network_info_path: PathBuf,
    network_path: PathBuf,
    #[serde(alias = "modelConfigPaths")]
    model_config_path: PerIdentity<PathBuf>,
    #[serde(alias = "modelDataPaths")]
    model_data_path: PerIdentity<PathBuf>,
    emotion_database_path: Option<PathBuf>,
    blendshape_paths: PerIdentity<ShapeSets>,
}

#[derive(Deserialize)]
struct ShapeSets {
    skin: ShapeFiles,
    tongue: Option<ShapeFiles>,
}

#[derive(Deserialize)]
pub(super) struct ShapeFiles {
    pub config: PathBuf,
    pub data: PathBuf,
}

#[derive(Deserialize)]
struct Info {
    id: Id,
    params: Value,
    audio_params: Audio,
}

#[derive(Deserialize)]
struct Id {
    r#type: String,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Audio {
    pub buffer_len: u16,
    pub buffer_ofs: Option<u16>,
    pub padding_left: Option<u16>,
    pub samplerate: u32,
}

pub(super) enum Params {
    Regression(Regression),
    Diffusion(Diffusion),
}

#[derive(Deserialize)]
pub(super) struct Regression {
    pub implicit_emotion_len: u16,
    pub default_emotion: Vec<f32>,
    pub num_shapes_skin: u16,
    pub num_shapes_tongue: u16,
    pub result_jaw_size: u16,
    pub result_eyes_size: u16,
}

#[derive(Deserialize)]
pub(super) struct Diffusion {
    pub identities: Vec<String>,
    pub default_emotion: Vec<f32>,
    pub skin_size: u32,
    pub tongue_size: u32,
    pub jaw_size: u16,
    pub eyes_size: u16,
    pub num_diffusion_steps: u8,
    pub num_gru_layers: u8,
    pub gru_latent_dim: u16,
    pub num_frames_left_truncate: u8,
    pub num_frames_center: u8,
    pub num_frames_right_truncate: u8,
}

#[derive(Deserialize)]
pub(super) struct Config {
    pub input_strength: f32,
    pub skin_strength: f32,
    pub upper_face_strength: f32,
    pub lower_face_strength: f32,
    pub upper_face_smoothing: f64,
    pub lower_face_smoothing: f64,
    pub face_mask_level: f32,
    pub face_mask_softness: f32,
    pub eyelid_open_offset: f32,
    pub lip_open_offset: f32,
    pub tongue_strength: Option<f32>,
    #[serde(default)]
    pub tongue_height_offset: f32,
    #[serde(default)]
    pub tongue_depth_offset: f32,
    pub source_shot: Option<String>,
    #[serde(default)]
    pub source_frame: u32,
}

#[derive(Deserialize)]
struct ConfigFile {
    config: Config,
}

pub(crate) struct Folder {
    pub(super) info_path: PathBuf,
    pub(super) config_path: PathBuf,
    pub(super) network: PathBuf,
    pub(super) data: PathBuf,
    pub(super) emotions: Option<PathBuf>,
    /// The blend shape files of the skin, and then of the tongue if it has any.
    pub(super) shapes: Vec<ShapeFiles>,
    pub(super) params: Params,
    pub(super) audio: Audio,
    pub(super) config: Config,
    pub(super) identity: usize,
}

impl Folder {
    /// If `identity` is `None`, the model's first actor is used.
    pub fn read(folder: &Path, identity: Option<&str>) -> Result<Self> {
        let index_path = folder.join(INDEX);
        let index: Value = read_json(&index_path)?;
        let empty = [json!(null), json!([]), json!({}), json!("")];
        if index.get("networkPath").is_some() && empty.contains(&index["blendshapePaths"]) {
            return Err(DriverError::NoBlendShapes { path: index_path });
        }
        let index: Index = serde_json::from_value(index)
            .map_err(|cause| DriverError::mismatch(&index_path, cause))?;
        let info_path = folder.join(index.network_info_path);
        let Info { id, params, audio_params: audio } = read_json(&info_path)?;
        let params = match id.r#type.as_str() {
            "regression" => serde_json::from_value(params).map(Params::Regression),
            "diffusion" => serde_json::from_value(params).map(Params::Diffusion),
            other => {
                let cause = format!("its type {other:?} is not known");
                return Err(DriverError::mismatch(&info_path, cause));
            }
        };
        let params = params.map_err(|cause| DriverError::mismatch(&info_path, cause))?;
        let identities = match &params {
            Params::Diffusion(params) => params.identities.as_slice(),
            Params::Regression(_) => &[],
        };
        let identity = identity.map_or(Ok(0), |name| {
            let unknown = || DriverError::Setting(format!("the driver has no identity {name:?}, only {identities:?}. Set `identity` to one of those, or remove it"));
            identities.iter().position(|known| known.eq_ignore_ascii_case(name)).ok_or_else(unknown)
        })?;

        fn pick<T>(files: PerIdentity<T>, identity: usize, index: &Path) -> Result<T> {
            match files {
                PerIdentity::One(file) => Ok(file),
                PerIdentity::Each(files) => files.into_iter().nth(identity).ok_or_else(|| {
                    DriverError::mismatch(index, "it lists too few files for its identities")
                }),
            }
        }
        let config_path = folder.join(pick(index.model_config_path, identity, &index_path)?);
        let ShapeSets { skin, tongue } = pick(index.blendshape_paths, identity, &index_path)?;
        let in_folder = |files: ShapeFiles| ShapeFiles {
            config: folder.join(files.config),
            data: folder.join(files.data),
        };
        Ok(Self {
            // `model.json` names a TensorRT engine. Load the ONNX graph that it is built from.
            network: folder.join(index.network_path).with_extension("onnx"),
            data: folder.join(pick(index.model_data_path, identity, &index_path)?),
            emotions: index.emotion_database_path.map(|path| folder.join(path)),
            shapes: [skin].into_iter().chain(tongue).map(in_folder).collect(),
            config: read_json::<ConfigFile>(&config_path)?.config,
            info_path,
            config_path,
            params,
            audio,
            identity,
        })
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let shapes = self.shapes.iter().flat_map(|files| [&files.config, &files.data]);
        let files = [&self.info_path, &self.config_path, &self.data]
            .into_iter()
            .chain(&self.emotions)
            .chain(shapes);
        files.cloned().chain(graph_files(&self.network)).collect()
    }

    pub(super) fn describe(&self) -> String {
        match &self.params {
            Params::Regression(_) => "NVIDIA's Audio2Face-3D regression model".into(),
            Params::Diffusion(Diffusion { identities, .. }) => {
                let actor = identities.get(self.identity).map_or("", String::as_str);
                let actors = identities.join(", ");
                format!("NVIDIA's Audio2Face-3D diffusion model, as {actor} (of {actors})")
            }
        }
    }
}

/// Reads an array of any shape, because NVIDIA's SDK checks only how many numbers it holds.
pub(super) fn read_floats(
    file: &mut NpzReader,
    name: &str,
    count: Option<usize>,
) -> Result<Array1<f32>> {
    let shape = vec![None; file.shape(name)?.len()];
    let values: Vec<f32> = file.flat(name, &shape)?;
    let length = values.len();
    if length == 0 || count.is_some_and(|n| n != length) || !values.iter().all(|v| v.is_finite()) {
        let expected = count.map_or("some".into(), |count| count.to_string());
        let cause =
            format!("`{name}` holds {length} numbers, where {expected} finite ones were expected");
        return Err(DriverError::mismatch(file.path(), cause));
    }
    Ok(values.into())
}
