//! Maps the curves that a driver (a speech model) outputs to a rig's controls.

mod connect;
mod retargeter;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Piece, arkit, metahuman};

pub use retargeter::Retargeter;

/// A profile's explicit mapping: for each curve, the controls that it moves and their weights.
pub type Mapping = BTreeMap<String, BTreeMap<String, f32>>;

/// Finds the controls in `mapping` with non-standard names, and the ARKit name that drives each.
pub fn arkit_aliases(mapping: &Mapping) -> BTreeMap<&str, &'static str> {
    let pairs = mapping.iter().flat_map(|(curve, targets)| {
        targets.keys().filter_map(|control| Some((control.as_str(), arkit::canonical_name(curve)?)))
    });
    let is_known =
        |name: &str| arkit::canonical_name(name).is_some() || metahuman::stem(name).is_some();
    pairs.filter(|(control, _)| !is_known(control)).collect()
}

/// Maps curves to controls. A checkpoint stores the whole map, so later edits to the name tables
/// do not change a trained model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RetargetMap {
    /// The driver's curves, in the order of its columns.
    curves: Vec<String>,
    /// One link for each mapped control, in the rig's order.
    #[serde(rename = "wires")]
    links: Vec<Link>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Link {
    control: String,
    range: [f32; 2],
    sum: Vec<Term>,
    /// ARKit's `mouthClose` is absolute, while a MetaHuman's is a fraction of the jaw's opening.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    by_jaw: Option<JawScaling>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum JawScaling {
    Times(Vec<Term>),
    Over(Vec<Term>),
}

/// One curve's contribution to a control.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Term {
    curve: usize,
    /// The curve is clamped to this range, as in Unreal, because a model's output can overshoot.
    range: [f32; 2],
    pieces: Vec<Piece>,
    weight: f32,
}

fn clamp(value: f32, [low, high]: [f32; 2]) -> f32 {
    value.max(low).min(high)
}

impl RetargetMap {
    pub fn curves(&self) -> &[String] {
        &self.curves
    }

    /// The mapped controls, in the order of [`RetargetMap::apply`]'s values.
    pub fn controls(&self) -> Vec<&str> {
        self.links.iter().map(|link| link.control.as_str()).collect()
    }

    /// The curves that move no control.
    pub fn unmapped_curves(&self) -> Vec<&str> {
        let is_mapped =
            |curve: usize| self.links.iter().flat_map(|l| &l.sum).any(|term| term.curve == curve);
        let unmapped = (0..self.curves.len()).filter(|&curve| !is_mapped(curve));
        unmapped.map(|curve| self.curves[curve].as_str()).collect()
    }

    /// The mapped controls' values, given one value per curve.
    pub fn apply<'a>(&'a self, curves: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        let term = |term: &Term| {
            let value = clamp(curves.get(term.curve).copied().unwrap_or_default(), term.range);
            term.weight * Piece::evaluate(&term.pieces, value)
        };
        let sum = move |terms: &[Term]| terms.iter().map(term).sum::<f32>();
        self.links.iter().map(move |link| {
            let value = match &link.by_jaw {
                None => sum(&link.sum),
                Some(JawScaling::Times(jaw)) => sum(&link.sum) * sum(jaw),
                Some(JawScaling::Over(jaw)) if sum(jaw) > 0.0 => sum(&link.sum) / sum(jaw),
                Some(JawScaling::Over(_)) => 0.0,
            };
            clamp(value, link.range)
        })
    }
}
