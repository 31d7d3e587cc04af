//! The store, and the step that resolves every source into it.
//!
//! A key's value is its own, plus what poses and other keys add, held to its range. Its own value
//! is a running program's, or else a playing clip's, or else the last that was written.

use crate::program::Run;
use crate::stack::Drive;
use crate::{Key, KeyInfo, PlayState, Player, Stack, StackError, Transport};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sources {
    All,
    /// Without life, and without the groups of poses that yield to the lips.
    Firm,
}

/// What plays over a key's written value, by its number.
#[derive(Clone, Copy)]
pub(crate) enum Over {
    Clip(usize),
    Program(usize),
}

#[derive(Clone)]
pub struct Device {
    pub(crate) stack: Stack,
    pub(crate) written: Vec<f32>,
    pub(crate) over: Vec<Option<(Over, f32)>>,
    pub(crate) values: Vec<f32>,
    pub(crate) players: Vec<Player>,
    /// The clips, with the one that was started last at the end, where it wins.
    layers: Vec<usize>,
    runs: Vec<Run>,
    step_seconds: f32,
    sampled: Vec<f32>,
}

impl Device {
    /// Refuses a stack in which two programs that start with the face write one key.
    pub fn new(stack: Stack) -> Result<Self, StackError> {
        let written = Vec::from_iter(stack.keys.iter().map(|key| key.default));
        let player = |own: &crate::stack::BoundClip| Player {
            duration: own.clip.seconds,
            loops: own.loops,
            ..Default::default()
        };
        let widest = stack.clips.iter().flat_map(|own| &own.keys).map(Vec::len).max();
        let mut device = Self {
            over: vec![None; written.len()],
            values: written.clone(),
            written,
            players: stack.clips.iter().map(player).collect(),
            layers: (0..stack.clips.len()).collect(),
            runs: stack.programs.iter().map(|program| program.new_run()).collect(),
            step_seconds: 0.0,
            sampled: vec![0.0; widest.unwrap_or(0)],
            stack,
        };
        for program in 0..device.runs.len() {
            if device.is_running(program) {
                device.start(program)?;
            }
        }
        device.resolve(Sources::All);
        Ok(device)
    }

    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    pub fn value(&self, key: Key) -> f32 {
        self.values[key.0]
    }

    /// One value a key, in the order of [`Stack::keys`].
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The last value written to it, or its default.
    pub fn written(&self, key: Key) -> f32 {
        self.written[key.0]
    }

    /// Whether a clip or a program gave the key its own value in the last resolution.
    pub fn is_played(&self, key: Key) -> bool {
        self.over[key.0].is_some()
    }

    /// One value a leaf.
    pub fn leaves(&self) -> &[f32] {
        &self.values[..self.stack.leaves.all.len()]
    }

    /// Refuses a key that is locked, or that a source or a running program writes.
    pub fn check_write(&self, key: Key, by: &str) -> Result<(), StackError> {
        self.stack.check_writable(key.0, by)?;
        self.check_no_program_writes(key.0, None, || by.into())
    }

    pub fn write(&mut self, key: Key, value: f32) -> Result<(), StackError> {
        self.check_write(key, "the host")?;
        if !value.is_finite() {
            return Err(StackError::invalid(
                format!("the value for `{}`", self.stack.keys[key.0].path),
                "is not finite. Give a number",
            ));
        }
        self.feed(key, value);
        Ok(())
    }

    /// For a key's own source, which needs no check.
    pub fn feed(&mut self, key: Key, value: f32) {
        self.written[key.0] = value;
    }

    /// One value for each of the rig's controls.
    pub fn feed_speech(&mut self, controls: &[f32]) {
        self.written[self.stack.leaves.all.len()..][..self.stack.leaves.morphs]
            .copy_from_slice(controls);
    }

    pub fn players(&self) -> &[Player] {
        &self.players
    }

    /// Refuses to start a clip on a key that a running program writes.
    pub fn transport(&mut self, clip: usize, command: Transport) -> Result<(), StackError> {
        let mut player = self.players[clip];
        player.obey(command);
        if self.players[clip].state == PlayState::Stopped && player.state != PlayState::Stopped {
            let bound = &self.stack.clips[clip];
            let by = || format!("the clip `{}`", bound.name);
            bound
                .keys
                .iter()
                .flatten()
                .try_for_each(|&key| self.check_no_program_writes(key, None, by))?;
            self.layers.retain(|&own| own != clip);
            self.layers.push(clip);
        }
        self.players[clip] = player;
        Ok(())
    }

