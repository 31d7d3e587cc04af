//! A creator's status as JSON. Scripts rely on the keys, which docs/commands.md lists.

use alive_fit::Section;
use alive_media::FrameRate;
use alive_motion::{JobStatus, LagStatus, ReviewStatus, Runs, Status};
use alive_project::{ClipsSummary, Creator, JobState};
use serde_json::{Map, Value, json};

use crate::next::{Hints, manual_step};

pub fn creator_status(creator: &Creator, status: &Status, hints: &Hints) -> Value {
    let by_recording = |value: fn(&LagStatus) -> Option<Value>| {
        Map::from_iter(
            status.lags.iter().filter_map(|lag| Some((lag.recording.to_string(), value(lag)?))),
        )
    };
    let validation = status.runs.as_ref().map(|runs| {
        let scores = runs
            .runs
            .iter()
            .map(|run| (run.name.clone(), json!(runs.if_known(run.validation.face))));
        let augmented = runs.runs.iter().map(|run| (run.name.clone(), json!(run.augmented)));
        json!({
            "winner": runs.winner,
            "luck": runs.if_known(runs.seed_noise()),
            "runs": Map::from_iter(scores),
            "altered": Map::from_iter(augmented),
        })
    });
    let results = status.results.as_ref();
    let mut object = json!({
        "creator": creator.name,
        "first": manual_step(creator, status),
        "next": hints.next_for_scripts(creator, &status.next),
        "release": status.release,
        "released": released(creator, status.runs.as_ref()),
        "steps": Vec::from_iter(status.jobs.iter().map(job_json)),
        "reviews": Vec::from_iter(status.reviews.iter().map(review_json)),
        "clips": Map::from_iter(status.clips.iter().map(clips_entry)),
        "identity": status.identity,
        "since_signing": status.since_signing,
        "dna": status.dna.as_ref().map(|path| path.to_string_lossy()),
        "unreached_curves": status.unmapped_curves,
        "lag_ms": by_recording(|lag| Some(json!(lag.sections[0].lag))),
        "sections": by_recording(|lag| sections_json(&lag.sections, lag.rate)),
        "proposed_sections": by_recording(|lag| sections_json(&lag.sections, lag.rate).filter(|_| lag.has_found_sections)),
        "life": status.habits,
        "validation": validation,
        "scores": results.map(|results| results.scores.whole_face()),
        "mouth": results.map(|results| &results.mouth),
        "driver_mouth": results.map(|results| &results.driver_mouth),
        "worst_clips": results.map(|results| &results.worst_clips),
        "report": status.report.as_ref().map(|path| path.to_string_lossy()),
        "warnings": status.warnings,
    });
    object.as_object_mut().expect("an object").retain(|_, value| !value.is_null());
    object
}

pub fn extended(creator: &Creator, status: &Status, hints: &Hints, extra: Value) -> Value {
    let mut object = creator_status(creator, status, hints);
    extra.as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
    object
}

fn released(creator: &Creator, runs: Option<&Runs>) -> Option<Value> {
    let manifest = creator.current_manifest()?;
    Some(json!({
        "name": manifest.release,
        "run": manifest.run,
        "wrong": manifest.known_issues,
        "anyway": manifest.overridden,
        "privacy": manifest.privacy_note(),
        "is_winner": runs.is_some_and(|runs| runs.winner == manifest.run),
    }))
}

fn clips_entry(summary: &ClipsSummary) -> (String, Value) {
    let sheet = summary.contact_sheet.as_ref().map(|path| path.to_string_lossy());
    let object = json!({"clips": summary.clips, "seconds": summary.seconds, "fps": summary.fps, "contact_sheet": sheet});
    (summary.recording.to_string(), object)
}

/// Returns `None` unless there are several sections.
fn sections_json(sections: &[Section], rate: FrameRate) -> Option<Value> {
    let entry = |section: &Section| json!({"from_seconds": rate.seconds(section.first_frame), "lag_ms": section.lag});
    (sections.len() > 1).then(|| sections.iter().map(entry).collect())
}

pub fn overview(statuses: &[(Creator, alive_motion::Result<Status>)], hints: &Hints) -> Value {
    statuses.iter().map(|(creator, status)| to_json(creator, status, hints)).collect()
}

pub fn to_json(creator: &Creator, status: &alive_motion::Result<Status>, hints: &Hints) -> Value {
    match status {
        Ok(status) => creator_status(creator, status, hints),
        Err(error) => json!({
            "creator": creator.name,
            "error": error.to_string(),
            "release": creator.current_release(),
            "released": released(creator, None),
        }),
    }
}

pub fn job_json(job: &JobStatus) -> Value {
    let (state, reason) = match &job.state {
        JobState::Done => ("done", None),
        JobState::Stale(reason) => ("stale", Some(reason)),
        JobState::ToDo => ("to_do", None),
    };
    json!({
        "name": job.name,
        "step": job.step,
        "recording": job.recording,
        "state": state,
        "reason": reason,
        "waits_for": job.waits_for,
    })
}

fn review_json(review: &ReviewStatus) -> Value {
    json!({
        "review": review.review,
        "name": review.label,
        "recording": review.recording,
        "state": review.state.name(),
        "picture": review.picture.as_ref().map(|path| path.to_string_lossy()),
        "decision": review.decision,
        "by": review.reviewer,
        "note": review.note,
    })
}
