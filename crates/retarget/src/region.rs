//! The regions of a face that are scored separately.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Region {
    Lips,
    Jaw,
    /// The cheeks and the nose.
    Cheeks,
    Brow,
    Eyes,
}

impl Region {
    pub const ALL: [Self; 5] = [Self::Lips, Self::Jaw, Self::Cheeks, Self::Brow, Self::Eyes];

    pub fn name(self) -> &'static str {
        ["lips", "jaw", "cheeks", "brow", "eyes"][self as usize]
    }
}
