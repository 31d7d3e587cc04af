//! The cells that several sheets share. A sheet is a labelled grid of pictures in one image.

use alive_fit::TrackedFace;
use alive_render::{Camera, Cell, Mesh, render};
use alive_rig::Rig;
use glam::Vec3;

pub(crate) const TRACKER_GREY: [[u8; 3]; 1] = [[176, 186, 200]];

pub(super) fn rig_cell(rig: &Rig, vertices: &[Vec3], camera: &Camera) -> Cell {
    let (triangles, colours) = (&rig.parts().triangles, &rig.parts().colours);
    Cell::Image(render(Mesh { vertices, triangles, colours }, camera))
}

pub(super) fn tracker_cell(face: &TrackedFace, points: &[Vec3], camera: &Camera) -> Cell {
    let mesh = Mesh { vertices: points, triangles: &face.triangles, colours: &TRACKER_GREY };
    Cell::Image(render(mesh, camera))
}

pub(super) fn texts<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}
