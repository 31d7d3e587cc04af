//! Simulates breathing, which is cyclic at rest and follows the utterances in speech.

use alive_math::smoothstep;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::life::Settings;
use crate::life::motion::{Delay, TICK};
use crate::life::talk::Talk;

/// The phases of the breath cycle at which the lungs are full and empty.
const FULL: f32 = 0.4;
const EMPTY: f32 = 0.88;
const QUICK_IN_SECONDS: f64 = 0.45;
/// A short pause gets no new breath until the character has spoken for this long.
const MIN_SPOKEN_SECONDS: f64 = 2.0;
/// After this long without a pause, the character takes a breath anyway.
const MAX_SPOKEN_SECONDS: f64 = 8.0;
/// An exhale has full strength when the lungs' level falls by this much per second.
const MAX_EXHALE_RATE: f32 = 0.75;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    In { for_speech: bool },
    Out,
    Pause,
}

pub(crate) struct Inhale {
    pub seconds: f32,
    pub depth: f32,
    pub for_speech: bool,
}

pub(crate) struct Breath {
    rng: ChaCha8Rng,
    stage: Stage,
    start_time: f64,
    seconds: f64,
    period: f64,
    /// The lungs' level at the start and at the end of the stage.
    levels: [f32; 2],
    phases: [f32; 2],
    /// The start time of the last utterance handled, so that each gets at most one inhale.
    handled_start: Option<f64>,
    exhale_end: f64,
    chest_delay: Delay<f32>,
    pub lungs: f32,
    pub delayed_lungs: f32,
    pub phase: f32,
    pub exhale: f32,
}

impl Breath {
    pub fn new(mut rng: ChaCha8Rng, settings: &Settings) -> Self {
        Self {
            stage: Stage::Pause,
            start_time: 0.0,
            seconds: rng.random_range(0.0..0.8),
            period: 0.0,
            levels: [0.0; 2],
            phases: [EMPTY, 1.0],
            handled_start: None,
            exhale_end: f64::MIN,
            chest_delay: Delay::new(settings.chest_delay_seconds, 0.0),
            lungs: 0.0,
            delayed_lungs: 0.0,
            phase: EMPTY,
            exhale: 0.0,
            rng,
        }
    }

    /// Returns an inhale if one starts in this tick.
    pub fn tick(&mut self, now: f64, talk: &Talk, settings: &Settings) -> Option<Inhale> {
        let inhale = self.update_stage(now, talk, settings);
        let progress = (((now - self.start_time) / self.seconds.max(1e-3)) as f32).min(1.0);
        let last_level = self.lungs;
        self.lungs = self.levels[0] + (self.levels[1] - self.levels[0]) * smoothstep(progress);
        self.phase = (self.phases[0] + (self.phases[1] - self.phases[0]) * progress).fract();
        self.delayed_lungs = self.chest_delay.shift(self.lungs);
        let strength = ((last_level - self.lungs) / TICK / MAX_EXHALE_RATE).clamp(0.0, 1.0);
        self.exhale += (strength - self.exhale) * 0.15;
        inhale
    }

    fn update_stage(&mut self, now: f64, talk: &Talk, settings: &Settings) -> Option<Inhale> {
        let (utterance, stage_ended) = (talk.utterance(now), now >= self.start_time + self.seconds);
        let is_due =
            |start: f64| start - now < QUICK_IN_SECONDS && self.handled_start != Some(start);
        if let Some(next) = utterance.filter(|next| is_due(next.start)) {
            self.handled_start = Some(next.start);
            if next.end > self.exhale_end {
                let depth = 0.85 + 0.08 * (next.end - next.start).min(MAX_SPOKEN_SECONDS) as f32;
                return Some(self.breathe_in(now, (next.start - now).max(0.25), depth, true));
            }
        }
        match self.stage {
            _ if !stage_ended => {}
            Stage::In { for_speech: false } => {
                self.start(Stage::Out, now, self.period * f64::from(EMPTY - FULL), 0.0, EMPTY)
            }
            Stage::In { for_speech: true } => {
                let mut end = utterance.map_or(now, |utterance| utterance.end);
                while let Some(next) = talk
                    .utterance(end)
                    .filter(|next| end - now < MIN_SPOKEN_SECONDS && next.start - end < 1.0)
                {
                    end = next.end;
                }
                self.exhale_end = end.min(now + MAX_SPOKEN_SECONDS);
                self.start(Stage::Out, now, (self.exhale_end - now).max(1.5), 0.0, EMPTY);
            }
            _ if talk.is_speaking(now) => {
                return Some(self.breathe_in(now, QUICK_IN_SECONDS, 1.0, true));
            }
            Stage::Out => {
                let seconds = self.period.max(3.0) * f64::from(1.0 - EMPTY);
                self.start(Stage::Pause, now, seconds, 0.0, 1.0)
            }
            // A resting breath would be cut short, so wait for the utterance.
            Stage::Pause if utterance.is_some_and(|utterance| utterance.start - now < 2.5) => {}
            Stage::Pause => {
                let jitter = 1.0 + settings.breath_variation * self.rng.random_range(-1.73..1.73);
                self.period = f64::from(60.0 / settings.breaths_per_minute * jitter);
                return Some(self.breathe_in(now, self.period * f64::from(FULL), 0.8, false));
            }
        }
        None
    }

    fn breathe_in(&mut self, now: f64, seconds: f64, depth: f32, for_speech: bool) -> Inhale {
        let full = if self.phase > FULL { 1.0 + FULL } else { FULL };
        self.start(Stage::In { for_speech }, now, seconds, depth.max(self.lungs), full);
        Inhale { seconds: seconds as f32, depth, for_speech }
    }

    fn start(&mut self, stage: Stage, now: f64, seconds: f64, level: f32, phase: f32) {
        (self.stage, self.start_time, self.seconds) = (stage, now, seconds);
        (self.levels, self.phases) = ([self.lungs, level], [self.phase, phase]);
    }
}
