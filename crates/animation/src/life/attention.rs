//! Which stimulus has the gaze, and for how long.

use std::sync::Arc;

use glam::Vec3;
use serde::Serialize;

use crate::life::Settings;
use crate::life::motion::TICK;

/// A target keeps its hold down to this share of the threshold that it had to pass.
const HOLDING_SHARE: f32 = 0.5;

/// Something in the world that is worth a look.
#[derive(Clone, Debug, PartialEq)]
pub struct Stimulus {
    /// The same name is the same thing.
    pub name: Arc<str>,
    pub kind: Arc<str>,
    pub place: Vec3,
    pub strength: f32,
    /// It interrupts whatever has the attention, once, when it appears.
    pub urgent: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AttentionState {
    #[default]
    Idle,
    Noticing,
    Tracking,
    Losing,
    Returning,
}

impl AttentionState {
    pub fn name(self) -> &'static str {
        ["idle", "noticing", "tracking", "losing", "returning"][self as usize]
    }
}

pub(crate) struct Attention {
    pub state: AttentionState,
    pub seconds_in_state: f32,
    pub target: Option<Arc<str>>,
    /// Where the target was last seen.
    pub place: Vec3,
    pub commitments: u32,
    /// Whether the last commitment was an interruption.
    pub is_urgent: bool,
    seconds_absent: f32,
    rival: Option<(Arc<str>, f32)>,
}

impl Attention {
    pub fn new() -> Self {
        Self {
            state: AttentionState::Idle,
            // There is nothing to cool down from yet.
            seconds_in_state: f32::MAX,
            target: None,
            place: Vec3::Z,
            commitments: 0,
            is_urgent: false,
            seconds_absent: 0.0,
            rival: None,
        }
    }

    pub fn has_the_eyes(&self) -> bool {
        matches!(self.state, AttentionState::Tracking | AttentionState::Losing)
    }

    pub fn interrupt(&mut self, stimulus: &Stimulus) {
        self.commit(stimulus);
        self.is_urgent = true;
    }

    pub fn tick(&mut self, world: &[Stimulus], settings: &Settings) {
        use AttentionState::*;
        let score =
            |own: &Stimulus| own.strength * settings.importance.get(&*own.kind).unwrap_or(&1.0);
        let is_target = |own: &&Stimulus| self.target.as_ref() == Some(&own.name);
        let seen = world.iter().find(is_target);
        let others =
            world.iter().filter(|own| !is_target(own) && score(own) >= settings.notice_threshold);
        let best_other = others.max_by(|a, b| score(a).total_cmp(&score(b)));
        self.seconds_in_state += TICK;
        let elapsed = self.seconds_in_state;
        match (self.state, seen, best_other) {
            (Idle, _, Some(best)) if elapsed >= settings.cooldown_seconds => {
                self.enter(Noticing);
                self.target = Some(best.name.clone());
            }
            (Noticing, None, _) => {
                self.enter(Idle);
                self.seconds_in_state = f32::MAX;
            }
            (Noticing, Some(seen), _) if elapsed >= settings.notice_seconds => self.commit(seen),
            (Tracking, ..) => {
                self.seconds_absent = if seen.is_some() { 0.0 } else { self.seconds_absent + TICK };
                self.place = seen.map_or(self.place, |seen| seen.place);
                let hold = seen.map(score);
                let ahead = best_other
                    .filter(|own| score(own) > hold.unwrap_or(0.0) + settings.rival_margin);
                self.rival = ahead.map(|own| match self.rival.take() {
                    Some((name, seconds)) if name == own.name => (name, seconds + TICK),
                    _ => (own.name.clone(), 0.0),
                });
                let has_dwelt = elapsed >= settings.dwell_least_seconds;
                let has_led =
                    self.rival.as_ref().is_some_and(|own| own.1 >= settings.rival_seconds);
                let has_faded =
                    hold.is_some_and(|own| own < HOLDING_SHARE * settings.notice_threshold);
                if let Some(rival) = ahead.filter(|_| has_dwelt && has_led) {
                    self.commit(rival);
                } else if self.seconds_absent > settings.grace_seconds
                    || (has_dwelt && (has_faded || elapsed >= settings.dwell_most_seconds))
                {
                    self.enter(Losing);
                }
            }
            (Losing, ..) if elapsed >= settings.linger_seconds => self.enter(Returning),
            (Returning, ..) if elapsed >= settings.return_seconds => self.enter(Idle),
            _ => {}
        }
    }

    fn commit(&mut self, stimulus: &Stimulus) {
        self.enter(AttentionState::Tracking);
        (self.target, self.place) = (Some(stimulus.name.clone()), stimulus.place);
        (self.seconds_absent, self.rival, self.is_urgent) = (0.0, None, false);
        self.commitments += 1;
    }

    fn enter(&mut self, state: AttentionState) {
        (self.state, self.seconds_in_state) = (state, 0.0);
        self.target.take_if(|_| state == AttentionState::Idle);
    }
}
