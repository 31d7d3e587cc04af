//! Raises the parts of an utterance that are far quieter than the rest, so that they move the mouth.

use std::ops::Range;

/// Each utterance is normalised to this peak RMS level.
pub(super) const TARGET_PEAK: f32 = 0.2;
/// Gains are computed for blocks of 40 ms.
const BLOCK_SAMPLES: usize = 640;
/// A stretch's level is that of its loudest block within this reach, which spans any stop or breath.
const REACH_BLOCKS: usize = 8;
const SMOOTHING_BLOCKS: usize = 2;
/// Ordinary speech varies by this much within a sentence, and is left alone.
const ORDINARY_DB: f32 = 16.0;
/// A raised stretch stays this far below the loudest one.
const HEADROOM_DB: f32 = 6.0;
const MAX_GAIN_DB: f32 = 30.0;

/// `speech` is the range of `samples` that is spoken. The audio around it gets the gain of its ends.
pub(super) fn raise_quiet_parts(samples: &mut [f32], speech: Range<usize>) {
    let level_db = |block: &[f32]| {
        let power = block.iter().map(|sample| sample * sample).sum::<f32>() / BLOCK_SAMPLES as f32;
        10.0 * (power + 1e-12).log10()
    };
    let spoken = samples.get(speech.clone()).unwrap_or_default();
    let levels = Vec::from_iter(spoken.chunks(BLOCK_SAMPLES).map(level_db));
    let Some(last) = levels.len().checked_sub(1) else { return };
    let near = |block: usize, reach: usize| block.saturating_sub(reach)..=last.min(block + reach);
    let loudest = |levels: &[f32]| levels.iter().copied().fold(f32::MIN, f32::max);
    let peak_db = loudest(&levels);
    let gains_db = Vec::from_iter((0..=last).map(|block| {
        let deficit = peak_db - loudest(&levels[near(block, REACH_BLOCKS)]);
        (2.0 * (deficit - ORDINARY_DB)).min(deficit - HEADROOM_DB).clamp(0.0, MAX_GAIN_DB)
    }));
    let gains = Vec::from_iter((0..=last).map(|block| {
        let window = gains_db[near(block, SMOOTHING_BLOCKS)].iter().copied();
        10f32.powf(alive_math::statistics::mean(window) / 20.0)
    }));
    for (index, sample) in samples.iter_mut().enumerate() {
        let position = index.saturating_sub(speech.start + BLOCK_SAMPLES / 2);
        let [from, to] = [0, 1].map(|next| gains[(position / BLOCK_SAMPLES + next).min(last)]);
        *sample *= from + (to - from) * (position % BLOCK_SAMPLES) as f32 / BLOCK_SAMPLES as f32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_stretch_far_below_the_peak_is_raised() {
        let level_at_end = |quiet: f32, samples: usize| {
            let mut sound = [vec![1.0; 16_000], vec![quiet; samples]].concat();
            let length = sound.len();
            raise_quiet_parts(&mut sound, 0..length);
            assert_eq!(sound[..16_000], [1.0; 16_000]);
            sound[length - 1]
        };
        assert_eq!(level_at_end(0.2, 16_000), 0.2);
        assert_eq!(level_at_end(0.03, 3200), 0.03);
        assert!((level_at_end(0.03, 16_000) - 0.5).abs() < 0.02);
    }
}
