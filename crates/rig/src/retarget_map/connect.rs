//! Builds a retarget map. A curve is matched by the profile's mapping if it is listed there, then
//! by the rig's control names, and last by the standard ARKit and MetaHuman names.

use std::collections::BTreeMap;

use super::{JawScaling, Link, Mapping, RetargetMap, Term};
use crate::metahuman::ArkitShape;
use crate::{Control, Piece, Rig, arkit, metahuman};

/// The terms that the curves contribute, grouped by how each curve's name was matched.
#[derive(Default)]
struct CurveTerms {
    by_control: BTreeMap<usize, Vec<Term>>,
    /// The key is a control's [`metahuman::stem`].
    metahuman: BTreeMap<String, Vec<Term>>,
    arkit: BTreeMap<&'static str, Vec<Term>>,
}

/// A control's terms, and whether their sum is multiplied or divided by the jaw's opening.
type Sum = (Vec<Term>, Option<JawOp>);

#[derive(Clone, Copy)]
enum JawOp {
    Multiply,
    Divide,
}

impl RetargetMap {
    /// Names in `mapping` that the driver or the rig lacks are skipped.
    pub fn new(curves: &[&str], rig: &Rig, mapping: &Mapping) -> Self {
        // `standard` reads every curve by its standard name. `unmapped` omits those in `mapping`.
        let (mut standard, mut unmapped) = (CurveTerms::default(), CurveTerms::default());
        for (curve, name) in curves.iter().enumerate() {
            standard.add_by_standard_name(curve, name);
            if !mapping.keys().any(|key| is_same_curve(key, name))
                && !unmapped.add_by_rig_name(curve, name, rig)
            {
                unmapped.add_by_standard_name(curve, name);
            }
        }
        let controls = rig.controls().iter().enumerate();
        let mut sums = Vec::from_iter(controls.map(|(i, control)| unmapped.sum_for(i, control)));
        let mut explicit = Vec::new();
        for (key, targets) in mapping {
            if let Some(curve) = curves.iter().position(|name| is_same_curve(key, name)) {
                let term = linear(curve, [-1.0, 1.0], [-1.0, 1.0], 1.0);
                explicit.push((targets, (vec![term], None)));
            } else if let Some(name) = arkit::canonical_name(key) {
                for (control, sum) in rig.controls().iter().zip(&mut sums) {
                    if arkit_counterpart(control) == Some(name) {
                        *sum = Sum::default();
                    }
                }
                explicit.push((targets, standard.arkit_sum(name)));
            }
        }
        for (targets, (terms, jaw)) in explicit {
            for (control, sum) in rig.controls().iter().zip(&mut sums) {
                let Some(weight) = targets.get(&control.name) else { continue };
                sum.0.extend(scaled(&terms, *weight));
                sum.1 = sum.1.or(jaw);
            }
        }

        let jaw_control =
            rig.controls().iter().position(|control| control.arkit_name() == Some("jawOpen"));
        let link = |(control, (sum, jaw)): (&Control, &Sum)| {
            let by_jaw = jaw.map(|jaw| match (jaw, jaw_control) {
                (JawOp::Multiply, Some(index)) => JawScaling::Times(sums[index].0.clone()),
                (JawOp::Multiply, None) => JawScaling::Times(standard.arkit_sum("jawOpen").0),
                (JawOp::Divide, _) => JawScaling::Over(standard.arkit_sum("jawOpen").0),
            });
            let (range, control) = ([control.min, control.max], control.name.clone());
            (!sum.is_empty()).then(|| Link { control, range, sum: sum.clone(), by_jaw })
        };
        Self {
            curves: curves.iter().map(|&name| name.into()).collect(),
            links: rig.controls().iter().zip(&sums).filter_map(link).collect(),
        }
    }

    /// Whether a key of a profile's mapping names one of the driver's curves.
    pub fn has_curve(&self, key: &str) -> bool {
        self.curves.iter().any(|curve| is_same_curve(key, curve))
    }
}

fn is_same_curve(a: &str, b: &str) -> bool {
    a.replace('.', "_").eq_ignore_ascii_case(&b.replace('.', "_"))
}

/// A term that is `slope` times the curve between `from` and `to`, and 0 elsewhere.
fn linear(curve: usize, range: [f32; 2], [from, to]: [f32; 2], slope: f32) -> Term {
    Term { curve, range, pieces: vec![Piece { from, to, slope, intercept: 0.0 }], weight: 1.0 }
}

fn identity(curve: usize) -> Term {
    linear(curve, [0.0, 1.0], [0.0, 1.0], 1.0)
}

fn scaled(terms: &[Term], factor: f32) -> impl Iterator<Item = Term> {
    terms.iter().map(move |term| Term { weight: term.weight * factor, ..term.clone() })
}

/// A control's ARKit name or, for a MetaHuman control, the ARKit shape that it is part of.
fn arkit_counterpart(control: &Control) -> Option<&'static str> {
    let Some(stem) = metahuman::stem(&control.name) else { return control.arkit_name() };
    let owns =
        |shape: &&ArkitShape| shape.own.iter().any(|(own, _)| own.eq_ignore_ascii_case(&stem));
    metahuman::arkit_to_raw().iter().find(owns).map(|shape| shape.name.as_str())
}

