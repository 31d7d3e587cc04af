//! Promotion: the validation winner becomes the current release.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::checkpoint::{self, Manifest, Parts};
use crate::decisions::{Decisions, now};
use crate::plan::{Plan, Task};
use crate::steps::THEIR_DNA;
use crate::{Creator, Error, Result};

/// Promotes the winner, or `run` if it is the winner, and returns the release's folder.
pub fn promote(creator: &Creator, wrong: &str, run: Option<&str>) -> Result<PathBuf> {
    if wrong.trim().is_empty() {
        let what = "what is still wrong with the model, for whoever uses it next";
        return Err(Error::EmptyText { flag: "--wrong", what });
    }
    let _lock = creator.lock_existing()?;
    let (plan, mut decisions) = (Plan::open(creator)?, Decisions::read(creator)?);
    plan.jobs.iter().try_for_each(|job| plan.require(job))?;
    plan.gates().iter().try_for_each(|gate| gate.require(&plan, &decisions))?;
    let winner = plan.runs()?.winner;
    match run.filter(|&run| run != winner) {
        Some(run) => Err(Error::NotTheWinner { path: plan.runs_path(), run: run.into(), winner }),
        None => release(&plan, &mut decisions, wrong),
    }
}

/// What `build.json` says is wrong, unless it was written about a run of an earlier training.
pub(crate) fn written_for_the_winner(plan: &Plan, decisions: &Decisions) -> Result<Option<String>> {
    let (runs, motion) = (plan.runs()?, &decisions.build.motion);
    match motion.run.clone().filter(|run| *run != runs.winner) {
        Some(run) if runs.runs.iter().any(|other| other.name == run) => Err(Error::NotTheWinner {
            path: decisions.build_path.clone(),
            run,
            winner: runs.winner,
        }),
        Some(_) => Ok(None),
        None => Ok(motion.wrong.clone().filter(|wrong| !wrong.trim().is_empty())),
    }
}

/// The current release, if it is this run with these words.
pub(crate) fn already_released(creator: &Creator, run: &str, wrong: &str) -> Option<PathBuf> {
    let release = checkpoint::locate(&creator.checkpoint())?;
    let manifest = checkpoint::read_manifest(&release).ok()?;
    (manifest.run == run && manifest.wrong == wrong).then_some(release)
}

/// Needs every job done and every review passed.
pub(crate) fn release(plan: &Plan, decisions: &mut Decisions, wrong: &str) -> Result<PathBuf> {
    let (creator, winner) = (&plan.project.creator, plan.runs()?.winner);
    let whole = already_released(creator, &winner, wrong)
        .filter(|release| checkpoint::load(release).is_ok());
    let folder = match whole {
        Some(folder) => folder,
        None => {
            let add_files = |folder: &Path| {
                let dna = plan.file(Task::Identity, THEIR_DNA);
                if dna.exists() {
                    std::fs::copy(&dna, folder.join("rig").join(THEIR_DNA))
                        .map_err(Error::io(folder))?;
                }
                plan.project.write_split(&folder.join(checkpoint::SPLIT))
            };
            let parts = plan.winner()?;
            let manifest = manifest(plan, decisions, &parts, wrong)?;
            let folder = checkpoint::write(&creator.checkpoint(), &parts, manifest, add_files)?;
            checkpoint::make_current(&creator.checkpoint(), &folder)?;
            folder
        }
    };
    let motion = &mut decisions.build.motion;
    if (motion.run.as_deref(), motion.wrong.as_deref()) != (Some(&winner), Some(wrong)) {
        (motion.run, motion.wrong) = (Some(winner), Some(wrong.into()));
        decisions.save_build()?;
    }
    Ok(folder)
}

fn manifest(plan: &Plan, decisions: &Decisions, parts: &Parts, wrong: &str) -> Result<Manifest> {
    let (runs, results) = (plan.runs()?, plan.results()?);
    let reviews: BTreeMap<_, _> =
        plan.gates().iter().map(|gate| (gate.name(), gate.signed(decisions))).collect();
    let names = plan.project.recordings.iter().map(|recording| &recording.files.name);
    let lags: BTreeMap<_, _> = names.zip(plan.lags()?).collect();
    let validation: BTreeMap<_, _> =
        runs.runs.iter().map(|run| (&run.name, run.validation.face)).collect();
    let record = [
        ("scores", json!(results.scores.whole_face())),
        ("validation", json!(validation)),
        ("luck", json!(runs.luck())),
        ("mouth", json!(results.mouth)),
        ("broken_relations", json!(results.broken_relations())),
        ("scored_on", json!({"clips": "test", "frames": results.frames, "points": results.points})),
        ("lag_ms", json!(lags)),
        ("reviews", json!(reviews)),
        ("split", json!(plan.project.split.clips)),
        ("settings", json!(plan.project.profile.settings)),
    ];
    Ok(Manifest {
        creator: plan.project.creator.name.to_string(),
        release: String::new(),
        promoted: now(),
        run: runs.winner.clone(),
        wrong: wrong.into(),
        driver: parts.driver.clone(),
        driver_choice: parts.choice.clone(),
        files: BTreeMap::new(),
        record: record.into_iter().map(|(key, value)| (key.into(), value)).collect(),
    })
}
