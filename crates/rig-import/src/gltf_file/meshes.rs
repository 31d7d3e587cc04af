//! Converts a file's meshes to a rig's vertices, triangles and blend shapes.

use alive_rig::{BlendShape, Control, MeshPart, RigParts, Surface};
use glam::Vec3;
use gltf::mesh::Mode;
use gltf::{Document, Mesh, Node, Primitive, Semantic};

use super::accessors::{self, MAX_VERTICES, read_triangles, read_uvs, read_vectors, too_large};
use super::document::DEFAULT_COLOUR;
use super::transforms::{vertex_transforms, world_transforms};

struct Builder<'a> {
    parts: RigParts,
    surfaces: Vec<Surface>,
    world: Vec<Option<glam::Mat4>>,
    buffers: &'a [Vec<u8>],
}

/// Reads every mesh in file order, once for each node of the scene that uses it.
pub fn read(file: &Document, buffers: &[Vec<u8>]) -> Result<(RigParts, Vec<Surface>), String> {
    let world = world_transforms(file);
    let mut builder = Builder { parts: RigParts::default(), surfaces: Vec::new(), world, buffers };
    let mut instances =
        Vec::from_iter(file.nodes().filter_map(|node| Some((node.mesh()?, Some(node)))));
    instances.retain(|(_, node)| node.iter().all(|node| builder.world[node.index()].is_some()));
    instances.sort_by_key(|(mesh, _)| mesh.index());
    if instances.is_empty() {
        instances.extend(file.meshes().map(|mesh| (mesh, None)));
    }
    instances.iter().try_for_each(|(mesh, node)| builder.add_mesh(mesh, node.as_ref()))?;
    builder.parts.skin = vec![Vec::new(); builder.parts.positions.len()];
    builder.parts.uvs.finish(builder.parts.triangles.len());
    Ok((builder.parts, builder.surfaces))
}

/// Most exporters store target names on the mesh, but Unity's stores them on each primitive.
/// Unnamed targets are numbered.
fn target_names(mesh: &Mesh, primitive: &Primitive) -> Vec<String> {
    let parse = |extras: &gltf::json::Extras| {
        let mut extras: serde_json::Value = serde_json::from_str(extras.as_ref()?.get()).ok()?;
        serde_json::from_value(extras.get_mut("targetNames")?.take()).ok()
    };
    let mut names: Vec<String> =
        parse(mesh.extras()).or_else(|| parse(primitive.extras())).unwrap_or_default();
    let unnamed = names.len()..primitive.morph_targets().len();
    names.extend(unnamed.map(|target| format!("mesh{}.target{target}", mesh.index())));
    names
}

fn colour(primitive: &Primitive) -> [u8; 3] {
    let [r, g, b, _] = primitive.material().pbr_metallic_roughness().base_color_factor();
    let linear = if primitive.material().index().is_some() { [r, g, b] } else { DEFAULT_COLOUR };
    linear.map(|value| (255.0 * value.powf(1.0 / 2.2)) as u8)
}

