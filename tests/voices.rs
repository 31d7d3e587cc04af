//! Tests which sounds move the mouth: any speech does, and nothing else.

use std::f32::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sandbox::{Json, Sandbox};

const RATE: usize = 16_000;
const SENTENCE: &str = "Please be quiet because the baby is asleep in the next room";

fn say(sandbox: &Sandbox, voice: &str, text: &str) -> Vec<f32> {
    sandbox.say(voice, text, "said.wav");
    sandbox.samples("said.wav")
}

/// Keeps from the first to the last sample that reaches a share of the peak.
fn trimmed(samples: &[f32], share: f32) -> &[f32] {
    let peak = samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak));
    let is_loud = |sample: &f32| sample.abs() >= share * peak;
    &samples[samples.iter().position(is_loud).unwrap()..=samples.iter().rposition(is_loud).unwrap()]
}

/// Returns `jawOpen` in each frame of each sound.
fn jaws(sandbox: &Sandbox, sounds: &[Vec<f32>]) -> Vec<Vec<f32>> {
    sandbox.write("lines/notes.txt", "");
    for (index, samples) in sounds.iter().enumerate() {
        alive_media::write_wav(&sandbox.path(&format!("lines/{index}.wav")), samples).unwrap();
    }
    let report = sandbox.run_json(0, "perform me lines -o out --controls-only");
    let jaw = alive_rig::arkit::NAMES.iter().position(|name| *name == "jawOpen").unwrap();
    let read = |line: &serde_json::Value| {
        sandbox.npz(line["out"].string()).matrix("controls").unwrap().column(jaw).to_vec()
    };
    report["performances"].items().iter().map(read).collect()
}

fn range(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::MIN, f32::max)
        - values.iter().copied().fold(f32::MAX, f32::min)
}

#[test]
fn single_words_move_the_mouth_in_any_voice_level_and_trim() {
    let (sandbox, mut sounds) = (Sandbox::promoted(), Vec::new());
    for (row, voice) in ["en", "en-us+f3", "en+m3", "en-gb-scotland+f4", "en+m7"].iter().enumerate()
    {
        for (column, word) in "yes no stop six eight go hi what up wait".split(' ').enumerate() {
            let (gain, share) =
                ([1.0, 0.1, 0.01][column % 3], [0.0, 0.02, 0.05, 0.1][(row + column) % 4]);
            let samples = say(&sandbox, voice, word);
            sounds
                .push(Vec::from_iter(trimmed(&samples, share).iter().map(|sample| gain * sample)));
        }
    }
    let ranges = Vec::from_iter(jaws(&sandbox, &sounds).iter().map(|jaw| range(jaw)));
    assert!(ranges.iter().filter(|&&range| range > 0.02).count() >= 49, "{ranges:?}");
}

#[test]
fn a_whisper_and_the_quiet_end_of_a_sentence_move_the_mouth() {
    let sandbox = Sandbox::promoted();
    let mut fading = say(&sandbox, "en", SENTENCE);
    let third = fading.len() / 3;
    fading[third..].iter_mut().for_each(|sample| *sample *= 0.03);
    let sounds =
        [fading, say(&sandbox, "en+whisper", SENTENCE), say(&sandbox, "en+whisperf", SENTENCE)];
    for (jaw, sound) in jaws(&sandbox, &sounds).iter().zip(&sounds) {
        let path = sandbox.path("said.wav");
        alive_media::write_wav(&path, sound).unwrap();
        let resting =
            sandbox.run_json(0, "perform me said.wav -o a.npz --controls-only")["resting_frames"]
                .number();
        assert!(
            resting == 0.0 && range(&jaw[jaw.len() * 2 / 3..jaw.len() - 6]) > 0.02,
            "{resting} {jaw:?}"
        );
    }
}

#[test]
fn music_hum_and_room_tone_leave_the_mouth_at_rest() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut tune = |chord: &[f32], harmonics: u8, decay: f32| {
        let notes = Vec::from_iter(
            (0..16).map(|_| 147.0 * 2f32.powf(rng.random_range(0..14) as f32 / 12.0)),
        );
        let sample = |index: usize| {
            let (note, time) =
                (notes[index / (RATE / 2)], (index % (RATE / 2)) as f32 / RATE as f32);
            let partials =
                chord.iter().flat_map(|ratio| (1..=harmonics).map(move |n| (ratio, f32::from(n))));
            let wave: f32 =
                partials.map(|(ratio, n)| (TAU * note * ratio * n * time).sin() / n).sum();
            0.1 * wave * (-decay * time).exp() * (100.0 * time).min(1.0)
        };
        Vec::from_iter((0..8 * RATE).map(sample))
    };
    let mut sounds =
        vec![tune(&[1.0], 1, 0.0), tune(&[1.0], 8, 6.0), tune(&[1.0, 1.26, 1.5], 5, 2.0)];
    let hum = |index: usize| 0.01 * (50.0 * index as f32 / RATE as f32).fract();
    sounds.push((0..8 * RATE).map(|index| hum(index) + rng.random_range(-1e-3..1e-3)).collect());
    let ranges = Vec::from_iter(jaws(&Sandbox::promoted(), &sounds).iter().map(|jaw| range(jaw)));
    assert_eq!(ranges, [0.0; 4]);
}
