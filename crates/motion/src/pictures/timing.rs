//! Draws the timing review: video, tracker and rig on the frames where a wrong lag shows most.

use alive_fit::{LagReport, OpeningTrace, SyncFrame, TrackedFace, pick_sync_frames};
use alive_lipsync::baseline_controls;
use alive_media::{FrameRate, VideoStills};
use alive_project::{Project, format_time};
use alive_render::{Camera, Cell, Colour, LineChart, Painter, RgbImage, Row, Series, Sheet};
use alive_rig::{RetargetMap, Rig};
use alive_speech::SpeechFeatures;
use glam::{Vec2, Vec3, Vec3Swizzles};
use image::imageops::{FilterType, crop_imm, resize};
use rayon::prelude::*;

use crate::Result;
use crate::pictures::cells::{rig_cell, texts, tracker_cell};

const CELL: (u32, u32) = (270, 180);
const ROWS: usize = 6;
/// The height of each mouth close-up, in mouth widths.
const VIEW_HEIGHT: f32 = 1.7;
const TRACE_SECONDS: f64 = 0.4;
/// The jaw is normalised to its range within this many 10 ms steps on each side of a frame.
const JAW_STEPS: i32 = 12;
pub(crate) const MAX_JAW_OPEN: f32 = 0.4;
const INSTRUCTIONS: &str = "In nearly every row, all three mouths should be open together or shut \
    together. The rig is moved by the sound alone, at the measured lag. On the right, the tracked \
    opening (blue) and the jaw from the sound (orange) should rise and fall together.";

pub(crate) struct TimingSheet<'a> {
    pub project: &'a Project,
    pub recording: usize,
    pub rig: &'a Rig,
    pub painter: Painter,
    pub retarget_map: &'a RetargetMap,
    pub tracked: TrackedFace,
    pub reports: Vec<LagReport>,
    pub features: SpeechFeatures,
    pub traces: &'a [OpeningTrace],
    pub warnings: Vec<String>,
}

impl TimingSheet<'_> {
    pub fn draw(self) -> Result<RgbImage> {
        let Self { project, rig, painter, tracked, reports, features, traces, .. } = self;
        let recording = &project.recordings[self.recording];
        let (clips, stills) = (project.clips_of(self.recording), recording.stills());
        let width = tracked.mouth.shape(&tracked.rest).width;
        let centre = tracked.mouth.centre(&tracked.rest) - Vec3::Y * 0.1 * width;
        let camera = Camera { centre, yaw_degrees: 0.0, height: VIEW_HEIGHT * width, pixels: CELL };

        let row = |moment: SyncFrame| -> Result<Row> {
            let (trace, lag) =
                (&traces[moment.trace_index], reports[clips[moment.trace_index].section].peak.lag);
            let frame = trace.first_frame + moment.frame_index as u32;
            let seconds = recording.rate.seconds(frame);
            let track = clips[moment.trace_index].clip.read()?;
            let curves = self.retarget_map.controls();
            let jaw_control = rig.control_for("jawOpen").expect("the reshaped rig has a jaw");
            let jaw_at = |offset: f64| {
                let time = lag.audio_time(seconds + offset);
                baseline_controls(rig.controls(), &curves, &features, &[time])[0][jaw_control]
            };
            let jaw = normalised_jaw(&jaw_at);
            let posed = rig.pose(&rig.arkit_values(&[("jawOpen", MAX_JAW_OPEN * jaw * jaw)]));
            let cells = vec![
                video_cell(stills.as_ref(), frame, &tracked, &track.frames[moment.frame_index]),
                tracker_cell(&tracked, &tracked.stabilise(&track)[moment.frame_index], &camera),
                rig_cell(&painter, &posed, &camera),
                Cell::Chart(moment_chart(trace, moment.frame_index, recording.rate, &jaw_at)),
            ];
            let state = if moment.is_open { "open" } else { "shut" };
            Ok(Row {
                label: vec![state.into(), format_time(seconds), format!("frame {frame}")],
                cells,
            })
        };
        let (mut moments, mut offset) = (Vec::new(), 0);
        for section in recording.by_section(traces) {
            let picks = pick_sync_frames(section, recording.rate, (ROWS / reports.len()).max(2));
            moments.extend(
                picks.into_iter().map(|m| SyncFrame { trace_index: offset + m.trace_index, ..m }),
            );
            offset += section.len();
        }
        let (lag, labels) = match &reports[..] {
            [report] => (format!("lag {}", report.peak.lag), vec![String::new()]),
            reports => {
                let start =
                    |&frame: &u32| format!("from {}", format_time(recording.rate.seconds(frame)));
                let labels = recording.section_starts.iter().map(start).collect();
                (format!("{} sections", reports.len()), labels)
            }
        };
        let lag_notes = reports.iter().zip(&labels).map(describe_lag);
        let sheet = Sheet {
            title: format!("{}, {}: {lag}", project.creator.name, recording.files.name),
            notes: [INSTRUCTIONS.into()].into_iter().chain(lag_notes).collect(),
            warnings: self.warnings,
            chart: Some(correlation_chart(&reports, &labels)),
            headings: texts(["video", "tracker", "rig, from the sound", "ms around the moment"]),
            cell_size: CELL,
            rows: moments.into_par_iter().map(row).collect::<Result<_>>()?,
        };
        Ok(sheet.draw()?)
    }
}

