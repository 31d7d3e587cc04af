//! Finds the skin and the lips of a life-size face that looks along +z, from a pose with its mouth open.

use alive_math::{MM, Surface, Triangle};
use glam::Vec3;

use super::{LipSeam, Outline, Skin, part_lips};
use crate::AnatomyError;

/// The fields are as in [`super::RigAnatomy`].
pub struct Lips {
    pub mouth: Outline,
    pub is_drawn: bool,
    pub skin: Vec<Triangle>,
    pub welded: Vec<u32>,
    pub open_offsets: Vec<Vec3>,
}

impl Lips {
    pub fn find(
        rest: &[Vec3],
        open: &[Vec3],
        triangles: &[Triangle],
    ) -> Result<Self, AnatomyError> {
        let Skin { welded, triangles: skin } = Skin::find(rest, open, triangles, 0.002 * MM);
        let seam = LipSeam::find(rest, open, &skin).ok_or(AnatomyError::NoRigLips)?;
        if !(15.0 * MM..150.0 * MM).contains(&seam.length) {
            return Err(if seam.strain > 1.0 {
                AnatomyError::RigSize(seam.length / MM)
            } else {
                AnatomyError::NoRigLips
            });
        } else if seam.forward(rest, &skin).z < 0.5 || seam.across.x.abs() < 0.8 {
            return Err(AnatomyError::RigFacing);
        }
        let open_offsets =
            Vec::from_iter(open.iter().zip(rest).map(|(o, r)| (o - r) / seam.widest_gap));
        let mouth = Surface::new(&part_lips(rest, &open_offsets), &skin)
            .filter(|_| seam.down.y.abs() > 0.5)
            .and_then(|surface| Outline::trace(&surface, None, seam.centre, 16.0 * MM))
            .ok_or(AnatomyError::NoRigLips)?;
        Ok(Self { mouth, is_drawn: false, skin, welded, open_offsets })
    }
}
