//! The cells that several sheets share.

use alive_fit::TrackedFace;
use alive_render::{Camera, Cell, Mesh, render};
use alive_rig::Rig;
use glam::Vec3;

pub(crate) const TRACKER_GREY: [[u8; 3]; 1] = [[176, 186, 200]];

pub(super) fn rig_cell(rig: &Rig, points: &[Vec3], camera: &Camera) -> Cell {
    Cell::Image(render(
        Mesh { vertices: points, triangles: &rig.parts().triangles, colours: &rig.parts().colours },
        camera,
    ))
}

pub(super) fn tracker_cell(tracked: &TrackedFace, points: &[Vec3], camera: &Camera) -> Cell {
    Cell::Image(render(
        Mesh { vertices: points, triangles: &tracked.triangles, colours: &TRACKER_GREY },
        camera,
    ))
}

pub(super) fn texts<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}
