//! Breaks a key's value down into the causes that contributed to it.

use serde::Serialize;

use crate::mixer::Override;
use crate::{Key, Mixer, Sources};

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
    /// Describes the cause, such as "the speech model" or "its range of 0 to 1".
    #[serde(rename = "by")]
    pub source: String,
    pub amount: f32,
    /// The keys that this cause read.
    #[serde(rename = "from")]
    pub inputs: Vec<Explanation>,
}

impl Mixer {
    /// Explains the key's value as of the last call to `resolve`.
    pub fn explain(&self, key: Key) -> Explanation {
        self.explain_to_depth(key.0, MAX_DEPTH)
    }

    fn explain_to_depth(&self, key: usize, depth: usize) -> Explanation {
        let (stack, info) = (&self.stack, &self.stack.keys[key]);
        let mut explanation =
            Explanation { path: info.path.clone(), value: self.values[key], causes: Vec::new() };
        let Some(depth) = depth.checked_sub(1) else { return explanation };
        let mut add = |source: String, amount: f32, keys: &mut dyn Iterator<Item = usize>| {
            let inputs = keys.map(|input| self.explain_to_depth(input, depth)).collect();
            explanation.causes.push(Cause { source, amount, inputs });
        };
        let no_inputs = &mut std::iter::empty();
        match (self.overrides[key], info.source, self.written[key]) {
            (Some((Override::Clip(clip), value)), ..) => {
                let (name, seconds) = (&stack.clips[clip].name, self.players[clip].seconds);
                add(format!("the clip `{name}` at {seconds:.2} s"), value, no_inputs)
            }
            (Some((Override::Program(program), value)), ..) => {
                let program = &stack.programs[program];
                let source = format!("the program `{}`", program.name);
                add(source, value, &mut program.inputs.iter().copied())
            }
            (_, Some("speech"), value) => add("the speech model".into(), value, no_inputs),
            (_, Some(source), value) => add(source.into(), value, no_inputs),
            (.., value) if value != info.default => {
                add("a write by the scene file or the host application".into(), value, no_inputs)
            }
            (.., value) if info.locked => add("its default, under a lock".into(), value, no_inputs),
            (.., value) if value != 0.0 => add("its default".into(), value, no_inputs),
            _ => {}
        }
        let pose_offset = stack.across_groups.offset(stack.groups[key].iter(), &self.values);
        if pose_offset.abs() > MIN_AMOUNT {
            let poses = stack.groups[key].iter().flat_map(|group| &group.poses);
            let mut weight_keys = Vec::from_iter(poses.map(|pose| pose.0));
            weight_keys.extend(stack.groups[key].iter().filter_map(|group| group.muted_by));
            weight_keys.sort();
            weight_keys.dedup();
            let mut active_keys = weight_keys.into_iter().filter(|&key| self.values[key] > 0.0);
            add("poses, weighted by".into(), pose_offset, &mut active_keys);
        }
        for drive in stack.drives[key].iter().filter(|drive| self.amount(drive).abs() > MIN_AMOUNT)
        {
            let source = format!("a weight of {} on", (drive.weight * 1e4).round() / 1e4);
            add(source, self.amount(drive), &mut [drive.from].into_iter().chain(drive.scaled_by));
        }
        let clamp_offset = self.values[key] - self.unclamped(key, Sources::All);
        if clamp_offset.abs() > MIN_AMOUNT {
            add(format!("its range of {} to {}", info.min, info.max), clamp_offset, no_inputs);
        }
        explanation
    }
}
