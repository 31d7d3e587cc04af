//! Two models' figures on the same frames, and what they say.

use alive_fit::Part;
use alive_retarget::Region;
use serde::Serialize;

use crate::Result;
use crate::compare::side::{Act, Figures, Shared, Side};

/// Two runs can come out the same by chance, so luck is taken to be at least this.
const MIN_LUCK_POINTS: f32 = 0.2;
/// The lips have few points, and vary this many times as much between runs as the whole face.
const LIPS_LUCK: f32 = 3.0;
/// A gap that grows by less does not show.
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
    /// With two rigs, each model is scored on its own points and against its own resting face.
    pub same_rig: bool,
    /// Whole-face scores that are closer than this differ by luck.
    pub luck: f32,
    pub validation: Option<OnClips>,
    pub test: Option<OnClips>,
    /// Recordings of both that could not be used, as sentences.
    pub left_out: Vec<String>,
}

impl Comparison {
    pub(super) fn of(
        sides: &[Side; 2],
        acts: &[Act; 2],
        clips: &[Shared],
        left_out: Vec<String>,
    ) -> Result<Self> {
        let on = |part: Part| -> Result<Option<OnClips>> {
            let chosen = Vec::from_iter((0..clips.len()).filter(|&clip| clips[clip].part == part));
            if chosen.is_empty() {
                return Ok(None);
            }
            let figures = |side: usize| sides[side].figures(&acts[side], clips, &chosen);
            Ok(Some(OnClips {
                clips: chosen.len(),
                frames: chosen.iter().map(|&clip| clips[clip].times.len()).sum(),
                figures: [figures(0)?, figures(1)?],
            }))
        };
        let [a, b] = sides.each_ref().map(|side| side.performer.parts.face.rig().rest());
        Ok(Self {
            releases: sides.each_ref().map(|side| side.name.clone()),
            same_rig: a == b,
            luck: sides[0].luck.max(sides[1].luck).max(MIN_LUCK_POINTS),
            validation: on(Part::Val)?,
            test: on(Part::Test)?,
            left_out,
        })
    }

    /// Each way in which one of the two is worse than the other by more than luck, on validation.
    pub fn shortcomings(&self, of: usize) -> Vec<String> {
        let Some(OnClips { figures, .. }) = &self.validation else { return Vec::new() };
        let (own, other) = (&figures[of], &figures[1 - of]);
        let lips = |figures: &Figures| figures.score.regions.get(&Region::Lips).copied();
        let scores = [
            ("the whole face scores", Some(own.score.face), Some(other.score.face), self.luck),
            ("the lips score", lips(own), lips(other), LIPS_LUCK * self.luck),
        ];
        let lower = scores.into_iter().filter_map(|(what, own, other, luck)| {
            let (own, other) = own.zip(other).filter(|(own, other)| other - own > luck)?;
            Some(format!("{what} {own:.1} against {other:.1}"))
        });
        let gaps = own.mouth.shut_gap_mm.zip(other.mouth.shut_gap_mm);
        let open = gaps.filter(|(own, other)| own - other > VISIBLE_GAP_MM).map(|(own, other)| {
            format!("lips that should shut leave {own:.2} mm against {other:.2} mm")
        });
        lower.chain(open).collect()
    }

    pub fn verdict(&self) -> String {
        let worse = (0..2).filter_map(|side| {
            let ways = Some(self.shortcomings(side)).filter(|ways| !ways.is_empty())?.join(", ");
            let [own, other] = [side, 1 - side].map(|side| &self.releases[side]);
            Some(format!("On the validation clips {own} is worse than {other}: {ways}."))
        });
        match Vec::from_iter(worse).join(" ") {
            _ if self.validation.is_none() => "They share no validation clips to choose by.".into(),
            worse if worse.is_empty() => "On the validation clips they differ only by luck.".into(),
            worse => worse,
        }
    }
}
