//! Paints irises in vertex colours, for eyeballs that have no texture.

use alive_rig::{Face, Rig};
use glam::Vec3;

use crate::character::eyes::{Eyes, SIDES, pose_with};

/// The pupil and the iris, each as an angular radius in degrees and a colour.
const RINGS: [(f32, [u8; 3]); 2] = [(9.0, [14, 12, 14]), (24.0, [88, 74, 62])];

/// Returns `None` unless the eyeballs have a single colour, so that an existing iris is kept.
pub(crate) fn with_irises(face: &Face, eyes: &Eyes) -> Option<Face> {
    let (rig, mut irises) = (face.rig(), Vec::new());
    for ((side, centre), range) in
        SIDES.into_iter().zip(eyes.centres).zip(eyes.ranges).filter(|_| eyes.are_measured())
    {
        let looking_out = pose_with(rig, &format!("eyeLookOut{side}"));
        for (vertex, (rest, posed)) in rig.rest().iter().zip(looking_out).enumerate() {
            let [turned, off_axis] = [posed - centre, Vec3::Z]
                .map(|direction| (rest - centre).angle_between(direction).to_degrees());
            let ring = RINGS.iter().find(|ring| off_axis < ring.0 && turned > 0.8 * range.outward);
            irises.extend(ring.map(|ring| (vertex, ring.1)));
        }
    }
    let colour = rig.parts().colours[irises.first()?.0];
    let is_plain = irises.iter().all(|&(vertex, _)| rig.parts().colours[vertex] == colour);
    let mut parts = is_plain.then(|| rig.parts().clone())?;
    irises.into_iter().for_each(|(vertex, colour)| parts.colours[vertex] = colour);
    Face::new(Rig::new(parts).ok()?, face.extra().clone()).ok()
}
