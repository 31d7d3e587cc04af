//! A file's meshes as a rig's points, triangles and blend shapes.

use alive_rig::{BlendShape, Control, MeshPart, RigParts, Surface};
use glam::Vec3;
use gltf::mesh::Mode;
use gltf::{Document, Mesh, Node, Primitive, Semantic};

use super::CLAY;
use super::arrays::{MAX_POINTS, further_attributes, too_large, triangles, uvs, vectors};
use super::placement::{node_places, point_transforms};

struct Builder<'a> {
    parts: RigParts,
    surfaces: Vec<Surface>,
    places: Vec<Option<glam::Mat4>>,
    buffers: &'a [Vec<u8>],
}

/// Every mesh in file order, once for each node of the scene that shows it.
pub(super) fn parts(
    file: &Document,
    buffers: &[Vec<u8>],
) -> Result<(RigParts, Vec<Surface>), String> {
    let mut builder = Builder {
        parts: RigParts::default(),
        surfaces: Vec::new(),
        places: node_places(file),
        buffers,
    };
    let mut shown =
        Vec::from_iter(file.nodes().filter_map(|node| Some((node.mesh()?, Some(node)))));
    shown.retain(|(_, node)| node.iter().all(|node| builder.places[node.index()].is_some()));
    shown.sort_by_key(|(mesh, _)| mesh.index());
    if shown.is_empty() {
        shown.extend(file.meshes().map(|mesh| (mesh, None)));
    }
    shown.iter().try_for_each(|(mesh, node)| builder.add_mesh(mesh, node.as_ref()))?;
    builder.parts.skin = vec![Vec::new(); builder.parts.positions.len()];
    builder.parts.uvs.finish(builder.parts.triangles.len());
    Ok((builder.parts, builder.surfaces))
}

/// Most exporters put them on the mesh, and Unity's on each primitive. Those without get a number.
fn target_names(mesh: &Mesh, primitive: &Primitive) -> Vec<String> {
    let names = |extras: &gltf::json::Extras| {
        let mut extras: serde_json::Value = serde_json::from_str(extras.as_ref()?.get()).ok()?;
        serde_json::from_value(extras.get_mut("targetNames")?.take()).ok()
    };
    let mut all: Vec<String> =
        names(mesh.extras()).or_else(|| names(primitive.extras())).unwrap_or_default();
    all.extend(
        (all.len()..primitive.morph_targets().len())
            .map(|target| format!("mesh{}.target{target}", mesh.index())),
    );
    all
}

fn colour(primitive: &Primitive) -> [u8; 3] {
    let [r, g, b, _] = primitive.material().pbr_metallic_roughness().base_color_factor();
    let linear = if primitive.material().index().is_some() { [r, g, b] } else { CLAY };
    linear.map(|value| (255.0 * value.powf(1.0 / 2.2)) as u8)
}

impl Builder<'_> {
    fn add_mesh(&mut self, mesh: &Mesh, node: Option<&Node>) -> Result<(), String> {
        let (mesh_start, earlier_controls) =
            (self.parts.positions.len(), self.parts.controls.len());
        let surfaces = [Mode::Triangles, Mode::TriangleStrip, Mode::TriangleFan];
        // Primitives that differ only in their material share their points.
        let mut added: Vec<(usize, u32, bool)> = Vec::new();
        for primitive in mesh.primitives().filter(|p| surfaces.contains(&p.mode())) {
            let accessor = primitive.get(&Semantic::Positions).ok_or("a mesh has no points")?;
            let (start, mirrored) = match added.iter().find(|known| known.0 == accessor.index()) {
                Some(&(_, start, mirrored)) => (start, mirrored),
                None => {
                    let start = self.parts.positions.len() as u32;
                    let positions = vectors(accessor.clone(), self.buffers)?;
                    (start, self.add_points(mesh, &primitive, node, &positions, earlier_controls)?)
                }
            };
            added.push((accessor.index(), start, mirrored));
            let colour = colour(&primitive);
            self.parts.colours.resize(self.parts.positions.len(), colour);
            let mut own = triangles(&primitive, accessor.count(), self.buffers)?;
            if mirrored {
                own.iter_mut().for_each(|triangle| triangle.swap(1, 2));
            }
            self.surfaces.push(Surface {
                triangles: own.len(),
                material: primitive.material().index(),
                attributes: further_attributes(&primitive, accessor.count(), self.buffers),
                first_point: start,
            });
            if let Some(uvs) = uvs(&primitive, 0, accessor.count(), self.buffers) {
                self.parts.uvs.add(self.parts.triangles.len(), uvs, &own);
            }
            for triangle in own.iter().map(|triangle| triangle.map(|corner| start + corner)) {
                triangle.iter().for_each(|&corner| self.parts.colours[corner as usize] = colour);
                self.parts.triangles.push(triangle);
            }
        }
        let name = mesh.name().map_or_else(|| format!("mesh{}", mesh.index()), String::from);
        self.parts
            .meshes
            .push(MeshPart { name, points: (self.parts.positions.len() - mesh_start) as u32 });
        Ok(())
    }

    /// Adds a primitive's points and morph targets, and says whether they are mirrored.
    fn add_points(
        &mut self,
        mesh: &Mesh,
        primitive: &Primitive,
        node: Option<&Node>,
        positions: &[Vec3],
        earlier_controls: usize,
    ) -> Result<bool, String> {
        let start = self.parts.positions.len();
        if start + positions.len() > MAX_POINTS {
            return Err(too_large());
        }
        let transforms =
            point_transforms(primitive, positions.len(), node, &self.places, self.buffers)?;
        self.parts
            .positions
            .extend(positions.iter().zip(&transforms).map(|(&p, to)| to.transform_point3(p)));
        for (target, name) in primitive.morph_targets().zip(target_names(mesh, primitive)) {
            let Some(accessor) = target.positions() else { continue };
            let offsets = vectors(accessor, self.buffers)?;
            if offsets.len() != positions.len() {
                return Err(format!("the morph target {name:?} is not for its mesh's points"));
            }
            let moved = offsets.into_iter().enumerate().filter(|&(_, offset)| offset != Vec3::ZERO);
            let (points, offsets) = moved
                .map(|(p, offset)| ((start + p) as u32, transforms[p].transform_vector3(offset)))
                .unzip();
            let input = self.control_for(Control::unit(name), earlier_controls) as u32;
            self.parts.shapes.push(BlendShape { input, points, offsets });
        }
        Ok(transforms.first().is_some_and(|transform| transform.determinant() < 0.0))
    }

    /// The teeth's `blendShape2.jawOpen` must follow the skin's `blendShape1.jawOpen`.
    fn control_for(&mut self, new: Control, earlier_controls: usize) -> usize {
        let controls = &mut self.parts.controls;
        let meaning = new.arkit_name();
        let alike = Vec::from_iter(
            (0..earlier_controls)
                .filter(|&c| meaning.is_some() && controls[c].arkit_name() == meaning),
        );
        let known = controls.iter().position(|control| control.name == new.name);
        known.or((alike.len() == 1).then(|| alike[0])).unwrap_or_else(|| {
            controls.push(new);
            controls.len() - 1
        })
    }
}
