//! Step 7, last part: the clips most likely to be faulty, in every part of the split.

use alive_files::Name;
use alive_fit::{
    ClipFault, ClipMetrics, Part, TrackedMouth, audio_mismatch, largest_jump, worst_first,
};
use alive_project::{PlacedClip, Project, clock_range};
use alive_retarget::{Correspondence, SampledFace, Solver};
use alive_rig::Face;
use glam::Vec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::steps::lag::Soundtracks;
use crate::steps::targets::TargetsOutput;

const LISTED: usize = 20;
/// Of each clip. They fill the solver's lanes once.
const FITTED_FRAMES: usize = alive_rig::fast::LANES;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorstClip {
    pub recording: Name,
    pub clip: String,
    /// The first frame, and the one after the last.
    pub frames: [u32; 2],
    /// In the video, as `exclude` takes them.
    pub times: String,
    pub part: Part,
    pub fault: ClipFault,
    pub stands_out: f32,
    #[serde(flatten)]
    pub figures: ClipMetrics,
    pub jump_at_seconds: f64,
}

pub(super) fn worst_clips(
    project: &Project,
    targets: TargetsOutput,
    face: &Face,
    cover: &Correspondence,
    sounds: &Soundtracks,
) -> Result<Vec<WorstClip>> {
    let settings = &project.profile.settings.ceiling;
    let few = cover.sample(face, settings.points);
    let solver = Solver::new(&few.face, few.scored_points(), settings);
    let measure = |placed: &PlacedClip| {
        let motion = targets.displacements(placed)?;
        let mouths = motion.iter().map(|frame| cover.tracked_mouth(frame));
        let sizes = Vec::from_iter(mouths.map(|mouth| [mouth.opening(), mouth.width]));
        let rate = project.recordings[placed.recording].rate;
        let tracked = TrackedMouth { rate, sizes: sizes.into() };
        Ok(((left_over_mm(&few, &solver, &motion), largest_jump(&motion)), tracked))
    };
    let (measured, mouths): (Vec<_>, Vec<_>) =
        project.clips.par_iter().map(measure).collect::<Result<_>>()?;
    let heard = |clip: usize| {
        let placed = &project.clips[clip];
        sounds.hearing(placed).rows_at(&sounds.times(placed))
    };
    let each = measured.iter().zip(audio_mismatch(&mouths, heard));
    let figures = Vec::from_iter(each.map(|(&(fit_mm, (_, jump_mm)), off_sound)| ClipMetrics {
        fit_mm,
        jump_mm,
        off_sound,
    }));

    let listed = worst_first(&figures).into_iter().take(LISTED).map(|ranked| {
        let PlacedClip { recording, clip, part, .. } = &project.clips[ranked.clip];
        let (recording, jump) = (&project.recordings[*recording], measured[ranked.clip].1.0);
        WorstClip {
            recording: recording.files.name.clone(),
            clip: clip.name(),
            frames: [clip.frames.start, clip.frames.end],
            times: clock_range(&recording.seconds(&clip.frames)),
            part: *part,
            fault: ranked.fault,
            stands_out: ranked.z_score,
            figures: figures[ranked.clip],
            jump_at_seconds: recording.rate.seconds(clip.frames.start + jump as u32),
        }
    });
    Ok(listed.collect())
}

/// The mean distance from some frames to the best that the face can do.
fn left_over_mm(probe: &SampledFace, solver: &Solver, motion: &[Vec<Vec3>]) -> f32 {
    let frames = motion.iter().step_by(motion.len().div_ceil(FITTED_FRAMES));
    let targets = Vec::from_iter(frames.map(|frame| probe.target(frame)));
    let controls = solver.solve_clip(&targets);
    let each = probe.poses(&controls).zip(&targets);
    let miss = |(posed, target): (Vec<Vec3>, &Vec<Vec3>)| -> f32 {
        posed.iter().zip(target).map(|(posed, target)| posed.distance(*target)).sum()
    };
    1000.0 * each.map(miss).sum::<f32>() / (targets.len() * probe.scored_points()) as f32
}
