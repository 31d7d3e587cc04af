//! The mixer runs a stack. At each step it combines writes, clips and programs into every key's value.
//!
//! A key's value is its base value plus what poses and other keys add, clamped to its range. The
//! base value comes from a running program, or else a playing clip, or else the last write.

use crate::program::{Program, ProgramState};
use crate::stack::Drive;
use crate::{Key, KeyInfo, PlayState, Player, Stack, StackError, Transport};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sources {
    All,
    /// Omits idle motion and the pose groups that set `yields_to_lips`, such as emotions.
    Articulation,
}

/// The index of the clip or the program that overrides a key's written value.
#[derive(Clone, Copy)]
pub(crate) enum Override {
    Clip(usize),
    Program(usize),
}

#[derive(Clone)]
pub struct Mixer {
    pub(crate) stack: Stack,
    pub(crate) written: Vec<f32>,
    pub(crate) overrides: Vec<Option<(Override, f32)>>,
    pub(crate) values: Vec<f32>,
    pub(crate) players: Vec<Player>,
    /// The clips in the order in which they were started. A later clip overrides an earlier one.
    clip_order: Vec<usize>,
    states: Vec<ProgramState>,
    step_seconds: f32,
    sample_buffer: Vec<f32>,
}

impl Mixer {
    /// Fails if two programs that run from the start write the same key.
    pub fn new(stack: Stack) -> Result<Self, StackError> {
        let written = Vec::from_iter(stack.keys.iter().map(|key| key.default));
        let player = |bound: &crate::stack::BoundClip| Player {
            duration: bound.clip.seconds,
            loops: bound.loops,
            ..Default::default()
        };
        let max_width = stack.clips.iter().flat_map(|bound| &bound.keys).map(Vec::len).max();
        let mut mixer = Self {
            overrides: vec![None; written.len()],
            values: written.clone(),
            written,
            players: stack.clips.iter().map(player).collect(),
            clip_order: (0..stack.clips.len()).collect(),
            states: stack.programs.iter().map(|program| program.new_state()).collect(),
            step_seconds: 0.0,
            sample_buffer: vec![0.0; max_width.unwrap_or(0)],
            stack,
        };
        for program in 0..mixer.states.len() {
            if mixer.is_running(program) {
                mixer.start(program)?;
            }
        }
        mixer.resolve(Sources::All);
        Ok(mixer)
    }

    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    pub fn value(&self, key: Key) -> f32 {
        self.values[key.0]
    }

    /// Returns the last value written to the key, or its default.
    pub fn written(&self, key: Key) -> f32 {
        self.written[key.0]
    }

    /// Whether a clip or a program set the key's base value in the last call to `resolve`.
    pub fn is_overridden(&self, key: Key) -> bool {
        self.overrides[key.0].is_some()
    }

    /// Returns one value for each leaf.
    pub fn leaves(&self) -> &[f32] {
        &self.values[..self.stack.leaves.items.len()]
    }

    /// Fails if the key is locked, or belongs to speech, idle motion or a running program.
    pub fn check_write(&self, key: Key, caller: &str) -> Result<(), StackError> {
        self.stack.check_writable(key.0, caller)?;
        self.check_no_program_writes(key.0, None, || caller.into())
    }

    pub fn write(&mut self, key: Key, value: f32) -> Result<(), StackError> {
        self.check_write(key, "the host")?;
        if !value.is_finite() {
            let what = format!("the value for `{}`", self.stack.keys[key.0].path);
            return Err(StackError::invalid(what, "is not finite. Give a number"));
        }
        self.feed(key, value);
        Ok(())
    }

    /// Writes without any check, for a caller that owns the key or has already checked it.
    pub fn feed(&mut self, key: Key, value: f32) {
        self.written[key.0] = value;
    }

    /// Takes one value for each of the rig's controls.
    pub fn feed_speech(&mut self, controls: &[f32]) {
        self.written[self.stack.leaves.items.len()..][..self.stack.leaves.morph_count]
            .copy_from_slice(controls);
    }

    pub fn players(&self) -> &[Player] {
        &self.players
    }

    /// Applies a playback command. A clip cannot start if a running program writes one of its keys.
    pub fn transport(&mut self, clip: usize, command: Transport) -> Result<(), StackError> {
        let mut player = self.players[clip];
        player.apply(command);
        if self.players[clip].state == PlayState::Stopped && player.state != PlayState::Stopped {
            let bound = &self.stack.clips[clip];
            let caller = || format!("the clip `{}`", bound.name);
            bound
                .keys
                .iter()
                .flatten()
                .try_for_each(|&key| self.check_no_program_writes(key, None, caller))?;
            self.clip_order.retain(|&index| index != clip);
            self.clip_order.push(clip);
        }
        self.players[clip] = player;
        Ok(())
    }

