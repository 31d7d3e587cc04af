//! The cells that several sheets share. A sheet is a labelled grid of pictures in one image.

use alive_fit::TrackedFace;
use alive_render::{Camera, Cell, Painter};
use alive_rig::Look;
use glam::Vec3;

pub(crate) const TRACKER_GREY: [u8; 3] = [176, 186, 200];

pub(super) fn rig_cell(painter: &Painter, vertices: &[Vec3], camera: &Camera) -> Cell {
    Cell::Image(painter.draw(vertices, camera))
}

pub(super) fn tracker_cell(face: &TrackedFace, points: &[Vec3], camera: &Camera) -> Cell {
    rig_cell(
        &Painter::new(Look::plain(&face.triangles, points.len(), TRACKER_GREY)),
        points,
        camera,
    )
}

pub(super) fn texts<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}
