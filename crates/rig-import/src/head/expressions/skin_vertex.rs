//! The input of every blend shape function.

use glam::Vec3;

use crate::head::math::{ease, gaussian_3d};
use crate::head::mesh::Region;

/// The name of a control, without `Left` or `Right` if it is one of a pair, and its shape.
pub type Shape = (&'static str, fn(&SkinVertex) -> Vec3);

/// A vertex of the neutral skin, at position `p`.
#[derive(Clone, Copy)]
pub struct SkinVertex {
    pub p: Vec3,
    pub region: Region,
    /// The side of the lip line, from 1 above it to -1 below it.
    pub lip_side: f32,
}

impl SkinVertex {
    pub fn near(&self, centre: [f32; 3], radii: [f32; 3]) -> f32 {
        gaussian_3d(self.p, Vec3::from_array(centre), Vec3::from_array(radii))
    }

    /// Returns 0 inside the mouth, and 1 elsewhere.
    pub fn exterior(&self) -> f32 {
        if matches!(self.region, Region::MouthLining { .. }) { 0.0 } else { 1.0 }
    }

    /// Returns 0 at the lid margins, which must stay on the eyeball, and 1 away from them.
    pub fn off_lids(&self) -> f32 {
        match self.region {
            Region::Lid { closeness, .. } => ease(1.0, 0.45, closeness),
            _ => 1.0,
        }
    }
}
