//! Which face in each picture is the creator's, and where no face can be used.

use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::facing;
use crate::tracking::detections::Detection;

/// Beyond this MediaPipe guesses the far half of the mouth.
const MAX_TURN_DEGREES: f32 = 40.0;
/// At a cut the picture changes this many times as much as it does around it, and at least so much.
/// A codec's key frames change it about three times as much.
const CUT_RATIO: f32 = 4.0;
const MIN_CUT_CHANGE: f32 = 3.0;
const AROUND_PICTURES: usize = 8;
/// The tracker looks where the face was before a cut, and needs these to find it again.
const SETTLING_PICTURES: usize = 2;
/// In face sizes: from one picture to the next, and across a cut.
const MAX_STEP: f32 = 0.3;
const NEAR: f32 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lost {
    NoFace,
    TurnedAway,
    Cut,
}

impl Lost {
    pub const ALL: [Self; 3] = [Self::NoFace, Self::TurnedAway, Self::Cut];

    pub fn in_words(self) -> &'static str {
        ["no face", "turned away", "shot change"][self as usize]
    }
}

/// A sighting without its points.
pub(crate) struct Glance {
    pub seconds: f64,
    change: f32,
    faces: Vec<Place>,
}

#[derive(Clone, Copy)]
struct Place {
    centre: Vec2,
    size: f32,
    is_turned: bool,
}

impl Glance {
    pub fn of(Detection { seconds, change, faces }: &Detection) -> Self {
        let place = |face: &Vec<Vec3>| {
            let [low, high] =
                [Vec3::min, Vec3::max].map(|end| face.iter().copied().fold(face[0], end));
            let turn = facing(face).map(|forward| forward.angle_between(-Vec3::Z).to_degrees());
            Place {
                centre: low.midpoint(high).xy(),
                size: (high - low).xy().max_element(),
                is_turned: turn.is_none_or(|turn| turn > MAX_TURN_DEGREES),
            }
        };
        Self { seconds: *seconds, change: *change, faces: faces.iter().map(place).collect() }
    }
}

impl Place {
    fn distance(&self, other: &Self) -> f32 {
        self.centre.distance(other.centre) / self.size
    }

    /// All that are not near are equally far.
    fn how_far_from(&self, known: Option<Self>) -> f32 {
        known.map_or(NEAR, |known| known.distance(self).min(NEAR))
    }

    /// The nearer to where the creator was comes first, and then the larger.
    fn likelier(known: Option<Self>, a: &Self, b: &Self) -> std::cmp::Ordering {
        a.how_far_from(known).total_cmp(&b.how_far_from(known)).then(b.size.total_cmp(&a.size))
    }
}

/// For each picture, the number of the face to use.
pub(crate) fn follow(glances: &[Glance]) -> Vec<Result<usize, Lost>> {
    let cuts = (1..glances.len()).filter(|&number| is_a_cut(glances, number));
    let edges = Vec::from_iter([0].into_iter().chain(cuts).chain([glances.len()]));
    let (mut all, mut in_company) = (Vec::new(), None::<Place>);
    for shot in edges.windows(2).map(|pair| &glances[pair[0]..pair[1]]) {
        let settling = if all.is_empty() { 0 } else { SETTLING_PICTURES.min(shot.len()) };
        all.extend(vec![Err(Lost::Cut); settling]);
        // The first picture with the most faces says who is who, so that it matters not who comes first.
        let fullest = shot[settling..].iter().rev().max_by_key(|glance| glance.faces.len());
        let mut others = fullest.map_or(Vec::new(), |glance| glance.faces.clone());
        others.sort_by(|a, b| Place::likelier(in_company, b, a));
        let own = others.pop();
        in_company = own.filter(|_| !others.is_empty()).or(in_company);
        all.extend(follow_in_shot(&shot[settling..], own, others));
    }
    all
}

