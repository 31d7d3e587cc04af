//! `alive sweep`: settings ranked on validation.

use alive_recipe::{Creator, Outcome, Standing, Sweep, Trial};
use anyhow::Result;

use crate::commands::Context;
use crate::progress::Progress;
use crate::{arguments, note, say};

pub fn run(context: &Context, arguments: arguments::Sweep) -> Result<Outcome> {
    let (creator, progress) = (context.root.creator(arguments.creator), Progress::of_training());
    let observer = |event: alive_recipe::Event| progress.show(event);
    let sweep =
        alive_recipe::sweep(&creator, &arguments.tries, arguments.device.into(), &observer)?;
    drop(progress);
    let Some(sweep) = sweep else {
        let next = context.wording.next_in_words(&creator, &alive_recipe::status(&creator)?);
        note(format!("A sweep trains, so the reviews come first.\n{next}"));
        return Ok(Outcome::WaitingForAPerson);
    };
    say(if context.json {
        serde_json::to_string_pretty(&sweep)?
    } else {
        in_words(&creator, &sweep)
    });
    Ok(Outcome::Done)
}

fn in_words(creator: &Creator, Sweep { luck, trials }: &Sweep) -> String {
    let own = trials.iter().find(|trial| trial.standing == Standing::Profile);
    let own = own.and_then(|trial| trial.figures.as_ref()).map_or(0.0, |figures| figures.score);
    let rows = String::from_iter(trials.iter().map(|trial| row(trial, own)));
    let advice = match &trials[0] {
        _ if trials.len() == 1 => "Every --try is what the profile already says.".into(),
        Trial { standing: Standing::Better, settings, .. } => {
            format!(
                "To use the best, set {settings} in {}, and build again.",
                creator.profile().display()
            )
        }
        _ => "Nothing beats the profile by more than luck. Keep it as it is.".into(),
    };
    format!(
        "Movement reproduced on the validation clips, in percent, as means over the seeds\n  \
         score  clean  altered  opening r  shut, mm  against the profile  settings\n{rows}\n\
         The score is the mean of the clean sound's and the altered sound's.\n\
         Two scores less than {:.2} points apart are within luck.\n{advice}",
        luck.points
    )
}

fn row(trial: &Trial, own_score: f32) -> String {
    let figures = trial.figures.as_ref();
    let gain = figures.map_or(0.0, |figures| figures.score - own_score);
    let standing = match trial.standing {
        Standing::Profile => String::new(),
        Standing::Better => format!("{gain:+.2} better"),
        Standing::WithinLuck => format!("{gain:+.2} within luck"),
        Standing::Worse => format!("{gain:+.2} worse"),
        Standing::Diverged => "diverged".into(),
    };
    let cells = [
        (figures.map(|f| f.score), 5, 2),
        (figures.map(|f| f.clean), 5, 2),
        (figures.and_then(|f| f.altered), 7, 2),
        (figures.map(|f| f.opening_r), 9, 3),
        (figures.and_then(|f| f.shut_gap_mm), 8, 2),
    ];
    let cells = cells.map(|(value, width, decimals)| match value {
        Some(value) => format!("{value:width$.decimals$}"),
        None => format!("{:>width$}", "-"),
    });
    let settings = if trial.settings.is_empty() { "the profile as it is" } else { &trial.settings };
    format!("  {}  {standing:19}  {settings}\n", cells.join("  "))
}
