//! The built-in head: a rig with the 52 ARKit controls, made from formulas and small tables.
//!
//! One neutral head is sculpted and rigged, and [`Proportions`] then warp the space around it.
//! Inside this crate lengths are in millimetres, with y = 0 at the pupils and z = 0 near the ear
//! canals. They become metres only in the finished [`RigParts`].

mod colours;
mod ears;
mod expressions;
mod eyes;
mod form;
mod jaw;
mod joints;
mod lips;
mod math;
mod mesh;
mod proportions;
mod skin;
mod teeth;
#[cfg(test)]
mod tests;
mod tongue;

use alive_rig::arkit::NAMES;
use alive_rig::{Control, RigParts};

use mesh::Mesh;

pub use proportions::Proportions;

/// Raise it whenever [`built_in_head`] changes, so that what was built on the old one goes stale.
pub const REVISION: u32 = 1;

const METRES_PER_MM: f32 = 0.001;

/// The name of each half of the face, as controls spell it, and the sign of x there.
const SIDES: [(&str, f32); 2] = [("Left", 1.0), ("Right", -1.0)];

/// How densely the head is meshed. The two levels share no topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// About 11,700 points of skin.
    Fine,
    /// About 4,400 points of skin.
    Coarse,
}

impl Detail {
    fn pick<T>(self, fine: T, coarse: T) -> T {
        match self {
            Self::Fine => fine,
            Self::Coarse => coarse,
        }
    }
}

/// The head of everyone who brings no rig of their own.
pub fn built_in_head() -> RigParts {
    head(&Proportions::default(), Detail::Fine)
}

/// A head with the meshes `skin`, `eye_left`, `eye_right`, `teeth`, `tongue` and `ears`.
pub fn head(proportions: &Proportions, detail: Detail) -> RigParts {
    let Mesh { points, triangles, parts } = sculpt(detail);
    let (shapes, products) = expressions::shapes_and_products(&points, proportions);
    RigParts {
        controls: NAMES.into_iter().map(Control::unit).collect(),
        gui: Vec::new(),
        products,
        joints: joints::skeleton(proportions),
        joint_groups: joints::groups(),
        meshes: parts,
        positions: points.iter().map(|p| proportions.warp(p.position) * METRES_PER_MM).collect(),
        colours: points.iter().map(|p| p.colour.to_array().map(|c| c.round() as u8)).collect(),
        triangles,
        uvs: Default::default(),
        shapes,
        skin: points.iter().map(joints::influences).collect(),
    }
}

fn sculpt(detail: Detail) -> Mesh {
    let mut mesh = Mesh::default();
    mesh.part("skin", |mesh| skin::add_skin(mesh, detail));
    mesh.part("eye_left", |mesh| eyes::add_eyeball(mesh, 1.0, detail));
    mesh.part("eye_right", |mesh| eyes::add_eyeball(mesh, -1.0, detail));
    mesh.part("teeth", |mesh| teeth::add_teeth(mesh, detail));
    mesh.part("tongue", |mesh| tongue::add_tongue(mesh, detail));
    mesh.part("ears", |mesh| ears::add_ears(mesh, detail));
    mesh
}

/// The index of an ARKit control. Only names written in this crate come here.
fn control(name: &str) -> u32 {
    let index = NAMES.iter().position(|known| *known == name);
    index.unwrap_or_else(|| panic!("{name} is not an ARKit control")) as u32
}
