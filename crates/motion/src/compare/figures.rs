//! Two models' metrics on the same frames, and a verdict on which model is worse.

use alive_fit::Subset;
use alive_retarget::Region;
use serde::Serialize;

use crate::Result;
use crate::compare::side::{Animation, Metrics, SharedClip, Side};

/// The floor on seed noise, in score points, because two seeds can score the same by chance.
const MIN_SEED_NOISE: f32 = 0.2;
/// The lips have few vertices, so their seed noise is this many times the whole face's.
const LIP_NOISE_FACTOR: f32 = 3.0;
/// A smaller increase in the lip gap is not visible.
const VISIBLE_GAP_MM: f32 = 0.3;

#[derive(Debug, Serialize)]
pub struct SubsetMetrics {
    pub clips: usize,
    pub frames: usize,
    #[serde(rename = "figures")]
    pub metrics: [Metrics; 2],
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub releases: [String; 2],
    /// If the rigs differ, each model is scored against its own rig's vertices and rest pose.
    pub same_rig: bool,
    /// Whole-face scores that are closer than this are within seed noise.
    #[serde(rename = "luck")]
    pub seed_noise: f32,
    pub validation: Option<SubsetMetrics>,
    pub test: Option<SubsetMetrics>,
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
        let score_subset = |subset: Subset| -> Result<Option<SubsetMetrics>> {
            let indices =
                Vec::from_iter((0..clips.len()).filter(|&clip| clips[clip].subset == subset));
            if indices.is_empty() {
                return Ok(None);
            }
            let metrics = |side: usize| sides[side].evaluate(&animations[side], clips, &indices);
            Ok(Some(SubsetMetrics {
                clips: indices.len(),
                frames: indices.iter().map(|&clip| clips[clip].times.len()).sum(),
                metrics: [metrics(0)?, metrics(1)?],
            }))
        };
        let [rest_a, rest_b] = sides.each_ref().map(|side| side.model.parts.face.rig().rest());
        Ok(Self {
            releases: sides.each_ref().map(|side| side.name.clone()),
            same_rig: rest_a == rest_b,
            seed_noise: sides[0].seed_noise.max(sides[1].seed_noise).max(MIN_SEED_NOISE),
            validation: score_subset(Subset::Val)?,
            test: score_subset(Subset::Test)?,
            left_out,
        })
    }

    /// Lists the validation metrics on which model `side` (0 or 1) is clearly worse than the other.
    pub fn shortcomings(&self, side: usize) -> Vec<String> {
        let Some(SubsetMetrics { metrics, .. }) = &self.validation else { return Vec::new() };
        let (this, other) = (&metrics[side], &metrics[1 - side]);
        let lips = |metrics: &Metrics| metrics.score.regions.get(&Region::Lips).copied();
        let (noise, lip_noise) = (self.seed_noise, LIP_NOISE_FACTOR * self.seed_noise);
        let scores = [
            ("the whole face scores", Some(this.score.face), Some(other.score.face), noise),
            ("the lips score", lips(this), lips(other), lip_noise),
        ];
        let lower_scores = scores.into_iter().filter_map(|(what, this, other, noise)| {
            let (this, other) = this.zip(other).filter(|(this, other)| other - this > noise)?;
            Some(format!("{what} {this:.1} against {other:.1}"))
        });
        let gaps = this.mouth.shut_gap_mm.zip(other.mouth.shut_gap_mm);
        let wider_gap = gaps.filter(|(a, b)| a - b > VISIBLE_GAP_MM).map(|(this, other)| {
            format!("lips that should shut leave {this:.2} mm against {other:.2} mm")
        });
        lower_scores.chain(wider_gap).collect()
    }

    pub fn verdict(&self) -> String {
        let text = (0..2).filter_map(|side| {
            let faults = Some(self.shortcomings(side)).filter(|list| !list.is_empty())?.join(", ");
            let [this, other] = [side, 1 - side].map(|side| &self.releases[side]);
            Some(format!("On the validation clips {this} is worse than {other}: {faults}."))
        });
        match Vec::from_iter(text).join(" ") {
            _ if self.validation.is_none() => "They share no validation clips to choose by.".into(),
            text if text.is_empty() => "On the validation clips they differ only by luck.".into(),
            text => text,
        }
    }
}
