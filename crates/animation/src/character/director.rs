//! Applies a scene's cues at their times.

use std::collections::BTreeMap;

use alive_controls::{Device, Key, PlayState, StackError, Transport};
use alive_math::smoothstep;
use glam::Vec3;

use crate::life::{Life, Reaction, Stimulus};

/// A tolerance, so that a frame at 3 / 30 s does not miss a cue at 0.1 s.
const ROUNDING_SECONDS: f64 = 1e-9;

pub(crate) struct Cue<Action> {
    pub start: f64,
    pub end: f64,
    pub action: Action,
}

/// A cue for idle motion. Each pair of positions is the start and the end of a straight path.
pub(crate) enum LifeAction {
    Stimulus(Stimulus, [Vec3; 2]),
    Gaze(u32, [Vec3; 2]),
    React(Reaction),
}

pub(crate) enum DeviceAction {
    Write { key: Key, value: f32, fade: f64 },
    Play { clip: usize, loops: bool },
    Run(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Starts,
    Continues,
    Ends,
}

pub(crate) struct Timeline<Action> {
    /// The cues, sorted by start time.
    cues: Vec<Cue<Action>>,
    started: usize,
    running: Vec<usize>,
}

pub(crate) struct Director {
    pub life: Timeline<LifeAction>,
    pub device: Timeline<DeviceAction>,
}

impl<Action> Timeline<Action> {
    pub fn new(mut cues: Vec<Cue<Action>>) -> Self {
        cues.sort_by(|a, b| a.start.total_cmp(&b.start));
        Self { running: Vec::with_capacity(cues.len()), cues, started: 0 }
    }

    pub fn remaining(&self) -> usize {
        self.cues.len() - self.started
    }

    /// Visits the cues that end first, so that they cannot undo the cues that follow them.
    fn visit(&mut self, now: f64, mut visit: impl FnMut(&mut Cue<Action>, Stage)) {
        let (now, Self { cues, started, running }) = (now + ROUNDING_SECONDS, self);
        running.retain(|&index| {
            let continues = cues[index].end > now;
            if !continues {
                visit(&mut cues[index], Stage::Ends);
            }
            continues
        });
        running.iter().for_each(|&index| visit(&mut cues[index], Stage::Continues));
        while let Some(cue) = cues.get_mut(*started).filter(|cue| cue.start <= now) {
            visit(cue, Stage::Starts);
            running.push(*started);
            *started += 1;
        }
    }
}

impl Timeline<LifeAction> {
    /// `default_gaze` is the gaze target while no cue sets one.
    pub fn direct(&mut self, life: &mut Life, default_gaze: Option<Vec3>) {
        let (now, mut gaze) =
            (life.next_tick_seconds(), default_gaze.map(|position| (0, position)));
        self.visit(now, |Cue { start, end, action }, stage| {
            let along =
                |[from, to]: [Vec3; 2]| from.lerp(to, ((now - *start) / (*end - *start)) as f32);
            match (action, stage) {
                (LifeAction::Stimulus(stimulus, _), Stage::Ends) => {
                    life.remove_stimulus(&stimulus.name)
                }
                (LifeAction::Stimulus(stimulus, path), _) => {
                    stimulus.position = along(*path);
                    life.set_stimulus(stimulus);
                }
                (LifeAction::Gaze(id, path), Stage::Starts | Stage::Continues) => {
                    gaze = Some((*id, along(*path)))
                }
                (LifeAction::React(reaction), Stage::Starts) => life.react(*reaction),
                _ => {}
            }
        });
        life.direct_gaze(gaze);
    }
}

impl Timeline<DeviceAction> {
    /// Ends each cue when the next for its clip or program starts, so it cannot stop that one.
    pub fn without_overlaps(mut self) -> Self {
        let mut next_starts = BTreeMap::new();
        for cue in self.cues.iter_mut().rev() {
            let subject = match cue.action {
                DeviceAction::Play { clip, .. } => (true, clip),
                DeviceAction::Run(program) => (false, program),
                DeviceAction::Write { .. } => continue,
            };
            let next_start = next_starts.insert(subject, cue.start);
            if let Some(next) = next_start.filter(|_| cue.end.is_finite()) {
                cue.end = cue.end.min(next);
            }
        }
        self
    }

    /// Fails if a cue writes a key that a running program writes.
    pub fn direct(&mut self, device: &mut Device, now: f64) -> Result<(), StackError> {
        for &index in &self.running {
            if let DeviceAction::Write { key, .. } = self.cues[index].action {
                device.feed(key, device.stack().info(key).default);
            }
        }
        let mut outcome = Ok(());
        self.visit(now, |cue, stage| {
            if outcome.is_ok() {
                outcome = cue.apply(stage, device, now);
            }
        });
        outcome
    }
}

impl Cue<DeviceAction> {
    fn apply(&self, stage: Stage, device: &mut Device, now: f64) -> Result<(), StackError> {
        let since = (now - self.start).max(0.0);
        match (&self.action, stage) {
            (&DeviceAction::Write { key, value, fade }, Stage::Starts | Stage::Continues) => {
                let to_nearer_end = since.min(self.end - now);
                let weight =
                    if fade > 0.0 { smoothstep((to_nearer_end / fade) as f32) } else { 1.0 };
                // Starting from the earlier cues' value makes two cues on one key cross-fade.
                let from = device.written(key);
                device.check_write(key, "the scene")?;
                device.feed(key, from + (value - from) * weight);
            }
            (&DeviceAction::Play { clip, loops }, Stage::Starts) => {
                device.transport(clip, Transport::Stop)?;
                device.transport(clip, Transport::Seek(since))?;
                device.transport(clip, Transport::Play)?;
                device.transport(clip, Transport::Loop(loops))?;
            }
            // A clip that is shorter than its cue holds its last frame.
            (&DeviceAction::Play { clip, .. }, Stage::Continues)
                if self.end.is_finite() && device.players()[clip].state == PlayState::Stopped =>
            {
                device.transport(clip, Transport::Seek(f64::MAX))?
            }
            (&DeviceAction::Play { clip, .. }, Stage::Ends) => {
                device.transport(clip, Transport::Stop)?
            }
            (&DeviceAction::Run(program), Stage::Starts) => device.start(program)?,
            (&DeviceAction::Run(program), Stage::Ends) => device.halt(program),
            _ => {}
        }
        Ok(())
    }
}
