//! The mouth check's picture: the tracked face, the driver alone and the model, on test clips.

use alive_fit::{ControlRuns, MouthShape, OpeningTrace, telling_moments};
use alive_picture::{Camera, RgbImage, Row, Sheet};
use alive_rig::Face;
use glam::Vec3;

use super::{rig_cell, texts, tracker_cell};
use crate::Result;
use crate::plan::Plan;
use crate::project::PlacedClip;

const CELL: (u32, u32) = (240, 290);
const COLUMNS: usize = 6;

pub(crate) fn mouth(
    plan: &Plan,
    face: &Face,
    clips: &[&PlacedClip],
    mouths: &[Vec<MouthShape>],
    [generic, performed]: [&ControlRuns; 2],
) -> Result<RgbImage> {
    let (tracked, rig, recordings) = (plan.tracked_face()?, face.rig(), &plan.project.recordings);
    let width = tracked.mouth.shape(&tracked.rest).width;
    let centre = tracked.mouth.centre(&tracked.rest) + Vec3::new(0.0, 0.55, -0.7) * width;
    let camera = Camera { centre, turn_degrees: -15.0, height: 3.9 * width, pixels: CELL };
    let trace = |(placed, mouths): (&&PlacedClip, &Vec<MouthShape>)| OpeningTrace {
        first_frame: placed.clip.frames.start,
        openings: mouths.iter().map(MouthShape::opening).collect(),
    };
    let traces: Vec<_> = clips.iter().zip(mouths).map(trace).collect();

    let labels = [texts(["tracked"]), texts(["model"]), texts(["driver", "alone"])];
    let (mut rows, mut headings) =
        (labels.map(|label| Row { label, cells: Vec::new() }), Vec::new());
    for moment in telling_moments(&traces, recordings[clips[0].recording].rate, COLUMNS) {
        let (placed, index) = (clips[moment.trace], moment.index);
        let recording = &recordings[placed.recording];
        let seconds = recording.rate.seconds(placed.clip.frames.start + index as u32);
        headings.push(format!("{:.14}, {seconds:.2} s", recording.files.name));
        rows[0].cells.push(tracker_cell(
            &tracked,
            &tracked.steady(&placed.clip.read()?)[index],
            &camera,
        ));
        rows[1].cells.push(rig_cell(rig, &face.pose(&performed[moment.trace][index]), &camera));
        rows[2].cells.push(rig_cell(rig, &rig.pose(&generic[moment.trace][index]), &camera));
    }
    let note = "The sharpest openings and closures of the test clips, chosen by the tracker alone. The model only hears the sound.";
    let sheet = Sheet {
        title: format!(
            "{}: the model on speech that it never trained on",
            plan.project.creator.name
        ),
        notes: [note.into()].into_iter().chain(plan.project.profile.about.clone()).collect(),
        headings,
        cell_size: CELL,
        rows: rows.into(),
        ..Default::default()
    };
    Ok(sheet.draw()?)
}
