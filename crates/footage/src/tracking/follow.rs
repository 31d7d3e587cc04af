//! Picks the creator's face in each frame, and marks the frames that have no usable face.

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::detections::Detection;
use crate::facing_direction;

/// Beyond this angle, MediaPipe guesses the far half of the mouth.
const MAX_TURN_DEGREES: f32 = 40.0;
/// A shot change alters the image this many times as much as nearby frames do, and by at least
/// `MIN_CUT_CHANGE`. The ratio is above 3, which is what a codec's key frames reach.
const CUT_RATIO: f32 = 4.0;
const MIN_CUT_CHANGE: f32 = 3.0;
const NEARBY_FRAMES: usize = 8;
/// After a cut, the tracker needs this many frames to find the face again.
const SETTLING_FRAMES: usize = 2;
/// The furthest that a face may move between frames, as a fraction of its size.
const MAX_STEP: f32 = 0.3;
/// Faces within this many face sizes of each other are taken to be the same person.
const MATCH_RADIUS: f32 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapReason {
    NoFace,
    TurnedAway,
    Cut,
}

impl GapReason {
    pub const ALL: [Self; 3] = [Self::NoFace, Self::TurnedAway, Self::Cut];

    pub fn description(self) -> &'static str {
        ["no face", "turned away", "shot change"][self as usize]
    }
}

/// A [`Detection`] with each face reduced to a bounding box.
pub(crate) struct FrameSummary {
    pub seconds: f64,
    change: f32,
    faces: Vec<FaceBox>,
}

#[derive(Clone, Copy)]
struct FaceBox {
    centre: Vec2,
    size: f32,
    is_turned: bool,
}

impl FrameSummary {
    pub fn new(Detection { seconds, change, faces }: &Detection) -> Self {
        let face_box = |face: &Vec<Vec3>| {
            let [low, high] =
                [Vec3::min, Vec3::max].map(|end| face.iter().copied().fold(face[0], end));
            let turn = facing_direction(face).map(|v| v.angle_between(-Vec3::Z).to_degrees());
            FaceBox {
                centre: low.midpoint(high).xy(),
                size: (high - low).xy().max_element(),
                is_turned: turn.is_none_or(|turn| turn > MAX_TURN_DEGREES),
            }
        };
        Self { seconds: *seconds, change: *change, faces: faces.iter().map(face_box).collect() }
    }
}

impl FaceBox {
    fn distance(&self, other: &Self) -> f32 {
        self.centre.distance(other.centre) / self.size
    }

    /// The distance is capped at `MATCH_RADIUS`, so that all distant faces tie.
    fn capped_distance(&self, creator: Option<Self>) -> f32 {
        creator.map_or(MATCH_RADIUS, |creator| creator.distance(self).min(MATCH_RADIUS))
    }

    /// Orders faces by their distance from the creator's last position, then largest first.
    fn compare(creator: Option<Self>, a: &Self, b: &Self) -> std::cmp::Ordering {
        let [from_a, from_b] = [a, b].map(|face| face.capped_distance(creator));
        from_a.total_cmp(&from_b).then(b.size.total_cmp(&a.size))
    }
}

/// Returns the index of the face to use in each frame.
pub(crate) fn follow_face(summaries: &[FrameSummary]) -> Vec<Result<usize, GapReason>> {
    let cuts = (1..summaries.len()).filter(|&index| is_cut(summaries, index));
    let shot_bounds = Vec::from_iter([0].into_iter().chain(cuts).chain([summaries.len()]));
    let (mut choices, mut last_creator) = (Vec::new(), None::<FaceBox>);
    for shot in shot_bounds.windows(2).map(|pair| &summaries[pair[0]..pair[1]]) {
        let settling = if choices.is_empty() { 0 } else { SETTLING_FRAMES.min(shot.len()) };
        choices.extend(vec![Err(GapReason::Cut); settling]);
        // A guest may enter first, so pick the creator in the first frame with the most faces.
        let busiest = shot[settling..].iter().rev().max_by_key(|summary| summary.faces.len());
        let mut others = busiest.map_or(Vec::new(), |summary| summary.faces.clone());
        others.sort_by(|a, b| FaceBox::compare(last_creator, b, a));
        let creator = others.pop();
        last_creator = creator.filter(|_| !others.is_empty()).or(last_creator);
        choices.extend(follow_in_shot(&shot[settling..], creator, others));
    }
    choices
}

