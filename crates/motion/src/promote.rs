//! Promotes the winner (the run with the best validation score) to be the current release.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alive_files::FileError;
use alive_project::{Creator, Decisions, Observer, Plan, Task, now};
use alive_release::checkpoint::{
    self, CORRESPONDENCE, Manifest, RESHAPED_DNA, ScoreChange, TRACKED_FACE,
};
use alive_release::{LoadedModel, save_avatar, write_habits};
use serde_json::{Map, Value, json};

use crate::model::{add_local_settings, load_winner};
use crate::released_footage::ReleasedFootage;
use crate::review::{Subject, required_reviews};
use crate::steps::likeness::LikenessOutput;
use crate::steps::mouth::MouthOutput;
use crate::steps::run::REPORT_PAGE;
use crate::steps::runs::TrainOutput;
use crate::steps::targets::TargetsOutput;
use crate::{MotionError, Result, compare};

#[derive(Clone, Copy)]
pub struct Promotion<'a> {
    /// What is still wrong with the model.
    pub issues: &'a str,
    /// If it is given, it must name the winner.
    pub run: Option<&'a str>,
    /// Promotes even a model that fails a check, or is worse than the current release.
    pub anyway: bool,
}

pub struct Promoted {
    pub folder: PathBuf,
    pub manifest: Manifest,
    /// The folder that now holds whatever stood in the place of the checkpoint's links.
    pub moved_to: Option<PathBuf>,
}

/// How the winner stands against its checks and the current release.
#[derive(Default)]
struct Assessment {
    objections: Vec<String>,
    score_change: Option<ScoreChange>,
    warnings: Vec<String>,
}

pub fn promote(creator: &Creator, promotion: Promotion, observer: Observer) -> Result<Promoted> {
    let Promotion { issues, run, anyway } = promotion;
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
    release(&plan, &mut decisions, issues, anyway, observer)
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
    let release = creator.release_of(&TrainOutput(plan).runs()?.winner, issues);
    let is_rolled_back = decisions.build.motion.rollback.is_some();
    Ok(release.is_some_and(|(manifest, _)| is_rolled_back || is_current(creator, &manifest)))
}

/// True if the winner is released, but with another skin than the build has. Only a person may
/// release a picture of someone, so a build then waits for a promotion.
pub(crate) fn has_new_skin(plan: &Plan, decisions: &Decisions, issues: &str) -> Result<bool> {
    let release = plan.project.creator.release_of(&TrainOutput(plan).runs()?.winner, issues);
    let skin = LikenessOutput(plan).skin_hash()?;
    Ok(decisions.build.motion.rollback.is_none()
        && release.is_some_and(|(manifest, _)| manifest.skin_hash() != skin.as_ref()))
}

fn is_current(creator: &Creator, manifest: &Manifest) -> bool {
    creator.current_release().as_ref() == Some(&manifest.release)
}

/// Releases the winner, or finishes an interrupted release.
/// The caller must have checked that all jobs are done and all reviews have passed.
pub(crate) fn release(
    plan: &Plan,
    decisions: &mut Decisions,
    issues: &str,
    anyway: bool,
    observer: Observer,
) -> Result<Promoted> {
    let (creator, winner) = (&plan.project.creator, TrainOutput(plan).runs()?.winner);
    let skin = LikenessOutput(plan).skin_hash()?;
    let existing = creator.release_of(&winner, issues).filter(|(manifest, folder)| {
        manifest.skin_hash() == skin.as_ref() && checkpoint::verify(folder).is_ok()
    });
    let folder = match existing {
        Some((manifest, folder)) if is_current(creator, &manifest) => folder,
        existing => {
            let model = load_winner(plan)?;
            let assessment = assess(plan, &model, observer)?;
            let is_fit = assessment.objections.is_empty();
            if !is_fit && !anyway {
                let path = plan.file(Task::Report, REPORT_PAGE);
                return Err(MotionError::Unfit { path, objections: assessment.objections });
            }
            // A release never changes, so an override that it does not record needs a new one.
            match existing.filter(|(manifest, _)| is_fit || !manifest.overridden.is_empty()) {
                Some((_, folder)) => folder,
                None => save(plan, decisions, &model, issues, assessment)?,
            }
        }
    };
    // Write `build.json` before switching releases. Otherwise a full disk could
    // cause an error after the release had gone live.
    let motion = &mut decisions.build.motion;
    let was_rolled_back = motion.rollback.take().is_some();
    if was_rolled_back
        || (motion.run.as_deref(), motion.known_issues.as_deref()) != (Some(&winner), Some(issues))
    {
        (motion.run, motion.known_issues) = (Some(winner), Some(issues.into()));
        decisions.save_build()?;
    }
    let moved_to = checkpoint::make_current(&creator.checkpoint_folder(), &folder)?;
    Ok(Promoted { manifest: checkpoint::read_manifest(&folder)?, folder, moved_to })
}

