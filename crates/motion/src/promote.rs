//! Promotes the winner (the run with the best validation score) to be the current release.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alive_files::FileError;
use alive_project::{Creator, Decisions, Observer, Plan, Task, now};
use alive_release::checkpoint::{
    self, CORRESPONDENCE, Manifest, RESHAPED_DNA, ScoreChange, TRACKED_FACE,
};
use alive_release::{LoadedModel, save_materials, write_habits};
use serde_json::{Map, Value, json};

use crate::released_footage::ReleasedFootage;
use crate::review::{Subject, required_reviews};
use crate::steps::mouth::MouthOutput;
use crate::steps::runs::TrainOutput;
use crate::steps::targets::TargetsOutput;
use crate::{MotionError, Result, compare};

pub struct Promoted {
    pub folder: PathBuf,
    pub score_change: Option<ScoreChange>,
    pub warnings: Vec<String>,
}

/// Promotes the winner with its known `issues`. If `run` is given, it must name the winner.
pub fn promote(
    creator: &Creator,
    issues: &str,
    run: Option<&str>,
    observer: Observer,
) -> Result<Promoted> {
    if issues.trim().is_empty() {
        let what = "what is still wrong with the model, for whoever uses it next";
        return Err(MotionError::EmptyText { flag: "--wrong", what });
    }
    let _lock = creator.lock_existing()?;
    let (plan, mut decisions) = (Plan::open(creator)?, Decisions::read(creator)?);
    plan.jobs.iter().try_for_each(|job| plan.require(job))?;
    required_reviews(&plan).iter().try_for_each(|r| r.require_passed(&plan, &decisions))?;
    let winner = TrainOutput(&plan).runs()?.winner;
    if let Some(run) = run.filter(|&run| run != winner) {
        let path = TrainOutput(&plan).runs_path();
        return Err(MotionError::NotTheWinner { path, run: run.into(), winner });
    }
    let folder = release(&plan, &mut decisions, issues, observer)?;
    let Manifest { comparison: score_change, warnings, .. } = checkpoint::read_manifest(&folder)?;
    Ok(Promoted { folder, score_change, warnings })
}

/// Returns the known issues in `build.json`. They are ignored if the run that they describe is
/// from an earlier training.
pub(crate) fn known_issues(plan: &Plan, decisions: &Decisions) -> Result<Option<String>> {
    let (runs, motion) = (TrainOutput(plan).runs()?, &decisions.build.motion);
    match motion.run.clone().filter(|run| *run != runs.winner) {
        Some(run) if runs.runs.iter().any(|other| other.name == run) => {
            let path = decisions.build_path.clone();
            Err(MotionError::NotTheWinner { path, run, winner: runs.winner })
        }
        Some(_) => Ok(None),
        None => Ok(motion.known_issues.clone().filter(|issues| !issues.trim().is_empty())),
    }
}

/// True if the winner already has a release with these known issues.
/// That release must be the current one, unless the user has rolled back.
pub(crate) fn is_promoted(plan: &Plan, decisions: &Decisions, issues: &str) -> Result<bool> {
    let creator = &plan.project.creator;
    let release = find_release(creator, &TrainOutput(plan).runs()?.winner, issues);
    let is_rolled_back = decisions.build.motion.rollback.is_some();
    Ok(release.is_some_and(|(name, _)| is_rolled_back || creator.current_release() == Some(name)))
}

fn find_release(creator: &Creator, run: &str, issues: &str) -> Option<(String, PathBuf)> {
    checkpoint::list(&creator.checkpoint_folder()).into_iter().rfind(|(_, folder)| {
        checkpoint::read_manifest(folder)
            .is_ok_and(|old| old.run == run && old.known_issues == issues)
    })
}

/// Releases the winner, or finishes an interrupted release.
/// The caller must have checked that all jobs are done and all reviews have passed.
pub(crate) fn release(
    plan: &Plan,
    decisions: &mut Decisions,
    issues: &str,
    observer: Observer,
) -> Result<PathBuf> {
    let (creator, winner) = (&plan.project.creator, TrainOutput(plan).runs()?.winner);
    let folder = match find_release(creator, &winner, issues) {
        Some((_, folder)) if checkpoint::verify(&folder).is_ok() => folder,
        _ => save(plan, decisions, issues, observer)?,
    };
    // Write `build.json` before switching the `current` symlink. Otherwise a full disk could
    // cause an error after the release had gone live.
    let motion = &mut decisions.build.motion;
    let was_rolled_back = motion.rollback.take().is_some();
    if was_rolled_back
        || (motion.run.as_deref(), motion.known_issues.as_deref()) != (Some(&winner), Some(issues))
    {
        (motion.run, motion.known_issues) = (Some(winner), Some(issues.into()));
        decisions.save_build()?;
    }
    checkpoint::make_current(&creator.checkpoint_folder(), &folder)?;
    Ok(folder)
}

