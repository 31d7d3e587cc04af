//! What one step learns from: windows of the lessons, and the way from the network to their loss.

use std::ops::Range;

use alive_lipsync::{Correction, rows_around};
use burn::tensor::{Device, Int, Tensor, TensorData};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::TrainingExample;
use crate::loss::{FaceLoss, Frame};
use crate::tensors::tensor;

/// Millimetres of loss for a control that is a whole unit out of its range, squared.
const OUT_OF_RANGE_COST: f32 = 0.3;

/// A stretch of one lesson: the rows that the network gives, and the frames that lie among them.
pub(crate) struct Window<'a> {
    pub lesson: &'a TrainingExample<'a>,
    pub rows: Range<i64>,
    pub frames: Range<usize>,
}

impl<'a> Window<'a> {
    /// Around a random frame, moved to lie within its lesson as far as it can.
    pub fn draw(lessons: &'a [TrainingExample<'a>], rows: usize, rng: &mut ChaCha8Rng) -> Self {
        let mut frame = rng.random_range(0..lessons.iter().map(|l| l.times.len()).sum::<usize>());
        let mut lessons = lessons.iter();
        let lesson = loop {
            let lesson = lessons.next().expect("the frame is in one of the lessons");
            match frame.checked_sub(lesson.times.len()) {
                Some(later) => frame = later,
                None => break lesson,
            }
        };
        let row = |time: &f64| rows_around(*time)[0].0;
        let length = rows as i64;
        let last_start = row(&lesson.times[lesson.times.len() - 1]) + 2 - length;
        let start =
            (row(&lesson.times[frame]) + 1 - length / 2).min(last_start).max(row(&lesson.times[0]));
        let [first, end] = [start, start + length - 1]
            .map(|limit| lesson.times.partition_point(|t| row(t) < limit));
        Self { lesson, rows: start..start + length, frames: first..end }
    }

    fn targets(&self) -> impl Iterator<Item = Frame<'a>> {
        let first = self.lesson.first_frame;
        self.lesson.targets.frames(first + self.frames.start..first + self.frames.end)
    }
}

/// Takes the network's changes to controls, and those through the face.
pub(crate) struct Head<'a> {
    face: Box<dyn FaceLoss + 'a>,
    device: Device,
    /// Each is `[1, outputs]`.
    spreads: Tensor<2>,
    lows: Tensor<2>,
    highs: Tensor<2>,
}

pub(crate) struct BatchLoss {
    /// The mean over the frames.
    pub millimetres: Tensor<1>,
    /// A linear function of the changes that has the loss's gradient, for burn to take further.
    pub tangent: Tensor<1>,
}

impl<'a> Head<'a> {
    pub fn new(correction: &Correction, face: Box<dyn FaceLoss + 'a>, device: &Device) -> Self {
        let row = |values: Vec<f32>| tensor(values, [1, correction.driven.len()], device);
        let controls = || correction.driven.iter().map(|&control| &correction.controls[control]);
        Self {
            face,
            device: device.clone(),
            spreads: row(correction.layout.outputs.iter().map(|output| output.spread).collect()),
            lows: row(controls().map(|control| control.min).collect()),
            highs: row(controls().map(|control| control.max).collect()),
        }
    }

    /// `changes` is `[windows, rows, outputs]`.
    pub fn loss(
        &mut self,
        correction: &Correction,
        windows: &[Window],
        changes: Tensor<3>,
    ) -> BatchLoss {
        let frames: Vec<Frame> = windows.iter().flat_map(Window::targets).collect();
        self.face.aim(&frames);
        let (unchanged, changes) = self.at_frames(correction, windows, changes);
        let outputs = unchanged + changes.clone().inner() * self.spreads.clone();
        let controls = outputs.clone().max_pair(self.lows.clone()).min_pair(self.highs.clone());
        let (loss, slope) = self.face.loss(controls.clone());

        // A hard clamp has no gradient outside the range, where a control could die. So a pull back
        // towards the range gets through, and a weak one is always there.
        let beyond = outputs - controls;
        let outward = (beyond.clone() * slope.clone()).lower_scalar(0.0);
        let slope = slope.mask_fill(outward, 0.0) + beyond * (2.0 * OUT_OF_RANGE_COST);
        let share = (frames.len() as f32).recip();
        let by_changes = Tensor::from_inner(slope * self.spreads.clone() * share);
        BatchLoss { millimetres: loss * share, tangent: (changes * by_changes).sum() }
    }

    /// The outputs before the network, and its changes, both `[frames, outputs]`.
    fn at_frames(
        &self,
        correction: &Correction,
        windows: &[Window],
        changes: Tensor<3>,
    ) -> (Tensor<2>, Tensor<2>) {
        let [_, rows, outputs] = changes.dims();
        let (mut unchanged, mut around, mut shares) = (Vec::new(), Vec::new(), Vec::new());
        for (first_row, Window { lesson, rows, frames }) in (0..).step_by(rows).zip(windows) {
            for &time in &lesson.times[frames.clone()] {
                let each = correction.layout.outputs.iter();
                unchanged.extend(each.map(|output| output.before_network(lesson.heard, time)));
                for (row, share) in rows_around(time) {
                    around.push((first_row + row - rows.start) as i32);
                    shares.push(share);
                }
            }
        }
        let (frames, device) = (around.len() / 2, &changes.device());
        let around = Tensor::<1, Int>::from_data(TensorData::new(around, [2 * frames]), device);
        let both = changes.reshape([windows.len() * rows, outputs]).select(0, around)
            * tensor(shares, [2 * frames, 1], device);
        let changes = both.reshape([frames, 2, outputs]).sum_dim(1).reshape([frames, outputs]);
        (tensor(unchanged, [frames, outputs], &self.device), changes)
    }
}
