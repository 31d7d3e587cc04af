//! Step 5: fits extra shapes to the training clips, and measures the ceiling (the rig's best score).

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_files::disk;
use alive_fit::{Prediction, Score, Subset, fit_shapes};
use alive_project::{ClipEntry, Plan, Project, ProjectError, Task};
use alive_retarget::{ControlRuns, Correspondence, Motion, Solver};
use alive_rig::Face;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::steps::{IdentityOutput, TargetsOutput, Work};

const SOLVED: &str = "solved.npz";
const VALIDATION: &str = "validation.json";
/// Shapes are fitted to windows of this many frames, so that the solver can smooth over time.
const WINDOW_FRAMES: usize = 4;

/// Reference scores that need no audio: the mean face, and the best that the controls can do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bounds {
    pub average: Score,
    pub ceiling: Score,
    pub ceiling_with_shapes: Score,
}

/// The best controls for one training frame.
pub(crate) struct FrameSolution {
    pub clip: usize,
    pub frame: usize,
    pub controls: Vec<f32>,
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
    pub targets: &'a TargetsOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let project = step.project;
    let settings = &project.profile.settings;
    let (rig, correspondence) = (step.identity.reshaped_rig()?, step.identity.correspondence()?);
    let anatomy = project.profile.anatomy(&project.profile.stock_rig()?.rig)?;

    let clips = project.clips_in(Subset::Train);
    let frames: usize = clips.iter().map(|entry| entry.clip.frames.len()).sum();
    let stride = frames.div_ceil(settings.shapes.frames);
    let windows_in = |entry: &ClipEntry| entry.clip.frames.len().div_ceil(WINDOW_FRAMES);
    let sample = |(index, &entry): (usize, &&ClipEntry)| -> Result<Vec<(Motion, Vec<[u32; 2]>)>> {
        let windows_before: usize = clips[..index].iter().map(|earlier| windows_in(earlier)).sum();
        let windows = (0..windows_in(entry))
            .filter(|window| (windows_before + window).is_multiple_of(stride));
        if windows.clone().next().is_none() {
            return Ok(Vec::new());
        }
        let motion = step.targets.displacements(entry)?;
        let cut = |window: usize| {
            let frames = window * WINDOW_FRAMES..motion.len().min((window + 1) * WINDOW_FRAMES);
            let indices = frames.clone().map(|frame| [entry.index as u32, frame as u32]);
            (motion[frames].into(), indices.collect())
        };
        Ok(windows.map(cut).collect())
    };
    let samples = clips.par_iter().enumerate().map(sample).collect::<Result<Vec<_>>>()?;
    let (windows, indices): (Vec<Motion>, Vec<_>) = samples.into_iter().flatten().unzip();
    let indices = indices.concat();
    let progress = |done, total: usize| work.progress(done, total + total / 2);
    let fitted = fit_shapes(
        &rig,
        &anatomy,
        &correspondence,
        &windows,
        &settings.shapes,
        &settings.ceiling,
        &progress,
    )
    .map_err(ProjectError::from_fit(project.profile.rig_path()))?;

    fitted.face.save_shapes(work.out)?;
    let mut file = NpzWriter::create(&work.out.join(SOLVED))?;
    file.array("clip_and_frame", &[indices.len(), 2], indices.concat())?;
    let controls = fitted.controls.concat().concat();
    file.array("controls", &[indices.len(), rig.controls().len()], controls)?;
    file.finish()?;
    let bounds = score_bounds(project, step.targets, &fitted.face, &correspondence, Subset::Val)?;
    Ok(disk::write_json(&work.out.join(VALIDATION), &bounds)?)
}

#[derive(Clone, Copy)]
pub(crate) struct CeilingOutput<'a>(pub &'a Plan);

impl CeilingOutput<'_> {
    /// Loads the reshaped rig with its extra shapes.
    pub fn face(&self) -> Result<Face> {
        let rig = IdentityOutput(self.0).reshaped_rig()?;
        Ok(Face::load_shapes(rig, &self.0.job(Task::Ceiling).folder)?)
    }

    pub fn validation_bounds(&self) -> Result<Bounds> {
        Ok(disk::read_json(&self.0.file(Task::Ceiling, VALIDATION))?)
    }

    pub fn solved_frames(&self) -> Result<Vec<FrameSolution>> {
        let mut file = NpzReader::open(&self.0.file(Task::Ceiling, SOLVED))?;
        let indices: Vec<u32> = file.flat("clip_and_frame", &[None, Some(2)])?;
        let controls = file.matrix("controls")?;
        let rows = indices.chunks_exact(2).zip(controls.outer_iter());
        let frames = rows.map(|(pair, row)| FrameSolution {
            clip: pair[0] as usize,
            frame: pair[1] as usize,
            controls: row.to_vec(),
        });
        Ok(frames.collect())
    }
}

pub(super) fn score_bounds(
    project: &Project,
    targets: &TargetsOutput,
    face: &Face,
    correspondence: &Correspondence,
    subset: Subset,
) -> Result<Bounds> {
    let (clips, settings) = (project.clips_to_check(subset), &project.profile.settings.ceiling);
    let ceiling = |face: &Face| {
        let coarse = correspondence.sample(face, settings.vertices);
        let solver = Solver::new(&coarse.face, coarse.scored_count(), settings);
        let solve =
            |clip: &&ClipEntry| Ok(solver.solve_clip(&targets.for_vertices(&coarse, clip)?));
        let controls = clips.par_iter().map(solve).collect::<Result<ControlRuns>>()?;
        let dense = correspondence.sample(face, usize::MAX);
        targets.score(&dense, Prediction::Posed(&controls), &clips)
    };
    let (dense, average) =
        (correspondence.sample(face, usize::MAX), targets.average_displacement()?);
    Ok(Bounds {
        average: targets.score(&dense, Prediction::Constant(&average), &clips)?,
        ceiling: ceiling(&Face::plain(face.rig().clone()))?,
        ceiling_with_shapes: ceiling(face)?,
    })
}