fn save(plan: &Plan, decisions: &Decisions, issues: &str, observer: Observer) -> Result<PathBuf> {
    let (creator, winner) = (&plan.project.creator, crate::model::load_winner(plan)?);
    let footage = ReleasedFootage::from_plan(plan)?;
    let mut manifest = Manifest {
        creator: creator.name.clone(),
        release: String::new(),
        promoted_at: now(),
        run: TrainOutput(plan).runs()?.winner,
        known_issues: issues.into(),
        comparison: None,
        warnings: Vec::new(),
        driver: winner.parts.driver.clone(),
        driver_choice: winner.parts.driver_choice.clone(),
        files: BTreeMap::new(),
        record: manifest_record(plan, decisions, &footage)?,
    };
    if let Some(current) = checkpoint::locate(&creator.checkpoint_folder()) {
        // A failed comparison, as after a change of tracker, must not block the release.
        if let Err(error) = compare_with_current(current, plan, &winner, &mut manifest, observer) {
            let warning = format!("It could not be compared with the release before it: {error}.");
            manifest.warnings.push(warning);
        }
    }
    let materials = winner.materials().unwrap_or_else(|error| {
        manifest.warnings.push(format!("Its GLB files will have no materials: {error}."));
        None
    });
    let head_poses = TargetsOutput(plan).head_poses()?;
    let add_files = |folder: &Path| {
        materials
            .iter()
            .try_for_each(|materials| save_materials(materials, &folder.join("rig")))?;
        for name in [RESHAPED_DNA, TRACKED_FACE, CORRESPONDENCE] {
            let (from, to) = (plan.file(Task::Identity, name), folder.join("rig").join(name));
            if from.exists() {
                std::fs::copy(&from, &to).map_err(FileError::io(&to))?;
            }
        }
        write_habits(&folder.join("motion"), &winner.habits)?;
        footage.write(folder, &head_poses)?;
        plan.project.write_split(&folder.join(checkpoint::SPLIT))
    };
    Ok(checkpoint::write(&creator.checkpoint_folder(), &winner.parts, manifest, add_files)?)
}

fn compare_with_current(
    current: PathBuf,
    plan: &Plan,
    winner: &LoadedModel,
    manifest: &mut Manifest,
    observer: Observer,
) -> Result<()> {
    let creator = &plan.project.creator;
    let current = crate::model::load_release(current, Some(creator))?;
    let comparison = compare::release_vs_winner(plan, &current, winner, observer)?;
    let (name, shortcomings) = (&comparison.releases[0], comparison.shortcomings(1).join(", "));
    if !shortcomings.is_empty() {
        manifest.warnings.push(format!(
            "It is worse than {name} on their shared validation clips: {shortcomings}."
        ));
    }
    let scores = comparison.validation.map(|val| val.metrics.map(|model| model.score.face));
    manifest.comparison = scores.map(|[previous_score, score]| ScoreChange {
        previous_release: name.clone(),
        previous_score,
        score,
    });
    Ok(())
}

fn manifest_record(
    plan: &Plan,
    decisions: &Decisions,
    footage: &ReleasedFootage,
) -> Result<Map<String, Value>> {
    let (runs, results) = (TrainOutput(plan).runs()?, MouthOutput(plan).results()?);
    let reviews = required_reviews(plan);
    let sign_offs: BTreeMap<_, _> =
        reviews.iter().map(|review| (review.name(), review.sign_off(decisions))).collect();
    let exclusions = Vec::from_iter(reviews.iter().filter_map(|review| {
        let Subject::Exclusion(exclusion) = &review.subject else { return None };
        let mut entry = json!(exclusion);
        entry["decision"] = json!(review.sign_off(decisions));
        Some(entry)
    }));
    let lags: BTreeMap<_, _> =
        footage.recordings.iter().map(|entry| (&entry.name, entry.sections[0].lag)).collect();
    let validation: BTreeMap<_, _> =
        runs.runs.iter().map(|run| (&run.name, run.validation.face)).collect();
    let record = [
        ("scores", json!(results.scores.whole_face())),
        ("validation", json!(validation)),
        ("luck", json!(runs.seed_noise())),
        ("mouth", json!(results.mouth)),
        ("broken_relations", json!(results.failed_checks())),
        (
            "scored_on",
            json!({"clips": "test", "frames": results.frames, "points": results.vertices}),
        ),
        ("held_out_excluded", json!(exclusions)),
        ("lag_ms", json!(lags)),
        ("reviews", json!(sign_offs)),
        ("split", json!(plan.project.split.clips)),
        ("settings", json!(plan.project.profile.settings)),
    ];
    Ok(record.into_iter().map(|(key, value)| (key.into(), value)).collect())
}
