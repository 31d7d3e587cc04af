//! The built-in driver: log-mel features, and mouth curves from rules of thumb about formants.

use std::ops::Range;

use alive_media::Audio;
use ndarray::{Array2, ArrayView1, s};

use crate::bands::{MIN_SPEECH_POWER, Spectrum, mel_grid_hz};
use crate::{SpeechError, SpeechFeatures};

/// This is hashed into the identity of every driver that uses these features or curves.
pub const REVISION: &str = "spectral 1";
const BANDS: usize = 64;
/// The hop is 10 ms. Each row holds two frames, which keeps a plosive distinct from its vowel.
const HOP: usize = 160;
/// Power 60 dB below the speech level counts as silence, which hides the microphone's noise.
const MIN_POWER: f32 = 1e-6;
/// A smoothing kernel over frames 10 ms apart. It is symmetric, so it adds no delay.
const SMOOTHING: [f32; 7] = [0.06, 0.13, 0.2, 0.22, 0.2, 0.13, 0.06];

/// The phonetic cues of one frame, each from 0 to 1.
#[derive(Clone, Copy)]
struct Cues {
    /// Energy around the first formant, which rises as the jaw drops.
    open: f32,
    /// A vowel with little energy above 1.3 kHz, because rounded lips lower the second formant.
    round: f32,
    /// A vowel with a high second formant, as in "see".
    spread: f32,
    /// Hiss, as in "s", which shows the teeth.
    hiss: f32,
}

type Curve = (&'static str, fn(Cues) -> f32);

const CURVES: [Curve; 9] = [
    ("jawOpen", |c| 0.28 * c.open + 0.03 * c.hiss),
    ("mouthFunnel", |c| 0.25 * c.round),
    ("mouthPucker", |c| 0.3 * c.round),
    ("mouthStretchLeft", |c| 0.2 * c.spread + 0.1 * c.hiss),
    ("mouthStretchRight", |c| 0.2 * c.spread + 0.1 * c.hiss),
    ("mouthLowerDownLeft", |c| 0.15 * c.open + 0.25 * c.hiss),
    ("mouthLowerDownRight", |c| 0.15 * c.open + 0.25 * c.hiss),
    ("mouthUpperUpLeft", |c| 0.1 * c.open + 0.15 * c.hiss),
    ("mouthUpperUpRight", |c| 0.1 * c.open + 0.15 * c.hiss),
];

/// The ARKit name of each curve.
pub fn curve_names() -> Vec<String> {
    CURVES.iter().map(|&(name, _)| name.into()).collect()
}

pub fn encode(audio: Audio) -> Result<SpeechFeatures, SpeechError> {
    let spectrum = Spectrum::compute(audio, BANDS, HOP)?;
    // The lower bound stops a silent file from being amplified to the level of speech.
    let level = spectrum.speech_power().max(10.0 * MIN_SPEECH_POWER);
    let power = spectrum.power / level;
    let (frames, rows) = (power.nrows(), power.nrows() / 2);

    let regions = [450.0..1300.0, 1300.0..3200.0, 3800.0..8000.0].map(bands_within);
    let cues: Vec<Cues> = power.outer_iter().map(|frame| measure_cues(frame, &regions)).collect();
    let curves = Array2::from_shape_fn((rows, CURVES.len()), |(row, curve)| {
        let near = |tap: usize| (2 * row + tap).saturating_sub(SMOOTHING.len() / 2).min(frames - 1);
        let taps = SMOOTHING.iter().enumerate();
        taps.map(|(tap, weight)| weight * CURVES[curve].1(cues[near(tap)])).sum()
    });

    let (mut values, _) =
        power.mapv_into(|power| (power + MIN_POWER).log10()).into_raw_vec_and_offset();
    values.truncate(rows * 2 * BANDS);
    let features = Array2::from_shape_vec((rows, 2 * BANDS), values).expect("whole rows");
    Ok(SpeechFeatures { features, curves, seconds: spectrum.seconds })
}

fn bands_within(hz: Range<f32>) -> Range<usize> {
    let below = |limit: f32| (0..BANDS).filter(|band| mel_grid_hz(band + 1, BANDS) < limit).count();
    below(hz.start)..below(hz.end)
}

fn measure_cues(frame: ArrayView1<f32>, regions: &[Range<usize>; 3]) -> Cues {
    let [low_db, mid_db, high_db] =
        regions.clone().map(|bands| 10.0 * (frame.slice(s![bands]).sum() + MIN_POWER).log10());
    let ramp = |value: f32, from: f32, to: f32| ((value - from) / (to - from)).clamp(0.0, 1.0);
    let vowel = ramp(low_db.max(mid_db), -30.0, -15.0);
    Cues {
        open: ramp(low_db.max(mid_db + 3.0), -32.0, 0.0),
        round: vowel * ramp(low_db - mid_db, 12.0, 26.0),
        spread: vowel * ramp(mid_db - low_db, -6.0, 6.0),
        hiss: ramp(high_db, -40.0, -20.0) * ramp(high_db - low_db, -5.0, 10.0),
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;
    use crate::BandEnergies;

    /// Writes three seconds of audio, with a vowel-like chord in the middle second.
    fn chord(gain: f32) -> tempfile::NamedTempFile {
        let sample = |i: i32| {
            let tones: f32 =
                [700.0, 1100.0].iter().map(|hz| (TAU * hz * i as f32 / 16e3).sin()).sum();
            if (16_000..32_000).contains(&i) { gain * tones } else { 0.0 }
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        alive_media::write_wav(file.path(), &Vec::from_iter((0..48_000).map(sample))).unwrap();
        file
    }

    #[test]
    fn the_jaw_opens_in_sync_with_the_audio() {
        let jaw = encode(Audio::File(chord(0.3).path())).unwrap().curves.column(0).to_vec();
        assert!(jaw[40] == 0.0 && jaw[75] > 0.25 && jaw[110] == 0.0);
        let centre = jaw.iter().zip(0..).map(|(j, row)| j * row as f32).sum::<f32>()
            / jaw.iter().sum::<f32>();
        assert!((centre - 75.0).abs() < 0.1, "{centre}");
    }

    #[test]
    fn features_do_not_depend_on_the_level() {
        let [loud, quiet] =
            [0.4, 0.04].map(|gain| encode(Audio::File(chord(gain).path())).unwrap());
        assert!((loud.features - quiet.features).iter().all(|difference| difference.abs() < 0.05));
    }

    #[test]
    fn silence_moves_nothing_and_is_not_speech() {
        let curves = encode(Audio::Samples(&[0.0; 48_000])).unwrap().curves;
        assert!(curves.iter().all(|&value| value == 0.0));
        assert!(!BandEnergies::from_file(chord(0.0).path()).unwrap().has_speech);
        assert!(BandEnergies::from_file(chord(0.1).path()).unwrap().has_speech);
    }
}