impl CurveTerms {
    /// Connects the curve to the rig's GUI curves or control of that name. Returns true on a match.
    fn add_by_rig_name(&mut self, curve: usize, name: &str, rig: &Rig) -> bool {
        let gui =
            Vec::from_iter(rig.parts().gui.iter().filter(|gui| is_same_curve(&gui.name, name)));
        let endpoints =
            || gui.iter().flat_map(|gui| &gui.pieces).flat_map(|piece| [piece.from, piece.to]);
        let range = [endpoints().fold(f32::MAX, f32::min), endpoints().fold(f32::MIN, f32::max)];
        for gui in &gui {
            let term = Term { curve, range, pieces: gui.pieces.clone(), weight: 1.0 };
            self.by_control.entry(gui.control as usize).or_default().push(term);
        }
        let is_named = |c: &Control| c.name.eq_ignore_ascii_case(name) && !c.is_superseded();
        let index = rig.controls().iter().position(is_named);
        index.iter().for_each(|&c| self.by_control.entry(c).or_default().push(identity(curve)));
        !gui.is_empty() || index.is_some()
    }

    fn add_by_standard_name(&mut self, curve: usize, name: &str) {
        let slider =
            metahuman::speech_curves().iter().find(|entry| is_same_curve(&entry.name, name));
        let mut add_raw =
            |stem: &str, term| self.metahuman.entry(stem.to_lowercase()).or_default().push(term);
        if let Some(slider) = slider {
            add_raw(&slider.positive, identity(curve));
            let negative = linear(curve, [-1.0, 0.0], [-1.0, 0.0], -1.0);
            slider.negative.iter().for_each(|stem| add_raw(stem, negative.clone()));
        } else if let Some(stem) = metahuman::stem(name) {
            add_raw(&stem, identity(curve));
        } else if let Some(arkit_name) = arkit::canonical_name(name) {
            self.arkit.entry(arkit_name).or_default().push(identity(curve));
        } else if let Some(direction) = name.to_lowercase().strip_prefix("tongue") {
            // These are NVIDIA's extra tongue shapes. Most have the same name on a MetaHuman.
            let direction = match direction {
                "rollup" | "rolldown" => direction.replace("roll", "bend"),
                "rollleft" | "rollright" => direction.replace("roll", "twist"),
                _ => direction.into(),
            };
            add_raw(&format!("tongue{direction}"), identity(curve));
        }
    }

    fn raw_terms(&self, stem: &str) -> Option<&[Term]> {
        self.metahuman.get(&stem.to_lowercase()).map(Vec::as_slice)
    }

    /// The mean of the curves with this ARKit name, which a driver may split into left and right.
    /// If there are none, it is solved from the MetaHuman curves that make up the shape.
    fn arkit_sum(&self, name: &str) -> Sum {
        if let Some(terms) = self.arkit.get(name) {
            return (scaled(terms, 1.0 / terms.len() as f32).collect(), None);
        }
        let shapes = metahuman::arkit_to_raw();
        let own = shapes.iter().filter(|shape| shape.name == name).flat_map(|shape| &shape.own);
        let driven = Vec::from_iter(
            own.filter_map(|(stem, weight)| Some((stem, weight, self.raw_terms(stem)?))),
        );
        let norm: f32 = driven.iter().map(|(_, weight, _)| weight.powi(2)).sum();
        let mut sum = Vec::new();
        for (stem, weight, terms) in driven {
            sum.extend(scaled(terms, weight / norm));
            // What other shapes add to this control is not part of this shape.
            for other in shapes.iter().filter(|other| other.name != name) {
                if let Some(share) = other.weight_of(stem) {
                    sum.extend(scaled(&self.arkit_sum(&other.name).0, -share * weight / norm));
                }
            }
        }
        let jaw = (name == "mouthClose" && !sum.is_empty()).then_some(JawOp::Multiply);
        (sum, jaw)
    }

    /// The sum of the ARKit curves whose shapes use this raw control.
    fn raw_sum_from_arkit(&self, stem: &str) -> Sum {
        let (mut sum, mut jaw) = Sum::default();
        for shape in
            metahuman::arkit_to_raw().iter().filter(|shape| self.arkit.contains_key(&*shape.name))
        {
            if let Some(weight) = shape.weight_of(stem) {
                sum.extend(scaled(&self.arkit_sum(&shape.name).0, weight));
                jaw = (shape.name == "mouthClose").then_some(JawOp::Divide);
            }
        }
        (sum, jaw)
    }

    fn sum_for(&self, index: usize, control: &Control) -> Sum {
        let (mut terms, jaw) = match (metahuman::stem(&control.name), control.arkit_name()) {
            (Some(stem), _) => match self.raw_terms(&stem) {
                Some(terms) => (terms.into(), None),
                None => self.raw_sum_from_arkit(&stem),
            },
            (None, Some(name)) => self.arkit_sum(name),
            (None, None) => Sum::default(),
        };
        terms.extend(self.by_control.get(&index).cloned().unwrap_or_default());
        (terms, jaw)
    }
}
