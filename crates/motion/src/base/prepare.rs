//! Tracks a video, and stores each clip's audio and its motion on the base's head.

use std::ops::Range;
use std::path::{Path, PathBuf};

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_files::{FileError, disk, hashes};
use alive_fit::{FitError, Footage, Identity, OpeningTrace, Shaping, TrackedFace, reshape};
use alive_footage::tracking::{Progress, Request, TrackError, track};
use alive_footage::{Clip, FirstFrames, list_clips};
use alive_math::SurfacePoint;
use alive_media::{FrameRate, SAMPLE_RATE};
use alive_project::{Event, Observer, Settings};
use alive_retarget::{Correspondence, Motion, MouthShape};
use alive_speech::drivers::{Audio, excerpts};
use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::head::BaseHead;
use crate::steps::inputs::speech_energies;
use crate::{MotionError, Result};

/// Raise this when a change alters what is stored, so that videos are prepared again.
const REVISION: u32 = 1;
const SUMMARY: &str = "video.json";
/// A clip's audio reaches this far past its frames, which covers any lag and some context.
pub(super) const MARGIN_SECONDS: f64 = 1.4;
/// The audio of this many clips is in memory at once.
const CLIPS_PER_PASS: usize = 200;

/// A prepared video. Its clips are on disk.
#[derive(Serialize, Deserialize)]
pub(super) struct Prepared {
    #[serde(skip)]
    folder: PathBuf,
    pub rate: FrameRate,
    pub clips: Vec<Range<u32>>,
}

pub(super) struct ClipData {
    /// How far each of the head's scored vertices is from rest, in each frame.
    pub displacements: Motion,
    pub mouths: Vec<MouthShape>,
    /// The audio, from `MARGIN_SECONDS` before the first frame.
    pub samples: Vec<f32>,
}

/// The result of work on one video. An inner error is the reason to go on without that video.
pub(super) type Usable<T> = Result<std::result::Result<T, String>>;

impl Prepared {
    /// Reuses what `cache` holds for a file with the same contents.
    pub fn open(
        video: &Path,
        cache: &Path,
        head: &BaseHead,
        settings: &Settings,
        observer: Observer,
    ) -> Usable<Self> {
        let folder = match hashes::hash_file(video) {
            Ok(hash) => cache.join(format!("{hash:.16}-{REVISION}")),
            Err(error) => return Ok(Err(error.to_string())),
        };
        if let Ok(prepared) = disk::read_json(&folder.join(SUMMARY)) {
            return Ok(Ok(Self { folder, ..prepared }));
        }
        // Copies of one video can be prepared at the same time, so each path gets its own folder.
        let partial = disk::temp_path(&folder, &hashes::hash_value(&video.to_string_lossy())[..8]);
        let outcome = prepare(video, &partial, head, settings, observer);
        if let Ok(Ok(_)) = outcome
            && let Err(cause) = std::fs::rename(&partial, &folder)
            && !folder.join(SUMMARY).exists()
        {
            return Err(FileError::io(&folder)(cause).into());
        }
        disk::remove(&partial)?;
        Ok(outcome?.map(|prepared| Self { folder, ..prepared }))
    }

    pub fn seconds(&self) -> f64 {
        self.rate.seconds(self.clips.iter().map(|clip| clip.len() as f64).sum::<f64>())
    }

    fn open_clip(&self, clip: usize) -> Result<NpzReader> {
        Ok(NpzReader::open(&clip_path(&self.folder, clip))?)
    }

    pub fn read(&self, clip: usize) -> Result<ClipData> {
        let mut file = self.open_clip(clip)?;
        Ok(ClipData {
            displacements: file.point_sets("displacements")?,
            mouths: read_mouths(&mut file)?,
            samples: file.list("samples")?,
        })
    }

    pub fn openings(&self) -> Result<Vec<OpeningTrace>> {
        let trace = |(clip, frames): (usize, &Range<u32>)| {
            let openings =
                read_mouths(&mut self.open_clip(clip)?)?.iter().map(MouthShape::opening).collect();
            Ok(OpeningTrace { first_frame: frames.start, openings })
        };
        self.clips.iter().enumerate().map(trace).collect()
    }
}

fn clip_path(folder: &Path, clip: usize) -> PathBuf {
    folder.join(format!("clip{clip}.npz"))
}

