//! `alive face` and `alive explain`: checking a control stack, and tracing a control's value.
//! A stack's keys are its named values, and its leaves are the outputs that move the face.

use std::path::Path;

use alive_animation::life::Part;
use alive_controls::Explanation;
use alive_motion::CreatorModel;
use alive_release::{ExplainRequest, Format, IdleOptions, PerformOptions};
use anyhow::Result;
use serde_json::{Map, json};

use crate::arguments::Explain;
use crate::context::Context;
use crate::progress::Progress;

pub fn check_or_create_stack(context: &Context, model_path: &Path) -> Result<()> {
    let opened = CreatorModel::open(&context.root, model_path)?;
    let (asset, path) = (opened.model.character_asset(), opened.creator.control_stack_file());
    let is_new = opened.write_stack(&asset)?;
    let character = opened.model.character(&asset, &IdleOptions::default())?;
    let stack = character.mixer.stack();
    let (clips, programs) =
        (Vec::from_iter(stack.clip_names()), Vec::from_iter(stack.program_names()));
    let mut text = format!(
        "{} {}: {} leaves and {} keys.\nClips: {}. Programs: {}.",
        if is_new { "Wrote the default stack to" } else { "Found no errors in" },
        path.display(),
        stack.leaves.items.len(),
        stack.keys().len(),
        clips.join(", "),
        programs.join(", "),
    );
    if !character.missing.is_empty() {
        text +=
            &format!("\nIdle motion skips what this face lacks: {}.", character.missing.join(", "));
    }
    let json = json!({
        "file": path.to_string_lossy(),
        "written": is_new,
        "leaves": Vec::from_iter(stack.leaves.items.iter().map(|leaf| &leaf.path)),
        "keys": stack.keys(),
        "clips": clips,
        "programs": programs,
        "missing": character.missing,
    });
    context.report(text, json);
    Ok(())
}

pub fn explain(context: &Context, arguments: Explain) -> Result<()> {
    let model = arguments.driver.load_model(context, &arguments.who)?.model;
    let options = PerformOptions {
        idle_motion: Some(arguments.life_arguments.options(None)),
        curves: arguments.driver.curves.clone(),
        ..arguments.speech.options(Format::Npz)
    };
    let request = ExplainRequest {
        control: &arguments.control,
        seconds: arguments.at,
        audio: arguments.sound.as_deref(),
        options: &options,
    };
    let progress = Progress::default();
    let (explanation, character) = model.explain(&request, &|event| progress.show(event))?;
    progress.clear();
    let (seconds, idle) = (character.state().seconds, character.state().idle);
    // Each body part has an owner, which is the idle behaviour that is currently moving it.
    let owners = Part::ALL.map(|part| (part.name(), idle.owners[part as usize].name()));
    let text = format!(
        "At {seconds:.3} s, {} is {:.3}{}\n\nAttention: {}{}. Owners: {}.",
        explanation.path,
        explanation.value,
        format_causes(&explanation, 1),
        idle.attention.name(),
        character.idle.target().map(|target| format!(", on {target:?}")).unwrap_or_default(),
        owners.map(|(part, owner)| format!("{} {owner}", part.replace('_', " "))).join(", "),
    );
    let mut json = json!(explanation);
    (json["seconds"], json["attention"], json["target"]) =
        (seconds.into(), json!(idle.attention), json!(character.idle.target()));
    json["owners"] = Map::from_iter(owners.map(|(part, owner)| (part.into(), owner.into()))).into();
    context.report(text, json);
    Ok(())
}

/// Formats the causes as an indented tree, recursing into each cause's input keys.
fn format_causes(explanation: &Explanation, depth: usize) -> String {
    if explanation.causes.is_empty() && depth == 1 {
        return ", as nothing sets it".into();
    }
    String::from_iter(explanation.causes.iter().map(|cause| {
        let inputs = cause.inputs.iter().map(|key| format!(" {} = {:.3}", key.path, key.value));
        let (indent, inputs) = ("  ".repeat(depth), Vec::from_iter(inputs).join(","));
        let nested =
            String::from_iter(cause.inputs.iter().map(|key| format_causes(key, depth + 1)));
        format!("\n{indent}{:+.3} from {}{inputs}{nested}", cause.amount, cause.source)
    }))
}
