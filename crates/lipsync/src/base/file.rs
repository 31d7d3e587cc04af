//! Stores a base model as one safetensors file, and holds the two that ship with alive.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use alive_files::{FileError, disk};
use half::f16;
use ndarray::Array2;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::Value;

use super::model::{Base, BaseCard};
use crate::correction::weight_name;

/// The file's name in a release, and in a build's cache.
pub const BASE_FILE: &str = "base.safetensors";
const VERSION: u64 = 1;
/// The key of the [`BaseCard`] in the file's metadata.
const CARD: &str = "alive_base";
const MAX_BYTES: u64 = 1 << 28;
const MAX_CONTEXT_ROWS: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shipped {
    Whisper,
    Spectral,
}

impl Shipped {
    pub fn bytes(self) -> &'static [u8] {
        match self {
            Self::Whisper => include_bytes!("../../assets/whisper.safetensors"),
            Self::Spectral => include_bytes!("../../assets/spectral.safetensors"),
        }
    }

    pub fn load(self) -> Base {
        Base::parse(self.bytes().into(), BASE_FILE.as_ref()).expect("a shipped base is valid")
    }
}

fn tensor_name(member: usize, index: usize) -> String {
    weight_name(&format!("network{member}."), index)
}

impl Base {
    /// The weights are rounded to 16 bits. `path` is for the message if any is not finite.
    pub fn new(
        card: &BaseCard,
        members: &[Vec<Array2<f32>>],
        path: &Path,
    ) -> Result<Self, FileError> {
        let mut tensors = Vec::new();
        for (member, weights) in members.iter().enumerate() {
            for (index, matrix) in weights.iter().enumerate() {
                let bytes = matrix.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes());
                tensors.push((tensor_name(member, index), matrix.shape(), Vec::from_iter(bytes)));
            }
        }
        let views = tensors.iter().map(|(name, shape, bytes)| {
            (name, TensorView::new(Dtype::F16, shape.to_vec(), bytes).expect("the sizes agree"))
        });
        let mut card = serde_json::to_value(card).expect("a card is plain data");
        card[disk::VERSION_KEY] = VERSION.into();
        let metadata = HashMap::from([(CARD.into(), card.to_string())]);
        let bytes = safetensors::serialize(views, Some(metadata)).expect("the tensors are valid");
        Self::parse(bytes.into(), path)
    }

    /// Whether the file starts as a base model does, even if the rest is damaged.
    pub fn is_base_file(path: &Path) -> bool {
        let start = alive_files::read_start(path).unwrap_or_default();
        start.windows(CARD.len()).any(|window| window == CARD.as_bytes())
    }

    pub fn read(path: &Path) -> Result<Self, FileError> {
        let size = path.metadata().map_err(FileError::io(path))?.len();
        alive_files::refuse_lfs_pointer(path)?;
        if size > MAX_BYTES || !Self::is_base_file(path) {
            let (path, kind) = (path.into(), "a base model, such as `alive base train` writes");
            return Err(FileError::WrongKind { path, kind });
        }
        Self::parse(std::fs::read(path).map_err(FileError::io(path))?.into(), path)
    }

    fn parse(bytes: Cow<'static, [u8]>, path: &Path) -> Result<Self, FileError> {
        let damaged = |cause: &dyn ToString| FileError::damaged(path, cause.to_string());
        let (_, header) = SafeTensors::read_metadata(&bytes).map_err(|cause| damaged(&cause))?;
        let text = header.metadata().as_ref().and_then(|metadata| metadata.get(CARD));
        let card: Value = serde_json::from_str(text.map_or("", String::as_str))
            .map_err(|cause| damaged(&cause))?;
        disk::check_version(path, &card, VERSION)?;
        let card: BaseCard = serde_json::from_value(card).map_err(|cause| damaged(&cause))?;
        let tensors = SafeTensors::deserialize(&bytes).map_err(|cause| damaged(&cause))?;
        let members = read_members(&tensors, &card)
            .ok_or_else(|| damaged(&"its weights do not fit its network, or are not finite"))?;
        Ok(Self { card, members, bytes })
    }
}

fn read_members(tensors: &SafeTensors, card: &BaseCard) -> Option<Vec<Vec<Array2<f32>>>> {
    let BaseCard { network, input_means, input_stds, outputs, .. } = card;
    let is_valid = input_means.len() == input_stds.len()
        && input_stds.iter().all(|&std| std > 0.0)
        && (1..=usize::from(u16::MAX)).contains(&network.width)
        && !input_means.is_empty()
        && card.mouth.iter().all(|mouth| mouth.fits(outputs.len()))
        && network.dilations.iter().all(|&dilation| dilation <= MAX_CONTEXT_ROWS)
        && network.context_rows() <= MAX_CONTEXT_ROWS;
    let sizes = is_valid.then(|| network.weight_sizes(input_means.len(), outputs.len()))?;
    let matrix = |member: usize, index: usize| {
        let tensor = tensors.tensor(&tensor_name(member, index)).ok()?;
        let halves = tensor.data().as_chunks().0.iter().map(|&raw| f16::from_le_bytes(raw));
        let matrix = Array2::from_shape_vec(sizes[index], halves.map(f32::from).collect()).ok()?;
        (tensor.dtype() == Dtype::F16 && matrix.iter().all(|v| v.is_finite())).then_some(matrix)
    };
    let member = |member| (0..sizes.len()).map(|index| matrix(member, index)).collect();
    (0..(tensors.len() / sizes.len()).max(1)).map(member).collect()
}
