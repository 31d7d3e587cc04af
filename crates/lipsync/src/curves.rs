//! Retargets a driver's curves to the controls of a rig.

use alive_rig::RetargetMap;
use alive_speech::SegmentedFeatures;
use ndarray::Array2;

/// `hearing` with a column of curves for each control that is reached.
pub fn wired(hearing: SegmentedFeatures, wiring: &RetargetMap) -> SegmentedFeatures {
    hearing.with_curves(|curves| wire(curves, wiring))
}

pub fn wire(curves: &Array2<f32>, wiring: &RetargetMap) -> Array2<f32> {
    let mut reached = Array2::zeros((curves.nrows(), wiring.controls().len()));
    for (mut controls, row) in reached.outer_iter_mut().zip(curves.outer_iter()) {
        controls
            .iter_mut()
            .zip(wiring.apply(&row.to_vec()))
            .for_each(|(slot, value)| *slot = value);
    }
    reached
}