fn save(
    plan: &Plan,
    decisions: &Decisions,
    winner: &LoadedModel,
    issues: &str,
    assessment: Assessment,
) -> Result<PathBuf> {
    let creator = &plan.project.creator;
    let footage = ReleasedFootage::from_plan(plan)?;
    let manifest = Manifest {
        creator: creator.name.clone(),
        release: String::new(),
        promoted_at: now(),
        run: TrainOutput(plan).runs()?.winner,
        known_issues: issues.into(),
        comparison: assessment.score_change,
        warnings: assessment.warnings,
        overridden: assessment.objections,
        driver: winner.parts.driver.clone(),
        driver_choice: winner.parts.driver_choice.clone(),
        files: BTreeMap::new(),
        record: manifest_record(plan, decisions, &footage)?,
    };
    if let Some(link) = winner.avatar.iter().flat_map(|avatar| avatar.model.missing_images()).next()
    {
        return Err(MotionError::MissingTexture {
            path: plan.project.profile.rig_path().into(),
            link: link.into(),
        });
    }
    let head_poses = TargetsOutput::new(plan).head_poses()?;
    let add_files = |folder: &Path| {
        winner.avatar.iter().try_for_each(|avatar| save_avatar(avatar, &folder.join("rig")))?;
        winner.skin.iter().try_for_each(|skin| skin.save(&folder.join("rig")))?;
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

fn assess(plan: &Plan, winner: &LoadedModel, observer: Observer) -> Result<Assessment> {
    let objections = MouthOutput(plan).results()?.failed_checks();
    let (creator, mut assessment) =
        (&plan.project.creator, Assessment { objections, ..Default::default() });
    let Some(folder) = creator.current_release_folder() else { return Ok(assessment) };
    let compared = LoadedModel::from_release(folder).map_err(Into::into).and_then(|mut current| {
        add_local_settings(&mut current, creator);
        compare::release_vs_winner(plan, &current, winner, observer)
    });
    let comparison = match compared {
        Ok(comparison) => comparison,
        // No comparison is possible after a change of tracker, and that must not block a release.
        Err(error) => {
            let warning = format!("It could not be compared with the release before it: {error}.");
            return Ok(Assessment { warnings: vec![warning], ..assessment });
        }
    };
    let (name, shortcomings) = (&comparison.releases[0], comparison.shortcomings(1).join(", "));
    if !shortcomings.is_empty() {
        let text =
            format!("It is worse than {name} on their shared validation clips: {shortcomings}.");
        assessment.warnings.push(text.clone());
        assessment.objections.push(text);
    }
    let scores = comparison.validation.map(|val| val.metrics.map(|model| model.score.face));
    assessment.score_change = scores.map(|[previous_score, score]| ScoreChange {
        previous_release: name.clone(),
        previous_score,
        score,
    });
    Ok(assessment)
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
        runs.runs.iter().map(|run| (&run.name, runs.if_known(run.validation.face))).collect();
    let known = results.is_held_out.then_some(&results);
    let record = [
        ("scores", json!(known.map(|results| results.scores.whole_face()))),
        ("validation", json!(validation)),
        ("luck", json!(runs.if_known(runs.seed_noise()))),
        ("mouth", json!(known.map(|results| &results.mouth))),
        ("broken_relations", json!(results.failed_checks())),
        (
            "scored_on",
            json!(known.map(
                |_| json!({"clips": "test", "frames": results.frames, "points": results.vertices})
            )),
        ),
        ("held_out_excluded", json!(exclusions)),
        ("lag_ms", json!(lags)),
        ("reviews", json!(sign_offs)),
        ("split", json!(plan.project.split.clips)),
        ("settings", json!(plan.project.profile.settings)),
    ];
    Ok(record.into_iter().map(|(key, value)| (key.into(), value)).collect())
}