    pub fn is_running(&self, program: usize) -> bool {
        self.states[program].seconds.is_some()
    }

    /// Starts a program from the beginning. Fails if another running program writes one of its keys.
    pub fn start(&mut self, program: usize) -> Result<(), StackError> {
        let Program { name, outputs, .. } = &self.stack.programs[program];
        let caller = || format!("the program `{name}`");
        outputs
            .iter()
            .try_for_each(|&key| self.check_no_program_writes(key, Some(program), caller))?;
        self.states[program].start();
        Ok(())
    }

    pub fn halt(&mut self, program: usize) {
        self.states[program].seconds = None;
    }

    /// Lists the writable keys whose written value is not their default.
    pub fn changed_keys(&self) -> impl Iterator<Item = (&str, f32)> {
        let keys = self.stack.keys.iter().zip(&self.written);
        let changed = keys.filter(|&(key, &value)| key.source.is_none() && value != key.default);
        changed.map(|(key, &value)| (key.path.as_str(), value))
    }

    /// Undoes every write, stops every clip and halts every program.
    pub fn reset(&mut self) {
        let keys = self.stack.keys.iter().zip(&mut self.written);
        keys.filter(|(key, _)| key.source.is_none()).for_each(|(key, value)| *value = key.default);
        self.players.iter_mut().for_each(|player| player.apply(Transport::Stop));
        (0..self.states.len()).for_each(|program| self.halt(program));
    }

    fn check_no_program_writes(
        &self,
        key: usize,
        except: Option<usize>,
        caller: impl Fn() -> String,
    ) -> Result<(), StackError> {
        let programs = self.stack.programs.iter().enumerate();
        let mut running =
            programs.filter(|&(index, _)| self.is_running(index) && Some(index) != except);
        running.find(|(_, program)| program.outputs.contains(&key)).map_or(Ok(()), |(_, owner)| {
            Err(StackError::Owned {
                caller: caller(),
                path: self.stack.keys[key].path.clone(),
                owner: format!("the running program `{}`", owner.name),
                remedy: "Halt that program, or write one of its inputs",
            })
        })
    }

    pub fn step(&mut self, seconds: f64) {
        self.advance(seconds);
        self.resolve(Sources::All);
    }

    /// Moves the clips and programs forward in time. Call `resolve` afterwards to update the keys.
    pub fn advance(&mut self, seconds: f64) {
        self.step_seconds = seconds as f32;
        self.players.iter_mut().for_each(|player| player.advance(seconds));
        self.states
            .iter_mut()
            .zip(&self.stack.programs)
            .for_each(|(state, program)| state.advance(program, seconds));
    }

    /// Computes every key for the current time. It may be called again after more writes.
    pub fn resolve(&mut self, sources: Sources) {
        self.overrides.fill(None);
        for &clip in
            self.clip_order.iter().filter(|&&index| self.players[index].state != PlayState::Stopped)
        {
            let bound = &self.stack.clips[clip];
            for (track, keys) in bound.clip.tracks.iter().zip(&bound.keys) {
                track.sample(self.players[clip].seconds, &mut self.sample_buffer[..keys.len()]);
                keys.iter().zip(&self.sample_buffer).for_each(|(&key, &value)| {
                    self.overrides[key] = Some((Override::Clip(clip), value))
                });
            }
        }
        for &node in &self.stack.order {
            if let Some(key) = self.stack.keys.get(node) {
                self.values[node] = self.unclamped(node, sources).max(key.min).min(key.max);
            } else {
                let program = node - self.stack.keys.len();
                let write = |key: usize, value| {
                    self.overrides[key] = Some((Override::Program(program), value))
                };
                self.stack.programs[program].evaluate(
                    &mut self.states[program],
                    self.step_seconds,
                    &self.values,
                    write,
                );
            }
        }
    }

    pub(crate) fn unclamped(&self, key: usize, sources: Sources) -> f32 {
        let (stack, uses_all) = (&self.stack, sources == Sources::All);
        let mut sum = match self.overrides[key] {
            Some((_, value)) => value,
            None if !uses_all && stack.keys[key].source == Some("life") => stack.keys[key].default,
            None => self.written[key],
        };
        if !stack.groups[key].is_empty() {
            sum += stack.across_groups.offset(
                stack.groups[key].iter().filter(|group| uses_all || !group.yields_to_lips),
                &self.values,
            );
        }
        stack.drives[key].iter().fold(sum, |sum, drive| sum + self.amount(drive))
    }

    pub(crate) fn amount(&self, &Drive { from, weight, scaled_by }: &Drive) -> f32 {
        let KeyInfo { source, default, .. } = self.stack.keys[from];
        // Subtract the speech model's resting value, which the channel's default already includes.
        let value = self.values[from] - if source == Some("speech") { default } else { 0.0 };
        weight * value * scaled_by.map_or(1.0, |key| self.values[key])
    }
}
