//! Blends poses within their groups, and then blends the groups, as Vizij does.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Blend {
    Additive,
    /// The weighted mean, scaled by the largest weight.
    Average,
}

/// The poses in one group that affect a particular key.
#[derive(Clone)]
pub(crate) struct GroupPoses {
    pub group: String,
    pub blend: Blend,
    pub yields_to_lips: bool,
    pub muted_by: Option<usize>,
    /// For each pose, the key that holds its weight, and its offset from the affected key's default.
    pub poses: Vec<(usize, f32)>,
}

impl Blend {
    /// Blends pairs of weight and offset. Returns the offset and the largest weight.
    fn mix(self, parts: impl Iterator<Item = (f32, f32)>) -> (f32, f32) {
        let (mut sum, mut total, mut max_weight) = (0.0, 0.0, 0.0f32);
        for (weight, offset) in parts {
            (sum, total, max_weight) =
                (sum + weight * offset, total + weight, max_weight.max(weight));
        }
        match self {
            Self::Additive => (sum, max_weight),
            Self::Average => (if total > 0.0 { sum * max_weight / total } else { 0.0 }, max_weight),
        }
    }

    /// Returns one key's total offset from poses. `self` is the mode for blending across groups.
    pub fn offset<'a>(self, groups: impl Iterator<Item = &'a GroupPoses>, values: &[f32]) -> f32 {
        let offsets = groups.map(|group| {
            let gain = group.muted_by.map_or(1.0, |key| (1.0 - values[key]).clamp(0.0, 1.0));
            let poses = group.poses.iter().map(|&(key, offset)| (gain * values[key], offset));
            group.blend.mix(poses)
        });
        self.mix(offsets.map(|(offset, max_weight)| {
            (if self == Self::Average { max_weight } else { 1.0 }, offset)
        }))
        .0
    }
}
