//! The build settings: compiled-in defaults, overridden by a profile.

use alive_files::text::keys;
use alive_fit::{IdentitySettings, LagSettings, ShapeSettings, SplitSettings};
use alive_lipsync::NetworkSettings;
use alive_retarget::CeilingSettings;
use alive_train::{AugmentSettings, LossSettings, TrainSettings};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::Result;

const DEFAULTS: &str = include_str!("../assets/settings.toml");

/// With more steps than this for each second of footage, a model only memorises it.
const STEPS_PER_SECOND: f64 = 10.0;
/// The steps that still help grow with the square root of the footage's seconds, from a minimum.
const STEPS_PER_ROOT_SECOND: f64 = 64.0;
const MIN_USEFUL_STEPS: f64 = 1500.0;
/// With less augmented audio than this for each step, a model copes worse with other voices and rooms.
const STEPS_PER_AUGMENTED_MINUTE: f64 = 50.0;
const MIN_VALIDATIONS: usize = 4;

/// The table, key, minimum and maximum of each setting. A list's limits apply to each entry.
const LIMITS: [(&str, &str, f64, f64); 33] = [
    ("identity", "tolerance_mm", 0.01, 10.0),
    ("identity", "roughness_budget", 1.0, 3.0),
    ("lag", "search_ms", 500.0, 1e4),
    ("split", "seed", 0.0, 4e9),
    ("ceiling", "points", 100.0, 1e5),
    ("ceiling", "steps", 4.0, 100.0),
    ("ceiling", "pull_to_rest_mm", 0.001, 10.0),
    ("ceiling", "pull_to_last_mm", 0.001, 10.0),
    ("shapes", "count", 1.0, 64.0),
    ("shapes", "rounds", 1.0, 50.0),
    ("shapes", "frames", 100.0, 1e5),
    ("shapes", "least_control_spread", 0.001, 1.0),
    ("shapes", "pull_to_rest_mm", 0.001, 10.0),
    ("shapes", "pull_to_last_mm", 0.001, 10.0),
    ("rehearsal", "minutes", 0.0, 300.0),
    ("network", "width", 8.0, 1024.0),
    ("network", "dilations", 1.0, 256.0),
    ("loss", "points", 50.0, 1e5),
    ("loss", "lips", 0.0, 100.0),
    ("loss", "velocity", 0.0, 100.0),
    ("loss", "lip_gap", 0.0, 100.0),
    ("loss", "jaw", 0.0, 100.0),
    ("loss", "effort", 0.0, 100.0),
    ("train", "seeds", 0.0, 4e9),
    ("train", "steps", 1.0, 1e6),
    ("train", "validate_every", 1.0, 1e6),
    ("train", "windows", 1.0, 256.0),
    ("train", "window_rows", 10.0, 3000.0),
    ("train", "learning_rate", 0.0, 1.0),
    ("train", "weight_decay", 0.0, 10.0),
    ("train", "dropout", 0.0, 0.9),
    ("train", "input_dropout", 0.0, 0.9),
    ("train", "rehearsed_share", 0.0, 1.0),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub identity: IdentitySettings,
    pub lag: LagSettings,
    pub split: SplitSettings,
    pub ceiling: CeilingSettings,
    pub shapes: ShapeSettings,
    #[serde(rename = "rehearsal")]
    pub augmentation: AugmentSettings,
    pub network: NetworkSettings,
    pub loss: LossSettings,
    pub train: TrainSettings,
    /// Whether the profile gives `train.steps`, which is then taken whatever the footage.
    #[serde(skip)]
    has_fixed_steps: bool,
    /// The same for `rehearsal.minutes`.
    #[serde(skip)]
    has_fixed_minutes: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self::from_profile(&Table::new()).expect("the default settings are valid")
    }
}

impl Settings {
    pub fn defaults() -> Table {
        DEFAULTS.parse().expect("the default settings are valid TOML")
    }

