//! Blends poses within their groups, and then blends the groups, as Vizij does.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Blend {
    Additive,
    /// The weighted mean, scaled by the largest weight.
    Average,
}

/// The poses of one group that move one key.
#[derive(Clone)]
pub(crate) struct GroupPoses {
    pub group: String,
    pub blend: Blend,
    pub yields_to_lips: bool,
    pub muted_by: Option<usize>,
    /// Each pose's weight key, and the pose's offset from the key's default.
    pub poses: Vec<(usize, f32)>,
}

impl Blend {
    /// Blends pairs of weight and offset. Returns the offset and the largest weight.
    fn within(self, parts: impl Iterator<Item = (f32, f32)>) -> (f32, f32) {
        let (mut sum, mut total, mut strongest) = (0.0, 0.0, 0.0f32);
        for (weight, offset) in parts {
            (sum, total, strongest) =
                (sum + weight * offset, total + weight, strongest.max(weight));
        }
        match self {
            Self::Additive => (sum, strongest),
            Self::Average => (if total > 0.0 { sum * strongest / total } else { 0.0 }, strongest),
        }
    }

    /// Returns the offset that the groups give one key, with `self` as the blend across groups.
    pub fn across<'a>(self, groups: impl Iterator<Item = &'a GroupPoses>, values: &[f32]) -> f32 {
        let blended = groups.map(|group| {
            let gain = group.muted_by.map_or(1.0, |key| (1.0 - values[key]).clamp(0.0, 1.0));
            group
                .blend
                .within(group.poses.iter().map(|&(weight, offset)| (gain * values[weight], offset)))
        });
        self.within(blended.map(|(offset, strongest)| {
            (if self == Self::Average { strongest } else { 1.0 }, offset)
        }))
        .0
    }
}
