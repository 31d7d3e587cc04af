//! A profile's `driver` and `[mapping]`, each of which has a short form and a long one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use alive_files::text::keys;
use alive_rig::Mapping;
use alive_speech::drivers::{DRIVER_NAMES, DriverChoice, Model, Options};
use toml::{Table, Value};

use crate::Result;

const KEYS: [&str; 6] = ["model", "layer", "mood", "mood_strength", "identity", "onnxruntime"];

/// `file` resolves a path of the profile. `usual` is the model where the profile names none.
pub(super) fn choice(
    written: Option<&Value>,
    usual: Model,
    file: impl Fn(String) -> PathBuf,
) -> Result<DriverChoice, String> {
    let table = match written {
        None => Table::new(),
        Some(Value::Table(table)) => table.clone(),
        Some(name) => Table::from_iter([("model".into(), name.clone())]),
    };
    keys::check(table.keys(), &KEYS, " in [driver]")?;
    let text = |key: &str| {
        let quoted = |value: &Value| {
            value
                .as_str()
                .map(String::from)
                .ok_or(format!("the driver's {key} is {value}. Write it as text, in quotes"))
        };
        table.get(key).map(quoted).transpose()
    };
    let model = |name: String| {
        let path = file(name.clone());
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
        model: text("model")?.map_or(Ok(usual), model)?,
        options,
        onnxruntime: text("onnxruntime")?.map(&file),
    })
}

pub(super) fn mapping(written: Option<&Value>) -> Result<Mapping, String> {
    let Some(written) = written else { return Ok(Mapping::new()) };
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
    written
        .as_table()
        .ok_or("`mapping` must be a table. Write it as [mapping], with its keys below")?
        .iter()
        .map(targets)
        .collect()
}
