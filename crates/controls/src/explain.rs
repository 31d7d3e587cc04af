//! Explains which sources set a key.

use serde::Serialize;

use crate::device::Override;
use crate::{Device, Key, Sources};

/// Causes deeper than this are named but not explained.
const MAX_DEPTH: usize = 8;
const MIN_AMOUNT: f32 = 1e-6;

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub path: String,
    pub value: f32,
    /// The causes' amounts add up to the value.
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    pub by: String,
    pub amount: f32,
    /// The keys that this cause read.
    pub from: Vec<Explanation>,
}

impl Device {
    /// Explains the key's value in the last resolution.
    pub fn explain(&self, key: Key) -> Explanation {
        self.explain_within(key.0, MAX_DEPTH)
    }

    fn explain_within(&self, key: usize, depth: usize) -> Explanation {
        let (stack, info) = (&self.stack, &self.stack.keys[key]);
        let mut explanation =
            Explanation { path: info.path.clone(), value: self.values[key], causes: Vec::new() };
        let Some(depth) = depth.checked_sub(1) else { return explanation };
        let mut add = |by: String, amount: f32, from: &mut dyn Iterator<Item = usize>| {
            let from = from.map(|input| self.explain_within(input, depth)).collect();
            explanation.causes.push(Cause { by, amount, from });
        };
        let none = &mut std::iter::empty();
        match (self.overrides[key], info.source, self.written[key]) {
            (Some((Override::Clip(clip), value)), ..) => {
                let (name, seconds) = (&stack.clips[clip].name, self.players[clip].seconds);
                add(format!("the clip `{name}` at {seconds:.2} s"), value, none)
            }
            (Some((Override::Program(program), value)), ..) => {
                let program = &stack.programs[program];
                let by = format!("the program `{}`", program.name);
                add(by, value, &mut program.inputs.iter().copied())
            }
            (_, Some("speech"), value) => add("the speech model".into(), value, none),
            (_, Some(source), value) => add(source.into(), value, none),
            (.., value) if value != info.default => {
                add("a write by the scene or a host".into(), value, none)
            }
            (.., value) if info.locked => add("its default, under a lock".into(), value, none),
            (.., value) if value != 0.0 => add("its default".into(), value, none),
            _ => {}
        }
        let posed = stack.across_groups.across(stack.groups[key].iter(), &self.values);
        if posed.abs() > MIN_AMOUNT {
            let mut weights = Vec::from_iter(
                stack.groups[key].iter().flat_map(|entry| &entry.poses).map(|entry| entry.0),
            );
            weights.extend(stack.groups[key].iter().filter_map(|group| group.muted_by));
            weights.sort();
            weights.dedup();
            let mut active = weights.into_iter().filter(|&key| self.values[key] > 0.0);
            add("poses, by".into(), posed, &mut active);
        }
        for drive in stack.drives[key].iter().filter(|drive| self.amount(drive).abs() > MIN_AMOUNT)
        {
            let by = format!("{} times", (drive.weight * 1e4).round() / 1e4);
            add(by, self.amount(drive), &mut [drive.from].into_iter().chain(drive.scaled_by));
        }
        let clamped = self.values[key] - self.sum(key, Sources::All);
        if clamped.abs() > MIN_AMOUNT {
            add(format!("its range of {} to {}", info.min, info.max), clamped, none);
        }
        explanation
    }
}
