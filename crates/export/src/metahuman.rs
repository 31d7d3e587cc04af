//! Writes a MetaHuman's raw controls as curves, under the names that Unreal gives them.

use std::io::{self, Write};

use alive_rig::{Control, MeshPart, Retargeter, Rig, RigParts, arkit, metahuman};
use serde_json::json;

use crate::IdleMotion;

const VERSION: u32 = 1;

pub fn is_metahuman(rig: &Rig) -> bool {
    rig.controls().iter().any(|control| metahuman::stem(&control.name).is_some())
}

/// Retargets frames of ARKit weights. Returns the MetaHuman raw controls and their frames.
pub fn metahuman_from_arkit(frames: &[Vec<f32>]) -> (Vec<Control>, Vec<Vec<f32>>) {
    let controls = Vec::from_iter(metahuman::raw_names().into_iter().map(Control::unit));
    // Retargeting needs a rig, but uses only its controls.
    let placeholder = RigParts {
        controls: controls.clone(),
        meshes: vec![MeshPart { name: String::new(), vertices: 1 }],
        positions: vec![Default::default()],
        colours: vec![[0; 3]],
        skin: vec![Vec::new()],
        ..Default::default()
    };
    let rig = Rig::new(placeholder).expect("one vertex is a valid rig");
    let retargeter = Retargeter::with_gaze(&arkit::NAMES, &rig);
    (controls, frames.iter().map(|weights| retargeter.controls(weights)).collect())
}

/// The neck's quaternions are left out, as Unreal reads them from the skeleton.
pub fn write_metahuman(
    mut out: impl Write,
    controls: &[Control],
    frames: &[Vec<f32>],
    idle_motion: Option<IdleMotion>,
    fps: f64,
    audio_name: &str,
) -> io::Result<()> {
    let (count, audio) = (frames.len(), json!(audio_name));
    write!(
        out,
        r#"{{"format_version": {VERSION}, "fps": {fps}, "frames": {count}, "sound": {audio}, "curves": {{"#
    )?;
    let curves = controls.iter().enumerate().filter(|(_, c)| metahuman::stem(&c.name).is_some());
    for (position, (index, control)) in curves.enumerate() {
        let (comma, name) =
            (if position > 0 { "," } else { "" }, json!(control.name.replace('.', "_")));
        write!(out, "{comma}\n{name}: ")?;
        let values = frames.iter().map(|frame| (frame[index] * 1e5).round() / 1e5);
        serde_json::to_writer(&mut out, &Vec::from_iter(values))?;
    }
    write!(out, "\n}}")?;
    if let Some(idle) = idle_motion {
        let angles = Vec::from_iter((0..count).map(|frame| idle.head_degrees(frame)));
        let degrees = |axis: usize| {
            Vec::from_iter(angles.iter().map(|head| (f64::from(head[axis]) * 1e3).round() / 1e3))
        };
        let head = json!({"HeadControlSwitch": vec![1; count], "HeadYaw": degrees(0), "HeadPitch": degrees(1), "HeadRoll": degrees(2)});
        write!(out, ",\n\"head_curves\": {head}")?;
    }
    writeln!(out, "}}")
}
