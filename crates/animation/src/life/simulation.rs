//! Runs all the idle behaviours on one clock.

use std::ops::Range;

use alive_math::smoothstep;
use glam::{Vec2, Vec3};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::life::attention::Attention;
use crate::life::blink::{Blink, BlinkRequest, Blinks};
use crate::life::breath::{Breath, Inhale};
use crate::life::gaze::{GazeController, GazeTarget, Saccade};
use crate::life::glance::Glances;
use crate::life::motion::{SmoothNoise, Spring, TICK};
use crate::life::ownership::{Contribution, MotionMix, Reactions};
use crate::life::talk::Talk;
use crate::life::{
    AttentionState, Behaviour, Body, Conversation, Decision, EyeLimits, Frame, PARTNER, Part,
    Reaction, Settings, Stimulus, TICKS_PER_SECOND, Trace,
};

/// In silence, the head moves this fraction as much as it does in speech.
const SILENT_FRACTION: f32 = 0.35;
const SWAY_CYCLES_PER_SECOND: f32 = 0.09;
const PULSE_SECONDS: f64 = 2.4;
/// Blinks are suppressed for this long after the eyes move to a new target.
const ATTENTIVE_SECONDS: f32 = 1.0;
/// A saccade this large often triggers a blink.
const BLINKING_SACCADE_DEGREES: f32 = 12.0;
/// The tail reaches its full swing at this much follow-through (the head's lag after a turn).
const TAIL_DEGREES: f32 = 10.0;

pub struct IdleSimulator {
    settings: Settings,
    limits: EyeLimits,
    /// Whether the character glances away at random. It attends to stimuli either way.
    pub has_glances: bool,
    /// Decisions are recorded while this is `Some`.
    pub trace: Option<Trace>,
    stimuli: Vec<Stimulus>,
    forced_gaze: Option<(u32, Vec3)>,
    talk: Talk,
    attention: Attention,
    glances: Glances,
    gaze: GazeController,
    reactions: Reactions,
    blinks: Blinks,
    blink_request: BlinkRequest,
    breath: Breath,
    head_noise: [SmoothNoise; 3],
    sway: [SmoothNoise; 3],
    activity: Spring,
    follow_spring: Spring,
    last_attention: (AttentionState, u32),
    /// The number of ticks computed so far. `recent` holds the frames of the last two.
    ticks: u64,
    recent: [Frame; 2],
}

impl IdleSimulator {
    pub fn new(settings: Settings, limits: EyeLimits, seed: u64) -> Self {
        // Each behaviour has a separate random stream, so that changing one does not affect the rest.
        let stream = |index: u64| {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            rng.set_stream(index);
            rng
        };
        let noise = |frequency: f32, index: u64| SmoothNoise::new(frequency, &mut stream(index));
        let initial = GazeTarget { id: (Behaviour::Rest, 0), position: PARTNER, is_urgent: false };
        Self {
            has_glances: true,
            trace: None,
            stimuli: Vec::new(),
            forced_gaze: None,
            talk: Talk::default(),
            attention: Attention::new(),
            glances: Glances::new(stream(0)),
            gaze: GazeController::new(initial, &settings),
            reactions: Reactions::new(),
            blinks: Blinks::new(stream(1)),
            blink_request: BlinkRequest::None,
            breath: Breath::new(stream(2), &settings),
            head_noise: [3, 4, 5].map(|i| noise(settings.head_cycles_per_second, i)),
            sway: [6, 7, 8].map(|i| noise(SWAY_CYCLES_PER_SECOND, i)),
            activity: Spring::default(),
            follow_spring: Spring::default(),
            last_attention: (AttentionState::Idle, 0),
            ticks: 0,
            recent: [Frame::default(); 2],
            settings,
            limits,
        }
    }

    /// Adds a stimulus to the world, or updates the one with the same name.
    pub fn set_stimulus(&mut self, stimulus: &Stimulus) {
        match self.stimuli.iter_mut().find(|existing| existing.name == stimulus.name) {
            Some(existing) => existing.clone_from(stimulus),
            None => {
                if stimulus.urgent {
                    self.attention.interrupt(stimulus);
                }
                self.stimuli.push(stimulus.clone());
            }
        }
    }

    pub fn remove_stimulus(&mut self, name: &str) {
        self.stimuli.retain(|existing| &*existing.name != name);
    }

