//! Draws the tracked face in one row, and each model's lip sync of the same frames below it.

use alive_fit::{OpeningTrace, TrackedFace, pick_sync_frames};
use alive_footage::Clip;
use alive_project::{Project, format_time};
use alive_render::{Camera, Colour, LineChart, Painter, RgbImage, Row, Series, Sheet};
use alive_retarget::{ControlRuns, MouthShape};
use alive_rig::Face;
use glam::Vec3;

use crate::Result;
use crate::pictures::cells::{rig_cell, texts, tracker_cell};

const CELL: (u32, u32) = (240, 290);
const COLUMNS: usize = 6;
const CHART_SECONDS: f64 = 9.0;

pub(crate) struct ModelRow<'a> {
    pub label: Vec<String>,
    /// The tracked face, aligned with the rig of `face`.
    pub tracked: &'a TrackedFace,
    pub face: &'a Face,
    pub controls: &'a ControlRuns,
    pub painter: &'a Painter,
}

/// Each clip comes with its recording's index.
type Clips<'a> = &'a [(usize, &'a Clip)];
type Mouths<'a> = &'a [Vec<MouthShape>];

pub(crate) fn mouth_sheet(
    project: &Project,
    clips: Clips,
    mouths: Mouths,
    models: &[ModelRow],
) -> Result<RgbImage> {
    let speech = match project.has_clips_in(alive_fit::Subset::Test) {
        true => "test clips, which it never trained on",
        false => "clips that it trained on",
    };
    let note = "The sharpest openings and closures of these clips, chosen by the tracker alone. The model's only input is the audio.";
    let sheet = Sheet {
        title: format!("{}: the model on {speech}", project.creator.name),
        notes: [note.into()].into_iter().chain(project.profile.description.clone()).collect(),
        ..key_frames_sheet(project, clips, mouths, models)?
    };
    Ok(sheet.draw()?)
}

/// `mouths` holds the tracked mouths, and then the mouths that each model predicted.
pub(crate) fn comparison_sheet(
    project: &Project,
    clips: Clips,
    mouths: [Mouths; 3],
    models: &[ModelRow; 2],
    verdict: String,
) -> Result<RgbImage> {
    let [a, b] = models.each_ref().map(|model| model.label.concat());
    let rate = project.recordings[clips[0].0].rate;
    let lines = [("tracked", Colour::Grey), (&a, Colour::Orange), (&b, Colour::Blue)];
    let series = lines.into_iter().zip(mouths).map(|((name, colour), mouths)| {
        let frames = (0..rate.frame_at(CHART_SECONDS)).zip(mouths.iter().flatten());
        let points =
            frames.map(|(frame, mouth)| (rate.seconds(frame) as f32, 1000.0 * mouth.opening()));
        Series { name: name.into(), colour, points: points.collect() }
    });
    let note = "The sharpest openings and closures of the clips that were held out from both, chosen by the tracker alone.";
    let sheet = Sheet {
        title: format!("{}: {a} and {b}", project.creator.name),
        notes: vec![note.into(), verdict],
        chart: Some(LineChart {
            x_label: "seconds of those clips".into(),
            y_label: "opening, mm".into(),
            series: series.collect(),
            mark: None,
        }),
        ..key_frames_sheet(project, clips, mouths[0], models)?
    };
    Ok(sheet.draw()?)
}

fn key_frames_sheet(
    project: &Project,
    clips: Clips,
    mouths: Mouths,
    models: &[ModelRow],
) -> Result<Sheet> {
    let trace = |((_, clip), mouths): (&(usize, &Clip), &Vec<MouthShape>)| OpeningTrace {
        first_frame: clip.frames.start,
        openings: mouths.iter().map(MouthShape::opening).collect(),
    };
    let traces: Vec<_> = clips.iter().zip(mouths).map(trace).collect();
    let labels = [texts(["tracked"])].into_iter().chain(models.iter().map(|m| m.label.clone()));
    let mut rows = Vec::from_iter(labels.map(|label| Row { label, cells: Vec::new() }));
    let (mut headings, tracked) = (Vec::new(), models[0].tracked);
    for moment in pick_sync_frames(&traces, project.recordings[clips[0].0].rate, COLUMNS) {
        let ((recording, clip), index) = (clips[moment.trace_index], moment.frame_index);
        let recording = &project.recordings[recording];
        let seconds = recording.rate.seconds(clip.frames.start + index as u32);
        headings.push(format!("{:.14}, {}", recording.files.name, format_time(seconds)));
        let points = &tracked.stabilise(&clip.read()?)[index];
        rows[0].cells.push(tracker_cell(tracked, points, &camera(tracked)));
        for (row, ModelRow { tracked, face, controls, painter, .. }) in
            rows[1..].iter_mut().zip(models)
        {
            let posed = face.pose(&controls[moment.trace_index][index]);
            row.cells.push(rig_cell(painter, &posed, &camera(tracked)));
        }
    }
    Ok(Sheet { headings, cell_size: CELL, rows, ..Default::default() })
}

fn camera(face: &TrackedFace) -> Camera {
    let width = face.mouth.shape(&face.rest).width;
    let centre = face.mouth.centre(&face.rest) + Vec3::new(0.0, 0.55, -0.7) * width;
    Camera { centre, yaw_degrees: -15.0, height: 3.9 * width, pixels: CELL }
}
