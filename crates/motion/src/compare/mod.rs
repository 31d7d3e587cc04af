//! Two models of one creator, scored on the same frames: those that were held out from both.

pub(crate) mod figures;
pub(crate) mod side;

use std::path::{Path, PathBuf};

use alive_files::{disk, has_extension};
use alive_fit::Part;
use alive_footage::overlap;
use alive_project::{Creator, Observer, Plan, Root};
use alive_release::{LoadedModel, ReleaseError, checkpoint};

use crate::model::CreatorModel;
use crate::pictures::mouth::comparison_sheet;
use crate::{MotionError, Result};
use figures::Comparison;
use side::{Shared, Side};

/// Each is named as for [`CreatorModel::open`]. The picture goes to the cache unless `out` is given.
pub fn compare(
    root: &Root,
    who: [&Path; 2],
    out: Option<&Path>,
    observer: Observer,
) -> Result<(Comparison, PathBuf)> {
    if let Some(out) = out.filter(|out| !has_extension(out, "png")) {
        return Err(ReleaseError::UnknownFormat { path: out.into(), extension: "png" }.into());
    }
    let [a, b] = [CreatorModel::open(root, who[0])?, CreatorModel::open(root, who[1])?];
    if a.creator.name != b.creator.name {
        let [own, other] = [b.creator.name, a.creator.name];
        return Err(MotionError::OtherCreator { path: who[1].into(), own, other });
    }
    let plan = Plan::open(&a.creator)?;
    let sides = [Side::of(&a.model, &plan)?, Side::of(&b.model, &plan)?];
    let (clips, left_out) = shared_clips(&plan, &sides, &[Part::Val, Part::Test])?;
    let acts = [sides[0].act(&plan, &clips, observer)?, sides[1].act(&plan, &clips, observer)?];
    let comparison = Comparison::of(&sides, &acts, &clips, left_out)?;

    let shown = [0, 1].map(|side| sides[side].shown(&acts[side].controls));
    let mouths = [&acts[0].tracked[..], &acts[0].performed, &acts[1].performed];
    let filmed = Vec::from_iter(clips.iter().map(|shared| (shared.recording, &shared.clip)));
    let sheet = comparison_sheet(&plan.project, &filmed, mouths, &shown, comparison.verdict())?;
    let name = format!("{}-{}.png", sides[0].name, sides[1].name);
    let path = out.map_or(a.creator.cache().join("compare").join(name), PathBuf::from);
    disk::write(&path, &alive_render::png(&sheet)?)?;
    Ok((comparison, path))
}

/// The current release and the one before it, or the one after it where it is the first.
pub fn usual_pair(creator: &Creator) -> Result<[String; 2]> {
    let all = checkpoint::list(&creator.checkpoint());
    let current = creator.current_release();
    let second =
        all.iter().position(|(name, _)| Some(name) == current.as_ref()).unwrap_or(0).max(1);
    if second >= all.len() {
        let (path, creator) = (creator.checkpoint(), creator.name.clone());
        return Err(MotionError::OneRelease { path, creator });
    }
    Ok([second - 1, second].map(|number| format!("{}@{}", creator.name, all[number].0)))
}

/// The winner against a release, on validation clips alone: a test clip may choose nothing.
pub(crate) fn with_winner(
    plan: &Plan,
    [release, winner]: [&LoadedModel; 2],
    observer: Observer,
) -> Result<Comparison> {
    let sides = [Side::of(release, plan)?, Side::of(winner, plan)?];
    let (clips, left_out) = shared_clips(plan, &sides, &[Part::Val])?;
    let acts = [sides[0].act(plan, &clips, observer)?, sides[1].act(plan, &clips, observer)?];
    Comparison::of(&sides, &acts, &clips, left_out)
}

/// The frames that both models have in one of `parts`, and why any recording of both is left out.
///
/// Both are performed at the lag of the later one, which is the better measured.
fn shared_clips(
    plan: &Plan,
    sides: &[Side; 2],
    parts: &[Part],
) -> Result<(Vec<Shared>, Vec<String>)> {
    let [earlier, later] = if sides[0].number > sides[1].number { [1, 0] } else { [0, 1] };
    let [earlier, later] = [&sides[earlier].footage, &sides[later].footage];
    let (project, mut shared, mut left_out) = (&plan.project, Vec::new(), Vec::new());
    for released in later.recordings.iter().filter(|r| earlier.recording(&r.name).is_some()) {
        let name = &released.name;
        let Some(recording) = project.recording_named(name.as_str()) else {
            left_out.push(format!("{name} is left out, as the profile no longer has it."));
            continue;
        };
        let now = &project.recordings[recording];
        if released.check(&now.files, |path| project.hashes.of_file(path)).is_err() {
            left_out.push(format!("{name} is left out, as its sound has changed."));
            continue;
        }
        for own in later.clips_of(name).filter(|clip| parts.contains(&clip.part)) {
            let others = earlier.clips_of(name).filter(|other| other.part == own.part);
            for frames in others.filter_map(|other| overlap(&own.span(), &other.span())) {
                shared.extend(now.whole_clips.iter().filter_map(|clip| clip.within(&frames)).map(
                    |clip| {
                        let times = own.lag_ms.audio_times(clip.frames.clone(), released.fps);
                        Shared { recording, clip, part: own.part, times }
                    },
                ));
            }
        }
    }
    if shared.is_empty() {
        let why = String::from_iter(left_out.iter().map(|why| format!(" {why}")));
        return Err(MotionError::NothingShared { path: project.profile.path.clone(), why });
    }
    Ok((shared, left_out))
}