    /// Overrides attention with a gaze target. A different id marks a new target.
    pub fn direct_gaze(&mut self, target: Option<(u32, Vec3)>) {
        self.forced_gaze = target;
    }

    pub fn react(&mut self, reaction: Reaction) {
        self.reactions.start(reaction);
        if matches!(reaction, Reaction::Blink | Reaction::Poke) {
            self.blink_request = BlinkRequest::Force("reaction");
        }
    }

    /// Adds an utterance's time range. Call it in time order, and early enough for an inhale first.
    pub fn schedule_utterance(&mut self, utterance: Range<f64>) {
        self.talk.add(utterance);
    }

    /// Says whether a stream is speaking now, for speech whose end is not known ahead.
    pub fn follow_stream(&mut self, is_speaking: bool) {
        self.talk.follow_stream(self.next_tick_seconds(), is_speaking);
    }

    pub fn stop_speaking(&mut self, seconds: f64) {
        self.talk.end_at(seconds);
    }

    pub fn set_conversation(&mut self, conversation: Conversation) {
        self.talk.conversation = conversation;
    }

    /// The name of the stimulus that the character is attending to.
    pub fn target(&self) -> Option<&str> {
        self.attention.target.as_deref()
    }

    /// The time of the next tick. Changes made now take effect then.
    pub fn next_tick_seconds(&self) -> f64 {
        self.ticks as f64 / TICKS_PER_SECOND
    }

    /// Returns the frame at a time, which must be no earlier than the last one sampled.
    pub fn sample(&mut self, seconds: f64) -> Frame {
        self.sample_with(seconds, |_| ())
    }

    /// Like `sample`, but calls `on_tick` before each tick, so cues do not depend on the frame rate.
    pub fn sample_with(&mut self, seconds: f64, mut on_tick: impl FnMut(&mut Self)) -> Frame {
        const TOLERANCE: f64 = 1e-6;
        let tick = seconds * TICKS_PER_SECOND;
        while self.ticks == 0 || (self.ticks - 1) as f64 + TOLERANCE < tick {
            on_tick(self);
            self.tick();
        }
        let ticks_ahead = (self.ticks - 1) as f64 - tick;
        if ticks_ahead < TOLERANCE {
            self.recent[1]
        } else {
            self.recent[0].lerp(&self.recent[1], (1.0 - ticks_ahead).max(0.0) as f32)
        }
    }

    pub fn tick(&mut self) -> Frame {
        let now = self.next_tick_seconds();
        let gaze_owner = self.update_gaze(now);
        let rest = self.resting_movement(now);
        let MotionMix { motion, head_aim, owners } = self.reactions.tick(rest, gaze_owner);
        let aim = self.gaze.move_head(head_aim, self.limits, &self.settings);
        self.follow_spring.step(aim, 9.0, 0.45);
        let (head, body) = match self.settings.body {
            Body::Neckless => {
                let lean = aim.extend(0.0) + motion.head + motion.body;
                (Vec3::ZERO, lean.clamp_length_max(self.settings.lean_limit_degrees))
            }
            _ => (aim.extend(0.0) + motion.head, motion.body),
        };
        let mut frame = Frame {
            gaze: self.gaze.gaze(),
            head,
            body,
            lid: self.update_lids(now),
            tail: motion.tail,
            startle: motion.face,
            attention: self.attention.state,
            owners,
            ..Frame::default()
        };
        self.breathe(now, &mut frame);
        let last_owners = self.recent[1].owners;
        for (part, behaviour) in Part::ALL.into_iter().zip(owners) {
            if behaviour != last_owners[part as usize] {
                self.record(Decision::Owner { part, behaviour });
            }
        }
        (self.recent, self.ticks) = ([self.recent[1], frame], self.ticks + 1);
        frame
    }

