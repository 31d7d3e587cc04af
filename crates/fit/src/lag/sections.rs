//! Finding where a recording's lag changes.

use alive_math::statistics::{evenly, mean};
use ndarray::Array1;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Frame, Lag, LagMeter, MAX_DRIFT_MS, OpeningTrace, peak, regress};

/// A lag is measured to about 10 ms on this much speech.
const MIN_SECTION_SECONDS: f64 = 10.0;
/// Neighbours that are closer than this are one section.
const MIN_STEP_MS: i32 = 20;
/// The high-passed opening has about this many independent values a second.
const VALUES_PER_SECOND: f32 = 8.0;
/// The log-likelihood that a change must gain: some ten seconds at a lag that is 40 ms better.
const COST_OF_A_CHANGE: f32 = 12.0;
/// Sound mostly slips where the picture is cut.
const COST_INSIDE_A_CLIP: f32 = 3.0;
const SEED_SECONDS: usize = 20;
const SEEDS: usize = 8;
const ROUNDS: usize = 3;

/// It lasts until the next one begins.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub first_frame: u32,
    #[serde(rename = "lag_ms")]
    pub lag: Lag,
}

impl Section {
    /// Whether the lag moves in several steps that all go one way, as under a wrong frame rate.
    pub fn is_a_drift(sections: &[Self]) -> bool {
        let lags = || sections.iter().map(|section| section.lag.milliseconds());
        sections.len() > 2 && (lags().is_sorted() || lags().rev().is_sorted())
    }
}

/// Up to a second of one clip.
struct Block {
    frames: Vec<Frame>,
    starts_a_clip: bool,
}

impl LagMeter {
    /// Stretches that each have a clear lag of their own; none where one lag does for all.
    pub fn find_sections(&self, traces: &[OpeningTrace]) -> Vec<Section> {
        let blocks = self.blocks(traces);
        let Some(mut weights) = self.first_weights(&blocks) else { return Vec::new() };
        let mut path = Vec::new();
        for _ in 0..ROUNDS {
            path = self.cheapest_path(&blocks, &weights);
            let rows = blocks.iter().zip(&path).flat_map(|(b, &lag)| self.rows(&b.frames, lag));
            weights = regress(rows, &self.bands).0;
        }

        let changes = (0..path.len()).filter(|&block| block == 0 || path[block] != path[block - 1]);
        let mut starts = Vec::from_iter(changes);
        while starts.len() > 1 {
            let kept = self.distinct_sections(&blocks, &starts);
            if kept.len() == starts.len() {
                let lags = || kept.iter().map(|(_, lag)| lag.milliseconds());
                let spread = lags().max().unwrap_or(0) - lags().min().unwrap_or(0);
                let section = |&(block, lag): &(usize, Lag)| Section {
                    first_frame: blocks[block].frames[0].0,
                    lag,
                };
                return kept.iter().filter(|_| spread > MAX_DRIFT_MS).map(section).collect();
            }
            starts = [0].into_iter().chain(kept.iter().skip(1).map(|kept| kept.0)).collect();
        }
        Vec::new()
    }

    fn blocks(&self, traces: &[OpeningTrace]) -> Vec<Block> {
        let of_clip = |trace: &OpeningTrace| -> Vec<Block> {
            let block = |(number, frames): (usize, &[Frame])| Block {
                frames: frames.into(),
                starts_a_clip: number == 0,
            };
            let size = self.rate.per_second().round() as usize;
            self.frames(trace).chunks(size).enumerate().map(block).collect()
        };
        traces.iter().flat_map(of_clip).collect()
    }

    /// From the short stretch that is explained best. Over the whole, two lags would blur them.
    fn first_weights(&self, blocks: &[Block]) -> Option<Array1<f32>> {
        let stretches = Vec::from_iter(blocks.chunks(SEED_SECONDS));
        let tried = evenly(stretches.len(), SEEDS).map(|stretch| {
            let frames = joined(stretches[stretch]);
            (peak(&self.curve(&frames)), frames)
        });
        let (best, frames) = tried.max_by(|a, b| a.0.r.total_cmp(&b.0.r))?;
        Some(regress(self.rows(&frames, best.lag), &self.bands).0)
    }

    /// A lag for each block, by Viterbi's method.
    fn cheapest_path(&self, blocks: &[Block], weights: &Array1<f32>) -> Vec<Lag> {
        let (heard, lags) = (self.bands.dot(weights), self.trial_lags());
        let squared_misses = |block: &Block| -> Vec<f32> {
            let at = |&lag: &Lag| {
                let miss = |&(frame, opening): &Frame| {
                    (opening - self.row(frame, lag).map_or(0.0, |row| heard[row])).powi(2)
                };
                block.frames.iter().map(miss).sum()
            };
            lags.iter().map(at).collect()
        };
        let misses: Vec<Vec<f32>> = blocks.par_iter().map(squared_misses).collect();
        // Against the whole movement and not what is left of it, so that clean footage is not cut finer.
        let power = mean(blocks.iter().flat_map(|b| &b.frames).map(|(_, opening)| opening.powi(2)));
        let scale = VALUES_PER_SECOND / self.rate.per_second() as f32 / power.max(1e-12);

        let cheapest = |costs: &[f32]| {
            (0..costs.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).unwrap_or(0)
        };
        let mut costs = vec![0.0; lags.len()];
        let mut came_from: Vec<(usize, Vec<bool>)> = Vec::new();
        for (block, misses) in blocks.iter().zip(&misses) {
            let best = cheapest(&costs);
            let least = costs[best];
            let change = COST_OF_A_CHANGE + COST_INSIDE_A_CLIP * f32::from(!block.starts_a_clip);
            came_from.push((best, costs.iter().map(|cost| cost - least > change).collect()));
            for (cost, miss) in costs.iter_mut().zip(misses) {
                *cost = (*cost - least).min(change) + scale * miss;
            }
        }
        let (mut path, mut at) = (Vec::new(), cheapest(&costs));
        for (best, changed) in came_from.iter().rev() {
            path.push(lags[at]);
            at = if changed[at] { *best } else { at };
        }
        path.reverse();
        path
    }

    /// Of the sections that begin at the blocks `starts`, those that are long, clear and unlike the last.
    fn distinct_sections(&self, blocks: &[Block], starts: &[usize]) -> Vec<(usize, Lag)> {
        let ends = starts.iter().skip(1).copied().chain([blocks.len()]);
        let mut kept = Vec::from_iter(starts.iter().zip(ends).filter_map(|(&start, end)| {
            let frames = joined(&blocks[start..end]);
            let is_long = self.rate.seconds(frames.len() as f64) >= MIN_SECTION_SECONDS;
            let peak = is_long.then(|| peak(&self.curve(&frames)))?;
            peak.clear.then_some((start, peak.lag))
        }));
        kept.dedup_by(|a, b| (a.1.milliseconds() - b.1.milliseconds()).abs() < MIN_STEP_MS);
        kept
    }
}

fn joined(blocks: &[Block]) -> Vec<Frame> {
    blocks.iter().flat_map(|block| block.frames.iter().copied()).collect()
}