    /// Returns the default settings, overridden by those in `profile`.
    pub fn from_profile(profile: &Table) -> Result<Self, String> {
        let mut settings = Self::defaults();
        for (section, values) in &mut settings {
            let (Value::Table(values), Some(overrides)) = (values, profile.get(section)) else {
                continue;
            };
            let overrides = overrides.as_table().ok_or_else(|| match section.as_str() {
                "lag" => LAG_IS_MEASURED.into(),
                _ => format!(
                    "`{section}` must be a table. Write it as [{section}], with its keys below"
                ),
            })?;
            let names = Vec::from_iter(values.keys().map(String::as_str));
            keys::check(overrides.keys(), &names, &format!(" in [{section}]"))?;
            values.extend(overrides.clone());
        }
        for (section, key, low, high) in LIMITS {
            let value = &settings[section][key];
            let in_range = |value: &Value| {
                let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
                number.is_some_and(|number| (low..=high).contains(&number))
            };
            let all_in_range = |list: &Vec<Value>| list.len() <= 32 && list.iter().all(in_range);
            if !value.as_array().map_or(in_range(value), all_in_range) {
                return Err(format!(
                    "{section}.{key} is {value}. Give a number from {low} to {high}"
                ));
            }
        }
        let settings: Self =
            settings.try_into().map_err(|error| error.to_string().trim().replace('\n', " "))?;
        let seeds = &settings.train.seeds;
        if seeds.len() < 2 || (1..seeds.len()).any(|i| seeds[..i].contains(&seeds[i])) {
            let cause = "train.seeds needs at least two different seeds, to measure seed noise";
            return Err(cause.into());
        }
        let gives = |table: &str, key: &str| profile.get(table).and_then(|t| t.get(key)).is_some();
        Ok(Self {
            has_fixed_steps: gives("train", "steps"),
            has_fixed_minutes: gives("rehearsal", "minutes"),
            ..settings
        })
    }

    /// Shortens the default training to suit this much training footage, and the augmentation with it.
    pub(crate) fn suit_footage(&mut self, seconds: f64) {
        let useful_steps = (STEPS_PER_ROOT_SECOND * seconds.sqrt()).max(MIN_USEFUL_STEPS);
        if !self.has_fixed_steps {
            let (train, most) = (&mut self.train, useful_steps.min(STEPS_PER_SECOND * seconds));
            train.steps = train.steps.min(most as usize).max(1);
            train.validate_every = train.validate_every.min(train.steps.div_ceil(MIN_VALIDATIONS));
        }
        if !self.has_fixed_minutes {
            let minutes = &mut self.augmentation.minutes;
            *minutes = minutes.min(useful_steps / STEPS_PER_AUGMENTED_MINUTE);
        }
    }
}

pub const LAG_IS_MEASURED: &str =
    "the lag is measured for each recording and cannot be set. Remove that line";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_setting_has_limits_and_a_default_within_them() {
        let defaults = Settings::defaults();
        let count: usize = defaults.values().map(|section| section.as_table().unwrap().len()).sum();
        assert_eq!(count, LIMITS.len());
        assert!(Settings::from_profile(&Table::new()).is_ok());
    }

    #[test]
    fn less_footage_shortens_whatever_the_profile_leaves_open() {
        let suited = |profile: &str, seconds: f64| {
            let mut settings = Settings::from_profile(&profile.parse().unwrap()).unwrap();
            settings.suit_footage(seconds);
            (settings.train.steps, settings.augmentation.minutes)
        };
        let lengths = [25.0, 300.0, 625.0, 9000.0].map(|seconds| suited("", seconds));
        assert_eq!(lengths, [(250, 30.0), (1500, 30.0), (1600, 32.0), (4000, 60.0)]);
        assert_eq!(suited("train.steps = 8000", 625.0), (8000, 32.0));
        assert_eq!(suited("rehearsal.minutes = 90", 625.0), (1600, 90.0));
    }
}
