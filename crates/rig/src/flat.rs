//! A subset of a face's vertices and controls, as the sparse matrices that the fast kernels read.
//!
//! `inputs` holds the controls, then the [`Term`]s. `outputs = linear × inputs` holds the joint
//! changes, then the extra shapes' weights. With `joints` as the skinning matrices, a vertex is
//! `(skin × joints) × (shapes × inputs) + extra × outputs`.

use glam::{Affine3A, Mat3, Vec3};

use crate::sparse::Entry;
use crate::{Face, JOINT_CHANNELS, Rig, Sparse};

/// The CPU kernel multiplies this many matrix rows at once, and is fastest if they share columns.
pub(crate) const PANEL_ROWS: usize = 6;

#[derive(Clone, Debug)]
pub struct FlatFace {
    pub controls: usize,
    /// The rig's products, the clamped controls that the extra shapes read, and a bias of 1.
    pub terms: Vec<Term>,
    /// The joints, sorted by depth. The first is fixed, for vertices that have no skin weights.
    pub joints: Vec<FlatJoint>,
    /// Maps `inputs` to `outputs`. Row 0 is empty, and serves the joint channels that never change.
    pub linear: Sparse,
    /// Maps inputs to each vertex's x, y and z before skinning.
    pub shapes: Sparse,
    /// The skin weights, with one row per vertex and one column per joint.
    pub skin: Sparse,
    /// Maps `outputs` to the offset that the extra shapes add to each vertex's x, y and z.
    pub extra: Sparse,
}

/// A derived input: `min(cap, gain × the product of its controls, each clamped to low..=high)`.
#[derive(Clone, Debug)]
pub struct Term {
    pub controls: Vec<u32>,
    pub gain: f32,
    pub low: f32,
    pub high: f32,
    pub cap: f32,
}

