//! The input of every blend shape function.

use glam::Vec3;

use crate::head::math::{ease, gaussian_3d};
use crate::head::mesh::Region;

/// A control's name and the function that gives each vertex's offset. Paired controls omit `Left`
/// or `Right` from the name.
pub type NamedShape = (&'static str, fn(&SkinVertex) -> Vec3);

/// A vertex of the neutral skin, at position `p`.
#[derive(Clone, Copy)]
pub struct SkinVertex {
    pub p: Vec3,
    pub region: Region,
    /// This is 1 on the upper side of the lip line and -1 on the lower, with a blend between.
    pub lip_side: f32,
}

impl SkinVertex {
    pub fn falloff(&self, centre: [f32; 3], radii: [f32; 3]) -> f32 {
        gaussian_3d(self.p, Vec3::from_array(centre), Vec3::from_array(radii))
    }

    /// Returns 0 inside the mouth, and 1 elsewhere.
    pub fn outer_mask(&self) -> f32 {
        if matches!(self.region, Region::MouthLining { .. }) { 0.0 } else { 1.0 }
    }

    /// Returns 0 at the lids' edges, which must stay on the eyeball, and 1 away from them.
    pub fn lid_mask(&self) -> f32 {
        match self.region {
            Region::Lid { closeness, .. } => ease(1.0, 0.45, closeness),
            _ => 1.0,
        }
    }
}
