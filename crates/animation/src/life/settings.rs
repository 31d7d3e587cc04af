//! A character's personality: shared defaults, and overrides of them.

use std::collections::BTreeMap;

use alive_files::text::keys::suggestion;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Body {
    #[default]
    Soft,
    /// No breath or sway. The head turns like a servo, and a light pulses.
    Rigid,
    /// The whole body leans where a head would turn.
    Neckless,
}

pub struct Setting {
    pub name: &'static str,
    pub default: f32,
    pub range: [f32; 2],
    pub about: &'static str,
}

macro_rules! settings {
    ($($name:ident = $default:literal in $low:literal ..= $high:literal, $about:literal;)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            pub body: Body,
            /// By a stimulus's kind. Other kinds have 1.
            pub importance: BTreeMap<String, f32>,
            $(#[doc = $about] pub $name: f32,)*
        }

        pub const SETTINGS: &[Setting] = &[$(
            Setting { name: stringify!($name), default: $default, range: [$low, $high], about: $about },
        )*];

        impl Default for Settings {
            fn default() -> Self {
                Self { body: Body::Soft, importance: BTreeMap::new(), $($name: $default,)* }
            }
        }

        impl Settings {
            fn number(&mut self, name: &str) -> Option<&mut f32> {
                match name {
                    $(stringify!($name) => Some(&mut self.$name),)*
                    _ => None,
                }
            }
        }
    };
}

settings! {
    notice_threshold = 0.3 in 0.0..=100.0, "The least strength times importance that is noticed.";
    notice_seconds = 0.19 in 0.0..=5.0, "From noticing something to looking at it.";
    dwell_least_seconds = 1.8 in 0.0..=600.0, "No rival takes the gaze sooner, unless it is urgent.";
    dwell_most_seconds = 6.5 in 0.1..=3600.0, "Interest is spent after this long.";
    grace_seconds = 0.4 in 0.0..=60.0, "A target may be gone this long.";
    linger_seconds = 0.5 in 0.0..=60.0, "The look at where a target was.";
    return_seconds = 0.4 in 0.0..=60.0, "The way back to the partner.";
    cooldown_seconds = 1.0 in 0.0..=600.0, "Nothing ordinary is noticed for this long afterwards.";
    rival_margin = 0.15 in 0.0..=100.0, "How far a rival must lead.";
    rival_seconds = 0.5 in 0.0..=60.0, "How long it must keep that lead.";
    saccade_gap_seconds = 0.2 in 0.0..=5.0, "The least time between two saccades.";
    pursuit_degrees_per_second = 30.0 in 0.0..=500.0, "The fastest that the eyes follow smoothly.";
    catch_up_degrees = 4.0 in 0.1..=45.0, "A target this far ahead gets a saccade.";
    glance_degrees = 6.9 in 0.0..=30.0, "The mean size of a look away; 0 for none.";
    head_delay_seconds = 0.04 in 0.0..=1.0, "The head starts this long after the eyes.";
    head_settle_seconds = 0.6 in 0.05..=10.0, "The head is nine tenths of the way there after this long.";
    head_share = 0.35 in 0.0..=1.0, "Of a small turn. It also takes what the eyes cannot reach.";
    head_limit_degrees = 35.0 in 0.0..=80.0, "The furthest that the head aims.";
    lean_limit_degrees = 14.0 in 0.0..=45.0, "The furthest that a neckless body leans.";
    head_yaw_degrees = 1.5 in 0.0..=8.0, "The standard deviation of the head's own turning in speech.";
    head_pitch_degrees = 1.5 in 0.0..=8.0, "The same of its nodding.";
    head_roll_degrees = 0.8 in 0.0..=8.0, "The same of its tilting.";
    head_cycles_per_second = 0.4 in 0.05..=1.5, "How lively those three are.";
    sway_degrees = 0.3 in 0.0..=5.0, "The standard deviation of the body's slow shifts of weight.";
    follow_through = 0.25 in 0.0..=1.0, "How much the head tilts into a turn, and settles after it.";
    energy = 1.0 in 0.0..=3.0, "Scales the head's own movement and the sway.";
    breaths_per_minute = 14.0 in 2.0..=40.0, "At rest. In speech the pauses decide.";
    breath_variation = 0.1 in 0.0..=0.4, "The spread of a breath's length, as a share of it.";
    breath_depth = 1.0 in 0.0..=3.0, "Scales belly and chest.";
    chest_share = 0.5 in 0.0..=1.0, "Of a breath. The belly has the rest.";
    chest_delay_seconds = 0.2 in 0.0..=1.0, "How late the chest rises, after the belly.";
    blinks_per_minute_speaking = 26.0 in 0.0..=80.0, "During a turn of speech, with its pauses.";
    blinks_per_minute_resting = 17.0 in 0.0..=80.0, "At all other times.";
    blink_closing_seconds = 0.08 in 0.03..=0.5, "The lids' way down.";
    blink_opening_seconds = 0.2 in 0.05..=1.0, "Their way up.";
    double_blink_share = 0.12 in 0.0..=1.0, "Of blinks, those that another follows at once.";
    partial_blink_share = 0.45 in 0.0..=1.0, "Of blinks, those that do not shut the eye.";
}

/// Some settings by name, as files hold them.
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
    /// The error says which setting is wrong, and what it may be.
    pub fn with(mut self, overrides: &Overrides) -> Result<Self, String> {
        for (name, &value) in &overrides.numbers {
            let (Some(Setting { range: [low, high], .. }), Some(own)) =
                (Setting::named(name), self.number(name))
            else {
                let known =
                    SETTINGS.iter().map(|setting| setting.name).chain(["body", "importance"]);
                let remedy = suggestion(name, &Vec::from_iter(known));
                return Err(format!("unknown key `{}` in [life]. {remedy}", name.escape_debug()));
            };
            if !(*low..=*high).contains(&value) {
                return Err(format!("life.{name} is {value}. Give a number from {low} to {high}"));
            }
            *own = value;
        }
        if let Some((kind, value)) =
            overrides.importance.iter().find(|own| !(0.0..=100.0).contains(own.1))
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
