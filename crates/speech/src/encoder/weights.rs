//! Reads single tensors from a safetensors file on demand.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::encoder::error::EncoderErrorKind;

/// A tensor's name may have any of these prefixes, depending on the Python class that saved it.
const PREFIXES: [&str; 4] = ["", "model.", "wav2vec2.", "whisper."];

pub(crate) struct Weights {
    file: File,
    data_start: u64,
    tensors: HashMap<String, TensorInfo>,
}

fn unreadable(cause: impl ToString) -> EncoderErrorKind {
    EncoderErrorKind::Unreadable(cause.to_string())
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self, EncoderErrorKind> {
        let (mut file, mut size) = (File::open(path).map_err(unreadable)?, [0; 8]);
        file.read_exact(&mut size).map_err(unreadable)?;
        let (size, file_size) =
            (u64::from_le_bytes(size), file.metadata().map_err(unreadable)?.len());
        let header = std::io::BufReader::new((&file).take(size));
        let metadata: Metadata = serde_json::from_reader(header).map_err(unreadable)?;
        if size.saturating_add(8).saturating_add(metadata.data_len() as u64) > file_size {
            return Err(unreadable("it is cut short"));
        }
        let tensors =
            metadata.tensors().into_iter().map(|(name, info)| (name, info.clone())).collect();
        Ok(Self { file, data_start: 8 + size, tensors })
    }

    fn find(&self, name: &str) -> Option<&TensorInfo> {
        PREFIXES.iter().find_map(|prefix| self.tensors.get(&format!("{prefix}{name}")))
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, EncoderErrorKind> {
        let tensor = self
            .find(name)
            .ok_or_else(|| EncoderErrorKind::Unsupported(format!("it has no tensor `{name}`")))?;
        if tensor.shape != shape {
            let cause = format!("`{name}` has the shape {:?}, not {shape:?}", tensor.shape);
            return Err(EncoderErrorKind::Unsupported(cause));
        }
        let ((begin, end), mut file) = (tensor.data_offsets, &self.file);
        let mut bytes = vec![0; end - begin];
        file.seek(SeekFrom::Start(self.data_start + begin as u64))
            .and_then(|_| file.read_exact(&mut bytes))
            .map_err(unreadable)?;
        let halves = bytes.as_chunks::<2>().0.iter();
        let values: Vec<f32> = match tensor.dtype {
            Dtype::F32 => bytes.as_chunks().0.iter().map(|&raw| f32::from_le_bytes(raw)).collect(),
            Dtype::F16 => halves.map(|&raw| f16::from_le_bytes(raw).into()).collect(),
            Dtype::BF16 => halves.map(|&raw| bf16::from_le_bytes(raw).into()).collect(),
            other => {
                return Err(EncoderErrorKind::Unsupported(format!(
                    "`{name}` is stored as {other}"
                )));
            }
        };
        let is_finite = values.iter().all(|value| value.is_finite());
        is_finite
            .then_some(values)
            .ok_or_else(|| unreadable(format!("`{name}` holds numbers that are not finite")))
    }
}
