use alive_project::ProjectError;
use std::path::Path;

use alive_fit::{Footage, TrackedFace};
use alive_footage::{
    Clip, FirstFrames, FlameModel, Source, check_point_counts, is_mediapipe, read_faces,
    vertex_sequence_size,
};
use alive_release::is_named_as_sound;
use alive_speech::BandEnergies;
use anyhow::Result;

use super::findings::{Findings, unrecognised};

/// Only the length of a pause depends on it, and a clip does not state its own.
const USUAL_FPS: f64 = 30.0;

pub(super) fn source(path: &Path) -> Result<Source> {
    Ok(Source::find(path, "", None, &FirstFrames::new())?)
}

pub(super) fn tracks(path: &Path, findings: &mut Findings) -> Result<()> {
    findings.kind = "tracked footage";
    let needs = match source(path)? {
        Source::Clips(clips) => return clips_of(path, &clips, findings),
        Source::LiveLink(file) => {
            let take = alive_motion::read_take(&file)?;
            findings.kind = "a Live Link Face take";
            let (rows, rate, base) = (take.rows.len(), take.rate, take.base);
            findings.add(
                "rows",
                format!("{rows}, {rate} a second, on a timecode of {base} frames a second"),
            );
            let frames = Vec::from_iter(take.frames().map(|(frame, _)| frame));
            findings.add("gaps", frames.windows(2).filter(|pair| pair[0] + 1 != pair[1]).count());
            findings.add("weights", take.names.len());
            "its .mov as `video`"
        }
        Source::Vhap(file) => {
            findings.kind = "VHAP's FLAME parameters";
            findings.add("last epoch", file.display());
            "`fps` (usually 25), and your FLAME model as `flame`"
        }
        Source::Vertices(files) => {
            let (frames, points) = vertex_sequence_size(&files[0].1)?;
            findings.add("frames", format!("{frames}, of {points} points"));
            "the mesh's triangles as `faces`, unless they are MediaPipe's"
        }
        Source::Harvested(files) | Source::LongClips(files) => {
            findings.add("clips", format!("{}, placed by sequences.json", files.len()));
            "your FLAME model as `flame`, or the mesh's triangles as `faces`"
        }
    };
    findings.add("use", format!("Name it as a recording's `tracks`, and give {needs}."));
    Ok(())
}

pub(super) fn flame(path: &Path, findings: &mut Findings) -> Result<()> {
    let model = FlameModel::read(path)?;
    findings.kind = "a FLAME model";
    findings.add("points", format!("{}, in {} triangles", model.points(), model.faces().len()));
    findings.add("use", "Name it as `flame` in a profile.");
    Ok(())
}

fn clips_of(path: &Path, clips: &[Clip], findings: &mut Findings) -> Result<()> {
    check_point_counts(&Vec::from_iter(clips))?;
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
    TrackedFace::from_footage(&footage).map_err(ProjectError::fit(path))?;
    findings.add("found", "a mouth that opens and shuts");
    findings.add("use", "Name it as a recording's `tracks`.");
    Ok(())
}

pub(super) fn faces(path: &Path, findings: &mut Findings) -> Result<()> {
    let corners = alive_files::arrays::read_npy::<u32>(path, &[None, Some(3)])?;
    findings.kind = "a tracked mesh's triangles";
    let points = corners.iter().max().map_or(0, |&last| u64::from(last) + 1);
    findings.add("triangles", format!("{}, on {points} points", corners.len() / 3));
    findings.add("use", "Name it as `faces` in a profile.");
    Ok(())
}

pub(super) fn sound(path: &Path, findings: &mut Findings) -> Result<()> {
    let rate = alive_media::frame_rate(path);
    // ffmpeg takes any text file for a video of that text.
    let energies = match BandEnergies::from_file(path) {
        Err(_) if !is_named_as_sound(path) => {
            return Err(unrecognised(path));
        }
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
        return Err(alive_motion::MotionError::Silent { path: path.into() }.into());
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
