//! Making a wiring from names: a profile's first, then the rig's own, then ARKit's and MetaHuman's.

use std::collections::BTreeMap;

use super::{ByJaw, Mapping, Term, Wire, Wiring};
use crate::{Control, Piece, Rig, arkit, metahuman};

/// Each curve's terms, filed under what its name turned out to be.
#[derive(Default)]
struct Sources {
    by_control: BTreeMap<usize, Vec<Term>>,
    /// By a raw control's stem in lower case.
    metahuman: BTreeMap<String, Vec<Term>>,
    arkit: BTreeMap<&'static str, Vec<Term>>,
}

impl Wiring {
    /// Names in `mapping` that the driver or the rig lacks are skipped.
    pub fn new(curves: &[&str], rig: &Rig, mapping: &Mapping) -> Self {
        let mut sources = Sources::default();
        for (curve, name) in curves.iter().enumerate() {
            match mapping.iter().find(|(key, _)| is_same_curve(key, name)) {
                Some((_, targets)) => sources.add_mapped(curve, targets, rig),
                None => sources.add_named(curve, name, rig),
            }
        }
        let wire = |(number, control): (usize, &Control)| {
            let (mut sum, by_jaw) = sources.by_meaning(control);
            sum.extend(sources.by_control.get(&number).cloned().unwrap_or_default());
            let range = [control.min, control.max];
            (!sum.is_empty()).then(|| Wire { control: control.name.clone(), range, sum, by_jaw })
        };
        Self {
            curves: curves.iter().map(|&name| name.into()).collect(),
            wires: rig.controls().iter().enumerate().filter_map(wire).collect(),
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

impl Sources {
    fn add_mapped(&mut self, curve: usize, targets: &BTreeMap<String, f32>, rig: &Rig) {
        for (number, control) in rig.controls().iter().enumerate() {
            let term = |&weight: &f32| straight(curve, [-1.0, 1.0], [-1.0, 1.0], weight);
            self.by_control.entry(number).or_default().extend(targets.get(&control.name).map(term));
        }
    }

    fn add_named(&mut self, curve: usize, name: &str, rig: &Rig) {
        let gui =
            Vec::from_iter(rig.parts().gui.iter().filter(|gui| is_same_curve(&gui.name, name)));
        let board =
            metahuman::speech_curves().iter().find(|known| is_same_curve(&known.name, name));
        let mut add_raw =
            |stem: &str, term| self.metahuman.entry(stem.to_lowercase()).or_default().push(term);
        if !gui.is_empty() {
            let ends =
                || gui.iter().flat_map(|gui| &gui.pieces).flat_map(|piece| [piece.from, piece.to]);
            let range = [ends().fold(f32::MAX, f32::min), ends().fold(f32::MIN, f32::max)];
            for gui in &gui {
                let term = Term { curve, range, pieces: gui.pieces.clone(), weight: 1.0 };
                self.by_control.entry(gui.control as usize).or_default().push(term);
            }
        } else if let Some(board) = board {
            add_raw(&board.positive, whole(curve));
            let negative = straight(curve, [-1.0, 0.0], [-1.0, 0.0], -1.0);
            board.negative.iter().for_each(|stem| add_raw(stem, negative.clone()));
        } else if let Some(stem) = metahuman::stem(name) {
            add_raw(&stem, whole(curve));
        } else if let Some(own) =
            rig.controls().iter().position(|c| c.name.eq_ignore_ascii_case(name))
        {
            self.by_control.entry(own).or_default().push(whole(curve));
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

    /// The mean of the curves with this meaning, as a driver may split one into left and right.
    fn arkit(&self, name: &str) -> Vec<Term> {
        mean(self.arkit.get(name).into_iter().flatten().map(std::slice::from_ref).collect())
    }

    fn raw(&self, stem: &str) -> Option<&[Term]> {
        self.metahuman.get(&stem.to_lowercase()).map(Vec::as_slice)
    }

    fn by_meaning(&self, control: &Control) -> (Vec<Term>, Option<ByJaw>) {
        let mut table = metahuman::from_arkit().iter();
        if let Some(stem) = metahuman::stem(&control.name) {
            let made_by =
                table.find(|(_, stems)| stems.iter().any(|s| s.eq_ignore_ascii_case(&stem)));
            match (self.raw(&stem), made_by) {
                (None, Some((name, _))) if self.arkit.contains_key(name.as_str()) => (
                    self.arkit(name),
                    (name == "mouthClose").then(|| ByJaw::Over(self.arkit("jawOpen"))),
                ),
                (own, _) => (own.unwrap_or_default().into(), None),
            }
        } else if let Some(name) = control.arkit_name() {
            let stems = table.filter(|(known, _)| known == name).flat_map(|(_, stems)| stems);
            let parts: Vec<&[Term]> = stems.filter_map(|stem| self.raw(stem)).collect();
            if parts.is_empty() || self.arkit.contains_key(name) {
                return (self.arkit(name), None);
            }
            let jaw = self.raw("jawOpen").unwrap_or_default();
            (mean(parts), (name == "mouthClose").then(|| ByJaw::Times(jaw.into())))
        } else {
            (Vec::new(), None)
        }
    }
}
