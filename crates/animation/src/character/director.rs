//! Applies a scene's cues. A cue is an action with a start and an end time, in seconds.

use std::collections::BTreeMap;

use alive_controls::{Key, Mixer, PlayState, StackError, Transport};
use alive_math::smoothstep;
use glam::Vec3;

use crate::life::{IdleSimulator, Reaction, Stimulus};

/// A tolerance, so that a frame at 3 / 30 s does not miss a cue at 0.1 s.
const ROUNDING_SECONDS: f64 = 1e-9;

pub(crate) struct Cue<Action> {
    pub start: f64,
    pub end: f64,
    pub action: Action,
}

/// A cue for idle motion. Each pair of positions is the start and the end of a straight path.
pub(crate) enum IdleAction {
    Stimulus(Stimulus, [Vec3; 2]),
    Gaze(u32, [Vec3; 2]),
    React(Reaction),
}

pub(crate) enum MixerAction {
    Write { key: Key, value: f32, fade: f64 },
    Play { clip: usize, loops: bool },
    Run(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starts,
    Continues,
    Ends,
}

pub(crate) struct Timeline<Action> {
    /// The cues, sorted by start time.
    cues: Vec<Cue<Action>>,
    next_index: usize,
    running: Vec<usize>,
}

pub(crate) struct SceneCues {
    pub idle: Timeline<IdleAction>,
    pub mixer: Timeline<MixerAction>,
}

impl<Action> Timeline<Action> {
    pub fn new(mut cues: Vec<Cue<Action>>) -> Self {
        cues.sort_by(|a, b| a.start.total_cmp(&b.start));
        Self { running: Vec::with_capacity(cues.len()), cues, next_index: 0 }
    }

    pub fn remaining(&self) -> usize {
        self.cues.len() - self.next_index
    }

    /// Visits the ending cues first, so that their clean-up cannot undo a cue that is still active.
    fn visit(&mut self, now: f64, mut visit: impl FnMut(&mut Cue<Action>, Phase)) {
        let (now, Self { cues, next_index, running }) = (now + ROUNDING_SECONDS, self);
        running.retain(|&index| {
            let continues = cues[index].end > now;
            if !continues {
                visit(&mut cues[index], Phase::Ends);
            }
            continues
        });
        running.iter().for_each(|&index| visit(&mut cues[index], Phase::Continues));
        while let Some(cue) = cues.get_mut(*next_index).filter(|cue| cue.start <= now) {
            visit(cue, Phase::Starts);
            running.push(*next_index);
            *next_index += 1;
        }
    }
}

impl Timeline<IdleAction> {
    /// `default_gaze` is the gaze target while no cue sets one.
    pub fn apply(&mut self, idle: &mut IdleSimulator, default_gaze: Option<Vec3>) {
        let (now, mut gaze) =
            (idle.next_tick_seconds(), default_gaze.map(|position| (0, position)));
        self.visit(now, |Cue { start, end, action }, phase| {
            let progress = ((now - *start) / (*end - *start)) as f32;
            let point_on = |[from, to]: [Vec3; 2]| from.lerp(to, progress);
            match (action, phase) {
                (IdleAction::Stimulus(stimulus, _), Phase::Ends) => {
                    idle.remove_stimulus(&stimulus.name)
                }
                (IdleAction::Stimulus(stimulus, path), _) => {
                    stimulus.position = point_on(*path);
                    idle.set_stimulus(stimulus);
                }
                (IdleAction::Gaze(id, path), Phase::Starts | Phase::Continues) => {
                    gaze = Some((*id, point_on(*path)))
                }
                (IdleAction::React(reaction), Phase::Starts) => idle.react(*reaction),
                _ => {}
            }
        });
        idle.direct_gaze(gaze);
    }
}

impl Timeline<MixerAction> {
    /// Ends a cue early if another starts on the same clip or program. Otherwise the end of the
    /// first cue would stop the second.
    pub fn without_overlaps(mut self) -> Self {
        let mut next_starts = BTreeMap::new();
        for cue in self.cues.iter_mut().rev() {
            let clip_or_program = match cue.action {
                MixerAction::Play { clip, .. } => (true, clip),
                MixerAction::Run(program) => (false, program),
                MixerAction::Write { .. } => continue,
            };
            let next_start = next_starts.insert(clip_or_program, cue.start);
            if let Some(next) = next_start.filter(|_| cue.end.is_finite()) {
                cue.end = cue.end.min(next);
            }
        }
        self
    }

    /// Fails if a cue writes a key that a running program writes.
    pub fn apply(&mut self, mixer: &mut Mixer, now: f64) -> Result<(), StackError> {
        for &index in &self.running {
            if let MixerAction::Write { key, .. } = self.cues[index].action {
                mixer.feed(key, mixer.stack().info(key).default);
            }
        }
        let mut outcome = Ok(());
        self.visit(now, |cue, phase| {
            if outcome.is_ok() {
                outcome = cue.apply(phase, mixer, now);
            }
        });
        outcome
    }
}

impl Cue<MixerAction> {
    fn apply(&self, phase: Phase, mixer: &mut Mixer, now: f64) -> Result<(), StackError> {
        let elapsed = (now - self.start).max(0.0);
        match (&self.action, phase) {
            (&MixerAction::Write { key, value, fade }, Phase::Starts | Phase::Continues) => {
                let to_nearer_edge = elapsed.min(self.end - now);
                let weight =
                    if fade > 0.0 { smoothstep((to_nearer_edge / fade) as f32) } else { 1.0 };
                // Fade from the value that earlier cues wrote, so that cues on one key cross-fade.
                let from = mixer.written(key);
                mixer.check_write(key, "the scene")?;
                mixer.feed(key, from + (value - from) * weight);
            }
            (&MixerAction::Play { clip, loops }, Phase::Starts) => {
                mixer.transport(clip, Transport::Stop)?;
                mixer.transport(clip, Transport::Seek(elapsed))?;
                mixer.transport(clip, Transport::Play)?;
                mixer.transport(clip, Transport::Loop(loops))?;
            }
            // A clip that is shorter than its cue holds its last frame.
            (&MixerAction::Play { clip, .. }, Phase::Continues)
                if self.end.is_finite() && mixer.players()[clip].state == PlayState::Stopped =>
            {
                mixer.transport(clip, Transport::Seek(f64::MAX))?
            }
            (&MixerAction::Play { clip, .. }, Phase::Ends) => {
                mixer.transport(clip, Transport::Stop)?
            }
            (&MixerAction::Run(program), Phase::Starts) => mixer.start(program)?,
            (&MixerAction::Run(program), Phase::Ends) => mixer.halt(program),
            _ => {}
        }
        Ok(())
    }
}
