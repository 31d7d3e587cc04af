//! Making a wiring from names: a profile's first, then the rig's own, then ARKit's and MetaHuman's.

use std::collections::BTreeMap;

use super::{ByJaw, Mapping, RetargetMap, Term, Wire};
use crate::{Control, Piece, Rig, arkit, metahuman};

/// Each curve's terms, filed under what its name turned out to be.
#[derive(Default)]
struct Sources {
    by_control: BTreeMap<usize, Vec<Term>>,
    /// By a raw control's stem in lower case.
    metahuman: BTreeMap<String, Vec<Term>>,
    arkit: BTreeMap<&'static str, Vec<Term>>,
}

/// A control's terms, and how the jaw bears on them.
type Source = (Vec<Term>, Option<Jaw>);

#[derive(Clone, Copy)]
enum Jaw {
    Times,
    Over,
}

impl RetargetMap {
    /// Names in `mapping` that the driver or the rig lacks are skipped.
    pub fn new(curves: &[&str], rig: &Rig, mapping: &Mapping) -> Self {
        // `meant` is what the curves say whatever the rig; `sources` is what is left to wire by name.
        let (mut meant, mut sources) = (Sources::default(), Sources::default());
        for (curve, name) in curves.iter().enumerate() {
            meant.add_by_meaning(curve, name);
            if !mapping.keys().any(|key| is_same_curve(key, name))
                && !sources.add_rigs_own(curve, name, rig)
            {
                sources.add_by_meaning(curve, name);
            }
        }
        let mut each: Vec<Source> = (rig.controls().iter().enumerate())
            .map(|(n, control)| sources.of(n, control))
            .collect();
        let mut mapped = Vec::new();
        for (key, targets) in mapping {
            if let Some(curve) = curves.iter().position(|name| is_same_curve(key, name)) {
                mapped
                    .push((targets, (vec![straight(curve, [-1.0, 1.0], [-1.0, 1.0], 1.0)], None)));
            } else if let Some(name) = arkit::meaning(key) {
                let replaced = rig
                    .controls()
                    .iter()
                    .zip(&mut each)
                    .filter(|(control, _)| arkit_counterpart(control) == Some(name));
                replaced.for_each(|(_, source)| *source = Source::default());
                mapped.push((targets, meant.as_arkit(name)));
            }
        }
        for (targets, (terms, jaw)) in mapped {
            for (control, source) in rig.controls().iter().zip(&mut each) {
                let Some(weight) = targets.get(&control.name) else { continue };
                source.0.extend(
                    terms.iter().map(|term| Term { weight: term.weight * weight, ..term.clone() }),
                );
                source.1 = source.1.or(jaw);
            }
        }

        let rigs_jaw =
            rig.controls().iter().position(|control| control.arkit_name() == Some("jawOpen"));
        let wire = |(control, (sum, jaw)): (&Control, &Source)| {
            let by_jaw = jaw.map(|jaw| match (jaw, rigs_jaw) {
                (Jaw::Times, Some(own)) => ByJaw::Times(each[own].0.clone()),
                (Jaw::Times, None) => ByJaw::Times(meant.as_arkit("jawOpen").0),
                (Jaw::Over, _) => ByJaw::Over(meant.as_arkit("jawOpen").0),
            });
            let range = [control.min, control.max];
            (!sum.is_empty()).then(|| Wire {
                control: control.name.clone(),
                range,
                sum: sum.clone(),
                by_jaw,
            })
        };
        Self {
            curves: curves.iter().map(|&name| name.into()).collect(),
            wires: rig.controls().iter().zip(&each).filter_map(wire).collect(),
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

/// `slope` times the curve, between `from` and `to`.
fn straight(curve: usize, range: [f32; 2], [from, to]: [f32; 2], slope: f32) -> Term {
    Term { curve, range, pieces: vec![Piece { from, to, slope, cut: 0.0 }], weight: 1.0 }
}

fn whole(curve: usize) -> Term {
    straight(curve, [0.0, 1.0], [0.0, 1.0], 1.0)
}

fn mean(groups: Vec<&[Term]>) -> Vec<Term> {
    let share = |term: &Term| Term { weight: term.weight / groups.len() as f32, ..term.clone() };
    groups.iter().copied().flatten().map(share).collect()
}

/// A control's ARKit name, or for a MetaHuman's, that of the shape which it is a part of.
fn arkit_counterpart(control: &Control) -> Option<&'static str> {
    let Some(stem) = metahuman::stem(&control.name) else { return control.arkit_name() };
    let made_by = metahuman::from_arkit()
        .iter()
        .find(|(_, stems)| stems.iter().any(|s| s.eq_ignore_ascii_case(&stem)));
    made_by.map(|(name, _)| name.as_str())
}

impl Sources {
    /// Whether the rig has a GUI control or a control of this very name.
    fn add_rigs_own(&mut self, curve: usize, name: &str, rig: &Rig) -> bool {
        let gui =
            Vec::from_iter(rig.parts().gui.iter().filter(|gui| is_same_curve(&gui.name, name)));
        let ends =
            || gui.iter().flat_map(|gui| &gui.pieces).flat_map(|piece| [piece.from, piece.to]);
        let range = [ends().fold(f32::MAX, f32::min), ends().fold(f32::MIN, f32::max)];
        for gui in &gui {
            let term = Term { curve, range, pieces: gui.pieces.clone(), weight: 1.0 };
            self.by_control.entry(gui.control as usize).or_default().push(term);
        }
        let own = rig.controls().iter().position(|control| control.name.eq_ignore_ascii_case(name));
        own.iter().for_each(|&own| self.by_control.entry(own).or_default().push(whole(curve)));
        !gui.is_empty() || own.is_some()
    }

    fn add_by_meaning(&mut self, curve: usize, name: &str) {
        let board =
            metahuman::speech_curves().iter().find(|known| is_same_curve(&known.name, name));
        let mut add_raw =
            |stem: &str, term| self.metahuman.entry(stem.to_lowercase()).or_default().push(term);
        if let Some(board) = board {
            add_raw(&board.positive, whole(curve));
            let negative = straight(curve, [-1.0, 0.0], [-1.0, 0.0], -1.0);
            board.negative.iter().for_each(|stem| add_raw(stem, negative.clone()));
        } else if let Some(stem) = metahuman::stem(name) {
            add_raw(&stem, whole(curve));
        } else if let Some(meaning) = arkit::meaning(name) {
            self.arkit.entry(meaning).or_default().push(whole(curve));
        } else if let Some(way) = name.to_lowercase().strip_prefix("tongue") {
            // NVIDIA's extra tongue shapes, most of which a MetaHuman has by the same name.
            let way = match way {
                "rollup" | "rolldown" => way.replace("roll", "bend"),
                "rollleft" | "rollright" => way.replace("roll", "twist"),
                _ => way.into(),
            };
            add_raw(&format!("tongue{way}"), whole(curve));
        }
    }

    fn raw(&self, stem: &str) -> Option<&[Term]> {
        self.metahuman.get(&stem.to_lowercase()).map(Vec::as_slice)
    }

    /// The mean of the curves with this meaning, as a driver may split one into left and right;
    /// or else of its parts among a MetaHuman's.
    fn as_arkit(&self, name: &str) -> Source {
        if let Some(own) = self.arkit.get(name) {
            return (mean(own.iter().map(std::slice::from_ref).collect()), None);
        }
        let rows = metahuman::from_arkit().iter().filter(|(known, _)| known == name);
        let parts: Vec<&[Term]> =
            rows.flat_map(|(_, stems)| stems).filter_map(|stem| self.raw(stem)).collect();
        let jaw = (name == "mouthClose" && !parts.is_empty()).then_some(Jaw::Times);
        (mean(parts), jaw)
    }

    fn of(&self, number: usize, control: &Control) -> Source {
        let (mut terms, jaw) = match (metahuman::stem(&control.name), arkit_counterpart(control)) {
            (Some(stem), Some(name))
                if self.raw(&stem).is_none() && self.arkit.contains_key(name) =>
            {
                (self.as_arkit(name).0, (name == "mouthClose").then_some(Jaw::Over))
            }
            (Some(stem), _) => (self.raw(&stem).unwrap_or_default().into(), None),
            (None, Some(name)) => self.as_arkit(name),
            (None, None) => Source::default(),
        };
        terms.extend(self.by_control.get(&number).cloned().unwrap_or_default());
        (terms, jaw)
    }
}
