//! Step 7, last part: finds the clips most likely to be faulty, in every subset.

use alive_files::Name;
use alive_fit::{
    ClipFault, ClipMetrics, Subset, TrackedMouth, audio_mismatch, largest_jump, rank_clips,
};
use alive_project::{ClipEntry, Project, format_time_range};
use alive_retarget::{Correspondence, SampledFace, Solver};
use alive_rig::Face;
use glam::Vec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::steps::TargetsOutput;
use crate::steps::lag::Soundtracks;

const MAX_LISTED: usize = 20;
/// The number of frames solved in each clip, which is one SIMD batch of the solver.
const FITTED_FRAMES: usize = alive_rig::fast::LANES;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorstClip {
    pub recording: Name,
    pub clip: String,
    /// The first frame, and the one after the last.
    pub frames: [u32; 2],
    /// The time range in the video, in the format that `exclude` takes.
    pub times: String,
    #[serde(rename = "part")]
    pub subset: Subset,
    pub fault: ClipFault,
    #[serde(rename = "stands_out")]
    pub z_score: f32,
    #[serde(flatten)]
    pub metrics: ClipMetrics,
    pub jump_at_seconds: f64,
}

pub(super) fn worst_clips(
    project: &Project,
    targets: &TargetsOutput,
    face: &Face,
    correspondence: &Correspondence,
    soundtracks: &Soundtracks,
) -> Result<Vec<WorstClip>> {
    let settings = &project.profile.settings.ceiling;
    let coarse = correspondence.sample(face, settings.vertices);
    let solver = Solver::new(&coarse.face, coarse.scored_count(), settings);
    let measure = |entry: &ClipEntry| {
        let motion = targets.displacements(entry)?;
        let mouths = motion.iter().map(|frame| correspondence.tracked_mouth(frame));
        let sizes = Vec::from_iter(mouths.map(|mouth| [mouth.opening(), mouth.width]));
        let rate = project.recordings[entry.recording].rate;
        let mouth = TrackedMouth { rate, sizes: sizes.into() };
        Ok(((residual_mm(&coarse, &solver, &motion), largest_jump(&motion)), mouth))
    };
    let (stats, mouths): (Vec<_>, Vec<_>) =
        project.clips.par_iter().map(measure).collect::<Result<_>>()?;
    let features_of = |clip: usize| {
        let entry = &project.clips[clip];
        soundtracks.features(entry).rows_at(&soundtracks.times(entry))
    };
    let rows = stats.iter().zip(audio_mismatch(&mouths, features_of));
    let metrics = Vec::from_iter(rows.map(|(&(fit_mm, (_, jump_mm)), audio_mismatch)| {
        ClipMetrics { fit_mm, jump_mm, audio_mismatch }
    }));

    let worst = rank_clips(&metrics).into_iter().take(MAX_LISTED).map(|ranked| {
        let ClipEntry { recording, clip, subset, .. } = &project.clips[ranked.clip];
        let (recording, jump_frame) = (&project.recordings[*recording], stats[ranked.clip].1.0);
        WorstClip {
            recording: recording.files.name.clone(),
            clip: clip.name(),
            frames: [clip.frames.start, clip.frames.end],
            times: format_time_range(&recording.seconds(&clip.frames)),
            subset: *subset,
            fault: ranked.fault,
            z_score: ranked.z_score,
            metrics: metrics[ranked.clip],
            jump_at_seconds: recording.rate.seconds(clip.frames.start + jump_frame as u32),
        }
    });
    Ok(worst.collect())
}

/// Returns the mean distance from the solved face to its targets, over a sample of the frames.
fn residual_mm(sampled: &SampledFace, solver: &Solver, motion: &[Vec<Vec3>]) -> f32 {
    let frames = motion.iter().step_by(motion.len().div_ceil(FITTED_FRAMES));
    let targets = Vec::from_iter(frames.map(|frame| sampled.target(frame)));
    let controls = solver.solve_clip(&targets);
    let pairs = sampled.poses(&controls).zip(&targets);
    let distance = |(posed, target): (Vec<Vec3>, &Vec<Vec3>)| -> f32 {
        posed.iter().zip(target).map(|(posed, target)| posed.distance(*target)).sum()
    };
    1000.0 * pairs.map(distance).sum::<f32>() / (targets.len() * sampled.scored_count()) as f32
}
