//! Maps the vertices of a rig to the surface of a tracked face.

use std::collections::BTreeSet;

use alive_footage::Track;
use alive_math::SurfacePoint;
use alive_retarget::{Correspondence, Motion, RigAnatomy};
use alive_rig::Rig;

use crate::TrackedFace;

pub(crate) fn find_correspondence(
    rig: &Rig,
    anatomy: &RigAnatomy,
    tracked: &TrackedFace,
    matches: &[(u32, SurfacePoint)],
) -> Correspondence {
    let used_points = matches.iter().flat_map(|(_, p)| p.corners).chain(tracked.mouth.vertices());
    let tracked_points = Vec::from_iter(BTreeSet::from_iter(used_points));
    let renumber = |point: u32| tracked_points.partition_point(|&other| other < point) as u32;
    let rest = rig.rest();
    Correspondence {
        rig_vertices: matches.iter().map(|&(vertex, _)| vertex).collect(),
        regions: matches.iter().map(|&(p, _)| anatomy.region(rest, rest[p as usize])).collect(),
        rig_mouth: anatomy.mouth.clone(),
        surface_points: matches.iter().map(|(_, p)| p.renumbered(renumber)).collect(),
        tracked_mouth: tracked.mouth.renumbered(renumber),
        tracked_rest: tracked_points.iter().map(|&point| tracked.rest[point as usize]).collect(),
        tracked_points,
    }
}

/// Returns the displacement from rest in each frame of `track`, without the head's motion.
pub fn displacements(
    correspondence: &Correspondence,
    tracked: &TrackedFace,
    track: &Track,
) -> Motion {
    tracked.stabilise(track).iter().map(|frame| correspondence.displacement(frame)).collect()
}
