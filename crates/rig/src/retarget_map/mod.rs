//! Which of a driver's curves move which of a rig's controls.

mod connect;
mod retargeter;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Piece, arkit, metahuman};

pub use retargeter::Retargeter;

/// A profile's own wiring: for each curve, the controls that it moves, each with a weight.
pub type Mapping = BTreeMap<String, BTreeMap<String, f32>>;

/// The controls whose own names say nothing, each with an ARKit name that is mapped to it.
pub fn names_given(mapping: &Mapping) -> BTreeMap<&str, &'static str> {
    let pairs = mapping.iter().flat_map(|(curve, targets)| {
        targets.keys().filter_map(|control| Some((control.as_str(), arkit::meaning(curve)?)))
    });
    pairs
        .filter(|(control, _)| {
            arkit::meaning(control).is_none() && metahuman::stem(control).is_none()
        })
        .collect()
}

/// It is stored with a checkpoint, so that a later change to our name tables cannot move a face.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RetargetMap {
    /// The driver's curves, in the order of its columns.
    curves: Vec<String>,
    /// One for each control that is reached, in the rig's order.
    wires: Vec<Wire>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wire {
    control: String,
    range: [f32; 2],
    sum: Vec<Term>,
    /// ARKit's `mouthClose` is an amount of the jaw's opening, and a MetaHuman's is a share of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    by_jaw: Option<ByJaw>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ByJaw {
    Times(Vec<Term>),
    Over(Vec<Term>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Term {
    curve: usize,
    /// A model's output leaves its range a little, and is held at the end, as Unreal holds it.
    range: [f32; 2],
    pieces: Vec<Piece>,
    weight: f32,
}

fn held(value: f32, [low, high]: [f32; 2]) -> f32 {
    value.max(low).min(high)
}

impl RetargetMap {
    pub fn curves(&self) -> &[String] {
        &self.curves
    }

    /// The controls that are reached, in the order of [`RetargetMap::apply`]'s values.
    pub fn controls(&self) -> Vec<&str> {
        self.wires.iter().map(|wire| wire.control.as_str()).collect()
    }

    /// The curves that reach no control.
    pub fn unreached(&self) -> Vec<&str> {
        let reaches =
            |curve: usize| self.wires.iter().flat_map(|w| &w.sum).any(|term| term.curve == curve);
        (0..self.curves.len())
            .filter(|&curve| !reaches(curve))
            .map(|curve| self.curves[curve].as_str())
            .collect()
    }

    /// The reached controls' values, from one value a curve.
    pub fn apply<'a>(&'a self, curves: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        let term = |term: &Term| {
            let value = held(curves.get(term.curve).copied().unwrap_or_default(), term.range);
            term.weight * Piece::first_that_holds(&term.pieces, value)
        };
        let sum = move |terms: &[Term]| terms.iter().map(term).sum::<f32>();
        self.wires.iter().map(move |wire| {
            let value = match &wire.by_jaw {
                None => sum(&wire.sum),
                Some(ByJaw::Times(jaw)) => sum(&wire.sum) * sum(jaw),
                Some(ByJaw::Over(jaw)) if sum(jaw) > 0.0 => sum(&wire.sum) / sum(jaw),
                Some(ByJaw::Over(_)) => 0.0,
            };
            held(value, wire.range)
        })
    }
}
