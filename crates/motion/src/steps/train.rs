//! Step 6: the training runs, ranked on validation.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use alive_files::{FileError, disk, hashes};
use alive_fit::{Part, Prediction, check_mouth, face_score};
use alive_lipsync::{CORRECTION_FILES, Correction};
use alive_project::{Event, PlacedClip, Project};
use alive_retarget::{SampledFace, Solver};
use alive_rig::RetargetMap;
use alive_train::{
    ComputeDevice, LossTables, SolvedFrame, Targets, Trainer, TrainingExample, TrainingSetup,
};
use glam::Vec3;
use rayon::prelude::*;

use crate::steps::augment::AugmentOutput;
use crate::steps::ceiling::CeilingOutput;
use crate::steps::driver::{DriverOutput, WIRING};
use crate::steps::identity::IdentityOutput;
use crate::steps::lag::{LagOutput, Soundtracks};
use crate::steps::runs::{RUNS, Run, Runs, altered_score, unheard_share};
use crate::steps::targets::TargetsOutput;
use crate::steps::work::Work;
use crate::{MotionError, Result};

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
    pub driver: DriverOutput<'a>,
    pub lag: LagOutput<'a>,
    pub targets: TargetsOutput<'a>,
    pub ceiling: CeilingOutput<'a>,
    pub augment: AugmentOutput<'a>,
    /// The hash of all that the runs depend on.
    pub fingerprint: String,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let project = step.project;
    let settings = &project.profile.settings;
    let processor = ComputeDevice::choose(work.device)?;
    (work.observer)(Event::TrainingOn { device: &processor.to_string() });
    let (face, cover) = (step.ceiling.face()?, step.identity.cover()?);
    step.driver.driver()?;
    let wiring = step.driver.wiring_of(0, face.rig())?;
    disk::write_json(&work.out.join(WIRING), &wiring)?;
    let sounds = step.lag.soundtracks(&wiring)?;
    let (few, all) = (cover.sample(&face, settings.loss.points), cover.sample(&face, usize::MAX));

    let clips = project.clips_in(Part::Train);
    let targets_of = |clip: &&PlacedClip| {
        let motion = step.targets.displacements(clip)?;
        let points = motion.iter().map(|frame| few.target(frame)).collect();
        let mouths = motion.iter().map(|frame| cover.tracked_mouth(frame)).collect();
        Ok((clip.number, Targets { points, mouths }))
    };
    let clip_targets = clips.par_iter().map(targets_of).collect::<Result<BTreeMap<_, _>>>()?;
    let lessons = Vec::from_iter(clips.iter().flat_map(|clip| {
        TrainingExample::each_in(
            sounds.hearing(clip),
            &sounds.times(clip),
            &clip_targets[&clip.number],
            0,
        )
    }));
    if lessons.is_empty() {
        return Err(MotionError::NoSpeechInClips { path: project.profile.path.clone() });
    }
    let altered = step.augment.rehearsed(Part::Train, &wiring)?;
    let rehearsed = Vec::from_iter(altered.iter().flat_map(|(hearing, frames)| {
        TrainingExample::each_in(hearing, &frames.times, &clip_targets[&frames.clip], frames.first)
    }));
    let untrained = untrained(step, &few, &wiring, &sounds, [&lessons, &rehearsed])?;
    let loss = LossTables::new(&few, &untrained.driven, &settings.loss);
    let course = TrainingSetup {
        untrained: &untrained,
        lessons: &lessons,
        rehearsed: &rehearsed,
        loss: &loss,
        settings: &settings.train,
        processor: &processor,
    };

    let held_out = project.clips_in(Part::Val);
    let held_out_targets = held_out
        .par_iter()
        .map(|clip| step.targets.targets(&few, clip))
        .collect::<Result<Vec<_>>>()?;
    let held_out_altered = step.augment.rehearsed(Part::Val, &wiring)?;
    let done = AtomicUsize::new(0);
    let count = |steps: usize| {
        work.progress(
            done.fetch_add(steps, Ordering::Relaxed) + steps,
            settings.train.seeds.len() * settings.train.steps,
        );
    };
    let train = |&seed: &u32| -> Result<Run> {
        let state = work.scratch.join(format!("seed{seed}.npz"));
        let mut trainer = Trainer::new(course, seed)?;
        // A state that cannot be read only costs the time to get there again.
        if trainer.resume(&state).is_ok() {
            (work.observer)(Event::Resumed { seed, step: trainer.steps_done() });
            count(trainer.steps_done());
        }
        while trainer.steps_done() < settings.train.steps {
            let validate = |now: &Correction| -> Result<f32> {
                Ok(face_score(&few, &sounds.performed(now, &held_out), &held_out_targets))
            };
            trainer.advance(|| count(1), validate)?;
            disk::replace(&state, |partial| trainer.save(partial))?;
        }

        let (correction, history) = trainer.result();
        if history.iter().any(|milestone| !milestone.validation.is_finite()) {
            return Err(MotionError::Diverged { path: project.profile.path.clone() });
        }
        let name = save_run(work, &step.fingerprint, seed, correction)?;
        let controls = sounds.performed(correction, &held_out);
        let [performed, tracked] =
            step.targets.mouths(&few, &cover, &controls, &held_out)?.map(|clips| clips.concat());
        let validation = step.targets.score(&all, Prediction::Posed(&controls), &held_out)?;
        Ok(Run {
            name,
            validation,
            altered: altered_score(project, step.targets, &all, correction, &held_out_altered)?,
            mouth: check_mouth(&performed, &tracked),
            history: history.into(),
        })
    };
    // Threads of their own: as rayon tasks, one run could end up waiting underneath another.
    let runs = std::thread::scope(|scope| {
        let threads: Vec<_> =
            settings.train.seeds.iter().map(|seed| scope.spawn(|| train(seed))).collect();
        let joined = threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|p| std::panic::resume_unwind(p)));
        joined.collect::<Result<Vec<Run>>>()
    })?;
    let best = runs.iter().max_by(|a, b| a.validation.face.total_cmp(&b.validation.face));
    let winner = best.expect("there are at least two seeds").name.clone();
    let unheard = unheard_share(&sounds, &clips, &clip_targets);
    Ok(disk::write_json(&work.out.join(RUNS), &Runs { winner, runs, unheard })?)
}

