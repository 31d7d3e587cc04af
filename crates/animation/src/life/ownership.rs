//! Which behaviour has which part of the character.

use std::f32::consts::TAU;

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::life::motion::{TICK, ease};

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

/// From the lowest priority to the highest.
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

/// What a character can be made to do at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reaction {
    /// An attentive hold: no movement of its own, and no blink.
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

/// What a behaviour would do with the parts that it claims. A part that it leaves at 0 is reserved.
#[derive(Clone, Copy, Default)]
pub(crate) struct Contribution {
    pub head: Vec3,
    pub body: Vec3,
    pub face: f32,
    pub tail: f32,
}

struct Act {
    behaviour: Behaviour,
    parts: &'static [Part],
    /// Rising, whole and falling.
    seconds: [f32; 3],
    movement: fn(f32) -> Contribution,
}

/// In the order of [`Reaction`], which is that of their priorities.
const ACTS: [Act; 4] = [
    Act {
        behaviour: Behaviour::Still,
        parts: &[Part::HeadMovement, Part::Body, Part::Tail],
        seconds: [0.4, 2.0, 0.6],
        movement: |_| Contribution::default(),
    },
    Act {
        behaviour: Behaviour::Nod,
        parts: &[Part::HeadMovement],
        seconds: [0.15, 0.7, 0.3],
        movement: |time| Contribution {
            head: Vec3::Y * -3.5 * (1.0 - (TAU * 1.9 * time).cos()),
            ..Default::default()
        },
    },
    Act {
        behaviour: Behaviour::Poke,
        parts: &[Part::Face, Part::Body],
        seconds: [0.1, 0.4, 0.7],
        movement: |_| Contribution { face: 1.0, body: Vec3::Y * 1.5, ..Default::default() },
    },
    Act {
        behaviour: Behaviour::Shake,
        parts: &[Part::HeadAim, Part::HeadMovement, Part::Body, Part::Tail],
        seconds: [0.2, 0.7, 0.4],
        movement: |time| {
            let swing = |late: f32| (TAU * 2.4 * (time - late)).sin();
            Contribution {
                head: Vec3::X * 9.0 * swing(0.0),
                body: Vec3::X * swing(0.05),
                face: 0.0,
                tail: swing(0.12),
            }
        },
    },
];

/// The reactions that are under way.
pub(crate) struct Reactions {
    since_start: [f32; 4],
    /// The time that each movement has run. A reaction that is repeated carries on from there.
    clocks: [f32; 4],
}

/// What is let through.
pub(crate) struct Resolved {
    pub moves: Contribution,
    /// The share of the head's aim that is left to the look.
    pub head_aim: f32,
    pub owners: [Behaviour; 6],
}

impl Reactions {
    pub fn new() -> Self {
        Self { since_start: [f32::MAX; 4], clocks: [0.0; 4] }
    }

    pub fn start(&mut self, reaction: Reaction) {
        let number = reaction as usize;
        if let Some(act) = ACTS.get(number) {
            let now = self.envelope(number);
            if now == 0.0 {
                self.clocks[number] = 0.0;
            }
            // The inverse of the easing, so that the envelope rises from where it is.
            self.since_start[number] =
                act.seconds[0] * (0.5 - ((1.0 - 2.0 * now).asin() / 3.0).sin());
        }
    }

    pub fn holds_still(&self) -> bool {
        self.envelope(Reaction::Still as usize) > 0.0
    }

    fn envelope(&self, number: usize) -> f32 {
        let ([rise, whole, fall], time) = (ACTS[number].seconds, self.since_start[number]);
        ease(time / rise).min(1.0 - ease((time - rise - whole) / fall))
    }

    /// Lays each reaction over what has less priority, on its own parts and by its own envelope.
    pub fn tick(&mut self, rest: Contribution, looker: Behaviour) -> Resolved {
        let mut all = Resolved { moves: rest, head_aim: 1.0, owners: [Behaviour::Rest; 6] };
        all.owners[..=Part::HeadAim as usize].fill(looker);
        for (number, act) in ACTS.iter().enumerate() {
            self.since_start[number] += TICK;
            let share = self.envelope(number);
            if share == 0.0 {
                continue;
            }
            self.clocks[number] += TICK;
            let (own, moves) = ((act.movement)(self.clocks[number]), &mut all.moves);
            for &part in act.parts {
                all.owners[part as usize] = act.behaviour;
                match part {
                    Part::Eyes => {}
                    Part::HeadAim => all.head_aim *= 1.0 - share,
                    Part::HeadMovement => moves.head = moves.head.lerp(own.head, share),
                    Part::Body => moves.body = moves.body.lerp(own.body, share),
                    Part::Face => moves.face += (own.face - moves.face) * share,
                    Part::Tail => moves.tail += (own.tail - moves.tail) * share,
                }
            }
        }
        all
    }
}