/// A face that has appeared together with the creator's is never chosen as the creator.
fn follow_in_shot(
    shot: &[FrameSummary],
    mut creator: Option<FaceBox>,
    mut others: Vec<FaceBox>,
) -> Vec<Result<usize, GapReason>> {
    let choose = |FrameSummary { faces, .. }: &FrameSummary| {
        let is_candidate = |face: &FaceBox| {
            others.iter().all(|other| other.distance(face) > face.capped_distance(creator))
        };
        let best = faces.iter().enumerate().filter(|(_, face)| is_candidate(face));
        let best = best.min_by(|(_, a), (_, b)| FaceBox::compare(creator, a, b));
        let rest = (0..faces.len()).filter(|&face| best.is_none_or(|(index, _)| index != face));
        let visible = Vec::from_iter(rest.map(|face| faces[face]));
        others.retain(|other| visible.iter().all(|face| face.distance(other) > MATCH_RADIUS));
        others.extend(visible);
        let (index, face) = best.ok_or(GapReason::NoFace)?;
        let has_jumped =
            creator.replace(*face).is_some_and(|creator| creator.distance(face) > MAX_STEP);
        match (face.is_turned, has_jumped) {
            (true, _) => Err(GapReason::TurnedAway),
            (_, true) => Err(GapReason::Cut),
            _ => Ok(index),
        }
    };
    shot.iter().map(choose).collect()
}

fn is_cut(summaries: &[FrameSummary], index: usize) -> bool {
    let nearby = summaries[index.saturating_sub(NEARBY_FRAMES)..].iter();
    let mut changes = Vec::from_iter(nearby.take(2 * NEARBY_FRAMES + 1).map(|s| s.change));
    changes.sort_by(f32::total_cmp);
    // Use the upper quartile, because a converted video can repeat most of its frames.
    summaries[index].change > MIN_CUT_CHANGE.max(CUT_RATIO * changes[changes.len() * 3 / 4])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn face(x: f32, size: f32) -> FaceBox {
        FaceBox { centre: Vec2::new(x, 0.0), size, is_turned: false }
    }

    /// Each case is one frame. Ten copies of the first case are prepended as a warm-up.
    fn run_cases(cases: &[(f32, &[FaceBox])]) -> Vec<Result<usize, GapReason>> {
        let rows = std::iter::repeat_n(&cases[0], 10).chain(cases);
        let rows =
            rows.map(|&(change, faces)| FrameSummary { seconds: 0.0, change, faces: faces.into() });
        follow_face(&Vec::from_iter(rows)).split_off(10)
    }

    #[test]
    fn it_stays_with_the_larger_face_and_never_switches_to_the_guest() {
        let (guest, nearer_guest, creator) =
            (face(500.0, 80.0), face(490.0, 200.0), face(100.0, 100.0));
        let choices = run_cases(&[
            (1.0, &[guest, creator]),
            (1.0, &[creator, nearer_guest]),
            (1.0, &[nearer_guest]),
            (1.0, &[]),
            (1.0, &[guest]),
            (1.0, &[guest, FaceBox { is_turned: true, ..creator }]),
            (1.0, &[guest, creator]),
        ]);
        let gone = Err(GapReason::NoFace);
        assert_eq!(choices, [Ok(1), Ok(0), gone, gone, gone, Err(GapReason::TurnedAway), Ok(1)]);
        assert_eq!(run_cases(&[(1.0, &[guest]), (1.0, &[guest, creator])]), [gone, Ok(1)]);
    }

    #[test]
    fn a_sudden_change_is_a_cut_and_constant_motion_is_not() {
        let (creator, cut) = (&[face(100.0, 100.0)][..], Err(GapReason::Cut));
        let choices = run_cases(&[(1.0, creator), (9.0, creator), (1.0, creator), (1.0, creator)]);
        assert_eq!(choices, [Ok(0), cut, cut, Ok(0)]);
        assert_eq!(run_cases(&[(8.0, creator), (12.0, creator)]), [Ok(0); 2]);
        assert_eq!(run_cases(&[(1.0, creator), (1.0, &[face(150.0, 100.0)])]), [Ok(0), cut]);
    }
}
