//! Runs Whisper on speech as it arrives, encoding only the newest rows each time.

use std::collections::VecDeque;

use ndarray::{Array1, Array2, Axis, stack};

use crate::SAMPLES_PER_ROW;
use crate::drivers::Window;
use crate::encoder::{Attention, Encoder, Memory};

/// A row is encoded again until this many follow it. More made no measurable difference.
const SETTLING_ROWS: usize = 10;
/// Positions cannot grow for ever. So a new block starts this often, and takes over once it is this long.
const HANDOVER_ROWS: usize = 150;
/// The floor of the log-mel bands follows their peak, which is taken over at least this many rows.
const LEVEL_ROWS: usize = 60;

/// A run of rows whose positions count from `start`.
struct Block {
    start: usize,
    memory: Memory,
}

pub(super) struct Follower<'a> {
    encoder: &'a Encoder,
    /// The block in use, and the one that is being prepared.
    blocks: (Block, Option<Block>),
    /// The features of the rows that end at `end`.
    rows: VecDeque<Array1<f32>>,
    end: usize,
}

impl Block {
    fn new(start: usize) -> Self {
        Self { start, memory: Memory::default() }
    }

    fn settled(&self) -> usize {
        self.start + self.memory.rows
    }

    /// Returns the features of the rows that had not settled.
    fn encode(&mut self, encoder: &Encoder, window: &Window) -> Array2<f32> {
        let (first, end) = (self.settled(), window.wanted().end);
        let from =
            first.saturating_sub(2).min(end.saturating_sub(LEVEL_ROWS)).max(window.first_row);
        let samples = &window.samples[(from - window.first_row) * SAMPLES_PER_ROW..];
        let features =
            encoder.encode_with(samples, first - from, Attention::After(&mut self.memory));
        self.memory.rows += features.nrows().saturating_sub(SETTLING_ROWS);
        features
    }
}

impl<'a> Follower<'a> {
    pub fn new(encoder: &'a Encoder) -> Self {
        Self { encoder, blocks: (Block::new(0), None), rows: VecDeque::new(), end: 0 }
    }

    /// Returns the features of the window's wanted rows.
    pub fn hear(&mut self, window: &Window) -> Array2<f32> {
        let (wanted, handover) =
            (window.wanted(), HANDOVER_ROWS.min(self.encoder.block_rows() / 2));
        let (current, next) = &mut self.blocks;
        if next.as_ref().unwrap_or(current).settled().min(current.settled()) < window.first_row {
            (*current, *next, self.end) = (Block::new(window.first_row), None, window.first_row);
            self.rows.clear();
        }
        if let Some(block) = next.take_if(|block| block.memory.rows >= handover) {
            *current = block;
        }
        self.rows.truncate(self.rows.len() - (self.end - current.settled()));
        let features = current.encode(self.encoder, window);
        self.rows.extend(features.outer_iter().map(|row| row.to_owned()));
        self.rows.drain(..self.rows.len().saturating_sub(wanted.end - window.first_row));
        self.end = wanted.end;
        match next {
            None if current.memory.rows >= handover => *next = Some(Block::new(wanted.end)),
            // Most of the cost is in reading the weights, so this block takes few, long strides.
            Some(block) if wanted.end >= block.settled() + 2 * SETTLING_ROWS => {
                block.encode(self.encoder, window);
            }
            _ => {}
        }
        let rows = self.rows.range(self.rows.len() - wanted.len()..).map(|row| row.view());
        stack(Axis(0), &Vec::from_iter(rows)).expect("the rows are alike")
    }
}
