//! `alive promote`, `releases` and `rollback`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use alive_files::Name;
use alive_motion::{Promoted, Promotion};
use alive_project::{Release, RolledBack};
use anyhow::Result;
use serde_json::json;

use crate::context::Context;
use crate::output::note;
use crate::progress::Progress;
use crate::table::table;

pub fn promote(context: &Context, name: Name, promotion: Promotion) -> Result<()> {
    let (creator, progress) = (context.root.creator(name), Progress::default());
    let Promoted { folder, manifest, moved_to } =
        alive_motion::promote(&creator, promotion, &|event| progress.show(event))?;
    drop(progress);
    note_moved(moved_to);
    let mut lines = vec![format!("The current release is {}.", folder.display())];
    lines.extend(manifest.privacy_note().map(String::from));
    let (scores, overridden) = (manifest.comparison, manifest.overridden);
    let warnings = BTreeSet::from_iter(manifest.warnings.into_iter().chain(overridden));
    lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
    match &scores {
        Some(scores) if warnings.is_empty() => lines.push(format!(
            "On the validation clips that both releases held out, it scores {:.1}, and {} scores {:.1}.",
            scores.score, scores.previous_release, scores.previous_score
        )),
        Some(scores) => {
            let name = creator.name.as_str();
            let command = context.hints.command(&["rollback", name, &scores.previous_release]);
            lines.push(format!("To go back: {command}"));
        }
        None => {}
    }
    let extra = json!({"folder": folder.to_string_lossy(), "compared": scores});
    context.report_change(&creator, &lines.join("\n"), extra)
}

pub fn list(context: &Context, name: Option<Name>) -> Result<()> {
    let mut releases = Vec::new();
    for creator in context.creators(name) {
        releases.extend(alive_project::releases(&creator)?);
    }
    context.report(to_text(&releases), json!(releases));
    Ok(())
}

fn to_text(releases: &[Release]) -> String {
    if releases.is_empty() {
        return "Nothing is released yet.".into();
    }
    let label = |release: &Release| format!("{}@{}", release.creator, release.name);
    let rows = releases.iter().map(|release| {
        let state = match (release.current, &release.error) {
            (true, None) => "current",
            (true, Some(_)) => "current, damaged",
            (false, Some(_)) => "damaged",
            (false, None) => "",
        };
        let cells = release.info.as_ref().map(|info| {
            let score = info.scores["model"].as_f64().map(|score| format!("{score:.1}"));
            let (recordings, issues) =
                (info.recordings.len().to_string(), format!("{:?}", info.known_issues));
            [info.promoted.clone(), recordings, score.unwrap_or_default(), issues]
        });
        [label(release), state.into()].into_iter().chain(cells.unwrap_or_default())
    });
    let headings = ["release", "", "promoted", "recordings", "test score", "still wrong"];
    let notes = releases.iter().flat_map(|release| {
        let warnings = release.info.iter().flat_map(|info| &info.warnings);
        warnings.chain(&release.error).map(move |note| format!("\n{}: {note}", label(release)))
    });
    let caution = releases.windows(2).any(|pair| pair[0].creator == pair[1].creator).then_some(
        "\nEach release is scored on its own test clips. Use `compare` to score two on the same clips.",
    );
    table(&headings, rows) + caution.unwrap_or_default() + &String::from_iter(notes)
}

pub fn roll_back(context: &Context, name: Name, release: &str, by: &str) -> Result<()> {
    let creator = context.root.creator(name);
    let RolledBack { release: current, previous, moved_to } =
        alive_project::roll_back(&creator, release, by)?;
    note_moved(moved_to);
    let text = match &previous {
        Some(old) if *old == current => format!("{current} is the current release already."),
        Some(previous) => format!("The current release is {current}. {previous} is kept."),
        None => format!("The current release is {current}."),
    };
    context.report(text, json!({"creator": creator.name, "release": current, "before": previous}));
    Ok(())
}

fn note_moved(folder: Option<PathBuf>) {
    if let Some(folder) = folder {
        note(format!(
            "What stood in the place of the checkpoint's links is now in {}.",
            folder.display()
        ));
    }
}
