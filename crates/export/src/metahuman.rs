//! Writes a MetaHuman's raw controls as curves, under the names that Unreal gives them.

use std::io::{self, Write};

use alive_rig::{Control, MeshPart, Retargeter, Rig, RigParts, arkit, metahuman};
use glam::{EulerRot, Quat};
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
        let angles = Vec::from_iter((0..count).map(|frame| head_curves(idle.head_rotation(frame))));
        let degrees = |axis: usize| {
            Vec::from_iter(angles.iter().map(|head| (f64::from(head[axis]) * 1e3).round() / 1e3))
        };
        let head = json!({"HeadControlSwitch": vec![1; count], "HeadYaw": degrees(0), "HeadPitch": degrees(1), "HeadRoll": degrees(2)});
        write!(out, ",\n\"head_curves\": {head}")?;
    }
    writeln!(out, "}}")
}

/// Returns `HeadYaw`, `HeadPitch` and `HeadRoll` in degrees. Unreal takes them in the head bone's
/// frame, whose x is up, so they are the nod, the tilt and the turn.
fn head_curves(rotation: Quat) -> [f32; 3] {
    <[f32; 3]>::from(rotation.to_euler(EulerRot::XZY)).map(f32::to_degrees)
}

#[cfg(test)]
mod tests {
    use alive_rig::Movement;
    use glam::Vec3;

    use super::*;

    fn head(left: f32, up: f32, tilt_left: f32) -> Quat {
        Movement { degrees: Vec3::new(-up, left, -tilt_left), ..Default::default() }.rotation()
    }

    #[test]
    fn head_curves_are_in_the_head_bones_frame() {
        let cases = [
            (head(20.0, 0.0, 0.0), [0.0, 0.0, 20.0]),
            (head(0.0, 10.0, 0.0), [-10.0, 0.0, 0.0]),
            (head(0.0, 0.0, 5.0), [0.0, -5.0, 0.0]),
        ];
        for (rotation, expected) in cases {
            assert!(
                Vec3::from(head_curves(rotation)).abs_diff_eq(expected.into(), 1e-3),
                "{expected:?}"
            );
        }
        let rotation = head(20.0, 10.0, 5.0);
        let [yaw, pitch, roll] = head_curves(rotation).map(f32::to_radians);
        let rebuilt =
            Quat::from_rotation_x(yaw) * Quat::from_rotation_z(pitch) * Quat::from_rotation_y(roll);
        assert!(rebuilt.abs_diff_eq(rotation, 1e-5));
    }
}
