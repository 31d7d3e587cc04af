//! The clips step, which tracks a video, poses the rig with a Live Link take, or converts tracks.

use std::ops::Range;
use std::path::Path;

use alive_files::disk;
use alive_footage::tracking::{GapReason, Progress, Request, TrackSummary};
use alive_footage::{Cutter, FlameModel, LiveLinkTake, Source, check_flame_edition};
use alive_media::FrameRate;
use alive_project::{
    CONTACT_SHEET, ClipSource, ClipsSummary, Event, Observer, Profile, RecordingFiles, Sources,
    format_time,
};
use alive_rig::{Retargeter, arkit};

use crate::pictures::contact::contact_sheet;
use crate::{MotionError, Result};

type ClipRanges = Vec<Range<u32>>;

/// Makes the clips of each recording that needs them. The caller must hold the creator's lock.
pub(crate) fn make_clips(sources: &Sources, observer: Observer) -> Result<()> {
    sources.make_clips(observer, |files, clip_source, out, scratch| {
        make_recording_clips(sources, files, clip_source, out, scratch, observer)
    })
}

fn make_recording_clips(
    Sources { creator, profile, .. }: &Sources,
    files: &RecordingFiles,
    clip_source: &ClipSource,
    out: &Path,
    scratch: &Path,
    observer: Observer,
) -> Result<ClipsSummary> {
    let progress = |done, total| observer(Event::Progress { done, total });
    match (&clip_source.source, clip_source.rate) {
        (None, rate) => {
            disk::write(&creator.tracked_clips().join(".gitignore"), b"*\n")?;
            let result = track(&Request { video: &files.tracks, rate, out, scratch }, observer)?;
            let summary = summarise(files, &result.clips, result.rate, &describe_gaps(&result))?;
            let sheet = contact_sheet(&creator.name, &summary, &files.tracks, &result, out)?;
            disk::write(&out.join(CONTACT_SHEET), &alive_render::png(&sheet)?)?;
            Ok(summary)
        }
        (Some(Source::LiveLink(path)), _) => {
            let take = read_take(path)?;
            let origin =
                format!("from Live Link Face, on a timecode of {} frames a second", take.base);
            summarise(files, &pose_take(&take, profile, out, &progress)?, take.rate, &origin)
        }
        (Some(source), rate) => {
            let rate = rate.expect("only a Live Link take has no known rate");
            if let (Source::Vhap(_), Some(model)) = (source, &profile.flame) {
                check_flame_edition(model, profile.flame_edition.as_deref())?;
            }
            let flame = profile.flame.as_deref().map(FlameModel::read).transpose()?;
            let mut cutter = Cutter::new(out, rate);
            source.convert(flame.as_ref(), &mut cutter, &progress)?;
            let origin = match &source.files()[..] {
                [(_, path)] => path.file_name().unwrap_or_default().to_string_lossy().into(),
                paths => format!("{} files", paths.len()),
            };
            summarise(files, &cutter.finish()?, rate, &format!("from {origin}"))
        }
    }
}

pub fn read_take(path: &Path) -> Result<LiveLinkTake> {
    Ok(LiveLinkTake::read(path, |name| arkit::canonical_name(name).is_some())?)
}

fn track(request: &Request, observer: Observer) -> Result<TrackSummary> {
    Ok(alive_footage::tracking::track(request, &|progress| {
        observer(match progress {
            Progress::Installing { folder } => Event::InstallingTracker { folder },
            Progress::Resumed { seconds } => Event::TrackingResumed { seconds },
            Progress::Tracked { seconds, total } => Event::Progress {
                done: (100.0 * seconds) as usize,
                total: (100.0 * total) as usize,
            },
        })
    })?)
}

fn pose_take(
    take: &LiveLinkTake,
    profile: &Profile,
    out: &Path,
    progress: &dyn Fn(usize, usize),
) -> Result<ClipRanges> {
    let rig = profile.stock_rig()?.rig;
    let anatomy = profile.anatomy(&rig)?;
    let retargeter = Retargeter::new(&Vec::from_iter(take.names.iter().map(String::as_str)), &rig);
    let frames = take.frames().enumerate().map(|(done, (frame, weights))| {
        progress(done, take.rows.len());
        (frame, retargeter.controls(&weights))
    });
    let face = rig.subset(&alive_fit::posed_vertices(&anatomy));
    Ok(alive_footage::write_posed_clips(&face, frames, take.rate, out)?)
}

fn describe_gaps(tracking: &TrackSummary) -> String {
    let totals = GapReason::ALL.into_iter().filter_map(|reason| {
        let gaps = tracking.gaps.iter().filter(|(cause, _)| *cause == reason);
        let seconds: f64 = gaps.map(|(_, seconds)| seconds.end - seconds.start).sum();
        (seconds > 0.0).then(|| format!("; {}: {seconds:.1} s", reason.description()))
    });
    format!("of a video of {}{}", format_time(tracking.seconds), String::from_iter(totals))
}

fn summarise(
    files: &RecordingFiles,
    clips: &ClipRanges,
    fps: FrameRate,
    origin: &str,
) -> Result<ClipsSummary> {
    if clips.is_empty() {
        return Err(MotionError::NothingTracked { path: files.tracks.clone() });
    }
    let seconds = fps.seconds(clips.iter().map(|clip| clip.len() as f64).sum::<f64>());
    let description =
        format!("{} in {} clips at {fps} fps, {origin}", format_time(seconds), clips.len());
    let recording = files.name.clone();
    Ok(ClipsSummary {
        recording,
        fps,
        clips: clips.len(),
        seconds,
        description,
        contact_sheet: None,
    })
}
