//! Makes the run that won on validation the current release.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alive_files::FileError;
use alive_project::{Creator, Decisions, Observer, Plan, Task, now};
use alive_release::checkpoint::{self, CORRESPONDENCE, Compared, Manifest, RESHAPED_DNA, TRACKED};
use alive_release::{LoadedModel, save_materials, write_habits};
use serde_json::{Map, Value, json};

use crate::released_footage::ReleasedFootage;
use crate::review::{Subject, gates};
use crate::steps::mouth::MouthOutput;
use crate::steps::runs::TrainOutput;
use crate::steps::targets::TargetsOutput;
use crate::{MotionError, Result, compare};

pub struct Promoted {
    pub folder: PathBuf,
    pub compared: Option<Compared>,
    pub warnings: Vec<String>,
}

/// Promotes the winner, and refuses any other `run`. `wrong` describes the known issues.
pub fn promote(
    creator: &Creator,
    wrong: &str,
    run: Option<&str>,
    observer: Observer,
) -> Result<Promoted> {
    if wrong.trim().is_empty() {
        let what = "what is still wrong with the model, for whoever uses it next";
        return Err(MotionError::EmptyText { flag: "--wrong", what });
    }
    let _lock = creator.lock_existing()?;
    let (plan, mut decisions) = (Plan::open(creator)?, Decisions::read(creator)?);
    plan.jobs.iter().try_for_each(|job| plan.require(job))?;
    gates(&plan).iter().try_for_each(|gate| gate.require(&plan, &decisions))?;
    let winner = TrainOutput(&plan).runs()?.winner;
    if let Some(run) = run.filter(|&run| run != winner) {
        let path = TrainOutput(&plan).runs_path();
        return Err(MotionError::NotTheWinner { path, run: run.into(), winner });
    }
    let folder = release(&plan, &mut decisions, wrong, observer)?;
    let Manifest { compared, warnings, .. } = checkpoint::read_manifest(&folder)?;
    Ok(Promoted { folder, compared, warnings })
}

/// The known issues in `build.json`, unless they describe a run from an earlier training.
pub(crate) fn known_issues(plan: &Plan, decisions: &Decisions) -> Result<Option<String>> {
    let (runs, motion) = (TrainOutput(plan).runs()?, &decisions.build.motion);
    match motion.run.clone().filter(|run| *run != runs.winner) {
        Some(run) if runs.runs.iter().any(|other| other.name == run) => {
            let path = decisions.build_path.clone();
            Err(MotionError::NotTheWinner { path, run, winner: runs.winner })
        }
        Some(_) => Ok(None),
        None => Ok(motion.wrong.clone().filter(|wrong| !wrong.trim().is_empty())),
    }
}

/// Whether the winner was released with these known issues, and is current or was rolled back.
pub(crate) fn is_settled(plan: &Plan, decisions: &Decisions, wrong: &str) -> Result<bool> {
    let creator = &plan.project.creator;
    let released = already_released(creator, &TrainOutput(plan).runs()?.winner, wrong);
    let is_rolled_back = decisions.build.motion.rollback.is_some();
    Ok(released.is_some_and(|(name, _)| is_rolled_back || creator.current_release() == Some(name)))
}

/// Finds the latest release of this run with these known issues.
fn already_released(creator: &Creator, run: &str, wrong: &str) -> Option<(String, PathBuf)> {
    checkpoint::list(&creator.checkpoint()).into_iter().rfind(|(_, folder)| {
        checkpoint::read_manifest(folder).is_ok_and(|old| old.run == run && old.wrong == wrong)
    })
}

/// Every job must be done and every review passed. After an interruption, it does what is left.
pub(crate) fn release(
    plan: &Plan,
    decisions: &mut Decisions,
    wrong: &str,
    observer: Observer,
) -> Result<PathBuf> {
    let (creator, winner) = (&plan.project.creator, TrainOutput(plan).runs()?.winner);
    let folder = match already_released(creator, &winner, wrong) {
        Some((_, folder)) if checkpoint::verify(&folder).is_ok() => folder,
        _ => write(plan, decisions, wrong, observer)?,
    };
    // Save before linking, so a full disk cannot fail a promotion that has already taken effect.
    let motion = &mut decisions.build.motion;
    let was_rolled_back = motion.rollback.take().is_some();
    if was_rolled_back
        || (motion.run.as_deref(), motion.wrong.as_deref()) != (Some(&winner), Some(wrong))
    {
        (motion.run, motion.wrong) = (Some(winner), Some(wrong.into()));
        decisions.save_build()?;
    }
    checkpoint::make_current(&creator.checkpoint(), &folder)?;
    Ok(folder)
}

