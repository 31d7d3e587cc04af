//! An iris for eyeballs that have theirs in a texture, as our pictures show only the points' colours.

use alive_rig::{Face, Rig};
use glam::Vec3;

use crate::character::eyes::{Eyes, SIDES};

/// Out to some degrees from the line of sight, a colour.
const RINGS: [(f32, [u8; 3]); 2] = [(9.0, [14, 12, 14]), (24.0, [88, 74, 62])];

/// `None` unless the eyeballs are of one colour.
pub(crate) fn with_irises(face: &Face, eyes: &Eyes) -> Option<Face> {
    let (rig, mut painted) = (face.rig(), Vec::new());
    for ((side, centre), reach) in
        SIDES.into_iter().zip(eyes.centres).zip(eyes.reaches).filter(|_| eyes.are_measured())
    {
        let looking = rig.pose(&rig.arkit_values(&[(&format!("eyeLookOut{side}"), 1.0)]));
        for (point, (rest, turned)) in rig.rest().iter().zip(looking).enumerate() {
            let [turn, from_sight] = [turned - centre, Vec3::Z]
                .map(|way| (rest - centre).angle_between(way).to_degrees());
            let ring = RINGS.iter().find(|ring| from_sight < ring.0 && turn > 0.8 * reach.outward);
            painted.extend(ring.map(|ring| (point, ring.1)));
        }
    }
    let colour = rig.parts().colours[painted.first()?.0];
    let mut parts = painted
        .iter()
        .all(|own| rig.parts().colours[own.0] == colour)
        .then(|| rig.parts().clone())?;
    painted.into_iter().for_each(|(point, colour)| parts.colours[point] = colour);
    Face::new(Rig::new(parts).ok()?, face.extra().clone()).ok()
}