    pub fn is_running(&self, program: usize) -> bool {
        self.runs[program].seconds.is_some()
    }

    /// From its beginning. Refuses while another running program writes one of its keys.
    pub fn start(&mut self, program: usize) -> Result<(), StackError> {
        let own = &self.stack.programs[program];
        let by = || format!("the program `{}`", own.name);
        own.outputs
            .iter()
            .try_for_each(|&key| self.check_no_program_writes(key, Some(program), by))?;
        self.runs[program].start();
        Ok(())
    }

    pub fn halt(&mut self, program: usize) {
        self.runs[program].seconds = None;
    }

    fn check_no_program_writes(
        &self,
        key: usize,
        except: Option<usize>,
        by: impl Fn() -> String,
    ) -> Result<(), StackError> {
        let mut running = self
            .stack
            .programs
            .iter()
            .enumerate()
            .filter(|&(own, _)| self.is_running(own) && Some(own) != except);
        running.find(|(_, program)| program.outputs.contains(&key)).map_or(Ok(()), |(_, owner)| {
            Err(StackError::Owned {
                by: by(),
                path: self.stack.keys[key].path.clone(),
                owner: format!("the running program `{}`", owner.name),
                remedy: "Halt that, or write one of its inputs",
            })
        })
    }

    pub fn step(&mut self, seconds: f64) {
        self.advance(seconds);
        self.resolve(Sources::All);
    }

    /// Moves the clips and programs on in time. The last resolution is what programs remember.
    pub fn advance(&mut self, seconds: f64) {
        self.step_seconds = seconds as f32;
        self.players.iter_mut().for_each(|player| player.advance(seconds));
        self.runs
            .iter_mut()
            .zip(&self.stack.programs)
            .for_each(|(run, program)| run.advance(program, seconds));
    }

    /// Works out every key for the present moment. It may be called again after more writes.
    pub fn resolve(&mut self, sources: Sources) {
        self.over.fill(None);
        for &clip in
            self.layers.iter().filter(|&&own| self.players[own].state != PlayState::Stopped)
        {
            let bound = &self.stack.clips[clip];
            for (track, keys) in bound.clip.tracks.iter().zip(&bound.keys) {
                track.sample(self.players[clip].seconds, &mut self.sampled[..keys.len()]);
                keys.iter()
                    .zip(&self.sampled)
                    .for_each(|(&key, &value)| self.over[key] = Some((Over::Clip(clip), value)));
            }
        }
        for &one in &self.stack.order {
            if let Some(key) = self.stack.keys.get(one) {
                self.values[one] = self.sum(one, sources).max(key.min).min(key.max);
            } else {
                let number = one - self.stack.keys.len();
                let write =
                    |key: usize, value| self.over[key] = Some((Over::Program(number), value));
                self.stack.programs[number].evaluate(
                    &mut self.runs[number],
                    self.step_seconds,
                    &self.values,
                    write,
                );
            }
        }
    }

    pub(crate) fn sum(&self, key: usize, sources: Sources) -> f32 {
        let (stack, takes_all) = (&self.stack, sources == Sources::All);
        let mut sum = match self.over[key] {
            Some((_, value)) => value,
            None if !takes_all && stack.keys[key].source == Some("life") => stack.keys[key].default,
            None => self.written[key],
        };
        if !stack.groups[key].is_empty() {
            sum += stack.across_groups.across(
                stack.groups[key].iter().filter(|own| takes_all || !own.yields_to_lips),
                &self.values,
            );
        }
        stack.drives[key].iter().fold(sum, |sum, drive| sum + self.amount(drive))
    }

    pub(crate) fn amount(&self, &Drive { from, weight, scaled_by }: &Drive) -> f32 {
        let KeyInfo { source, default, .. } = self.stack.keys[from];
        // The model's resting value is in its channel's default already.
        let value = self.values[from] - if source == Some("speech") { default } else { 0.0 };
        weight * value * scaled_by.map_or(1.0, |own| self.values[own])
    }
}