/// Returns the run's name. The inputs alone cannot give it: each processor rounds in its own way.
fn save_run(work: &Work, fingerprint: &str, seed: u32, correction: &Correction) -> Result<String> {
    let folder = work.out.join(format!("seed{seed}"));
    std::fs::create_dir(&folder).map_err(FileError::io(&folder))?;
    correction.save(&folder)?;
    let [layout, weights] = CORRECTION_FILES.map(|name| hashes::of_file(&folder.join(name)));
    let hash = hashes::of_value(&[fingerprint.into(), layout?, weights?]);
    let name = format!("seed{seed}-{}", &hash[..8]);
    std::fs::rename(&folder, work.out.join(&name)).map_err(FileError::io(&folder))?;
    Ok(name)
}

fn untrained(
    step: &Inputs,
    probe: &SampledFace,
    wiring: &RetargetMap,
    sounds: &Soundtracks,
    lessons: [&[TrainingExample]; 2],
) -> Result<Correction> {
    let solved = step.ceiling.solved_frames()?;
    let times: Vec<Vec<f64>> = step.project.clips.iter().map(|clip| sounds.times(clip)).collect();
    let frames = solved.iter().map(|frame| SolvedFrame {
        heard: &sounds.hearing(&step.project.clips[frame.clip]).whole,
        time: times[frame.clip][frame.frame],
        controls: &frame.controls,
    });
    let profile = &step.project.profile;
    let (controls, curves) = (probe.face.rig().controls(), wiring.controls());
    Ok(alive_train::untrained(
        controls,
        &curves,
        &profile.settings.network,
        lessons.into_iter().flatten(),
        &Vec::from_iter(frames),
        &resting_controls(step, probe)?,
    ))
}

/// With the extra shapes, controls at zero no longer give the resting face.
fn resting_controls(step: &Inputs, probe: &SampledFace) -> Result<Vec<f32>> {
    let still = probe.target(&vec![Vec3::ZERO; step.targets.average_displacement()?.len()]);
    let settings = &step.project.profile.settings.ceiling;
    Ok(Solver::new(&probe.face, probe.scored_points(), settings).solve_clip(&[still]).concat())
}
