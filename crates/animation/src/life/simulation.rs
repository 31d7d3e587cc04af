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
use crate::life::ownership::{Contribution, Reactions, Resolved};
use crate::life::talk::Talk;
use crate::life::{
    AttentionState, Behaviour, Body, Conversation, Decision, EyeLimits, Frame, PARTNER, Part,
    Reaction, Settings, Stimulus, TICKS_PER_SECOND, Trace,
};

/// The fraction of the head's speaking movement that remains in silence.
const SILENT_FRACTION: f32 = 0.35;
const SWAY_CYCLES_PER_SECOND: f32 = 0.09;
const PULSE_SECONDS: f64 = 2.4;
/// The eyes stay open for this long on a new target.
const ATTENTIVE_SECONDS: f32 = 1.0;
/// A saccade this large often triggers a blink.
const BLINKING_SACCADE_DEGREES: f32 = 12.0;
/// The head's lag behind its aim at which the tail swings furthest.
const TAIL_DEGREES: f32 = 10.0;

pub struct Life {
    settings: Settings,
    limits: EyeLimits,
    /// Whether the character glances away by itself. It attends to stimuli either way.
    pub is_ambient: bool,
    /// Decisions are recorded while this is `Some`.
    pub trace: Option<Trace>,
    world: Vec<Stimulus>,
    directed: Option<(u32, Vec3)>,
    talk: Talk,
    attention: Attention,
    glances: Glances,
    gaze: GazeController,
    reactions: Reactions,
    blinks: Blinks,
    request: BlinkRequest,
    breath: Breath,
    head_noise: [SmoothNoise; 3],
    sway: [SmoothNoise; 3],
    liveliness: Spring,
    trailing_spring: Spring,
    last_attention: (AttentionState, u32),
    /// The number of ticks computed so far. `cached` holds the last two.
    ticks: u64,
    cached: [Frame; 2],
}

impl Life {
    pub fn new(settings: Settings, limits: EyeLimits, seed: u64) -> Self {
        // Each behaviour has its own stream, so that changing one leaves the others unchanged.
        let stream = |index: u64| {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            rng.set_stream(index);
            rng
        };
        let noise = |frequency: f32, index: u64| SmoothNoise::new(frequency, &mut stream(index));
        let at_rest = GazeTarget { id: (Behaviour::Rest, 0), position: PARTNER, is_urgent: false };
        Self {
            is_ambient: true,
            trace: None,
            world: Vec::new(),
            directed: None,
            talk: Talk::default(),
            attention: Attention::new(),
            glances: Glances::new(stream(0)),
            gaze: GazeController::new(at_rest, &settings),
            reactions: Reactions::new(),
            blinks: Blinks::new(stream(1)),
            request: BlinkRequest::None,
            breath: Breath::new(stream(2), &settings),
            head_noise: [3, 4, 5].map(|i| noise(settings.head_cycles_per_second, i)),
            sway: [6, 7, 8].map(|i| noise(SWAY_CYCLES_PER_SECOND, i)),
            liveliness: Spring::default(),
            trailing_spring: Spring::default(),
            last_attention: (AttentionState::Idle, 0),
            ticks: 0,
            cached: [Frame::default(); 2],
            settings,
            limits,
        }
    }

    /// Adds a stimulus to the world, or updates the one with the same name.
    pub fn set_stimulus(&mut self, stimulus: &Stimulus) {
        match self.world.iter_mut().find(|known| known.name == stimulus.name) {
            Some(known) => known.clone_from(stimulus),
            None => {
                if stimulus.urgent {
                    self.attention.interrupt(stimulus);
                }
                self.world.push(stimulus.clone());
            }
        }
    }

    pub fn remove_stimulus(&mut self, name: &str) {
        self.world.retain(|known| &*known.name != name);
    }

    /// Overrides attention with a gaze target. A different id marks a new target.
    pub fn direct_gaze(&mut self, target: Option<(u32, Vec3)>) {
        self.directed = target;
    }

    pub fn react(&mut self, reaction: Reaction) {
        self.reactions.start(reaction);
        if matches!(reaction, Reaction::Blink | Reaction::Poke) {
            self.request = BlinkRequest::Now("reaction");
        }
    }

    /// Adds a phrase, in seconds, after all the earlier ones. Early notice gives time to breathe in.
    pub fn schedule_phrase(&mut self, phrase: Range<f64>) {
        self.talk.add(phrase);
    }

    pub fn stop_speaking(&mut self, seconds: f64) {
        self.talk.end_at(seconds);
    }

    pub fn set_conversation(&mut self, conversation: Conversation) {
        self.talk.conversation = conversation;
    }

    /// The name of the stimulus that has the attention.
    pub fn target(&self) -> Option<&str> {
        self.attention.target.as_deref()
    }

    /// The time of the next tick, which is the first that a change can affect.
    pub fn next_tick_seconds(&self) -> f64 {
        self.ticks as f64 / TICKS_PER_SECOND
    }

