//! Turns named weights, such as those of a face capture, into values for all of a rig's controls.

use super::{Mapping, RetargetMap};
use crate::{Control, Rig, Role};

pub struct Retargeter {
    map: RetargetMap,
    /// The rig's index for each mapped control, or `None` if that control is held constant.
    indices: Vec<Option<usize>>,
    rest_values: Vec<f32>,
}

impl Retargeter {
    /// Ignores the gaze weights, so that the eyes look straight ahead as they do in training.
    pub fn new(names: &[&str], rig: &Rig) -> Self {
        Self::with_held_controls(names, rig, |_| true)
    }

    pub fn with_gaze(names: &[&str], rig: &Rig) -> Self {
        Self::with_held_controls(names, rig, |control| !control.moves_eyes())
    }

    fn with_held_controls(names: &[&str], rig: &Rig, may_be_held: fn(&Control) -> bool) -> Self {
        let (map, controls) = (RetargetMap::new(names, rig, &Mapping::new()), rig.controls());
        let held_value = |control: usize| match controls[control].role() {
            Role::Held(value) if may_be_held(&controls[control]) => Some(value),
            _ => None,
        };
        let index = |name: &str| controls.iter().position(|control| control.name == name);
        let indices =
            map.controls().into_iter().map(|name| index(name).filter(|&c| held_value(c).is_none()));
        let rest_values = Control::resting_values(controls);
        Self { indices: indices.collect(), rest_values, map }
    }

    /// Returns one value per control. `weights` is in the order of the constructor's `names`.
    pub fn controls(&self, weights: &[f32]) -> Vec<f32> {
        let mut values = self.rest_values.clone();
        for (index, value) in self.indices.iter().zip(self.map.apply(weights)) {
            index.iter().for_each(|&control| values[control] = value);
        }
        values
    }
}
