//! The settings of idle motion, with their defaults, ranges and overrides.

use std::collections::BTreeMap;

use alive_files::text::keys::suggestion;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Body {
    #[default]
    Soft,
    /// The body neither breathes nor sways. The head turns like a servo, and a light pulses.
    Rigid,
    /// The whole body leans towards a target, instead of the head turning.
    Neckless,
}

pub struct Setting {
    pub name: &'static str,
    pub default: f32,
    pub range: [f32; 2],
    pub help: &'static str,
}

macro_rules! settings {
    ($($name:ident = $default:literal in $low:literal ..= $high:literal, $help:literal;)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            pub body: Body,
            /// The importance of each kind of stimulus. The default is 1.
            pub importance: BTreeMap<String, f32>,
            $(#[doc = $help] pub $name: f32,)*
        }

        pub const SETTINGS: &[Setting] = &[$(
            Setting { name: stringify!($name), default: $default, range: [$low, $high], help: $help },
        )*];

        impl Default for Settings {
            fn default() -> Self {
                Self { body: Body::Soft, importance: BTreeMap::new(), $($name: $default,)* }
            }
        }

        impl Settings {
            fn field_mut(&mut self, name: &str) -> Option<&mut f32> {
                match name {
                    $(stringify!($name) => Some(&mut self.$name),)*
                    _ => None,
                }
            }
        }
    };
}

settings! {
    notice_threshold = 0.3 in 0.0..=100.0, "The minimum strength times importance that is noticed.";
    notice_seconds = 0.19 in 0.0..=5.0, "The delay between noticing something and looking at it.";
    dwell_least_seconds = 1.8 in 0.0..=600.0, "The minimum time on a target, unless a rival is urgent.";
    dwell_most_seconds = 6.5 in 0.1..=3600.0, "The maximum time on one target.";
    grace_seconds = 0.4 in 0.0..=60.0, "How long a target may be absent before it is lost.";
    linger_seconds = 0.5 in 0.0..=60.0, "How long the gaze stays where a lost target was.";
    return_seconds = 0.4 in 0.0..=60.0, "The time taken to return to the partner.";
    cooldown_seconds = 1.0 in 0.0..=600.0, "Only urgent stimuli are noticed for this long after a return.";
    rival_margin = 0.15 in 0.0..=100.0, "How far a rival's score must lead the target's.";
    rival_seconds = 0.5 in 0.0..=60.0, "How long a rival must keep that lead.";
    saccade_gap_seconds = 0.2 in 0.0..=5.0, "The minimum time between two saccades.";
    pursuit_degrees_per_second = 30.0 in 0.0..=500.0, "The maximum speed of smooth pursuit.";
    catch_up_degrees = 4.0 in 0.1..=45.0, "A target this far ahead gets a saccade.";
    glance_degrees = 6.9 in 0.0..=30.0, "The mean size of a look away; 0 for none.";
    head_delay_seconds = 0.04 in 0.0..=1.0, "The head starts this long after the eyes.";
    head_settle_seconds = 0.6 in 0.05..=10.0, "The time in which the head covers 90% of a turn.";
    head_share = 0.35 in 0.0..=1.0, "The head's fraction of a small turn. It also covers what the eyes cannot reach.";
    head_limit_degrees = 35.0 in 0.0..=80.0, "The furthest that the head turns towards a target.";
    lean_limit_degrees = 14.0 in 0.0..=45.0, "The furthest that a neckless body leans.";
    head_yaw_degrees = 1.5 in 0.0..=8.0, "The standard deviation of the head's yaw in speech.";
    head_pitch_degrees = 1.5 in 0.0..=8.0, "The standard deviation of the head's pitch in speech.";
    head_roll_degrees = 0.8 in 0.0..=8.0, "The standard deviation of the head's roll in speech.";
    head_cycles_per_second = 0.4 in 0.05..=1.5, "The frequency of that yaw, pitch and roll.";
    sway_degrees = 0.3 in 0.0..=5.0, "The standard deviation of the body's slow shifts of weight.";
    follow_through = 0.25 in 0.0..=1.0, "How much the head tilts into a turn, and settles after it.";
    energy = 1.0 in 0.0..=3.0, "Scales the head's idle movement and the sway.";
    breaths_per_minute = 14.0 in 2.0..=40.0, "The breathing rate at rest. In speech, the pauses set it.";
    breath_variation = 0.1 in 0.0..=0.4, "The standard deviation of a breath's length, as a fraction of it.";
    breath_depth = 1.0 in 0.0..=3.0, "Scales the movement of the belly and the chest.";
    chest_share = 0.5 in 0.0..=1.0, "The chest's fraction of a breath. The belly has the rest.";
    chest_delay_seconds = 0.2 in 0.0..=1.0, "How long after the belly the chest rises.";
    blinks_per_minute_speaking = 26.0 in 0.0..=80.0, "The blink rate during a speaking turn, including its pauses.";
    blinks_per_minute_resting = 17.0 in 0.0..=80.0, "The blink rate at all other times.";
    blink_closing_seconds = 0.08 in 0.03..=0.5, "The time that the lids take to close.";
    blink_opening_seconds = 0.2 in 0.05..=1.0, "The time that the lids take to open.";
    double_blink_share = 0.12 in 0.0..=1.0, "The fraction of blinks that another follows at once.";
    partial_blink_share = 0.45 in 0.0..=1.0, "The fraction of blinks that do not shut the eye.";
}

/// The settings that a file changes, by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overrides {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub importance: BTreeMap<String, f32>,
    #[serde(flatten)]
    pub numbers: BTreeMap<String, f32>,
}

impl Setting {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        SETTINGS.iter().find(|setting| setting.name == name)
    }
}

impl Settings {
    /// Applies the overrides. An error names the invalid setting and its allowed range.
    pub fn with_overrides(mut self, overrides: &Overrides) -> Result<Self, String> {
        for (name, &value) in &overrides.numbers {
            let (Some(Setting { range: [low, high], .. }), Some(field)) =
                (Setting::named(name), self.field_mut(name))
            else {
                let known =
                    SETTINGS.iter().map(|setting| setting.name).chain(["body", "importance"]);
                let remedy = suggestion(name, &Vec::from_iter(known));
                return Err(format!("unknown key `{}` in [life]. {remedy}", name.escape_debug()));
            };
            if !(*low..=*high).contains(&value) {
                return Err(format!("life.{name} is {value}. Give a number from {low} to {high}"));
            }
            *field = value;
        }
        if let Some((kind, value)) =
            overrides.importance.iter().find(|entry| !(0.0..=100.0).contains(entry.1))
        {
            return Err(format!(
                "the importance of {kind:?} is {value}. Give a number from 0 to 100"
            ));
        }
        self.importance.extend(overrides.importance.clone());
        self.body = overrides.body.unwrap_or(self.body);
        Ok(self)
    }
}