impl Builder<'_> {
    fn add_mesh(&mut self, mesh: &Mesh, node: Option<&Node>) -> Result<(), String> {
        let mesh_start = self.parts.positions.len();
        let earlier_controls = self.parts.controls.len();
        let triangle_modes = [Mode::Triangles, Mode::TriangleStrip, Mode::TriangleFan];
        // Primitives that differ only in their material share their vertices. Each entry is
        // (position accessor, first vertex, whether it is mirrored).
        let mut vertex_sets: Vec<(usize, u32, bool)> = Vec::new();
        for primitive in mesh.primitives().filter(|p| triangle_modes.contains(&p.mode())) {
            let accessor = primitive.get(&Semantic::Positions).ok_or("a mesh has no vertices")?;
            let (start, mirrored) = match vertex_sets.iter().find(|set| set.0 == accessor.index()) {
                Some(&(_, start, mirrored)) => (start, mirrored),
                None => {
                    let start = self.parts.positions.len() as u32;
                    let positions = read_vectors(accessor.clone(), self.buffers)?;
                    let mirrored =
                        self.add_vertices(mesh, &primitive, node, &positions, earlier_controls)?;
                    (start, mirrored)
                }
            };
            vertex_sets.push((accessor.index(), start, mirrored));
            let colour = colour(&primitive);
            self.parts.colours.resize(self.parts.positions.len(), colour);
            let mut local_triangles = read_triangles(&primitive, accessor.count(), self.buffers)?;
            if mirrored {
                local_triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
            }
            self.surfaces.push(Surface {
                triangles: local_triangles.len(),
                material: primitive.material().index(),
                attributes: accessors::extra_attributes(&primitive, accessor.count(), self.buffers),
                first_vertex: start,
            });
            if let Some(uvs) = read_uvs(&primitive, 0, accessor.count(), self.buffers) {
                self.parts.uvs.add(self.parts.triangles.len(), uvs, &local_triangles);
            }
            for triangle in local_triangles {
                let triangle = triangle.map(|corner| start + corner);
                triangle.iter().for_each(|&corner| self.parts.colours[corner as usize] = colour);
                self.parts.triangles.push(triangle);
            }
        }
        let name = mesh.name().map_or_else(|| format!("mesh{}", mesh.index()), String::from);
        let count = (self.parts.positions.len() - mesh_start) as u32;
        self.parts.meshes.push(MeshPart { name, vertices: count });
        Ok(())
    }

    /// Adds a primitive's vertices and morph targets. Returns true if its transform mirrors them.
    fn add_vertices(
        &mut self,
        mesh: &Mesh,
        primitive: &Primitive,
        node: Option<&Node>,
        positions: &[Vec3],
        earlier_controls: usize,
    ) -> Result<bool, String> {
        let start = self.parts.positions.len();
        if start + positions.len() > MAX_VERTICES {
            return Err(too_large());
        }
        let transforms =
            vertex_transforms(primitive, positions.len(), node, &self.world, self.buffers)?;
        let in_world = positions.iter().zip(&transforms).map(|(&p, m)| m.transform_point3(p));
        self.parts.positions.extend(in_world);
        for (target, name) in primitive.morph_targets().zip(target_names(mesh, primitive)) {
            let Some(accessor) = target.positions() else { continue };
            let offsets = read_vectors(accessor, self.buffers)?;
            if offsets.len() != positions.len() {
                return Err(format!("the morph target {name:?} has the wrong number of vertices"));
            }
            let moved = offsets.into_iter().enumerate().filter(|&(_, offset)| offset != Vec3::ZERO);
            let (vertices, offsets) = moved
                .map(|(p, offset)| ((start + p) as u32, transforms[p].transform_vector3(offset)))
                .unzip();
            let input = self.find_or_add_control(Control::unit(name), earlier_controls) as u32;
            self.parts.shapes.push(BlendShape { input, vertices, offsets });
        }
        Ok(transforms.first().is_some_and(|transform| transform.determinant() < 0.0))
    }

    /// A morph target shares the control of an earlier mesh's target with the same ARKit name,
    /// so that the teeth's `blendShape2.jawOpen` follows the skin's `blendShape1.jawOpen`.
    fn find_or_add_control(&mut self, new: Control, earlier_controls: usize) -> usize {
        let controls = &mut self.parts.controls;
        let arkit_name = new.arkit_name();
        let is_match = |&c: &usize| arkit_name.is_some() && controls[c].arkit_name() == arkit_name;
        let matches = Vec::from_iter((0..earlier_controls).filter(is_match));
        let same_name = controls.iter().position(|control| control.name == new.name);
        same_name.or((matches.len() == 1).then(|| matches[0])).unwrap_or_else(|| {
            controls.push(new);
            controls.len() - 1
        })
    }
}
