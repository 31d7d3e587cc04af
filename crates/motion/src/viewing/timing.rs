//! The timing review's excerpts, with the tracker, the rig and the audio aligned to the video.

use std::collections::BTreeSet;
use std::ops::Range;

use alive_export::web::{Camera, Pack};
use alive_fit::TrackedFace;
use alive_footage::Clip;
use alive_lipsync::{baseline_controls, retarget_features};
use alive_math::statistics::evenly_spaced;
use alive_media::SAMPLE_RATE;
use alive_project::{Plan, format_time};
use alive_rig::Rig;
use alive_speech::drivers::{Audio, excerpts};
use glam::Vec3;
use serde_json::{Value, json};

use super::footage;
use crate::Result;
use crate::pictures::cells::TRACKER_GREY;
use crate::pictures::timing::describe_lag;
use crate::steps::driver::DriverOutput;
use crate::steps::inputs::InputsOutput;
use crate::steps::lag::LagOutput;

const EXCERPT_COUNT: usize = 3;
const EXCERPT_SECONDS: f64 = 4.0;
/// Tracked vertices are kept within this distance of the mouth, in mouth widths.
const PATCH_RADIUS: f32 = 2.4;
/// The jaw curve is divided by its range in the excerpt, but never by less than this.
const MIN_JAW_RANGE: f32 = 0.05;
/// Raising the jaw curve to this power closes it on consonants, where an open mouth would look
/// like a wrong lag.
const JAW_CONTRAST: f32 = 1.5;
const MIN_DB: f32 = -35.0;

pub(super) fn add_timing(
    review: &mut Value,
    plan: &Plan,
    index: usize,
    rig: &Rig,
    tracked: &TrackedFace,
    pack: &Pack,
) -> Result<()> {
    let (recording, reports) = (&plan.project.recordings[index], LagOutput(plan).reports(index)?);
    let label = |&frame: &u32| format!("from {}", format_time(recording.rate.seconds(frame)));
    let starts = Vec::from_iter(recording.section_starts.iter().map(label));
    let curves = reports.iter().zip(&starts).map(|(report, label)| {
        json!({"label": label, "lag_ms": report.peak.lag, "points": report.curve})
    });
    review["timing"] = pack_excerpts(plan, index, &pick_clips(plan, index), rig, tracked, pack)?;
    review["timing"]["curves"] = curves.collect();
    review["figures"] = reports.iter().zip(&starts).map(describe_lag).collect();
    review["warnings"] = json!(LagOutput(plan).findings(index)?);
    Ok(())
}

/// Adds excerpts of the `frames` that are left out, if they are still tracked.
pub(super) fn add_excluded(
    review: &mut Value,
    plan: &Plan,
    index: usize,
    frames: &Range<u32>,
    rig: &Rig,
    tracked: &TrackedFace,
    pack: &Pack,
) -> Result<()> {
    let whole_clips = plan.project.recordings[index].whole_clips.iter();
    let clips = Vec::from_iter(whole_clips.filter_map(|clip| clip.within(frames)));
    let picks = Vec::from_iter(evenly_spaced(clips.len(), EXCERPT_COUNT).map(|n| &clips[n]));
    if !picks.is_empty() {
        review["timing"] = pack_excerpts(plan, index, &picks, rig, tracked, pack)?;
    }
    Ok(())
}

fn pack_excerpts(
    plan: &Plan,
    index: usize,
    clips: &[&Clip],
    rig: &Rig,
    tracked: &TrackedFace,
    pack: &Pack,
) -> Result<Value> {
    let (recording, sections) = (&plan.project.recordings[index], LagOutput(plan).sections(index)?);
    let (retarget_map, rate) = (DriverOutput(plan).retarget_map(index, rig)?, recording.rate);
    let features = retarget_features(DriverOutput(plan).features(index)?, &retarget_map).full_audio;
    let energies = InputsOutput(plan).energies(index)?;
    let (mouth, width) =
        (tracked.mouth.centre(&tracked.rest), tracked.mouth.shape(&tracked.rest).width);
    let patch = tracked.triangles.iter().filter(|triangle| {
        triangle
            .iter()
            .any(|&vertex| tracked.rest[vertex as usize].distance(mouth) < PATCH_RADIUS * width)
    });
    let vertices = Vec::from_iter(BTreeSet::from_iter(patch.clone().flatten().copied()));
    let renumber = |vertex: u32| vertices.partition_point(|&other| other < vertex) as u32;
    let triangles = Vec::from_iter(patch.map(|triangle| triangle.map(renumber)));

    let jaw = rig.control_for("jawOpen").expect("the reshaped rig has a jaw");
    let (mut packed, mut spans) = (Vec::new(), Vec::new());
    for clip in clips {
        let (mut track, lag) =
            (clip.read()?, sections[recording.section_of(clip.frames.start)].lag);
        let openings = tracked.openings(&track);
        let range = most_active_range(&openings, rate.frame_at(EXCERPT_SECONDS) as usize);
        track.frames = track.frames.drain(range.clone()).collect();
        let first = clip.frames.start + range.start as u32;
        let times = lag.audio_times(first..first + range.len() as u32, rate);
        let controls =
            baseline_controls(rig.controls(), &retarget_map.controls(), &features, &times);
        let jaws = || controls.iter().map(|frame| frame[jaw]);
        let (low, high) = (jaws().fold(1.0, f32::min), jaws().fold(0.0, f32::max));
        let stabilised = tracked.stabilise(&track);
        let sample = |seconds: f64| (seconds * f64::from(SAMPLE_RATE)).round() as i64;
        spans.push(sample(times[0])..sample(times[0] + rate.seconds(range.len() as u32)));
        packed.push(json!({
            "label": format!("at {}", format_time(rate.seconds(first))),
            "first_frame": first,
            "fps": rate.per_second(),
            "pictures": footage::pack_frames(recording, first, tracked, &track.frames, pack),
            "points": pack.quantised(stabilised.iter().flat_map(|frame| vertices.iter().flat_map(|&vertex| frame[vertex as usize].to_array()))),
            "jaw": Vec::from_iter(jaws().map(|value| ((value - low) / (high - low).max(MIN_JAW_RANGE)).powf(JAW_CONTRAST))),
            "opening": openings[range],
            "loudness": Vec::from_iter(times.iter().map(|&time| energies.loudness_at(time).unwrap_or(MIN_DB).max(MIN_DB))),
        }));
    }
    let audio = excerpts(Audio::File(&recording.files.audio), &spans)?;
    for (excerpt, samples) in packed.iter_mut().zip(audio) {
        excerpt["sound"] = pack.quantised(samples);
    }
    Ok(json!({
        "camera": Camera { centre: (mouth + Vec3::Y * 0.15 * width).into(), height: footage::VIEW_HEIGHT * width },
        "tracker": pack.surface(&alive_rig::Look::plain(&triangles, vertices.len(), TRACKER_GREY)),
        "curves": [],
        "excerpts": packed,
    }))
}

/// Picks evenly spaced clips from each section, so that a reviewer can see the lag drift.
fn pick_clips(plan: &Plan, index: usize) -> Vec<&Clip> {
    let (clips, sections) =
        (plan.project.lag_clips(index), plan.project.recordings[index].section_starts.len());
    let picks = clips.chunk_by(|a, b| a.section == b.section).flat_map(|section| {
        let count = EXCERPT_COUNT.div_ceil(sections).min(section.len());
        (0..count).map(move |slot| &section[(2 * slot + 1) * section.len() / (2 * count)].clip)
    });
    picks.collect()
}

/// Returns the run of at most `frames` frames in which the mouth moves most.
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