fn read_mouths(file: &mut NpzReader) -> Result<Vec<MouthShape>> {
    let values: Vec<f32> = file.flat("mouths", &[None, Some(4)])?;
    let mouth = |&[a, b, c, width]: &[f32; 4]| MouthShape { gaps: [a, b, c], width };
    Ok(values.as_chunks().0.iter().map(mouth).collect())
}

fn prepare(
    video: &Path,
    folder: &Path,
    head: &BaseHead,
    settings: &Settings,
    observer: Observer,
) -> Usable<Prepared> {
    match speech_energies(video) {
        Err(MotionError::Silent { .. }) => {
            return Ok(Err(format!("{}: is silent", video.display())));
        }
        Err(error) => return Ok(Err(error.to_string())),
        Ok(_) => {}
    }
    let [tracks, scratch] = ["tracks", "scratch"].map(|name| folder.join(name));
    disk::fill_folder(&tracks, || Ok::<_, FileError>(()))?;
    let request = Request { video, rate: None, out: &tracks, scratch: &scratch };
    let summary = match track(&request, &|progress| {
        if let Progress::Installing { folder } = progress {
            observer(Event::InstallingTracker { folder })
        }
    }) {
        Err(error @ (TrackError::NoFace(_) | TrackError::Media(_)))
            if alive_media::has_ffmpeg() =>
        {
            return Ok(Err(error.to_string()));
        }
        summary => summary?,
    };
    let clips = list_clips(&tracks, &FirstFrames::new())?;
    let Identity { tracked, correspondence, .. } = match fit(&clips, summary.rate, head, settings) {
        Err(FitError::Footage(error)) => return Err(error.into()),
        Err(_) => {
            return Ok(Err(format!("{}: shows no mouth that opens and shuts", video.display())));
        }
        Ok(identity) => identity,
    };
    let matches = match_vertices(head, &correspondence);
    let sample = |frame: u32, margin: f64| {
        ((summary.rate.seconds(frame) + margin) * f64::from(SAMPLE_RATE)).round() as i64
    };
    let span = |clip: &Clip| {
        sample(clip.frames.start, -MARGIN_SECONDS)..sample(clip.frames.end, MARGIN_SECONDS)
    };
    for (pass, clips) in clips.chunks(CLIPS_PER_PASS).enumerate() {
        let audio = excerpts(Audio::File(video), &Vec::from_iter(clips.iter().map(span)))?;
        for ((index, clip), samples) in (pass * CLIPS_PER_PASS..).zip(clips).zip(audio) {
            let motion = alive_fit::displacements(&correspondence, &tracked, &clip.read()?);
            let on_head = |frame: &Vec<Vec3>| matches.iter().map(|point| point.at(frame)).collect();
            let mouths = motion.iter().map(|frame| correspondence.tracked_mouth(frame));
            let mut file = NpzWriter::create(&clip_path(folder, index))?;
            file.point_sets("displacements", &Vec::from_iter(motion.iter().map(on_head)))?;
            file.array(
                "mouths",
                &[motion.len(), 4],
                mouths.flat_map(|m| m.gaps.into_iter().chain([m.width])),
            )?;
            file.list("samples", &samples)?;
            file.finish()?;
        }
    }
    [&tracks, &scratch].into_iter().try_for_each(|folder| disk::remove(folder))?;
    let prepared = Prepared { folder: folder.into(), rate: summary.rate, clips: summary.clips };
    disk::write_json(&folder.join(SUMMARY), &prepared)?;
    Ok(Ok(prepared))
}

fn fit(
    clips: &[Clip],
    rate: FrameRate,
    head: &BaseHead,
    settings: &Settings,
) -> Result<Identity, FitError> {
    let rates = vec![rate.per_second(); clips.len()];
    let face = TrackedFace::from_footage(&Footage {
        rates,
        read: &|clip| clips[clip].read(),
        faces: None,
    })?;
    reshape(&head.stock, &head.anatomy, &face, Shaping::Keep, &settings.identity, &|_, _| ())
}

/// A scored vertex that the tracker does not cover follows the nearest one that it does.
fn match_vertices(head: &BaseHead, correspondence: &Correspondence) -> Vec<SurfacePoint> {
    let nearest = |&vertex: &u32| {
        let rest = head.stock.rest();
        let distance = |other: u32| rest[other as usize].distance(rest[vertex as usize]);
        let covered = correspondence.rig_vertices.iter().zip(&correspondence.surface_points);
        *covered
            .min_by(|a, b| distance(*a.0).total_cmp(&distance(*b.0)))
            .expect("a fit covers the face")
            .1
    };
    head.vertices.iter().map(nearest).collect()
}
