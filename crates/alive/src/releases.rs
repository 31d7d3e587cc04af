//! `alive promote`, `releases` and `rollback`.

use alive_files::Name;
use alive_motion::Promoted;
use alive_project::Release;
use anyhow::Result;
use serde_json::json;

use crate::context::Context;
use crate::progress::Progress;
use crate::table::table;

pub fn promote(context: &Context, name: Name, wrong: &str, run: Option<String>) -> Result<()> {
    let (creator, progress) = (context.root.creator(name), Progress::default());
    let Promoted { folder, compared, warnings } =
        alive_motion::promote(&creator, wrong, run.as_deref(), &|event| progress.show(event))?;
    drop(progress);
    let mut lines = vec![format!("The current release is {}.", folder.display())];
    lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
    match &compared {
        Some(compared) if warnings.is_empty() => lines.push(format!(
            "On the validation clips that both releases held out, it scores {:.1}, and {} scores {:.1}.",
            compared.score, compared.with, compared.its_score
        )),
        Some(compared) => {
            let name = creator.name.as_str();
            let back = context.hints.command(&["rollback", name, &compared.with]);
            lines.push(format!("To go back: {back}"));
        }
        None => {}
    }
    let more = json!({"folder": folder.to_string_lossy(), "compared": compared});
    context.report_change(&creator, &lines.join("\n"), more)
}

pub fn list(context: &Context, name: Option<Name>) -> Result<()> {
    let mut all = Vec::new();
    for creator in context.creators(name) {
        all.extend(alive_project::releases(&creator)?);
    }
    context.report(to_text(&all), json!(all));
    Ok(())
}

fn to_text(all: &[Release]) -> String {
    if all.is_empty() {
        return "Nothing is released yet.".into();
    }
    let label = |release: &Release| format!("{}@{}", release.creator, release.name);
    let rows = all.iter().map(|release| {
        let state = match (release.current, &release.error) {
            (true, None) => "current",
            (true, Some(_)) => "current, damaged",
            (false, Some(_)) => "damaged",
            (false, None) => "",
        };
        let about = release.about.as_ref().map(|about| {
            let score = about.scores["model"].as_f64().map(|score| format!("{score:.1}"));
            let (recordings, wrong) =
                (about.recordings.len().to_string(), format!("{:?}", about.wrong));
            [about.promoted.clone(), recordings, score.unwrap_or_default(), wrong]
        });
        [label(release), state.into()].into_iter().chain(about.unwrap_or_default())
    });
    let headings = ["release", "", "promoted", "recordings", "test score", "still wrong"];
    let notes = all.iter().flat_map(|release| {
        let warnings = release.about.iter().flat_map(|about| &about.warnings);
        warnings.chain(&release.error).map(move |note| format!("\n{}: {note}", label(release)))
    });
    let caution = all.windows(2).any(|pair| pair[0].creator == pair[1].creator).then_some(
        "\nEach release is scored on its own test clips. Use `compare` to score two on the same clips.",
    );
    table(&headings, rows) + caution.unwrap_or_default() + &String::from_iter(notes)
}

pub fn roll_back(context: &Context, name: Name, release: &str, by: &str) -> Result<()> {
    let creator = context.root.creator(name);
    let (now, before) = alive_project::roll_back(&creator, release, by)?;
    let text = match &before {
        Some(before) if *before == now => format!("{now} is the current release already."),
        Some(before) => format!("The current release is {now}. {before} is kept."),
        None => format!("The current release is {now}."),
    };
    context.report(text, json!({"creator": creator.name, "release": now, "before": before}));
    Ok(())
}
