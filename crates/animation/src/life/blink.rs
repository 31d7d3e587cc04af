//! When to blink, and the shape of a blink.
//!
//! A need to blink builds up at the set rate. A blink that comes early for a reason leaves a debt,
//! so reasons move blinks and do not add any.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::life::Settings;
use crate::life::motion::{TICK, ease};
use crate::life::talk::Talk;

pub(crate) const SHUT_SECONDS: f32 = 0.02;
/// Of the logarithm of the time between blinks.
const SPREAD: f32 = 0.55;
/// A reason brings a blink forward by up to this share of the usual time between two.
const MAX_EARLY: f32 = 0.65;
const WAITS_FOR_PAUSE_SECONDS: f64 = 1.0;
const MIN_GAP_SECONDS: f32 = 0.5;
const DOUBLE_GAP_SECONDS: f32 = 0.03;
const PARTIAL_DEPTHS: std::ops::Range<f32> = 0.72..0.92;

#[derive(Clone, Copy)]
pub(crate) struct Blink {
    pub depth: f32,
    pub reason: &'static str,
}

/// What the rest of the character asks of the lids.
#[derive(Clone, Copy)]
pub(crate) enum Prompt {
    None,
    /// Keep them open.
    Hold,
    /// A good moment, for this reason.
    Chance(&'static str),
    Now(&'static str),
}

pub(crate) struct Blinks {
    rng: ChaCha8Rng,
    /// In usual times between blinks. At 0 one is due.
    wait: f32,
    since_start: f32,
    depth: f32,
    doubles: bool,
    demanded: Option<&'static str>,
    was_speaking: bool,
}

impl Blinks {
    pub fn new(mut rng: ChaCha8Rng) -> Self {
        let wait = rng.random_range(0.2..0.8);
        Self {
            rng,
            wait,
            since_start: f32::MAX,
            depth: 0.0,
            doubles: false,
            demanded: None,
            was_speaking: false,
        }
    }

    /// From 0 when open to 1 when shut.
    pub fn lid(&self, settings: &Settings) -> f32 {
        let opening = (self.since_start - settings.blink_closing_seconds - SHUT_SECONDS)
            / settings.blink_opening_seconds;
        self.depth
            * ease(self.since_start / settings.blink_closing_seconds).min(1.0 - ease(opening))
    }

    /// Returns a blink as it starts.
    pub fn tick(
        &mut self,
        now: f64,
        talk: &Talk,
        prompt: Prompt,
        settings: &Settings,
    ) -> Option<Blink> {
        let per_minute = if talk.has_the_turn(now) {
            settings.blinks_per_minute_speaking
        } else {
            settings.blinks_per_minute_resting
        };
        // However long the eyes were held open, one blink or two make up for it.
        self.wait = (self.wait - per_minute / 60.0 * TICK).max(-1.5);
        self.since_start += TICK;
        let is_speaking = talk.is_speaking(now);
        let pauses = std::mem::replace(&mut self.was_speaking, is_speaking) && !is_speaking;
        let will_pause = is_speaking
            && talk.phrase(now).is_some_and(|own| own.end - now < WAITS_FOR_PAUSE_SECONDS);
        let open_for = self.since_start
            - settings.blink_closing_seconds
            - SHUT_SECONDS
            - settings.blink_opening_seconds;
        if let Prompt::Now(reason) = prompt {
            self.demanded = Some(reason);
        }
        let reason = match prompt {
            _ if open_for < DOUBLE_GAP_SECONDS => None,
            _ if self.demanded.is_some() => self.demanded.take(),
            _ if self.doubles => Some("double"),
            _ if open_for < MIN_GAP_SECONDS || per_minute == 0.0 => None,
            Prompt::Hold => None,
            Prompt::Chance(reason) if self.wait < MAX_EARLY => Some(reason),
            _ if pauses && self.wait < MAX_EARLY => Some("pause"),
            _ => (self.wait <= 0.0 && !will_pause).then_some("due"),
        }?;
        let spread: f32 = self.rng.sample(StandardNormal);
        self.wait = (self.wait + (SPREAD * spread - SPREAD * SPREAD / 2.0).exp()).min(5.0);
        self.doubles = !self.doubles && self.rng.random::<f32>() < settings.double_blink_share;
        let is_partial = !matches!(prompt, Prompt::Now(_))
            && self.rng.random::<f32>() < settings.partial_blink_share;
        (self.since_start, self.depth) =
            (0.0, if is_partial { self.rng.random_range(PARTIAL_DEPTHS) } else { 1.0 });
        Some(Blink { depth: self.depth, reason })
    }
}