impl Term {
    fn product(controls: Vec<u32>, gain: f32) -> Self {
        Self { controls, gain, low: 0.0, high: 1.0, cap: 1.0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct FlatJoint {
    /// The fixed first joint is the parent of itself and of every root.
    pub parent: u32,
    pub depth: u32,
    /// The row of `linear` for each channel.
    pub rows: [u32; JOINT_CHANNELS],
    pub translation: Vec3,
    pub rotation: Mat3,
    pub inverse_bind: Affine3A,
}

impl FlatFace {
    pub fn from_face(face: &Face) -> Self {
        let (vertices, controls) = (face.rig().rest().len() as u32, face.rig().controls().len());
        Self::new(face, &Vec::from_iter(0..vertices), &Vec::from_iter(0..controls))
    }

    /// Keeps only `vertices` (which may repeat) and `controls` (which may not). Others stay at 0.
    pub fn new(face: &Face, vertices: &[u32], controls: &[usize]) -> Self {
        let (rig, extra) = (face.rig(), face.extra());
        let (columns, mut terms) = select_inputs(rig, controls);
        let first_term = (controls.len() + terms.len()) as u32;
        let clamped = |(&control, &(low, high)): (&u32, &(f32, f32))| {
            let controls = Vec::from_iter(columns[control as usize]);
            let gain = if controls.is_empty() { 0f32.clamp(low, high) } else { 1.0 };
            Term { controls, gain, low, high, cap: f32::MAX }
        };
        terms.extend(extra.controls.iter().zip(&extra.ranges).map(clamped));
        let bias = (controls.len() + terms.len()) as u32;
        terms.push(Term::product(vec![], 1.0));

        let (mut joints, indices) = select_joints(rig, vertices);
        let mut linear = joint_rows(rig, &columns, &indices, &mut joints);
        let first_weight = linear.len() as u32;
        linear
            .extend(extra.mix.iter().map(|mix| (first_term..).zip(mix.iter().copied()).collect()));
        linear.push(vec![(bias, 1.0)]);

        let extra_row = |vertex: u32, axis: usize| {
            let offsets = extra.shapes.iter().chain([&extra.constant]);
            (first_weight..).zip(offsets.map(|shape| shape[vertex as usize][axis])).collect()
        };
        let skin_row = |&vertex: &u32| match &rig.parts().skin[vertex as usize][..] {
            [] => vec![(0, 1.0)],
            skin => skin.iter().map(|i| (indices[i.joint as usize], i.weight)).collect(),
        };
        let extra_rows = vertices.iter().flat_map(|&v| [0, 1, 2].map(|axis| extra_row(v, axis)));
        Self {
            controls: controls.len(),
            terms,
            shapes: Sparse::from_rows(bias as usize + 1, shape_rows(rig, vertices, &columns, bias)),
            skin: Sparse::from_rows(joints.len(), vertices.iter().map(skin_row).collect()),
            extra: Sparse::from_rows(linear.len(), extra_rows.collect()),
            linear: Sparse::from_rows(bias as usize + 1, linear),
            joints,
        }
    }

    pub fn vertices(&self) -> usize {
        self.skin.rows()
    }

    pub fn inputs(&self) -> usize {
        self.linear.columns()
    }
}

/// Returns each rig input's new index (`None` if it is always 0), and the products that remain.
fn select_inputs(rig: &Rig, controls: &[usize]) -> (Vec<Option<u32>>, Vec<Term>) {
    let mut columns = vec![None; rig.controls().len()];
    (0..).zip(controls).for_each(|(index, &control)| columns[control] = Some(index));
    let mut products = Vec::new();
    for product in &rig.parts().products {
        let factors: Option<Vec<u32>> =
            product.controls.iter().map(|&control| columns[control as usize]).collect();
        columns.push(factors.is_some().then_some((controls.len() + products.len()) as u32));
        products.extend(factors.map(|controls| Term::product(controls, product.gain)));
    }
    (columns, products)
}

/// The joints that `vertices` depend on, and each rig joint's new index (0 if it is dropped).
fn select_joints(rig: &Rig, vertices: &[u32]) -> (Vec<FlatJoint>, Vec<u32>) {
    let joints = &rig.parts().joints;
    let (mut is_needed, mut depths) = (vec![false; joints.len()], Vec::new());
    for influence in vertices.iter().flat_map(|&vertex| &rig.parts().skin[vertex as usize]) {
        is_needed[influence.joint as usize] = true;
    }
    for (index, joint) in joints.iter().enumerate().rev() {
        joint.parent.iter().for_each(|&parent| is_needed[parent as usize] |= is_needed[index]);
    }
    for joint in joints {
        depths.push(1 + joint.parent.map_or(0, |parent| depths[parent as usize]));
    }
    let mut order = Vec::from_iter((0..joints.len()).filter(|&joint| is_needed[joint]));
    order.sort_by_key(|&joint| depths[joint]);
    let mut indices = vec![0; joints.len()];
    (1..).zip(&order).for_each(|(index, &joint)| indices[joint] = index);

    let fixed = FlatJoint {
        parent: 0,
        depth: 0,
        rows: [0; JOINT_CHANNELS],
        translation: Vec3::ZERO,
        rotation: Mat3::IDENTITY,
        inverse_bind: Affine3A::IDENTITY,
    };
    let flatten = |joint: usize| FlatJoint {
        parent: joints[joint].parent.map_or(0, |parent| indices[parent as usize]),
        depth: depths[joint],
        translation: joints[joint].translation,
        rotation: Mat3::from_quat(joints[joint].rotation),
        inverse_bind: rig.inverse_bind[joint],
        rows: [0; JOINT_CHANNELS],
    };
    ([fixed].into_iter().chain(order.into_iter().map(flatten)).collect(), indices)
}

/// Builds the joint matrix group by group, and records each joint's rows in `joints`.
fn joint_rows(
    rig: &Rig,
    columns: &[Option<u32>],
    indices: &[u32],
    joints: &mut [FlatJoint],
) -> Vec<Vec<Entry>> {
    let mut rows = vec![Vec::new(); PANEL_ROWS];
    for group in &rig.parts().joint_groups {
        for (output, values) in group.rows() {
            let joint = indices[output / JOINT_CHANNELS] as usize;
            let entries = group.inputs.iter().zip(values).filter(|(_, value)| **value != 0.0);
            let row: Vec<Entry> =
                entries.filter_map(|(&i, &value)| Some((columns[i as usize]?, value))).collect();
            if joint != 0 && !row.is_empty() {
                joints[joint].rows[output % JOINT_CHANNELS] = rows.len() as u32;
                rows.push(row);
            }
        }
        rows.resize(rows.len().next_multiple_of(PANEL_ROWS), Vec::new());
    }
    rows
}

fn shape_rows(rig: &Rig, vertices: &[u32], columns: &[Option<u32>], bias: u32) -> Vec<Vec<Entry>> {
    let mut slots = vec![Vec::new(); rig.rest().len()];
    vertices.iter().enumerate().for_each(|(slot, &vertex)| slots[vertex as usize].push(slot));
    let mut rows = vec![[const { Vec::new() }; 3]; vertices.len()];
    let mut add = |column: u32, vertex: u32, offset: Vec3| {
        for &slot in &slots[vertex as usize] {
            (0..3).for_each(|axis| rows[slot][axis].push((column, offset[axis])));
        }
    };
    for shape in &rig.parts().shapes {
        if let Some(column) = columns[shape.input as usize] {
            for (&vertex, &offset) in shape.vertices.iter().zip(&shape.offsets) {
                add(column, vertex, offset);
            }
        }
    }
    // The rest position comes last, so that the small offsets are summed first, for precision.
    (0..).zip(rig.rest()).for_each(|(vertex, &rest)| add(bias, vertex, rest));
    rows.into_flattened()
}
