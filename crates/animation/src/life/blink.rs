//! Decides when to blink, and shapes each blink.
//!
//! Blinks are scheduled at the configured rate. A pause or a gaze shift can trigger one early, but
//! the next interval then grows by the time saved, so the mean rate does not change.

use alive_math::smoothstep;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::life::Settings;
use crate::life::motion::TICK;
use crate::life::talk::Talk;

pub(crate) const SHUT_SECONDS: f32 = 0.02;
/// The standard deviation of the logarithm of the time between blinks.
const SIGMA: f32 = 0.55;
/// An event brings a blink forward by up to this fraction of the mean interval.
const MAX_ADVANCE: f32 = 0.65;
/// A due blink is delayed if a pause in the speech will start within this time.
const PAUSE_WAIT_SECONDS: f64 = 1.0;
const MIN_GAP_SECONDS: f32 = 0.5;
const DOUBLE_GAP_SECONDS: f32 = 0.03;
const PARTIAL_DEPTHS: std::ops::Range<f32> = 0.72..0.92;

#[derive(Clone, Copy)]
pub(crate) struct Blink {
    pub depth: f32,
    pub reason: &'static str,
}

/// What the other behaviours ask of the lids.
#[derive(Clone, Copy)]
pub(crate) enum BlinkRequest {
    None,
    Suppress,
    /// Blink for this reason, but only if a blink is nearly due.
    Suggest(&'static str),
    Force(&'static str),
}

pub(crate) struct Blinks {
    rng: ChaCha8Rng,
    /// The time until the next blink is due, in mean intervals.
    until_due: f32,
    since_start: f32,
    depth: f32,
    /// Whether a second blink follows this one at once.
    is_double: bool,
    forced_reason: Option<&'static str>,
    was_speaking: bool,
}

impl Blinks {
    pub fn new(mut rng: ChaCha8Rng) -> Self {
        let until_due = rng.random_range(0.2..0.8);
        Self {
            rng,
            until_due,
            since_start: f32::MAX,
            depth: 0.0,
            is_double: false,
            forced_reason: None,
            was_speaking: false,
        }
    }

    /// Returns the lids' closure, from 0 when open to 1 when shut.
    pub fn lid(&self, settings: &Settings) -> f32 {
        let opening = (self.since_start - settings.blink_closing_seconds - SHUT_SECONDS)
            / settings.blink_opening_seconds;
        self.depth
            * smoothstep(self.since_start / settings.blink_closing_seconds)
                .min(1.0 - smoothstep(opening))
    }

    /// Returns a blink if one starts in this tick.
    pub fn tick(
        &mut self,
        now: f64,
        talk: &Talk,
        request: BlinkRequest,
        settings: &Settings,
    ) -> Option<Blink> {
        let per_minute = if talk.has_turn(now) {
            settings.blinks_per_minute_speaking
        } else {
            settings.blinks_per_minute_resting
        };
        // Limit the backlog, so that at most two extra blinks follow a long stare.
        self.until_due = (self.until_due - per_minute / 60.0 * TICK).max(-1.5);
        self.since_start += TICK;
        let is_speaking = talk.is_speaking(now);
        let pause_starts = std::mem::replace(&mut self.was_speaking, is_speaking) && !is_speaking;
        let will_pause = is_speaking
            && talk.utterance(now).is_some_and(|span| span.end - now < PAUSE_WAIT_SECONDS);
        let open_seconds = self.since_start
            - settings.blink_closing_seconds
            - SHUT_SECONDS
            - settings.blink_opening_seconds;
        if let BlinkRequest::Force(reason) = request {
            self.forced_reason = Some(reason);
        }
        let reason = match request {
            _ if open_seconds < DOUBLE_GAP_SECONDS => None,
            _ if self.forced_reason.is_some() => self.forced_reason.take(),
            _ if self.is_double => Some("double"),
            _ if open_seconds < MIN_GAP_SECONDS || per_minute == 0.0 => None,
            BlinkRequest::Suppress => None,
            BlinkRequest::Suggest(reason) if self.until_due < MAX_ADVANCE => Some(reason),
            _ if pause_starts && self.until_due < MAX_ADVANCE => Some("pause"),
            _ => (self.until_due <= 0.0 && !will_pause).then_some("due"),
        }?;
        let deviate: f32 = self.rng.sample(StandardNormal);
        self.until_due = (self.until_due + (SIGMA * deviate - SIGMA * SIGMA / 2.0).exp()).min(5.0);
        self.is_double = !self.is_double && self.rng.random::<f32>() < settings.double_blink_share;
        let is_partial = !matches!(request, BlinkRequest::Force(_))
            && self.rng.random::<f32>() < settings.partial_blink_share;
        (self.since_start, self.depth) =
            (0.0, if is_partial { self.rng.random_range(PARTIAL_DEPTHS) } else { 1.0 });
        Some(Blink { depth: self.depth, reason })
    }
}
