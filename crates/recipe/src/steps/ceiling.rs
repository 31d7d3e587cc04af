//! Step 5: the extra shapes, fitted on training clips only, and the ceilings.

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_fit::{Part, Prediction, Score, fit_shapes};
use alive_retarget::{ControlRuns, Correspondence, Motion, RigAnatomy, Solver};
use alive_rig::Face;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Work;
use crate::plan::{Plan, Task};
use crate::project::PlacedClip;
use crate::{Error, Result, disk};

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

pub(super) fn run(work: &Work) -> Result<()> {
    let (plan, project) = (work.plan, &work.plan.project);
    let settings = &project.profile.settings;
    let (rig, cover) = (plan.their_rig()?, plan.cover()?);
    let anatomy = RigAnatomy::of(&project.profile.stock_rig()?.rig)
        .map_err(Error::fit(project.profile.rig_path()))?;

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
        let motion = plan.displacements(placed)?;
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
        fit_shapes(&rig, &anatomy, &cover, &runs, (&settings.shapes, &settings.ceiling), &progress)
            .map_err(Error::fit(project.profile.rig_path()))?;

    fitted.face.save_shapes(work.out)?;
    let mut file = NpzWriter::create(&work.out.join(SOLVED))?;
    file.array("clip_and_frame", &[places.len(), 2], places.concat())?;
    file.array(
        "controls",
        &[places.len(), rig.controls().len()],
        fitted.controls.concat().concat(),
    )?;
    file.finish()?;
    disk::write_json(&work.out.join(VALIDATION), &plan.bounds(&fitted.face, &cover, Part::Val)?)
}

impl Plan {
    /// Their rig with the extra shapes.
    pub fn face(&self) -> Result<Face> {
        Ok(Face::load_shapes(self.their_rig()?, &self.job(Task::Ceiling).folder)?)
    }

    pub fn validation_bounds(&self) -> Result<Bounds> {
        disk::read_json(&self.file(Task::Ceiling, VALIDATION))
    }

    pub fn solved_frames(&self) -> Result<Vec<Solved>> {
        let mut file = NpzReader::open(&self.file(Task::Ceiling, SOLVED))?;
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

    pub fn bounds(&self, face: &Face, cover: &Correspondence, part: Part) -> Result<Bounds> {
        let (clips, settings) =
            (self.project.clips_in(part), &self.project.profile.settings.ceiling);
        let ceiling = |face: &Face| {
            let few = cover.probe(face, settings.points);
            let solver = Solver::new(&few.face, few.scored_points(), settings);
            let solve = |clip: &&PlacedClip| Ok(solver.solve_clip(&self.targets(&few, clip)?));
            let controls = clips.par_iter().map(solve).collect::<Result<ControlRuns>>()?;
            self.score(&cover.probe(face, usize::MAX), Prediction::Posed(&controls), &clips)
        };
        Ok(Bounds {
            average: self.score(
                &cover.probe(face, usize::MAX),
                Prediction::Still(&self.average_displacement()?),
                &clips,
            )?,
            ceiling: ceiling(&Face::plain(face.rig().clone()))?,
            ceiling_with_shapes: ceiling(face)?,
        })
    }
}
