//! All the rhythms and decisions together, on one clock.

use std::ops::Range;

use glam::{Vec2, Vec3};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::life::attention::Attention;
use crate::life::blink::{Blink, Blinks, Prompt};
use crate::life::breath::{Breath, Inhale};
use crate::life::follower::{Follower, Look, Saccade};
use crate::life::glance::Glances;
use crate::life::motion::{Spring, TICK, Wander, ease};
use crate::life::ownership::{Contribution, Reactions, Resolved};
use crate::life::talk::Talk;
use crate::life::{
    AttentionState, Behaviour, Body, Conversation, Decision, EyeLimits, Frame, Part, Reaction,
    Settings, Stimulus, TICKS_PER_SECOND, Trace,
};

/// Where the one who is spoken to stands.
pub const PARTNER: Vec3 = Vec3::new(0.0, 0.0, 1.5);
/// Of the head's own movement in speech, what is left in silence.
const SILENT_SHARE: f32 = 0.35;
const SWAY_CYCLES_PER_SECOND: f32 = 0.09;
const PULSE_SECONDS: f64 = 2.4;
/// The eyes stay open for this long on something new.
const ATTENTIVE_SECONDS: f32 = 1.0;
/// A saccade this large often brings a blink.
const BLINKING_SACCADE_DEGREES: f32 = 12.0;
/// The head's lag behind its aim at which a tail is at its furthest.
const TAIL_DEGREES: f32 = 10.0;

pub struct Life {
    settings: Settings,
    limits: EyeLimits,
    /// Whether it looks away by itself. Stimuli are attended to either way.
    pub is_ambient: bool,
    /// Decisions are added while it is `Some`.
    pub trace: Option<Trace>,
    world: Vec<Stimulus>,
    directed: Option<(u32, Vec3)>,
    talk: Talk,
    attention: Attention,
    glances: Glances,
    follower: Follower,
    reactions: Reactions,
    blinks: Blinks,
    prompt: Prompt,
    breath: Breath,
    head_wander: [Wander; 3],
    sway: [Wander; 3],
    liveliness: Spring,
    lagging: Spring,
    noted: (AttentionState, u32),
    /// The ticks that are worked out, of which `cached` has the last two.
    ticks: u64,
    cached: [Frame; 2],
}

impl Life {
    pub fn new(settings: Settings, limits: EyeLimits, seed: u64) -> Self {
        // A stream each, so that a change to one rhythm leaves the others as they were.
        let stream = |number: u64| {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            rng.set_stream(number);
            rng
        };
        let at_rest = Look { identity: (Behaviour::Rest, 0), place: PARTNER, is_urgent: false };
        Self {
            is_ambient: true,
            trace: None,
            world: Vec::new(),
            directed: None,
            talk: Talk::default(),
            attention: Attention::new(),
            glances: Glances::new(stream(0)),
            follower: Follower::new(at_rest, &settings),
            reactions: Reactions::new(),
            blinks: Blinks::new(stream(1)),
            prompt: Prompt::None,
            breath: Breath::new(stream(2), &settings),
            head_wander: [3, 4, 5]
                .map(|own| Wander::new(settings.head_cycles_per_second, &mut stream(own))),
            sway: [6, 7, 8].map(|own| Wander::new(SWAY_CYCLES_PER_SECOND, &mut stream(own))),
            liveliness: Spring::default(),
            lagging: Spring::default(),
            noted: (AttentionState::Idle, 0),
            ticks: 0,
            cached: [Frame::default(); 2],
            settings,
            limits,
        }
    }

    /// Adds a stimulus to the world, or brings the one of its name up to date.
    pub fn offer(&mut self, stimulus: &Stimulus) {
        match self.world.iter_mut().find(|own| own.name == stimulus.name) {
            Some(own) => own.clone_from(stimulus),
            None => {
                if stimulus.urgent {
                    self.attention.interrupt(stimulus);
                }
                self.world.push(stimulus.clone());
            }
        }
    }

    pub fn withdraw(&mut self, name: &str) {
        self.world.retain(|own| &*own.name != name);
    }

    /// Takes the gaze from attention. A change of the number makes it a new look.
    pub fn direct_gaze(&mut self, look: Option<(u32, Vec3)>) {
        self.directed = look;
    }

    pub fn react(&mut self, reaction: Reaction) {
        self.reactions.start(reaction);
        if matches!(reaction, Reaction::Blink | Reaction::Poke) {
            self.prompt = Prompt::Now("reaction");
        }
    }

    /// In seconds, and after every phrase so far. The sooner it is known, the better it is prepared.
    pub fn will_speak(&mut self, phrase: Range<f64>) {
        self.talk.add(phrase);
    }

    pub fn fall_silent(&mut self, seconds: f64) {
        self.talk.end_at(seconds);
    }

    pub fn set_conversation(&mut self, conversation: Conversation) {
        self.talk.conversation = conversation;
    }

    /// What has the attention.
    pub fn target(&self) -> Option<&str> {
        self.attention.target.as_deref()
    }

    /// The time of the next frame to be worked out, which is the first that a change can reach.
    pub fn next_tick_seconds(&self) -> f64 {
        self.ticks as f64 / TICKS_PER_SECOND
    }

    /// Life at a time no earlier than the last that was asked for.
    pub fn sample(&mut self, seconds: f64) -> Frame {
        self.sample_directed(seconds, |_| ())
    }

