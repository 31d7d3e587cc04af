//! Describes tracks, captures and audio for `alive inspect`.

use std::path::Path;

use alive_fit::{Footage, TrackedFace};
use alive_footage::{
    Clip, FirstFrames, FlameModel, Source, check_point_counts, is_mediapipe, read_faces,
    vertex_sequence_size,
};
use alive_project::ProjectError;
use alive_release::has_audio_extension;
use alive_speech::BandEnergies;
use anyhow::Result;

use super::findings::{Findings, unrecognised};

/// Clips do not store their frame rate. This guess only affects how pauses are detected.
const ASSUMED_FPS: f64 = 30.0;

pub(super) fn has_tracks(path: &Path) -> bool {
    alive_footage::track_files(path).is_ok() || find_source(path).is_ok()
}

fn find_source(path: &Path) -> Result<Source> {
    Ok(Source::find(path, "", None, &FirstFrames::new())?)
}

pub(super) fn describe_tracks(path: &Path, findings: &mut Findings) -> Result<()> {
    findings.kind = "tracked footage";
    let needs = match find_source(path)? {
        Source::Clips(clips) => return describe_clips(path, &clips, findings),
        Source::LiveLink(file) => {
            let take = alive_motion::read_take(&file)?;
            findings.kind = "a Live Link Face take";
            let (rows, rate, base) = (take.rows.len(), take.rate, take.base);
            let timecode = format!("on a timecode of {base} frames a second");
            findings.add("rows", format!("{rows}, {rate} a second, {timecode}"));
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
            let (frames, vertices) = vertex_sequence_size(&files[0].1)?;
            findings.add("frames", format!("{frames}, of {vertices} points"));
            "the mesh's triangles as `faces`, unless they are MediaPipe's"
        }
        Source::Sequences(files) | Source::LongClips(files) => {
            findings.add("clips", format!("{}, placed by sequences.json", files.len()));
            "your FLAME model as `flame`, or the mesh's triangles as `faces`"
        }
    };
    findings.add("use", format!("Set a recording's `tracks` to this path, and give {needs}."));
    Ok(())
}

pub(super) fn describe_flame(path: &Path, findings: &mut Findings) -> Result<()> {
    let model = FlameModel::read(path)?;
    findings.kind = "a FLAME model";
    findings.add("points", format!("{}, in {} triangles", model.points(), model.faces().len()));
    findings.add("use", "Set `flame` to this file's path in a profile.");
    Ok(())
}

fn describe_clips(path: &Path, clips: &[Clip], findings: &mut Findings) -> Result<()> {
    check_point_counts(&Vec::from_iter(clips))?;
    let (first, frames) = (&clips[0], clips.iter().map(|clip| clip.frames.len()).sum::<usize>());
    let last = clips[clips.len() - 1].frames.end - 1;
    let (count, start) = (clips.len(), first.frames.start);
    findings.add("clips", format!("{count}, with {frames} frames from {start} to {last}"));
    let tracker = if is_mediapipe(first.points) { ", as MediaPipe gives" } else { "" };
    findings.add("points", format!("{}{tracker}", first.points));
    let rest =
        if first.read()?.neutral.is_some() { "its own `neutral`" } else { "taken from its pauses" };
    findings.add("resting face", rest);

    let faces = read_faces(None, first)?;
    if faces.is_none() && !is_mediapipe(first.points) {
        clips.iter().try_for_each(|clip| clip.read().map(drop))?;
        let usage = "Set a recording's `tracks` to this path, and `faces` to the mesh's triangles.";
        findings.add("use", usage);
        return Ok(());
    }
    let footage = Footage {
        rates: vec![ASSUMED_FPS; clips.len()],
        read: &|clip| clips[clip].read(),
        faces: faces.as_deref(),
    };
    TrackedFace::from_footage(&footage).map_err(ProjectError::from_fit(path))?;
    findings.add("found", "a mouth that opens and shuts");
    findings.add("use", "Set a recording's `tracks` to this path.");
    Ok(())
}

pub(super) fn describe_triangles(path: &Path, findings: &mut Findings) -> Result<()> {
    let indices = alive_files::arrays::read_npy::<u32>(path, &[None, Some(3)])?;
    findings.kind = "a tracked mesh's triangles";
    let vertices = indices.iter().max().map_or(0, |&last| u64::from(last) + 1);
    findings.add("triangles", format!("{}, on {vertices} points", indices.len() / 3));
    findings.add("use", "Set `faces` to this file's path in a profile.");
    Ok(())
}

pub(super) fn describe_audio(path: &Path, findings: &mut Findings) -> Result<()> {
    let rate = alive_media::frame_rate(path);
    // ffmpeg accepts even a text file as video, so its error would mislead here.
    // An unreadable file without an audio extension is reported as unrecognised instead.
    let energies = match BandEnergies::from_file(path) {
        Err(_) if !has_audio_extension(path) => return Err(unrecognised(path)),
        energies => energies,
    };
    if let Some(rate) = rate {
        findings.kind = "a video";
        let tracked = alive_footage::tracking::clip_rate(&alive_media::frame_times(path));
        let text = match tracked {
            Some(tracked) => format!("{tracked} frames a second, as a build tracks it"),
            None => format!("{} frames a second on average", (1000.0 * rate).round() / 1000.0),
        };
        findings.add("picture", text);
    }
    let energies = energies?;
    findings.kind = if rate.is_some() { "a video with sound" } else { "a sound" };
    let seconds = energies.seconds;
    findings.add("sound", format!("{seconds:.2} s, which is mixed to one channel at 16 kHz"));
    if !energies.has_speech {
        return Err(alive_motion::MotionError::Silent { path: path.into() }.into());
    }
    let key = if rate.is_some() { "video" } else { "sound" };
    findings.add("use", format!("Set a recording's `{key}` to this path, or `perform` it."));
    Ok(())
}