/// Returns the jaw's opening at offset 0, rescaled so that it spans 0 to 1 around that moment.
///
/// A driver can leave the mouth ajar on consonants, which would look like a wrong lag.
fn normalised_jaw(jaw_at: &dyn Fn(f64) -> f32) -> f32 {
    let nearby = (-JAW_STEPS..=JAW_STEPS).map(|step| jaw_at(f64::from(step) / 100.0));
    let (low, high) =
        nearby.fold((1.0f32, 0.0f32), |(low, high), jaw| (low.min(jaw), high.max(jaw)));
    (jaw_at(0.0) - low) / (high - low).max(0.05)
}

/// `label` names the section. It is empty if the recording has only one section.
pub(crate) fn describe_lag((report, label): (&LagReport, &String)) -> String {
    let thirds = report.thirds.map(|third| {
        format!("{:+}{}", third.lag.milliseconds(), if third.clear { "" } else { " (unclear)" })
    });
    let lag = report.peak.lag;
    let section = if label.is_empty() { String::new() } else { format!("Lag {label}: {lag}. ") };
    format!(
        "{section}Peak r = {:.2}, {} ms wide. By thirds: {} ms.",
        report.peak.r,
        report.peak.width_ms,
        thirds.join(", ")
    )
}

fn correlation_chart(reports: &[LagReport], labels: &[String]) -> LineChart {
    let series = reports.iter().zip(labels).enumerate().map(|(section, (report, label))| Series {
        name: label.clone(),
        colour: Colour::nth(section),
        points: report.curve.iter().map(|&(ms, r)| (ms as f32, r)).collect(),
    });
    LineChart {
        x_label: "trial lag in ms (positive: the sound is late)".into(),
        y_label: "r, sound and mouth".into(),
        series: series.collect(),
        mark: (reports.len() == 1).then(|| reports[0].peak.lag.milliseconds() as f32),
    }
}

/// Plots the tracked opening and the driver's jaw around one frame, each scaled to 0..1.
fn moment_chart(
    trace: &OpeningTrace,
    index: usize,
    rate: FrameRate,
    jaw_at: &dyn Fn(f64) -> f32,
) -> LineChart {
    let offset = |other: usize| rate.seconds(other as f64 - index as f64);
    let openings =
        trace.openings.iter().enumerate().map(|(other, &opening)| (offset(other), opening));
    let jaw = (-100..=100).map(|step| f64::from(step) / 100.0).map(|at| (at, jaw_at(at)));
    let series = |colour: Colour, points: Vec<(f64, f32)>| {
        let window = || points.iter().filter(|(offset, _)| offset.abs() <= TRACE_SECONDS + 1e-6);
        let (low, high) =
            window().fold((f32::MAX, f32::MIN), |(low, high), &(_, v)| (low.min(v), high.max(v)));
        let points = window().map(|&(offset, value)| {
            (1000.0 * offset as f32, (value - low) / (high - low).max(1e-9))
        });
        Series { name: String::new(), colour, points: points.collect() }
    };
    let series =
        vec![series(Colour::Orange, jaw.collect()), series(Colour::Blue, openings.collect())];
    LineChart { series, mark: Some(0.0), ..Default::default() }
}

fn video_cell(
    stills: Option<&VideoStills>,
    frame: u32,
    face: &TrackedFace,
    points: &[Vec3],
) -> Cell {
    let missing = |reason: &str| Cell::Note(format!("The video column is missing: {reason}."));
    let Some(stills) = stills else { return missing("the profile names no video") };
    if !alive_media::has_ffmpeg() {
        return missing("ffmpeg was not found on PATH");
    }
    let Ok(picture) = stills.frame(frame) else {
        return missing("ffmpeg could not read this frame");
    };
    let size = Vec2::new(picture.width() as f32, picture.height() as f32);
    let widths = VIEW_HEIGHT * Vec2::new(CELL.0 as f32 / CELL.1 as f32, 1.0);
    let (corner, span) = mouth_crop(face, points, size, widths).unwrap_or((Vec2::ZERO, size));
    let crop = crop_imm(&picture, corner.x as u32, corner.y as u32, span.x as u32, span.y as u32);
    let scale = (Vec2::new(CELL.0 as f32, CELL.1 as f32) / span).min_element();
    let pixels = (span * scale).round().max(Vec2::ONE).as_uvec2();
    Cell::Image(resize(&crop.to_image(), pixels.x, pixels.y, FilterType::CatmullRom))
}

/// Returns the top-left corner and size of a crop around the mouth. `widths` is the desired size
/// in mouth widths. Returns `None` if `points` do not seem to be in the image's pixel coordinates.
pub(crate) fn mouth_crop(
    face: &TrackedFace,
    points: &[Vec3],
    size: Vec2,
    widths: Vec2,
) -> Option<(Vec2, Vec2)> {
    let corners = [0, face.mouth.upper.len() - 1].map(|end| face.mouth.upper[end].at(points));
    let full_span = widths * corners[0].distance(corners[1]);
    let span = full_span.min(size);
    let centre = face.mouth.centre(points).xy();
    let in_pixels = face.up_direction(points).y < -0.5
        && (0.04 * size.y..size.y).contains(&full_span.y)
        && centre.cmpgt(0.1 * size).all()
        && centre.cmplt(size).all();
    in_pixels.then(|| ((centre - span / 2.0).clamp(Vec2::ZERO, size - span), span))
}
