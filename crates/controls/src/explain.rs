//! What set a key.

use serde::Serialize;

use crate::device::Over;
use crate::{Device, Key, Sources};

/// Causes that are further up are named, and not explained in turn.
const MAX_DEPTH: usize = 8;
const MIN_AMOUNT: f32 = 1e-6;

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub path: String,
    pub value: f32,
    /// Their amounts add up to the value.
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    pub by: String,
    pub amount: f32,
    /// The keys that it read.
    pub from: Vec<Explanation>,
}

impl Device {
    /// As of the last resolution.
    pub fn explain(&self, key: Key) -> Explanation {
        self.explain_within(key.0, MAX_DEPTH)
    }

    fn explain_within(&self, key: usize, depth: usize) -> Explanation {
        let (stack, info) = (&self.stack, &self.stack.keys[key]);
        let mut all =
            Explanation { path: info.path.clone(), value: self.values[key], causes: Vec::new() };
        let Some(depth) = depth.checked_sub(1) else { return all };
        let mut add = |by: String, amount: f32, from: &mut dyn Iterator<Item = usize>| {
            all.causes.push(Cause {
                by,
                amount,
                from: from.map(|own| self.explain_within(own, depth)).collect(),
            });
        };
        let none = &mut std::iter::empty();
        match (self.over[key], info.source, self.written[key]) {
            (Some((Over::Clip(clip), value)), ..) => add(
                format!(
                    "the clip `{}` at {:.2} s",
                    stack.clips[clip].name, self.players[clip].seconds
                ),
                value,
                none,
            ),
            (Some((Over::Program(program), value)), ..) => {
                let program = &stack.programs[program];
                add(
                    format!("the program `{}`", program.name),
                    value,
                    &mut program.inputs.iter().copied(),
                )
            }
            (_, Some("speech"), value) => add("the speech model".into(), value, none),
            (_, Some(source), value) => add(source.into(), value, none),
            (.., value) if value != info.default => {
                add("a write of the scene's or a host's".into(), value, none)
            }
            (.., value) if info.locked => add("its default, under a lock".into(), value, none),
            (.., value) if value != 0.0 => add("its default".into(), value, none),
            _ => {}
        }
        let posed = stack.across_groups.across(stack.groups[key].iter(), &self.values);
        if posed.abs() > MIN_AMOUNT {
            let mut weights = Vec::from_iter(
                stack.groups[key].iter().flat_map(|own| &own.poses).map(|own| own.0),
            );
            weights.extend(stack.groups[key].iter().filter_map(|own| own.muted_by));
            weights.sort();
            weights.dedup();
            add(
                "poses, by".into(),
                posed,
                &mut weights.into_iter().filter(|&own| self.values[own] > 0.0),
            );
        }
        for drive in stack.drives[key].iter().filter(|drive| self.amount(drive).abs() > MIN_AMOUNT)
        {
            let by = format!("{} times", (drive.weight * 1e4).round() / 1e4);
            add(by, self.amount(drive), &mut [drive.from].into_iter().chain(drive.scaled_by));
        }
        let cut = self.values[key] - self.sum(key, Sources::All);
        if cut.abs() > MIN_AMOUNT {
            add(format!("its range of {} to {}", info.min, info.max), cut, none);
        }
        all
    }
}
