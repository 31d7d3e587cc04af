//! Two models' figures on the same frames, and the verdict on them.

use alive_fit::Part;
use alive_retarget::Region;
use serde::Serialize;

use crate::Result;
use crate::compare::side::{Animation, Figures, SharedClip, Side};

/// Luck is the noise between seeds. Two runs can match by chance, so it has this floor.
const MIN_LUCK_POINTS: f32 = 0.2;
/// The lips have few vertices, so their score varies this many times as much as the whole face.
const LIPS_LUCK_FACTOR: f32 = 3.0;
/// A smaller increase in the lip gap is not visible.
const VISIBLE_GAP_MM: f32 = 0.3;

#[derive(Debug, Serialize)]
pub struct OnClips {
    pub clips: usize,
    pub frames: usize,
    pub figures: [Figures; 2],
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub releases: [String; 2],
    /// If the rigs differ, each model is scored on its vertices and against its resting face.
    pub same_rig: bool,
    /// Whole-face scores that are closer than this differ by luck.
    pub luck: f32,
    pub validation: Option<OnClips>,
    pub test: Option<OnClips>,
    /// One sentence for each shared recording that could not be used.
    pub left_out: Vec<String>,
}

impl Comparison {
    pub(super) fn new(
        sides: &[Side; 2],
        animations: &[Animation; 2],
        clips: &[SharedClip],
        left_out: Vec<String>,
    ) -> Result<Self> {
        let score_part = |part: Part| -> Result<Option<OnClips>> {
            let chosen = Vec::from_iter((0..clips.len()).filter(|&clip| clips[clip].part == part));
            if chosen.is_empty() {
                return Ok(None);
            }
            let figures = |side: usize| sides[side].figures(&animations[side], clips, &chosen);
            Ok(Some(OnClips {
                clips: chosen.len(),
                frames: chosen.iter().map(|&clip| clips[clip].times.len()).sum(),
                figures: [figures(0)?, figures(1)?],
            }))
        };
        let [a, b] = sides.each_ref().map(|side| side.model.parts.face.rig().rest());
        Ok(Self {
            releases: sides.each_ref().map(|side| side.name.clone()),
            same_rig: a == b,
            luck: sides[0].luck.max(sides[1].luck).max(MIN_LUCK_POINTS),
            validation: score_part(Part::Val)?,
            test: score_part(Part::Test)?,
            left_out,
        })
    }

    /// Lists where `side` is worse than the other model on validation by more than luck.
    pub fn shortcomings(&self, side: usize) -> Vec<String> {
        let Some(OnClips { figures, .. }) = &self.validation else { return Vec::new() };
        let (this, other) = (&figures[side], &figures[1 - side]);
        let lips = |figures: &Figures| figures.score.regions.get(&Region::Lips).copied();
        let scores = [
            ("the whole face scores", Some(this.score.face), Some(other.score.face), self.luck),
            ("the lips score", lips(this), lips(other), LIPS_LUCK_FACTOR * self.luck),
        ];
        let lower = scores.into_iter().filter_map(|(what, this, other, luck)| {
            let (this, other) = this.zip(other).filter(|(this, other)| other - this > luck)?;
            Some(format!("{what} {this:.1} against {other:.1}"))
        });
        let gaps = this.mouth.shut_gap_mm.zip(other.mouth.shut_gap_mm);
        let open =
            gaps.filter(|(this, other)| this - other > VISIBLE_GAP_MM).map(|(this, other)| {
                format!("lips that should shut leave {this:.2} mm against {other:.2} mm")
            });
        lower.chain(open).collect()
    }

    pub fn verdict(&self) -> String {
        let worse = (0..2).filter_map(|side| {
            let ways = Some(self.shortcomings(side)).filter(|ways| !ways.is_empty())?.join(", ");
            let [this, other] = [side, 1 - side].map(|side| &self.releases[side]);
            Some(format!("On the validation clips {this} is worse than {other}: {ways}."))
        });
        match Vec::from_iter(worse).join(" ") {
            _ if self.validation.is_none() => "They share no validation clips to choose by.".into(),
            worse if worse.is_empty() => "On the validation clips they differ only by luck.".into(),
            worse => worse,
        }
    }
}
