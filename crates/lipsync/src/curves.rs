//! Retargets a driver's curves to the controls of a rig.

use alive_rig::RetargetMap;
use alive_speech::SegmentedFeatures;
use ndarray::Array2;

/// Replaces the driver's curves with one column for each control that the map drives.
pub fn retarget_features(encoded: SegmentedFeatures, map: &RetargetMap) -> SegmentedFeatures {
    encoded.map_curves(|curves| retarget_curves(curves, map))
}

pub fn retarget_curves(curves: &Array2<f32>, map: &RetargetMap) -> Array2<f32> {
    let mut retargeted = Array2::zeros((curves.nrows(), map.controls().len()));
    for (mut controls, row) in retargeted.outer_iter_mut().zip(curves.outer_iter()) {
        let row = row.to_vec();
        let values = map.apply(&row);
        controls.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    }
    retargeted
}
