//! Giving a scene's cues as their times come.

use std::collections::BTreeMap;

use alive_controls::{Device, Key, PlayState, StackError, Transport};
use glam::Vec3;

use crate::life::{Life, Reaction, Stimulus};

/// So that a cue at 0.1 s is not missed by a frame at 3 / 30.
const ROUNDING_SECONDS: f64 = 1e-9;

pub(crate) struct Cue<Action> {
    pub start: f64,
    pub end: f64,
    pub action: Action,
}

/// A pair of places is a way from the one to the other.
pub(crate) enum ForLife {
    Offer(Stimulus, [Vec3; 2]),
    Gaze(u32, [Vec3; 2]),
    React(Reaction),
}

pub(crate) enum ForDevice {
    Write { key: Key, value: f32, fade: f64 },
    Play { clip: usize, loops: bool },
    Run(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Starts,
    Lasts,
    Ends,
}

pub(crate) struct Timeline<Action> {
    /// In the order of their starts.
    cues: Vec<Cue<Action>>,
    started: usize,
    running: Vec<usize>,
}

pub(crate) struct Director {
    pub life: Timeline<ForLife>,
    pub device: Timeline<ForDevice>,
}

impl<Action> Timeline<Action> {
    pub fn new(mut cues: Vec<Cue<Action>>) -> Self {
        cues.sort_by(|a, b| a.start.total_cmp(&b.start));
        Self { running: Vec::with_capacity(cues.len()), cues, started: 0 }
    }

    pub fn left(&self) -> usize {
        self.cues.len() - self.started
    }

    /// Those that end come first, so that they undo nothing of those that follow them.
    fn visit(&mut self, now: f64, mut visit: impl FnMut(&mut Cue<Action>, Stage)) {
        let (now, Self { cues, started, running }) = (now + ROUNDING_SECONDS, self);
        running.retain(|&own| {
            let lasts = cues[own].end > now;
            if !lasts {
                visit(&mut cues[own], Stage::Ends);
            }
            lasts
        });
        running.iter().for_each(|&own| visit(&mut cues[own], Stage::Lasts));
        while let Some(cue) = cues.get_mut(*started).filter(|cue| cue.start <= now) {
            visit(cue, Stage::Starts);
            running.push(*started);
            *started += 1;
        }
    }
}

impl Timeline<ForLife> {
    /// `otherwise` is where the gaze is directed while the scene does not say.
    pub fn direct(&mut self, life: &mut Life, otherwise: Option<Vec3>) {
        let (now, mut gaze) = (life.next_tick_seconds(), otherwise.map(|place| (0, place)));
        self.visit(now, |Cue { start, end, action }, stage| {
            let along =
                |[from, to]: [Vec3; 2]| from.lerp(to, ((now - *start) / (*end - *start)) as f32);
            match (action, stage) {
                (ForLife::Offer(stimulus, _), Stage::Ends) => life.withdraw(&stimulus.name),
                (ForLife::Offer(stimulus, way), _) => {
                    stimulus.place = along(*way);
                    life.offer(stimulus);
                }
                (ForLife::Gaze(number, way), Stage::Starts | Stage::Lasts) => {
                    gaze = Some((*number, along(*way)))
                }
                (ForLife::React(reaction), Stage::Starts) => life.react(*reaction),
                _ => {}
            }
        });
        life.direct_gaze(gaze);
    }
}

impl Timeline<ForDevice> {
    /// A later cue for the same clip or program takes over, and the earlier one's end must not stop it.
    pub fn without_overlaps(mut self) -> Self {
        let mut next_starts = BTreeMap::new();
        for cue in self.cues.iter_mut().rev() {
            let subject = match cue.action {
                ForDevice::Play { clip, .. } => (true, clip),
                ForDevice::Run(program) => (false, program),
                ForDevice::Write { .. } => continue,
            };
            if let Some(next) =
                next_starts.insert(subject, cue.start).filter(|_| cue.end.is_finite())
            {
                cue.end = cue.end.min(next);
            }
        }
        self
    }

    /// It fails where a cue meets a key that a running program writes.
    pub fn direct(&mut self, device: &mut Device, now: f64) -> Result<(), StackError> {
        for &own in &self.running {
            if let ForDevice::Write { key, .. } = self.cues[own].action {
                device.feed(key, device.stack().info(key).default);
            }
        }
        let mut outcome = Ok(());
        self.visit(now, |cue, stage| {
            if outcome.is_ok() {
                outcome = cue.give(stage, device, now);
            }
        });
        outcome
    }
}

impl Cue<ForDevice> {
    fn give(&self, stage: Stage, device: &mut Device, now: f64) -> Result<(), StackError> {
        let since = (now - self.start).max(0.0);
        match (&self.action, stage) {
            (&ForDevice::Write { key, value, fade }, Stage::Starts | Stage::Lasts) => {
                let share = if fade > 0.0 {
                    (since.min(self.end - now) / fade).clamp(0.0, 1.0) as f32
                } else {
                    1.0
                };
                // From what earlier cues have made it, so that two on one key fade into each other.
                let from = device.written(key);
                device.check_write(key, "the scene")?;
                device.feed(key, from + (value - from) * share * share * (3.0 - 2.0 * share));
            }
            (&ForDevice::Play { clip, loops }, Stage::Starts) => {
                let commands = [
                    Transport::Stop,
                    Transport::Seek(since),
                    Transport::Play,
                    Transport::Loop(loops),
                ];
                commands.into_iter().try_for_each(|command| device.transport(clip, command))?;
            }
            // A clip that is shorter than its cue holds its end.
            (&ForDevice::Play { clip, .. }, Stage::Lasts)
                if self.end.is_finite() && device.players()[clip].state == PlayState::Stopped =>
            {
                device.transport(clip, Transport::Seek(f64::MAX))?
            }
            (&ForDevice::Play { clip, .. }, Stage::Ends) => {
                device.transport(clip, Transport::Stop)?
            }
            (&ForDevice::Run(program), Stage::Starts) => device.start(program)?,
            (&ForDevice::Run(program), Stage::Ends) => device.halt(program),
            _ => {}
        }
        Ok(())
    }
}
