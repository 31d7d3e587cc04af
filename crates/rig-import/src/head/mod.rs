//! The built-in head: a rig with the 52 ARKit controls, generated from formulas and small tables.
//!
//! One neutral head is modelled and rigged, and [`Proportions`] then warp the space around it. In
//! this module lengths are in millimetres, with y = 0 at the pupils and z = 0 near the ear canals.
//! They become metres only in the finished [`RigParts`].

mod colours;
mod conventions;
mod ears;
mod expressions;
mod eyes;
mod jaw;
mod joints;
mod lips;
mod math;
mod mesh;
mod proportions;
mod sdf;
mod skin;
mod teeth;
#[cfg(test)]
mod tests;
mod tongue;

use alive_rig::arkit::NAMES;
use alive_rig::{Control, RigParts};

use conventions::METRES_PER_MM;
use mesh::Mesh;

pub use mesh::Detail;
pub use proportions::Proportions;

/// Increment this whenever [`built_in_head`] changes, so that cached results are rebuilt.
pub const REVISION: u32 = 1;

/// Builds the default head, for creators who have no rig.
pub fn built_in_head() -> RigParts {
    head(&Proportions::default(), Detail::Fine)
}

/// Builds a head with the meshes `skin`, `eye_left`, `eye_right`, `teeth`, `tongue` and `ears`.
pub fn head(proportions: &Proportions, detail: Detail) -> RigParts {
    let Mesh { vertices, triangles, parts } = build_mesh(detail);
    let (shapes, products) = expressions::shapes_and_products(&vertices, proportions);
    RigParts {
        controls: NAMES.into_iter().map(Control::unit).collect(),
        gui: Vec::new(),
        products,
        joints: joints::skeleton(proportions),
        joint_groups: joints::groups(),
        meshes: parts,
        positions: vertices.iter().map(|p| proportions.warp(p.position) * METRES_PER_MM).collect(),
        colours: vertices.iter().map(|p| p.colour.to_array().map(|c| c.round() as u8)).collect(),
        triangles,
        uvs: Default::default(),
        shapes,
        skin: vertices.iter().map(joints::influences).collect(),
    }
}

fn build_mesh(detail: Detail) -> Mesh {
    let mut mesh = Mesh::default();
    mesh.add_part("skin", |mesh| skin::add_skin(mesh, detail));
    mesh.add_part("eye_left", |mesh| eyes::add_eyeball(mesh, 1.0, detail));
    mesh.add_part("eye_right", |mesh| eyes::add_eyeball(mesh, -1.0, detail));
    mesh.add_part("teeth", |mesh| teeth::add_teeth(mesh, detail));
    mesh.add_part("tongue", |mesh| tongue::add_tongue(mesh, detail));
    mesh.add_part("ears", |mesh| ears::add_ears(mesh, detail));
    mesh
}
