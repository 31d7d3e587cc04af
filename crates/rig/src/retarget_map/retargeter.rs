//! Turns named weights, such as those of a face capture, into values for all of a rig's controls.

use super::{Mapping, RetargetMap};
use crate::{Control, Rig, Role};

pub struct Retargeter {
    map: RetargetMap,
    /// The control index of each link, or `None` if that control is held.
    indices: Vec<Option<usize>>,
    at_rest: Vec<f32>,
}

impl Retargeter {
    /// The gaze stays straight, as it does in training.
    pub fn new(names: &[&str], rig: &Rig) -> Self {
        Self::holding(names, rig, |_| true)
    }

    pub fn with_gaze(names: &[&str], rig: &Rig) -> Self {
        Self::holding(names, rig, |control| !control.moves_eyes())
    }

    fn holding(names: &[&str], rig: &Rig, may_be_held: fn(&Control) -> bool) -> Self {
        let (map, controls) = (RetargetMap::new(names, rig, &Mapping::new()), rig.controls());
        let held = |control: usize| match controls[control].role() {
            Role::Held(value) if may_be_held(&controls[control]) => Some(value),
            _ => None,
        };
        let index = |name: &str| controls.iter().position(|control| control.name == name);
        let indices =
            map.controls().into_iter().map(|name| index(name).filter(|&c| held(c).is_none()));
        let at_rest = controls.iter().map(Control::resting_value).collect();
        Self { indices: indices.collect(), at_rest, map }
    }

    /// One value per control, given one weight per name.
    pub fn controls(&self, weights: &[f32]) -> Vec<f32> {
        let mut values = self.at_rest.clone();
        for (index, value) in self.indices.iter().zip(self.map.apply(weights)) {
            index.iter().for_each(|&control| values[control] = value);
        }
        values
    }
}
