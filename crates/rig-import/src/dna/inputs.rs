//! Converts the file's control vector to a rig's controls and products, with the neck at rest.

use alive_rig::{Control, GuiCurve, Piece, Product, metahuman};

use crate::dna::DnaError;
use crate::dna::error::inconsistent;
use crate::dna::layers::{Layers, RbfRoute, text};

/// Says that an entry of the control vector equals `factor` times the rig's input `input`.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub input: u32,
    pub factor: f32,
}

#[derive(Clone, Copy)]
enum Entry {
    Input(u32),
    Constant(f32),
}

pub(crate) struct Inputs {
    pub controls: Vec<Control>,
    /// The last product is the constant 1.
    pub products: Vec<Product>,
    entries: Vec<Entry>,
}

impl Inputs {
    pub fn new(layers: &Layers) -> Result<Self, DnaError> {
        let (behavior, names) = (&layers.behavior, &layers.definition.raw_names);
        let controls: Vec<Control> = names.iter().map(|name| Control::unit(text(name))).collect();
        let raw_entry = |(index, control): (u32, &Control)| {
            metahuman::quaternion_rest(&control.name).map_or(Entry::Input(index), Entry::Constant)
        };
        let psds = controls.len()..controls.len() + usize::from(behavior.psds);
        let mut entries: Vec<Entry> = (0..).zip(&controls).map(raw_entry).collect();
        entries.extend(psds.clone().map(|psd| Entry::Input(psd as u32)));
        entries.extend(rbf_at_rest(layers, &entries)?.into_iter().map(Entry::Constant));

        let (rows, columns, values) =
            (&behavior.psd_rows, &behavior.psd_columns, &behavior.psd_values);
        if rows.len() != columns.len() || rows.len() != values.len() {
            return Err(inconsistent("its PSD lists differ in length"));
        }
        let mut products: Vec<Option<Product>> = vec![None; psds.len()];
        for ((&row, &column), value) in rows.iter().zip(columns).zip(values) {
            let slot =
                usize::from(row).checked_sub(psds.start).and_then(|psd| products.get_mut(psd));
            let slot = slot.ok_or_else(|| inconsistent("a PSD's row is not among the PSDs"))?;
            let product = slot.get_or_insert(Product { controls: Vec::new(), gain: 1.0 });
            product.gain *= value;
            match entry(&entries, column)? {
                Entry::Constant(constant) => product.gain *= constant.clamp(0.0, 1.0),
                Entry::Input(control) if (control as usize) < psds.start => {
                    product.controls.push(control)
                }
                Entry::Input(_) => {
                    return Err(DnaError::NotEvaluated("PSDs that read other PSDs"));
                }
            }
        }
        let constant = |gain: f32| Product { controls: Vec::new(), gain };
        let products = products.into_iter().map(|product| product.unwrap_or(constant(0.0)));
        Ok(Self { controls, products: products.chain([constant(1.0)]).collect(), entries })
    }

    /// Returns the source of an entry, or `None` if the entry is always 0.
    pub fn source(&self, index: u16) -> Result<Option<Source>, DnaError> {
        let bias = (self.controls.len() + self.products.len() - 1) as u32;
        let is_zero = |input: u32| {
            let product = (input as usize).checked_sub(self.controls.len());
            product.is_some_and(|product| self.products[product].gain == 0.0)
        };
        Ok(match entry(&self.entries, index)? {
            Entry::Input(input) => (!is_zero(input)).then_some(Source { input, factor: 1.0 }),
            Entry::Constant(factor) => (factor != 0.0).then_some(Source { input: bias, factor }),
        })
    }
}

fn entry(entries: &[Entry], index: u16) -> Result<Entry, DnaError> {
    let count = entries.len();
    let missing = || inconsistent(format!("it reads control {index}, but has only {count}"));
    entries.get(usize::from(index)).copied().ok_or_else(missing)
}

/// Evaluates the RBF controls with the neck at rest. Only each solver's rest pose is then active.
fn rbf_at_rest(layers: &Layers, entries: &[Entry]) -> Result<Vec<f32>, DnaError> {
    let (rbf, routes) = (&layers.rbf, &layers.rbf_routes);
    // Before version 2.5, there is one control per pose.
    let count = if routes.routes.is_empty() { rbf.poses.len() } else { routes.control_names.len() };
    let mut controls = vec![0.0; count];
    let constants = |inputs: &[u16]| -> Result<Vec<f32>, DnaError> {
        let constant = |&index: &u16| match entry(entries, index)? {
            Entry::Constant(value) => Ok(value),
            Entry::Input(_) => {
                Err(DnaError::NotEvaluated("RBF solvers that read more than the neck"))
            }
        };
        inputs.iter().map(constant).collect()
    };
    for solver in rbf.solvers.iter().map(|solver| &solver.fields) {
        let rest = constants(&solver.inputs)?;
        let is_rest =
            |target: &[f32]| target.iter().zip(&rest).all(|(a, b)| (a.abs() - b).abs() < 1e-5);
        let mut poses = solver.poses.iter().zip(solver.targets.chunks(rest.len().max(1)));
        let Some((&pose, _)) = poses.find(|(_, target)| is_rest(target)) else { continue };
        let missing = || inconsistent("an RBF solver names a missing pose or control");
        let scale = rbf.poses.get(usize::from(pose)).ok_or_else(missing)?.scale;
        let outputs = vec![pose.wrapping_add(entries.len() as u16)];
        let direct_route = RbfRoute { inputs: vec![], outputs, weights: vec![1.0] };
        let route = if routes.routes.is_empty() {
            &direct_route
        } else {
            routes.routes.get(usize::from(pose)).ok_or_else(missing)?
        };
        let weight = if scale > solver.threshold {
            scale * constants(&route.inputs)?.iter().product::<f32>()
        } else {
            0.0
        };
        for (&output, route_weight) in route.outputs.iter().zip(&route.weights) {
            let control =
                usize::from(output).checked_sub(entries.len()).and_then(|c| controls.get_mut(c));
            *control.ok_or_else(missing)? += weight * route_weight;
        }
    }
    Ok(controls)
}

/// Reads the GUI table. Adjacent rows with the same input and output are pieces of one curve.
pub(crate) fn gui_curves(layers: &Layers) -> Result<Vec<GuiCurve>, DnaError> {
    let table = &layers.behavior.gui_to_raw;
    let lengths =
        [table.outputs.len(), table.from.len(), table.to.len(), table.slope.len(), table.cut.len()];
    if lengths != [table.inputs.len(); 5] {
        return Err(inconsistent("the lists of its GUI table differ in length"));
    }
    let rows = Vec::from_iter(0..table.inputs.len());
    let key = |row: usize| (table.inputs[row], table.outputs[row]);
    let curve = |rows: &[usize]| {
        let (gui, control) = key(rows[0]);
        let name =
            layers.definition.gui_names.get(usize::from(gui)).filter(|name| name.len() <= 256);
        let piece = |&row: &usize| Piece {
            from: table.from[row].min(table.to[row]),
            to: table.from[row].max(table.to[row]),
            slope: table.slope[row],
            intercept: table.cut[row],
        };
        Ok(GuiCurve {
            name: text(name.ok_or_else(|| inconsistent("its GUI table names a missing control"))?),
            control: control.into(),
            pieces: rows.iter().map(piece).collect(),
        })
    };
    rows.chunk_by(|&a, &b| key(a) == key(b)).map(curve).collect()
}
