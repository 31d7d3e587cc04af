//! The timing review's excerpts, with the tracker, the rig and the audio on the video's clock.

use std::collections::BTreeSet;
use std::ops::Range;

use alive_export::web::{Camera, Pack};
use alive_fit::TrackedFace;
use alive_lipsync::{driver_alone, retarget_features};
use alive_media::SAMPLE_RATE;
use alive_project::{PlacedClip, Plan, format_time};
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
/// Tracked vertices are kept within this distance of the mouth, in mouth widths.
const RADIUS: f32 = 2.4;
/// The driver's jaw curve is normalised by its range in the excerpt, or by this if it is larger.
const MIN_JAW_RANGE: f32 = 0.05;
/// A generic mouth does not shut fully on a consonant, which a reviewer would blame on the lag.
const JAW_CONTRAST: f32 = 1.5;
const MIN_DB: f32 = -35.0;

pub(super) fn add(
    review: &mut Value,
    plan: &Plan,
    number: usize,
    rig: &Rig,
    tracked: &TrackedFace,
    pack: &Pack,
) -> Result<()> {
    let (recording, reports) = (&plan.project.recordings[number], LagOutput(plan).reports(number)?);
    let (retarget_map, rate) = (DriverOutput(plan).retarget_map(number, rig)?, recording.rate);
    let features = retarget_features(DriverOutput(plan).features(number)?, &retarget_map).whole;
    let energies = InputsOutput(plan).energies(number)?;
    let (mouth, width) =
        (tracked.mouth.centre(&tracked.rest), tracked.mouth.shape(&tracked.rest).width);
    let near = tracked.triangles.iter().filter(|triangle| {
        triangle
            .iter()
            .any(|&vertex| tracked.rest[vertex as usize].distance(mouth) < RADIUS * width)
    });
    let kept = Vec::from_iter(BTreeSet::from_iter(near.clone().flatten().copied()));
    let renumber = |vertex: u32| kept.partition_point(|&other| other < vertex) as u32;
    let triangles = Vec::from_iter(near.map(|triangle| triangle.map(renumber)));

    let jaw = rig.control_for("jawOpen").expect("the reshaped rig has a jaw");
    let (mut all, mut spans) = (Vec::new(), Vec::new());
    for placed in chosen_clips(plan, number) {
        let (mut track, lag) = (placed.clip.read()?, reports[placed.section].peak.lag);
        let openings = tracked.openings(&track);
        let part = most_active_range(&openings, rate.frame_at(SECONDS) as usize);
        track.frames = track.frames.drain(part.clone()).collect();
        let first = placed.clip.frames.start + part.start as u32;
        let times = lag.audio_times(first..first + part.len() as u32, rate);
        let driven = driver_alone(rig.controls(), &retarget_map.controls(), &features, &times);
        let jaws = || driven.iter().map(|frame| frame[jaw]);
        let (low, high) = (jaws().fold(1.0, f32::min), jaws().fold(0.0, f32::max));
        let stabilised = tracked.stabilise(&track);
        let sample = |seconds: f64| (seconds * f64::from(SAMPLE_RATE)).round() as i64;
        spans.push(sample(times[0])..sample(times[0] + rate.seconds(part.len() as u32)));
        all.push(json!({
            "label": format!("at {}", format_time(rate.seconds(first))),
            "first_frame": first,
            "fps": rate.per_second(),
            "pictures": footage::pictures(recording, first, tracked, &track.frames, pack),
            "points": pack.quantised(stabilised.iter().flat_map(|frame| kept.iter().flat_map(|&vertex| frame[vertex as usize].to_array()))),
            "jaw": Vec::from_iter(jaws().map(|value| ((value - low) / (high - low).max(MIN_JAW_RANGE)).powf(JAW_CONTRAST))),
            "opening": openings[part],
            "loudness": Vec::from_iter(times.iter().map(|&time| energies.loudness_at(time).unwrap_or(MIN_DB).max(MIN_DB))),
        }));
    }
    let audio = excerpts(Audio::File(&recording.files.audio), &spans)?;
    for (excerpt, samples) in all.iter_mut().zip(audio) {
        excerpt["sound"] = pack.quantised(samples);
    }
    let label = |&frame: &u32| format!("from {}", format_time(rate.seconds(frame)));
    let starts = Vec::from_iter(recording.section_starts.iter().map(label));
    review["timing"] = json!({
        "camera": Camera { centre: (mouth + Vec3::Y * 0.15 * width).into(), height: footage::VIEW * width },
        "tracker": pack.surface(&triangles, kept.iter().map(|_| TRACKER_GREY[0])),
        "curves": Value::from_iter(reports.iter().map(|report| json!({"lag_ms": report.peak.lag, "points": report.curve}))),
        "excerpts": all,
    });
    review["figures"] = reports.iter().zip(&starts).map(lag_figures).collect();
    let proposed = TimingOutput(plan).proposed_sections(number)?;
    review["warnings"] = json!(LagOutput(plan).findings(number, &proposed)?);
    Ok(())
}

/// Picks clips from across each section, so that a drifting lag shows.
fn chosen_clips(plan: &Plan, number: usize) -> Vec<&PlacedClip> {
    let (clips, sections) =
        (plan.project.lag_clips(number), plan.project.recordings[number].section_starts.len());
    let each = clips.chunk_by(|a, b| a.section == b.section).flat_map(|section| {
        let count = EXCERPTS.div_ceil(sections).min(section.len());
        (0..count).map(move |part| section[(2 * part + 1) * section.len() / (2 * count)])
    });
    each.collect()
}

/// The run of at most `frames` in which the mouth moves most.
fn most_active_range(openings: &[f32], frames: usize) -> Range<usize> {
    let frames = frames.clamp(1, openings.len());
    let movement = |first: &usize| {
        openings[*first..][..frames].windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f32>()
    };
    let first = (0..=openings.len() - frames)
        .max_by(|a, b| movement(a).total_cmp(&movement(b)))
        .unwrap_or(0);
    first..first + frames
}
