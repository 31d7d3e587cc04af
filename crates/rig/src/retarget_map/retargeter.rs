//! Whole poses of a rig from named weights, such as a capture's.

use super::{Mapping, RetargetMap};
use crate::{Control, Rig, Role};

pub struct Retargeter {
    wiring: RetargetMap,
    /// For each wire, its control, unless that is held.
    places: Vec<Option<usize>>,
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
        let (wiring, controls) = (RetargetMap::new(names, rig, &Mapping::new()), rig.controls());
        let held = |control: usize| match controls[control].role() {
            Role::Held(value) if may_be_held(&controls[control]) => Some(value),
            _ => None,
        };
        let place = |name: &str| controls.iter().position(|control| control.name == name);
        let places =
            wiring.controls().into_iter().map(|name| place(name).filter(|&c| held(c).is_none()));
        let at_rest = controls.iter().map(Control::resting_value).collect();
        Self { places: places.collect(), at_rest, wiring }
    }

    /// One value a control, from one a name.
    pub fn controls(&self, weights: &[f32]) -> Vec<f32> {
        let mut values = self.at_rest.clone();
        for (place, value) in self.places.iter().zip(self.wiring.apply(weights)) {
            place.iter().for_each(|&control| values[control] = value);
        }
        values
    }
}
