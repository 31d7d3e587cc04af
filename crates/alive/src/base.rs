//! `alive base train`: trains a base model from videos of many people.

use alive_lipsync::BaseCard;
use alive_motion::{BaseOutcome, BaseRequest, train_base};
use anyhow::Result;
use serde_json::json;

use crate::arguments::TrainBase;
use crate::context::Context;
use crate::progress::Progress;
use crate::table::section;

pub fn train(context: &Context, arguments: TrainBase) -> Result<()> {
    let request = BaseRequest {
        folder: &arguments.folder,
        out: &arguments.out,
        cache: arguments.cache.as_deref(),
        driver: arguments.driver,
        clock: arguments.clock.as_deref(),
        in_sync: arguments.in_sync.as_deref(),
        held_out: arguments.hold_out,
        steps: arguments.steps.map(|steps| steps as usize),
        device: arguments.device.into(),
    };
    let progress = Progress::for_base();
    let BaseOutcome { card, cache, steps, held_out, lags, skipped } =
        train_base(&request, &|event| progress.show(event))?;
    drop(progress);
    let out = arguments.out.to_string_lossy();
    let mut facts = describe(&card);
    facts.push(("videos", format!("{} used, and {} skipped", lags.len(), skipped.len())));
    facts.push(("cache", format!("{}, which you may delete", cache.display())));
    let command =
        context.hints.command(&["lipsync", "speech.wav", "--base", &out, "-o", "speech.mp4"]);
    let json = json!({
        "out": out,
        "people": card.people,
        "minutes": card.minutes,
        "steps": steps,
        "scores": card.scores,
        "held_out": held_out,
        "videos": Vec::from_iter(lags.iter().map(|(person, lag)| json!({"person": person, "lag_ms": lag}))),
        "skipped": skipped,
    });
    context.report(format!("{}Next: {command}", section(&format!("Wrote {out}."), facts)), json);
    Ok(())
}

pub fn describe(card: &BaseCard) -> Vec<(&'static str, String)> {
    let scores = card.scores.as_ref().map(|scores| {
        let (opening, width, people) = (scores.opening_r, scores.width_r, scores.people);
        format!(
            "opening r {opening:.3} and width r {width:.3}, on {people} people who were held out"
        )
    });
    vec![
        ("trained on", format!("{:.1} minutes of {} people", card.minutes, card.people)),
        ("driver", card.driver.to_string()),
        ("scores", scores.unwrap_or("unknown, as nobody was held out".into())),
    ]
}
