//! A creator's status as text.

use alive_motion::{JobStatus, Review, ReviewState, ReviewStatus, Status};
use alive_project::{Creator, JobState, SinceSigning, Verdict};

use crate::next::Hints;
use crate::table::{section, table};

pub fn steps(status: &Status) -> String {
    let state = |job: &JobStatus| match job.waits_for.filter(|_| job.state != JobState::Done) {
        Some(review) => format!("{}, waiting for the {} review", job.state, review.name()),
        None => job.state.to_string(),
    };
    section("Steps", status.jobs.iter().map(|job| (job.label.clone(), state(job))))
}

/// Lists the reviews, measurements and warnings that are known so far.
pub fn findings(status: &Status) -> String {
    let reviews =
        status.reviews.iter().filter(|r| r.picture.is_some() || r.review == Review::Exclusion);
    let scores = status.results.iter().flat_map(|results| results.scores.all());
    let scores = scores.map(|(_, name, score)| (name, format!("{:5.1}", score.face)));
    let warnings = status.warnings.iter().map(|warning| format!("Warning: {warning}\n\n"));
    [
        section("Reviews", reviews.map(|review| (review.label.clone(), review_state(review)))),
        section("Measured", measurements(status)),
        section("Movement reproduced on the test clips, in percent", scores),
        warnings.collect(),
    ]
    .concat()
}

pub fn overview(statuses: &[(Creator, alive_motion::Result<Status>)], hints: &Hints) -> String {
    if statuses.is_empty() {
        let [demo, new] = [&["demo"][..], &["new", "NAME"]].map(|words| hints.command(words));
        return format!("There is no creator here yet. Try `{demo}`, or `{new}`.");
    }
    let mut errors = String::new();
    let rows = statuses.iter().map(|(creator, status)| match status {
        Ok(status) => {
            let done = status.jobs.iter().filter(|job| job.state == JobState::Done).count();
            [
                creator.name.to_string(),
                status.release.clone().unwrap_or("unreleased".into()),
                status.release_score.map_or("-".into(), |score| format!("{score:.1}")),
                status.recordings.to_string(),
                format!("{:.1} min", status.training_minutes),
                format!("{done} of {}", status.jobs.len()),
                status.warnings.len().to_string(),
                hints.next(creator, &status.next),
            ]
        }
        Err(error) => {
            errors += &format!("\n{}: error: {error}", creator.name);
            let cells = [creator.name.as_str(), "-", "-", "-", "-", "-", "-", "see below"];
            cells.map(String::from)
        }
    });
    let headings =
        ["creator", "release", "score", "recordings", "training", "steps done", "warnings", "next"];
    table(&headings, rows) + &errors
}

fn review_state(review: &ReviewStatus) -> String {
    let reviewer = review.reviewer.as_deref().unwrap_or_default();
    let note = review.note.as_deref().unwrap_or_default();
    let picture =
        review.picture.as_ref().map(|path| format!(": {}", path.display())).unwrap_or_default();
    match review.state {
        ReviewState::Unsigned => format!("waiting{picture}"),
        ReviewState::Stale => format!("stale, because what was reviewed has changed{picture}"),
        ReviewState::Decided(Verdict::Accepted) => format!("signed off by {reviewer}: {note:?}"),
        ReviewState::Decided(Verdict::Rejected) => format!("rejected by {reviewer}: {note:?}"),
        ReviewState::Decided(Verdict::NobodyLooked) => format!("nobody looked{picture}"),
    }
}

fn measurements(status: &Status) -> Vec<(String, String)> {
    let mut rows = Vec::new();
    let mut add = |name: &str, value: String| rows.push((name.into(), value));
    for summary in &status.clips {
        add(&format!("clips {}", summary.recording), summary.description.clone());
        if let Some(sheet) = &summary.contact_sheet {
            add("contact sheet", sheet.display().to_string());
        }
    }
    if let Some(identity) = &status.identity {
        let (percent, gap_mm) = (identity.gap_closed_percent, identity.gap_after_mm);
        let result = if identity.reshaped {
            format!("{percent:.0}% of the surface gap closed")
        } else {
            "not reshaped".into()
        };
        add("fitted rig", format!("{result}, {gap_mm:.2} mm left"));
    }
    if let Some(SinceSigning { clips_added, clips_gone }) = status.since_signing {
        add(
            "since the rig's sign-off",
            format!(
                "{clips_added} training clips were added and {clips_gone} removed; build with \
                 --refit-identity to fit the rig again"
            ),
        );
    }
    status.dna.iter().for_each(|dna| add("as a DNA file", dna.display().to_string()));
    if let Some(habits) = &status.habits {
        let blinks = habits.blinks_per_minute.zip(habits.blink_seconds);
        let blinks = blinks.map(|(rate, seconds)| {
            format!("{rate:.1} a minute, each more than half shut for {:.0} ms", 1000.0 * seconds)
        });
        add("blinks", blinks.unwrap_or("too few were tracked; defaults are used".into()));
        let head = habits.head_degrees.map(|[yaw, pitch, roll]| {
            format!("turns by {yaw:.1}°, nods by {pitch:.1}° and tilts by {roll:.1}°")
        });
        add("head motion", head.unwrap_or("none was tracked; defaults are used".into()));
    }
    if !status.unmapped_curves.is_empty() {
        let names = status.unmapped_curves.iter().map(|name| name.escape_debug().to_string());
        add("unused curves", Vec::from_iter(names).join(", "));
    }
    for lag in &status.lags {
        add(&format!("lag {}", lag.recording), lag.description.clone());
    }
    if let Some(runs) = status.runs.as_ref().filter(|runs| runs.is_held_out) {
        let scores = runs.runs.iter().map(|run| format!("{} {:.2}", run.name, run.validation.face));
        add("validation", Vec::from_iter(scores).join(", "));
        let augmented =
            runs.runs.iter().filter_map(|run| Some(format!("{} {:.2}", run.name, run.augmented?)));
        let augmented = Vec::from_iter(augmented).join(", ");
        if !augmented.is_empty() {
            add("on augmented audio", augmented);
        }
        add("winner", format!("{} (seed noise is {:.2} points)", runs.winner, runs.seed_noise()));
    }
    if let Some(mouth) = status.results.as_ref().map(|results| &results.mouth) {
        let shut = mouth.shut_gap_mm.map(|gap| format!(", {gap:.2} mm gap when shut"));
        let (opening, width) = (mouth.opening.r, mouth.width.r);
        let shut = shut.unwrap_or_default();
        add(
            "mouth",
            format!(
                "opening r {opening:.2} and range {:.2}, width r {width:.2}{shut}",
                mouth.opening.range
            ),
        );
    }
    if let Some(worst) = status.results.as_ref().and_then(|results| results.worst_clips.first()) {
        let (clip, problem) =
            (format!("{} {}", worst.recording, worst.times), worst.fault.description());
        add("worst clip", format!("{clip}: {problem}; the report lists more"));
    }
    status.report.iter().for_each(|report| add("report", report.display().to_string()));
    let suffix = if status.is_rolled_back { ", by a rollback" } else { "" };
    status.release.iter().for_each(|release| add("current release", format!("{release}{suffix}")));
    status.privacy_note.iter().for_each(|note| add("before sharing", note.to_string()));
    rows
}
