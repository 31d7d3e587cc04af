//! Step 5: the extra shapes, fitted on training clips only, and the ceilings.

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_files::disk;
use alive_fit::{Part, Prediction, Score, fit_shapes};
use alive_project::{PlacedClip, Plan, Project, ProjectError, Task};
use alive_retarget::{ControlRuns, Correspondence, Motion, Solver};
use alive_rig::Face;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::steps::identity::IdentityOutput;
use crate::steps::targets::TargetsOutput;
use crate::steps::work::Work;

const SOLVED: &str = "solved.npz";
const VALIDATION: &str = "validation.json";
/// The shapes see short runs from all through the footage: each run's frames steady one another.
const RUN_FRAMES: usize = 4;

/// The scores that need no sound.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bounds {
    pub average: Score,
    pub ceiling: Score,
    pub ceiling_with_shapes: Score,
}

/// The best controls for one training frame.
pub(crate) struct Solved {
    pub clip: usize,
    pub frame: usize,
    pub controls: Vec<f32>,
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
    pub targets: TargetsOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let project = step.project;
    let settings = &project.profile.settings;
    let (rig, cover) = (step.identity.their_rig()?, step.identity.cover()?);
    let anatomy = project.profile.anatomy(&project.profile.stock_rig()?.rig)?;

    let clips = project.clips_in(Part::Train);
    let frames: usize = clips.iter().map(|placed| placed.clip.frames.len()).sum();
    let stride = frames.div_ceil(settings.shapes.frames);
    let runs_in = |placed: &PlacedClip| placed.clip.frames.len().div_ceil(RUN_FRAMES);
    let sample = |(index, &placed): (usize, &&PlacedClip)| -> Result<Vec<(Motion, Vec<[u32; 2]>)>> {
        let runs_before: usize = clips[..index].iter().map(|earlier| runs_in(earlier)).sum();
        let chosen = (0..runs_in(placed)).filter(|run| (runs_before + run).is_multiple_of(stride));
        if chosen.clone().next().is_none() {
            return Ok(Vec::new());
        }
        let motion = step.targets.displacements(placed)?;
        let cut = |run: usize| {
            let frames = run * RUN_FRAMES..motion.len().min((run + 1) * RUN_FRAMES);
            let places = frames.clone().map(|frame| [placed.number as u32, frame as u32]);
            (motion[frames].into(), places.collect())
        };
        Ok(chosen.map(cut).collect())
    };
    let sampled = clips.par_iter().enumerate().map(sample).collect::<Result<Vec<_>>>()?;
    let (runs, places): (Vec<Motion>, Vec<_>) = sampled.into_iter().flatten().unzip();
    let places = places.concat();
    let progress = |done, total: usize| work.progress(done, total + total / 2);
    let fitted =
        fit_shapes(&rig, &anatomy, &cover, &runs, &settings.shapes, &settings.ceiling, &progress)
            .map_err(ProjectError::fit(project.profile.rig_path()))?;

    fitted.face.save_shapes(work.out)?;
    let mut file = NpzWriter::create(&work.out.join(SOLVED))?;
    file.array("clip_and_frame", &[places.len(), 2], places.concat())?;
    file.array(
        "controls",
        &[places.len(), rig.controls().len()],
        fitted.controls.concat().concat(),
    )?;
    file.finish()?;
    Ok(disk::write_json(
        &work.out.join(VALIDATION),
        &bounds(project, step.targets, &fitted.face, &cover, Part::Val)?,
    )?)
}

/// Reads what this step wrote.
#[derive(Clone, Copy)]
pub(crate) struct CeilingOutput<'a>(pub &'a Plan);

impl CeilingOutput<'_> {
    /// Their rig with the extra shapes.
    pub fn face(&self) -> Result<Face> {
        Ok(Face::load_shapes(
            IdentityOutput(self.0).their_rig()?,
            &self.0.job(Task::Ceiling).folder,
        )?)
    }

    pub fn validation_bounds(&self) -> Result<Bounds> {
        Ok(disk::read_json(&self.0.file(Task::Ceiling, VALIDATION))?)
    }

    pub fn solved_frames(&self) -> Result<Vec<Solved>> {
        let mut file = NpzReader::open(&self.0.file(Task::Ceiling, SOLVED))?;
        let places: Vec<u32> = file.flat("clip_and_frame", &[None, Some(2)])?;
        let controls = file.matrix("controls")?;
        let each = places.chunks_exact(2).zip(controls.outer_iter());
        Ok(each
            .map(|(at, row)| Solved {
                clip: at[0] as usize,
                frame: at[1] as usize,
                controls: row.to_vec(),
            })
            .collect())
    }
}

pub(super) fn bounds(
    project: &Project,
    targets: TargetsOutput,
    face: &Face,
    cover: &Correspondence,
    part: Part,
) -> Result<Bounds> {
    let (clips, settings) = (project.clips_in(part), &project.profile.settings.ceiling);
    let ceiling = |face: &Face| {
        let few = cover.sample(face, settings.points);
        let solver = Solver::new(&few.face, few.scored_points(), settings);
        let solve = |clip: &&PlacedClip| Ok(solver.solve_clip(&targets.targets(&few, clip)?));
        let controls = clips.par_iter().map(solve).collect::<Result<ControlRuns>>()?;
        targets.score(&cover.sample(face, usize::MAX), Prediction::Posed(&controls), &clips)
    };
    Ok(Bounds {
        average: targets.score(
            &cover.sample(face, usize::MAX),
            Prediction::Constant(&targets.average_displacement()?),
            &clips,
        )?,
        ceiling: ceiling(&Face::plain(face.rig().clone()))?,
        ceiling_with_shapes: ceiling(face)?,
    })
}
