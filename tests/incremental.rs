//! Tests that after any edit of a profile, a build that reuses its cache equals one that does not.

use std::collections::BTreeMap;

use alive_synthetic::Take;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sandbox::{LATE, OFFLINE_DRIVER, PERSON, PROFILE, Sandbox};

/// The short takes have equal numbers of clips, so their order shows only in their contents.
const TAKES: [Take; 4] = [
    Take { name: "long", clips: 20, clip_frames: 50, ..LATE },
    Take { name: "a", seed: 11, clips: 2, clip_frames: 50, audio_lag_ms: 0 },
    Take { name: "b", seed: 12, clips: 2, clip_frames: 50, audio_lag_ms: 0 },
    Take { name: "c", seed: 13, clips: 2, clip_frames: 50, audio_lag_ms: 0 },
];
/// Each setting, and the values between which it switches.
const SETTINGS: [(&str, [&str; 2]); 11] = [
    ("about", ["'one'", "'two'"]),
    ("mapping.mouthPucker", ["'mouthPucker'", "'mouthFunnel'"]),
    ("lag.search_ms", ["600", "500"]),
    ("ceiling.points", ["100", "120"]),
    ("shapes.count", ["2", "3"]),
    ("shapes.frames", ["100", "120"]),
    ("rehearsal.minutes", ["0.3", "0.4"]),
    ("network.width", ["8", "16"]),
    ("loss.points", ["50", "60"]),
    ("train.steps", ["4", "6"]),
    ("split.seed", ["0", "1"]),
];

struct Profile {
    /// Each recording's name, its take, and any more lines.
    recordings: Vec<(String, &'static str, &'static str)>,
    choices: [bool; SETTINGS.len()],
}

impl Profile {
    fn text(&self) -> String {
        let settings = SETTINGS.iter().zip(self.choices);
        let settings = settings
            .map(|((key, values), choice)| format!("{key} = {}\n", values[usize::from(choice)]));
        let recordings = self.recordings.iter().map(|(name, take, lines)| {
            format!("[[recording]]\nname = '{name}'\ntracks = '../{take}'\nsound = '../{take}.wav'\nfps = 25\n{lines}\n")
        });
        let fixed = "faces = '../faces.npy'\nreshape = false\nshapes.rounds = 1\nceiling.steps = 4";
        format!("{OFFLINE_DRIVER}\n{fixed}\n{}", String::from_iter(settings.chain(recordings)))
    }

    /// The first recording stays, because it has the held-out clips.
    fn edit(&mut self, kind: usize, rng: &mut ChaCha8Rng) {
        let (short, index) = (1..self.recordings.len(), rng.random_range(1..self.recordings.len()));
        match kind {
            0 => self.recordings[short].rotate_left(1),
            1 => self.recordings[index].0.push('x'),
            2 => {
                self.recordings[index].2 =
                    ["exclude = [[0, 0.5]]", "sections = [0, 2]"].choose(rng).unwrap()
            }
            3 => drop(self.recordings.remove(index)),
            _ => (0..3).for_each(|_| self.choices[rng.random_range(0..SETTINGS.len())] ^= true),
        }
    }
}

fn build(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let build = "build me --trust-gates --until mouth";
    if sandbox.run(build).code == 3 {
        sandbox.expect(0, "signoff me exclusion --note test");
    }
    sandbox.expect(0, build);
    let mut files = sandbox.hashes("creators/me/build/cache");
    files.retain(|name, _| !name.ends_with("hashes.json"));
    files
}

#[test]
fn an_incremental_build_equals_a_clean_one() {
    let (sandbox, mut rng) = (Sandbox::empty(), ChaCha8Rng::seed_from_u64(15));
    TAKES.iter().for_each(|take| take.write(&PERSON, &sandbox.path("")).unwrap());
    let recordings = TAKES.iter().map(|take| (take.name.into(), take.name, "")).collect();
    let mut profile = Profile { recordings, choices: Default::default() };
    sandbox.write(PROFILE, profile.text());
    build(&sandbox);

    let mut kinds = [0, 1, 2, 3, 4, 4];
    kinds.shuffle(&mut rng);
    for kind in kinds {
        profile.edit(kind, &mut rng);
        sandbox.write(PROFILE, profile.text());
        let incremental = build(&sandbox);
        sandbox.expect(0, "clean me");
        let mut different = build(&sandbox);
        assert!(different.len() > 50);
        different.retain(|name, hash| incremental.get(name) != Some(hash));
        assert!(different.is_empty(), "{:#?} after\n{}", different.keys(), profile.text());
    }
}
