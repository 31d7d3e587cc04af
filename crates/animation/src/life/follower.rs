//! Moving towards a look: the eyes first, and the head after them.

use glam::{Vec2, Vec3};

use crate::life::motion::{Delay, Spring, TICK, ease};
use crate::life::{Behaviour, Body, Settings};

/// A saccade's length, after Lee, Badler and Badler (2002).
const SACCADE_SECONDS: f32 = 0.025;
const SACCADE_SECONDS_PER_DEGREE: f32 = 0.0024;
/// A smaller change of look needs no saccade.
const MIN_SACCADE_DEGREES: f32 = 0.3;
/// The head keeps the eyes within this share of their reach.
const COMFORTABLE_SHARE: f32 = 0.7;
/// Radians of a critically damped spring until it is nine tenths of the way.
const SETTLING: f32 = 3.89;
const SERVO_DEGREES_PER_SECOND: f32 = 60.0;

/// How far a rig's eyes can turn in its head, as yaw and pitch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EyeLimits {
    pub least: Vec2,
    pub most: Vec2,
}

/// Yaw and pitch.
pub fn angles_of(way: Vec3) -> Vec2 {
    Vec2::new(way.x.atan2(way.z).to_degrees(), way.y.atan2(way.x.hypot(way.z)).to_degrees())
}

pub fn direction_of(angles: Vec2) -> Vec3 {
    let [yaw, pitch] = angles.to_array().map(f32::to_radians);
    Vec3::new(yaw.sin() * pitch.cos(), pitch.sin(), yaw.cos() * pitch.cos())
}

/// What the eyes should be on.
#[derive(Clone, Copy)]
pub(crate) struct Look {
    /// It changes when the look is a new one, and not when its target moves.
    pub identity: (Behaviour, u32),
    pub place: Vec3,
    pub is_urgent: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Saccade {
    from: Vec2,
    pub degrees: f32,
    pub seconds: f32,
    pub catches_up: bool,
}

pub(crate) struct Follower {
    /// Of the eyes in the world, whatever the head does.
    aim: Vec2,
    /// One over the distance, on which the eyes' convergence depends.
    nearness: f32,
    look: Look,
    saccade: Saccade,
    since_saccade: f32,
    delayed: Delay<Vec2>,
    head: Spring,
}

impl Follower {
    pub fn new(look: Look, settings: &Settings) -> Self {
        Self {
            aim: angles_of(look.place),
            nearness: nearness(look.place),
            look,
            saccade: Saccade { from: Vec2::ZERO, degrees: 0.0, seconds: 0.0, catches_up: false },
            since_saccade: f32::MAX,
            delayed: Delay::new(settings.head_delay_seconds, Vec2::ZERO),
            head: Spring::default(),
        }
    }

    pub fn gaze(&self) -> Vec3 {
        direction_of(self.aim) / self.nearness
    }

    /// Returns a saccade as it starts.
    pub fn move_eyes(&mut self, look: Look, settings: &Settings) -> Option<Saccade> {
        self.since_saccade += TICK;
        let is_new = look.identity != self.look.identity;
        let is_rested = self.since_saccade >= self.saccade.seconds + settings.saccade_gap_seconds;
        let may_start = is_rested || (is_new && look.is_urgent);
        if may_start || !is_new {
            self.look = look;
        }
        let wanted = angles_of(self.look.place);
        let degrees = wanted.distance(self.aim);
        let starts = may_start
            && degrees > if is_new { MIN_SACCADE_DEGREES } else { settings.catch_up_degrees };
        if starts {
            let seconds = SACCADE_SECONDS + SACCADE_SECONDS_PER_DEGREE * degrees;
            self.saccade = Saccade { from: self.aim, degrees, seconds, catches_up: !is_new };
            self.since_saccade = 0.0;
        }
        self.aim = if self.since_saccade < self.saccade.seconds {
            self.saccade.from.lerp(wanted, ease((self.since_saccade + TICK) / self.saccade.seconds))
        } else {
            self.aim.move_towards(wanted, settings.pursuit_degrees_per_second * TICK)
        };
        self.nearness += (nearness(self.look.place) - self.nearness) * 0.25;
        starts.then_some(self.saccade)
    }

    /// The head's aim. `share` is how much of it the look is allowed.
    pub fn move_head(&mut self, share: f32, limits: EyeLimits, settings: &Settings) -> Vec2 {
        let seen = self.delayed.pass(self.aim);
        let of_eyes = (seen * (1.0 - settings.head_share))
            .clamp(limits.least * COMFORTABLE_SHARE, limits.most * COMFORTABLE_SHARE);
        let limit = if settings.body == Body::Neckless {
            settings.lean_limit_degrees
        } else {
            settings.head_limit_degrees
        };
        let wanted = share * (seen - of_eyes).clamp_length_max(limit);
        if settings.body == Body::Rigid {
            self.head.place = self.head.place.move_towards(wanted, SERVO_DEGREES_PER_SECOND * TICK);
            return self.head.place;
        }
        self.head.pull(wanted, SETTLING / settings.head_settle_seconds, 1.0)
    }
}

fn nearness(place: Vec3) -> f32 {
    1.0 / place.length().clamp(0.1, 1000.0)
}
