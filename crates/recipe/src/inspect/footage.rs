use std::path::Path;

use alive_fit::{Footage, TrackedFace};
use alive_footage::{FirstFrames, check_point_counts, is_mediapipe, list_clips, read_faces};
use alive_speech::BandEnergies;

use super::Findings;
use crate::{Error, Result};

/// Only the length of a pause depends on it, and a clip does not state its own.
const USUAL_FPS: f64 = 30.0;

pub(super) fn tracks(path: &Path, findings: &mut Findings) -> Result<()> {
    findings.kind = "tracked footage";
    let clips = list_clips(path, &FirstFrames::new())?;
    check_point_counts(&Vec::from_iter(&clips))?;
    let (first, frames) = (&clips[0], clips.iter().map(|clip| clip.frames.len()).sum::<usize>());
    let last = clips[clips.len() - 1].frames.end - 1;
    findings.add(
        "clips",
        format!("{}, with {frames} frames from {} to {last}", clips.len(), first.frames.start),
    );
    findings.add(
        "points",
        format!(
            "{}{}",
            first.points,
            if is_mediapipe(first.points) { ", as MediaPipe gives" } else { "" }
        ),
    );
    let rest =
        if first.read()?.neutral.is_some() { "its own `neutral`" } else { "taken from its pauses" };
    findings.add("resting face", rest);

    let faces = read_faces(None, first)?;
    if faces.is_none() && !is_mediapipe(first.points) {
        clips.iter().try_for_each(|clip| clip.read().map(drop))?;
        findings.add(
            "use",
            "Name it as a recording's `tracks`, and give the mesh's triangles as `faces`.",
        );
        return Ok(());
    }
    let footage = Footage {
        rates: vec![USUAL_FPS; clips.len()],
        read: &|clip| clips[clip].read(),
        faces: faces.as_deref(),
    };
    TrackedFace::study(&footage).map_err(Error::fit(path))?;
    findings.add("found", "a mouth that opens and shuts");
    findings.add("use", "Name it as a recording's `tracks`.");
    Ok(())
}

pub(super) fn faces(path: &Path, findings: &mut Findings) -> Result<()> {
    let corners = alive_arrays::read_npy::<u32>(path, &[None, Some(3)])?;
    findings.kind = "a tracked mesh's triangles";
    let points = corners.iter().max().map_or(0, |&last| u64::from(last) + 1);
    findings.add("triangles", format!("{}, on {points} points", corners.len() / 3));
    findings.add("use", "Name it as `faces` in a profile.");
    Ok(())
}

pub(super) fn sound(path: &Path, findings: &mut Findings) -> Result<()> {
    let rate = alive_media::frame_rate(path);
    let is_named_as_sound =
        ["wav", "flac", "mp3", "ogg", "opus", "m4a", "aac", "aiff", "mp4", "mov", "mkv"]
            .iter()
            .any(|known| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(known)));
    // ffmpeg takes any text file for a video of that text.
    let energies = match BandEnergies::of_file(path) {
        Err(_) if !is_named_as_sound => return Err(Error::Unrecognised { path: path.into() }),
        energies => energies,
    };
    if let Some(rate) = rate {
        findings.kind = "a video";
        findings.add("picture", format!("{} frames a second", (1000.0 * rate).round() / 1000.0));
    }
    let energies = energies?;
    findings.kind = if rate.is_some() { "a video with sound" } else { "a sound" };
    findings.add(
        "sound",
        format!("{:.2} s, which is mixed to one channel at 16 kHz", energies.seconds),
    );
    if !energies.has_speech {
        return Err(Error::Silent { path: path.into() });
    }
    findings.add(
        "use",
        format!(
            "Name it as a recording's `{}`, or perform it.",
            if rate.is_some() { "video" } else { "sound" }
        ),
    );
    Ok(())
}
