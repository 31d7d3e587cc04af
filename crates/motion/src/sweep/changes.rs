//! The settings in which one trial differs from the profile.

use std::fmt;

use alive_files::text::keys;
use alive_project::Settings;
use toml::{Table, Value};

use crate::{MotionError, Result};

/// The tables that a sweep may change. Others would alter what is scored, or need a new review.
const TABLES: [&str; 7] = ["driver", "ceiling", "shapes", "rehearsal", "network", "loss", "train"];
const NOT_A_LIST: &str =
    "is not a list of settings. Write it as 'train.steps=4000, network.width=256'";

#[derive(Clone, Debug, Default)]
pub(super) struct Changes(Table);

impl Changes {
    /// Parses the inside of a TOML inline table, such as `train.steps = 4000, driver.layer = 3`.
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |cause: String| MotionError::Trial { text: text.into(), cause };
        let table = |text: &str| format!("{{{text}}}").parse::<Value>().ok()?.as_table().cloned();
        // A shell strips the quotes from a driver's name, so put them back.
        let add_quotes = |part: &str| match part.split_once('=') {
            Some((key, name)) if key.contains("driver") && table(part).is_none() => {
                format!("{key}={}", Value::from(name.trim()))
            }
            _ => part.into(),
        };
        let changes = table(text)
            .or_else(|| table(&Vec::from_iter(text.split(',').map(add_quotes)).join(",")))
            .filter(|changes| !changes.is_empty())
            .ok_or_else(|| invalid(NOT_A_LIST.into()))?;
        if let Some(key) = changes.keys().find(|key| !TABLES.contains(&key.as_str())) {
            let known = keys::short_list(&TABLES);
            return Err(invalid(format!(
                "a sweep cannot change `{}`. Start each setting with its section, one of: {known}",
                key.escape_debug()
            )));
        }
        Ok(Self(changes))
    }

    /// The default trials vary the settings that depend most on the amount of footage.
    pub fn variations_of(settings: &Settings) -> Vec<Self> {
        let (train, width) = (&settings.train, settings.network.width);
        let candidates = [
            format!("train.learning_rate={}", train.learning_rate / 2.0),
            format!("train.learning_rate={}", train.learning_rate * 2.0),
            format!("train.steps={}", train.steps / 2),
            format!("train.steps={}", train.steps * 2),
            format!("train.dropout={:.2}", train.dropout + 0.1),
            format!("network.width={}", width * 2),
        ];
        let trials = candidates.iter().filter_map(|text| Self::parse(text).ok());
        trials.filter(|changes| Settings::from_profile(&changes.0).is_ok()).collect()
    }

    pub fn table(&self) -> &Table {
        &self.0
    }
}

/// Prints the changes in the syntax of `--try`.
impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let settings = self.0.iter().flat_map(|(section, values)| match values.as_table() {
            Some(values) => {
                values.iter().map(|(key, value)| format!("{section}.{key}={value}")).collect()
            }
            None => vec![format!("{section}={values}")],
        });
        f.write_str(&Vec::from_iter(settings).join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_parse_without_quotes_and_round_trip() {
        let cases = [
            ("train.steps = 40", "train.steps=40"),
            (
                "driver=spectral,network.dilations=[1,2]",
                "driver=\"spectral\", network.dilations=[1, 2]",
            ),
            ("driver.layer=3, driver.model=hf:a/b", "driver.layer=3, driver.model=\"hf:a/b\""),
        ];
        for (text, expected) in cases {
            assert_eq!(Changes::parse(text).unwrap().to_string(), expected);
            assert_eq!(Changes::parse(expected).unwrap().to_string(), expected);
        }
        for (text, expected) in [
            ("", "not a list"),
            ("train.steps=many", "not a list"),
            ("steps=4", "its section"),
            ("split.seed=2", "cannot change `split`"),
        ] {
            let message = Changes::parse(text).unwrap_err().to_string();
            assert!(message.contains(expected), "{text}");
        }
    }
}
