//! What a base model holds, and how it turns features into curves.

use std::borrow::Cow;
use std::ops::Range;

use alive_speech::drivers::{DriverChoice, DriverIdentity};
use ndarray::{Array2, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::{MouthBlend, NetworkSettings};

/// The networks process this many rows at once, which bounds their memory.
const BLOCK_ROWS: usize = 3000;

/// One output of the networks, which is `offset + scale × output`, kept from 0 to `max`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseOutput {
    /// The ARKit curves that take this value. A left curve and its right one share an output.
    pub curves: Vec<String>,
    pub offset: f32,
    pub scale: f32,
    pub max: f32,
    /// How far a value of 1 parts the lips of the head that the model was trained on.
    pub gap_metres: f32,
}

/// The means over the people who were held out of training.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseScores {
    pub people: usize,
    pub opening_r: f32,
    pub width_r: f32,
}

/// Everything that a base model stores, apart from its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseCard {
    /// The driver whose features it reads, and the settings that load that driver.
    pub driver: DriverIdentity,
    pub driver_choice: DriverChoice,
    pub network: NetworkSettings,
    pub input_means: Vec<f32>,
    pub input_stds: Vec<f32>,
    pub outputs: Vec<BaseOutput>,
    pub mouth_width_metres: f32,
    pub mouth: Option<MouthBlend>,
    /// How many people, and how much of their footage, it was trained on.
    pub people: usize,
    pub minutes: f64,
    pub scores: Option<BaseScores>,
}

#[derive(Clone)]
pub struct Base {
    pub(super) card: BaseCard,
    /// The weights of each network. There is at least one.
    pub(super) members: Vec<Vec<Array2<f32>>>,
    pub(super) bytes: Cow<'static, [u8]>,
}

impl Base {
    pub fn card(&self) -> &BaseCard {
        &self.card
    }

    /// The weights that a creator's correction starts from.
    pub fn first_member(&self) -> &[Array2<f32>] {
        &self.members[0]
    }

    /// The contents of its file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn curve_names(&self) -> Vec<&str> {
        self.card.outputs.iter().flat_map(|output| &output.curves).map(String::as_str).collect()
    }

    /// Returns the value of each output, for each row. Features past those it knows are ignored.
    pub fn predict(&self, features: ArrayView2<f32>) -> Array2<f32> {
        self.predict_rows(features, 0..features.nrows())
    }

    pub(super) fn predict_rows(
        &self,
        features: ArrayView2<f32>,
        rows: Range<usize>,
    ) -> Array2<f32> {
        let BaseCard { network, input_means, input_stds, outputs, .. } = &self.card;
        let [means, stds] = [input_means, input_stds].map(|values| ndarray::aview1(values));
        let (features, context) = (features.slice(s![.., ..means.len()]), network.context_rows());
        let mut values = Array2::<f32>::zeros((rows.len(), outputs.len()));
        for (index, mut block) in values.axis_chunks_iter_mut(Axis(0), BLOCK_ROWS).enumerate() {
            let rows = (0..block.nrows() + 2 * context).map(|row| {
                (rows.start + index * BLOCK_ROWS + row)
                    .saturating_sub(context)
                    .min(features.nrows() - 1)
            });
            let input = (features.select(Axis(0), &Vec::from_iter(rows)) - means) / stds;
            for weights in &self.members {
                block += &network.forward(weights, input.view());
            }
        }
        for (mut column, output) in values.columns_mut().into_iter().zip(outputs) {
            let scale = output.scale / self.members.len() as f32;
            column.mapv_inplace(|sum| (output.offset + scale * sum).min(output.max).max(0.0));
        }
        if let Some(mouth) = &self.card.mouth {
            for (row, mut values) in (rows.start as i64..).zip(values.outer_iter_mut()) {
                let values = values.as_slice_mut().expect("the values are row-major");
                let wanted = mouth.wanted(values, &[], mouth.linear_terms(features, row));
                mouth.reach(values, wanted, |n, value| value.min(outputs[n].max).max(0.0));
            }
        }
        values
    }

    /// Returns the gap between the lips in metres, given one value for each of [`Self::curve_names`].
    pub fn lip_gap(&self, curves: impl IntoIterator<Item = f32>) -> f32 {
        let shares = self.card.outputs.iter().flat_map(|output| {
            output.curves.iter().map(|_| output.gap_metres / output.curves.len() as f32)
        });
        shares.zip(curves).map(|(gap, value)| gap * value).sum()
    }
}
