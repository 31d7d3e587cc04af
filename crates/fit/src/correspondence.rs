//! Ties the points of a rig to the points of a tracked face.

use std::collections::BTreeSet;

use alive_footage::Track;
use alive_math::SurfacePoint;
use alive_retarget::{Correspondence, Motion, RigAnatomy};
use alive_rig::Rig;

use crate::TrackedFace;

pub(crate) fn correspondence(
    rig: &Rig,
    anatomy: &RigAnatomy,
    tracked: &TrackedFace,
    covered: &[(u32, SurfacePoint)],
) -> Correspondence {
    let read =
        covered.iter().flat_map(|(_, address)| address.corners).chain(tracked.mouth.points());
    let tracked_points = Vec::from_iter(BTreeSet::from_iter(read));
    let renumber = |point: u32| tracked_points.partition_point(|&other| other < point) as u32;
    Correspondence {
        rig_points: covered.iter().map(|&(point, _)| point).collect(),
        regions: covered
            .iter()
            .map(|&(p, _)| anatomy.region(rig.rest(), rig.rest()[p as usize]))
            .collect(),
        rig_mouth: anatomy.mouth.clone(),
        addresses: covered.iter().map(|(_, address)| address.renumbered(renumber)).collect(),
        tracked_mouth: tracked.mouth.renumbered(renumber),
        tracked_rest: tracked_points.iter().map(|&point| tracked.rest[point as usize]).collect(),
        tracked_points,
    }
}

/// The displacement of each frame of `track`, with the head held still.
pub fn displacements(cover: &Correspondence, tracked: &TrackedFace, track: &Track) -> Motion {
    tracked.steady(track).iter().map(|frame| cover.displacement(frame)).collect()
}
