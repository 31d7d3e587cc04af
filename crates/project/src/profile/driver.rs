//! Parses a profile's `driver` and `[mapping]`. Each has a short form and a long form.

use std::collections::BTreeMap;
use std::path::PathBuf;

use alive_files::text::keys;
use alive_rig::Mapping;
use alive_speech::drivers::{DRIVER_NAMES, DriverChoice, Model, Options};
use toml::{Table, Value};

use crate::Result;

const KEYS: [&str; 6] = ["model", "layer", "mood", "mood_strength", "identity", "onnxruntime"];

/// `resolve` expands a path written in the profile. `default` applies if no model is named.
pub(super) fn parse_driver(
    raw: Option<&Value>,
    default: Model,
    resolve: impl Fn(String) -> PathBuf,
) -> Result<DriverChoice, String> {
    let table = match raw {
        None => Table::new(),
        Some(Value::Table(table)) => table.clone(),
        Some(name) => Table::from_iter([("model".into(), name.clone())]),
    };
    keys::check(table.keys(), &KEYS, " in [driver]")?;
    let text = |key: &str| {
        let as_text = |value: &Value| {
            let message = format!("the driver's {key} is {value}. Write it as text, in quotes");
            value.as_str().map(String::from).ok_or(message)
        };
        table.get(key).map(as_text).transpose()
    };
    let model = |name: String| {
        let path = resolve(name.clone());
        match Model::from_name(&name) {
            Some(model) => Ok(model),
            None if name.starts_with("hf:") => {
                Err(format!("{name:?} names no model. Write it as \"hf:owner/name\""))
            }
            None if path.exists() || name.contains(['/', '\\']) => Ok(Model::from_path(&path)),
            None => Err(format!(
                "there is no driver or folder {name:?}. {}",
                keys::suggestion(&name, &DRIVER_NAMES)
            )),
        }
    };
    let options: Options = table.clone().try_into().map_err(|error| {
        format!("[driver]: {}. Correct that line", error.to_string().trim().replace('\n', " "))
    })?;
    Ok(DriverChoice {
        model: text("model")?.map_or(Ok(default), model)?,
        options,
        onnxruntime: text("onnxruntime")?.map(&resolve),
    })
}

pub(super) fn parse_mapping(raw: Option<&Value>) -> Result<Mapping, String> {
    let Some(raw) = raw else { return Ok(Mapping::new()) };
    let targets = |(curve, targets): (&String, &Value)| {
        let weights = match targets {
            Value::String(control) => Some(BTreeMap::from([(control.clone(), 1.0)])),
            table => table.clone().try_into::<BTreeMap<String, f32>>().ok(),
        };
        let weights = weights.filter(|weights| weights.values().all(|weight| weight.is_finite()));
        let advice = "Give a control's name, or weights such as { Smile_L = 0.8 }, and put a name with a dot in quotes";
        weights
            .map(|weights| (curve.clone(), weights))
            .ok_or_else(|| format!("[mapping] has no controls for {curve:?}. {advice}"))
    };
    let message = "`mapping` must be a table. Write it as [mapping], with its keys below";
    raw.as_table().ok_or(message)?.iter().map(targets).collect()
}