    /// Moves the eyes, and returns the behaviour that controls them.
    fn update_gaze(&mut self, now: f64) -> Behaviour {
        self.attention.tick(&self.stimuli, &self.settings);
        let Attention { state, commitments, position, is_urgent, .. } = self.attention;
        let previous = std::mem::replace(&mut self.last_attention, (state, commitments));
        if previous != (state, commitments) {
            let target = self.attention.target.clone();
            self.record(Decision::Attention { state, target, commitments });
            if state == AttentionState::Returning {
                self.suggest_blink("release");
            }
        }
        let glance = self.glances.tick(now, &self.talk, &self.settings);
        let is_free =
            self.has_glances && state == AttentionState::Idle && !self.reactions.holds_still();
        let (id, position) = match (self.forced_gaze, glance) {
            (Some((id, position)), _) => ((Behaviour::Directed, id), position),
            _ if self.attention.controls_eyes() => ((Behaviour::Attention, commitments), position),
            (_, Some(position)) if is_free => ((Behaviour::Glance, self.glances.count), position),
            _ => ((Behaviour::Rest, 0), PARTNER),
        };
        let target =
            GazeTarget { id, position, is_urgent: is_urgent && id.0 == Behaviour::Attention };
        let saccade = self.gaze.move_eyes(target, &self.settings);
        if let Some(Saccade { degrees, seconds, catches_up, .. }) = saccade {
            self.record(Decision::Saccade { degrees, seconds, catches_up });
            if degrees > BLINKING_SACCADE_DEGREES {
                self.suggest_blink("gaze shift");
            }
        }
        id.0
    }

    fn suggest_blink(&mut self, reason: &'static str) {
        if matches!(self.blink_request, BlinkRequest::None) {
            self.blink_request = BlinkRequest::Suggest(reason);
        }
    }

    fn resting_movement(&mut self, now: f64) -> Contribution {
        let settings = &self.settings;
        if settings.body == Body::Rigid {
            return Contribution::default();
        }
        let goal = if self.talk.has_turn(now) { 1.0 } else { SILENT_FRACTION };
        let activity = self.activity.step(Vec2::splat(goal), 4.0, 1.0).x * settings.energy;
        let sample = |axes: &[SmoothNoise; 3]| Vec3::from_array(axes.each_ref().map(|n| n.at(now)));
        let sway = sample(&self.sway);
        let amplitudes = Vec3::new(
            settings.head_yaw_degrees,
            settings.head_pitch_degrees,
            settings.head_roll_degrees,
        );
        // The follow-through of a turn is its velocity, filtered by an underdamped spring.
        let lag = self.follow_spring.velocity.x * 20.0 * TICK;
        Contribution {
            head: sample(&self.head_noise) * amplitudes * activity
                + Vec3::Z * lag * settings.follow_through,
            body: sway * settings.sway_degrees * settings.energy * smoothstep(now as f32),
            face: 0.0,
            tail: (-lag / TAIL_DEGREES + 0.1 * self.sway[0].at(2.0 * now)).clamp(-1.0, 1.0),
        }
    }

    fn update_lids(&mut self, now: f64) -> f32 {
        let is_attentive = match self.attention.state {
            AttentionState::Noticing => true,
            AttentionState::Tracking => self.attention.seconds_in_state < ATTENTIVE_SECONDS,
            _ => false,
        };
        let request = match std::mem::replace(&mut self.blink_request, BlinkRequest::None) {
            forced @ BlinkRequest::Force(_) => forced,
            _ if is_attentive || self.reactions.holds_still() => BlinkRequest::Suppress,
            other => other,
        };
        let blink = self.blinks.tick(now, &self.talk, request, &self.settings);
        if let Some(Blink { depth, reason }) = blink {
            self.record(Decision::Blink { depth, reason });
        }
        self.blinks.lid(&self.settings)
    }

    fn breathe(&mut self, now: f64, frame: &mut Frame) {
        if self.settings.body == Body::Rigid {
            frame.light = 0.5 - 0.5 * (std::f64::consts::TAU * now / PULSE_SECONDS).cos() as f32;
            return;
        }
        let inhale = self.breath.tick(now, &self.talk, &self.settings);
        if let Some(Inhale { seconds, depth, for_speech }) = inhale {
            self.record(Decision::Inhale { seconds, depth, for_speech });
        }
        let (breath, Settings { breath_depth, chest_share, .. }) = (&self.breath, &self.settings);
        frame.belly = breath.lungs * breath_depth * 2.0 * (1.0 - chest_share);
        frame.chest = breath.delayed_lungs * breath_depth * 2.0 * chest_share;
        (frame.breath_phase, frame.exhale) = (breath.phase, breath.exhale);
    }

    fn record(&mut self, decision: Decision) {
        let now = self.next_tick_seconds();
        if let Some(trace) = &mut self.trace {
            trace.push((now, decision));
        }
    }
}
