//! The mouth check: what a viewer reads, which a whole-face score can hide.

use alive_math::MM;
use alive_math::statistics::{correlation, deviation, mean, quantile};
use alive_retarget::MouthShape;
use serde::{Deserialize, Serialize};

/// Tracked lips closer than this are shut.
const SHUT: f32 = 1.0 * MM;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Agreement {
    pub r: f32,
    pub error_mm: f32,
    /// The performed standard deviation over the tracked one: under 1 is a timid mouth.
    pub range: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MouthCheck {
    pub opening: Agreement,
    pub width: Agreement,
    /// The gap left, beyond the tracked one, on frames where the tracked lips are shut.
    pub shut_gap_mm: Option<f32>,
    /// How far the lips pass through each other, at the first percentile.
    pub crossed_mm: f32,
}

pub fn check_mouth(performed: &[MouthShape], tracked: &[MouthShape]) -> MouthCheck {
    let agreement = |measure: fn(&MouthShape) -> f32| {
        let [own, other] =
            [performed, tracked].map(|side| Vec::from_iter(side.iter().map(measure)));
        Agreement {
            r: correlation(&own, &other),
            error_mm: mean(own.iter().zip(&other).map(|(a, b)| (a - b).abs())) / MM,
            range: deviation(&own) / deviation(&other).max(1e-9),
        }
    };
    let shut = performed.iter().zip(tracked).filter(|(_, tracked)| tracked.opening() < SHUT);
    let left: Vec<f32> =
        shut.map(|(own, other)| own.opening().max(0.0) - other.opening().max(0.0)).collect();
    MouthCheck {
        opening: agreement(MouthShape::opening),
        width: agreement(|shape| shape.width),
        shut_gap_mm: (!left.is_empty()).then(|| mean(left) / MM),
        crossed_mm: (-quantile(performed.iter().map(MouthShape::opening), 0.01)).max(0.0) / MM,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timid_mouth_that_never_shuts_is_reported_as_such() {
        let shape = |gap: f32| MouthShape { gaps: [gap * MM; 3], width: 0.05 };
        let tracked = [0.0, 10.0, 0.0, 6.0];
        let check = check_mouth(&tracked.map(|gap| shape(4.0 + gap / 2.0)), &tracked.map(shape));
        let found = [
            check.opening.r,
            check.opening.range,
            check.shut_gap_mm.unwrap(),
            check.opening.error_mm,
        ];
        assert!(
            found.iter().zip([1.0, 0.5, 4.0, 2.5]).all(|(a, b)| (a - b).abs() < 1e-3),
            "{found:?}"
        );
        assert_eq!(check_mouth(&[shape(5.0)], &[shape(5.0)]).shut_gap_mm, None);
    }
}
