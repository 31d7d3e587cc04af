//! A MetaHuman's raw controls as curves, under the names that Unreal gives them.

use std::io::{self, Write};

use alive_rig::{Control, MeshPart, Retargeter, Rig, RigParts, arkit, metahuman};
use serde_json::json;

use crate::Life;

const VERSION: u32 = 1;

pub fn is_metahuman(rig: &Rig) -> bool {
    rig.controls().iter().any(|control| metahuman::stem(&control.name).is_some())
}

/// A current MetaHuman's controls, and their values in frames of [`arkit::NAMES`].
pub fn metahuman_from_arkit(frames: &[Vec<f32>]) -> (Vec<Control>, Vec<Vec<f32>>) {
    let controls = Vec::from_iter(metahuman::raw_names().into_iter().map(Control::unit));
    let names_alone = RigParts {
        controls: controls.clone(),
        meshes: vec![MeshPart { name: String::new(), points: 1 }],
        positions: vec![Default::default()],
        colours: vec![[0; 3]],
        skin: vec![Vec::new()],
        ..Default::default()
    };
    let poser = Retargeter::with_gaze(
        &arkit::NAMES,
        &Rig::new(names_alone).expect("one point is a valid rig"),
    );
    (controls, frames.iter().map(|weights| poser.controls(weights)).collect())
}

/// The neck's quaternions are left out, as Unreal reads them from the skeleton.
pub fn write_metahuman(
    mut to: impl Write,
    (controls, frames): (&[Control], &[Vec<f32>]),
    life: Option<Life>,
    fps: f64,
    sound: &str,
) -> io::Result<()> {
    let (count, sound) = (frames.len(), json!(sound));
    write!(
        to,
        r#"{{"format_version": {VERSION}, "fps": {fps}, "frames": {count}, "sound": {sound}, "curves": {{"#
    )?;
    let curves = controls.iter().enumerate().filter(|(_, c)| metahuman::stem(&c.name).is_some());
    for (written, (number, control)) in curves.enumerate() {
        let (comma, name) =
            (if written > 0 { "," } else { "" }, json!(control.name.replace('.', "_")));
        write!(to, "{comma}\n{name}: ")?;
        let values = frames.iter().map(|frame| (frame[number] * 1e5).round() / 1e5);
        serde_json::to_writer(&mut to, &Vec::from_iter(values))?;
    }
    write!(to, "\n}}")?;
    if let Some(life) = life {
        let degrees = |axis: usize| {
            Vec::from_iter(
                (0..count)
                    .map(|frame| (f64::from(life.head_degrees(frame)[axis]) * 1e3).round() / 1e3),
            )
        };
        let head = json!({"HeadControlSwitch": vec![1; count], "HeadYaw": degrees(0), "HeadPitch": degrees(1), "HeadRoll": degrees(2)});
        write!(to, ",\n\"head_curves\": {head}")?;
    }
    writeln!(to, "}}")
}
