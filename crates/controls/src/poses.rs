//! Blending poses within their groups, and then the groups, as Vizij does.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Blend {
    Additive,
    /// The weighted mean, as strong as the strongest weight.
    Average,
}

/// The poses of one group that move one key.
#[derive(Clone)]
pub(crate) struct GroupShare {
    pub group: String,
    pub blend: Blend,
    pub yields_to_lips: bool,
    pub muted_by: Option<usize>,
    /// Each pose's weight key, and how far the pose takes the key from its default.
    pub poses: Vec<(usize, f32)>,
}

impl Blend {
    /// From weights with their offsets, the offset and the strongest weight.
    fn of(self, parts: impl Iterator<Item = (f32, f32)>) -> (f32, f32) {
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

    /// The offset that some groups give one key, when this is the blend across groups.
    pub fn across<'a>(self, groups: impl Iterator<Item = &'a GroupShare>, values: &[f32]) -> f32 {
        let each = groups.map(|own| {
            let heard = own.muted_by.map_or(1.0, |key| (1.0 - values[key]).clamp(0.0, 1.0));
            own.blend.of(own.poses.iter().map(|&(weight, offset)| (heard * values[weight], offset)))
        });
        self.of(each.map(|(offset, strongest)| {
            (if self == Self::Average { strongest } else { 1.0 }, offset)
        }))
        .0
    }
}
