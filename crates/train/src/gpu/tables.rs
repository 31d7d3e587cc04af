//! Packs the face and the targets into the layouts that the WGSL files describe.

use std::ops::Range;

use alive_rig::FlatFace;
use glam::Vec3;

use super::kernel::wgsl_constants;
use crate::loss::*;

/// The floats before the target points in a frame's record (a "goal"): its index and its [`Terms`].
const GOAL_HEADER: usize = 3 + 2 * GAPS;

impl LossTables {
    pub(super) fn goal_floats(&self) -> usize {
        GOAL_HEADER + 3 * self.scored_points()
    }

    pub(super) fn wgsl_constants(&self, width: usize) -> String {
        let integers = [
            ("WIDTH", width),
            ("CONTROLS", self.face.controls),
            ("TERMS", self.face.terms.len()),
            ("JOINTS", self.face.joints.len()),
            ("POINTS", self.face.vertices()),
            ("GAP_POINTS", GAP_POINTS),
            ("VERTICES_PER_GAP", POINTS_PER_GAP),
            ("GOAL_FRAME", 0),
            ("GOAL_POSITION", 1),
            ("GOAL_VELOCITY", 2),
            ("GOAL_GAP_WEIGHTS", 3),
            ("GOAL_GAPS", 3 + GAPS),
            ("GOAL_POINTS", GOAL_HEADER),
            ("GOAL_FLOATS", self.goal_floats()),
        ];
        let floats = [("MM_PER_METRE", MM_PER_METRE), ("SOFTENING", SOFTENING_MM / MM_PER_METRE)];
        wgsl_constants(&integers, &floats)
    }

    /// Packs the goals of one block, with the loss multiplied by `scale`. Padding frames have the
    /// index -1 and zero weights.
    pub(super) fn goals(
        &self,
        frames: &[Frame],
        block: Range<usize>,
        width: usize,
        scale: f32,
    ) -> Vec<f32> {
        let mut goal = Vec::with_capacity(width * self.goal_floats());
        for frame in block.clone() {
            let Terms { position, velocity, gap_weights, gaps } = self.terms(frames, &block, frame);
            let weights = [position, velocity].into_iter().chain(gap_weights).map(|w| w * scale);
            goal.extend([frame as f32].into_iter().chain(weights).chain(gaps));
            goal.extend(frames[frame].points.iter().flat_map(Vec3::to_array));
        }
        for lane in block.len()..width {
            goal.push(-1.0);
            goal.resize((lane + 1) * self.goal_floats(), 0.0);
        }
        goal
    }
}

/// Fixed-length records, followed by the lists that they point to.
struct Table {
    records: Vec<u32>,
    lists: Vec<u32>,
    lists_start: usize,
}

impl Table {
    fn new(record_words: usize) -> Self {
        Self { records: Vec::new(), lists: Vec::new(), lists_start: record_words }
    }

    /// Stores a list, appends its start and end offsets to the current record, and returns the start.
    fn push_list(&mut self, words: &[u32]) -> u32 {
        let start = (self.lists_start + self.lists.len()) as u32;
        self.records.extend([start, start + words.len() as u32]);
        self.lists.extend(words);
        start
    }

    fn push_floats(&mut self, values: &[f32]) {
        self.records.extend(values.iter().map(|value| value.to_bits()));
    }

    fn into_words(self) -> Vec<u32> {
        assert_eq!(self.records.len(), self.lists_start, "the records' length was given");
        [self.records, self.lists].concat()
    }
}

pub(super) fn pack_terms(face: &FlatFace) -> Vec<u32> {
    let mut table = Table::new(6 * face.terms.len() + 2 * face.controls);
    let mut uses = vec![Vec::new(); face.controls];
    for (index, term) in (0..).zip(&face.terms) {
        for (factor, &control) in (table.push_list(&term.controls)..).zip(&term.controls) {
            uses[control as usize].extend([index, factor]);
        }
        table.push_floats(&[term.gain, term.low, term.high, term.cap]);
    }
    uses.iter().for_each(|pairs| _ = table.push_list(pairs));
    table.into_words()
}

pub(super) fn pack_joints(face: &FlatFace) -> Vec<u32> {
    let mut children = vec![Vec::new(); face.joints.len()];
    for (index, joint) in (0..).zip(&face.joints) {
        children[joint.parent as usize].push(index);
    }
    let mut table = Table::new(36 * face.joints.len());
    for (joint, children) in face.joints.iter().zip(children) {
        table.records.push(joint.parent);
        table.push_list(&children);
        table.records.extend(joint.rows);
        table.push_floats(&joint.rotation.to_cols_array());
        table.push_floats(&joint.translation.to_array());
        table.push_floats(&joint.inverse_bind.to_cols_array());
    }
    table.into_words()
}

/// Returns the joints at each depth, deepest first. The first joint is fixed, so it is left out.
pub(super) fn joint_levels(face: &FlatFace) -> impl Iterator<Item = Range<usize>> {
    let start = |depth: u32| face.joints.partition_point(|joint| joint.depth < depth);
    let deepest = face.joints.last().map_or(0, |joint| joint.depth);
    (1..=deepest).rev().map(move |depth| start(depth)..start(depth + 1))
}
