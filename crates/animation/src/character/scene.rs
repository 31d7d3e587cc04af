//! A scene file lists timed stimuli and commands for a character.

use std::error::Error;
use std::path::{Path, PathBuf};

use alive_controls::{Key, Stack};
use glam::Vec3;
use serde::Deserialize;

use crate::character::director::{Cue, IdleAction, MixerAction, SceneCues, Timeline};
use crate::life::{Overrides, Reaction, Stimulus};

const DEFAULT_FADE_SECONDS: f64 = 0.3;
const MAX_METRES: f32 = 1e4;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scene {
    #[serde(rename = "format_version")]
    _version: Option<u64>,
    pub seed: Option<u64>,
    /// Whether the character glances around at random, in addition to following the scene's cues.
    #[serde(rename = "ambient")]
    pub has_glances: bool,
    pub life: Overrides,
    stimulus: Vec<StimulusCue>,
    gaze: Vec<GazeCue>,
    react: Vec<ReactCue>,
    pose: Vec<PoseCue>,
    set: Vec<SetCue>,
    clip: Vec<ClipCue>,
    program: Vec<ProgramCue>,
}

/// A stimulus from a scene file or a host application, before validation.
pub struct RawStimulus {
    pub name: String,
    pub kind: Option<String>,
    /// The position in metres, relative to the midpoint of the eyes.
    pub place: [f32; 3],
    pub strength: Option<f32>,
    pub urgent: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StimulusCue {
    at: f64,
    seconds: Option<f64>,
    name: Option<String>,
    kind: Option<String>,
    place: [f32; 3],
    to: Option<[f32; 3]>,
    strength: Option<f32>,
    #[serde(default)]
    urgent: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GazeCue {
    at: f64,
    seconds: Option<f64>,
    place: [f32; 3],
    to: Option<[f32; 3]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReactCue {
    at: f64,
    kind: Reaction,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PoseCue {
    at: f64,
    seconds: Option<f64>,
    name: String,
    weight: Option<f32>,
    fade: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SetCue {
    at: f64,
    seconds: Option<f64>,
    key: String,
    value: f32,
    fade: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClipCue {
    at: f64,
    seconds: Option<f64>,
    name: Option<String>,
    file: Option<PathBuf>,
    #[serde(rename = "loop")]
    loops: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProgramCue {
    at: f64,
    seconds: Option<f64>,
    name: String,
}

fn parse_position(place: [f32; 3]) -> Result<Vec3, String> {
    let is_valid = place.iter().all(|value| value.abs() <= MAX_METRES) && place != [0.0; 3];
    is_valid.then_some(place.into()).ok_or(format!(
        "{place:?} is not a valid gaze target. Give metres from the midpoint of the eyes, such as [0.5, 0, 2]"
    ))
}

impl RawStimulus {
    /// The kind defaults to the name.
    pub fn validate(&self) -> Result<Stimulus, String> {
        let strength = self.strength.unwrap_or(1.0);
        if !(0.0..=100.0).contains(&strength) {
            return Err(format!("the strength is {strength}. Give a number from 0 to 100"));
        }
        let kind = self.kind.as_ref().unwrap_or(&self.name).as_str().into();
        let position = parse_position(self.place)?;
        let name = self.name.as_str().into();
        Ok(Stimulus { name, kind, position, strength, urgent: self.urgent })
    }
}

/// Adds the cues of one TOML table. `parse_row` returns a cue's start, duration and action.
fn add_cues<Raw, Action>(
    cues: &mut Vec<Cue<Action>>,
    table: &str,
    rows: &[Raw],
    mut parse_row: impl FnMut(usize, &Raw) -> Result<(f64, Option<f64>, Action), Box<dyn Error>>,
) -> Result<(), String> {
    for (number, raw) in (1..).zip(rows) {
        let locate = |cause: String| format!("[[{table}]] number {number}: {cause}");
        let (start, seconds, action) = parse_row(number, raw).map_err(|e| locate(e.to_string()))?;
        let is_empty = seconds.is_some_and(|length| length.is_nan() || start + length <= start);
        if !(0.0..f64::MAX).contains(&start) || is_empty {
            let cause = "its times are invalid. Give `at` from 0 up, and `seconds` above 0";
            return Err(locate(cause.into()));
        }
        cues.push(Cue { start, end: start + seconds.unwrap_or(f64::INFINITY), action });
    }
    Ok(())
}

fn parse_trajectory(
    place: [f32; 3],
    to: Option<[f32; 3]>,
    seconds: Option<f64>,
) -> Result<[Vec3; 2], String> {
    if to.is_some() && seconds.is_none() {
        return Err("it has `to` but no duration. Say how many `seconds` the move takes".into());
    }
    Ok([parse_position(place)?, parse_position(to.unwrap_or(place))?])
}

fn parse_set_action(key: Key, value: f32, fade: f64) -> Result<MixerAction, String> {
    let is_valid = value.is_finite() && (0.0..f64::MAX).contains(&fade);
    is_valid
        .then_some(MixerAction::Write { key, value, fade })
        .ok_or("its numbers are invalid. Give finite numbers, and a `fade` from 0 up".into())
}

impl Scene {
    /// Builds the timelines. Clip files are read from `folder` and added to the stack.
    pub fn build_cues(&self, stack: &mut Stack, folder: &Path) -> Result<SceneCues, String> {
        let (mut idle, mut mixer) = (Vec::new(), Vec::new());
        add_cues(&mut idle, "stimulus", &self.stimulus, |number, cue| {
            let StimulusCue { place, strength, urgent, .. } = *cue;
            let fallback = format!("{} {number}", cue.kind.as_deref().unwrap_or("stimulus"));
            let name = cue.name.clone().unwrap_or(fallback);
            let raw = RawStimulus { name, kind: cue.kind.clone(), place, strength, urgent };
            let (stimulus, ends) = (raw.validate()?, parse_trajectory(place, cue.to, cue.seconds)?);
            Ok((cue.at, cue.seconds, IdleAction::Stimulus(stimulus, ends)))
        })?;
        add_cues(&mut idle, "gaze", &self.gaze, |number, cue| {
            let ends = parse_trajectory(cue.place, cue.to, cue.seconds)?;
            Ok((cue.at, cue.seconds, IdleAction::Gaze(number as u32, ends)))
        })?;
        add_cues(&mut idle, "react", &self.react, |_, cue| {
            Ok((cue.at, Some(1.0), IdleAction::React(cue.kind)))
        })?;
        add_cues(&mut mixer, "pose", &self.pose, |_, cue| {
            let key = stack.pose_weight(&cue.name)?;
            let fade = cue.fade.unwrap_or(DEFAULT_FADE_SECONDS);
            Ok((cue.at, cue.seconds, parse_set_action(key, cue.weight.unwrap_or(1.0), fade)?))
        })?;
        add_cues(&mut mixer, "set", &self.set, |_, cue| {
            let key = stack.writable_key(&cue.key, "this cue")?;
            Ok((cue.at, cue.seconds, parse_set_action(key, cue.value, cue.fade.unwrap_or(0.0))?))
        })?;
        add_cues(&mut mixer, "program", &self.program, |_, cue| {
            Ok((cue.at, cue.seconds, MixerAction::Run(stack.program(&cue.name)?)))
        })?;
        add_cues(&mut mixer, "clip", &self.clip, |_, cue| {
            let clip = match (&cue.name, &cue.file) {
                (Some(name), None) => stack.clip(name)?,
                (None, Some(file)) => stack.add_clip_file(&folder.join(file))?,
                _ => return Err("give it either a `name` or a `file`, but not both".into()),
            };
            let loops = cue.loops.unwrap_or(stack.clip_loops(clip));
            Ok((cue.at, cue.seconds, MixerAction::Play { clip, loops }))
        })?;
        let mixer = Timeline::new(mixer).without_overlaps();
        Ok(SceneCues { idle: Timeline::new(idle), mixer })
    }
}
