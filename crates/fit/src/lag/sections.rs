//! Finds where a recording's lag changes.

use alive_math::statistics::{evenly_spaced, mean};
use ndarray::Array1;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::meter::{Frame, LagMeter, OpeningTrace, regress};
use super::offset::Lag;
use super::report::{MAX_DRIFT_MS, peak, spread_ms};

/// This much speech is enough to measure a lag to within about 10 ms.
const MIN_SECTION_SECONDS: f64 = 10.0;
/// Neighbouring sections whose lags are closer than this are merged.
const MIN_STEP_MS: i32 = 20;
/// The high-passed mouth opening has about this many independent values a second.
const VALUES_PER_SECOND: f32 = 8.0;
/// The log-likelihood penalty for changing lag. It equals the cost of a 40 ms error for 10 s.
const CHANGE_COST: f32 = 12.0;
/// A change inside a clip costs this much more, because audio mostly slips at cuts in the video.
const MID_CLIP_COST: f32 = 3.0;
const INITIAL_FIT_SECONDS: usize = 20;
const INITIAL_FITS: usize = 8;
const ROUNDS: usize = 3;

/// A stretch of a recording with one lag. It lasts until the next section begins.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub first_frame: u32,
    #[serde(rename = "lag_ms")]
    pub lag: Lag,
}

impl Section {
    /// Whether the lag moves in several steps that all go one way, as under a wrong frame rate.
    pub fn is_drift(sections: &[Self]) -> bool {
        let lags = || sections.iter().map(|section| section.lag.milliseconds());
        sections.len() > 2 && (lags().is_sorted() || lags().rev().is_sorted())
    }
}

/// Up to a second of one clip.
struct Block {
    frames: Vec<Frame>,
    starts_clip: bool,
}

impl LagMeter {
    /// Splits the recording into sections with clear lags. `current` is the lag of all the traces.
    /// The result is empty if all lags are within `MAX_DRIFT_MS` of each other, or of `current`.
    pub fn find_sections(&self, traces: &[OpeningTrace], current: Lag) -> Vec<Section> {
        let blocks = self.blocks(traces);
        let Some(mut weights) = self.initial_weights(&blocks) else { return Vec::new() };
        let mut path = Vec::new();
        for _ in 0..ROUNDS {
            path = self.cheapest_path(&blocks, &weights);
            let rows = blocks.iter().zip(&path).flat_map(|(b, &lag)| self.pairs(&b.frames, lag));
            weights = regress(rows, &self.bands).0;
        }

        let changes = (0..path.len()).filter(|&block| block == 0 || path[block] != path[block - 1]);
        let mut starts = Vec::from_iter(changes);
        while starts.len() > 1 {
            let sections = self.distinct_sections(&blocks, &starts);
            if sections.len() == starts.len() {
                let lags = || sections.iter().map(|&(_, lag)| lag);
                let differs = |lag: Lag| spread_ms([lag, current].into_iter()) > MAX_DRIFT_MS;
                let is_needed = spread_ms(lags()) > MAX_DRIFT_MS && lags().any(differs);
                let start = |block: usize| blocks[block].frames[0].0;
                let section = |&(b, lag): &(usize, Lag)| Section { first_frame: start(b), lag };
                return if is_needed { sections.iter().map(section).collect() } else { Vec::new() };
            }
            starts = [0].into_iter().chain(sections.iter().skip(1).map(|s| s.0)).collect();
        }
        Vec::new()
    }

    fn blocks(&self, traces: &[OpeningTrace]) -> Vec<Block> {
        let (size, mut blocks) = (self.rate.per_second().round() as usize, Vec::new());
        for trace in traces {
            for (index, frames) in self.filtered_frames(trace).chunks(size).enumerate() {
                blocks.push(Block { frames: frames.into(), starts_clip: index == 0 });
            }
        }
        blocks
    }

    /// Fits band weights on the short stretch that correlates best. A long one could mix two lags.
    fn initial_weights(&self, blocks: &[Block]) -> Option<Array1<f32>> {
        let stretches = Vec::from_iter(blocks.chunks(INITIAL_FIT_SECONDS));
        let fits = evenly_spaced(stretches.len(), INITIAL_FITS).map(|stretch| {
            let frames = join_frames(stretches[stretch]);
            (peak(&self.curve(&frames)), frames)
        });
        let (best, frames) = fits.max_by(|a, b| a.0.r.total_cmp(&b.0.r))?;
        Some(regress(self.pairs(&frames, best.lag), &self.bands).0)
    }

    /// Chooses a lag for each block with the Viterbi algorithm.
    fn cheapest_path(&self, blocks: &[Block], weights: &Array1<f32>) -> Vec<Lag> {
        let (predicted, lags) = (self.bands.dot(weights), self.trial_lags());
        let squared_errors = |block: &Block| -> Vec<f32> {
            let block_error = |&lag: &Lag| {
                let error = |&(frame, opening): &Frame| {
                    (opening - self.audio_row(frame, lag).map_or(0.0, |row| predicted[row])).powi(2)
                };
                block.frames.iter().map(error).sum()
            };
            lags.iter().map(block_error).collect()
        };
        let errors: Vec<Vec<f32>> = blocks.par_iter().map(squared_errors).collect();
        // Scale by the signal's power. The residual's would give clean footage too many sections.
        let power = mean(blocks.iter().flat_map(|b| &b.frames).map(|(_, opening)| opening.powi(2)));
        let scale = VALUES_PER_SECOND / self.rate.per_second() as f32 / power.max(1e-12);

        let cheapest = |costs: &[f32]| {
            (0..costs.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).unwrap_or(0)
        };
        let mut costs = vec![0.0; lags.len()];
        let mut backpointers: Vec<(usize, Vec<bool>)> = Vec::new();
        for (block, errors) in blocks.iter().zip(&errors) {
            let best = cheapest(&costs);
            let min_cost = costs[best];
            let penalty = CHANGE_COST + MID_CLIP_COST * f32::from(!block.starts_clip);
            backpointers.push((best, costs.iter().map(|cost| cost - min_cost > penalty).collect()));
            for (cost, error) in costs.iter_mut().zip(errors) {
                *cost = (*cost - min_cost).min(penalty) + scale * error;
            }
        }
        let (mut path, mut state) = (Vec::new(), cheapest(&costs));
        for (best, changed) in backpointers.iter().rev() {
            path.push(lags[state]);
            state = if changed[state] { *best } else { state };
        }
        path.reverse();
        path
    }

    /// Returns the start and lag of each section that is long, clear and unlike the one before.
    fn distinct_sections(&self, blocks: &[Block], starts: &[usize]) -> Vec<(usize, Lag)> {
        let ends = starts.iter().skip(1).copied().chain([blocks.len()]);
        let mut sections = Vec::from_iter(starts.iter().zip(ends).filter_map(|(&start, end)| {
            let frames = join_frames(&blocks[start..end]);
            let is_long = self.rate.seconds(frames.len() as f64) >= MIN_SECTION_SECONDS;
            let peak = is_long.then(|| peak(&self.curve(&frames)))?;
            peak.clear.then_some((start, peak.lag))
        }));
        sections.dedup_by(|a, b| (a.1.milliseconds() - b.1.milliseconds()).abs() < MIN_STEP_MS);
        sections
    }
}

fn join_frames(blocks: &[Block]) -> Vec<Frame> {
    blocks.iter().flat_map(|block| block.frames.iter().copied()).collect()
}