fn write(plan: &Plan, decisions: &Decisions, wrong: &str, observer: Observer) -> Result<PathBuf> {
    let (creator, winner) = (&plan.project.creator, crate::model::winner(plan)?);
    let footage = ReleasedFootage::from_plan(plan)?;
    let mut manifest = Manifest {
        creator: creator.name.clone(),
        release: String::new(),
        promoted: now(),
        run: TrainOutput(plan).runs()?.winner,
        wrong: wrong.into(),
        compared: None,
        warnings: Vec::new(),
        driver: winner.parts.driver.clone(),
        driver_choice: winner.parts.choice.clone(),
        files: BTreeMap::new(),
        record: record(plan, decisions, &footage)?,
    };
    if let Some(current) = checkpoint::locate(&creator.checkpoint()) {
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
    let heads = TargetsOutput(plan).head_poses()?;
    let add_files = |folder: &Path| {
        materials
            .iter()
            .try_for_each(|materials| save_materials(materials, &folder.join("rig")))?;
        for name in [RESHAPED_DNA, TRACKED, CORRESPONDENCE] {
            let (from, to) = (plan.file(Task::Identity, name), folder.join("rig").join(name));
            if from.exists() {
                std::fs::copy(&from, &to).map_err(FileError::io(&to))?;
            }
        }
        write_habits(&folder.join("motion"), &winner.habits)?;
        footage.write(folder, &heads)?;
        plan.project.write_split(&folder.join(checkpoint::SPLIT))
    };
    Ok(checkpoint::write(&creator.checkpoint(), &winner.parts, manifest, add_files)?)
}

fn compare_with_current(
    current: PathBuf,
    plan: &Plan,
    winner: &LoadedModel,
    manifest: &mut Manifest,
    observer: Observer,
) -> Result<()> {
    let creator = &plan.project.creator;
    let current = crate::model::released(current, Some(creator))?;
    let comparison = compare::with_winner(plan, &current, winner, observer)?;
    let (name, shortcomings) = (&comparison.releases[0], comparison.shortcomings(1).join(", "));
    if !shortcomings.is_empty() {
        manifest.warnings.push(format!(
            "It is worse than {name} on the validation clips that both held out: {shortcomings}."
        ));
    }
    let scores = comparison.validation.map(|split| split.figures.map(|figures| figures.score.face));
    manifest.compared =
        scores.map(|[its_score, score]| Compared { with: name.clone(), its_score, score });
    Ok(())
}

fn record(
    plan: &Plan,
    decisions: &Decisions,
    footage: &ReleasedFootage,
) -> Result<Map<String, Value>> {
    let (runs, results) = (TrainOutput(plan).runs()?, MouthOutput(plan).results()?);
    let gates = gates(plan);
    let reviews: BTreeMap<_, _> =
        gates.iter().map(|gate| (gate.name(), gate.sign_off(decisions))).collect();
    let excluded = Vec::from_iter(gates.iter().filter_map(|gate| {
        let Subject::Exclusion(exclusion) = &gate.subject else { return None };
        let mut entry = json!(exclusion);
        entry["decision"] = json!(gate.sign_off(decisions));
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
        ("broken_relations", json!(results.broken_relations())),
        (
            "scored_on",
            json!({"clips": "test", "frames": results.frames, "points": results.vertices}),
        ),
        ("held_out_excluded", json!(excluded)),
        ("lag_ms", json!(lags)),
        ("reviews", json!(reviews)),
        ("split", json!(plan.project.split.clips)),
        ("settings", json!(plan.project.profile.settings)),
    ];
    Ok(record.into_iter().map(|(key, value)| (key.into(), value)).collect())
}
