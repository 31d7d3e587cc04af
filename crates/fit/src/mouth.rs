//! Checks the mouth's opening and width, whose errors a whole-face score can hide.

use alive_math::MM;
use alive_math::statistics::{correlation, mean, quantile, std_deviation};
use alive_retarget::MouthShape;
use serde::{Deserialize, Serialize};

/// Tracked lips closer than this are shut.
pub(crate) const SHUT_GAP: f32 = 1.0 * MM;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Agreement {
    pub r: f32,
    pub error_mm: f32,
    /// The ratio of predicted to tracked standard deviation. Below 1, the mouth moves too little.
    pub range: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MouthCheck {
    pub opening: Agreement,
    pub width: Agreement,
    /// How much wider the predicted lip gap is, averaged over frames where the tracked lips shut.
    pub shut_gap_mm: Option<f32>,
    /// How far the predicted lips overlap. Only 1% of frames overlap more.
    pub crossed_mm: f32,
}

pub fn check_mouth(predicted: &[MouthShape], tracked: &[MouthShape]) -> MouthCheck {
    let agreement = |measure: fn(&MouthShape) -> f32| {
        let [output, truth] =
            [predicted, tracked].map(|side| Vec::from_iter(side.iter().map(measure)));
        Agreement {
            r: correlation(&output, &truth),
            error_mm: mean(output.iter().zip(&truth).map(|(a, b)| (a - b).abs())) / MM,
            range: std_deviation(&output) / std_deviation(&truth).max(1e-9),
        }
    };
    let shut = predicted.iter().zip(tracked).filter(|(_, tracked)| tracked.opening() < SHUT_GAP);
    let excess: Vec<f32> =
        shut.map(|(output, truth)| output.opening().max(0.0) - truth.opening().max(0.0)).collect();
    MouthCheck {
        opening: agreement(MouthShape::opening),
        width: agreement(|shape| shape.width),
        shut_gap_mm: (!excess.is_empty()).then(|| mean(excess) / MM),
        crossed_mm: (-quantile(predicted.iter().map(MouthShape::opening), 0.01)).max(0.0) / MM,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mouth_that_moves_too_little_and_never_shuts_is_reported() {
        let shape = |gap: f32| MouthShape { gaps: [gap * MM; 3], width: 0.05 };
        let tracked = [0.0, 10.0, 0.0, 6.0];
        let check = check_mouth(&tracked.map(|gap| shape(4.0 + gap / 2.0)), &tracked.map(shape));
        let Agreement { r, error_mm, range } = check.opening;
        let actual = [r, range, check.shut_gap_mm.unwrap(), error_mm];
        let expected = [1.0, 0.5, 4.0, 2.5];
        assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{actual:?}");
        assert_eq!(check_mouth(&[shape(5.0)], &[shape(5.0)]).shut_gap_mm, None);
    }
}
