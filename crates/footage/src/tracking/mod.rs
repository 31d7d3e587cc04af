//! Tracking one face through a video with Google's MediaPipe, and cutting the track into clips.

mod detections;
mod environment;
mod follow;
mod tracker;

use std::ops::Range;
use std::path::{Path, PathBuf};

use alive_media::FrameRate;

use crate::{Cutter, EvenClock, FootageError, usual_rate};
use detections::Journal;

pub use environment::{Environment, Maker};
pub use follow::Lost;

/// Pictures of a video with a variable rate can be this far apart, and still show how lips move.
const MAX_GAP_SECONDS: f64 = 0.11;
/// Slow motion is thinned out to this.
const MAX_FPS: f64 = 61.0;

#[derive(Debug, thiserror::Error)]
pub enum TrackError {
    #[error("{}: tracking needs Python 3.9 to 3.12, or uv, and neither was found. Install one; `alive doctor` says how", .0.display())]
    NoPython(PathBuf),
    #[error(
        "{}: MediaPipe could not be installed there ({cause}). Check the network and the disk, or set \
         ALIVE_TRACKER_PYTHON to a Python that has mediapipe 0.10.14", path.display()
    )]
    Install { path: PathBuf, cause: String },
    #[error(
        "{}: the tracker stopped ({cause}). Run the command again to resume; `alive doctor` checks it",
        python.display()
    )]
    Stopped { python: PathBuf, cause: String },
    #[error(
        "{}: shows no face that looks towards the camera for half a second. Film one person from \
         the front, with the face at least a fifth of the picture's height", .0.display()
    )]
    NoFace(PathBuf),
    #[error("{}: {cause}. Check its permissions and the free disk space", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error(transparent)]
    Array(#[from] alive_files::arrays::ArrayError),
    #[error(transparent)]
    Footage(#[from] FootageError),
    #[error(transparent)]
    Media(#[from] alive_media::MediaError),
}

type Result<T> = std::result::Result<T, TrackError>;

fn io_error(path: &Path) -> impl Fn(std::io::Error) -> TrackError {
    move |cause| TrackError::Io { path: path.into(), cause }
}

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// Once on a machine, and before anything is downloaded.
    Installing {
        folder: &'a Path,
    },
    Resumed {
        seconds: f64,
    },
    Tracked {
        seconds: f64,
        of: f64,
    },
}

pub struct Request<'a> {
    pub video: &'a Path,
    /// The clock of the clips, if it is not to be the video's usual rate.
    pub rate: Option<FrameRate>,
    /// Where the clips go. Their points are in the pixels of the upright picture.
    pub out: &'a Path,
    /// What is tracked so far is kept here, and taken up again.
    pub scratch: &'a Path,
}

pub struct Tracked {
    pub rate: FrameRate,
    pub seconds: f64,
    pub clips: Vec<Range<u32>>,
    /// The seconds that were left out, each stretch with its reason.
    pub lost: Vec<(Lost, Range<f64>)>,
}

pub fn track(request: &Request, progress: &dyn Fn(Progress)) -> Result<Tracked> {
    let journal = Journal::of(request.video, request.scratch, progress)?;
    let mut glances = Vec::new();
    journal.each(|sighting| {
        glances.push(follow::Glance::of(sighting));
        Ok(())
    })?;
    let (times, followed) =
        (Vec::from_iter(glances.iter().map(|g| g.seconds)), follow::follow(&glances));
    let no_face = || TrackError::NoFace(request.video.into());
    let own = usual_rate(&times).ok_or_else(no_face)?.per_second();
    let thinned = || FrameRate::try_from(own / (own / MAX_FPS).ceil()).ok();
    let rate = request.rate.or_else(thinned).ok_or_else(no_face)?;

    let mut clock = EvenClock::new(rate, MAX_GAP_SECONDS.max(1.5 / own));
    let (mut cutter, mut faces) = (Cutter::new(request.out, rate), followed.iter());
    journal.each(|sighting| {
        let Some(&Ok(face)) = faces.next() else {
            clock.cut();
            return Ok(cutter.end_clip()?);
        };
        let points = Vec::from_iter(sighting.faces[face].iter().flat_map(|point| point.to_array()));
        let frames = clock.frames_to(sighting.seconds, &points);
        Ok(frames.into_iter().try_for_each(|(frame, points)| cutter.push(frame, points))?)
    })?;
    let clips = Some(cutter.finish()?).filter(|clips| !clips.is_empty()).ok_or_else(no_face)?;

    let each = Vec::from_iter(followed.iter().map(|face| face.err()).zip(&times));
    let runs = each.chunk_by(|a, b| a.0 == b.0);
    let lost =
        runs.filter_map(|run| Some((run[0].0?, *run[0].1..run[run.len() - 1].1 + 1.0 / own)));
    Ok(Tracked { rate, seconds: times[times.len() - 1] + 1.0 / own, clips, lost: lost.collect() })
}
