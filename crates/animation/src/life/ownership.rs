//! Decides which behaviour controls each part of the character. That behaviour is the part's owner.

use std::f32::consts::TAU;

use alive_math::smoothstep;
use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::life::motion::TICK;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Eyes,
    HeadAim,
    HeadMovement,
    Face,
    Body,
    Tail,
}

/// The behaviours, from the lowest priority to the highest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Behaviour {
    #[default]
    Rest,
    Glance,
    Attention,
    Directed,
    Still,
    Nod,
    Poke,
    Shake,
}

/// A short action that a scene or a host application can trigger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reaction {
    /// An attentive pause, with no idle movement and no blink.
    Still,
    Nod,
    Poke,
    Shake,
    Blink,
}

impl Part {
    pub const ALL: [Self; 6] =
        [Self::Eyes, Self::HeadAim, Self::HeadMovement, Self::Face, Self::Body, Self::Tail];

    pub fn name(self) -> &'static str {
        ["eyes", "head_aim", "head_movement", "face", "body", "tail"][self as usize]
    }
}

impl Behaviour {
    pub const ALL: [Self; 8] = [
        Self::Rest,
        Self::Glance,
        Self::Attention,
        Self::Directed,
        Self::Still,
        Self::Nod,
        Self::Poke,
        Self::Shake,
    ];

    pub fn name(self) -> &'static str {
        ["rest", "glance", "attention", "directed", "still", "nod", "poke", "shake"][self as usize]
    }
}

/// The offsets that a behaviour gives the parts that it owns. An offset of 0 holds the part still.
#[derive(Clone, Copy, Default)]
pub(crate) struct Contribution {
    pub head: Vec3,
    pub body: Vec3,
    pub face: f32,
    pub tail: f32,
}

struct ReactionSpec {
    behaviour: Behaviour,
    parts: &'static [Part],
    /// The durations of the envelope's rise, hold and fall.
    seconds: [f32; 3],
    movement: fn(f32) -> Contribution,
}

/// These are in the order of [`Reaction`], which is also their order of priority.
const SPECS: [ReactionSpec; 4] = [
    ReactionSpec {
        behaviour: Behaviour::Still,
        parts: &[Part::HeadMovement, Part::Body, Part::Tail],
        seconds: [0.4, 2.0, 0.6],
        movement: |_| Contribution::default(),
    },
    ReactionSpec {
        behaviour: Behaviour::Nod,
        parts: &[Part::HeadMovement],
        seconds: [0.15, 0.7, 0.3],
        movement: |time| Contribution {
            head: Vec3::Y * -3.5 * (1.0 - (TAU * 1.9 * time).cos()),
            ..Default::default()
        },
    },
    ReactionSpec {
        behaviour: Behaviour::Poke,
        parts: &[Part::Face, Part::Body],
        seconds: [0.1, 0.4, 0.7],
        movement: |_| Contribution { face: 1.0, body: Vec3::Y * 1.5, ..Default::default() },
    },
    ReactionSpec {
        behaviour: Behaviour::Shake,
        parts: &[Part::HeadAim, Part::HeadMovement, Part::Body, Part::Tail],
        seconds: [0.2, 0.7, 0.4],
        movement: |time| {
            let swing = |lag: f32| (TAU * 2.4 * (time - lag)).sin();
            Contribution {
                head: Vec3::X * 9.0 * swing(0.0),
                body: Vec3::X * swing(0.05),
                face: 0.0,
                tail: swing(0.12),
            }
        },
    },
];

/// The progress of each reaction in [`SPECS`], in seconds.
pub(crate) struct Reactions {
    since_start: [f32; 4],
    /// The time passed to each `movement`. It is not reset if the reaction restarts while active.
    clocks: [f32; 4],
}

/// The movement after all priorities are applied.
pub(crate) struct MotionMix {
    pub motion: Contribution,
    /// The weight with which the head still follows the gaze.
    pub head_aim: f32,
    pub owners: [Behaviour; 6],
}

impl Reactions {
    pub fn new() -> Self {
        Self { since_start: [f32::MAX; 4], clocks: [0.0; 4] }
    }

    pub fn start(&mut self, reaction: Reaction) {
        let index = reaction as usize;
        if let Some(spec) = SPECS.get(index) {
            let level = self.envelope(index);
            if level == 0.0 {
                self.clocks[index] = 0.0;
            }
            // Inverting smoothstep makes the envelope rise from its current value.
            self.since_start[index] =
                spec.seconds[0] * (0.5 - ((1.0 - 2.0 * level).asin() / 3.0).sin());
        }
    }

    pub fn holds_still(&self) -> bool {
        self.envelope(Reaction::Still as usize) > 0.0
    }

    fn envelope(&self, index: usize) -> f32 {
        let ([rise, hold, fall], time) = (SPECS[index].seconds, self.since_start[index]);
        smoothstep(time / rise).min(1.0 - smoothstep((time - rise - hold) / fall))
    }

    /// Blends the reactions over the resting motion in priority order, each weighted by its envelope.
    pub fn tick(&mut self, rest: Contribution, gaze_owner: Behaviour) -> MotionMix {
        let mut mix = MotionMix { motion: rest, head_aim: 1.0, owners: [Behaviour::Rest; 6] };
        mix.owners[..=Part::HeadAim as usize].fill(gaze_owner);
        for (index, spec) in SPECS.iter().enumerate() {
            self.since_start[index] += TICK;
            let weight = self.envelope(index);
            if weight == 0.0 {
                continue;
            }
            self.clocks[index] += TICK;
            let (target, motion) = ((spec.movement)(self.clocks[index]), &mut mix.motion);
            for &part in spec.parts {
                mix.owners[part as usize] = spec.behaviour;
                match part {
                    Part::Eyes => {}
                    Part::HeadAim => mix.head_aim *= 1.0 - weight,
                    Part::HeadMovement => motion.head = motion.head.lerp(target.head, weight),
                    Part::Body => motion.body = motion.body.lerp(target.body, weight),
                    Part::Face => motion.face += (target.face - motion.face) * weight,
                    Part::Tail => motion.tail += (target.tail - motion.tail) * weight,
                }
            }
        }
        mix
    }
}
