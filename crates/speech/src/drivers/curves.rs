//! Curves that were computed elsewhere: NVIDIA NIM's CSV, Omniverse's JSON, or a cached `.npz`.

use std::path::{Path, PathBuf};

use alive_files::arrays::NpzReader;
use alive_files::text::Table;
use alive_media::Audio;
use alive_rig::{arkit, metahuman};
use ndarray::{Array2, Axis};
use serde::Deserialize;

use crate::drivers::blocks::resample_to_rows;
use crate::drivers::nvidia::convert_jaw_to_arkit;
use crate::drivers::{Driver, DriverError, DriverIdentity, ModelInfo, Observer, Result};
use crate::{ROWS_PER_SECOND, SpeechFeatures, spectral};

/// If the curves' start or end is further than this from the audio's, the files do not match.
const MAX_MISMATCH_SECONDS: f64 = 1.0;
/// Weights may exceed 1, but a value above this suggests that the file holds percentages.
const MAX_WEIGHT: f32 = 5.0;
const NIM_PREFIX: &str = "blendshapes.";

pub struct CurveFile {
    path: PathBuf,
    pub format: &'static str,
    /// The curve names, sorted so that files with the same curves have the same columns.
    pub names: Vec<String>,
    /// The ascending time of each row of `values`, in seconds from the start of the audio.
    pub times: Vec<f64>,
    values: Array2<f32>,
    /// The speech model's features, at 50 rows a second from `times[0]`.
    pub features: Option<Array2<f32>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Omniverse {
    export_fps: Option<f64>,
    facs_names: Vec<String>,
    weight_mat: Vec<Vec<f32>>,
}

impl CurveFile {
    /// Detects the format from the file's content.
    pub fn read(path: &Path) -> Result<Self> {
        let error = |cause: String| DriverError::BadCurves { path: path.into(), cause };
        let bytes = std::fs::read(path).map_err(|cause| error(cause.to_string()))?;
        let mut file = if bytes.starts_with(b"PK") {
            drop(bytes);
            Self::from_npz(path)?
        } else {
            let text = alive_files::text::decode_lossy(&bytes);
            if text.trim_start().starts_with('{') || text.contains("\"weightMat\"") {
                Self::from_json(&text)
            } else {
                Self::from_csv(&text)
            }
            .map_err(error)?
        };
        let mut order = Vec::from_iter(0..file.names.len());
        order.sort_by_key(|&curve| file.names[curve].to_lowercase());
        file.names = order.iter().map(|&curve| file.names[curve].clone()).collect();
        (file.path, file.values) = (path.into(), file.values.select(Axis(1), &order));
        file.find_problem().map_or(Ok(file), |cause| Err(error(cause)))
    }

    fn new(format: &'static str, names: Vec<String>, times: Vec<f64>, values: Array2<f32>) -> Self {
        Self { path: PathBuf::new(), format, names, times, values, features: None }
    }

    fn find_problem(&self) -> Option<String> {
        let mut numbers = self.values.iter().chain(self.features.iter().flatten());
        if self.values.is_empty() || self.features.as_ref().is_some_and(Array2::is_empty) {
            Some("it has no frames, or no curves".into())
        } else if !numbers.all(|value| value.is_finite())
            || !self.times.iter().all(|time| time.is_finite())
        {
            Some("it holds numbers that are not finite".into())
        } else if let Some((name, _)) =
            self.names.iter().zip(self.values.columns()).find(|(name, values)| {
                arkit::canonical_name(name).is_some()
                    && values.iter().any(|value| value.abs() > MAX_WEIGHT)
            })
        {
            Some(format!("{name:?} goes past {MAX_WEIGHT}, and weights must run from 0 to about 1"))
        } else if let Some(pair) = self.times.windows(2).find(|pair| pair[1] <= pair[0]) {
            Some(format!("its times do not rise ({} s follows {} s)", pair[1], pair[0]))
        } else {
            let duplicate =
                self.names.windows(2).find(|pair| pair[0].eq_ignore_ascii_case(&pair[1]));
            duplicate.map(|pair| format!("two curves are named {:?}", pair[0]))
        }
    }