/// Those who are seen beside the creator are never taken for them.
fn follow_in_shot(
    shot: &[Glance],
    mut own: Option<Place>,
    mut others: Vec<Place>,
) -> Vec<Result<usize, Lost>> {
    let choose = |Glance { faces, .. }: &Glance| {
        let is_new =
            |face: &Place| others.iter().all(|other| other.distance(face) > face.how_far_from(own));
        let chosen = faces.iter().enumerate().filter(|(_, face)| is_new(face));
        let chosen = chosen.min_by(|(_, a), (_, b)| Place::likelier(own, a, b));
        let rest = (0..faces.len()).filter(|&face| chosen.is_none_or(|(index, _)| index != face));
        let seen = Vec::from_iter(rest.map(|face| faces[face]));
        others.retain(|other| seen.iter().all(|face| face.distance(other) > NEAR));
        others.extend(seen);
        let (index, face) = chosen.ok_or(Lost::NoFace)?;
        let has_jumped = own.replace(*face).is_some_and(|own| own.distance(face) > MAX_STEP);
        match (face.is_turned, has_jumped) {
            (true, _) => Err(Lost::TurnedAway),
            (_, true) => Err(Lost::Cut),
            _ => Ok(index),
        }
    };
    shot.iter().map(choose).collect()
}

fn is_a_cut(glances: &[Glance], number: usize) -> bool {
    let near =
        glances[number.saturating_sub(AROUND_PICTURES)..].iter().take(2 * AROUND_PICTURES + 1);
    let mut changes = Vec::from_iter(near.map(|glance| glance.change));
    changes.sort_by(f32::total_cmp);
    // Above the median, as a converted video can repeat most of its pictures.
    glances[number].change > MIN_CUT_CHANGE.max(CUT_RATIO * changes[changes.len() * 3 / 4])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn face(x: f32, size: f32) -> Place {
        Place { centre: Vec2::new(x, 0.0), size, is_turned: false }
    }

    /// Each case lasts for one picture, after ten calm ones of the first.
    fn followed(cases: &[(f32, &[Place])]) -> Vec<Result<usize, Lost>> {
        let all = std::iter::repeat_n(&cases[0], 10).chain(cases);
        let glance = |&(change, faces): &(f32, &[Place])| Glance {
            seconds: 0.0,
            change,
            faces: faces.into(),
        };
        follow(&Vec::from_iter(all.map(glance))).split_off(10)
    }

    #[test]
    fn it_stays_with_the_larger_face_and_never_takes_the_guest() {
        let (guest, nearer_guest, own) =
            (face(500.0, 80.0), face(490.0, 200.0), face(100.0, 100.0));
        let found = followed(&[
            (1.0, &[guest, own]),
            (1.0, &[own, nearer_guest]),
            (1.0, &[nearer_guest]),
            (1.0, &[]),
            (1.0, &[guest]),
            (1.0, &[guest, Place { is_turned: true, ..own }]),
            (1.0, &[guest, own]),
        ]);
        let gone = Err(Lost::NoFace);
        assert_eq!(found, [Ok(1), Ok(0), gone, gone, gone, Err(Lost::TurnedAway), Ok(1)]);
        assert_eq!(followed(&[(1.0, &[guest]), (1.0, &[guest, own])]), [gone, Ok(1)]);
    }

    #[test]
    fn a_sudden_change_is_a_cut_and_a_steadily_busy_picture_is_none() {
        let (own, cut) = (&[face(100.0, 100.0)][..], Err(Lost::Cut));
        let found = followed(&[(1.0, own), (9.0, own), (1.0, own), (1.0, own)]);
        assert_eq!(found, [Ok(0), cut, cut, Ok(0)]);
        assert_eq!(followed(&[(8.0, own), (12.0, own)]), [Ok(0); 2]);
        assert_eq!(followed(&[(1.0, own), (1.0, &[face(150.0, 100.0)])]), [Ok(0), cut]);
    }
}
