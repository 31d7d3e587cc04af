//! Ties the jaw to the lips. No tracker sees the teeth, so lip controls could do the jaw's work.

use crate::SampledFace;

/// The jaw makes at least this share of the gap between the lips.
const JAW_SHARE: f32 = 0.75;

/// The least that a rig's jaw must open for each gap between the lips.
#[derive(Clone, Copy, Debug)]
pub struct JawFloor {
    pub control: usize,
    /// How far a control value of 1 parts the lips.
    pub gap_metres: f32,
    max: f32,
}

impl JawFloor {
    pub fn new(sampled: &SampledFace) -> Option<Self> {
        let rig = sampled.face.rig();
        let control = rig.control_for("jawOpen")?;
        let gap_metres = sampled.gap_per_unit(&["jawOpen"]);
        (gap_metres > 0.0).then_some(Self { control, gap_metres, max: rig.controls()[control].max })
    }

    pub fn at(&self, gap_metres: f32) -> f32 {
        (JAW_SHARE * gap_metres / self.gap_metres).min(self.max).max(0.0)
    }
}
