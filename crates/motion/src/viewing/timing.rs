//! A few seconds from several places in a recording: tracker, rig and sound, on the video's clock.

use std::collections::BTreeSet;
use std::ops::Range;

use alive_export::web::{Camera, Pack};
use alive_fit::TrackedFace;
use alive_lipsync::{driver_alone, wired};
use alive_media::SAMPLE_RATE;
use alive_project::{PlacedClip, Plan, clock};
use alive_rig::Rig;
use alive_speech::drivers::{Audio, excerpts};
use glam::Vec3;
use serde_json::{Value, json};

use super::footage;
use crate::Result;
use crate::pictures::cells::TRACKER_GREY;
use crate::pictures::timing::lag_figures;
use crate::steps::driver::DriverOutput;
use crate::steps::inputs::InputsOutput;
use crate::steps::lag::LagOutput;
use crate::steps::timing::TimingOutput;

const EXCERPTS: usize = 3;
const SECONDS: f64 = 4.0;
/// How far from the mouth tracked points are kept, in mouth widths.
const REACH: f32 = 2.4;
/// The driver's jaw is stretched to its range in the excerpt, or to this.
const MIN_JAW_RANGE: f32 = 0.05;
/// A generic mouth does not shut fully on a consonant, which a reviewer would blame on the lag.
const JAW_CONTRAST: f32 = 1.5;
const QUIETEST_DB: f32 = -35.0;

pub(super) fn add(
    review: &mut Value,
    plan: &Plan,
    number: usize,
    rig: &Rig,
    tracked: &TrackedFace,
    pack: &Pack,
) -> Result<()> {
    let (recording, reports) =
        (&plan.project.recordings[number], LagOutput(&plan).lag_reports(number)?);
    let (wiring, rate) = (DriverOutput(&plan).wiring_of(number, rig)?, recording.rate);
    let (heard, energies) = (
        wired(DriverOutput(&plan).hearing(number)?, &wiring).whole,
        InputsOutput(&plan).energies(number)?,
    );
    let (mouth, width) =
        (tracked.mouth.centre(&tracked.rest), tracked.mouth.shape(&tracked.rest).width);
    let near = tracked.triangles.iter().filter(|own| {
        own.iter().any(|&point| tracked.rest[point as usize].distance(mouth) < REACH * width)
    });
    let kept = Vec::from_iter(BTreeSet::from_iter(near.clone().flatten().copied()));
    let triangles = Vec::from_iter(
        near.map(|own| own.map(|point| kept.partition_point(|&other| other < point) as u32)),
    );

    let jaw = rig.control_for("jawOpen").expect("their rig has a jaw");
    let (mut all, mut spans) = (Vec::new(), Vec::new());
    for placed in chosen_clips(plan, number) {
        let (mut track, lag) = (placed.clip.read()?, reports[placed.section].peak.lag);
        let openings = tracked.openings(&track);
        let part = liveliest(&openings, rate.frame_at(SECONDS) as usize);
        track.frames = track.frames.drain(part.clone()).collect();
        let first = placed.clip.frames.start + part.start as u32;
        let times = lag.audio_times(first..first + part.len() as u32, rate);
        let driven = driver_alone(rig.controls(), &wiring.controls(), &heard, &times);
        let jaws = || driven.iter().map(|frame| frame[jaw]);
        let (low, high) = (jaws().fold(1.0, f32::min), jaws().fold(0.0, f32::max));
        let (steady, sample) = (tracked.stabilise(&track), |seconds: f64| {
            (seconds * f64::from(SAMPLE_RATE)).round() as i64
        });
        spans.push(sample(times[0])..sample(times[0] + rate.seconds(part.len() as u32)));
        all.push(json!({
            "label": format!("at {}", clock(rate.seconds(first))),
            "first_frame": first,
            "fps": rate.per_second(),
            "pictures": footage::pictures(recording, first, (tracked, &track.frames), pack),
            "points": pack.quantised(steady.iter().flat_map(|frame| kept.iter().flat_map(|&point| frame[point as usize].to_array()))),
            "jaw": Vec::from_iter(jaws().map(|own| ((own - low) / (high - low).max(MIN_JAW_RANGE)).powf(JAW_CONTRAST))),
            "opening": openings[part],
            "loudness": Vec::from_iter(times.iter().map(|&time| energies.loudness_at(time).unwrap_or(QUIETEST_DB).max(QUIETEST_DB))),
        }));
    }
    for (excerpt, samples) in
        all.iter_mut().zip(excerpts(Audio::File(&recording.files.sound), &spans)?)
    {
        excerpt["sound"] = pack.quantised(samples);
    }
    let starts = Vec::from_iter(
        recording
            .section_starts
            .iter()
            .map(|&frame| format!("from {}", clock(rate.seconds(frame)))),
    );
    review["timing"] = json!({
        "camera": Camera { centre: (mouth + Vec3::Y * 0.15 * width).into(), height: footage::VIEW * width },
        "tracker": pack.surface(&triangles, kept.iter().map(|_| TRACKER_GREY[0])),
        "curves": Value::from_iter(reports.iter().map(|report| json!({"lag_ms": report.peak.lag, "points": report.curve}))),
        "excerpts": all,
    });
    review["figures"] = reports.iter().zip(&starts).map(lag_figures).collect();
    review["warnings"] = json!(
        LagOutput(&plan).lag_findings(number, &TimingOutput(&plan).proposed_sections(number)?)?
    );
    Ok(())
}

/// Spread through each section, so that a drift shows.
fn chosen_clips(plan: &Plan, number: usize) -> Vec<&PlacedClip> {
    let (clips, sections) =
        (plan.project.lag_clips(number), plan.project.recordings[number].section_starts.len());
    let each = clips.chunk_by(|a, b| a.section == b.section).flat_map(|own| {
        let count = EXCERPTS.div_ceil(sections).min(own.len());
        (0..count).map(move |part| own[(2 * part + 1) * own.len() / (2 * count)])
    });
    each.collect()
}

/// The run of at most `frames` in which the mouth moves most.
fn liveliest(openings: &[f32], frames: usize) -> Range<usize> {
    let frames = frames.clamp(1, openings.len());
    let movement = |first: &usize| {
        openings[*first..][..frames].windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f32>()
    };
    let first = (0..=openings.len() - frames)
        .max_by(|a, b| movement(a).total_cmp(&movement(b)))
        .unwrap_or(0);
    first..first + frames
}