    /// Returns the frame at a time, which must be no earlier than the last one sampled.
    pub fn sample(&mut self, seconds: f64) -> Frame {
        self.sample_directed(seconds, |_| ())
    }

    /// Calls `direct` before each tick, so that its effect does not depend on the sampling rate.
    pub fn sample_directed(&mut self, seconds: f64, mut direct: impl FnMut(&mut Self)) -> Frame {
        const ON_A_TICK: f64 = 1e-6;
        let tick = seconds * TICKS_PER_SECOND;
        while self.ticks == 0 || (self.ticks - 1) as f64 + ON_A_TICK < tick {
            direct(self);
            self.tick();
        }
        let early = (self.ticks - 1) as f64 - tick;
        if early < ON_A_TICK {
            self.cached[1]
        } else {
            self.cached[0].lerp(&self.cached[1], (1.0 - early).max(0.0) as f32)
        }
    }

    pub fn tick(&mut self) -> Frame {
        let now = self.next_tick_seconds();
        let gaze_owner = self.update_gaze(now);
        let rest = self.resting_movement(now);
        let Resolved { moves, head_aim, owners } = self.reactions.tick(rest, gaze_owner);
        let aim = self.gaze.move_head(head_aim, self.limits, &self.settings);
        self.trailing_spring.step(aim, 9.0, 0.45);
        let (head, body) = match self.settings.body {
            Body::Neckless => {
                let lean = aim.extend(0.0) + moves.head + moves.body;
                (Vec3::ZERO, lean.clamp_length_max(self.settings.lean_limit_degrees))
            }
            _ => (aim.extend(0.0) + moves.head, moves.body),
        };
        let mut frame = Frame {
            gaze: self.gaze.gaze(),
            head,
            body,
            lid: self.blink(now),
            tail: moves.tail,
            startle: moves.face,
            attention: self.attention.state,
            owners,
            ..Frame::default()
        };
        self.breathe(now, &mut frame);
        let before = self.cached[1].owners;
        for (part, behaviour) in Part::ALL.into_iter().zip(owners) {
            if behaviour != before[part as usize] {
                self.record(Decision::Owner { part, behaviour });
            }
        }
        (self.cached, self.ticks) = ([self.cached[1], frame], self.ticks + 1);
        frame
    }

    /// Moves the eyes, and returns the behaviour that controls them.
    fn update_gaze(&mut self, now: f64) -> Behaviour {
        self.attention.tick(&self.world, &self.settings);
        let Attention { state, commitments, position, is_urgent, .. } = self.attention;
        if std::mem::replace(&mut self.last_attention, (state, commitments)) != (state, commitments)
        {
            let target = self.attention.target.clone();
            self.record(Decision::Attention { state, target, commitments });
            if state == AttentionState::Returning {
                self.suggest_blink("release");
            }
        }
        let glance = self.glances.tick(now, &self.talk, &self.settings);
        let is_free =
            self.is_ambient && state == AttentionState::Idle && !self.reactions.holds_still();
        let (id, position) = match (self.directed, glance) {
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
        if matches!(self.request, BlinkRequest::None) {
            self.request = BlinkRequest::Chance(reason);
        }
    }

    fn resting_movement(&mut self, now: f64) -> Contribution {
        let settings = &self.settings;
        if settings.body == Body::Rigid {
            return Contribution::default();
        }
        let wanted = if self.talk.has_turn(now) { 1.0 } else { SILENT_FRACTION };
        let liveliness = self.liveliness.step(Vec2::splat(wanted), 4.0, 1.0).x * settings.energy;
        let at =
            |all: &[SmoothNoise; 3]| Vec3::from_array(all.each_ref().map(|noise| noise.at(now)));
        let sizes = Vec3::new(
            settings.head_yaw_degrees,
            settings.head_pitch_degrees,
            settings.head_roll_degrees,
        );
        // The follow-through of a turn is its velocity, filtered by an underdamped spring.
        let trailing = self.trailing_spring.velocity.x * 20.0 * TICK;
        Contribution {
            head: at(&self.head_noise) * sizes * liveliness
                + Vec3::Z * trailing * settings.follow_through,
            body: at(&self.sway) * settings.sway_degrees * settings.energy * smoothstep(now as f32),
            face: 0.0,
            tail: (-trailing / TAIL_DEGREES + 0.1 * self.sway[0].at(2.0 * now)).clamp(-1.0, 1.0),
        }
    }

    fn blink(&mut self, now: f64) -> f32 {
        let is_attentive = match self.attention.state {
            AttentionState::Noticing => true,
            AttentionState::Tracking => self.attention.seconds_in_state < ATTENTIVE_SECONDS,
            _ => false,
        };
        let request = match std::mem::replace(&mut self.request, BlinkRequest::None) {
            forced @ BlinkRequest::Now(_) => forced,
            _ if is_attentive || self.reactions.holds_still() => BlinkRequest::Hold,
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
