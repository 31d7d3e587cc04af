//! What goes on each sheet.

mod contact;
mod identity;
mod mouth;
mod timing;

use alive_fit::TrackedFace;
use alive_render::{Camera, Cell, Mesh, render};
use alive_rig::Rig;
pub(crate) use contact::contact;
use glam::Vec3;
pub(crate) use identity::{identity, identity_figures};
pub(crate) use mouth::{Shown, comparison, mouth};
pub(crate) use timing::{WIDEST_JAW, lag_figures, mouth_in_picture, timing};

pub(crate) const TRACKER_GREY: [[u8; 3]; 1] = [[176, 186, 200]];

fn rig_cell(rig: &Rig, points: &[Vec3], camera: &Camera) -> Cell {
    Cell::Picture(render(
        Mesh { points, triangles: &rig.parts().triangles, colours: &rig.parts().colours },
        camera,
    ))
}

fn tracker_cell(tracked: &TrackedFace, points: &[Vec3], camera: &Camera) -> Cell {
    Cell::Picture(render(
        Mesh { points, triangles: &tracked.triangles, colours: &TRACKER_GREY },
        camera,
    ))
}

fn texts<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}
