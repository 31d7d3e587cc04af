//! Turns the eyes towards a target. The head follows after a delay.

use alive_math::smoothstep;
use glam::{Vec2, Vec3};

use crate::life::motion::{Delay, Spring, TICK};
use crate::life::{Behaviour, Body, Settings};

/// A saccade's duration, after Lee, Badler and Badler (2002).
const SACCADE_SECONDS: f32 = 0.025;
const SACCADE_SECONDS_PER_DEGREE: f32 = 0.0024;
/// A smaller change of target needs no saccade.
const MIN_SACCADE_DEGREES: f32 = 0.3;
/// The head turns to keep the eyes within this fraction of their range.
const COMFORTABLE_FRACTION: f32 = 0.7;
/// A critically damped spring covers 90% of a step in this many time constants.
const TIME_CONSTANTS_TO_SETTLE: f32 = 3.89;
const SERVO_DEGREES_PER_SECOND: f32 = 60.0;

/// How far a rig's eyes can turn in its head, as yaw and pitch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EyeLimits {
    pub min: Vec2,
    pub max: Vec2,
}

pub fn to_yaw_pitch(direction: Vec3) -> Vec2 {
    let [x, y, z] = direction.to_array();
    Vec2::new(x.atan2(z).to_degrees(), y.atan2(x.hypot(z)).to_degrees())
}

pub fn from_yaw_pitch(angles: Vec2) -> Vec3 {
    let [yaw, pitch] = angles.to_array().map(f32::to_radians);
    Vec3::new(yaw.sin() * pitch.cos(), pitch.sin(), yaw.cos() * pitch.cos())
}

#[derive(Clone, Copy)]
pub(crate) struct GazeTarget {
    /// The id changes when the target is replaced, but not when it moves.
    pub id: (Behaviour, u32),
    pub position: Vec3,
    pub is_urgent: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Saccade {
    from: Vec2,
    pub degrees: f32,
    pub seconds: f32,
    /// Whether the saccade chases a moving target, rather than going to a new one.
    pub catches_up: bool,
}

pub(crate) struct GazeController {
    /// The eyes' yaw and pitch in the world, independent of the head.
    aim: Vec2,
    /// The reciprocal of the target's distance, which sets the eyes' convergence.
    inverse_distance: f32,
    target: GazeTarget,
    saccade: Saccade,
    since_saccade: f32,
    aim_delay: Delay<Vec2>,
    head: Spring,
}

impl GazeController {
    pub fn new(target: GazeTarget, settings: &Settings) -> Self {
        Self {
            aim: to_yaw_pitch(target.position),
            inverse_distance: inverse_distance(target.position),
            target,
            saccade: Saccade { from: Vec2::ZERO, degrees: 0.0, seconds: 0.0, catches_up: false },
            since_saccade: f32::MAX,
            aim_delay: Delay::new(settings.head_delay_seconds, Vec2::ZERO),
            head: Spring::default(),
        }
    }

    pub fn gaze(&self) -> Vec3 {
        from_yaw_pitch(self.aim) / self.inverse_distance
    }

    /// Returns a saccade if one starts in this tick.
    pub fn move_eyes(&mut self, target: GazeTarget, settings: &Settings) -> Option<Saccade> {
        self.since_saccade += TICK;
        let is_new = target.id != self.target.id;
        let gap_passed = self.since_saccade >= self.saccade.seconds + settings.saccade_gap_seconds;
        let may_start = gap_passed || (is_new && target.is_urgent);
        if may_start || !is_new {
            self.target = target;
        }
        let goal = to_yaw_pitch(self.target.position);
        let degrees = goal.distance(self.aim);
        let starts = may_start
            && degrees > if is_new { MIN_SACCADE_DEGREES } else { settings.catch_up_degrees };
        if starts {
            let seconds = SACCADE_SECONDS + SACCADE_SECONDS_PER_DEGREE * degrees;
            self.saccade = Saccade { from: self.aim, degrees, seconds, catches_up: !is_new };
            self.since_saccade = 0.0;
        }
        self.aim = if self.since_saccade < self.saccade.seconds {
            let progress = (self.since_saccade + TICK) / self.saccade.seconds;
            self.saccade.from.lerp(goal, smoothstep(progress))
        } else {
            self.aim.move_towards(goal, settings.pursuit_degrees_per_second * TICK)
        };
        self.inverse_distance +=
            (inverse_distance(self.target.position) - self.inverse_distance) * 0.25;
        starts.then_some(self.saccade)
    }

    /// Returns the head's yaw and pitch. `weight` scales how far it follows the gaze.
    pub fn move_head(&mut self, weight: f32, limits: EyeLimits, settings: &Settings) -> Vec2 {
        let delayed_aim = self.aim_delay.shift(self.aim);
        let eye_angles = (delayed_aim * (1.0 - settings.head_share))
            .clamp(limits.min * COMFORTABLE_FRACTION, limits.max * COMFORTABLE_FRACTION);
        let limit = match settings.body {
            Body::Neckless => settings.lean_limit_degrees,
            _ => settings.head_limit_degrees,
        };
        let goal = weight * (delayed_aim - eye_angles).clamp_length_max(limit);
        if settings.body == Body::Rigid {
            self.head.position =
                self.head.position.move_towards(goal, SERVO_DEGREES_PER_SECOND * TICK);
            return self.head.position;
        }
        self.head.step(goal, TIME_CONSTANTS_TO_SETTLE / settings.head_settle_seconds, 1.0)
    }
}

fn inverse_distance(position: Vec3) -> f32 {
    1.0 / position.length().clamp(0.1, 1000.0)
}
