//! Times one step of a control stack with a MetaHuman's 263 controls.

use std::hint::black_box;
use std::time::Instant;

use alive_animation::character::{Character, CharacterAsset, CharacterOptions};
use alive_controls::Transport;
use alive_retarget::RigAnatomy;
use alive_rig::Face;
use serde::Serialize;

const STEPS: usize = 20_000;
const STEP_SECONDS: f64 = 1.0 / 60.0;

/// Each pair of times holds the median and the 99th percentile, in microseconds.
#[derive(Serialize)]
pub struct StackTiming {
    pub controls: usize,
    pub keys: usize,
    pub step_us: [f64; 2],
    /// The time of a whole character step, which adds idle motion, eye aim and the lip guard.
    pub character_step_us: [f64; 2],
}

/// Measures with speech, two poses, two clips and a program all active.
pub fn time_stack() -> StackTiming {
    const VALID: &str = "the stand-in and the default stack are valid";
    let rig = alive_rig_import::dna::Dna::parse(alive_synthetic::stand_in_metahuman())
        .and_then(|dna| dna.rig(0))
        .expect(VALID);
    let (lips, face) = (RigAnatomy::new(&rig).expect(VALID).mouth, Face::plain(rig));
    let asset = CharacterAsset::new(&face, None, None, Some(&lips), Default::default());
    let mut character = Character::new(asset.into(), &CharacterOptions::default()).expect(VALID);
    let (mixer, stack) = (&mut character.mixer.clone(), character.mixer.stack().clone());
    for mixer in [&mut character.mixer, mixer] {
        for clip in 0..stack.clip_names().count() {
            mixer.transport(clip, Transport::Loop(true)).expect(VALID);
            mixer.transport(clip, Transport::Play).expect(VALID);
        }
        mixer.start(0).expect(VALID);
        for pose in ["happy", "surprised"] {
            mixer.feed(stack.pose_weight(pose).expect(VALID), 0.5);
        }
    }
    let speech = [0.0, 0.1, 0.3].map(|jaw| face.rig().arkit_values(&[("jawOpen", jaw)]));
    StackTiming {
        controls: stack.leaves.morph_count,
        keys: stack.keys().len(),
        step_us: time_steps_us(STEPS, |step| {
            mixer.feed_speech(&speech[step % 3]);
            mixer.step(STEP_SECONDS);
            black_box(mixer.leaves());
        }),
        character_step_us: time_steps_us(STEPS / 20, |step| {
            drop(black_box(character.step(step as f64 * STEP_SECONDS, &speech[step % 3])))
        }),
    }
}

fn time_steps_us(steps: usize, mut step: impl FnMut(usize)) -> [f64; 2] {
    let time_step = |index| {
        let start = Instant::now();
        step(index);
        1e6 * start.elapsed().as_secs_f64()
    };
    let mut times = Vec::from_iter((0..steps).map(time_step));
    times.sort_by(f64::total_cmp);
    [times[steps / 2], times[steps * 99 / 100]]
}
