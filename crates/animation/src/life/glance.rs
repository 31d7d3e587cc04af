//! Glances away from the partner, as people do in conversation.

use glam::{Vec2, Vec3};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};

use crate::life::talk::Talk;
use crate::life::{Settings, from_yaw_pitch};

/// The position of the conversation partner.
pub const PARTNER: Vec3 = Vec3::new(0.0, 0.0, 1.5);

/// A mean and a standard deviation in seconds, after Andrist, Mutlu and Gleicher (2013). In each
/// pair below, the first is a glance's length and the second is the gap before the next glance.
type Normal = [f32; 2];
const SPEAKING: [Normal; 2] = [[1.96, 0.32], [4.75, 1.39]];
const LISTENING: [Normal; 2] = [[1.14, 0.27], [7.21, 1.88]];
const THINKING_LENGTH: Normal = [3.54, 1.26];
const TURN_START_LENGTH: Normal = [2.3, 1.1];
const TURN_START_PROBABILITY: f64 = 0.73;
const BEFORE_TURN_SECONDS: f64 = 1.03;
/// The gaze returns to the partner this long before a speaking turn ends.
const TURN_END_SECONDS: f64 = 2.4;
/// With nobody speaking, the eyes wander more.
const SILENCE: [Normal; 2] = [[1.5, 0.5], [3.0, 1.2]];
const MIN_SECONDS: f64 = 0.6;
const DEGREE_RANGE: [f32; 2] = [1.0, 25.0];
/// The angle and the probability of each direction: right, left, down, up and the diagonals.
const DIRECTIONS: [(f32, f32); 8] = [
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
    position: Vec3,
    start_time: f64,
    end_time: f64,
    next_time: f64,
    /// The start time of the last speaking turn handled, so that each opens with at most one glance.
    handled_turn: Option<f64>,
    was_thinking: bool,
}

impl Glances {
    pub fn new(mut rng: ChaCha8Rng) -> Self {
        let next_time = rng.random_range(0.6..2.0);
        Self {
            rng,
            count: 0,
            position: PARTNER,
            start_time: 0.0,
            end_time: 0.0,
            next_time,
            handled_turn: None,
            was_thinking: false,
        }
    }

    /// Returns the gaze target during a glance.
    pub fn tick(&mut self, now: f64, talk: &Talk, settings: &Settings) -> Option<Vec3> {
        let (turn, conversation) = (talk.turn(now), talk.conversation);
        let is_turn_ending = turn.is_some_and(|t| t.start <= now && t.end - now < TURN_END_SECONDS);
        // Never glance at the very start of the animation.
        let turn_start = turn
            .map(|turn| turn.start)
            .filter(|start| start - now < BEFORE_TURN_SECONDS && now > MIN_SECONDS);
        let opens_turn = turn_start.is_some()
            && std::mem::replace(&mut self.handled_turn, turn_start) != turn_start;
        let starts_thinking = !std::mem::replace(&mut self.was_thinking, conversation.thinking)
            && conversation.thinking;
        let [default_length, gap] = match conversation {
            _ if talk.has_turn(now) => SPEAKING,
            _ if conversation.thinking => [THINKING_LENGTH, SILENCE[1]],
            _ if conversation.listening => LISTENING,
            _ => SILENCE,
        };
        let length = if starts_thinking {
            Some(THINKING_LENGTH)
        } else if opens_turn && self.rng.random_bool(TURN_START_PROBABILITY) {
            Some(TURN_START_LENGTH)
        } else {
            (now >= self.next_time && !is_turn_ending).then_some(default_length)
        };
        if let Some(length) = length.filter(|_| settings.glance_degrees > 0.0) {
            (self.start_time, self.end_time) = (now, now + self.sample_seconds(length));
            self.next_time = self.end_time + self.sample_seconds(gap);
            self.position = self.random_position(settings);
            self.count += 1;
        } else if is_turn_ending {
            self.end_time = self.end_time.min(now.max(self.start_time + MIN_SECONDS));
        }
        (now < self.end_time).then_some(self.position)
    }

    fn sample_seconds(&mut self, [mean, deviation]: Normal) -> f64 {
        f64::from(mean + deviation * self.rng.sample::<f32, _>(StandardNormal)).max(MIN_SECONDS)
    }

    fn random_position(&mut self, settings: &Settings) -> Vec3 {
        let degrees = (settings.glance_degrees * self.rng.sample::<f32, _>(Exp1))
            .clamp(DEGREE_RANGE[0], DEGREE_RANGE[1]);
        let mut remaining = self.rng.random::<f32>();
        let direction = DIRECTIONS.iter().find(|(_, probability)| {
            remaining -= probability;
            remaining < 0.0
        });
        let direction = direction.map_or(0.0, |entry| entry.0) + self.rng.random_range(-12.0..12.0);
        from_yaw_pitch(Vec2::from_angle(direction.to_radians()) * degrees) * PARTNER.length()
    }
}
