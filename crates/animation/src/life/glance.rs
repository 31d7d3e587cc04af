//! Looking away from the partner, as people do in conversation.

use glam::{Vec2, Vec3};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};

use crate::life::talk::Talk;
use crate::life::{PARTNER, Settings, direction_of};

/// Each is a mean and a standard deviation in seconds, after Andrist, Mutlu and Gleicher (2013).
type Spread = [f32; 2];
const SPEAKING: [Spread; 2] = [[1.96, 0.32], [4.75, 1.39]];
const LISTENING: [Spread; 2] = [[1.14, 0.27], [7.21, 1.88]];
const THINKING_LENGTH: Spread = [3.54, 1.26];
const TURN_START_LENGTH: Spread = [2.3, 1.1];
const TURN_START_SHARE: f64 = 0.73;
const BEFORE_TURN_SECONDS: f64 = 1.03;
const BACK_BEFORE_END_SECONDS: f64 = 2.4;
/// With nobody speaking, the eyes wander more.
const ALONE: [Spread; 2] = [[1.5, 0.5], [3.0, 1.2]];
const SHORTEST_SECONDS: f64 = 0.6;
const DEGREES: [f32; 2] = [1.0, 25.0];
/// Right, left, down, up, and then the diagonals, with their shares.
const WAYS: [(f32, f32); 8] = [
    (180.0, 0.25),
    (0.0, 0.25),
    (270.0, 0.15),
    (90.0, 0.11),
    (225.0, 0.07),
    (315.0, 0.07),
    (45.0, 0.05),
    (135.0, 0.05),
];

pub(crate) struct Glances {
    rng: ChaCha8Rng,
    pub count: u32,
    place: Vec3,
    started: f64,
    ends: f64,
    next: f64,
    /// The start of the last turn that had its chance of a glance.
    greeted_turn: Option<f64>,
    was_thinking: bool,
}

impl Glances {
    pub fn new(mut rng: ChaCha8Rng) -> Self {
        let next = rng.random_range(0.6..2.0);
        Self {
            rng,
            count: 0,
            place: PARTNER,
            started: 0.0,
            ends: 0.0,
            next,
            greeted_turn: None,
            was_thinking: false,
        }
    }

    /// Where it looks, while it looks away.
    pub fn tick(&mut self, now: f64, talk: &Talk, settings: &Settings) -> Option<Vec3> {
        let (turn, conversation) = (talk.turn(now), talk.conversation);
        let is_ending =
            turn.is_some_and(|own| own.start <= now && own.end - now < BACK_BEFORE_END_SECONDS);
        // A performance opens on its partner.
        let coming = turn
            .map(|own| own.start)
            .filter(|start| start - now < BEFORE_TURN_SECONDS && now > SHORTEST_SECONDS);
        let opens_turn =
            coming.is_some() && std::mem::replace(&mut self.greeted_turn, coming) != coming;
        let starts_thinking = !std::mem::replace(&mut self.was_thinking, conversation.thinking)
            && conversation.thinking;
        let [usual, gap] = match conversation {
            _ if talk.has_the_turn(now) => SPEAKING,
            _ if conversation.thinking => [THINKING_LENGTH, ALONE[1]],
            _ if conversation.listening => LISTENING,
            _ => ALONE,
        };
        let length = if starts_thinking {
            Some(THINKING_LENGTH)
        } else if opens_turn && self.rng.random_bool(TURN_START_SHARE) {
            Some(TURN_START_LENGTH)
        } else {
            (now >= self.next && !is_ending).then_some(usual)
        };
        if let Some(length) = length.filter(|_| settings.glance_degrees > 0.0) {
            (self.started, self.ends) = (now, now + self.draw(length));
            (self.next, self.place) = (self.ends + self.draw(gap), self.somewhere(settings));
            self.count += 1;
        } else if is_ending {
            self.ends = self.ends.min(now.max(self.started + SHORTEST_SECONDS));
        }
        (now < self.ends).then_some(self.place)
    }

    fn draw(&mut self, [mean, deviation]: Spread) -> f64 {
        f64::from(mean + deviation * self.rng.sample::<f32, _>(StandardNormal))
            .max(SHORTEST_SECONDS)
    }

    fn somewhere(&mut self, settings: &Settings) -> Vec3 {
        let degrees = (settings.glance_degrees * self.rng.sample::<f32, _>(Exp1))
            .clamp(DEGREES[0], DEGREES[1]);
        let mut left = self.rng.random::<f32>();
        let way = WAYS.iter().find(|(_, share)| {
            left -= share;
            left < 0.0
        });
        let way = way.map_or(0.0, |own| own.0) + self.rng.random_range(-12.0..12.0);
        direction_of(Vec2::from_angle(way.to_radians()) * degrees) * PARTNER.length()
    }
}
