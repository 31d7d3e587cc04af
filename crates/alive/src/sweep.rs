//! `alive sweep`: ranks settings by validation score.

use alive_motion::{Outcome, Standing, Sweep, Trial};
use alive_project::Creator;
use anyhow::Result;

use crate::arguments;
use crate::context::Context;
use crate::output::{note, say};
use crate::progress::Progress;

pub fn run(context: &Context, arguments: arguments::Sweep) -> Result<Outcome> {
    let (creator, progress) = (context.root.creator(arguments.creator), Progress::for_training());
    let observer = |event: alive_project::Event| progress.show(event);
    let sweep =
        alive_motion::sweep(&creator, &arguments.tries, arguments.device.into(), &observer)?;
    drop(progress);
    let Some(sweep) = sweep else {
        let next = context.hints.next_text(&creator, &alive_motion::status(&creator)?);
        note(format!("A sweep trains models, so the reviews must be signed off first.\n{next}"));
        return Ok(Outcome::WaitingForAPerson);
    };
    let json = serde_json::to_string_pretty(&sweep)?;
    say(if context.json { json } else { to_text(&creator, &sweep) });
    Ok(Outcome::Done)
}

fn to_text(creator: &Creator, Sweep { seed_noise, trials }: &Sweep) -> String {
    let baseline = trials.iter().find(|trial| trial.standing == Standing::Profile);
    let baseline =
        baseline.and_then(|trial| trial.metrics.as_ref()).map_or(0.0, |metrics| metrics.score);
    let rows = String::from_iter(trials.iter().map(|trial| format_row(trial, baseline)));
    let advice = match &trials[0] {
        _ if trials.len() == 1 => "Every --try matches the profile's settings.".into(),
        Trial { standing: Standing::Better, settings, .. } => {
            let profile = creator.profile();
            format!("To use the best, set {settings} in {}, and build again.", profile.display())
        }
        _ => "Nothing beats the profile by more than seed noise. Keep it as it is.".into(),
    };
    format!(
        "Movement reproduced on the validation clips, in percent, as means over the seeds\n  \
         score  clean  augmented  opening r  shut, mm  against the profile  settings\n{rows}\n\
         The score is the mean of the results on clean audio and on augmented audio.\n\
         Two scores less than {:.2} points apart are within luck (seed noise).\n{advice}",
        seed_noise.points
    )
}

fn format_row(trial: &Trial, baseline: f32) -> String {
    let metrics = trial.metrics.as_ref();
    let gain = metrics.map_or(0.0, |metrics| metrics.score - baseline);
    let verdict = match trial.standing {
        Standing::Profile => String::new(),
        Standing::Better => format!("{gain:+.2} better"),
        Standing::WithinNoise => format!("{gain:+.2} within luck"),
        Standing::Worse => format!("{gain:+.2} worse"),
        Standing::Diverged => "diverged".into(),
    };
    let cells = [
        (metrics.map(|m| m.score), 5, 2),
        (metrics.map(|m| m.clean), 5, 2),
        (metrics.and_then(|m| m.augmented), 9, 2),
        (metrics.map(|m| m.opening_r), 9, 3),
        (metrics.and_then(|m| m.shut_gap_mm), 8, 2),
    ];
    let cells = cells.map(|(value, width, decimals)| match value {
        Some(value) => format!("{value:width$.decimals$}"),
        None => format!("{:>width$}", "-"),
    });
    let settings = if trial.settings.is_empty() { "(the profile)" } else { &trial.settings };
    format!("  {}  {verdict:19}  {settings}\n", cells.join("  "))
}