    /// Calls `direct` before each tick, so that what it does cannot depend on the rate of sampling.
    pub fn sample_directed(&mut self, seconds: f64, mut direct: impl FnMut(&mut Self)) -> Frame {
        const ON_A_TICK: f64 = 1e-6;
        let place = seconds * TICKS_PER_SECOND;
        while self.ticks == 0 || (self.ticks - 1) as f64 + ON_A_TICK < place {
            direct(self);
            self.tick();
        }
        let early = (self.ticks - 1) as f64 - place;
        if early < ON_A_TICK {
            self.cached[1]
        } else {
            self.cached[0].towards(&self.cached[1], (1.0 - early).max(0.0) as f32)
        }
    }

    pub fn tick(&mut self) -> Frame {
        let now = self.next_tick_seconds();
        let looker = self.look(now);
        let rest = self.resting_movement(now);
        let Resolved { moves, head_aim, owners } = self.reactions.tick(rest, looker);
        let aim = self.follower.move_head(head_aim, self.limits, &self.settings);
        self.lagging.pull(aim, 9.0, 0.45);
        let (head, body) = match self.settings.body {
            Body::Neckless => {
                let lean = aim.extend(0.0) + moves.head + moves.body;
                (Vec3::ZERO, lean.clamp_length_max(self.settings.lean_limit_degrees))
            }
            _ => (aim.extend(0.0) + moves.head, moves.body),
        };
        let mut frame = Frame {
            gaze: self.follower.gaze(),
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
        for part in
            Part::ALL.into_iter().filter(|&part| owners[part as usize] != before[part as usize])
        {
            self.note(Decision::Owner { part, behaviour: owners[part as usize] });
        }
        (self.cached, self.ticks) = ([self.cached[1], frame], self.ticks + 1);
        frame
    }

    /// Moves the eyes, and returns the behaviour that has them.
    fn look(&mut self, now: f64) -> Behaviour {
        self.attention.tick(&self.world, &self.settings);
        let Attention { state, commitments, place, is_urgent, .. } = self.attention;
        if std::mem::replace(&mut self.noted, (state, commitments)) != (state, commitments) {
            self.note(Decision::Attention {
                state,
                target: self.attention.target.clone(),
                commitments,
            });
            if state == AttentionState::Returning {
                self.suggest_blink("release");
            }
        }
        let glance = self.glances.tick(now, &self.talk, &self.settings);
        let is_free =
            self.is_ambient && state == AttentionState::Idle && !self.reactions.holds_still();
        let (identity, place) = match (self.directed, glance) {
            (Some((number, place)), _) => ((Behaviour::Directed, number), place),
            _ if self.attention.has_the_eyes() => ((Behaviour::Attention, commitments), place),
            (_, Some(place)) if is_free => ((Behaviour::Glance, self.glances.count), place),
            _ => ((Behaviour::Rest, 0), PARTNER),
        };
        let look =
            Look { identity, place, is_urgent: is_urgent && identity.0 == Behaviour::Attention };
        if let Some(Saccade { degrees, seconds, catches_up, .. }) =
            self.follower.move_eyes(look, &self.settings)
        {
            self.note(Decision::Saccade { degrees, seconds, catches_up });
            if degrees > BLINKING_SACCADE_DEGREES {
                self.suggest_blink("gaze shift");
            }
        }
        identity.0
    }

    fn suggest_blink(&mut self, reason: &'static str) {
        if matches!(self.prompt, Prompt::None) {
            self.prompt = Prompt::Chance(reason);
        }
    }

    fn resting_movement(&mut self, now: f64) -> Contribution {
        let settings = &self.settings;
        if settings.body == Body::Rigid {
            return Contribution::default();
        }
        let wanted = if self.talk.has_the_turn(now) { 1.0 } else { SILENT_SHARE };
        let liveliness = self.liveliness.pull(Vec2::splat(wanted), 4.0, 1.0).x * settings.energy;
        let at = |all: &[Wander; 3]| Vec3::from_array(all.each_ref().map(|own| own.at(now)));
        let sizes = Vec3::new(
            settings.head_yaw_degrees,
            settings.head_pitch_degrees,
            settings.head_roll_degrees,
        );
        // What trails behind a turn: its speed, seen through a loose spring.
        let trailing = self.lagging.speed.x * 20.0 * TICK;
        Contribution {
            head: at(&self.head_wander) * sizes * liveliness
                + Vec3::Z * trailing * settings.follow_through,
            body: at(&self.sway) * settings.sway_degrees * settings.energy * ease(now as f32),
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
        let prompt = match std::mem::replace(&mut self.prompt, Prompt::None) {
            demand @ Prompt::Now(_) => demand,
            _ if is_attentive || self.reactions.holds_still() => Prompt::Hold,
            other => other,
        };
        if let Some(Blink { depth, reason }) =
            self.blinks.tick(now, &self.talk, prompt, &self.settings)
        {
            self.note(Decision::Blink { depth, reason });
        }
        self.blinks.lid(&self.settings)
    }

    fn breathe(&mut self, now: f64, frame: &mut Frame) {
        if self.settings.body == Body::Rigid {
            frame.light = 0.5 - 0.5 * (std::f64::consts::TAU * now / PULSE_SECONDS).cos() as f32;
            return;
        }
        if let Some(Inhale { seconds, depth, for_speech }) =
            self.breath.tick(now, &self.talk, &self.settings)
        {
            self.note(Decision::Inhale { seconds, depth, for_speech });
        }
        let (breath, Settings { breath_depth, chest_share, .. }) = (&self.breath, &self.settings);
        frame.belly = breath.lungs * breath_depth * 2.0 * (1.0 - chest_share);
        frame.chest = breath.late_lungs * breath_depth * 2.0 * chest_share;
        (frame.breath_phase, frame.exhale) = (breath.phase, breath.exhale);
    }

    fn note(&mut self, decision: Decision) {
        let now = self.next_tick_seconds();
        if let Some(trace) = &mut self.trace {
            trace.push((now, decision));
        }
    }
}
