//! A scene's file: what happens around a character, and what it is told to do, at which times.

use std::path::{Path, PathBuf};

use alive_controls::{Key, Stack};
use glam::Vec3;
use serde::Deserialize;

use crate::character::director::{Cue, Director, ForDevice, ForLife, Timeline};
use crate::life::{Overrides, Reaction, Stimulus};

const USUAL_FADE_SECONDS: f64 = 0.3;
const MAX_METRES: f32 = 1e4;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scene {
    #[serde(rename = "format_version")]
    _version: Option<u64>,
    pub seed: Option<u64>,
    /// Whether the character also looks about by itself.
    pub ambient: bool,
    pub life: Overrides,
    stimulus: Vec<TimedStimulus>,
    gaze: Vec<Gaze>,
    react: Vec<React>,
    pose: Vec<Pose>,
    set: Vec<Set>,
    clip: Vec<ClipCue>,
    program: Vec<ProgramCue>,
}

/// A stimulus as a scene or a host gives it.
pub struct WrittenStimulus {
    pub name: String,
    pub kind: Option<String>,
    pub place: [f32; 3],
    pub strength: Option<f32>,
    pub urgent: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TimedStimulus {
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
struct Gaze {
    at: f64,
    seconds: Option<f64>,
    place: [f32; 3],
    to: Option<[f32; 3]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct React {
    at: f64,
    kind: Reaction,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pose {
    at: f64,
    seconds: Option<f64>,
    name: String,
    weight: Option<f32>,
    fade: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Set {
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

fn checked_place(place: [f32; 3]) -> Result<Vec3, String> {
    let is_near = place.iter().all(|own| own.abs() <= MAX_METRES) && place != [0.0; 3];
    is_near.then_some(place.into()).ok_or(format!(
        "{place:?} is no place to look at. Give metres from between the eyes, such as [0.5, 0, 2]"
    ))
}

impl WrittenStimulus {
    /// Its kind is its name unless it has one.
    pub fn checked(&self) -> Result<Stimulus, String> {
        let strength = self.strength.unwrap_or(1.0);
        if !(0.0..=100.0).contains(&strength) {
            return Err(format!("the strength is {strength}. Give a number from 0 to 100"));
        }
        let kind = self.kind.as_ref().unwrap_or(&self.name).as_str().into();
        Ok(Stimulus {
            name: self.name.as_str().into(),
            kind,
            place: checked_place(self.place)?,
            strength,
            urgent: self.urgent,
        })
    }
}

/// Adds the cues of one table. `check` gives each one's start, length and action.
fn add<Written, Action>(
    cues: &mut Vec<Cue<Action>>,
    (table, all): (&str, &[Written]),
    mut check: impl FnMut(
        usize,
        &Written,
    ) -> Result<(f64, Option<f64>, Action), Box<dyn std::error::Error>>,
) -> Result<(), String> {
    for (number, written) in (1..).zip(all) {
        let located =
            |cause: &dyn std::fmt::Display| format!("[[{table}]] number {number}: {cause}");
        let (start, seconds, action) = check(number, written).map_err(|cause| located(&cause))?;
        if !(0.0..f64::MAX).contains(&start)
            || seconds.is_some_and(|own| own.is_nan() || start + own <= start)
        {
            return Err(located(
                &"its times are not possible. Give `at` from 0 up, and `seconds` above 0",
            ));
        }
        cues.push(Cue { start, end: start + seconds.unwrap_or(f64::INFINITY), action });
    }
    Ok(())
}

fn way(place: [f32; 3], to: Option<[f32; 3]>, seconds: Option<f64>) -> Result<[Vec3; 2], String> {
    if to.is_some() && seconds.is_none() {
        return Err("it moves `to` a place. Say in how many `seconds`".into());
    }
    Ok([checked_place(place)?, checked_place(to.unwrap_or(place))?])
}

fn fading(key: Key, value: f32, fade: f64) -> Result<ForDevice, String> {
    let is_possible = value.is_finite() && (0.0..f64::MAX).contains(&fade);
    is_possible
        .then_some(ForDevice::Write { key, value, fade })
        .ok_or("its numbers are not possible. Give finite ones, and a `fade` from 0 up".into())
}

impl Scene {
    /// Adds the clips that it names by file, from `folder`, to the stack.
    pub fn director(&self, stack: &mut Stack, folder: &Path) -> Result<Director, String> {
        let (mut life, mut device) = (Vec::new(), Vec::new());
        add(&mut life, ("stimulus", &self.stimulus), |number, own| {
            let name = own
                .name
                .clone()
                .unwrap_or(format!("{} {number}", own.kind.as_deref().unwrap_or("stimulus")));
            let written = WrittenStimulus {
                name,
                kind: own.kind.clone(),
                place: own.place,
                strength: own.strength,
                urgent: own.urgent,
            };
            Ok((
                own.at,
                own.seconds,
                ForLife::Offer(written.checked()?, way(own.place, own.to, own.seconds)?),
            ))
        })?;
        add(&mut life, ("gaze", &self.gaze), |number, own| {
            Ok((
                own.at,
                own.seconds,
                ForLife::Gaze(number as u32, way(own.place, own.to, own.seconds)?),
            ))
        })?;
        add(&mut life, ("react", &self.react), |_, own| {
            Ok((own.at, Some(1.0), ForLife::React(own.kind)))
        })?;
        add(&mut device, ("pose", &self.pose), |_, own| {
            let key = stack.pose_weight(&own.name)?;
            Ok((
                own.at,
                own.seconds,
                fading(key, own.weight.unwrap_or(1.0), own.fade.unwrap_or(USUAL_FADE_SECONDS))?,
            ))
        })?;
        add(&mut device, ("set", &self.set), |_, own| {
            Ok((
                own.at,
                own.seconds,
                fading(stack.writable_key(&own.key, "it")?, own.value, own.fade.unwrap_or(0.0))?,
            ))
        })?;
        add(&mut device, ("program", &self.program), |_, own| {
            Ok((own.at, own.seconds, ForDevice::Run(stack.program(&own.name)?)))
        })?;
        add(&mut device, ("clip", &self.clip), |_, own| {
            let clip = match (&own.name, &own.file) {
                (Some(name), None) => stack.clip(name)?,
                (None, Some(file)) => stack.add_clip_file(&folder.join(file))?,
                _ => return Err("it names no one clip. Give it either a `name` or a `file`".into()),
            };
            Ok((
                own.at,
                own.seconds,
                ForDevice::Play { clip, loops: own.loops.unwrap_or(stack.clip_loops(clip)) },
            ))
        })?;
        Ok(Director { life: Timeline::new(life), device: Timeline::new(device).without_overlaps() })
    }
}
