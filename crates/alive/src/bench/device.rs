//! The time of one step of a control stack with a MetaHuman's 263 controls.

use std::hint::black_box;
use std::time::Instant;

use alive_animation::character::{Character, CharacterAsset, CharacterOptions};
use alive_controls::Transport;
use alive_retarget::RigAnatomy;
use alive_rig::Face;
use serde::Serialize;

const STEPS: usize = 20_000;
const STEP_SECONDS: f64 = 1.0 / 60.0;

/// Each time is the median and the 99th percentile.
#[derive(Serialize)]
pub struct DeviceFigures {
    pub controls: usize,
    pub keys: usize,
    pub step_us: [f64; 2],
    /// With life, the eyes' aim and the lips' guard around the device.
    pub character_step_us: [f64; 2],
}

/// With speech, two poses, two clips and a program all at work.
pub fn time_device() -> DeviceFigures {
    const VALID: &str = "the stand-in and the default stack are valid";
    let rig = alive_rig_import::dna::Dna::parse(alive_synthetic::stand_in_metahuman())
        .and_then(|dna| dna.rig(0))
        .expect(VALID);
    let (lips, face) = (RigAnatomy::of(&rig).expect(VALID).mouth, Face::plain(rig));
    let puppet = CharacterAsset::new(&face, None, Some(&lips), Default::default());
    let mut character = Character::new(puppet.into(), &CharacterOptions::default()).expect(VALID);
    let (device, stack) = (&mut character.device.clone(), character.device.stack().clone());
    for own in [&mut character.device, device] {
        for clip in 0..stack.clip_names().count() {
            [Transport::Loop(true), Transport::Play]
                .into_iter()
                .for_each(|command| own.transport(clip, command).expect(VALID));
        }
        own.start(0).expect(VALID);
        ["happy", "surprised"]
            .into_iter()
            .for_each(|pose| own.feed(stack.pose_weight(pose).expect(VALID), 0.5));
    }
    let speech = [0.0, 0.1, 0.3].map(|jaw| face.rig().arkit_values(&[("jawOpen", jaw)]));
    DeviceFigures {
        controls: stack.leaves.morphs,
        keys: stack.keys().len(),
        step_us: microseconds(STEPS, |step| {
            device.feed_speech(&speech[step % 3]);
            device.step(STEP_SECONDS);
            black_box(device.leaves());
        }),
        character_step_us: microseconds(STEPS / 20, |step| {
            drop(black_box(character.step(step as f64 * STEP_SECONDS, &speech[step % 3])))
        }),
    }
}

fn microseconds(steps: usize, mut step: impl FnMut(usize)) -> [f64; 2] {
    let timed = |number| {
        let started = Instant::now();
        step(number);
        1e6 * started.elapsed().as_secs_f64()
    };
    let mut all = Vec::from_iter((0..steps).map(timed));
    all.sort_by(f64::total_cmp);
    [all[steps / 2], all[steps * 99 / 100]]
}
