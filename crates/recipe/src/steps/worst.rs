//! Step 7, last part: the clips most likely to be faulty, in every part of the split.

use alive_correction::Correction;
use alive_fit::{
    ClipFault, ClipFigures, Cover, Disagreement, MouthShape, OpeningTrace, Part, Probe, Solver,
    largest_jump, worst_first,
};
use alive_rig::Face;
use glam::Vec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::lag::Soundtracks;
use crate::plan::Plan;
use crate::profile::clock_range;
use crate::project::PlacedClip;
use crate::{Name, Result};

const LISTED: usize = 2000;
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
    pub figures: ClipFigures,
    pub jump_at_seconds: f64,
    pub debug: [f32; 2],
}

struct Measured {
    fit_mm: f32,
    jump: (usize, f32),
    tracked: OpeningTrace,
    against_model: Disagreement,
}

pub(super) fn worst_clips(
    plan: &Plan,
    (face, correction): (&Face, &Correction),
    cover: &Cover,
    sounds: &Soundtracks,
) -> Result<Vec<WorstClip>> {
    let (project, settings) = (&plan.project, &plan.project.profile.settings.ceiling);
    let (few, lips) = (cover.probe(face, settings.points), cover.probe(face, 1));
    let solver = Solver::new(&few.face, few.scored_points(), settings);
    let measure = |placed: &PlacedClip| {
        let motion = plan.displacements(placed)?;
        let tracked = Vec::from_iter(motion.iter().map(|f| cover.tracked_mouth(f).opening()));
        let controls = correction.controls_at(sounds.hearing(placed), &sounds.times(placed));
        let performed = Vec::from_iter(lips.mouths(&controls).iter().map(MouthShape::opening));
        let rate = project.recordings[placed.recording].rate;
        Ok(Measured {
            fit_mm: left_over_mm(&few, &solver, &motion),
            jump: largest_jump(&motion),
            against_model: Disagreement::between(&tracked, &performed, rate),
            tracked: OpeningTrace { first_frame: placed.clip.frames.start, openings: tracked },
        })
    };
    let measured = project.clips.par_iter().map(measure).collect::<Result<Vec<_>>>()?;
    let by_model = Disagreement::shares(&Vec::from_iter(measured.iter().map(|m| m.against_model)));
    let by_bands = Disagreement::shares(&against_bands(plan, sounds, &measured)?);
    let figures = Vec::from_iter((0..measured.len()).map(|clip| ClipFigures {
        fit_mm: measured[clip].fit_mm,
        jump_mm: measured[clip].jump.1,
        off_sound: by_model[clip].midpoint(by_bands[clip]),
    }));

    let listed = worst_first(&figures).into_iter().take(LISTED).map(|ranked| {
        let PlacedClip { recording, clip, part, .. } = &project.clips[ranked.clip];
        let (recording, jump) = (&project.recordings[*recording], measured[ranked.clip].jump.0);
        WorstClip {
            recording: recording.files.name.clone(),
            clip: clip.name(),
            frames: [clip.frames.start, clip.frames.end],
            times: clock_range(&recording.seconds(&clip.frames)),
            part: *part,
            fault: ranked.fault,
            stands_out: ranked.stands_out,
            figures: figures[ranked.clip],
            jump_at_seconds: recording.rate.seconds(clip.frames.start + jump as u32),
            debug: [by_model[ranked.clip], by_bands[ranked.clip]],
        }
    });
    Ok(listed.collect())
}

/// The mean distance from some frames to the best that the face can do.
fn left_over_mm(probe: &Probe, solver: &Solver, motion: &[Vec<Vec3>]) -> f32 {
    let frames = motion.iter().step_by(motion.len().div_ceil(FITTED_FRAMES));
    let targets = Vec::from_iter(frames.map(|frame| probe.target(frame)));
    let controls = solver.solve_clip(&targets);
    let each = probe.poses(&controls).zip(&targets);
    let miss = |(posed, target): (Vec<Vec3>, &Vec<Vec3>)| -> f32 {
        posed.iter().zip(target).map(|(posed, target)| posed.distance(*target)).sum()
    };
    1000.0 * each.map(miss).sum::<f32>() / (targets.len() * probe.scored_points()) as f32
}

fn against_bands(plan: &Plan, sounds: &Soundtracks, all: &[Measured]) -> Result<Vec<Disagreement>> {
    let mut found = Vec::new();
    for (number, recording) in plan.project.recordings.iter().enumerate() {
        let clips = plan.project.clips_of(number);
        let traces = Vec::from_iter(clips.iter().map(|clip| all[clip.number].tracked.clone()));
        let lags = Vec::from_iter(clips.iter().map(|clip| sounds.lags.of(clip)));
        let suggested = plan.lag_meter(number)?.suggested_openings(&traces, &lags);
        let each = traces.iter().zip(suggested);
        found.extend(
            each.map(|(own, heard)| Disagreement::between(&own.openings, &heard, recording.rate)),
        );
    }
    Ok(found)
}
