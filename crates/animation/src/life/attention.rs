//! Decides which stimulus the character looks at, and for how long.

use std::sync::Arc;

use glam::Vec3;
use serde::Serialize;

use crate::life::Settings;
use crate::life::motion::TICK;

/// A target is released when its score falls below this fraction of the notice threshold.
const RELEASE_FRACTION: f32 = 0.5;

/// Something in the world that can attract the gaze.
#[derive(Clone, Debug, PartialEq)]
pub struct Stimulus {
    /// Identifies the stimulus across updates.
    pub name: Arc<str>,
    pub kind: Arc<str>,
    pub position: Vec3,
    pub strength: f32,
    /// An urgent stimulus interrupts the current target once, when it appears.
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
    /// The position where the target was last seen.
    pub position: Vec3,
    /// The number of targets tracked so far, which also serves as the id of the current one.
    pub commitments: u32,
    /// Whether the current target is an urgent stimulus that took the attention at once.
    pub is_urgent: bool,
    seconds_absent: f32,
    /// The stimulus that outscores the target, and the seconds for which it has led.
    rival: Option<(Arc<str>, f32)>,
}

impl Attention {
    pub fn new() -> Self {
        Self {
            state: AttentionState::Idle,
            // No cooldown applies at the start.
            seconds_in_state: f32::MAX,
            target: None,
            position: Vec3::Z,
            commitments: 0,
            is_urgent: false,
            seconds_absent: 0.0,
            rival: None,
        }
    }

    pub fn controls_eyes(&self) -> bool {
        matches!(self.state, AttentionState::Tracking | AttentionState::Losing)
    }

    pub fn interrupt(&mut self, stimulus: &Stimulus) {
        self.track(stimulus);
        self.is_urgent = true;
    }

    pub fn tick(&mut self, stimuli: &[Stimulus], settings: &Settings) {
        use AttentionState::*;
        let score = |s: &Stimulus| s.strength * settings.importance.get(&*s.kind).unwrap_or(&1.0);
        let is_target = |stimulus: &&Stimulus| self.target.as_ref() == Some(&stimulus.name);
        let target = stimuli.iter().find(is_target);
        let threshold = settings.notice_threshold;
        let others = stimuli.iter().filter(|s| !is_target(s) && score(s) >= threshold);
        let best_other = others.max_by(|a, b| score(a).total_cmp(&score(b)));
        self.seconds_in_state += TICK;
        let elapsed = self.seconds_in_state;
        match (self.state, target, best_other) {
            (Idle, _, Some(best)) if elapsed >= settings.cooldown_seconds => {
                self.enter(Noticing);
                self.target = Some(best.name.clone());
            }
            (Noticing, None, _) => {
                self.enter(Idle);
                self.seconds_in_state = f32::MAX;
            }
            (Noticing, Some(new), _) if elapsed >= settings.notice_seconds => self.track(new),
            (Tracking, ..) => {
                self.seconds_absent = target.map_or(self.seconds_absent + TICK, |_| 0.0);
                self.position = target.map_or(self.position, |target| target.position);
                let target_score = target.map(score);
                let score_to_beat = target_score.unwrap_or(0.0) + settings.rival_margin;
                let leader = best_other.filter(|rival| score(rival) > score_to_beat);
                self.rival = leader.map(|stimulus| match self.rival.take() {
                    Some((name, seconds)) if name == stimulus.name => (name, seconds + TICK),
                    _ => (stimulus.name.clone(), 0.0),
                });
                let may_leave = elapsed >= settings.dwell_least_seconds;
                let rival_won =
                    self.rival.as_ref().is_some_and(|rival| rival.1 >= settings.rival_seconds);
                let has_faded = target_score.is_some_and(|s| s < RELEASE_FRACTION * threshold);
                if let Some(rival) = leader.filter(|_| may_leave && rival_won) {
                    self.track(rival);
                } else if self.seconds_absent > settings.grace_seconds
                    || (may_leave && (has_faded || elapsed >= settings.dwell_most_seconds))
                {
                    self.enter(Losing);
                }
            }
            (Losing, ..) if elapsed >= settings.linger_seconds => self.enter(Returning),
            (Returning, ..) if elapsed >= settings.return_seconds => self.enter(Idle),
            _ => {}
        }
    }

    fn track(&mut self, stimulus: &Stimulus) {
        self.enter(AttentionState::Tracking);
        (self.target, self.position) = (Some(stimulus.name.clone()), stimulus.position);
        (self.seconds_absent, self.rival, self.is_urgent) = (0.0, None, false);
        self.commitments += 1;
    }

    fn enter(&mut self, state: AttentionState) {
        (self.state, self.seconds_in_state) = (state, 0.0);
        self.target.take_if(|_| state == AttentionState::Idle);
    }
}
