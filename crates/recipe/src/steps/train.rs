//! Step 6: the training runs, ranked on validation.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use alive_fit::{Part, Prediction, check_mouth, face_score};
use alive_retarget::{SampledFace, Solver};
use alive_rig::RetargetMap;
use alive_lipsync::{CORRECTION_FILES, Correction};
use alive_train::{ComputeDevice, LossTables, SolvedFrame, Targets, Trainer, TrainingExample, TrainingSetup};
use glam::Vec3;
use rayon::prelude::*;

use super::lag::Soundtracks;
use super::runs::{RUNS, Run, Runs, altered_score, unheard_share};
use super::{WIRING, Work};
use crate::plan::{Plan, Task};
use crate::project::PlacedClip;
use crate::{Error, Event, Result, disk, hashes};

pub(super) fn run(work: &Work) -> Result<()> {
    let (plan, project) = (work.plan, &work.plan.project);
    let settings = &project.profile.settings;
    let processor = ComputeDevice::choose(work.device)?;
    (work.observer)(Event::TrainingOn { processor: &processor });
    let (face, cover) = (plan.face()?, plan.cover()?);
    plan.driver()?;
    let wiring = plan.wiring_of(0, face.rig())?;
    disk::write_json(&work.out.join(WIRING), &wiring)?;
    let sounds = plan.soundtracks(&wiring)?;
    let (few, all) = (cover.probe(&face, settings.loss.points), cover.probe(&face, usize::MAX));

    let clips = project.clips_in(Part::Train);
    let targets_of = |clip: &&PlacedClip| {
        let motion = plan.displacements(clip)?;
        let points = motion.iter().map(|frame| few.target(frame)).collect();
        let mouths = motion.iter().map(|frame| cover.tracked_mouth(frame)).collect();
        Ok((clip.number, Targets { points, mouths }))
    };
    let targets = clips.par_iter().map(targets_of).collect::<Result<BTreeMap<_, _>>>()?;
    let lessons = Vec::from_iter(clips.iter().flat_map(|clip| {
        TrainingExample::each_in(
            sounds.hearing(clip),
            &sounds.times(clip),
            &targets[&clip.number],
            0,
        )
    }));
    if lessons.is_empty() {
        return Err(Error::NoSpeechInClips { path: project.profile.path.clone() });
    }
    let altered = plan.rehearsed(Part::Train, &wiring)?;
    let rehearsed = Vec::from_iter(altered.iter().flat_map(|(hearing, frames)| {
        TrainingExample::each_in(hearing, &frames.times, &targets[&frames.clip], frames.first)
    }));
    let untrained = untrained(plan, &few, &wiring, &sounds, [&lessons, &rehearsed])?;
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
    let held_out_targets =
        held_out.par_iter().map(|clip| plan.targets(&few, clip)).collect::<Result<Vec<_>>>()?;
    let held_out_altered = plan.rehearsed(Part::Val, &wiring)?;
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
            disk::replace(&state, |partial| Ok(trainer.save(partial)?))?;
        }

        let (correction, history) = trainer.result();
        if history.iter().any(|milestone| !milestone.validation.is_finite()) {
            return Err(Error::Diverged { path: project.profile.path.clone() });
        }
        let name = save_run(work, seed, correction)?;
        let controls = sounds.performed(correction, &held_out);
        let [performed, tracked] =
            plan.mouths(&few, &cover, &controls, &held_out)?.map(|clips| clips.concat());
        let validation = plan.score(&all, Prediction::Posed(&controls), &held_out)?;
        Ok(Run {
            name,
            validation,
            altered: altered_score(plan, &all, correction, &held_out_altered)?,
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
    let unheard = unheard_share(&sounds, &clips, &targets);
    disk::write_json(&work.out.join(RUNS), &Runs { winner, runs, unheard })
}

/// Returns the run's name. The inputs alone cannot give it: each processor rounds in its own way.
fn save_run(work: &Work, seed: u32, correction: &Correction) -> Result<String> {
    let folder = work.out.join(format!("seed{seed}"));
    std::fs::create_dir(&folder).map_err(Error::io(&folder))?;
    correction.save(&folder)?;
    let [layout, weights] = CORRECTION_FILES.map(|name| hashes::of_file(&folder.join(name)));
    let hash = hashes::of_value(&[work.plan.job(Task::Train).fingerprint(), layout?, weights?]);
    let name = format!("seed{seed}-{}", &hash[..8]);
    std::fs::rename(&folder, work.out.join(&name)).map_err(Error::io(&folder))?;
    Ok(name)
}

fn untrained(
    plan: &Plan,
    probe: &SampledFace,
    wiring: &RetargetMap,
    sounds: &Soundtracks,
    lessons: [&[TrainingExample]; 2],
) -> Result<Correction> {
    let solved = plan.solved_frames()?;
    let times: Vec<Vec<f64>> = plan.project.clips.iter().map(|clip| sounds.times(clip)).collect();
    let frames = solved.iter().map(|frame| SolvedFrame {
        heard: &sounds.hearing(&plan.project.clips[frame.clip]).whole,
        time: times[frame.clip][frame.frame],
        controls: &frame.controls,
    });
    let profile = &plan.project.profile;
    let (controls, curves) = (probe.face.rig().controls(), wiring.controls());
    Ok(alive_train::untrained(
        controls,
        &curves,
        &profile.settings.network,
        lessons.into_iter().flatten(),
        &Vec::from_iter(frames),
        &resting_controls(plan, probe)?,
    ))
}

/// With the extra shapes, controls at zero no longer give the resting face.
fn resting_controls(plan: &Plan, probe: &SampledFace) -> Result<Vec<f32>> {
    let still = probe.target(&vec![Vec3::ZERO; plan.average_displacement()?.len()]);
    let settings = &plan.project.profile.settings.ceiling;
    Ok(Solver::new(&probe.face, probe.scored_points(), settings).solve_clip(&[still]).concat())
}