    fn from_csv(text: &str) -> std::result::Result<Self, String> {
        let table = Table::parse(text, "timeCode").map_err(|cause| cause.to_string())?;
        let is_shape =
            |column: &usize| table.header[*column].to_ascii_lowercase().starts_with(NIM_PREFIX);
        let columns = Vec::from_iter((0..table.header.len()).filter(is_shape));
        if columns.is_empty() {
            return Err("it has no column such as `blendShapes.JawOpen`".into());
        }
        let names = Vec::from_iter(
            columns.iter().map(|&column| table.header[column][NIM_PREFIX.len()..].to_owned()),
        );
        let numbers = |&column: &usize| table.numbers(column).map_err(|cause| cause.to_string());
        let times = numbers(&table.key_index)?;
        let columns = columns.iter().map(numbers).collect::<std::result::Result<Vec<_>, _>>()?;
        let mut values = Array2::from_shape_fn((times.len(), names.len()), |(row, curve)| {
            columns[curve][row] as f32
        });
        convert_jaw_to_arkit(&names, &mut values);
        Ok(Self::new("NVIDIA NIM's CSV", names, times, values))
    }

    fn from_json(text: &str) -> std::result::Result<Self, String> {
        let file: Omniverse = serde_json::from_str(text).map_err(|cause| cause.to_string())?;
        let fps = file
            .export_fps
            .filter(|fps| *fps > 0.0)
            .ok_or("it states no frame rate, such as \"exportFps\": 60")?;
        if let Some(frame) =
            file.weight_mat.iter().position(|row| row.len() != file.facs_names.len())
        {
            return Err(format!(
                "frame {frame} of `weightMat` does not have one weight for each of `facsNames`"
            ));
        }
        let size = (file.weight_mat.len(), file.facs_names.len());
        let values =
            Array2::from_shape_vec(size, file.weight_mat.concat()).expect("the rows were checked");
        let times = (0..size.0).map(|frame| frame as f64 / fps).collect();
        Ok(Self::new("Omniverse's JSON", file.facs_names, times, values))
    }

    /// The `raw` array has no column names, so it is assumed to be in MetaHuman's control order.
    fn from_npz(path: &Path) -> Result<Self> {
        let (mut file, names) = (NpzReader::open(path)?, metahuman::raw_names());
        let frames = file.sizes("raw", &[None, Some(names.len())])?[0];
        // `t0` is how many seconds were trimmed from the audio's start. `t` counts from the trim.
        let start = if file.has("t0") { file.flat::<f64>("t0", &[])?[0] } else { 0.0 };
        let times =
            file.flat::<f64>("t", &[Some(frames)])?.iter().map(|time| start + time).collect();
        let features = file.has("Z").then(|| file.matrix("Z")).transpose()?;
        Ok(Self {
            features,
            ..Self::new("a cache of the two-file model", names, times, file.matrix("raw")?)
        })
    }
}

/// Replays one file of curves. If the file has no features, the spectral driver supplies them.
pub(crate) struct CurveDriver {
    file: CurveFile,
    info: ModelInfo,
}

impl CurveDriver {
    pub fn new(file: CurveFile) -> Result<Self> {
        let features =
            file.features.as_ref().map_or(spectral::REVISION.into(), |z| z.ncols().to_string());
        let settings =
            format!("{}, {:?}, {features}, revision 1", file.format, file.names).to_lowercase();
        let info = ModelInfo {
            identity: DriverIdentity::compute("curves", &[""; 0], &settings)?,
            description: format!("{} curves from {}", file.names.len(), file.format),
            curves: file.names.clone(),
        };
        Ok(Self { file, info })
    }
}

impl Driver for CurveDriver {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn encode(&self, audio: Audio, _: Observer) -> Result<SpeechFeatures> {
        let (SpeechFeatures { features, seconds, .. }, file) =
            (spectral::encode(audio)?, &self.file);
        let (rows, from) = (features.nrows(), file.times[0]);
        let resample = |times: &[f64], values: &Array2<f32>| {
            let to = times[times.len() - 1];
            if from.abs().max((to - seconds).abs()) > MAX_MISMATCH_SECONDS {
                return Err(DriverError::WrongAudio { path: file.path.clone(), from, to, seconds });
            }
            Ok(resample_to_rows(times, values.view(), rows))
        };
        let resample_features = |stored: &Array2<f32>| {
            let times = (0..stored.nrows()).map(|row| from + row as f64 / ROWS_PER_SECOND);
            resample(&Vec::from_iter(times), stored)
        };
        Ok(SpeechFeatures {
            curves: resample(&file.times, &file.values)?,
            features: file.features.as_ref().map_or(Ok(features), resample_features)?,
            seconds,
        })
    }
}
