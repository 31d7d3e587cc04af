//! The layers of an encoder whose outputs are used.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Layer 0 is the first layer's input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "invalid value: expected a layer's number, or a list such as [2, 4]")]
pub enum Layers {
    One(usize),
    Several(Vec<usize>),
}

impl Layers {
    pub(crate) fn ascending(&self) -> Vec<usize> {
        let mut layers = match self {
            Self::One(layer) => vec![*layer],
            Self::Several(layers) => layers.clone(),
        };
        layers.sort_unstable();
        layers.dedup();
        layers
    }
}

impl fmt::Display for Layers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let numbers = Vec::from_iter(self.ascending().iter().map(usize::to_string));
        write!(f, "layer{} {}", if numbers.len() > 1 { "s" } else { "" }, numbers.join(" and "))
    }
}
