//! Aims a camera at a rig's head.

use glam::Vec3;

// These suit an adult's head, in metres.
const MOUTH_TO_CENTRE: Vec3 = Vec3::new(0.0, 0.056, -0.07);
const VIEW_HEIGHT: f32 = 0.29;
const MOUTH_TO_TOP: f32 = 0.18;
/// Only vertices this near the midline count, so that a raised hand is not taken for the head.
const HALF_WIDTH: f32 = 0.1;
const MAX_GROWTH: f32 = 4.0;

#[derive(Clone, Copy, Debug)]
pub struct Framing {
    pub centre: Vec3,
    /// The height of the view, in metres.
    pub height: f32,
}

impl Framing {
    /// The view grows for tall hair, or for a cartoon's large head.
    pub fn of_head(rest: &[Vec3], mouth: Vec3) -> Self {
        let central = rest.iter().filter(|vertex| (vertex.x - mouth.x).abs() < HALF_WIDTH);
        let top = central.map(|vertex| vertex.y - mouth.y).fold(MOUTH_TO_TOP, f32::max);
        let growth = (top / MOUTH_TO_TOP).min(MAX_GROWTH);
        Self { centre: mouth + growth * MOUTH_TO_CENTRE, height: growth * VIEW_HEIGHT }
    }
}
