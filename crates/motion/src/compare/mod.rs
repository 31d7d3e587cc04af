//! Scores two models of one creator on the frames that were held out from both.

pub(crate) mod figures;
pub(crate) mod side;

use std::path::{Path, PathBuf};

use alive_files::{disk, has_extension};
use alive_fit::Subset;
use alive_footage::overlap;
use alive_project::{Creator, Observer, Plan, Root};
use alive_release::{LoadedModel, ReleaseError, checkpoint};
use alive_render::Painter;

use crate::model::CreatorModel;
use crate::pictures::mouth::comparison_sheet;
use crate::{MotionError, Result};
use figures::Comparison;
use side::{SharedClip, Side};

/// `specs` name the models as in [`CreatorModel::open`]. Returns the comparison and the path of
/// its picture, which is `out` or else a file in the cache.
pub fn compare(
    root: &Root,
    specs: [&Path; 2],
    out: Option<&Path>,
    observer: Observer,
) -> Result<(Comparison, PathBuf)> {
    if let Some(out) = out.filter(|out| !has_extension(out, "png")) {
        return Err(ReleaseError::UnknownFormat { path: out.into(), extension: "png" }.into());
    }
    let [a, b] = [CreatorModel::open(root, specs[0])?, CreatorModel::open(root, specs[1])?];
    if a.creator.name != b.creator.name {
        let [creator, other] = [b.creator.name, a.creator.name];
        return Err(MotionError::CreatorMismatch { path: specs[1].into(), creator, other });
    }
    let plan = Plan::open(&a.creator)?;
    let sides = [Side::new(&a.model, &plan)?, Side::new(&b.model, &plan)?];
    let (clips, left_out) = shared_clips(&plan, &sides, &[Subset::Val, Subset::Test])?;
    let animations =
        [sides[0].infer(&plan, &clips, observer)?, sides[1].infer(&plan, &clips, observer)?];
    let comparison = Comparison::new(&sides, &animations, &clips, left_out)?;

    let painters = sides.each_ref().map(|side| Painter::new(side.model.look(side.model.face())));
    let rows =
        [0, 1].map(|side| sides[side].sheet_row(&animations[side].controls, &painters[side]));
    let [first, second] = &animations;
    let mouths = [&first.tracked_mouths[..], &first.predicted_mouths, &second.predicted_mouths];
    let footage = Vec::from_iter(clips.iter().map(|shared| (shared.recording, &shared.clip)));
    let sheet = comparison_sheet(&plan.project, &footage, mouths, &rows, comparison.verdict())?;
    let name = format!("{}-{}.png", sides[0].name, sides[1].name);
    let path = out.map_or(a.creator.cache().join("compare").join(name), PathBuf::from);
    disk::write(&path, &alive_render::png(&sheet)?)?;
    Ok((comparison, path))
}

/// Returns the current release and the one before it. If there is none before, it uses the next.
pub fn default_pair(creator: &Creator) -> Result<[String; 2]> {
    let releases = checkpoint::list(&creator.checkpoint_folder());
    let current = creator.current_release();
    let second =
        releases.iter().position(|(name, _)| Some(name) == current.as_ref()).unwrap_or(0).max(1);
    if second >= releases.len() {
        let (path, creator) = (creator.checkpoint_folder(), creator.name.clone());
        return Err(MotionError::OneRelease { path, creator });
    }
    Ok([second - 1, second].map(|index| format!("{}@{}", creator.name, releases[index].0)))
}

/// Uses only validation clips, because test clips must not influence a choice of model.
pub(crate) fn release_vs_winner(
    plan: &Plan,
    release: &LoadedModel,
    winner: &LoadedModel,
    observer: Observer,
) -> Result<Comparison> {
    let sides = [Side::new(release, plan)?, Side::new(winner, plan)?];
    let (clips, left_out) = shared_clips(plan, &sides, &[Subset::Val])?;
    let animations =
        [sides[0].infer(plan, &clips, observer)?, sides[1].infer(plan, &clips, observer)?];
    Comparison::new(&sides, &animations, &clips, left_out)
}

/// Returns the frames that are in the same subset for both models, looking only at `subsets`,
/// and a reason for each recording that was skipped. Both models use the newer model's lag.
fn shared_clips(
    plan: &Plan,
    sides: &[Side; 2],
    subsets: &[Subset],
) -> Result<(Vec<SharedClip>, Vec<String>)> {
    let newer_side = usize::from(sides[0].release_number <= sides[1].release_number);
    let [earlier, later] = [&sides[1 - newer_side].footage, &sides[newer_side].footage];
    let (project, mut shared, mut left_out) = (&plan.project, Vec::new(), Vec::new());
    for released in later.recordings.iter().filter(|r| earlier.recording(&r.name).is_some()) {
        let name = &released.name;
        let Some(recording) = project.recording_named(name.as_str()) else {
            left_out.push(format!("{name} is left out, as the profile no longer has it."));
            continue;
        };
        let current = &project.recordings[recording];
        if released.check(&current.files, |path| project.hashes.of_file(path)).is_err() {
            left_out.push(format!("{name} is left out, as its sound has changed."));
            continue;
        }
        for newer in later.clips_of(name).filter(|clip| subsets.contains(&clip.subset)) {
            let others = earlier.clips_of(name).filter(|other| other.subset == newer.subset);
            for frames in others.filter_map(|other| overlap(&newer.span(), &other.span())) {
                for clip in current.whole_clips.iter().filter_map(|clip| clip.within(&frames)) {
                    let times = newer.lag_ms.audio_times(clip.frames.clone(), released.fps);
                    shared.push(SharedClip { recording, clip, subset: newer.subset, times });
                }
            }
        }
    }
    if shared.is_empty() {
        let reasons = String::from_iter(left_out.iter().map(|reason| format!(" {reason}")));
        return Err(MotionError::NoSharedClips { path: project.profile.path.clone(), reasons });
    }
    Ok((shared, left_out))
}
